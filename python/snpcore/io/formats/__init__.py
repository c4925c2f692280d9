"""Genotype files of every format, and arrays and frames, as cohorts."""
