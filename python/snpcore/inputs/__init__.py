"""Genotypes in every format, with the tables that describe their samples.

Names load on first use: converting a VCF takes less time than importing NumPy and polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from snpcore.inputs.conversion import convert
    from snpcore.inputs.covariates import read_covariates
    from snpcore.inputs.people import People, read_people
    from snpcore.inputs.plink import write_plink, write_plink_files
    from snpcore.inputs.reading import read
    from snpcore.inputs.sources import plink_paths
    from snpcore.inputs.status import read_status

__all__ = [
    "People",
    "convert",
    "plink_paths",
    "read",
    "read_covariates",
    "read_people",
    "read_status",
    "write_plink",
    "write_plink_files",
]
_HOMES = {
    "conversion": ["convert"],
    "covariates": ["read_covariates"],
    "people": ["People", "read_people"],
    "plink": ["write_plink", "write_plink_files"],
    "reading": ["read"],
    "sources": ["plink_paths"],
    "status": ["read_status"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
