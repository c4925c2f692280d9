"""The one pass over the tested variants: QC, the screens and every trait's tests, block by block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from snpcore.association.tests import Tests
from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes
from snpcore.data.products import Standardized
from snpcore.jobs.gwas.preparation import Prepared
from snpcore.quality.fates import VariantFate
from snpcore.quality.screens import Screen, barred
from snpcore.quality.variants import Context, VariantChecks, check_variants

# From a block with unit variance and its variants' groups of chromosomes, the tests of each trait.
type Tester = Callable[[Standardized, Array], list[Tests]]


@dataclass(frozen=True, eq=False)
class Tested:
    """One trait's tests, with each variant's fate before pruning, its frequency and its calls."""

    tests: Tests
    fate: Array
    frequency: Array
    called: Array


@dataclass(frozen=True, eq=False)
class Pass:
    """Every tested variant in genome order: its checks, what standardises it, and each trait's results."""

    checks: VariantChecks
    center: Array
    scale: Array
    traits: list[Tested]


@dataclass(frozen=True, eq=False)
class _Work:
    context: Context
    screens: Sequence[Screen]
    tester: Tester


def _test_block(
    block: Genotypes,
    genome: GenomeMap,
    group: Array,
    known: tuple[VariantChecks, list[Array]] | None,
    work: _Work,
) -> Pass:
    if known is None:
        block = block.in_memory()
        checks = check_variants(block, genome, work.context)
        known = checks, [fates[0] for fates in barred(block, genome, checks, work.screens)]
    checks, fates = known
    rows = np.flatnonzero(checks.fate == VariantFate.kept)
    x = Standardized.unit(block.take(rows), checks.counts[rows])
    center, scale = np.zeros((2, block.n_variants), np.float32)
    center[rows], scale[rows] = x.center, x.scale
    traits = []
    for screen, fate, found in zip(work.screens, fates, work.tester(x, group[rows]), strict=True):
        tests = Tests.empty(block.n_variants)
        tests.put(rows, found)
        tests.put(fate != VariantFate.kept, Tests.empty(1))
        frequency, called = checks.frequency, checks.counts[:, :3].sum(axis=1)
        if not (people := screen.trait.known).all():
            moments = block.take(samples=people).moments()
            frequency, called = np.where(genome.on("X"), frequency, moments.mean / 2), moments.called
        traits.append(Tested(tests, fate, frequency.astype(np.float32), called.astype(np.uint32)))
    return Pass(checks, center, scale, traits)


def test_all(prepared: Prepared, screens: Sequence[Screen], pool_fates: list[Array], tester: Tester) -> Pass:
    """Tests every variant. `pool_fates` are each screen's verdicts on the pool, which may spare work."""
    tested, pool, work = prepared.tested, prepared.pruned, _Work(prepared.context, screens, tester)
    genotypes, p = tested.genotypes(prepared.people.kept), len(tested)
    # A duplicate is tested as its first copy is, wherever it lies.
    group = tested.layout.group[prepared.tags[1]]
    checks, fates = None if pool is None else pool.all_checks, []
    if pool is not None and checks is not None:
        fates = [checks.fate.copy() for _ in screens]
        for fate, known in zip(fates, pool_fates, strict=True):
            fate[pool.rows] = known

    def task(block: slice) -> tuple[object, ...]:
        known = None if checks is None else (checks.take(block), [fate[block] for fate in fates])
        return genotypes.take(block), tested.genome.take(block), group[block], known, work

    blocks, parts = genotypes.blocks(), []
    center, scale = np.zeros((2, p), np.float32)
    traits = [Tested(Tests.empty(p), *(np.empty(p, kind) for kind in ("u1", "f4", "u4"))) for _ in screens]
    results = compute.distribute(_test_block, [task(block) for block in blocks], "testing variants")
    for block, part in zip(blocks, results, strict=True):
        center[block], scale[block] = part.center, part.scale
        parts += [part.checks] if checks is None else []
        for whole, own in zip(traits, part.traits, strict=True):
            whole.tests.put(block, own.tests)
            whole.fate[block], whole.frequency[block], whole.called[block] = (
                own.fate,
                own.frequency,
                own.called,
            )
    return Pass(checks or VariantChecks.concat(parts), center, scale, traits)
