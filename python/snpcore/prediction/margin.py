"""A linear SVM with squared hinge loss and an L1 penalty, solved by scikit-learn's lasso.

Inside the margin, squared hinge loss is squared loss. A person beyond the margin costs nothing, which is
the same as giving them their own fitted value as a target. So the SVM is a lasso, refitted with new
targets until the people beyond the margin have settled, and one Gram matrix serves every refit.
"""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.linear_model import lasso_path

from snpcore.base.arrays import Array
from snpcore.base.regression import orthonormal

MAX_REFITS = 200
# The solver's cyclic order draws no random number, but it would reach for NumPy's global generator.
_UNUSED = np.random.RandomState(0)


class Member:
    """The people whom one SVM learns from, with the classes balanced and `fixed` effects unpenalised."""

    def __init__(self, y: Array, training: Array, fixed: Array) -> None:
        self.training = training
        self.sign = np.where(training, 2.0 * y - 1, 0)
        sizes = np.bincount(y[training], minlength=2)
        self.root = np.where(training, np.sqrt(sizes.sum() / (2 * np.maximum(sizes, 1)))[y], 0)
        self.basis = orthonormal(fixed * self.root[:, None])

    def gradient(self, shortfall: Array) -> Array:
        """The r for which xᵀr is a variant's pull on the loss, given each person's target less their fit."""
        weighted = self.root * shortfall
        return self.root * (weighted - self.basis @ (self.basis.T @ weighted))


@dataclass(frozen=True)
class Solution:
    """`weights`, their `scores` X·w for all people, and the `target` and `Member.gradient` of each."""

    weights: Array
    scores: Array
    target: Array
    residual: Array


class SparseSVM:
    """The SVM of one member on some variants, `xt` (variants × all people). Each solution starts the next."""

    def __init__(self, member: Member, xt: Array, tolerance: float = 3e-3) -> None:
        self.member, self.xt, self.tolerance = member, xt, tolerance
        weighted = xt * member.root.astype(xt.dtype)
        overlap = weighted @ member.basis.astype(xt.dtype)
        gram = weighted @ weighted.T
        gram -= np.dot(overlap, overlap.T)
        self.gram = gram.astype(np.float64)
        self.solution = Solution(
            np.zeros(len(xt)), np.zeros(xt.shape[1]), member.sign, member.gradient(member.sign)
        )

    def solve(self, z: float) -> Solution:
        """The SVM whose penalty a variant needs this `z` score to overcome."""
        return self.solve_at(z * float(np.linalg.norm(self.solution.residual)))

    def adapt(self, start: Solution, z: float) -> Solution:
        """Refits `start` with each penalty divided by 1 + the variant's effect in standard errors."""
        noise = float(np.linalg.norm(start.residual))
        self.solution = start
        return self.solve_at(z * noise, 1 + np.abs(start.weights) * np.diag(self.gram) / max(noise, 1e-9))

    def solve_at(self, penalty: float, relief: Array | float = 1.0) -> Solution:
        """Minimises ½ Σ class weight × hinge² + `penalty` × Σ |w| / `relief`."""
        member, xt = self.member, self.xt
        gram = self.gram
        if isinstance(relief, np.ndarray):
            gram = gram * relief
            gram *= relief[:, None]
        for _ in range(MAX_REFITS if penalty > 1e-6 else 0):
            last = self.solution
            pull = member.gradient(last.target)
            response = np.divide(pull, member.root, out=np.zeros_like(pull), where=member.training)
            start, covariance = (
                last.weights / relief,
                relief * (xt @ pull.astype(xt.dtype)).astype(np.float64),
            )
            weights = relief * _lasso(gram, covariance, response, penalty, start, self.tolerance / 10)
            active = np.flatnonzero(weights)
            scores = (weights[active].astype(xt.dtype) @ xt[active]).astype(np.float64)
            residual = member.gradient(last.target - scores)
            fitted = last.target - residual / np.where(member.training, member.root**2, 1)
            self.solution = Solution(
                weights, scores, np.where(member.sign * fitted > 1, fitted, member.sign), residual
            )
            moved = member.root * (self.solution.target - last.target)
            if moved @ moved < self.tolerance**2 * len(moved):
                break
        return self.solution


def _lasso(
    gram: Array, covariance: Array, response: Array, penalty: float, start: Array, tolerance: float
) -> Array:
    # Given a Gram matrix, the solver reads nothing of X but its shape.
    shape_only = np.broadcast_to(0.0, (len(response), len(gram)))
    with config_context(skip_parameter_validation=True):
        _, weights, _ = lasso_path(
            shape_only,
            response,
            alphas=[penalty / len(response)],
            precompute=gram,
            Xy=covariance,
            coef_init=start,
            check_input=False,
            random_state=_UNUSED,
            tol=tolerance,
            max_iter=100_000,
        )
    return weights[:, 0]
