"""Sex, as recorded and as the X and Y chromosomes show it."""

import numpy as np
import polars as pl

from snpcore.base.arrays import Array, spread_evenly
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes, frequency
from snpcore.data.karyotype import FEMALE, MALE, UNKNOWN, is_inbred, recorded_sex
from snpcore.data.products import Standardized

# With fewer variants, or a shorter stretch of X, a woman may well have no heterozygous call.
MIN_X_VARIANTS = 50
MIN_X_SPAN = 10_000_000
MIN_Y_VARIANTS = 5
SEX_COVARIATE = "sex (of the genotypes)"
_MOST_VARIANTS = 8192
# Where women have this many of a homozygote, a person with none is not a woman.
_SURE_HOMOZYGOTES = 20
# Those of unknown sex add about unknown² / (25 n) to the χ² of a variant on X whose calls differ by sex.
_TOLERATED_UNKNOWN = 25


def sex_of(genotypes: Genotypes, genome: GenomeMap, samples: pl.DataFrame) -> Array:
    """The recorded sex, or else the genetic one."""
    recorded = recorded_sex(samples)
    return np.where(recorded != UNKNOWN, recorded, genetic_sex(genotypes, genome, recorded))


def with_sex_covariate(covariates: pl.DataFrame | None, sex: Array) -> pl.DataFrame:
    """The covariates with a last column for sex, so that it does not pass for signal on X or Y."""
    column = pl.Series(SEX_COVARIATE, np.where(sex == UNKNOWN, np.nan, sex), nan_to_null=True)
    return column.to_frame() if covariates is None else covariates.with_columns(column)


def known_enough(sex: Array) -> bool:
    """Whether sex is known in so many that a covariate keeps it from passing for a signal on X or Y."""
    unknown = int(np.sum(sex == UNKNOWN))
    return unknown <= len(sex) / 5 and unknown**2 <= _TOLERATED_UNKNOWN * len(sex)


def _by_y(y: Genotypes) -> Array:
    """A man is called on Y and a woman is not."""
    sex = np.zeros(y.n_samples, np.int8)
    if y.n_variants >= MIN_Y_VARIANTS:
        missing = y.sample_counts()[:, 1] / y.n_variants
        if (missing > 0.8).any() and (missing < 0.2).any():
            sex[missing <= 0.5], sex[missing > 0.8] = MALE, FEMALE
    return sex


def _least_female(ratio: Array, men: Array) -> float:
    """Best guesses make a man heterozygous where they are uncertain, so a woman must stand clear of men."""
    if not men.any():
        return 0.8
    middle = np.median(ratio[men])
    return max(0.8, float(middle + 7 * np.median(np.abs(ratio[men] - middle))))


def _by_x(x: Genotypes, pos: Array, recorded: Array) -> Array:
    """A man has under 20% of the heterozygous calls expected of a woman, and a woman over half of them.

    Where men are coded 0 and 1, they lack one homozygote instead.
    """
    sex, calls = np.zeros(x.n_samples, np.int8), x.best_guess()
    share = frequency(calls.counts())
    used = np.abs(share - 0.5) <= 0.45
    if x.has_dosages and used.any():
        info = x.moments().info
        used &= info >= min(0.9, np.sort(info[used])[-4 * MIN_X_VARIANTS :][0])
    if used.sum() < MIN_X_VARIANTS or np.ptp(pos[used]) < MIN_X_SPAN:
        return sex
    calls, share, p = calls.take(used), share[used], int(used.sum())
    heterozygous, missing = calls.sample_counts().T
    called = p - missing
    copies = np.rint(Standardized(calls, np.zeros(p), np.ones(p)).dot(np.ones((p, 1)))[:, 0])
    homozygous = np.array([(copies - heterozygous) / 2, called - (copies + heterozygous) / 2])
    ratio = heterozygous / np.maximum(called * np.mean(2 * share * (1 - share)), 1e-9)
    least = _least_female(ratio, recorded == MALE) if x.has_dosages else 0.5
    sex[(ratio > least) & homozygous.all(axis=0)] = FEMALE
    sex[ratio < 0.2] = MALE
    for count in homozygous:
        if np.quantile(count, 0.9) >= _SURE_HOMOZYGOTES:
            sex[(count == 0) & (called > 0.6 * p)] = MALE
    return np.where(called >= MIN_X_VARIANTS / 2, sex, UNKNOWN).astype(np.int8)


def genetic_sex(
    genotypes: Genotypes, genome: GenomeMap, recorded: Array, other_chip: Array | None = None
) -> Array:
    """1, 2, or 0 where the genotypes do not tell: by X, or else by Y.

    X tells nothing in inbred lines, and Y nothing in those on an `other_chip`, which may not have it.
    """
    on_x, on_y = (spread_evenly(np.flatnonzero(genome.on(name)), _MOST_VARIANTS) for name in "XY")
    sex, on_x = _by_y(genotypes.take(on_y)), on_x[genome.placed[on_x]]
    if other_chip is not None:
        sex[other_chip & (sex == FEMALE)] = UNKNOWN
    if len(on_x) < MIN_X_VARIANTS or is_inbred(genotypes, genome):
        return sex
    by_x = _by_x(genotypes.take(on_x), genome.pos[on_x], recorded)
    return np.where(by_x != UNKNOWN, by_x, sex)
