"""The report's plots, one function each. A `Plot` shows in a notebook, and `.save(path)` writes it."""

from snpcore.biology.plots import consequences, enrichment, gene_regions, pathway_network
from snpcore.jobs.gwas.plots.association import manhattan, p_values, qq, regional, stability
from snpcore.jobs.gwas.plots.prediction import (
    baselines,
    calibration,
    mcc_curve,
    odds_ratios,
    predicted,
    roc,
    scores,
)
from snpcore.jobs.gwas.plots.quality import ancestry, sample_funnel, variant_funnel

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
    "predicted",
    "qq",
    "regional",
    "roc",
    "sample_funnel",
    "scores",
    "stability",
    "variant_funnel",
]
