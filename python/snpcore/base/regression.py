"""Small regressions and projections. They need no SciPy, which takes longer to load than most cohorts."""

import numpy as np
from numpy.typing import ArrayLike

from snpcore.base.arrays import Array


def expit(log_odds: Array) -> Array:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -80)))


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
