"""Genotypes, cohorts, traits, the genome, alleles, and products over genotypes."""
