"""Scoring new people with a saved model of either kind."""

from typing import Any

import polars as pl

from snpcore.base.errors import InputError
from snpcore.io import output
from snpcore.prediction.model import FILES, Model
from snpcore.results import read_json, results_folder


def predict(
    model: output.PathLike,
    cohort: Any = None,
    *,
    covar: Any = None,
    clinical: Any = None,
    images: Any = None,
    prevalence: float | None = None,
    threads: int | None = None,
    **matching: Any,
) -> pl.DataFrame:
    """`FID IID score probability` from the `model` in the results folder of `run` or `fuse`.

    A model of `run` takes `cohort` and `covar`, and one of `fuse` takes `cohort`, `clinical` and `images`.
    `matching` is `chain`, `other_build` and `min_weight`; see `Model.predict`.
    """
    folder = results_folder(model)
    if read_json(folder / FILES[0]).get("format") == "snpcore-fusion":
        from snpcore.jobs.fusion import FusionModel

        if covar is not None:
            raise InputError(
                f"{folder}: this is a model of `fuse`, which takes --clinical in place of --covar"
            )
        fused = FusionModel.load(folder)
        return fused.predict(cohort, clinical, images, prevalence=prevalence, threads=threads, **matching)
    if clinical is not None or images is not None or {"image_table", "skip_unreadable"} & set(matching):
        raise InputError(f"{folder}: this is a model of `run`, which takes genotypes and --covar alone")
    if cohort is None:
        raise InputError(f"{folder}: this model needs the genotypes of the people to score")
    return Model.load(folder).predict(cohort, covar=covar, prevalence=prevalence, threads=threads, **matching)
