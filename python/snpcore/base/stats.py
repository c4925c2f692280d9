"""Small statistical routines that several steps share."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_ndtr, ndtr

from snpcore.base.arrays import Array

Z_95 = 1.959963984540054
_CHI2_MEDIAN = 0.45493642311957283


def two_sided_p(z: ArrayLike) -> Array:
    """The two-sided normal p-value, never below the smallest float."""
    return np.maximum(2 * ndtr(-np.abs(np.asarray(z, np.float64))), np.finfo(np.float64).tiny)


def log_two_sided_p(z: ArrayLike) -> Array:
    """The natural log of the two-sided normal p-value, which does not underflow."""
    return np.log(2) + log_ndtr(-np.abs(np.asarray(z, np.float64)))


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


def logistic_fit(
    x: Array, y: Array, penalty: ArrayLike = 0.0, prior: ArrayLike = 0.0, lower: ArrayLike = -np.inf
) -> Array:
    """Coefficients of a logistic regression on the columns of `x`, by Newton's method.

    Each coefficient may have a normal prior of mean `prior` and precision `penalty`, and a `lower`
    bound. A faint prior is always present, so that separated classes still give a finite fit.
    """
    q = x.shape[1]
    precision, mean, floor = (np.broadcast_to(np.asarray(v, float), q) for v in (penalty, prior, lower))
    precision = precision + 1e-6

    def loss(beta: Array) -> float:
        eta = x @ beta
        return float(np.sum(np.logaddexp(0, eta) - y * eta) + 0.5 * precision @ (beta - mean) ** 2)

    beta = np.maximum(0.0, floor)
    current = loss(beta)
    for _ in range(100):
        risk = expit(x @ beta)
        gradient = x.T @ (y - risk) - precision * (beta - mean)
        hessian = (x.T * (risk * (1 - risk))) @ x + np.diag(precision)
        step = _bounded_step(hessian, gradient, floor - beta)
        while (trial := loss(beta + step)) > current + 1e-9:
            step /= 2
        beta, gain, current = beta + step, current - trial, trial
        if gain < 1e-8:
            break
    return beta


def _bounded_step(hessian: Array, gradient: Array, least: Array) -> Array:
    """The Newton step, or the best one that is nowhere below `least`."""
    step = np.linalg.solve(hessian, gradient)
    if np.all(step >= least):
        return step
    from scipy.optimize import lsq_linear

    root = np.linalg.cholesky(hessian)
    return lsq_linear(root.T, np.linalg.solve(root, gradient), (least, np.inf), method="bvls").x


def orthonormal(columns: Array) -> Array:
    """An orthonormal basis of the span of `columns`, which may be redundant."""
    basis, size, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, size > 1e-6 * size.max(initial=0)]


def residual(values: Array, basis: Array) -> Array:
    """`values` less their projection on an orthonormal `basis`."""
    return values - basis @ (basis.T @ values)
