"""The filters of Marees 2018, in PLINK's order. None looks at the status."""

import logging
from dataclasses import dataclass, fields, replace
from typing import Literal, Self

import numpy as np

from snpcore import _core
from snpcore.base.arrays import Array, spread_evenly
from snpcore.base.errors import InputError
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes, expected_heterozygous, frequency
from snpcore.quality.fates import SampleFate, VariantFate
from snpcore.quality.sex import FEMALE, MALE, UNKNOWN, genetic_sex, is_inbred
from snpcore.structure import relatives

log = logging.getLogger("snpcore")

# A value at its limit passes, whatever the rounding.
_ROUNDING = 1e-12
_WELL_CALLED = 0.2
_AUTO_MIND = 0.1
_AUTO_HWE = 1e-6
# If more variants than this fail Hardy-Weinberg, the cause is the cohort, not the calls.
_HWE_FAILURES = 0.02
# In a biobank, faint structure gives a small p too. A faulty assay moves the heterozygotes by more than this.
_HWE_DEPARTURE = 0.05
_KINSHIP_VARIANTS = 1 << 15
_SCREENED_SAMPLES = 1000


@dataclass(frozen=True)
class Thresholds:
    """The limits of QC; see `snpcore.qc`. None asks for the rule that adapts to the cohort."""

    maf: float = 0.01
    geno: float = 0.1
    mind: float | None = None
    hwe: float | None = None
    het_sd: float = 5
    king_cutoff: float | Literal["second degree"] | None = None
    sex_check: bool = True

    @classmethod
    def of(cls, method: str = "stable", **given: float | bool | None) -> Self:
        """The thresholds of a method, with those `given` in their place."""
        if method not in ("stable", "paper"):
            raise InputError(f"the method must be stable or paper, not {method!r}")
        ceilings = {
            "maf": 0.5,
            "geno": 1,
            "mind": 1,
            "hwe": 1,
            "het_sd": np.inf,
            "king_cutoff": 0.5,
            "sex_check": 1,
        }
        chosen = {field.name: given[field.name] for field in fields(cls) if given.get(field.name) is not None}
        for name, value in chosen.items():
            if not 0 <= value <= ceilings[name]:  # type: ignore[operator]
                raise InputError(f"{name} must be from 0 to {ceilings[name]}, not {value}")
        usual = (
            cls() if method == "stable" else cls(maf=0.05, geno=0.01, het_sd=3, king_cutoff="second degree")
        )
        return replace(usual, **chosen)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Filtered:
    """The fate of each variant and sample, each sample's sex, and the relatives among all samples."""

    variant_fate: Array
    sample_fate: Array
    sex: Array
    pairs: relatives.Pairs


def _sample_missingness(genotypes: Genotypes, judged: Array, on_y: Array, male: Array) -> Array:
    missing = genotypes.take(judged & ~on_y).sample_counts()[:, 1]
    missing += male * genotypes.take(judged & on_y).sample_counts()[:, 1]
    return missing / np.maximum(np.sum(judged & ~on_y) + male * np.sum(judged & on_y), 1)


def _counts_among(genotypes: Genotypes, variants: Array, samples: Array) -> Array:
    return (
        genotypes.take(variants, samples).counts()
        if samples.any()
        else np.zeros((variants.sum(), 4), np.uint32)
    )


def _missing_share(counts: Array) -> Array:
    return counts[:, 3] / np.maximum(counts[:, 0] + counts[:, 1] + counts[:, 2] + counts[:, 3], 1)


def _out_of_equilibrium(p: Array, counts: Array, limit: float | None) -> Array:
    """Structure, families and inbreeding remove heterozygotes everywhere; then only an excess is a fault."""
    if limit is not None:
        return p < limit
    failed = p < _AUTO_HWE
    failed[failed] = np.abs(counts[failed, 1] / expected_heterozygous(counts[failed]) - 1) > _HWE_DEPARTURE
    allowed = max(_HWE_FAILURES * len(p), 1)
    if failed.sum() > allowed:
        log.info(
            "Many variants are out of Hardy-Weinberg equilibrium, so only excess heterozygosity is filtered."
        )
        failed &= counts[:, 1] > expected_heterozygous(counts)
    return failed & (failed.sum() <= allowed)


def _variant_fates(
    genotypes: Genotypes, counts: Array, genome: GenomeMap, recorded: Array, male: Array, limits: Thresholds
) -> Array:
    """As plink2 has it: Y is judged on men alone, and on X a man has one allele."""
    on_x, on_y = genome.on("X"), genome.on("Y")
    if male.any():
        counts = counts.copy()
        counts[on_y] = _counts_among(genotypes, on_y, male)
    men, women = (_counts_among(genotypes, on_x, recorded == sex) for sex in (MALE, FEMALE))
    share = frequency(counts)
    share[on_x] = frequency(2 * counts[on_x] - men)
    fate = np.zeros(len(counts), np.uint8)
    fate[_missing_share(counts) > limits.geno + _ROUNDING] = VariantFate.missing
    tested = (fate == 0) & ~genome.on("X", "Y", "MT")
    p = np.ones(len(counts))
    if limits.hwe != 0:
        p[tested] = _core.hardy_weinberg(counts, enough=limits.hwe or _AUTO_HWE)[tested]
        p[on_x] = _core.hardy_weinberg(women, men)
    called = np.flatnonzero(fate == 0)
    fate[called[_out_of_equilibrium(p[called], counts[called], limits.hwe)]] = VariantFate.hardy_weinberg
    fate[(fate == 0) & (np.nan_to_num(np.minimum(share, 1 - share)) < limits.maf - _ROUNDING)] = (
        VariantFate.frequency
    )
    return fate


def _heterozygosity_outliers(genotypes: Genotypes, limit_sd: float) -> Array:
    heterozygous, missing = genotypes.sample_counts().T
    rate = heterozygous / np.maximum(genotypes.n_variants - missing, 1)
    return np.abs(rate - rate.mean()) > limit_sd * rate.std() + _ROUNDING


def _related(genotypes: Genotypes, inbred: bool, limits: Thresholds) -> tuple[relatives.Pairs, float, float]:
    """Close pairs, and the kinships above which one of a pair is a duplicate, or is dropped as a relative.

    Few variants, or one region, make strangers look alike. Unless the user set a cutoff, a pair therefore
    counts only if it stands five standard errors above zero.
    """
    genotypes = genotypes.take(spread_evenly(np.arange(genotypes.n_variants), _KINSHIP_VARIANTS))
    distance = relatives.typical_distance(genotypes) if inbred else None
    floor = max(relatives.SECOND_DEGREE, 5 * relatives.kinship_noise(genotypes, distance))
    cutoff = floor if isinstance(limits.king_cutoff, str) else limits.king_cutoff
    cutoff = np.inf if cutoff is None else cutoff
    screen = None
    if genotypes.n_samples > _SCREENED_SAMPLES and genotypes.n_variants > 2 * relatives.SCREEN_VARIANTS:
        screen = relatives.screen_variants(genotypes.counts())
    pairs = relatives.close_pairs(genotypes, min(floor, cutoff, 1), distance, screen)
    return pairs, max(relatives.DUPLICATE, floor), cutoff


def apply_filters(genotypes: Genotypes, genome: GenomeMap, recorded: Array, limits: Thresholds) -> Filtered:
    """Runs every filter. `recorded` is each sample's stated sex, 0 if unknown."""
    counts = genotypes.counts()
    inbred = is_inbred(genotypes, genome)
    seen = genetic_sex(genotypes, genome, inbred)
    disagree = (seen != UNKNOWN) & (recorded != UNKNOWN) & (seen != recorded)
    if disagree.sum() > max(0.2 * np.sum(recorded != UNKNOWN), 2):
        log.warning(
            "The sex check is skipped: X disagrees with so many that it may be an autosome, or sex miscoded."
        )
        seen[:], disagree[:] = UNKNOWN, False
    sex = np.where(recorded != UNKNOWN, recorded, seen)
    male, on_y = sex == MALE, genome.on("Y")

    # As in Marees 2018, a badly called variant, or one absent from a chip, does not count against a person.
    judged = (_missing_share(counts) <= _WELL_CALLED) | (limits.mind is not None)
    missing = _sample_missingness(genotypes, judged, on_y, male)
    fate = np.zeros(genotypes.n_samples, np.uint8)
    fate[missing > (_AUTO_MIND if limits.mind is None else limits.mind) + _ROUNDING] = SampleFate.missing
    kept = fate == 0
    if not kept.any():
        raise InputError(
            f"every sample has too many missing calls (at least {missing.min():.1%}); raise --mind"
        )
    if not kept.all():
        counts = genotypes.take(samples=kept).counts()
    variant_fate = _variant_fates(
        genotypes.take(samples=kept), counts, genome, recorded[kept], male[kept], limits
    )

    autosomes = genotypes.take((variant_fate == 0) & genome.autosomal)
    if limits.sex_check:
        fate[kept & disagree] = SampleFate.sex_mismatch
    if limits.het_sd and not inbred:
        outliers = _heterozygosity_outliers(autosomes.take(samples=fate == 0), limits.het_sd)
        fate[np.flatnonzero(fate == 0)[outliers]] = SampleFate.heterozygosity
    pairs, duplicate, cutoff = _related(autosomes.take(samples=fate == 0), inbred, limits)
    pairs = pairs.renumbered(np.flatnonzero(fate == 0))
    for reason, limit in ((SampleFate.duplicate, duplicate), (SampleFate.relative, cutoff)):
        if limits.king_cutoff != 0.5:
            close = (pairs.kinship > limit) & (fate[pairs.a] == 0) & (fate[pairs.b] == 0)
            fate[relatives.to_drop(pairs.take(close), missing)] = reason
    return Filtered(variant_fate, fate, sex, pairs)
