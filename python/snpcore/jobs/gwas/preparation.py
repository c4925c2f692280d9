"""The steps that use no label, which run once on everyone: QC, dedup, pruning, families and ancestry."""

import logging
from dataclasses import dataclass

import numpy as np

from snpcore.association.scanning import fixed_effects
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.data.adjustment import adjustment
from snpcore.data.cohort import Cohort
from snpcore.data.covariates import Encoder
from snpcore.data.genome import GenomeMap, in_genome_order
from snpcore.data.karyotype import UNKNOWN, recorded_sex
from snpcore.data.products import Standardized
from snpcore.jobs.gwas.journal import Journal
from snpcore.linkage.reduction import Tags, pruning_tags
from snpcore.options.quality import Thresholds
from snpcore.prediction.ensemble import Problem
from snpcore.quality.fates import SampleFate, VariantFate, describe
from snpcore.quality.people import People, check_people
from snpcore.quality.screens import Screen, barred, probe_of
from snpcore.quality.sex import SEX_COVARIATE, with_sex_covariate
from snpcore.quality.variants import Context, VariantChecks, check_variants
from snpcore.structure import relatives
from snpcore.structure.ancestry import Structure, find_structure

log = logging.getLogger("snpcore")

MIN_CLASS = 10


@dataclass(frozen=True)
class Prepared:
    """A cohort ready for selection.

    `rows` are the cohort's variants that passed QC, in genome order. `x`, `counts`, `genome` and `tags`
    describe them, for the `kept` samples. `own` are the representatives, the variants of `problem`.
    """

    cohort: Cohort
    variant_fate: Array
    sample_fate: Array
    rows: Array
    x: Standardized
    counts: Array
    genome: GenomeMap
    tags: Tags
    own: Array
    encoder: Encoder
    problem: Problem
    people: People
    context: Context
    checks: VariantChecks

    def barred(self, training: Array) -> Array:
        """The fate of each of the `rows` under the screens that use the labels of `training`."""
        genotypes, checks = self.x.genotypes, self.checks.take(self.rows)
        probe = probe_of(genotypes, self.genome, checks)
        screen = Screen(self.cohort.trait.take(self.kept), [training], self.context, probe)
        return barred(genotypes, self.genome, checks, [screen])[0][0]

    @property
    def kept(self) -> Array:
        return self.sample_fate == SampleFate.kept

    @property
    def families(self) -> Array:
        assert self.problem.families is not None
        return self.problem.families


def _check_classes(y: Array, when: str) -> None:
    controls, cases = np.bincount(y, minlength=2)
    if min(controls, cases) < MIN_CLASS:
        raise InputError(
            f"{when} {cases} cases and {controls} controls; a study needs at least {MIN_CLASS} of each"
        )


def prepare(
    cohort: Cohort, limits: Thresholds, window_kb: float, min_r2: float, journal: Journal
) -> Prepared:
    known, status = cohort.with_status(), cohort.samples["status"].fill_null(0).to_numpy().astype(np.int64)
    _check_classes(status[known], "the cohort has")
    order, genome = in_genome_order(cohort.variants)
    genotypes, sex = cohort.genotypes.take(order), recorded_sex(cohort.samples)
    people = journal.step("qc", People, lambda: check_people(genotypes, genome, sex, limits, known))
    sample_fate = people.fates_for(cohort.trait, cohort.samples["IID"])
    kept = sample_fate == 0
    _check_classes(status[kept], "QC leaves")
    context = people.context(limits).take(kept[people.kept])
    with journal.timed("qc"):
        checks = check_variants(cohort.genotypes.take(samples=kept), genome.take(np.argsort(order)), context)
    if not (passed := checks.fate[order] == 0).any():
        raise InputError(describe(checks.fate, VariantFate, "variants") + "; loosen --maf, --geno or --hwe")

    genotypes, genome, rows = genotypes.take(passed, kept), genome.take(passed), order[passed]
    tags = journal.step("pruning", Tags, lambda: pruning_tags(genotypes, genome, window_kb, min_r2))
    variant_fate = checks.fate.copy()
    variant_fate[rows[~tags.kept]] = VariantFate.proxy
    variant_fate[rows[tags.duplicate]] = VariantFate.duplicate

    with journal.timed("structure"):
        counts, own = checks.counts[rows], np.flatnonzero(tags.kept)
        x = Standardized.unit(genotypes, counts)
        families = relatives.families(cohort.samples["FID"].filter(kept), people.pairs.among(kept))
    structure = journal.step(
        "structure", Structure, lambda: find_structure(x.take(own), genome.autosomal[own])
    )
    table, sex = (
        None if cohort.covariates is None else cohort.covariates.filter(kept),
        context.sex,
    )
    sex_known = bool(np.any(sex != UNKNOWN))
    if sex_known and genome.on("X", "Y", "XY", "PAR1", "PAR2").any():
        table = with_sex_covariate(table, sex)
    encoder, design = adjustment(table, cohort.trait.take(kept), optional=[SEX_COVARIATE])
    fixed = fixed_effects(len(sex), design, structure.components)
    log.info(
        f"Allowing for {len(np.unique(families)):,} families, {structure.components.shape[1]} components of "
        f"ancestry, and covariates: {', '.join(encoder.names) or 'none'}."
    )
    problem = Problem(x.take(own), status[kept], fixed, families, structure)
    return Prepared(
        cohort,
        variant_fate,
        sample_fate,
        rows,
        x,
        counts,
        genome,
        tags,
        own,
        encoder,
        problem,
        people,
        context,
        checks,
    )
