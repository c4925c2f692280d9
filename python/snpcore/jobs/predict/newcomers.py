"""The people in whom a score is measured: who they are, and what a test among them must allow for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from snpcore.base import metrics
from snpcore.base.arrays import Array, spread_evenly
from snpcore.data.cohort import Cohort
from snpcore.data.covariates import Encoder
from snpcore.data.genome import in_genome_order
from snpcore.data.genotypes import frequency
from snpcore.data.products import Standardized
from snpcore.data.traits import Trait
from snpcore.io import read_people
from snpcore.io.tables import read_table
from snpcore.linkage.edges import layout_of
from snpcore.linkage.reduction import pruning_tags
from snpcore.quality.fates import SampleFate
from snpcore.structure import relatives
from snpcore.structure.ancestry import find_ancestry

# Ancestry comes from at most so many variants, which show populations that differ by an Fst of 0.0005 in
# 1,000 people. They must be common and well called, and are pruned as in a run.
_ANCESTRY_VARIANTS = 20_000
_LEAST_FREQUENCY, _MOST_MISSING = 0.01, 0.05
_WINDOW_KB, _MOST_R2 = 400, 0.9


def took_part(samples: pl.DataFrame, study: Path | None) -> Array:
    """A mask of the `samples` that a results folder lists with a trait, whether or not they passed its QC."""
    inside = np.zeros(samples.height, bool)
    if study is None or not (path := study / "samples.tsv").exists():
        return inside
    table = read_table(path, ["FID", "IID", "fate"], header=True, only_known=True, separator="\t", comment="")
    if "fate" in table.frame:
        table = table.filter(pl.col("fate") != SampleFate.no_status.name)
    own, theirs = read_people(table).keys(samples)
    return own.is_in(theirs.implode()).to_numpy()


@dataclass(frozen=True, eq=False)
class Newcomers:
    """People who all have the `trait`.

    Attributes:
        fixed: people × (an intercept, the `covariates`, and `n_components` of their own ancestry).
        families: a number for each person's family, by FID.
    """

    cohort: Cohort
    trait: Trait
    fixed: Array
    covariates: list[str]
    n_components: int
    families: Array

    @classmethod
    def of(cls, cohort: Cohort, *, rint: bool) -> Self:
        trait, table = cohort.trait, cohort.covariates
        encoder, components = Encoder.fit(table), _components(cohort)
        design = [] if table is None else [encoder.encode(table)]
        return cls(
            cohort,
            trait.normal_scores() if rint else trait,
            np.column_stack([np.ones(len(trait)), *design, components]),
            encoder.names,
            components.shape[1],
            relatives.families(cohort.samples["FID"], relatives.Pairs.none()),
        )

    def inflation(self, influences: Array) -> Array:
        """How far families widen the error of each estimate, from a row of people's influences on it."""
        apart = np.array([metrics.standard_error(row) for row in influences])
        together = np.array([metrics.standard_error(row, self.families) for row in influences])
        return np.maximum(together / np.where(apart > 0, apart, np.inf), 1)


def _components(cohort: Cohort) -> Array:
    whole = cohort.background or cohort
    order, genome = in_genome_order(whole.variants)
    chosen = spread_evenly(np.flatnonzero(genome.autosomal), _ANCESTRY_VARIANTS)
    genotypes = whole.genotypes.take(order[chosen]).best_guess().in_memory()
    counts = genotypes.counts()
    good = np.abs(frequency(counts) - 0.5) <= 0.5 - _LEAST_FREQUENCY
    good &= counts[:, 3] <= _MOST_MISSING * genotypes.n_samples
    if not good.any():
        return np.empty((genotypes.n_samples, 0))
    genotypes, genome = genotypes.take(good), genome.take(chosen[good])
    kept = pruning_tags(genotypes, genome, _WINDOW_KB, _MOST_R2).kept
    return find_ancestry(
        Standardized.unit(genotypes.take(kept)), layout_of(genome.take(kept)), relatives.Pairs.none()
    ).components
