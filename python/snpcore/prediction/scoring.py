"""Finds a score's variants in a cohort, and sums each person's score."""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from snpcore import _core
from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.data.alleles import Alignment, align_model, places
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes
from snpcore.data.products import total
from snpcore.io.output import PathLike
from snpcore.io.tables import shown
from snpcore.options.scoring import Matching

log = logging.getLogger("snpcore")

# As in plink2, a cohort of this size gives its own allele frequencies for filling missing calls.
OWN_FREQUENCIES = 50
# The columns of a score that is not additive: what 0, 1 and 2 copies of `a1` add.
BY_COPIES = ("none", "one", "two")


@dataclass(frozen=True)
class Tally:
    """Each person's `score`, and the share of the weight for which they are `called`.

    The score is NaN where that share is too small. `absent` is the mean score, in the study, of the variants
    that the cohort lacks.
    """

    score: Array
    called: Array
    absent: float
    alignment: Alignment

    @classmethod
    def of(cls, variants: pl.DataFrame, cohort: Cohort, matching: Matching, *, own_fill: bool = True) -> Self:
        """Sums `variants`: `variant_id chrom pos a1 a2 frequency`, and `weight` or the columns `BY_COPIES`.

        A variant's share of the weight is its effect times the SD of its genotype, or its effect alone if
        any frequency is unknown. A missing call takes the cohort's mean, or the study's if the cohort is
        small or `own_fill` is false.
        """
        share = variants["frequency"].cast(pl.Float64).to_numpy()
        values = _by_copies(variants)
        importance = (np.abs(values[1] - values[0]) + np.abs(values[2] - values[1])) / 2
        if not np.isnan(share).any():
            importance *= np.sqrt(share * (1 - share))
        variants, cohort = on_one_build(variants, cohort, matching.chain)
        found = align_model(
            variants, importance, cohort, min_weight=matching.min_weight, other_build=matching.other_build
        )
        own = np.where(found.swapped, 1 - found.frequency, found.frequency)
        crowd = own_fill and cohort.samples.height >= OWN_FREQUENCIES
        p = np.where(found.matched & (crowd | np.isnan(share)), own, np.nan_to_num(share))
        mean = (1 - p) ** 2 * values[0] + 2 * p * (1 - p) * values[1] + p**2 * values[2]
        ends = np.where(found.swapped, values[::-2], values[::2])
        used = np.flatnonzero(found.matched)
        used = used[np.argsort(found.row[used], kind="stable")]  # so that the file is read in its order
        terms = np.column_stack([ends[0], values[1], ends[1], mean, importance]).take(used, axis=0)
        genotypes = cohort.genotypes.take(found.row[used])
        tasks = [(genotypes.take(block), terms[block]) for block in genotypes.blocks()]
        score, called = total(compute.distribute(_sums, tasks, "scoring")).T
        called = np.round(called / importance.sum(), 9) if importance.any() else np.ones(len(score))
        if (short := (called < matching.min_weight) | (called == 0)).any():
            examples = shown(cohort.samples["IID"].filter(short), 3)
            log.warning(
                f"{short.sum():,} of {len(short):,} people have no score ({examples}): they have calls for "
                f"none of the weight, or for less than --min-weight ({matching.min_weight:g})."
            )
        return cls(np.where(short, np.nan, score), called, float(mean[~found.matched].sum()), found)

    def frame(self, cohort: Cohort, **predictions: Array) -> pl.DataFrame:
        """`FID IID score`, the `predictions`, and `called`."""
        columns = {"score": self.score, **predictions, "called": self.called}
        return cohort.samples.select("FID", "IID").hstack(pl.DataFrame(columns, nan_to_null=True))


def _by_copies(variants: pl.DataFrame) -> Array:
    if "weight" in variants:
        return np.arange(3.0)[:, None] * variants["weight"].to_numpy()
    return variants.select(BY_COPIES).to_numpy().T


def _sums(genotypes: Genotypes, terms: Array) -> Array:
    return _core.sample_scores(genotypes.store, terms)


def shared_places(variants: pl.DataFrame, others: pl.DataFrame) -> int:
    """How many of `variants` lie where one of `others` does."""
    own, other = places(variants, others)
    return int(own.is_in(other.drop_nulls().implode()).sum())


def on_one_build(
    variants: pl.DataFrame, cohort: Cohort, chain: PathLike | None
) -> tuple[pl.DataFrame, Cohort]:
    """A model's variants and a cohort, one of them lifted by `chain`: whichever makes more positions meet."""
    if chain is None or variants.is_empty():
        return variants, cohort
    from snpcore.biology.chains import liftover, read_chain

    blocks, lifted, refusals = read_chain(chain), [], []
    for side in (0, 1):
        pair = [variants, cohort.variants]
        try:
            pair[side] = liftover(pair[side], blocks).with_columns(
                pl.col("chrom").fill_null("0"), pl.col("pos").fill_null(0)
            )
            lifted.append(pair)
        except InputError as refusal:
            refusals.append(refusal)
    if not lifted:
        raise refusals[-1]
    own_variants, cohort_variants = max(lifted, key=lambda pair: shared_places(*pair))
    return own_variants, replace(cohort, variants=cohort_variants)
