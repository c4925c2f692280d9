"""The checks of variants that look at a trait. Each training set has its own, from its own labels alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snpcore.base.arrays import Array, spread_evenly
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes
from snpcore.data.karyotype import FEMALE, MALE, counts_among
from snpcore.data.products import Standardized
from snpcore.data.traits import Trait
from snpcore.quality import chips
from snpcore.quality.equilibrium import explained_by_trait
from snpcore.quality.fates import VariantFate
from snpcore.quality.missingness import Contrast, missing_sums
from snpcore.quality.sex import known_enough
from snpcore.quality.variants import Context, VariantChecks

_PROBE_VARIANTS = 4096
# Bounds the table of sums, which has two columns for each training set of each trait.
_PART_VARIANTS = 1 << 15


@dataclass(frozen=True)
class Screen:
    """One trait's screens.

    Attributes:
        trait: a value, or NaN, for each person of the `context`.
        trainings: masks of those people. Row k of a result looks only at the labels of `trainings[k]`.
        probe: from `probe_of`, in the same people. It shows what the cohort's variants share.
    """

    trait: Trait
    trainings: Sequence[Array]
    context: Context
    probe: Genotypes | None = None

    def _contrasts(self, among: Array | bool, strata: Array) -> list[Contrast]:
        members = [training & self.trait.known & among for training in self.trainings]
        plain = [Contrast.of(self.trait.values, people, strata) for people in members]
        if self.probe is None:
            return plain
        return [c.calibrated(*sums) for c, sums in zip(plain, _sums(self.probe, plain), strict=True)]

    @cached_property
    def autosomes(self) -> list[Contrast]:
        return self._contrasts(True, np.zeros(len(self.trait)))

    @cached_property
    def x(self) -> list[Contrast]:
        """Calls on X fail by sex, so the trait is compared within each sex."""
        return self._contrasts(True, self.context.sex)

    @cached_property
    def y(self) -> list[Contrast]:
        return self._contrasts(self.context.sex == MALE, self.context.sex)

    def out_of_equilibrium(self, calls: Genotypes, on_x: Array) -> Array:
        """Trainings × variants: whether the trait fails to explain a suspect variant's departure."""
        faulty = np.zeros((len(self.trainings), calls.n_variants), bool)
        for row, training in zip(faulty, self.trainings, strict=True):
            members = training & self.trait.known
            upper = members.copy()
            upper[members] = self.trait.take(members).upper
            for variants, diploid in ((~on_x, members), (on_x, members & (self.context.sex == FEMALE))):
                sides = (counts_among(calls.take(variants), diploid & side) for side in (upper, ~upper))
                row[variants] = ~explained_by_trait(*sides)
        return faulty


def probe_of(genotypes: Genotypes, genome: GenomeMap, checks: VariantChecks) -> Genotypes | None:
    """Some of a cohort's autosomal variants that passed, for a `Screen`. None if they have every call."""
    rows = spread_evenly(np.flatnonzero(genome.autosomal & (checks.fate == 0)), _PROBE_VARIANTS)
    return genotypes.take(rows).best_guess().in_memory() if checks.counts[rows, 3].any() else None


def _sums(calls: Genotypes, contrasts: list[Contrast]) -> Array:
    """Contrasts × 2 × variants: how many members lack the call, and the sum of their values."""
    columns = np.stack([column for c in contrasts for column in (c.members, c.values)], axis=1)
    return missing_sums(calls, columns).T.reshape(len(contrasts), 2, -1).astype(np.float64, order="C")


def _uneven(
    calls: Genotypes, counts: Array, contrasts: list[Contrast], sums: Array, chip: Array
) -> list[Array]:
    """The variants that each contrast bars. Only the suspects among them are read again."""
    suspects = [c.suspects(*own) for c, own in zip(contrasts, sums, strict=True)]
    rows = np.unique(np.concatenate([found.rows for found in suspects]))
    if not len(rows):
        return [rows] * len(contrasts)
    x = Standardized.unit(calls.take(rows), counts[rows])
    scores = x.transposed_dot(np.stack([c.values for c in contrasts], axis=1))
    spread = 1 / np.maximum(x.scale, 1e-6)
    off_chip = np.zeros(len(rows), bool)
    for number in np.unique(chip[chip > 0]):
        off_chip |= chips.absent_from(x.genotypes, chip == number)
    barred = []
    for contrast, found, score in zip(contrasts, suspects, scores.T, strict=True):
        at = np.searchsorted(rows, found.rows)
        se = spread[at] * np.sqrt(contrast.members.sum())
        barred.append(found.barred(score[at] * spread[at], x.center[at], se, off_chip[at]))
    return barred


def barred(
    genotypes: Genotypes, genome: GenomeMap, checks: VariantChecks, screens: Sequence[Screen]
) -> list[Array]:
    """For each screen, the fates of any run of variants: trainings × variants, 0 where one may be used.

    Variants that failed their `checks` keep that fate. No variant's result depends on another. The screens
    share one read of the variants that lack calls, and the others are not read unless they are suspect.
    """
    calls, passed, on_x, on_y = genotypes.best_guess(), checks.fate == 0, genome.on("X"), genome.on("Y")
    fates = [np.tile(checks.fate, (len(screen.trainings), 1)) for screen in screens]
    for kind, variants in (("autosomes", ~on_x & ~on_y), ("x", on_x), ("y", on_y)):
        rows = np.flatnonzero(variants & passed & (checks.call_rate < 1))
        for part in np.array_split(rows, -(-len(rows) // _PART_VARIANTS)) if len(rows) else ():
            contrasts, some = [getattr(screen, kind) for screen in screens], calls.take(part)
            sums = _sums(some, [contrast for own in contrasts for contrast in own])
            for screen, fate, own in zip(screens, fates, contrasts, strict=True):
                found = _uneven(some, checks.counts[part], own, sums[: len(own)], screen.context.chip)
                for row, places in zip(fate, found, strict=True):
                    row[part[places]] = VariantFate.missing_by_status
                sums = sums[len(own) :]
    suspects = calls.take(checks.suspect).in_memory()
    for screen, fate in zip(screens, fates, strict=True):
        if suspects.n_variants:
            faulty = screen.out_of_equilibrium(suspects, on_x[checks.suspect])
            fate[:, checks.suspect] = np.where(faulty, VariantFate.hardy_weinberg, fate[:, checks.suspect])
        if not known_enough(screen.context.sex[screen.trait.known]):
            fate[:, passed & (on_x | on_y)] = VariantFate.sex_unknown
    return fates
