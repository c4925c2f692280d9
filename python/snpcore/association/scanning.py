"""The single-variant scan: logistic, as in Figure 1 of Saha 2021, or linear."""

from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.stats import log_two_sided_p
from snpcore.data.adjustment import adjustment
from snpcore.data.genome import plain_chrom
from snpcore.data.genotypes import Genotypes, Moments
from snpcore.data.regressions import VariantModel
from snpcore.data.traits import Trait
from snpcore.io import read
from snpcore.options import keywords
from snpcore.options.reading import Reading
from snpcore.options.running import Threads


def fixed_effects(n: int, *parts: Array) -> Array:
    """An intercept, then the columns of `parts`."""
    return np.column_stack([np.ones(n), *parts])


def _test_block(block: Genotypes, model: VariantModel) -> tuple[Array, Moments]:
    if block.has_dosages:
        block = block.in_memory()  # decoding costs more than any one pass
    moments = block.moments()
    return model.estimates(block, moments), moments


def variant_tests(genotypes: Genotypes, trait: Trait, fixed: Array) -> tuple[Array, Moments]:
    """`effects` with a third column, the degrees of freedom, and the variants' moments."""
    model = trait.variant_model(fixed)
    tasks = [(genotypes.take(block), model) for block in genotypes.blocks()]
    estimates, moments = zip(*compute.distribute(_test_block, tasks, "scan"), strict=True)
    fields = zip(*(vars(part).values() for part in moments), strict=True)
    return np.concatenate(estimates), Moments(*map(np.concatenate, fields))


def effects(genotypes: Genotypes, trait: Trait, fixed: Array) -> Array:
    """Variants × 2: the effect of a copy of `a1`, and its standard error. NaN if there is none.

    `fixed` is people × covariates, and an intercept is always fitted. Every value must be known.
    """
    return variant_tests(genotypes, trait, fixed)[0][:, :2]


def log_p(t: Array, freedom: Array) -> Array:
    """The natural log of the two-sided p-value of Student's t, which does not underflow.

    With infinite degrees of freedom, it is that of a normal deviate.
    """
    from scipy.special import betaln, stdtr

    if np.isinf(freedom).all():
        return log_two_sided_p(t)
    logs = np.log(2 * stdtr(freedom, -np.abs(t)))
    # So far out, the incomplete beta function has a series in which each term is far below the last.
    far = logs < -600
    half, ratio = freedom[far] / 2, freedom[far] / t[far] ** 2
    terms = np.cumprod([-ratio * (k + 0.5) / (half + 1 + k) for k in range(6)], axis=0)
    leading = 0.5 * np.log1p(ratio) - half * np.log1p(1 / ratio) - np.log(half) - betaln(half, 0.5)
    logs[far] = leading + np.log1p(terms.sum(axis=0))
    return logs


@keywords
def scan(cohort: Any, *, reading: Reading, running: Threads) -> pl.DataFrame:
    """A regression of the trait on each variant and the covariates, as `plink2 --glm` does it.

    A binary trait gets logistic regression and Wald tests, and a quantitative one least squares and t-tests.
    Dosages are used where there are any. People without a value are left out, and at each variant those
    without a call. No QC is applied, and neither ancestry nor relatedness is allowed for.

    Args:
        cohort: anything that `read` takes.

    Returns:
        `variant_id chrom pos effect_allele other_allele frequency beta se p log10p n info`. `log10p` is
        −log₁₀ p, which is right even where `p` stops at the smallest float. Where an allele is absent,
        follows from the covariates, or separates cases from controls, there is no estimate.
    """
    with compute.limits(running.threads), compute.serial_blas():
        cohort = read(cohort, reading=reading)
        cohort = cohort.take(samples=cohort.trait.known)
        trait = cohort.trait
        fixed = fixed_effects(len(trait), adjustment(cohort.covariates, trait)[1])
        estimates, moments = variant_tests(cohort.genotypes, trait, fixed)
    beta, se, freedom = estimates.T
    with np.errstate(invalid="ignore", divide="ignore"):
        logs = np.minimum(log_p(beta / se, freedom), 0)
    info = moments.info
    if cohort.genotypes.has_dosages:
        on_x = (plain_chrom(cohort.variants["chrom"]) == "X").to_numpy()
        info = moments.info_with(on_x * (cohort.samples["sex"] == 1).sum() / len(trait))
    columns = [
        ("frequency", moments.mean / 2, pl.Float32),
        ("beta", beta, pl.Float32),
        ("se", se, pl.Float32),
        ("p", np.maximum(np.exp(logs), np.finfo(np.float64).tiny), pl.Float64),
        ("log10p", np.abs(logs) / np.log(10), pl.Float64),
        ("n", moments.called, pl.UInt32),
        ("info", info, pl.Float32),
    ]
    return cohort.named_variants().with_columns(pl.Series(*column, nan_to_null=True) for column in columns)
