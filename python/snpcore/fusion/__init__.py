"""Prediction from SNPs, clinical data and retinal images together (PM-BMII; Zhang et al. 2013)."""

from snpcore.fusion.mkl import GroupLassoMKL
from snpcore.fusion.words import VisualWords

__all__ = ["GroupLassoMKL", "VisualWords"]
