"""The checks of variants that use no trait. They need one block of variants at a time, and a `Context`."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import polars as pl

from snpcore import _core
from snpcore.base.arrays import Array
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes
from snpcore.data.karyotype import FEMALE, MALE, counts_among
from snpcore.options.quality import Thresholds
from snpcore.quality.equilibrium import LEAST_INFO, LEAST_P, Equilibrium, departs
from snpcore.quality.fates import VariantFate

# A value at its limit passes, whatever the rounding.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Context:
    """What QC of the people settled, for the people whom it kept.

    Attributes:
        recorded: the sex on record, 0 if unknown. `sex` fills that in from the genotypes.
        chip: a number for those on a chip that lacks many variants, else 0.
    """

    limits: Thresholds
    recorded: Array
    sex: Array
    chip: Array
    equilibrium: Equilibrium

    def take(self, people: Array) -> Self:
        """For a file that has only these of the people: a mask, or indices in the file's order."""
        own = (self.recorded[people], self.sex[people], self.chip[people], self.equilibrium.take(people))
        return type(self)(self.limits, *own)


@dataclass(frozen=True)
class VariantChecks:
    """Each variant's fate, and the numbers behind it.

    Attributes:
        suspect: it passed, but is out of Hardy-Weinberg equilibrium. A trait's screen decides its fate.
        counts: as `Genotypes.counts` gives them.
        call_rate: on Y, among men.
        frequency: of `a1`, from dosages where there are any. On X a man has one allele.
        hwe_p: the exact test in everyone, on X in women. NaN on Y and MT, and for uncertain dosages.
        info: the imputation quality, 1 for hard calls.
    """

    fate: Array
    suspect: Array
    counts: Array
    call_rate: Array
    frequency: Array
    hwe_p: Array
    info: Array

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, item.name) for part in parts]) for item in fields(cls)))

    def take(self, variants: Array | slice) -> Self:
        return replace(self, **{item.name: getattr(self, item.name)[variants] for item in fields(self)})

    def numbers(self) -> pl.DataFrame:
        """`call_rate frequency hwe_p info`."""
        names = ("call_rate", "frequency", "hwe_p", "info")
        return pl.DataFrame({name: getattr(self, name) for name in names}, nan_to_null=True)


def _alleles(genotypes: Genotypes, people: Array, haploid: Array | float = 1.0) -> tuple[Array, Array]:
    """The `counts` among some people, and as rows their number of calls, copies of `a1`, and `info`."""
    counts = counts_among(genotypes, people)
    called = counts[:, :3].sum(axis=1, dtype=np.float64)
    if not (genotypes.has_dosages and called.any()):
        return counts, np.array([called, counts[:, 1] + 2.0 * counts[:, 2], np.ones(len(called))])
    moments = genotypes.take(samples=people).moments()
    return counts, np.array([called, np.nan_to_num(moments.mean) * called, moments.info_with(haploid)])


def check_variants(genotypes: Genotypes, genome: GenomeMap, context: Context) -> VariantChecks:
    """Checks any run of variants, in the people of the `context`. No variant's result depends on another.

    With explicit thresholds, the fates are those of plink2.
    """
    limits, male, n = context.limits, context.sex == MALE, genotypes.n_samples
    on_x, on_y, on_mt = genome.on("X"), genome.on("Y"), genome.on("MT")
    counts, alleles = _alleles(genotypes, np.ones(n, bool), on_x * male.mean() + (on_y | on_mt))
    x, among = genotypes.take(on_x), np.full(len(counts), n)
    men, men_alleles = _alleles(x, context.recorded == MALE)
    if male.any():
        alleles[:, on_y], among[on_y] = _alleles(genotypes.take(on_y), male)[1], male.sum()
    call_rate, info = alleles[0] / among, alleles[2]
    alleles[:2, on_x] -= men_alleles[:2] / 2
    with np.errstate(invalid="ignore"):
        share = alleles[1] / (2 * alleles[0])

    female = (context.sex if limits.hwe is None else context.recorded) == FEMALE
    diploid = counts.copy()
    diploid[on_x] = counts_among(x, female)
    diploid[on_y | on_mt | (info < LEAST_INFO)] = 0
    p = _core.hardy_weinberg(diploid)
    if limits.hwe:
        p[on_x] = _core.hardy_weinberg(diploid[on_x], men)
    p[~diploid[:, :3].any(axis=1)] = np.nan

    departed = departs(diploid, p, info, limits.hwe or LEAST_P) if limits.hwe != 0 else np.zeros(len(p), bool)
    failures = {
        VariantFate.missing: 1 - call_rate > (limits.geno or 0) + ROUNDING,
        VariantFate.info: info < (limits.min_info or 0) - ROUNDING,
        VariantFate.hardy_weinberg: (p < (limits.hwe or 0)) & (departed | (info == 1)),
        VariantFate.frequency: np.nan_to_num(np.minimum(share, 1 - share)) < (limits.maf or 0) - ROUNDING,
    }
    fate = np.select(list(failures.values()), list(failures), 0).astype(np.uint8)
    suspect = departed & (fate == 0)
    for variants, people in ((suspect & ~on_x, np.ones(n, bool)), (suspect & on_x, female)):
        if variants.any():
            calls = genotypes.take(variants, people).best_guess()
            suspect[variants] = context.equilibrium.take(people).faulty(calls, diploid[variants])
    return VariantChecks(fate, suspect, counts, call_rate, share, p, info)
