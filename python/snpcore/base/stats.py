"""Small statistical routines that several steps share. SciPy is loaded only by those that need it."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from snpcore.base.arrays import Array

Z_95 = 1.959963984540054
_CHI2_MEDIAN = 0.45493642311957283


def two_sided_p(z: ArrayLike) -> Array:
    """The two-sided normal p-value, never below the smallest float."""
    from scipy.special import ndtr

    return np.maximum(2 * ndtr(-np.abs(np.asarray(z, np.float64))), np.finfo(np.float64).tiny)


def log_two_sided_p(z: ArrayLike) -> Array:
    """The natural log of the two-sided normal p-value, which does not underflow."""
    from scipy.special import log_ndtr

    return np.log(2) + log_ndtr(-np.abs(np.asarray(z, np.float64)))


def z_of_p(p: float) -> float:
    """The size of the normal deviate that has this two-sided p-value."""
    return -NormalDist().inv_cdf(p / 2)


def benjamini_hochberg(p: ArrayLike, tests: int | None = None) -> Array:
    """Adjusted p-values. With `tests`, `p` holds the smallest of that many."""
    values = np.asarray(p, np.float64)
    order = np.argsort(values, kind="stable")
    scaled = values[order] * (len(values) if tests is None else tests) / np.arange(1, len(values) + 1)
    adjusted = np.empty_like(values)
    adjusted[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return adjusted


def genomic_inflation(z: Array) -> float | None:
    """λ: the median χ² over its null value. None if no variant was tested."""
    tested = z[np.isfinite(z)]
    return float(np.median(tested**2) / _CHI2_MEDIAN) if len(tested) else None
