"""Sex, as recorded and as the X and Y chromosomes show it."""

import numpy as np
import polars as pl

from snpcore.base.arrays import Array, spread_evenly
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes, expected_heterozygous, frequency
from snpcore.data.products import Standardized

UNKNOWN, MALE, FEMALE = 0, 1, 2
# With fewer variants, or a shorter stretch of X, a woman may well have no heterozygous call.
MIN_X_VARIANTS = 50
MIN_X_SPAN = 10_000_000
MIN_Y_VARIANTS = 10
SEX_COVARIATE = "sex (of the genotypes)"


def recorded_sex(samples: pl.DataFrame) -> Array:
    return samples["sex"].fill_null(UNKNOWN).to_numpy()


def is_inbred(genotypes: Genotypes, genome: GenomeMap) -> bool:
    """Whether the autosomes have under half the heterozygous calls that their frequencies imply."""
    counts = genotypes.take(spread_evenly(np.flatnonzero(genome.autosomal), 2048)).counts()
    return bool(counts[:, 1].sum() < 0.5 * expected_heterozygous(counts).sum())


def sex_of(genotypes: Genotypes, genome: GenomeMap, samples: pl.DataFrame) -> Array:
    """The recorded sex, or else the genetic one."""
    recorded = recorded_sex(samples)
    return np.where(
        recorded != UNKNOWN, recorded, genetic_sex(genotypes, genome, is_inbred(genotypes, genome))
    )


def with_sex_covariate(covariates: pl.DataFrame | None, sex: Array) -> pl.DataFrame:
    """The covariates with a last column for sex, so that it does not pass for signal on X or Y."""
    column = pl.Series(SEX_COVARIATE, np.where(sex == UNKNOWN, np.nan, sex), nan_to_null=True)
    return column.to_frame() if covariates is None else covariates.with_columns(column)


def genetic_sex(genotypes: Genotypes, genome: GenomeMap, inbred: bool) -> Array:
    """1, 2, or 0 where the genotypes do not tell.

    On X, a man has under 20% of the heterozygous calls expected of a woman, and a woman over 80%
    (Marees 2018 uses both limits). Where men are coded 0 and 1, they lack one homozygote instead. Without
    X, a man is called on Y and a woman is not.
    """
    sex = np.zeros(genotypes.n_samples, np.int8)
    on_y = genotypes.take(genome.on("Y"))
    if on_y.n_variants >= MIN_Y_VARIANTS:
        missing = on_y.sample_counts()[:, 1] / on_y.n_variants
        if (missing > 0.8).any() and (missing < 0.2).any():
            sex[missing < 0.2], sex[missing > 0.8] = MALE, FEMALE
    on_x = np.flatnonzero(genome.on("X") & genome.placed)
    share = frequency(genotypes.take(on_x).counts())
    common = np.abs(share - 0.5) <= 0.45
    on_x, share = on_x[common], share[common]
    if inbred or len(on_x) < MIN_X_VARIANTS or np.ptp(genome.pos[on_x]) < MIN_X_SPAN:
        return sex
    x = genotypes.take(on_x)
    heterozygous, missing = x.sample_counts().T
    called = len(on_x) - missing
    ratio = heterozygous / np.maximum(called * np.mean(2 * share * (1 - share)), 1e-9)
    known = called >= MIN_X_VARIANTS / 2
    sex[known & (ratio > 0.8)] = FEMALE
    sex[known & (ratio < 0.2)] = MALE
    copies = Standardized(x, np.zeros(len(on_x)), np.ones(len(on_x))).dot(np.ones((len(on_x), 1)))[:, 0]
    for homozygous in ((copies - heterozygous) / 2, called - (copies + heterozygous) / 2):
        if np.quantile(homozygous, 0.9) >= 20:
            sex[known & (homozygous == 0)] = MALE
    return sex
