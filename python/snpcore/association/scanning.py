"""The single-variant logistic scan of Figure 1 of Saha 2021."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from snpcore import _core
from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.regression import logistic_fit
from snpcore.base.stats import two_sided_p
from snpcore.data.adjustment import adjustment
from snpcore.data.genotypes import Genotypes, frequency
from snpcore.io import read


def fixed_effects(n: int, *parts: Array) -> Array:
    """An intercept, then the columns of `parts`."""
    return np.column_stack([np.ones(n), *parts])


def logistic_scan(genotypes: Genotypes, y: Array, fixed: Array) -> Array:
    """Variants × 2: the log odds ratio of a copy of `a1`, and its standard error. NaN if there is none."""
    y = y.astype(np.float64)
    null = fixed @ logistic_fit(fixed, y)
    parts = genotypes.map_blocks(
        _core.logistic_scan, y, np.ascontiguousarray(fixed.T), null, label="logistic scan"
    )
    return np.concatenate(list(parts))


def test_columns(counts: Array, beta: Array, se: Array) -> Iterator[tuple[str, pl.Series]]:
    """`frequency beta se p n` of tested variants, one at a time, with nulls where there is no estimate."""
    for name, values in (("frequency", frequency(counts)), ("beta", beta), ("se", se)):
        yield name, pl.Series(values, dtype=pl.Float32, nan_to_null=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        p = two_sided_p(beta / se)
    yield "p", pl.Series(p, nan_to_null=True)
    yield "n", pl.Series(counts[:, 0] + counts[:, 1] + counts[:, 2])


def scan(cohort: Any, *, threads: int | None = None) -> pl.DataFrame:
    """Logistic regression of the status on each variant and the covariates, as `plink2 --glm` does it.

    People without a status are left out, and at each variant those without a call. No QC is applied,
    and neither ancestry nor relatedness is allowed for.

    Returns:
        `variant_id chrom pos effect_allele other_allele frequency beta se p n`, with Wald tests. Where an
        allele separates cases from controls, or is absent, there is no estimate.
    """
    with compute.limits(threads), compute.serial_blas():
        cohort = read(cohort)
        cohort = cohort.take(samples=cohort.with_status())
        fixed = fixed_effects(cohort.samples.height, adjustment(cohort.covariates, cohort.trait)[1])
        beta, se = logistic_scan(cohort.genotypes, cohort.samples["status"].to_numpy(), fixed).T
        return cohort.named_variants().with_columns(**dict(test_columns(cohort.genotypes.counts(), beta, se)))
