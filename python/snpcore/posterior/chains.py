"""The state of the Gibbs chains, and the draws between two passes over the variants.

The model is target = fixed effects + X·effects + an effect of family + noise, for a target of variance 1.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from snpcore.base.arrays import Array
from snpcore.posterior.prior import Prior

# The ratios of the family's variance to the noise's that a chain chooses among.
_FAMILY_RATIOS = 1 / (1 - np.linspace(0, 0.95, 191)) - 1
# The noise is kept above this share of the trait, which one variant may otherwise explain entirely.
_LEAST_NOISE = 1e-3


@dataclass(frozen=True, eq=False)
class Regression:
    """What a chain is fitted to. The arrays cover everyone, and are zero outside `people`.

    `basis` is orthonormal and spans the fixed effects. `family` numbers the families, if they have an effect.
    """

    target: Array
    people: Array
    basis: Array
    family: Array | None

    @property
    def degrees(self) -> int:
        return max(int(self.people.sum()) - self.basis.shape[1], 1)

    def free(self, values: Array) -> Array:
        """`values` of the people, less their fixed effects."""
        values = (values.T * self.people).T
        return values - self.basis @ (self.basis.T @ values)


@dataclass
class Chain:
    """All of a chain but its effects and residual. `rest` is each person's fixed and family effects."""

    rng: np.random.Generator
    prior: Prior
    rest: Array
    family_effects: Array
    noise: float = 0.7
    family_ratio: float = 0.0
    # Over the passes that count: the sum of the genetic values, and a row for each pass.
    genetic_sum: Array | float = 0.0
    draws: list[Array] = field(default_factory=list)

    @classmethod
    def start(cls, regression: Regression, prior: Prior, rng: np.random.Generator) -> Self:
        return cls(rng, prior, *np.zeros((2, len(regression.target))))

    def advance(self, regression: Regression, residual: Array, counts: Array, kept: bool) -> None:
        """Draws all but the effects, and brings `residual` up to date. `counts` are the prior's new ones."""
        own = residual * regression.people.astype(np.float64)
        everything = (regression.target - self.rest - own)[regression.people]
        genetic = regression.free(regression.target - self.rest - own)
        own = regression.free(own) + self.family_effects
        if regression.family is not None:
            self._draw_families(regression, regression.family, own)
        else:
            self._draw_noise(own @ own, regression.degrees)
        own -= self.family_effects
        self.rest += residual - own
        residual[:] = own
        self.prior = replace(self.prior, counts=counts)
        if kept:
            self.genetic_sum += genetic
            variance = genetic @ genetic / regression.degrees
            self.draws.append(np.array([everything.var(), variance, self.noise, self.family_ratio, *counts]))

    def _draw_noise(self, squares: float, degrees: int) -> None:
        self.noise = max(float(squares / self.rng.chisquare(degrees)), _LEAST_NOISE)

    def _draw_families(self, regression: Regression, family: Array, own: Array) -> None:
        """Both variances with the families' effects integrated out, and then those effects."""
        size, total = np.bincount(family, regression.people).astype(int), np.bincount(family, own)
        sizes = np.unique(size)
        number, squares = (np.bincount(size, weights)[sizes] for weights in (None, total**2))
        widening = 1 + _FAMILY_RATIOS[:, None] * sizes
        left = np.maximum(own @ own - _FAMILY_RATIOS * (squares / widening).sum(axis=1), 1e-12)
        fit = -0.5 * (np.log(widening) @ number + regression.degrees * np.log(left))
        chosen = np.argmax(fit + self.rng.gumbel(size=len(fit)))
        self.family_ratio = float(_FAMILY_RATIOS[chosen])
        self._draw_noise(left[chosen], regression.degrees)
        shrink = self.family_ratio / (1 + self.family_ratio * size)
        effects = shrink * total + np.sqrt(shrink * self.noise) * self.rng.normal(size=len(size))
        self.family_effects = effects[family] * regression.people


@dataclass
class State:
    """All chains after so many `passes`, each a row of the arrays. `sums` adds up the conditional means."""

    passes: int
    chains: list[Chain]
    effects: Array
    components: Array
    residuals: Array
    sums: Array
