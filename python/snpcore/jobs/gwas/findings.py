"""What a run found, apart from how it is saved and shown."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from snpcore.biology.interpretation import Interpretation
from snpcore.prediction.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The parts of a study. docs/results.md lists the columns of each table.

    Attributes:
        loci: one row a region of the genome, strongest first.
        variants: every input variant, with its fate and its test. The test is null if it failed QC.
        samples: every input sample, with its fate, and its score from the model that held it out.
        metrics: the contents of `metrics.json`.
        model: scores a new cohort.
        provenance: the contents of `run.json`: versions, options, input checksums and seconds a step.
        biology: the genes and gene sets of the loci, if the run was given any.
        signals: one row an independent signal, with its credible set. None if the method gives none.
        panel: the small model on the signals' variants, if there is one.
        related: the pairs of close relatives, if they were looked for.
        design: `FID IID` and the covariates as the tests had them, one row for each sample that was kept.
    """

    loci: pl.DataFrame
    variants: pl.DataFrame
    samples: pl.DataFrame
    metrics: dict[str, Any]
    model: Model
    provenance: dict[str, Any]
    biology: Interpretation | None = None
    signals: pl.DataFrame | None = None
    panel: Model | None = None
    related: pl.DataFrame | None = None
    design: pl.DataFrame | None = None
