"""Null models, tests, effects, signals and loci."""
