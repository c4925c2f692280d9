"""A linear SVM with squared hinge loss and an L1 penalty, solved by scikit-learn's lasso.

Inside the margin, squared hinge loss is squared loss. A person beyond the margin costs nothing, which is
the same as giving them their own fitted value as a target. So the SVM is a lasso, refitted with new
targets until the people beyond the margin have settled, and one Gram matrix serves every refit.
"""

import numpy as np
from sklearn import config_context
from sklearn.linear_model import lasso_path

from snpcore.arrays import Array
from snpcore.stats import orthonormal

MAX_REFITS = 200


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


class SparseSVM:
    """The SVM of one member on some variants, `xt` (variants × all people). Each solution starts the next."""

    def __init__(self, member: Member, xt: Array, tolerance: float = 3e-3) -> None:
        self.member, self.xt, self.tolerance = member, xt, tolerance
        weighted = xt * member.root.astype(xt.dtype)
        self.overlap = (weighted @ member.basis.astype(xt.dtype)).astype(np.float64)
        self.gram = (weighted @ weighted.T).astype(np.float64)
        self.gram -= self.overlap @ self.overlap.T
        self.weights = np.zeros(len(xt))
        self.target = member.sign
        self.residual = member.gradient(self.target)

    def solve(self, z: float, relief: Array | None = None) -> Array:
        """The weights at the penalty that a variant needs this `z` score to overcome.

        With `relief`, each variant's penalty is divided by its entry.
        """
        return self.solve_at(z * float(np.linalg.norm(self.residual)), relief)

    def solve_at(self, penalty: float, relief: Array | None = None) -> Array:
        """The weights w that minimise ½ Σ class weight × hinge² + `penalty` × Σ|w|."""
        member, xt = self.member, self.xt
        if penalty < 1e-6:
            return self.weights
        scale = np.ones(len(xt)) if relief is None else relief
        gram = self.gram if relief is None else self.gram * np.outer(scale, scale)
        # Given a Gram matrix, the solver reads nothing of X but its shape.
        shape_only = np.broadcast_to(0.0, xt.shape[::-1])
        for _ in range(MAX_REFITS):
            weighted = member.root * self.target
            fixed_part = member.basis.T @ weighted
            pull = xt @ (member.root * weighted).astype(xt.dtype) - self.overlap @ fixed_part
            with config_context(skip_parameter_validation=True):
                path = lasso_path(
                    shape_only,
                    weighted - member.basis @ fixed_part,
                    alphas=[penalty / xt.shape[1]],
                    precompute=gram,
                    Xy=pull * scale,
                    coef_init=self.weights / scale,
                    check_input=False,
                    random_state=_UNUSED,
                    tol=self.tolerance / 10,
                    max_iter=100_000,
                )
            self.weights = path[1][:, 0] * scale
            genetic = self.scores()
            self.residual = member.gradient(self.target - genetic)
            fitted = self.target - self.residual / np.where(member.training, member.root**2, 1)
            target = np.where(member.sign * fitted > 1, fitted, member.sign)
            moved, self.target = np.sqrt(np.mean((member.root * (target - self.target)) ** 2)), target
            if moved < self.tolerance:
                break
        return self.weights

    def scores(self) -> Array:
        """X·w for all people."""
        active = np.flatnonzero(self.weights)
        return (self.weights[active].astype(self.xt.dtype) @ self.xt[active]).astype(np.float64)


# The solver's cyclic order draws no random number, but it would touch NumPy's global generator.
_UNUSED = np.random.RandomState(0)
