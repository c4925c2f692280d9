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
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes, frequency

SECOND_DEGREE = 2**-3.5
THIRD_DEGREE = 2**-4.5
DUPLICATE = 0.45
SCREEN_VARIANTS = 4096
# More than three standard errors of a kinship from the screen's variants.
SCREEN_MARGIN = 0.035
KINSHIP_VARIANTS = 1 << 15
_SCREENED_SAMPLES, _QUICK_SAMPLES = 1000, 4000
# The core counts opposite homozygotes on this many variants. The margin lets a hundredth of strangers
# through, and all but a few of the pairs that only just reach the kinship asked for.
_LEADING, _OPPOSITE_SD = 768, 1.5
# Fewer variants tell nobody apart: if they lie on many chromosomes, and if they may all be in one region.
_MIN_SCATTERED, _MIN_VARIANTS = 100, 500
# The median kinship of a cohort is below this, unless its calls are biased.
_STRANGERS = 0.02
_BYTES_A_PAIR = 160


@dataclass(frozen=True)
class Pairs:
    """Pairs of samples `a` < `b`, the variants called in both, and their kinship."""

    a: Array
    b: Array
    n: Array
    kinship: Array

    @classmethod
    def none(cls) -> Pairs:
        index = np.zeros(0, np.uint32)
        return cls(index, index, index, np.zeros(0))

    def take(self, which: Array) -> Pairs:
        return Pairs(self.a[which], self.b[which], self.n[which], self.kinship[which])

    def among(self, kept: Array) -> Pairs:
        """The pairs within the samples of a mask, numbered as those samples are."""
        return self.take(kept[self.a] & kept[self.b]).renumbered(np.cumsum(kept) - 1)

    def table(self, samples: pl.DataFrame) -> pl.DataFrame:
        """`FID1 IID1 FID2 IID2 n_variants kinship`."""
        first = samples.select(FID1="FID", IID1="IID")[self.a]
        second = samples.select(FID2="FID", IID2="IID")[self.b]
        return first.hstack(second).with_columns(n_variants=self.n, kinship=self.kinship)

    def renumbered(self, number: Array) -> Pairs:
        return Pairs(number[self.a].astype(np.uint32), number[self.b].astype(np.uint32), self.n, self.kinship)


def _probe(genotypes: Genotypes) -> Array:
    """The counts of all pairs among a hundred samples."""
    chosen = spread_evenly(np.arange(genotypes.n_samples), 100)
    a, b = np.triu_indices(len(chosen), 1)
    return _listed(genotypes, chosen[a], chosen[b])


def _listed(genotypes: Genotypes, a: Array, b: Array) -> Array:
    """The counts of the pairs `a`, `b`. Only the samples that they name are unpacked."""
    start = np.zeros((len(a), 4), np.uint32)
    if not len(a):
        return start
    named = mask_of(np.append(a, b), genotypes.n_samples)
    place = (np.cumsum(named) - 1).astype(np.uint32)
    blocks = genotypes.take(samples=named).map_blocks
    return sum(blocks(_core.listed_pairs, place[a], place[b], label="checking relatives"), start)


def typical_distance(genotypes: Genotypes) -> float:
    """The median over pairs of the mean squared difference in allele count; it scales inbred kinship."""
    shared = _probe(genotypes)
    distances: Array = shared[:, 1] / shared[:, 0].clip(1)
    return float(np.median(distances)) if len(shared) else 1.0


def typical_kinship(genotypes: Genotypes) -> float:
    """The median kinship of pairs."""
    shared = _probe(genotypes)
    return float(np.median(_core.king(shared, None))) if len(shared) else 0.0


def kinship_noise(genotypes: Genotypes, inbred_distance: float | None) -> float:
    """The standard error of a kinship from these variants, from how the two halves of the genome disagree."""
    middle = genotypes.n_variants // 2
    first, second = (
        _core.king(_probe(genotypes.take(half)), inbred_distance) for half in np.s_[:middle, middle:]
    )
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.abs(first - second), nan=np.inf, posinf=np.inf)
    return float(np.median(gaps)) / (2 * 0.6745) if len(gaps) else np.inf


@dataclass(frozen=True)
class Screen:
    """Common `variants` on which all pairs are compared, so that only the near ones need every variant.

    With `most_opposite`, a pair is passed over sooner still if it is homozygous for opposite alleles at more
    than that many of the first 768.
    """

    variants: Array
    most_opposite: int | None = None

    @classmethod
    def of(cls, counts: Array) -> Screen:
        """Spread along the genome, from the commonest quarter if that is enough."""
        maf = 0.5 - np.abs(frequency(counts) - 0.5)
        least = np.nanquantile(maf, max(0, min(0.75, 1 - SCREEN_VARIANTS / len(maf))))
        return cls(spread_evenly(np.flatnonzero(maf >= least), SCREEN_VARIANTS))

    @classmethod
    def quick(cls, counts: Array, min_kinship: float) -> Screen:
        """Leads with the most heterozygous variant of each stretch, which is common in every population.

        Relatives of kinship φ have 1 − 4φ of the opposite homozygotes of strangers, or fewer.
        """
        stretches = np.array_split(np.arange(len(counts)), _LEADING)
        first = np.array([rows[counts[rows, 1].argmax()] for rows in stretches])
        none, _, both, _ = (counts[first] / counts[:1].sum()).T
        expected = max(1 - 4 * min_kinship, 0.25) * np.sum(2 * none * both)
        rest = spread_evenly(np.setdiff1d(cls.of(counts).variants, first), SCREEN_VARIANTS - _LEADING)
        return cls(np.append(first, rest), int(expected + _OPPOSITE_SD * np.sqrt(expected)) + 1)


def close_pairs(
    genotypes: Genotypes, min_kinship: float, inbred_distance: float | None, screen: Screen | None = None
) -> Pairs:
    """The pairs with a kinship of at least `min_kinship`, in order."""
    most = compute.memory_budget() // _BYTES_A_PAIR
    if screen is None:
        a, b, shared = _core.close_pairs(genotypes.store, min_kinship, inbred_distance, most)
    elif min_kinship < THIRD_DEGREE - 1e-3:
        raise InputError(f"in a cohort this large, the kinship threshold must be at least {THIRD_DEGREE:.3f}")
    else:
        floor = max(min_kinship - SCREEN_MARGIN, 0.6 * min_kinship)
        store = genotypes.take(screen.variants).store
        a, b, _ = _core.close_pairs(store, floor, inbred_distance, most, screen.most_opposite)
        shared = _listed(genotypes, a, b)
    pairs = Pairs(a, b, shared[:, 0], _core.king(shared, inbred_distance))
    pairs = pairs.take(pairs.kinship >= min_kinship)
    return pairs.take(np.argsort(pairs.a.astype(np.int64) << 32 | pairs.b))


@dataclass(frozen=True)
class Search:
    """A search for relatives on autosomal variants with this map and these `Genotypes.counts`.

    `guessed` says that the calls are best guesses of dosages.
    """

    genome: GenomeMap
    counts: Array
    inbred: bool
    guessed: bool

    def run(self, calls: Genotypes, cutoff: float | None) -> tuple[Pairs, float]:
        """The pairs that are clearly related or pass `cutoff`, and the kinship at which a pair clearly is.

        That is second degree. But few variants, or one region, make strangers look alike, so it is also
        more standard errors above zero than any of so many pairs would be by chance, and at least five.
        """
        rows = spread_evenly(np.arange(calls.n_variants), KINSHIP_VARIANTS)
        calls, n = calls.take(rows), calls.n_samples
        # Uncertain best guesses lean to the heterozygote, which would make everyone related.
        rescaled = self.inbred or (self.guessed and typical_kinship(calls) > _STRANGERS)
        distance = typical_distance(calls) if rescaled else None
        scattered = len(np.unique(self.genome.chromosome[rows])) >= 10
        clear = np.inf
        if len(rows) >= (_MIN_SCATTERED if scattered else _MIN_VARIANTS):
            clear = max(SECOND_DEGREE, max(5, 2 * np.sqrt(np.log(n))) * kinship_noise(calls, distance))
        least = clear if cutoff is None or cutoff == 0.5 else min(clear, cutoff)
        if least > 0.5:
            return Pairs.none(), clear
        screen, counts = None, self.counts[rows]
        if n > _SCREENED_SAMPLES and len(rows) > 2 * SCREEN_VARIANTS and least >= THIRD_DEGREE:
            quick = n > _QUICK_SAMPLES and cutoff is None and not rescaled
            screen = Screen.quick(counts, least) if quick else Screen.of(counts)
        return close_pairs(calls, least, distance, screen), clear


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

    limit = max(n / 10, int(np.bincount(joined(np.inf)).max()), 8)
    for floor in np.arange(SECOND_DEGREE, 0.5, 0.02):
        if np.bincount(family := joined(floor)).max() <= limit:
            return family
    return joined(np.inf)
