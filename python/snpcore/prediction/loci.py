"""From tests to loci: clumps, their leads, and a false discovery rate that counts each once."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from snpcore.base import compute
from snpcore.base.arrays import Array, generator, spread_evenly
from snpcore.base.stats import benjamini_hochberg, two_sided_p
from snpcore.data.folds import family_folds
from snpcore.data.products import Matrix
from snpcore.prediction import mixed
from snpcore.prediction.ensemble import Problem
from snpcore.prediction.margin import Member, SparseSVM
from snpcore.prediction.mixed import MixedModel, Tests

CLUMP_R2 = 0.1
# Between chromosomes, weaker correlation than this is chance or structure.
DISTANT_R2 = 0.5
HALVES = 20
HALF_SAMPLE_Z = 3.0
_CLUMP_SAMPLES = 8192
_STABILITY_BATCH = 500


class Clumper:
    """Takes variants from strongest to weakest; each joins the first lead that it is in LD with, or leads."""

    def __init__(self, n: int) -> None:
        self.people = spread_evenly(np.arange(n), _CLUMP_SAMPLES) if n > _CLUMP_SAMPLES else slice(None)
        self.rows, self.groups = np.empty((0, min(n, _CLUMP_SAMPLES)), np.float32), np.empty(0, np.int64)

    def add(self, rows: Array, groups: Array) -> Array:
        """The number of each variant's lead, given centred genotypes. Group −1 could be anywhere."""
        rows = rows[:, self.people]
        rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)

        def linked(a: Array, a_groups: Array, b: Array, b_groups: Array) -> Array:
            near = (a_groups[:, None] == b_groups) | (a_groups[:, None] < 0) | (b_groups < 0)
            return (a @ b.T) ** 2 > np.where(near, np.float32(CLUMP_R2), np.float32(DISTANT_R2))

        lead = np.full(len(rows), -1)
        if len(self.rows):
            joins = linked(rows, groups, self.rows, self.groups)
            lead = np.where(joins.any(axis=1), joins.argmax(axis=1), -1)
        free = np.flatnonzero(lead < 0)
        left = rows[free]
        new: list[int] = []
        for variant, joins in zip(free, linked(left, groups[free], left, groups[free]), strict=True):
            if lead[variant] < 0:
                lead[free[joins & (lead[free] < 0)]] = lead[variant] = len(self.rows) + len(new)
                new.append(int(variant))
        self.rows, self.groups = np.vstack([self.rows, rows[new]]), np.append(self.groups, groups[new])
        return lead


@dataclass(frozen=True)
class Loci:
    """Findings, strongest first. `members` are the variants of their clumps, and `locus` says whose."""

    leads: Array
    p: Array
    q: Array
    stability: Array
    members: Array
    locus: Array


def _conditional_z(model: MixedModel, x: Matrix, leads: Array, raw_z: Array) -> Array:
    """Each lead's z given those before it."""
    rows = np.vstack(
        [model.whitened(model.adjusted(x.take(part))) for part in mixed.batches(leads, x.shape[0])]
    )
    covariance = (rows @ rows.T).astype(np.float64)
    spread = np.sqrt(np.diag(covariance))
    factor = np.linalg.cholesky(covariance / np.outer(spread, spread) + 1e-3 * np.eye(len(leads)))
    return solve_triangular(factor, raw_z[leads], lower=True) * np.sqrt(1 + 1e-3)


def _stability(problem: Problem, leads: Array, seed: int) -> Array:
    """The share of half-samples whose SVM on the leads keeps each. Nine-tenths would always keep noise."""
    rng = generator(seed, 0)
    halves = [
        half
        for _ in range(HALVES // 2)
        for f in [family_folds(problem.y, problem.families, 2, rng)]
        for half in (f == 0, f == 1)
    ]
    shares = [np.empty(0)]
    for start in range(0, len(leads), _STABILITY_BATCH):
        xt = problem.x.take(leads[start : start + _STABILITY_BATCH]).transposed()

        def chosen(half: Array, xt: Array = xt) -> Array:
            return SparseSVM(Member(problem.y, half, problem.fixed), xt).solve(HALF_SAMPLE_Z).weights != 0

        shares.append(np.mean(compute.thread_map(chosen, halves, "stability", 2 * xt.nbytes), axis=0))
    return np.concatenate(shares)


def find_loci(
    model: MixedModel, tests: Tests, chromosome: Array, eligible: Array, n_tests: int, fdr: float, seed: int
) -> Loci:
    """The loci among the `eligible` variants of the model's problem. `chromosome` is −1 where unknown.

    A lead's z is the smaller of its own and its z given the stronger leads on its chromosome.
    Benjamini-Hochberg runs over all `n_tests`, proxies included, and counts one discovery a lead.
    """
    x = model.problem.x
    tested = np.flatnonzero(eligible & np.isfinite(tests.z))
    p = two_sided_p(tests.z[tested])
    small = tested[p <= fdr][benjamini_hochberg(p[p <= fdr], n_tests) <= fdr]
    # An unplaced variant leads only a clump that has no placed one.
    small = small[np.lexsort((-np.abs(tests.z[small]), chromosome[small] < 0))]
    clumper = Clumper(x.shape[0])
    parts = [
        clumper.add(model.adjusted(x.take(part)), chromosome[part])
        for part in mixed.batches(small, x.shape[0])
    ]
    clump = np.concatenate([np.empty(0, np.int64), *parts])
    leads = small[np.unique(clump, return_index=True)[1]]
    z = np.abs(tests.z[leads])
    for name in np.unique(chromosome[leads]):
        own = chromosome[leads] == name
        given = _conditional_z(model, x, leads[own], tests.raw_z) / tests.raw_z[leads[own]]
        z[own] *= np.clip(given, 0, 1)
    p = two_sided_p(z)
    q = benjamini_hochberg(p, n_tests)
    order = np.argsort(-z, kind="stable")
    order = order[q[order] <= fdr]
    rank = np.full(len(leads), -1)
    rank[order] = np.arange(len(order))
    inside = rank[clump] >= 0
    stability = _stability(model.problem, leads[order], seed)
    return Loci(leads[order], p[order], q[order], stability, small[inside], rank[clump][inside])


@dataclass(frozen=True)
class Findings:
    """The tests of every variant, and the loci among the model's own."""

    tests: Tests
    loci: Loci


def find(
    problem: Problem,
    strict: Array,
    x: Matrix,
    own: Array,
    chromosome: Array,
    placed: Array,
    eligible: Array,
    fdr: float,
    seed: int,
) -> Findings:
    """Tests all of `x`, whose variants `own` are the problem's, with the `strict` SVM's weights as offsets.

    `chromosome`, `placed` and `eligible` describe the variants of `x`. An unplaced variant is in no offset,
    as it could lie on the chromosome being tested.
    """
    group = chromosome % mixed.MAX_GROUPS
    model = MixedModel(
        problem, mixed.chromosome_offsets(problem.x, strict * placed[own], group[own], group.max() + 1)
    )
    tests = mixed.test_variants(model, x, group)
    n_tests = int(np.isfinite(tests.z).sum())
    own_tests = Tests(tests.effect[own], tests.z[own], tests.raw_z[own], tests.control)
    return Findings(
        tests,
        find_loci(model, own_tests, np.where(placed, chromosome, -1)[own], eligible[own], n_tests, fdr, seed),
    )
