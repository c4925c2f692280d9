"""Prediction from SNPs, clinical data and retinal images together (PM-BMII; Zhang et al. 2013)."""

from snpcore.jobs.fusion.classifier import FusionClassifier
from snpcore.jobs.fusion.clinical import ClinicalEncoder
from snpcore.jobs.fusion.job import fuse
from snpcore.jobs.fusion.mkl import GroupLassoMKL
from snpcore.jobs.fusion.model import FusionModel
from snpcore.jobs.fusion.sources import Sources
from snpcore.jobs.fusion.study import FusionStudy
from snpcore.jobs.fusion.words import VisualWords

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
