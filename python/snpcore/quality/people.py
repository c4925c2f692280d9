"""The checks of people. They use no trait, so that several traits share them."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl

from snpcore import _core
from snpcore.base.arrays import Array, spread_evenly
from snpcore.base.errors import InputError
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes, frequency
from snpcore.data.karyotype import MALE, UNKNOWN, counts_among, is_inbred
from snpcore.data.traits import Trait
from snpcore.options.quality import STABLE, Thresholds
from snpcore.quality import chips, heterozygosity
from snpcore.quality.equilibrium import LEAST_INFO, Equilibrium
from snpcore.quality.fates import SampleFate
from snpcore.quality.sex import genetic_sex
from snpcore.quality.variants import ROUNDING, Context
from snpcore.structure import relatives

log = logging.getLogger("snpcore")

DEFAULT_MIND = 0.1
# As in Marees 2018, a variant that more than this share of people lack does not count against a person.
_WELL_CALLED = 0.2
# Decoding dosages is dear, and this many of them tell all there is to know of a person.
_DOSAGE_VARIANTS = 1 << 16
_LEAST_SURE_VARIANTS = 4096
_NAMED_PAIRS = 20


@dataclass(frozen=True)
class People:
    """Each person's fate, and the numbers behind it.

    Attributes:
        recorded: the sex on record: 1 male, 2 female, 0 unknown. `inferred` is what X and Y show.
        call_rate: over all variants, those on Y counting in men only.
        judged_call_rate: the same without what the person's chip, or a fifth of the cohort, lacks.
        heterozygosity: the heterozygous share of the autosomal calls that pass `geno` and `maf`.
        chip: a number for those on a chip that lacks many variants, else 0.
        pairs: the relatives, of second degree or closer, among those who passed the checks before kinship.
        duplicate: the kinship above which a pair is one person.
        equilibrium: what is usual for the variants, among the kept.
    """

    fate: Array
    recorded: Array
    inferred: Array
    call_rate: Array
    judged_call_rate: Array
    heterozygosity: Array
    chip: Array
    pairs: relatives.Pairs
    duplicate: float
    inbred: bool
    equilibrium: Equilibrium

    @property
    def kept(self) -> Array:
        return self.fate == SampleFate.kept

    @property
    def sex(self) -> Array:
        """The recorded sex, or else the inferred one."""
        return np.where(self.recorded != UNKNOWN, self.recorded, self.inferred)

    def context(self, limits: Thresholds) -> Context:
        """What the checks of variants need to know of the kept people."""
        kept = self.kept
        return Context(
            limits.over(STABLE), self.recorded[kept], self.sex[kept], self.chip[kept], self.equilibrium
        )

    def numbers(self) -> pl.DataFrame:
        """`call_rate judged_call_rate heterozygosity recorded_sex inferred_sex closest_kinship`."""
        closest = np.full(len(self.fate), np.nan)
        for member in (self.pairs.a, self.pairs.b):
            np.fmax.at(closest, member, self.pairs.kinship)
        columns = {
            "call_rate": self.call_rate,
            "judged_call_rate": self.judged_call_rate,
            "heterozygosity": self.heterozygosity,
            "recorded_sex": pl.Series(self.recorded, dtype=pl.Int8).replace(UNKNOWN, None),
            "inferred_sex": pl.Series(self.inferred, dtype=pl.Int8).replace(UNKNOWN, None),
            "closest_kinship": closest,
        }
        return pl.DataFrame(columns, nan_to_null=True)

    def fates_for(self, trait: Trait, ids: pl.Series) -> Array:
        """The fates in a study of `trait`: without those who have no value, or a duplicate that disagrees.

        Of one person's two samples, a case and a control, nobody can tell which is right. The log names them
        by `ids`. Three or more copies of an inbred line are its replicates, and may well disagree.
        """
        group = np.full(len(trait), -1)
        for number, members in enumerate(trait.groups().values()):
            group[members] = number
        twins = self.pairs.take(self.pairs.kinship > self.duplicate)
        person = _core.components(len(trait), twins.a, twins.b)
        a, b = group[twins.a], group[twins.b]
        replicates = self.inbred & (np.bincount(person)[person[twins.a]] > 2)
        conflicts = twins.take((a != b) & (a >= 0) & (b >= 0) & ~replicates)
        fate = np.where(np.isin(person, person[conflicts.a]), SampleFate.status_conflict, self.fate)
        if len(conflicts.a):
            names = list(trait.groups())
            pairs = [
                " and ".join(f"{ids[int(i)]} (among the {names[group[i]]})" for i in pair)
                for pair in zip(conflicts.a[:_NAMED_PAIRS], conflicts.b, strict=False)
            ]
            more = f"; and {left:,} more" if (left := len(conflicts.a) - len(pairs)) else ""
            log.warning(
                f"Duplicates whose {trait.name} conflicts are both dropped: {'; '.join(pairs)}{more}."
            )
        return np.where(trait.known, fate, SampleFate.no_status).astype(np.uint8)


def _to_judge_by(genotypes: Genotypes, genome: GenomeMap, whole: bool) -> tuple[Genotypes, GenomeMap, Array]:
    """Hard calls to judge people by, their map, and their `info`."""
    if not genotypes.has_dosages:
        return genotypes, genome, np.ones(genotypes.n_variants)
    rows = spread_evenly(np.arange(genotypes.n_variants), genotypes.n_variants if whole else _DOSAGE_VARIANTS)
    genotypes = genotypes.take(rows)
    return genotypes.best_guess().in_memory(), genome.take(rows), genotypes.moments().info


def _usable(counts: Array, info: Array, autosomal: Array, limits: Thresholds) -> Array:
    """The autosomal variants that pass `geno` and `maf`; of imputed ones, the surest."""
    usable = autosomal & (counts[:, 3] <= ((limits.geno or 0) + ROUNDING) * counts[:1].sum())
    usable &= 0.5 - np.abs(frequency(counts) - 0.5) >= (limits.maf or 0) - ROUNDING
    return usable & (info >= np.sort(info[usable])[-_LEAST_SURE_VARIANTS:].min(initial=LEAST_INFO))


def _sex(genotypes: Genotypes, genome: GenomeMap, recorded: Array, chip: Array) -> Array:
    """The inferred sex, or none at all if it contradicts the records too often to be believed."""
    seen = genetic_sex(genotypes, genome, recorded, chip > 0)
    both = (seen != UNKNOWN) & (recorded != UNKNOWN)
    if np.sum(both & (seen != recorded)) <= max(0.2 * np.sum(recorded != UNKNOWN), 2):
        return seen
    log.warning(
        "The sex check is skipped: the genotypes contradict over a fifth of the recorded sexes, "
        "which should be 1 for male and 2 for female."
    )
    return np.zeros_like(seen)


def check_people(
    genotypes: Genotypes, genome: GenomeMap, recorded: Array, limits: Thresholds, wanted: Array | None = None
) -> People:
    """Checks call rate, sex, heterozygosity and kinship, in that order.

    Args:
        genotypes, genome: in genome order.
        recorded: each person's stated sex, 0 if unknown.
        wanted: a mask of those who have any trait. The others get the fate `no_status`.
    """
    limits, n = limits.over(STABLE), genotypes.n_samples
    wanted = np.ones(n, bool) if wanted is None else wanted
    calls, where, info = _to_judge_by(genotypes, genome, whole=limits.mind is not None)
    counts, on_y = counts_among(calls, wanted), where.on("Y")
    judged = (counts[:, 3] <= _WELL_CALLED * wanted.sum()) | (limits.mind is not None)
    usable = _usable(counts, info, where.autosomal, limits) & judged

    # The parts do not overlap, so this is one pass.
    parts = (usable, judged & ~usable & ~on_y, ~judged & ~on_y, judged & on_y, ~judged & on_y)
    tallies = np.array([calls.take(part).sample_counts() for part in parts])
    lacking, sizes = tallies[:, :, 1], np.repeat(np.sum(parts, axis=1)[:, None], n, axis=1)
    rate = tallies[0, :, 0] / np.maximum(sizes[0] - lacking[0], 1)
    most = (DEFAULT_MIND if limits.mind is None else limits.mind) + ROUNDING
    own, size = lacking[:2].sum(axis=0), sizes[:2].sum(axis=0)
    chip, nuclear = np.zeros(n, np.int8), calls.take(judged & ~on_y)
    if limits.mind is None:
        chip = chips.find_chips(nuclear, wanted & (own > most * size))
    for number in range(1, chip.max() + 1):
        members = chip == number
        theirs = nuclear.take(~chips.absent_from(nuclear, members), members)
        own[members], size[members] = theirs.sample_counts()[:, 1], theirs.n_variants

    inferred = _sex(genotypes, genome, recorded, chip)
    male = np.where(recorded != UNKNOWN, recorded, inferred) == MALE
    lacking[3:], sizes[3:] = lacking[3:] * male, sizes[3:] * male
    missing = (own + lacking[3]) / np.maximum(size + sizes[3], 1)
    fate = np.where(wanted, 0, SampleFate.no_status).astype(np.uint8)
    fate[wanted & (missing > most)] = SampleFate.missing
    if fate.all():
        least = missing[wanted].min()
        raise InputError(f"every sample has too many missing calls (at least {least:.1%}); raise --mind")
    if limits.sex_check:
        contradicted = (inferred != UNKNOWN) & (recorded != UNKNOWN) & (inferred != recorded)
        fate[(fate == 0) & contradicted] = SampleFate.sex_mismatch
    if fate.all():
        raise InputError("the genotypes of every sample contradict its sex; see --no-sex-check")
    inbred, autosomes = is_inbred(genotypes, genome), calls.take(usable)
    if limits.het_sd != 0 and not inbred:
        far = heterozygosity.outliers(autosomes, where.take(usable), rate, fate == 0, limits.het_sd)
        fate[far] = SampleFate.heterozygosity
    if fate.all():
        raise InputError(
            f"no sample is within {limits.het_sd:g} SD of the mean heterozygosity; raise --het-sd"
        )

    call_rate = 1 - lacking.sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)
    search = relatives.Search(where.take(usable), counts[usable], inbred, genotypes.has_dosages)
    pairs, clear = search.run(autosomes.take(samples=fate == 0), limits.king_cutoff)
    pairs = pairs.renumbered(np.flatnonzero(fate == 0))
    duplicate = np.inf if limits.king_cutoff == 0.5 else max(relatives.DUPLICATE, clear)
    cutoff = clear if limits.drop_relatives else np.inf
    cutoff = cutoff if limits.king_cutoff is None else limits.king_cutoff
    for reason, limit in ((SampleFate.duplicate, duplicate), (SampleFate.relative, cutoff)):
        close = (pairs.kinship > limit) & (fate[pairs.a] == 0) & (fate[pairs.b] == 0)
        fate[relatives.to_drop(pairs.take(close), 1 - call_rate)] = reason

    tested = usable & (info >= LEAST_INFO) & (limits.hwe is None)
    usual = Equilibrium.of(calls.take(tested, fate == 0), counts[tested], info[tested])
    rate = np.where(sizes[0] > lacking[0], rate, np.nan)
    return People(
        fate, recorded, inferred, call_rate, 1 - missing, rate, chip, pairs, duplicate, inbred, usual
    )
