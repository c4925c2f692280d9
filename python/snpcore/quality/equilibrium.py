"""Hardy-Weinberg equilibrium: which departures are faults, and which the cohort or a trait explains."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from snpcore import _core
from snpcore.base.arrays import Array, generator, spread_evenly
from snpcore.data.genotypes import Genotypes, expected_heterozygous
from snpcore.data.products import Standardized

LEAST_P = 1e-6
# Best guesses of a lower `info` are out of equilibrium for being uncertain, and are not tested.
LEAST_INFO = 0.9
# In a biobank, faint structure gives a small p too. A faulty assay moves the heterozygotes by more than this.
_DEPARTURE = 0.05
# If more variants than this fail, and the bulk of them has twice the χ² of chance, the cause is the cohort.
_MANY = 0.02
_BULK_CHI2 = 2 * 0.455
# Axes from a few variants catch only a part of ancestry, so it is enough that they explain this share.
_EXPLAINED = 0.25
_AXES, _AXIS_VARIANTS, _AXIS_ROUNDS = 16, 2048, 4
_MIN_AXIS_VARIANTS = 200
# A trait explains a departure only at p < 0.001 (χ² on 2 degrees), and if what is left has p > 0.0001.
_ASSOCIATED = 13.8
_LEFT_P = 1e-4
_MONOTONE_Z = 4


def inbreeding(counts: Array) -> Array:
    """F: the share of the expected heterozygotes that is lacking, negative for an excess."""
    expected = expected_heterozygous(counts)
    return np.divide(expected - counts[:, 1], expected, out=np.zeros(len(counts)), where=expected > 0)


def departs(counts: Array, p: Array, info: Array | float = 1.0, least_p: float = LEAST_P) -> Array:
    """Whether a departure is both sure and larger than faint structure or uncertain calls would give."""
    return (p < least_p) & (np.abs(inbreeding(counts)) > _DEPARTURE + 1 - info)


def _axes(calls: Genotypes) -> Array:
    """People × axes that span the leading components of ancestry, by subspace iteration."""
    x = Standardized.unit(calls.in_memory())
    axes = generator(0).normal(size=(calls.n_samples, min(_AXES, calls.n_samples // 20)))
    for _ in range(_AXIS_ROUNDS):
        axes = np.linalg.qr(x.dot(x.transposed_dot(axes)))[0]
    return axes


@dataclass(frozen=True)
class Equilibrium:
    """What is usual in a cohort.

    Attributes:
        axes: people × axes of ancestry; none where no variant lacks heterozygotes.
        usual: the median F of the variants, which inbreeding and ancestry raise.
        deficit, excess: whether too few heterozygotes, and too many, can be a fault in this cohort.
    """

    axes: Array
    usual: float = 0.0
    deficit: bool = True
    excess: bool = True

    @classmethod
    def of(cls, calls: Genotypes, counts: Array, info: Array) -> Self:
        """From a cohort's autosomal variants, with their `counts` and `info`."""
        plain = cls(np.zeros((calls.n_samples, 0), np.float32))
        if not len(counts):
            return plain
        failed = departs(counts, _core.hardy_weinberg(counts, enough=LEAST_P), info)
        f, n = inbreeding(counts), counts[:, :3].sum(axis=1)
        sound, allowed = np.flatnonzero(~failed), max(_MANY * len(f), 1)
        structured = (failed & (f > 0)).any() or np.sum(f * np.sqrt(n)) > 5 * np.sqrt(len(f))
        found = replace(plain, usual=max(float(np.median(f)), 0))
        if structured and len(sound) >= _MIN_AXIS_VARIANTS and calls.n_samples >= 20:
            found = replace(found, axes=_axes(calls.take(spread_evenly(sound, _AXIS_VARIANTS))))
        if failed.sum() <= allowed or np.median(n * f**2) < _BULK_CHI2:
            return found
        some = spread_evenly(np.flatnonzero(failed), _AXIS_VARIANTS)
        left = failed.sum() * found.faulty(calls.take(some), counts[some]).mean()
        return replace(found, deficit=bool(left <= allowed), excess=bool(np.sum(failed & (f < 0)) <= allowed))

    def take(self, people: Array) -> Self:
        return replace(self, axes=self.axes[people])

    def faulty(self, calls: Genotypes, counts: Array) -> Array:
        """Of variants that depart from equilibrium, those for which the cohort's make-up is no excuse.

        Frequencies π that vary between people take 2 Σ (π − p)² from the expected heterozygotes, which is
        half the sum of squares that ancestry explains in the genotypes (Wahlund's effect).
        """
        f = inbreeding(counts)
        explained = np.full(len(f), self.usual)
        if self.deficit and (f > 0).any() and 0 < self.axes.shape[1] < len(self.axes):
            basis = np.linalg.qr(self.axes - self.axes.mean(axis=0))[0]
            squares = np.sum(Standardized.unit(calls, counts).transposed_dot(basis) ** 2, axis=1)
            explained = np.maximum(explained, (squares - basis.shape[1]) / len(basis) * (1 + f))
        return np.where(f > 0, self.deficit & (explained < _EXPLAINED * f), self.excess)


def explained_by_trait(upper: Array, lower: Array) -> Array:
    """Whether a variant's effect explains its departure, from its counts in cases and in controls.

    A strong locus is out of equilibrium in cases, in a pool with many cases and, for a common trait, in
    controls. The population is in equilibrium, and is some blend of the two with no more cases than the
    study has. So the variant must be associated, its heterozygote's risk must lie between those of the
    homozygotes, and some such blend must pass the exact test.
    """
    a, b = upper[:, :3] + 1e-9, lower[:, :3] + 1e-9
    n_a, n_b = a.sum(axis=1, keepdims=True), b.sum(axis=1, keepdims=True)
    associated = np.sum((a * n_b - b * n_a) ** 2 / (n_a * n_b * (a + b)), axis=1) > _ASSOCIATED
    odds, variance = np.log((a + 0.5) / (b + 0.5)), 1 / (a + 0.5) + 1 / (b + 0.5)
    z = (odds[:, 1:2] - odds[:, ::2]) / np.sqrt(variance[:, 1:2] + variance[:, ::2])
    monotone = (z.min(axis=1) < _MONOTONE_Z) & (z.max(axis=1) > -_MONOTONE_Z)
    passes = np.zeros(len(a), bool)
    for enrichment in np.linspace(0, 1, 11):
        share = enrichment * n_a / (n_a + n_b)
        effective = 1 / (share**2 / n_a + (1 - share) ** 2 / n_b)
        blend = np.rint(effective * (share * a / n_a + (1 - share) * b / n_b)).astype(np.uint32)
        blend = np.pad(blend, ((0, 0), (0, 1)))
        passes |= ~departs(blend, _core.hardy_weinberg(blend, enough=_LEFT_P), least_p=_LEFT_P)
    return associated & monotone & passes
