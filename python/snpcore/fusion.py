"""Prediction from SNPs, clinical data and retinal images together (PM-BMII; Zhang et al. 2013)."""

from snpcore.jobs.fusion import *  # noqa: F403
from snpcore.jobs.fusion import __all__ as __all__
