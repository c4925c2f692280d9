"""Summary-data Mendelian randomisation (SMR) and its test of heterogeneity (HEIDI)."""

from snpcore.jobs.smr.job import smr
from snpcore.jobs.smr.results import SmrResults

__all__ = ["SmrResults", "smr"]
