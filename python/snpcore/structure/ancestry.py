"""Genome-wide similarity of people, and the principal components of ancestry. No status is used."""

from dataclasses import dataclass, replace

import numpy as np

from snpcore import _core
from snpcore.base import compute
from snpcore.base.arrays import Array, generator, spread_evenly
from snpcore.data.genotypes import Genotypes
from snpcore.data.products import Matrix, Standardized, map_blocks, total

# Up to here an n × n matrix is the shortcut; above, every use of it is two products over the genotypes.
EXPLICIT_SAMPLES = 6000
STREAMED_VARIANTS = 100_000
# Fewer variants than this are the thing tested, not a picture of the genome.
MIN_GENOME_VARIANTS = 500
MAX_COMPONENTS = 10
# An eigenvalue this many times the twentieth stands clear of the bulk.
OUTLIER = 1.4
_POPCOUNT_WORK = 1e9


def _distance_block(x: Standardized) -> Array:
    """Σ (xᵢ − xⱼ)² over a block, up to the diagonal. Variants of like frequency share their mean weight."""
    order = np.argsort(x.scale, kind="stable")
    order = order[x.scale[order] > 0]
    starts = np.arange(0, len(order), _core.WEIGHT_RUN)
    if len(order) == 0:
        return np.zeros((x.shape[0], x.shape[0]), np.float32)
    weight, sizes = x.scale[order].astype(np.float64) ** 2, np.diff(starts, append=len(order))
    weights = sizes / np.add.reduceat(1 / weight, starts)
    genotypes: Genotypes = x.genotypes.in_memory().take(order)
    distance = _core.distances(genotypes.store, weights.astype(np.float32))
    distance *= np.float32(weights @ sizes)
    # People who share no call here are taken for strangers.
    return np.nan_to_num(distance, copy=False, nan=2 * len(order))


def _explicit(x: Matrix) -> Array:
    """X·Xᵀ over the number of variants. By popcount it is exact but for shared weights and missing calls."""
    n, p = x.shape
    if not isinstance(x, Standardized) or n * n * p < _POPCOUNT_WORK or p < 4 * _core.WEIGHT_RUN:
        return x.gram() / np.float32(p)
    gram = total(map_blocks(x, _distance_block, label="kinship matrix"))
    gram += gram.T
    mean = gram.mean(axis=1, dtype=np.float64)
    shift = (mean - mean.mean() / 2).astype(np.float32)
    gram -= shift
    gram -= shift[:, None]
    gram *= np.float32(-0.5 / p)
    return gram


def _gram_times(x: Matrix, vectors: Array) -> Array:
    return x.dot(x.transposed_dot(vectors))


@dataclass(frozen=True)
class Structure:
    """K = X·Xᵀ/p over some `variants` of a matrix, and its leading components.

    `matrix` is K, or empty for a large cohort. `components` are people × k with unit variance, and equal
    K·`dual`, so that any blend of them is also a weight on each variant. `picture` is the first two
    eigenvectors, whether or not they stand clear of the bulk.
    """

    variants: Array
    matrix: Array
    components: Array
    dual: Array
    picture: Array

    @property
    def genome_wide(self) -> bool:
        return len(self.variants) >= MIN_GENOME_VARIANTS

    def times(self, x: Matrix, vectors: Array) -> Array:
        """K·`vectors`."""
        if self.matrix.size:
            return (self.matrix @ vectors.astype(np.float32)).astype(np.float64)
        return self.exact_times(x, vectors)

    def exact_times(self, x: Matrix, vectors: Array) -> Array:
        product = total(map_blocks(x.take(self.variants), _gram_times, vectors.astype(np.float32)))
        return product.astype(np.float64) / len(self.variants)


def find_structure(x: Matrix, autosomal: Array) -> Structure:
    """The structure of the people of `x`, from its autosomal variants if it has any."""
    n = x.shape[0]
    variants = np.flatnonzero(autosomal) if autosomal.any() else np.arange(len(autosomal))
    if n > EXPLICIT_SAMPLES:
        variants = spread_evenly(variants, STREAMED_VARIANTS)
    none = np.empty((n, 0))
    matrix = np.empty((0, 0), np.float32) if n > EXPLICIT_SAMPLES else _explicit(x.take(variants))
    plain = Structure(variants, matrix, none, none, np.full((n, 2), np.nan))
    most = min(MAX_COMPONENTS, n // 40)
    if not plain.genome_wide or most == 0:
        return plain
    values, vectors = _leading_eigenvectors(plain, x)
    plain = replace(plain, picture=vectors[:, :2] * np.sqrt(np.maximum(values[:2], 0)))
    vectors = vectors[:, :most][:, values[:most] > OUTLIER * values[19]]
    if vectors.size == 0:
        return plain
    components = plain.exact_times(x, vectors)
    spread = components.std(axis=0)
    return replace(plain, components=components / spread, dual=vectors / spread)


def _leading_eigenvectors(structure: Structure, x: Matrix) -> tuple[Array, Array]:
    """Ritz values and vectors from a block Krylov space, largest first."""
    width, depth = 16, 6
    block = generator(0).normal(size=(x.shape[0], width))
    basis, images = np.empty((len(block), 0)), []
    for _ in compute.progress(range(min(depth, len(block) // width)), "principal components", depth):
        for _ in range(2):
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        basis = np.hstack([basis, block])
        images.append(block := structure.times(x, block))
    values, vectors = np.linalg.eigh(basis.T @ np.hstack(images))
    return values[::-1], basis @ vectors[:, ::-1][:, :MAX_COMPONENTS]
