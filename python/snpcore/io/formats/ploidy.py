"""Men's dosages on X, which some programs write from 0 to 1 and others from 0 to 2."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import MISSING_BYTE, ONE_COPY, ROUNDING_SLACK, Genotypes

log = logging.getLogger("snpcore")

# Columns that a reader leaves for `with_haploid_men`: the variants whose dosages came without a ploidy, and
# the samples that other records show as haploid on X.
UNSCALED, HAPLOID = "unscaled", "haploid"
# Between these, human X is outside the pseudo-autosomal regions in every build since GRCh37.
_INNER_X = 2_781_479, 154_931_044
_SAMPLED_VARIANTS = 2000
# Variants this far apart count as separate evidence of a person's ploidy.
_APART_BP = 50_000
# One who would have this many homozygous calls if diploid has none by a chance of 6 in a million.
_TELLING_HOMOZYGOTES = 12
# Recorded sex has errors, but men's dosages run to 1 only if this share of men never pass it.
_MOST_MEN = 0.8
# A variant near an end of X is pseudo-autosomal if this share of men have two copies.
_DIPLOID_MEN = 0.005

type Mask = NDArray[np.bool_]


def unscaled(variants: pl.DataFrame, which: Mask | None = None) -> pl.DataFrame:
    """Marks variants (default: all) as holding dosages of unknown ploidy."""
    return variants.with_columns((pl.lit(True) if which is None else pl.Series(which)).alias(UNSCALED))


def with_haploid_men(cohort: Cohort, *, last: bool = True) -> Cohort:
    """The cohort with a man's one copy on X read as two, where its dosages showed no ploidy.

    Men are those recorded as such, those shown as haploid elsewhere in the file, and those with no dosage
    above 1 where a woman would have many. Unless this is the `last` look, a later one may still find some.
    """
    if UNSCALED not in cohort.variants and HAPLOID not in cohort.samples:
        return cohort
    if (background := cohort.background) is not None and cohort.selection is not None:
        return with_haploid_men(background, last=last).select(cohort.selection.rows)
    variants, samples, genotypes = cohort.variants, cohort.samples, cohort.genotypes
    if UNSCALED in variants:
        genome = GenomeMap(variants)
        rows = np.flatnonzero(genome.on("X") & variants[UNSCALED].fill_null(False).to_numpy())
        if HAPLOID in samples:
            # A file that shows its men as haploid leaves them diploid in the pseudo-autosomal regions.
            rows = rows[_is_inner(genome.pos[rows])]
        shown = pl.col(HAPLOID) if HAPLOID in samples else pl.lit(False)
        men = samples.select(((pl.col("sex") == 1) | shown).fill_null(False)).to_series().to_numpy()
        if len(rows):
            genotypes = _doubled(genotypes, rows, genome.pos[rows], men)
    if genotypes is cohort.genotypes and not last:
        return cohort
    variants, samples = variants.drop(UNSCALED, strict=False), samples.drop(HAPLOID, strict=False)
    return replace(cohort, genotypes=genotypes, variants=variants, samples=samples)


def _is_inner(pos: NDArray[np.int64]) -> Mask:
    return (pos > _INNER_X[0]) & (pos < _INNER_X[1])


def _doubled(genotypes: Genotypes, rows: NDArray[np.intp], pos: NDArray[np.int64], men: Mask) -> Genotypes:
    inner = _is_inner(pos)
    judged = np.flatnonzero(inner if inner.any() else ~inner)
    judged = judged[:: -(-len(judged) // _SAMPLED_VARIANTS)]
    haploid = _running_to_one(genotypes.take(rows[judged]), pos[judged], men)
    if not haploid.any():
        return genotypes
    counts = genotypes.take(rows[~inner], haploid).counts()
    diploid = pos[~inner][counts[:, 2] > _DIPLOID_MEN * haploid.sum()]
    first = diploid[diploid <= _INNER_X[0]].max(initial=-1 << 62)
    last = diploid[diploid >= _INNER_X[1]].min(initial=1 << 62)
    rows = rows[(pos > first) & (pos < last)]
    log.info(f"X: {haploid.sum():,} men's dosages at {len(rows):,} variants run to 1, and are doubled")
    order = np.arange(genotypes.n_variants)
    order[rows] = genotypes.n_variants + np.arange(len(rows))
    return Genotypes.concat([genotypes, genotypes.take(rows).doubled(haploid)]).take(order)


def _running_to_one(x: Genotypes, pos: NDArray[np.int64], men: Mask) -> Mask:
    """The samples whose dosages are those of one chromosome."""
    highest, homozygotes = np.zeros(x.n_samples, np.uint8), 0.0
    for block in x.blocks():
        part = x.take(block).in_memory()
        steps = part.store.dosage_bytes()
        np.maximum(highest, steps.max(axis=0, where=steps != MISSING_BYTE, initial=0), out=highest)
        homozygotes += np.nansum((part.moments().mean / 2) ** 2)
    capped = highest <= ONE_COPY * (1 + ROUNDING_SLACK)
    if homozygotes * len(np.unique(pos // _APART_BP)) / len(pos) >= _TELLING_HOMOZYGOTES:
        return capped & (highest > 0)
    # Men with no allele at all fit either scale.
    carriers = men & (highest >= 0.75 * ONE_COPY)
    return men & capped & bool(carriers.any() and capped[carriers].mean() >= _MOST_MEN)
