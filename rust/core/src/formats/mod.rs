//! Readers of genotype files.
