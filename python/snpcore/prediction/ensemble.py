"""The SVM ensemble on the signals' variants, which gives their stability and the panel.

A member is a linear SVM with an L1 penalty, fitted to half of the people: squared hinge loss for a status,
and squared loss outside a tube for a measurement. A person beyond the margin costs nothing, which is the
same as giving them their own fitted value as a target. So the SVM is scikit-learn's lasso, refitted with new
targets until they have settled. The members share one Gram matrix, and each product over the genotypes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from snpcore.base.arrays import Array, generator
from snpcore.data.folds import family_folds
from snpcore.data.products import Matrix
from snpcore.data.traits.nulls import Null

# The z that a variant needs in a half to be kept. Nine tenths of the people would always keep noise.
STABILITY_Z = 3.0
# The panel's penalty only takes the edge off the luck that brought a variant in.
PANEL_Z, PANEL_MEMBERS = 0.5, 4
MEMBERS_A_ROUND, ROUNDS = 10, 2
# A member's Gram matrix is about half of everyone's. More than half keeps every step from overshooting.
GRAM_SHARE = 0.6
# Refits stop when no weight moves by this many standard errors.
SETTLED, MOST_REFITS = 0.03, 40
_BATCH_CELLS = 1 << 22
# The solver's cyclic order draws no random number, but it would reach for NumPy's global generator.
_UNUSED = np.random.RandomState(0)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """SVMs on the variants `x`, for the people and fixed effects of `null`, which are not penalised."""

    x: Matrix
    null: Null
    gram: Array
    families: Array | None
    seed: int

    @classmethod
    def of(cls, x: Matrix, null: Null, families: Array | None, seed: int) -> Self:
        (n, p), weight = x.shape, null.margins()[2]
        if p == 0:
            return cls(x, null, np.empty((0, 0)), families, seed)
        x, step, fixed = x.loaded(), max(16, _BATCH_CELLS // n), null.basis * weight[:, None]
        parts = (x.take(slice(at, at + step)).transposed().T for at in range(0, p, step))
        gram = np.hstack([x.transposed_dot(part * weight[:, None].astype(np.float32)) for part in parts])
        overlap = x.transposed_dot(fixed).astype(np.float64)
        gram = (gram + gram.T) / 2 - overlap @ np.linalg.solve(null.basis.T @ fixed, overlap.T)
        return cls(x, null, GRAM_SHARE * gram + 1e-3 * n * np.eye(p), families, seed)

    def halves(self, members: int) -> Array:
        """People × members: pairs of halves that keep families whole. Only its own people have a say."""
        people, rng = np.flatnonzero(self.null.people), generator(self.seed, 0)
        families = None if self.families is None else self.families[people]
        masks = np.zeros((len(self.null.people), members), bool)
        for pair in range(0, members, 2):
            first = family_folds(self.null.residual[people] > 0, families, 2, rng) == 0
            masks[people, pair], masks[people, pair + 1] = first, ~first
        return masks

    def fit(self, members: int, z: float) -> Array:
        """Variants × `members`: the weights at the penalty that a variant needs this `z` to overcome."""
        if len(self.gram) == 0:
            return np.empty((0, members))
        low, high, weight = (values[:, None].astype(np.float32) for values in self.null.margins())
        cost, basis = weight * self.halves(members), self.null.basis.astype(np.float32)
        inverses = np.linalg.pinv(np.array([(basis.T * own) @ basis for own in cost.T], float), 1e-6, True)

        def fixed_part(shortfall: Array) -> Array:
            coefficients = np.einsum("mij,jm->im", inverses, basis.T @ (cost * shortfall))
            return basis @ coefficients.astype(np.float32)

        weights, score = np.zeros((len(self.gram), cost.shape[1])), np.zeros_like(cost)
        target = np.clip(score, low, high)
        for _ in range(MOST_REFITS):
            shortfall = target - score
            shortfall -= fixed_part(shortfall)
            pull = cost * shortfall
            covariances = self.x.transposed_dot(pull) + self.gram @ weights
            sizes, before = np.linalg.norm(pull, axis=0), weights.copy()
            for member in np.flatnonzero(sizes > 1e-6):
                start, covariance = before[:, member].copy(), covariances[:, member].copy()
                squares = pull[:, member] @ shortfall[:, member] + start @ (
                    2 * covariance - self.gram @ start
                )
                weights[:, member] = _lasso(self.gram, covariance, squares, z * sizes[member], start)
            moved = np.abs(weights - before) * self.gram.diagonal()[:, None]
            if np.all(moved <= SETTLED * sizes + 1e-6):
                break
            score = self.x.dot(weights).astype(np.float32, copy=False)
            target = np.clip(score + fixed_part(target - score), low, high)
        return weights

    def stability(self, rounds: int = ROUNDS) -> Array:
        """The share of the members that keep each variant."""
        return np.mean(self.fit(rounds * MEMBERS_A_ROUND, STABILITY_Z) != 0, axis=1)

    def panel(self) -> Array:
        """The members' mean weight on each variant, at a light penalty."""
        return self.fit(PANEL_MEMBERS, PANEL_Z).mean(axis=1)


def _lasso(gram: Array, covariance: Array, squares: float, penalty: float, start: Array) -> Array:
    """Minimises ½ wᵀ·`gram`·w − wᵀ·`covariance` + `penalty` × Σ|w|. `squares` is that of the response."""
    from sklearn import config_context
    from sklearn.linear_model import lasso_path

    # Given a Gram matrix, the solver reads nothing of X but its shape, and of y but its length.
    with config_context(skip_parameter_validation=True):
        _, weights, _ = lasso_path(
            np.zeros((1, len(gram))),
            np.sqrt([2 * max(squares, 1e-12)], dtype=float),
            alphas=[float(penalty)],
            precompute=gram,
            Xy=covariance,
            coef_init=start,
            check_input=False,
            random_state=_UNUSED,
            tol=1e-6,
            max_iter=100_000,
        )
    return weights[:, 0]
