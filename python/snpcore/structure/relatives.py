"""Kinship between samples, and who is dropped or grouped because of it. No status is used."""

import heapq
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from snpcore import _core
from snpcore.base import compute
from snpcore.base.arrays import Array, mask_of, spread_evenly
from snpcore.base.errors import InputError
from snpcore.data.genotypes import Genotypes, frequency

SECOND_DEGREE = 2**-3.5
THIRD_DEGREE = 2**-4.5
DUPLICATE = 0.45
SCREEN_VARIANTS = 4096
# More than three standard errors of a kinship from the screen's variants.
SCREEN_MARGIN = 0.035
_BYTES_A_PAIR = 160


@dataclass(frozen=True)
class Pairs:
    """Pairs of samples `a` < `b`, the variants called in both, and their kinship."""

    a: Array
    b: Array
    n: Array
    kinship: Array

    def take(self, which: Array) -> Pairs:
        return Pairs(self.a[which], self.b[which], self.n[which], self.kinship[which])

    def among(self, kept: Array) -> Pairs:
        """The pairs within the samples of a mask, numbered as those samples are."""
        return self.take(kept[self.a] & kept[self.b]).renumbered(np.cumsum(kept) - 1)

    def renumbered(self, number: Array) -> Pairs:
        return Pairs(number[self.a].astype(np.uint32), number[self.b].astype(np.uint32), self.n, self.kinship)


def _probe(genotypes: Genotypes) -> Array:
    """The counts of all pairs among a hundred samples."""
    chosen = mask_of(spread_evenly(np.arange(genotypes.n_samples), 100), genotypes.n_samples)
    a, b = np.triu_indices(int(chosen.sum()), 1)
    return _listed(genotypes.take(samples=chosen), a.astype(np.uint32), b.astype(np.uint32))


def _listed(genotypes: Genotypes, a: Array, b: Array) -> Array:
    start = np.zeros((len(a), 4), np.uint32)
    return sum(genotypes.map_blocks(_core.listed_pairs, a, b, label="checking relatives"), start)


def typical_distance(genotypes: Genotypes) -> float:
    """The median over pairs of the mean squared difference in allele count; it scales inbred kinship."""
    shared = _probe(genotypes)
    return float(np.median(shared[:, 1] / np.maximum(shared[:, 0], 1))) if len(shared) else 1.0


def kinship_noise(genotypes: Genotypes, inbred_distance: float | None) -> float:
    """The standard error of a kinship from these variants, from how the two halves of the genome disagree."""
    middle = genotypes.n_variants // 2
    first, second = (
        _core.king(_probe(genotypes.take(half)), inbred_distance) for half in np.s_[:middle, middle:]
    )
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.abs(first - second), nan=np.inf, posinf=np.inf)
    return float(np.median(gaps)) / (2 * 0.6745) if len(gaps) and middle >= 250 else np.inf


def close_pairs(
    genotypes: Genotypes, min_kinship: float, inbred_distance: float | None, screen: Array | None = None
) -> Pairs:
    """The pairs with a kinship of at least `min_kinship`, in order.

    With `screen`, some common variants, all pairs are compared on those alone, and only the near ones on
    every variant.
    """
    most = compute.memory_budget() // _BYTES_A_PAIR
    if screen is None:
        a, b, shared = _core.close_pairs(genotypes.store, min_kinship, inbred_distance, most)
    elif min_kinship < THIRD_DEGREE - 1e-3:
        raise InputError(f"in a cohort this large, the kinship threshold must be at least {THIRD_DEGREE:.3f}")
    else:
        floor = max(min_kinship - SCREEN_MARGIN, 0.6 * min_kinship)
        a, b, _ = _core.close_pairs(genotypes.take(screen).store, floor, inbred_distance, most)
        shared = _listed(genotypes, a, b)
    pairs = Pairs(a, b, shared[:, 0], _core.king(shared, inbred_distance))
    pairs = pairs.take(pairs.kinship >= min_kinship)
    return pairs.take(np.argsort(pairs.a.astype(np.int64) << 32 | pairs.b))


def screen_variants(counts: Array) -> Array:
    """The variants to screen on: spread along the genome, from the commonest quarter if that is enough."""
    maf = 0.5 - np.abs(frequency(counts) - 0.5)
    common = np.flatnonzero(maf >= np.nanquantile(maf, max(0, min(0.75, 1 - SCREEN_VARIANTS / len(maf)))))
    return spread_evenly(common, SCREEN_VARIANTS)


def to_drop(pairs: Pairs, missing_share: Array) -> Array:
    """A mask of samples without whom no pair is left: most partners first, then most missing, then last."""
    partners = defaultdict(set)
    for a, b in zip(pairs.a.tolist(), pairs.b.tolist(), strict=True):
        partners[a].add(b)
        partners[b].add(a)
    queue = [(-len(others), -missing_share[sample], -sample) for sample, others in partners.items()]
    heapq.heapify(queue)
    dropped = np.zeros(len(missing_share), bool)
    while queue:
        count, missing, negated = heapq.heappop(queue)
        others = partners[-negated]
        if others and len(others) < -count:
            heapq.heappush(queue, (-len(others), missing, negated))
        elif others:
            dropped[-negated] = True
            for other in others:
                partners[other].discard(-negated)
    return dropped


def families(fid: pl.Series, pairs: Pairs) -> Array:
    """A family number for each sample: the components of the kinship graph, joined with FID.

    An FID of 0, or one that a fifth of the cohort shares, is a placeholder or a population. Where relatives
    chain a tenth of the cohort together, as in a closed colony, only the closer ones are joined, so that
    folds can still be made.
    """
    n = len(fid)
    frame = pl.DataFrame({"fid": fid}).with_row_index()
    named = ~pl.col("fid").is_in(["0", "", "-9", "NA", "."]) & (pl.len().over("fid") <= n / 5)
    sample, first = frame.select("index", first=pl.col("index").min().over("fid")).filter(
        frame.select(named).to_series()
    )

    def joined(floor: float) -> Array:
        near = pairs.take(pairs.kinship >= floor)
        return _core.components(n, np.append(sample.to_numpy(), near.a), np.append(first.to_numpy(), near.b))

    limit = max(n / 10, np.bincount(joined(np.inf)).max(), 8)
    for floor in np.arange(SECOND_DEGREE, 0.5, 0.02):
        if np.bincount(family := joined(floor)).max() <= limit:
            return family
    return joined(np.inf)
