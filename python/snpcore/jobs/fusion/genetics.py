"""The genotypes that enter fusion. Nothing here sees the status, so it runs once, on everyone."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap, in_genome_order
from snpcore.data.karyotype import recorded_sex
from snpcore.jobs.fusion.known import match_known
from snpcore.jobs.fusion.roster import Roster
from snpcore.jobs.fusion.sources import GeneticScore, VariantEncoder
from snpcore.linkage import prune
from snpcore.options.fusion import Prior
from snpcore.options.quality import Thresholds
from snpcore.prediction.estimators import StableSVM
from snpcore.quality.fates import SampleFate
from snpcore.quality.people import check_people
from snpcore.quality.variants import check_variants

_REASONS = {
    SampleFate.missing: "too many missing genotypes",
    SampleFate.sex_mismatch: "genotypes of the other sex",
    SampleFate.heterozygosity: "outlying heterozygosity",
    SampleFate.duplicate: "another sample's genotypes",
}


@dataclass(frozen=True, eq=False)
class Genetics:
    """`cohort` has every sample, and either the known variants or those that `encoder` selects from."""

    cohort: Cohort
    encoder: VariantEncoder | GeneticScore
    known: pl.DataFrame | None = None


def prepare(cohort: Cohort, roster: Roster, prior: Prior, seed: int) -> Genetics:
    """Runs the QC of `snpcore run` on the people used, and tells the roster who fails and who is related."""
    # A known variant may be rare. None is dropped for Hardy-Weinberg, which a strong locus fails too.
    limits = Thresholds(maf=None if prior.known is None else 1e-9, hwe=0)
    rows, (order, genome) = np.flatnonzero(roster.used), in_genome_order(cohort.variants)
    people = cohort.take(order, roster.used)
    filtered = check_people(people.genotypes, genome, recorded_sex(people.samples), limits)
    for fate, reason in _REASONS.items():
        roster.drop((filtered.fate == fate)[roster.used[rows]], reason)
    roster.relatives = filtered.pairs.renumbered(rows)
    checks = check_variants(people.genotypes.take(samples=filtered.kept), genome, filtered.context(limits))
    passed = cohort.take(order[checks.fate == 0])
    if passed.variants.is_empty():
        raise InputError("no variant passes QC; `snpcore qc` says why")
    if prior.known is not None:
        chosen, table = match_known(prior, passed.variants)
        return Genetics(passed.take(chosen), VariantEncoder(), table)

    pruned = passed.take(prune(passed.take(samples=roster.used)).kept)
    chromosomes = GenomeMap(pruned.variants).chromosome
    return Genetics(pruned, GeneticScore(StableSVM(rounds=1, random_state=seed), chromosomes))
