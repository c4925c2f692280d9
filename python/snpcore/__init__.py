"""snpcore: multi-locus GWAS on a Rust core.

Names load on first use, so that ``import snpcore`` pulls in no heavy library.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "_core": ["__version__"],
    "errors": ["InputError"],
    "cohort": ["Cohort"],
    "genotypes": ["Genotypes"],
    "inputs": ["read", "convert"],
    "quality": ["qc", "kinship"],
    "linkage": ["dedup", "ld_edges", "prune"],
    "selection.logistic": ["scan"],
    "selection.estimators": ["PaperSVM", "StableSVM"],
    "simulation": ["simulate"],
    "model": ["Model"],
    "prediction": ["predict"],
    "study": ["Study"],
    "pipeline": ["run"],
    "demonstration": ["demo"],
    "biology": ["annotate", "enrich", "liftover", "pathway_network", "resources"],
    "fusion": ["fuse", "FusionClassifier", "GroupLassoMKL", "VisualWords", "ClinicalEncoder"],
    "network": ["prioritize", "random_search", "read_network"],
    "mendelian": ["smr"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("snpcore.plots")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'snpcore' has no attribute {name!r}")
    return getattr(import_module(f"snpcore.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "plots"]
