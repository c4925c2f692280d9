"""Prediction from SNPs, clinical data and retinal images together (PM-BMII; Zhang et al. 2013)."""

from snpcore.fusion.classifier import FusionClassifier
from snpcore.fusion.clinical import ClinicalEncoder
from snpcore.fusion.job import fuse
from snpcore.fusion.mkl import GroupLassoMKL
from snpcore.fusion.model import FusionModel
from snpcore.fusion.sources import Sources
from snpcore.fusion.study import FusionStudy
from snpcore.fusion.words import VisualWords

__all__ = [
    "ClinicalEncoder",
    "FusionClassifier",
    "FusionModel",
    "FusionStudy",
    "GroupLassoMKL",
    "Sources",
    "VisualWords",
    "fuse",
]
