"""The report's plots, one function each. A `Plot` shows in a notebook, and `.save(path)` writes it."""

from snpcore.biology.plots import consequences, enrichment, gene_regions, pathway_network
from snpcore.jobs.gwas.plots import (
    ancestry,
    baselines,
    calibration,
    manhattan,
    mcc_curve,
    odds_ratios,
    p_values,
    qq,
    roc,
    sample_funnel,
    scores,
    stability,
    variant_funnel,
)

__all__ = [
    "ancestry",
    "baselines",
    "calibration",
    "consequences",
    "enrichment",
    "gene_regions",
    "manhattan",
    "mcc_curve",
    "odds_ratios",
    "p_values",
    "pathway_network",
    "qq",
    "roc",
    "sample_funnel",
    "scores",
    "stability",
    "variant_funnel",
]
