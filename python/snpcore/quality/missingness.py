"""Whether the people who lack a variant's call differ in the trait, as when a batch fails at that variant."""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from snpcore import _core
from snpcore.base.arrays import Array
from snpcore.data.genotypes import Genotypes

# One-sided tails, from the usual two-sided p = 0.001 to the widest net that is cast where faults abound.
_TAILS = np.array([0.0005, 0.005, 0.01, 0.025, 0.05, 0.1, 0.16])
_CUTS = np.array([-NormalDist().inv_cdf(tail) for tail in _TAILS])
# The variants up to this quantile of missing calls show what all variants share.
_TYPICAL = 0.6
# A z of missingness that chance does not reach, and a z of association that it seldom does.
_SURE_FAULT, _SURE_SIGNAL = 4.5, 3.5
# Below this z of association, a variant has next to no weight in a model.
_IDLE = 1.0
_BINS = 256
_TILTS = np.sinh(np.linspace(-3.5, 3.5, 141))


def missing_sums(calls: Genotypes, columns: Array) -> Array:
    """Variants × k: the sum of each of the `columns`, people × k, over the people who lack a call."""
    return np.concatenate(
        list(calls.map_blocks(_core.missing_sums, np.ascontiguousarray(columns, np.float32)))
    )


def _root_deviance(values: Array) -> Array:
    """A table of means and of √(2 I), signed, with I the rate function of the standardised `values`.

    √k times that root is a normal score for the mean of k values, which holds for rare cases and skewed
    traits too (the saddlepoint approximation to first order).
    """
    sizes, totals = (np.histogram(values, _BINS, weights=weights)[0] for weights in (None, values))
    levels, shares = totals[sizes > 0] / sizes[sizes > 0], sizes[sizes > 0] / len(values)
    exponents = _TILTS[:, None] * levels
    top = exponents.max(axis=1)
    tilted = shares * np.exp(exponents - top[:, None])
    means = tilted @ levels / tilted.sum(axis=1)
    rate = _TILTS * means - top - np.log(tilted.sum(axis=1))
    return np.array([np.maximum.accumulate(means), np.sign(_TILTS) * np.sqrt(2 * np.maximum(rate, 0))])


@dataclass(frozen=True)
class Contrast:
    """A trait in one set of people, ready to be compared between those with a call and those without.

    Attributes:
        members: a mask of the people.
        values: the trait with mean 0 and variance 1 among them, and 0 in the others.
        step: the gap between values, for the continuity correction.
        shared: the mean value of those who lack a typical variant, and `typical` their number.
        cuts: the z below and the z above which a variant is faulty.
    """

    members: Array
    values: Array
    step: float
    roots: Array
    shared: float = 0.0
    typical: float = 1.0
    cuts: tuple[float, float] = (-_CUTS[0], _CUTS[0])

    @classmethod
    def of(cls, trait: Array, members: Array, strata: Array) -> Self:
        """The `trait` among the `members`, less its mean in each of the `strata`."""
        values = np.zeros(len(trait), np.float32)
        for stratum in np.unique(strata[members]):
            within = members & (strata == stratum)
            values[within] = trait[within] - trait[within].mean()
        if not values.any():
            return cls(members, values, 0.0, np.zeros((2, 1)))
        spread, levels = values[members].std(), np.unique(trait[members])
        values /= spread
        step = float(np.ptp(levels) / max(len(levels) - 1, 1) / spread)
        return cls(members, values, step, _root_deviance(values[members].astype(np.float64)))

    def calibrated(self, lacking: Array, sums: Array) -> Self:
        """With what a cohort's variants share, from the number who lack each and the sum of their values.

        Where twice as many variants lie in a tail as chance would put there, faults abound, and the milder
        ones would add up in a model. The cut then moves in as far as that holds.
        """
        typical = lacking <= np.quantile(lacking, _TYPICAL, method="lower")
        shared = float(sums[typical].sum() / (lacking[typical].sum() + 10))
        found = replace(self, shared=shared, typical=max(float(np.median(lacking)), 1))
        z = found.beyond(lacking, sums, shared)
        expected = _TAILS * len(z)
        least = np.maximum(2 * expected, expected + 4 * np.sqrt(expected))
        low, high = (
            _CUTS[np.sum(side * z[:, None] > _CUTS, axis=0) >= least].min(initial=_CUTS[0])
            for side in (-1, 1)
        )
        return replace(found, cuts=(-low, high))

    def _gap(self, lacking: Array, sums: Array, shared: Array | float) -> tuple[Array, Array]:
        """The mean between 0 and `shared` nearest to that of the lacking, and the sum's excess over it."""
        null = np.clip(sums / np.maximum(lacking, 1), np.minimum(shared, 0), np.maximum(shared, 0))
        return null, sums - null * lacking

    def beyond(self, lacking: Array, sums: Array, shared: Array | float) -> Array:
        """The z of the mean value of those who lack a call, past the range from 0 to `shared`."""
        null, excess = self._gap(lacking, sums, shared)
        corrected: Array = excess - excess.clip(-self.step / 2, self.step / 2)
        mean: Array = null + corrected / lacking.clip(1)
        n = max(self.members.sum(), 1)
        effective: Array = lacking * n / np.maximum(n - lacking, n / 2)
        means, roots = self.roots
        return effective**0.5 * (np.interp(mean, means, roots) - np.interp(null, means, roots))

    def suspects(self, lacking: Array, sums: Array) -> Suspects:
        """The variants whose missing calls lean further to one end of the trait than all variants' do.

        One that only has more of them, leaning as they all do, is doubtful: it may be a poor assay in every
        batch, or lose one genotype in the worse batch.
        """
        z = self.beyond(lacking, sums, self.shared)
        faulty = (z < self.cuts[0]) | (z > self.cuts[1])
        diluted = self.shared * np.minimum(self.typical / np.maximum(lacking, 1), 1)
        rows = np.flatnonzero(faulty | (np.abs(self.beyond(lacking, sums, diluted)) > _CUTS[0]))
        return Suspects(rows, faulty[rows], np.abs(z[rows]), self._gap(lacking, sums, diluted)[1][rows])


@dataclass(frozen=True)
class Suspects:
    """The variants at `rows`, with the z of their missingness and the `excess` of the lacking's values."""

    rows: Array
    faulty: Array
    z: Array
    excess: Array

    def barred(self, score: Array, mean: Array, se: Array, off_chip: Array) -> Array:
        """The rows to bar, given each one's score of association with its `se`, and its mean genotype.

        A variant is spared if it stays associated when every excess missing call is filled in with the
        genotype that hurts most. But missing calls far beyond chance often come with wrong ones, so that
        holds only if they are within chance, are those of another chip, or are slight beside the signal,
        which itself makes missingness differ if one genotype is harder to call.
        """
        filled = score + (np.array([[0], [2]]) - mean) * self.excess
        left = np.min(np.sign(score) * filled, axis=0) / se
        spared = (left > _SURE_SIGNAL) & (off_chip | (self.z < np.maximum(_SURE_FAULT, left / 3)))
        return self.rows[~spared & (self.faulty | (np.abs(score) > _IDLE * se))]
