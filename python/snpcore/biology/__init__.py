"""From loci to biology: genes, known traits, enriched gene sets and their network."""

from importlib import import_module
from typing import Any

_HOME_OF = {
    "annotate": "annotation",
    "Annotation": "annotation",
    "enrich": "enrichment",
    "Enrichment": "enrichment",
    "GeneIds": "gene_ids",
    "interpret": "interpretation",
    "Interpretation": "interpretation",
    "References": "interpretation",
    "liftover": "chains",
    "pathway_network": "pathways",
    "PathwayNetwork": "pathways",
    "read_gene_list": "gene_ids",
    "read_gene_sets": "gene_sets",
    "read_genes": "genes",
    "resources": "downloads",
    "simulate_biology": "simulated",
}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
