"""`qc` and `kinship`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap, in_genome_order
from snpcore.data.karyotype import is_inbred, recorded_sex
from snpcore.data.traits import Trait
from snpcore.io import read, write_plink
from snpcore.io.output import PathLike
from snpcore.options import keywords
from snpcore.options.quality import DEFAULTS, Defaults, Thresholds
from snpcore.options.reading import Reading, Selections
from snpcore.options.running import Threads
from snpcore.quality.fates import SampleFate, VariantFate, fate_column
from snpcore.quality.flow import Flow
from snpcore.quality.people import People, check_people
from snpcore.quality.screens import Screen
from snpcore.quality.variants import VariantChecks, check_variants
from snpcore.structure import relatives

_EXACT_SAMPLES = 20_000


@dataclass(frozen=True, repr=False)
class QualityControl:
    """What `qc` made of a cohort. `flow.metrics` has the counts at each step."""

    source: Cohort
    variant_fate: Array
    sample_fate: Array
    people: People
    checks: VariantChecks
    flow: Flow

    @property
    def cohort(self) -> Cohort:
        """The samples and variants that passed, in the order of the input."""
        return self.source.take(self.variant_fate == 0, self.sample_fate == 0)

    @property
    def variants(self) -> pl.DataFrame:
        """Every input variant with its `fate`, `kept` or the filter that dropped it, and its numbers."""
        frame = self.source.variants.select("variant_id", "chrom", "pos", "a1", "a2")
        return frame.with_columns(fate_column(self.variant_fate, VariantFate), *self.checks.numbers())

    @property
    def samples(self) -> pl.DataFrame:
        """Every input sample with its `fate` and its numbers."""
        frame = self.source.samples.select("FID", "IID")
        return frame.with_columns(fate_column(self.sample_fate, SampleFate), *self.people.numbers())

    @property
    def related(self) -> pl.DataFrame:
        """The duplicates and relatives that were found, in the columns of `kinship`."""
        return self.people.pairs.table(self.source.samples)

    def __repr__(self) -> str:
        return "\n".join(self.flow.lines)

    def save(self, prefix: PathLike) -> None:
        """Writes what passed as .bed, .bim and .fam, with .variants.tsv, .samples.tsv and .related.tsv."""
        tables = {".variants.tsv": self.variants, ".samples.tsv": self.samples, ".related.tsv": self.related}
        write_plink(self.cohort, prefix, tables, by="qc")


def _trait(cohort: Cohort) -> Trait | None:
    try:
        return cohort.trait
    except InputError:
        return None


@keywords
def qc(
    cohort: Any, *, defaults: Defaults, limits: Thresholds, reading: Reading, running: Threads
) -> QualityControl:
    """Filter samples and variants, recording the reason for each and the numbers behind it.

    A trait, if there is one, does two things: it clears a strong locus of its departure from Hardy-Weinberg
    equilibrium, and it drops duplicates that disagree on it. People without a value are kept.

    Args:
        cohort: anything that `read` takes.
    """
    limits = limits.over(DEFAULTS[defaults.method])
    with compute.limits(running.threads), compute.serial_blas():
        cohort = read(cohort, reading=reading)
        order, genome = in_genome_order(cohort.variants)
        people = check_people(cohort.genotypes.take(order), genome, recorded_sex(cohort.samples), limits)
        genotypes, genome = cohort.genotypes.take(samples=people.kept), genome.take(np.argsort(order))
        context = people.context(limits)
        checks = check_variants(genotypes, genome, context)
        variant_fate, sample_fate, faulty = checks.fate.copy(), people.fate, checks.suspect.copy()
        if (trait := _trait(cohort)) is not None:
            sample_fate = np.where(trait.known, people.fates_for(trait, cohort.samples["IID"]), people.fate)
            screen = Screen(trait.take(people.kept), [sample_fate[people.kept] == 0], context)
            suspects = genotypes.take(checks.suspect).best_guess().in_memory()
            faulty[checks.suspect] = screen.out_of_equilibrium(suspects, genome.on("X")[checks.suspect])[0]
        variant_fate[faulty] = VariantFate.hardy_weinberg
    groups = None if trait is None else trait.groups()
    flow = Flow.of(context, sample_fate, groups, genome, variant_fate, imputed=genotypes.has_dosages)
    return QualityControl(cohort, variant_fate, sample_fate, people, checks, flow)


@keywords
def kinship(
    cohort: Any, min_kinship: float = relatives.THIRD_DEGREE, *, selections: Selections, running: Threads
) -> pl.DataFrame:
    """The pairs of samples with a KING-robust kinship of at least `min_kinship`; `-inf` gives all.

    Kinship is ½ − Σ(gᵢ − gⱼ)² / (4 min(Hᵢ, Hⱼ)) over the autosomal variants called in both, H being a
    sample's heterozygous calls, as `plink2 --make-king-table` gives it. Inbred lines are scaled by the
    median distance between lines instead. Dosages count as their best guesses. No QC is applied.

    Returns:
        `FID1 IID1 FID2 IID2 n_variants kinship`.
    """
    if np.isnan(min_kinship):
        raise InputError("the kinship threshold must be a number")
    with compute.limits(running.threads):
        cohort = read(cohort, **vars(selections))
        genome = GenomeMap(cohort.variants)
        calls = cohort.genotypes.take(genome.autosomal).best_guess()
        n, p = calls.shape
        distance = relatives.typical_distance(calls) if is_inbred(cohort.genotypes, genome) else None
        large = p > relatives.SCREEN_VARIANTS and (n > _EXACT_SAMPLES or n * p > compute.memory_budget())
        screen = relatives.Screen.of(calls.counts()) if large else None
        return relatives.close_pairs(calls, min_kinship, distance, screen).table(cohort.samples)
