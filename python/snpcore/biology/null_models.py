"""The two nulls of over-representation: genes drawn at random, and loci drawn from the tested variants."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy
from numpy.typing import ArrayLike, NDArray

from snpcore.biology.intervals import Ints, closest_on_line, coordinates, ranges
from snpcore.biology.matrices import Sparse, incidence

Floats = NDArray[np.float64]

LOCUS_BP = 250_000  # leads nearer than this are one locus
_REACH_BP = (
    1_000_000  # a copy of the lead that lies farther away adds its genes, but not to the locus's extent
)
_GENE_BINS = (2, 3, 5)  # loci are compared with variants that have 1, 2, 3 to 4, or more genes,
_PROXY_BINS = (1, 4)  # and 0, 1 to 3, or more proxies


def hypergeometric_tail(k: ArrayLike, size: ArrayLike, drawn: int, total: int) -> Floats:
    """P(X ≥ k), where X of `drawn` genes out of `total` fall in a set of `size`."""
    cases, index = np.unique(np.asarray(k, np.int64) * (total + 1) + np.asarray(size), return_inverse=True)
    first, sizes = np.divmod(cases, total + 1)
    log_factorial = scipy.special.gammaln(np.arange(total + 1) + 1.0)

    def log_choose(n: Ints | int, r: Ints | int) -> Floats:
        return log_factorial[n] - log_factorial[r] - log_factorial[n - r]

    least = np.maximum(sizes + drawn - total, 0)
    tails = np.ones(len(cases))
    for at in np.array_split(np.flatnonzero(first > least), len(cases) * drawn // 4_000_000 + 1):
        case, x = ranges(first[at], np.minimum(sizes[at], drawn) + 1)
        m = sizes[at][case]
        terms = np.exp(log_choose(m, x) + log_choose(total - m, drawn - x) - log_choose(total, drawn))
        tails[at] = np.bincount(case, terms, len(at))
    return np.clip(tails, np.finfo(np.float64).tiny, 1)[index]


@dataclass(frozen=True)
class MatchedNull:
    """Loci beside the tested variants that they could have been.

    `found` is true at (locus, gene) for each locus that has a gene, and `counted` at the rows of those
    that stand for their neighbours. `patterns` is true at (pattern, gene) for each combination of genes
    that a tested variant has, and `expected` is how many of the counted loci would have it by chance.
    """

    found: Sparse
    counted: Ints
    patterns: Sparse
    expected: Floats

    def test(self, members: Sparse) -> tuple[Ints, Floats, Floats]:
        """For each row of (set, gene): the loci that touch the set, how many would by chance, and p.

        The count is a sum of draws with unequal chances. The binomial of their mean chance bounds its
        upper tail (Hoeffding 1956), and is all but equal to it when the chances are small.
        """
        by_gene, n = members.T.tocsr(), len(self.counted)
        overlap = np.asarray((self.found[self.counted] @ by_gene).sum(axis=0), np.int64)
        expected = self.expected @ (self.patterns @ by_gene)
        p = np.where(
            overlap > 0, scipy.special.bdtrc(overlap - 1, n, np.clip(expected / max(n, 1), 0, 1)), 1.0
        )
        return overlap, expected, np.maximum(p, np.finfo(np.float64).tiny)


def matched_null(
    units: pl.DataFrame, priority: ArrayLike, genes: pl.DataFrame, n_genes: int, window: float
) -> MatchedNull:
    """The null for the first `len(priority)` of the units, which are loci; the rest are tested variants.

    `units` has `unit chrom pos`: first the lead of each unit in order, then their proxies. A unit's genes
    are those of `genes` (`chrom start end column`) that hold one of its variants or else lie nearest to it,
    within `window`. Of loci that share a gene or lie close together, the one of least `priority` counts.
    """
    rank, unit = np.asarray(priority), units["unit"].to_numpy()
    n_units = int(unit.max(initial=-1)) + 1
    point, gene_start, gene_end = coordinates(units, genes)
    hits = closest_on_line(point, gene_start, gene_end)
    variant, feature = hits.variant[hits.distance <= window], hits.feature[hits.distance <= window]
    has = incidence(unit[variant], genes["column"].to_numpy()[feature], (n_units, n_genes))

    lead = point[:n_units]
    start, end = lead - LOCUS_BP // 2, lead + LOCUS_BP // 2
    holder: Ints = unit[variant]
    distance: Ints = point[variant] - lead[holder]
    local = abs(distance) <= _REACH_BP
    holder, gene = holder[local], feature[local]
    np.minimum.at(start, holder, gene_start[gene])
    np.maximum.at(end, holder, gene_end[gene])

    pool = np.flatnonzero(np.diff(has.indptr))
    loci = pool[pool < len(rank)]
    counted = loci[_strongest_nearby(start[loci], end[loci], rank[loci])]
    if not len(counted):
        return MatchedNull(has[: len(rank)], counted, has[:0], np.zeros(0))
    weight = _chance_of_counting(start[pool], end[pool], len(counted))
    n_proxies = np.bincount(unit, minlength=n_units) - 1
    stratum = np.digitize(np.diff(has.indptr), _GENE_BINS) * 8 + np.digitize(n_proxies, _PROXY_BINS)
    wanted, offered = np.bincount(stratum[counted], minlength=32), np.bincount(stratum[pool], weight, 32)
    weight *= wanted[stratum[pool]] / offered[stratum[pool]]

    # Units with the same genes are tested once; a sum of random codes tells them apart.
    codes = np.random.default_rng(0).integers(1 << 63, size=n_genes, dtype=np.uint64)
    _, first, pattern = np.unique(
        np.add.reduceat(codes[has.indices], has.indptr[pool]), return_index=True, return_inverse=True
    )
    return MatchedNull(
        has[: len(rank)], counted, has[pool[first]], np.bincount(pattern, weight).astype(float)
    )


def _strongest_nearby(start: Ints, end: Ints, rank: Ints) -> NDArray[np.bool_]:
    """Which stretches overlap none of lower rank."""
    order = np.argsort(start, kind="stable")
    start, end, rank = start[order], end[order], np.argsort(np.argsort(rank, kind="stable"))[order]
    strongest = np.ones(len(order), bool)
    for at, last in enumerate(np.searchsorted(start, end, "right").tolist()):
        later = rank[at + 1 : last] > rank[at]
        strongest[at] &= later.all()
        strongest[at + 1 : last] &= ~later
    return strongest[np.argsort(order)]


def _chance_of_counting(start: Ints, end: Ints, n_counted: int) -> Floats:
    """How likely each unit is to be a counted locus, if `n_counted` are.

    A long gene holds many variants but counts once. When units are drawn at a rate r, one that overlaps
    c units (itself too) is drawn and is the strongest of them with chance (1 − exp(−rc)) / c, as in
    Matérn's second thinning. The rate is the one that gives `n_counted`.
    """
    crowd = np.searchsorted(np.sort(start), end, "right") - np.searchsorted(np.sort(end), start)
    how_many = np.bincount(crowd)
    sizes = np.flatnonzero(how_many)
    low, high = -30.0, 5.0
    for _ in range(40):
        middle = (low + high) / 2
        counted = how_many[sizes] @ (-np.expm1(-np.exp(middle) * sizes) / sizes)
        low, high = (middle, high) if counted < n_counted else (low, middle)
    return -np.expm1(-np.exp(high) * crowd) / crowd
