"""Standardised genotypes as a matrix that is never unpacked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from snpcore import _core
from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.data.genotypes import Genotypes, frequency


class Matrix(Protocol):
    """What a model needs of X, samples × variants, each column being (value − `center`) × `scale`."""

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def center(self) -> Array: ...
    @property
    def scale(self) -> Array: ...
    def take(self, variants: Array | slice) -> Self: ...
    def blocks(self) -> list[slice]: ...
    def transposed(self) -> Array: ...
    def transposed_dot(self, a: Array) -> Array: ...
    def weighted_squares(self, weight: Array) -> Array: ...
    def dot(self, w: Array) -> Array: ...
    def gram(self) -> Array: ...
    def band(self, width: int) -> Array: ...
    def loaded(self) -> Self: ...
    @property
    def design(self) -> Any: ...


def map_blocks[R](
    x: Matrix, function: Callable[..., R], *shared: Any, label: str | None = None
) -> Iterator[R]:
    """`function(block of x, *shared)` of each block of variants, in order."""
    return compute.distribute(function, [(x.take(block), *shared) for block in x.blocks()], label)


def _moments(genotypes: Genotypes, counts: Array | None = None) -> tuple[Array, Array]:
    """Each variant's mean, and its variance with missing calls at the mean."""
    if genotypes.has_dosages:
        moments = genotypes.moments()
        mean, squares = np.nan_to_num([moments.mean, moments.called * moments.variance])
    else:
        counts = genotypes.counts() if counts is None else counts
        mean = np.nan_to_num(2 * frequency(counts))
        squares = sum(counts[:, copies] * (copies - mean) ** 2 for copies in range(3))
    return mean, squares / genotypes.n_samples


def _inverse_root(variance: Array) -> Array:
    return np.divide(1, np.sqrt(variance), out=np.zeros_like(variance), where=variance > 1e-12)


@dataclass(frozen=True, eq=False)
class Standardized:
    """Packed genotypes as a `Matrix`, by their dosages where they have any. A missing call is zero.

    `center` sets the precision. In float32, `dot` and `transposed_dot` are off by about 1e-4 of a column's
    typical size.
    """

    genotypes: Genotypes
    center: Array
    scale: Array

    @classmethod
    def unit(cls, genotypes: Genotypes, counts: Array | None = None) -> Self:
        """Mean 0 and variance 1, in single precision. A monomorphic variant is all zero.

        The `counts` of hard calls spare a pass over them.
        """
        mean, variance = _moments(genotypes, counts)
        return cls(genotypes, mean.astype(np.float32), _inverse_root(variance).astype(np.float32))

    @classmethod
    def centered(cls, genotypes: Genotypes) -> Self:
        """Allele counts less their mean, in double precision."""
        return cls(genotypes, _moments(genotypes)[0], np.ones(genotypes.n_variants))

    @property
    def shape(self) -> tuple[int, int]:
        return self.genotypes.shape

    def take(self, variants: Array | slice) -> Self:
        return type(self)(self.genotypes.take(variants), self.center[variants], self.scale[variants])

    def blocks(self) -> list[slice]:
        return self.genotypes.blocks()

    def _product(self, kind: _core.Product, factor: Array | None = None) -> Array:
        factor = None if factor is None else np.ascontiguousarray(factor, self.center.dtype)
        return _core.product(kind, self.genotypes.store, self.center, self.scale, factor)

    def transposed(self) -> Array:
        """Xᵀ unpacked, for a few variants."""
        return self._product(_core.Product.TRANSPOSED)

    def transposed_dot(self, a: Array) -> Array:
        """Xᵀ·A."""
        parts = list(map_blocks(self, lambda x, a: x._product(_core.Product.TRANSPOSED_DOT, a), a))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def weighted_squares(self, weight: Array) -> Array:
        """Σ weight × x² of each variant. Weights of samples × k give variants × k."""
        columns = weight.reshape(len(weight), -1)
        parts = map_blocks(self, lambda x, a: x._product(_core.Product.WEIGHTED_SQUARES, a), columns)
        return np.concatenate(list(parts)).reshape(self.shape[1], *weight.shape[1:])

    def dot(self, w: Array) -> Array:
        """X·W."""
        tasks = [(self.take(block), w[block]) for block in self.blocks()]
        return total(compute.distribute(lambda x, w: x._product(_core.Product.DOT, w), tasks))

    def gram(self) -> Array:
        """X·Xᵀ."""
        return total(map_blocks(self, lambda x: x._product(_core.Product.GRAM), label="Gram matrix"))

    def band(self, width: int) -> Array:
        """Variants × `width`: each one's correlation with those before it, nearest first, by best guesses."""
        return _core.ld_band(self.genotypes.store, width)

    def loaded(self) -> Self:
        """The same matrix, in memory if that takes under a third of the budget."""
        n, p = self.shape
        fits = 3 * n * p < compute.memory_budget() * (1 if self.genotypes.has_dosages else 4)
        return type(self)(self.genotypes.in_memory(), self.center, self.scale) if fits else self

    @property
    def design(self) -> Any:
        """The matrix as the sampler takes it."""
        center, scale = (np.ascontiguousarray(values, np.float32) for values in (self.center, self.scale))
        return self.genotypes.store, center, scale


def total(parts: Iterator[Array]) -> Array:
    """The sum of one or more arrays, taken in order."""
    result = np.require(next(parts), requirements="W")
    for part in parts:
        result += part
    return result


@dataclass(frozen=True, eq=False)
class Dense:
    """Any numbers, such as imputed dosages, as a `Matrix`. `values` is Xᵀ, with NaN replaced by zero."""

    values: Array
    center: Array
    scale: Array

    @classmethod
    def centered(cls, x: Array) -> Self:
        center = np.nansum(x, axis=0, dtype=np.float64) / np.maximum(np.isfinite(x).sum(axis=0), 1)
        return cls(np.nan_to_num(x - center).T.copy(), center, np.ones(len(center)))

    @classmethod
    def unit(cls, x: Array) -> Self:
        plain = cls.centered(x)
        scale = _inverse_root(plain.values.var(axis=1))
        return cls((plain.values * scale[:, None]).astype(np.float32), plain.center, scale)

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[1], self.values.shape[0]

    def take(self, variants: Array | slice) -> Self:
        return type(self)(self.values[variants], self.center[variants], self.scale[variants])

    def blocks(self) -> list[slice]:
        return [slice(0, len(self.values))]

    def transposed(self) -> Array:
        return self.values.copy()

    def transposed_dot(self, a: Array) -> Array:
        return self.values @ a.astype(self.values.dtype)

    def weighted_squares(self, weight: Array) -> Array:
        return self.values**2 @ weight

    def dot(self, w: Array) -> Array:
        return self.values.T @ w.astype(self.values.dtype)

    def gram(self) -> Array:
        return self.values.T @ self.values

    def band(self, width: int) -> Array:
        band, values = np.zeros((len(self.values), width), np.float32), self.values
        unit = values * _inverse_root(np.sum(values**2, axis=1))[:, None]
        for distance in range(1, min(width + 1, len(unit))):
            band[distance:, distance - 1] = np.einsum("ij,ij->i", unit[distance:], unit[:-distance])
        return band

    def loaded(self) -> Self:
        return self

    @property
    def design(self) -> Any:
        return np.ascontiguousarray(self.values, np.float32)
