"""The steps that use no trait, which all traits share: QC, dedup, pruning, families and ancestry."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes
from snpcore.data.karyotype import recorded_sex
from snpcore.jobs.gwas.journal import Journal
from snpcore.jobs.gwas.variants import Ordered, OrderedRows, Pool, make_pool
from snpcore.options.gwas import Search
from snpcore.options.quality import Thresholds
from snpcore.quality.people import People, check_people
from snpcore.quality.screens import probe_of
from snpcore.quality.variants import Context
from snpcore.structure import relatives
from snpcore.structure.ancestry import Ancestry, find_ancestry

# A batch that loses calls would be a component of its own, so ancestry comes from well-called variants.
WELL_CALLED = 0.98


@dataclass(frozen=True, eq=False)
class Prepared:
    """A cohort ready for any of its traits. Arrays of people cover those whom QC kept.

    Attributes:
        tested: the variants that get a test.
        genome_wide: the variants behind the null model: those of `--fit-on`, or of the whole input.
        predictive: those of the saved model. They differ from `genome_wide` only under a selection.
        probe: what the screens by trait calibrate themselves on.
    """

    tested: Ordered
    genome_wide: Pool
    predictive: Pool
    people: People
    context: Context
    probe: Genotypes | None
    families: Array
    ancestry: Ancestry

    @property
    def cohort(self) -> Cohort:
        return self.tested.cohort

    @property
    def pruned(self) -> Pool | None:
        """The pool that was made from the tested variants, if one was."""
        return self.predictive if self.predictive.source is self.tested else None

    @cached_property
    def tags(self) -> tuple[OrderedRows, OrderedRows]:
        """For each tested variant, the one that stands for it and its first copy: itself, unless pruned."""
        tag, first = np.tile(np.arange(len(self.tested), dtype=np.uint32), (2, 1))
        if (pool := self.pruned) is not None:
            tag[pool.rows], first[pool.rows] = pool.rows[pool.tags.tag], pool.rows[pool.tags.first_copy]
        return OrderedRows(tag), OrderedRows(first)


def _ancestry(pool: Pool, pairs: relatives.Pairs) -> Ancestry:
    rows: Array = pool.representatives
    rows = rows[pool.genome.autosomal[rows] & ~pool.checks.suspect[rows]]
    call_rate = pool.checks.call_rate[rows]
    rows = rows[call_rate >= min(WELL_CALLED, np.quantile(call_rate, 0.2))] if len(rows) else rows
    with compute.locally():
        return find_ancestry(pool.x.take(rows), pool.layout.take(rows), pairs)


def prepare(
    cohort: Cohort, array: Cohort | None, wanted: Array, limits: Thresholds, search: Search, journal: Journal
) -> Prepared:
    """Prepares the `wanted` people of `cohort`. `array` holds the same people's calls for `--fit-on`."""
    whole = Ordered.of(array or cohort.background or cohort)
    tested = whole if whole.cohort is cohort else Ordered.of(cohort, whole.genome.names)
    sex = recorded_sex(cohort.samples)
    people = journal.step(
        "qc", People, lambda: check_people(whole.genotypes(), whole.genome, sex, limits, wanted)
    )
    kept, context = people.kept, people.context(limits)
    genome_wide = predictive = make_pool(whole, kept, context, search, journal)
    if array is None and tested is not whole:
        predictive = make_pool(tested, kept, context, search, journal.part("selection"))
    pairs = people.pairs.among(kept)
    ancestry = journal.step("structure", Ancestry, lambda: _ancestry(genome_wide, pairs))
    probe = probe_of(genome_wide.x.genotypes, genome_wide.genome, genome_wide.checks)
    families = relatives.families(cohort.samples["FID"].filter(kept), pairs)
    return Prepared(tested, genome_wide, predictive, people, context, probe, families, ancestry)
