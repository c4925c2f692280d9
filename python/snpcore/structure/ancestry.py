"""Principal components of ancestry: those that one half of the genome finds and the other half confirms.

K = X·D·Xᵀ / tr D, where D divides each variant by its LD score, so that a long block of LD counts as one
variant. Noise, LD and inversions all give K large eigenvalues, but only ancestry and relatives give the same
eigenvectors on other chromosomes. Missing calls are at the mean. No trait is used.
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
# Below this many independent variants in a half, no component can be told from LD.
MIN_INDEPENDENT = 6
# The band misses LD that is weak or far, so noise is judged as if variants were this many times fewer.
HIDDEN_LD = 3
# Close relatives come with more distant ones, so a component must exceed what they give by this factor.
MARGIN = 1.15
# Relatives need the mixed model once they could inflate χ² by this much.
TOLERATED_INFLATION = 0.01
# Variants with a smaller variance (a frequency of 2%) give components of a few people each.
_LEAST_VARIANCE = 0.04
# So many calls show populations that differ by an Fst of 0.00004. Beyond them, the variants are thinned.
_CALLS, _VARIANTS = 500_000_000, (16_000, 60_000)
_NEIGHBOURS = 63
_DEPTH, _POLISH = 5, 3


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


@dataclass(frozen=True, eq=False)
class _Kinship:
    """K of some variants, and the number of independent variants that would give it as much noise."""

    x: Matrix
    weight: Array
    independent: float

    @classmethod
    def of(cls, x: Matrix) -> _Kinship:
        (n, p), r2 = x.shape, x.band(_NEIGHBOURS) ** 2
        r2 *= r2 > 0.05 + 10 / n
        score = 1 + r2.sum(axis=1)
        for distance in range(1, min(p, _NEIGHBOURS + 1)):
            score[:-distance] += r2[distance:, distance - 1]
        weight = 1 / score / np.sum(1 / score)
        # Neighbours have like weights, so Σ wᵢ wⱼ r²ᵢⱼ is about Σ wᵢ² × score.
        return cls(x, weight[:, None], float(1 / (weight**2 @ score)))

    def times(self, vectors: Array) -> Array:
        return self.x.dot(self.weight * self.x.transposed_dot(vectors)).astype(np.float64)

    def eigenvectors(self, width: int) -> Array:
        """The leading Ritz vectors from a block Krylov space."""
        n = self.x.shape[0]
        block = generator(0).normal(size=(n, min(width, n // 2)))
        basis, images, depth = np.empty((n, 0)), [], min(_DEPTH, n // block.shape[1])
        for _ in compute.progress(range(depth), "principal components", depth):
            for _ in range(2):
                block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
            basis = np.hstack([basis, block])
            images.append(block := self.times(block))
        return _ritz(basis, basis.T @ np.hstack(images))[1][:, : block.shape[1]]

    def confirmed(self, vectors: Array, pairs: Pairs) -> Array:
        """The directions among `vectors`, from other variants, along which these vary more than by chance."""
        loadings = self.x.transposed_dot(vectors).astype(np.float64)
        values, vectors = _ritz(vectors, loadings.T @ (self.weight * loadings))
        chance = (1 + np.sqrt(HIDDEN_LD * len(values) / self.independent)) ** 2
        # Families are confirmed too, as far as the kinship that a direction carries.
        kin = np.maximum(1 + 4 * pairs.kinship @ (vectors[pairs.a] * vectors[pairs.b]), 1)
        return vectors[:, values > MARGIN * chance * kin]


def _ritz(basis: Array, projected: Array) -> tuple[Array, Array]:
    """Eigenvalues and vectors within a `basis`, largest first, from the matrix as that basis sees it."""
    values, vectors = np.linalg.eigh(projected)
    return values[::-1], basis @ vectors[:, ::-1]


def _halves(chromosome: Array) -> tuple[slice, slice]:
    """Two runs of variants that share no chromosome or, failing that, have a gap between them."""
    p, ends = len(chromosome), np.flatnonzero(np.diff(chromosome)) + 1
    if len(ends) and abs((end := int(ends[np.argmin(np.abs(ends - p / 2))])) - p / 2) < p / 4:
        return slice(end), slice(end, p)
    return slice(int(0.48 * p)), slice(int(0.52 * p), p)


def find_ancestry(x: Matrix, layout: Layout, pairs: Pairs) -> Ancestry:
    """The ancestry of the people of `x`, which holds autosomal variants with unit variance."""
    n, p = x.shape
    related = bool(2 * np.sum((2 * pairs.kinship) ** 2) / n > TOLERATED_INFLATION)
    nothing = Ancestry(np.empty((n, 0)), np.full((n, 2), np.nan), False, related)
    if p < 2 * MIN_INDEPENDENT or n < 20:
        return nothing
    if np.ptp(layout.chromosome) == 0 and layout.mapped.all() and np.ptp(layout.pos) < MIN_GENOME_BP:
        return nothing
    common = np.flatnonzero(x.scale**2 * _LEAST_VARIANCE < 1)
    chosen = common if len(common) >= min(p / 2, _VARIANTS[0]) else np.arange(p)
    chosen = spread_evenly(chosen, int(np.clip(_CALLS // n, *_VARIANTS)))
    first, second = (
        _Kinship.of(x.take(chosen[half]).loaded()) for half in _halves(layout.chromosome[chosen])
    )
    if min(first.independent, second.independent) < MIN_INDEPENDENT:
        return nothing
    most = min(MAX_COMPONENTS, n // 10)
    for width in (16, MAX_COMPONENTS + 4):
        vectors = first.eigenvectors(width)
        if (real := second.confirmed(vectors, pairs)).shape[1] < 12:
            break
    picture, related = vectors[:, :2] * np.sqrt(n), related or real.shape[1] > most
    if real.size:
        for _ in range(_POLISH):
            basis = np.linalg.qr(real[:, :most])[0]
            real = first.independent * first.times(basis) + second.independent * second.times(basis)
        real = np.linalg.svd(real, full_matrices=False)[0]
        # Beside one component, the picture has the next direction of the first half.
        rest = vectors[:, 1:2] - real @ (real.T @ vectors[:, 1:2])
        picture = np.hstack([real, rest])[:, :2] * np.sqrt(n)
    return Ancestry(real * np.sqrt(n), picture, p >= MIN_GENOME_VARIANTS, related)
