"""Prediction from SNPs, clinical data and retinal images together (PM-BMII; Zhang et al. 2013)."""

from snpcore.jobs.fusion import (
    ClinicalEncoder,
    FusionClassifier,
    FusionModel,
    FusionStudy,
    GroupLassoMKL,
    Sources,
    VisualWords,
    fuse,
)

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
