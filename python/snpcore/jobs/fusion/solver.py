"""The optimisation behind `GroupLassoMKL`: scikit-learn's SVMs inside the group-lasso update of the weights.

The problem is to minimise J(d) = max over α of Σα − ½ Σ d_m q_m, with q_m = vᵀ K_m v and v = α y, over the
weights d ≥ 0 with Σ dᵖ = 1. Where C is learnt, the last kernel is the identity.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from snpcore.prediction.kernel_svm import fit_kernel_svm

type Matrix = NDArray[np.float64]

HARD_MARGIN = 1e8
# The update multiplies, so a weight of exactly 0 could never come back.
LEAST_WEIGHT = 1e-7
LONGEST_STRIDE = 1000.0
MOST_LOG_CHANGE = 2.0
# liblinear penalises the intercept, by the inverse square of this.
INTERCEPT_SCALING = 30.0


class Fit(NamedTuple):
    """An SVM at fixed kernel weights. `dual` is v, and `norms` holds each q_m."""

    weights: Matrix
    dual: Matrix
    intercept: float
    norms: Matrix

    @property
    def objective(self) -> float:
        return float(np.abs(self.dual).sum() - self.weights @ self.norms / 2)

    def gap(self, p: float) -> float:
        """The duality gap, which bounds how far the objective lies above its optimum."""
        top = self.norms.max()
        best = top * np.linalg.norm(self.norms / top, p / (p - 1)) if p > 1 and top > 0 else top
        return float(best - self.weights @ self.norms) / 2


def _noise_kernel(costs: Matrix) -> Matrix:
    """The diagonal of the kernel that a source must beat: the identity, times a hurdle.

    At a hurdle of 1 its q is that of an average noise source, so half of those would get weight. A real
    source pulls further ahead with every person, so the hurdle can grow, slowly, as the penalty of the BIC
    does. Under class weights, the people count by their effective number.
    """
    effective = costs.sum() ** 2 / (costs @ costs)
    hurdle = max(1, np.sqrt(np.log(effective) / 4))
    return hurdle * costs.sum() / effective / np.maximum(costs, 1e-12)


def dual_svm(kernels: Matrix, signs: Matrix, costs: Matrix, C: float | None) -> Callable[[Matrix], Fit]:
    """The SVM at given weights, by libsvm on sources × people × people `kernels`. No `C` means learn it."""
    noise = _noise_kernel(costs)
    bounds = np.ones(len(signs)) if C is None else np.maximum(costs, 1e-12)

    def fit(weights: Matrix) -> Fit:
        kernel = np.tensordot(weights[: len(kernels)], kernels, 1)
        if C is None:
            kernel[np.diag_indices_from(kernel)] += weights[-1] * noise
        dual, intercept = fit_kernel_svm(kernel, signs, bounds, C or HARD_MARGIN, tol=1e-6)
        norms = np.maximum(kernels @ dual @ dual, 0)
        return Fit(weights, dual, intercept, np.append(norms, noise @ dual**2)[: len(weights)])

    return fit


def primal_svm(blocks: list[Matrix], signs: Matrix, costs: Matrix) -> Callable[[Matrix], Fit]:
    """The same with C learnt and linear kernels, by liblinear, in time and memory linear in the people."""
    noise = _noise_kernel(costs)

    def fit(weights: Matrix) -> Fit:
        features = np.hstack([np.sqrt(d) * block for d, block in zip(weights[:-1], blocks, strict=True)])
        ridge = weights[-1] * noise
        svm = LinearSVC(C=0.5, dual=False, tol=1e-9, intercept_scaling=INTERCEPT_SCALING, random_state=0)
        svm.fit(features, signs, sample_weight=1 / ridge)
        dual = signs * np.maximum(1 - signs * svm.decision_function(features), 0) / ridge
        norms = [np.square(dual @ block).sum() for block in blocks]
        return Fit(weights, dual, svm.intercept_[0], np.array([*norms, noise @ dual**2]))

    return fit


def _ascent(fit: Fit, p: float) -> Matrix:
    """The change in log d that the update d_m ∝ (d_m² q_m)^(1/(p+1)) makes, centred."""
    change = (np.log(np.maximum(fit.norms, 1e-300)) - (p - 1) * np.log(fit.weights)) / (p + 1)
    return change - change @ fit.weights**p


def learn_weights(
    svm: Callable[[Matrix], Fit], kernels: int, p: float, tol: float, max_iter: int
) -> tuple[Fit, float, int]:
    """The SVM at the best weights, its duality gap, and the number of SVMs that it took.

    The plain update never raises the objective, but crawls where a weight is on its way to 0. So each step
    is lengthened by the Barzilai-Borwein rule, and taken again at its plain length if it overshot.
    """
    with config_context(assume_finite=True, skip_parameter_validation=True):
        best, stride, rounds = svm(np.full(kernels, kernels ** (-1 / p))), 1.0, 1
        while best.gap(p) > tol * best.objective and rounds < max_iter:
            ascent = _ascent(best, p)
            step = ascent if stride == 1 else np.clip(stride * ascent, -MOST_LOG_CHANGE, MOST_LOG_CHANGE)
            weights = best.weights * np.exp(step - step.max())
            weights = np.maximum(weights / weights.max(), LEAST_WEIGHT)
            trial = svm(weights / np.linalg.norm(weights, p))
            rounds += 1
            if stride > 1 and trial.objective > best.objective:
                stride = 1.0
                continue
            moved = np.log(trial.weights / best.weights)
            weighted = moved * trial.weights**p
            curvature = weighted @ (ascent - _ascent(trial, p))
            stride = (
                min(max(float(weighted @ moved / curvature), 1), LONGEST_STRIDE)
                if curvature > 0
                else 2 * stride
            )
            best = trial
    if best.gap(p) > tol * best.objective:
        warnings.warn(
            f"the kernel weights did not settle in {max_iter} rounds", ConvergenceWarning, stacklevel=3
        )
    return best, best.gap(p), rounds
