"""The report's plots, one function each. A `Plot` shows in a notebook, and `.save(path)` writes it."""

from snpcore.plots.biology import consequences, enrichment, gene_regions, pathway_network

__all__ = ["consequences", "enrichment", "gene_regions", "pathway_network"]
