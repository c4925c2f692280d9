"""A cohort's variants in genome order, and the pruned ones that a model is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NewType, Self

import numpy as np

from snpcore.base import compute
from snpcore.base.arrays import Array, spread_evenly
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap, in_genome_order
from snpcore.data.genotypes import Genotypes
from snpcore.data.layout import Layout
from snpcore.data.products import Standardized
from snpcore.jobs.gwas.journal import Journal
from snpcore.linkage.edges import layout_of
from snpcore.linkage.reduction import Tags, pruning_tags
from snpcore.options.gwas import Search
from snpcore.quality.fates import VariantFate, describe
from snpcore.quality.variants import Context, VariantChecks, check_variants

# Indices of a cohort's variants as its files have them, in genome order, and among those of a pool.
InputRows = NewType("InputRows", np.ndarray)
OrderedRows = NewType("OrderedRows", np.ndarray)
PoolRows = NewType("PoolRows", np.ndarray)

# Of an imputed file, so many evenly spread variants are looked at for the fit. Those with this `info` serve,
# or else the better half.
IMPUTED_CANDIDATES, WELL_IMPUTED = 200_000, 0.8


@dataclass(frozen=True, eq=False)
class Ordered:
    """A cohort's variants in genome order. `rows` says where each stands in the cohort."""

    cohort: Cohort
    rows: InputRows
    genome: GenomeMap
    layout: Layout

    @classmethod
    def of(cls, cohort: Cohort, names: Sequence[str] = ()) -> Self:
        """Chromosomes are numbered as in `names`, those of another cohort, so that the two agree."""
        rows, genome = in_genome_order(cohort.variants)
        return cls(cohort, InputRows(rows), genome, layout_of(genome, names))

    def __len__(self) -> int:
        return len(self.rows)

    def genotypes(self, people: Array | None = None) -> Genotypes:
        return self.cohort.genotypes.take(self.rows, people)


@dataclass(frozen=True, eq=False)
class Pool:
    """The variants that a model may use: hard calls that passed QC, with the pruned ones marked.

    Attributes:
        rows: where each stands in `source`. All else here is numbered as `rows` is.
        x: with unit variance, in the people whom QC kept.
        all_checks: those of every variant of `source`, unless it has dosages.
    """

    source: Ordered
    rows: OrderedRows
    x: Standardized
    checks: VariantChecks
    tags: Tags
    all_checks: VariantChecks | None

    @property
    def representatives(self) -> PoolRows:
        return PoolRows(np.flatnonzero(self.tags.kept))

    @property
    def genome(self) -> GenomeMap:
        return self.source.genome.take(self.rows)

    @property
    def layout(self) -> Layout:
        return self.source.layout.take(self.rows)


def _checked_guesses(block: Genotypes, genome: GenomeMap, context: Context) -> tuple[VariantChecks, Array]:
    """The checks of a block of dosages, and its best guesses as the rows of a .bed."""
    block = block.in_memory()
    return check_variants(block, genome, context), block.store.packed()


def _well_imputed(source: Ordered, kept: Array, context: Context) -> tuple[Array, Genotypes, VariantChecks]:
    """Some variants of a file of dosages, their best guesses and their checks, from one read."""
    rows = spread_evenly(np.arange(len(source)), IMPUTED_CANDIDATES)
    dosages, genome = source.genotypes(kept).take(rows), source.genome.take(rows)
    held = 3 * dosages.n_samples * len(rows) < 4 * compute.memory_budget()
    tasks = [(dosages.take(block), genome.take(block), context) for block in dosages.blocks()]
    parts, guesses = [], []
    for checks, packed in compute.distribute(_checked_guesses, tasks, "choosing variants for the fit"):
        parts.append(checks)
        guesses += [Genotypes.from_packed(packed, dosages.n_samples)] if held else []
    checks = VariantChecks.concat(parts)
    if (passed := checks.fate == VariantFate.kept).any():
        poor = passed & (checks.info < min(WELL_IMPUTED, np.median(checks.info[passed])))
        checks = replace(checks, fate=np.where(poor, VariantFate.info, checks.fate).astype(np.uint8))
    return rows, Genotypes.concat(guesses) if held else dosages.best_guess(), checks


def make_pool(source: Ordered, kept: Array, context: Context, search: Search, journal: Journal) -> Pool:
    """Checks the variants of `source` in the `kept` people, and prunes those that pass."""
    imputed = source.cohort.genotypes.has_dosages
    with journal.timed("qc"):
        if imputed:
            rows, calls, checks = _well_imputed(source, kept, context)
        else:
            rows, calls = np.arange(len(source)), source.genotypes(kept)
            checks = check_variants(calls, source.genome, context)
    if not (passed := checks.fate == VariantFate.kept).any():
        advice = "loosen --maf, --geno or " + ("--min-info" if imputed else "--hwe")
        raise InputError(f"{describe(checks.fate, VariantFate, 'variants')}; {advice}")
    rows, calls, own = rows[passed], calls.take(passed), checks.take(passed)
    genome = source.genome.take(rows)
    tags = journal.step("pruning", Tags, lambda: pruning_tags(calls, genome, search.window_kb, search.r2))
    x = Standardized.unit(calls, own.counts)
    return Pool(source, OrderedRows(rows), x, own, tags, None if imputed else checks)
