"""What a method is: an object that turns prepared traits into outcomes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.data.traits import Trait
from snpcore.jobs.gwas.journal import Journal
from snpcore.jobs.gwas.preparation import Prepared
from snpcore.jobs.gwas.questions import Question
from snpcore.jobs.gwas.testing import Tested
from snpcore.jobs.gwas.variants import Ordered, OrderedRows
from snpcore.options.evaluation import Evaluation
from snpcore.options.gwas import Search
from snpcore.options.quality import Thresholds
from snpcore.prediction.held_out import Scores
from snpcore.prediction.model import Model
from snpcore.quality.variants import VariantChecks


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a method found for one trait. `variant` columns and arrays of variants are in genome order.

    Attributes:
        scale: turns an effect of `tested` into that of an allele.
        loci: `variant weight stability p q proxies`, with `proxies` a list of variants, and perhaps more.
        signals: `variant locus probability credible_set`, the last a list of variants.
        columns: further numbers of each variant.
        scores: one for each fold, of the study's own people.
        growth: how much more of the trait the saved model should explain than a fold's, as a ratio.
    """

    checks: VariantChecks
    tested: Tested
    scale: Array
    loci: pl.DataFrame
    model: Model
    scores: list[Scores]
    metrics: dict[str, Any]
    signals: pl.DataFrame | None = None
    panel: Model | None = None
    columns: dict[str, Array] = field(default_factory=dict)
    growth: float = 1.0


@dataclass(frozen=True, eq=False)
class Method(ABC):
    """A way to find loci and fit a model, with its own default `thresholds` and `evaluation`."""

    thresholds: ClassVar[Thresholds]
    evaluation: ClassVar[Evaluation]

    search: Search
    seed: int

    @abstractmethod
    def check(self, trait: Trait) -> None:
        """Refuses a trait that the method cannot study."""

    @abstractmethod
    def bytes_needed(self, people: int, variants: int, fits: int, terms: int) -> int:
        """The memory that it needs for so many `fits`, each with so many `terms` of fixed effects."""

    @abstractmethod
    def study(self, prepared: Prepared, questions: Sequence[Question], journal: Journal) -> Iterator[Outcome]:
        """The outcome of each question, in order."""


def model_variants(
    source: Ordered, rows: OrderedRows, weights: Array, center: Array
) -> tuple[pl.DataFrame, float]:
    """A model's table for `weights` an allele, and the score of a person who has `center` copies of each."""
    frame = source.cohort.variants.select("variant_id", "chrom", "pos", "a1", "a2")[source.rows[rows]]
    weights, center = weights.astype(np.float32), center.astype(np.float32)
    return frame.with_columns(weight=weights, frequency=center / 2), float(weights.astype(float) @ center)


def companions(tag: OrderedRows, leads: Array) -> list[Array]:
    """For each lead, the other variants that pruning joined it with."""
    rows = np.flatnonzero(np.isin(tag, tag[leads]))
    rows = rows[np.argsort(tag[rows], kind="stable")]
    starts, ends = (np.searchsorted(tag[rows], tag[leads], side) for side in ("left", "right"))
    return [rows[a:b][rows[a:b] != lead] for lead, a, b in zip(leads, starts, ends, strict=True)]
