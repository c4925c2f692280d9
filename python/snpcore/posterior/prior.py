"""The prior of an effect: zero, or normal with one of a few variances, in shares that the data set."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from snpcore import _core
from snpcore.base.arrays import Array
from snpcore.data.products import Matrix

# The least variance is this over the number of people. Smaller effects all look alike, and slow the chain.
LEAST_INFORMATION = 1.5
# The greatest variance, as a share of the trait's. Larger effects are so clear that no prior holds them back.
GREATEST_VARIANCE = 0.06
# On the standardised scale, a variance goes with this power of 2pq. Real traits have about 0.75, and effects
# that ignore frequency 0; this loses next to nothing on either.
FREQUENCY_POWER = 0.5
# Each component's heritability has a gamma prior of this shape and scale.
SHAPE, SCALE = 0.5, 0.15
# The heritability that each component starts with. A sparse start is slow to find a polygenic trait.
START = np.array([0.12, 0.09, 0.045, 0.03, 0.015])
MOST_SHARE = 0.8
# While the chain settles, a component of many effects takes up to this many steps at once.
MOST_STRIDE, MANY_EFFECTS = 6.0, 50


def spread_of(x: Matrix) -> Array:
    """What multiplies each variant's prior variances, up to a common factor."""
    return np.where(x.scale > 0, x.scale, 1).astype(np.float32) ** np.float32(-2 * FREQUENCY_POWER)


@dataclass(frozen=True)
class Prior:
    """How many effects each component is expected to hold among so many `variants`, and its variance.

    A variance is a share of the trait's, for a variant whose `spread_of` is `usual_spread`.
    """

    counts: Array
    variances: Array
    variants: float
    usual_spread: float

    @classmethod
    def start(cls, people: int, variants: float, usual_spread: float) -> Self:
        least = LEAST_INFORMATION / people
        variances = np.geomspace(least, max(GREATEST_VARIANCE, 16 * least), _core.COMPONENTS)
        return cls(START / variances, variances, max(variants, 1), usual_spread)

    def mixture(self, variants: float | None = None) -> tuple[Array, Array]:
        """Each component's odds, among so many `variants`, and its variance for a spread of 1."""
        shares = self.counts / (variants or self.variants)
        shares = shares * min(1, MOST_SHARE / shares.sum())
        return shares / (1 - shares.sum()), self.variances / self.usual_spread

    def drawn(self, expected: Array, rng: np.random.Generator) -> Array:
        """The counts' conditional draw, given the number of effects that a pass `expected` in each."""
        return np.maximum(rng.gamma(expected + SHAPE), 0.02) / (1 + self.variances / SCALE)

    def hastened(self, expected: Array, people: int, independent: float) -> Array:
        """The counts after a stride towards their most likely values.

        One pass moves a count only by the share of its information that the data hold, which is small for
        effects far below a standard error.
        """
        step = (expected + SHAPE) / (1 + self.variances / SCALE) / self.counts
        held = self.counts * (people * self.variances) ** 2 / (2 * independent)
        stride = np.where(expected > MANY_EFFECTS, np.clip(0.5 / held, 1, MOST_STRIDE), 1)
        return self.counts * step * np.clip(step ** (stride - 1), 0.6, 1.5)
