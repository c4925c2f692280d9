"""The whole-genome model: one Bayesian regression of a trait on all variants."""
