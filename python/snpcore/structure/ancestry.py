"""Principal components of ancestry, judged against what noise, LD and relatives would give.

K = X·D·Xᵀ / tr D, where D divides each variant by its LD score, so that a long block of LD counts as one
variant. Missing calls are at the mean. No trait is used.
"""

from dataclasses import dataclass

import numpy as np

from snpcore.base import compute
from snpcore.base.arrays import Array, generator, spread_evenly
from snpcore.data.layout import Layout
from snpcore.data.products import Matrix
from snpcore.structure.relatives import Pairs

MAX_COMPONENTS = 60
# Fewer variants, or one shorter stretch, are the thing tested and not a picture of the genome.
MIN_GENOME_VARIANTS = 500
MIN_GENOME_BP = 10_000_000
# Below this many independent variants, no component can be told from LD.
MIN_INDEPENDENT = 10
# The largest eigenvalue of noise strays this far above its limit.
EDGE_MARGIN = 1.05
# Relatives need the mixed model once they could inflate χ² by this much.
TOLERATED_INFLATION = 0.01
# Variants with a smaller variance (a frequency of 2%) give components of a few people each.
_LEAST_VARIANCE = 0.04
# So many calls show populations that differ by an Fst of 0.00004. Beyond them, the variants are thinned.
_CALLS, _VARIANTS = 500_000_000, (16_000, 60_000)
_NEIGHBOURS = 63
_SEGMENTS = 20
_DEPTH = 5


@dataclass(frozen=True)
class Ancestry:
    """The structure of some people.

    Attributes:
        components: people × k, with unit variance.
        picture: the first two eigenvectors, whether or not they stand clear of noise.
        checked: whether the variants were enough to tell.
        related: whether the components leave structure over, which the tests must allow for.
    """

    components: Array
    picture: Array
    checked: bool
    related: bool


def _weights(x: Matrix) -> tuple[Array, float]:
    """D over its trace, and the number of independent variants that would give K as much noise."""
    (n, p), r2 = x.shape, x.band(_NEIGHBOURS) ** 2
    r2 *= r2 > 0.05 + 10 / n
    score = 1 + r2.sum(axis=1)
    for distance in range(1, min(p, _NEIGHBOURS + 1)):
        score[:-distance] += r2[distance:, distance - 1]
    weight = 1 / score / np.sum(1 / score)
    # Neighbours have like weights, so Σ wᵢ wⱼ r²ᵢⱼ is about Σ wᵢ² × score.
    return weight[:, None], float(1 / (weight**2 @ score))


def _eigenvectors(x: Matrix, weight: Array, width: int) -> tuple[Array, Array]:
    """The leading Ritz values and vectors of K from a block Krylov space, largest first."""
    block = generator(0).normal(size=(x.shape[0], min(width, x.shape[0])))
    basis, images, depth = np.empty((len(block), 0)), [], min(_DEPTH, len(block) // block.shape[1])
    for _ in compute.progress(range(depth), "principal components", depth):
        for _ in range(2):
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        basis = np.hstack([basis, block])
        images.append(block := x.dot(weight * x.transposed_dot(block)).astype(np.float64))
    values, vectors = np.linalg.eigh(basis.T @ np.hstack(images))
    return values[::-1][:width], basis @ vectors[:, ::-1][:, :width]


def _spread_values(loadings: Array, weight: Array) -> Array:
    """Each eigenvalue without the fifth of the genome that gives most of it, as an inversion would."""
    segments = np.clip(len(weight) // 10, 5, _SEGMENTS)
    starts = np.unique(np.searchsorted(np.cumsum(weight), np.arange(segments) / segments))
    values = np.add.reduceat(weight * loadings**2, starts) / np.add.reduceat(weight, starts)
    return np.sort(values, axis=0)[: max(1, 4 * len(starts) // 5)].mean(axis=0)


def find_ancestry(x: Matrix, layout: Layout, pairs: Pairs) -> Ancestry:
    """The ancestry of the people of `x`, which holds autosomal variants with unit variance."""
    n, p = x.shape
    related = bool(2 * np.sum((2 * pairs.kinship) ** 2) / n > TOLERATED_INFLATION)
    one_region = p == 0 or (
        np.ptp(layout.chromosome) == 0 and layout.mapped.all() and np.ptp(layout.pos) < MIN_GENOME_BP
    )
    common = np.flatnonzero(np.abs(x.scale) ** 2 * _LEAST_VARIANCE < 1) if p else np.empty(0, int)
    chosen = common if len(common) >= min(p / 2, _VARIANTS[0]) else np.arange(p)
    x = x.take(spread_evenly(chosen, int(np.clip(_CALLS // n, *_VARIANTS)))).loaded()
    nothing = Ancestry(np.empty((n, 0)), np.full((n, 2), np.nan), False, related)
    if one_region or n < 20:
        return nothing
    weight, independent = _weights(x)
    if independent < MIN_INDEPENDENT:
        return nothing
    edge, most = (1 + np.sqrt(n / independent)) ** 2, min(MAX_COMPONENTS, n // 10)
    for width in (16, MAX_COMPONENTS + 4):
        values, vectors = _eigenvectors(x, weight, width)
        # Families give large eigenvalues too, in proportion to the kinship that their vectors carry.
        limit = edge * np.maximum(1 + 4 * pairs.kinship @ (vectors[pairs.a] * vectors[pairs.b]), 1)
        large = np.flatnonzero(values > EDGE_MARGIN * limit)
        if len(large) < 12:
            break
    picture, components = vectors[:, :2] * np.sqrt(np.maximum(values[:2], 0)), nothing.components
    if len(large):
        loadings = x.transposed_dot(vectors[:, large])
        real = np.flatnonzero(_spread_values(loadings, weight) > limit[large])
        related |= len(real) >= most
        components = vectors[:, large[real[:most]]] * np.sqrt(n)
    return Ancestry(components, picture, p >= MIN_GENOME_VARIANTS, related)
