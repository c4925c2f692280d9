"""Summary-data Mendelian randomisation (SMR) and its test of heterogeneity (HEIDI)."""

from snpcore.mendelian.analysis import smr
from snpcore.mendelian.results import SmrResults

__all__ = ["SmrResults", "smr"]
