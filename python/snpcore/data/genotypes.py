"""Genotypes, as hard calls of two bits or as dosages of a byte, held in Rust."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from snpcore import _core
from snpcore.base import compute
from snpcore.base.errors import InputError

BED_MAGIC = b"\x6c\x1b\x01"
# A block is the unit of progress, of memory and of work for another machine. Its size depends on
# the shape alone, so that sums over blocks are the same wherever they run.
BLOCK_BYTES = 1 << 26
BLOCK_VARIANTS = 1 << 17
# The byte of a dosage is its copies × ONE_COPY.
ONE_COPY, MISSING_BYTE = 127, 255
# Programs print dosages such as 2.001 and -0.003, which are 2 and 0.
ROUNDING_SLACK = 0.05


@dataclass(frozen=True)
class Moments:
    """Each variant's dosages of `a1` among the samples that are called. Without any, the rest are NaN.

    Attributes:
        called: the number of samples.
        mean: the mean dosage, which is twice the frequency of `a1`.
        variance: the variance of the dosages, with `called` as its divisor.
        uncertain: whether any dosage is not a whole number.
    """

    called: NDArray[np.int64]
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]
    uncertain: NDArray[np.bool_]

    @property
    def info(self) -> NDArray[np.float64]:
        """MaCH's r²: the variance over 2p(1 - p), at most 1. It is 1 for a variant with hard calls only."""
        return self.info_with(0.0)

    def info_with(self, haploid: ArrayLike) -> NDArray[np.float64]:
        """`info` where this share of the samples is haploid, such as men on X, whose variance is double."""
        expected = self.mean * (1 - self.mean / 2) * (1 + np.asarray(haploid))
        share = np.divide(self.variance, expected, out=np.ones_like(self.mean), where=self.uncertain)
        return np.minimum(share, 1)


class Genotypes:
    """Copies of allele `a1`, samples × variants. Those of a file stay on disk until they are used.

    Where they are dosages, `dosages`, `moments` and products use those. Counts, LD and kinship use best
    guesses: the nearest whole numbers, so that an uncertain call is never a missing one.
    """

    def __init__(self, store: _core.Store) -> None:
        self.store = store

    @classmethod
    def open_bed(cls, path: str | PathLike[str], n_samples: int, n_variants: int) -> Self:
        return cls(_core.Store.open_bed(Path(path).absolute(), n_samples, n_variants))

    @classmethod
    def from_packed(cls, rows: NDArray[np.uint8], n_samples: int) -> Self:
        """From the rows of a .bed: variants × ceil(n_samples / 4) bytes."""
        if rows.ndim != 2 or rows.shape[1] != -(-n_samples // 4):
            raise InputError(f"packed rows of shape {rows.shape} do not hold {n_samples} samples")
        return cls(_core.Store.from_packed(np.ascontiguousarray(rows), n_samples))

    @classmethod
    def from_dosages(cls, dosages: ArrayLike) -> Self:
        """From samples × variants of 0 to 2 copies, with NaN or a negative integer for a missing call.

        Whole numbers take two bits each. Otherwise each takes a byte, in steps of 1/127 of a copy.
        """
        values = np.asarray(dosages)
        if values.ndim != 2 or values.dtype.kind not in "biuf":
            raise InputError("genotypes must be a table of numbers, samples × variants")
        if (calls := hard_calls(values)) is not None:
            return cls(_core.Store.from_dosages(calls))
        if out_of_range(values).any():
            raise InputError("genotypes must be from 0 to 2, with NaN or -1 for a missing call")
        steps = np.rint(np.clip(values.T, 0, 2, dtype=np.float32) * ONE_COPY)
        rows = np.where(values.T >= -ROUNDING_SLACK, steps, MISSING_BYTE).astype(np.uint8, order="C")
        return cls(_core.Store.from_dosage_bytes(rows))

    @classmethod
    def concat(cls, parts: Sequence[Genotypes]) -> Self:
        """The variants of all parts, which hold the same samples in the same order. Nothing is copied."""
        return cls(_core.Store.concat([part.store for part in parts]))

    @property
    def n_samples(self) -> int:
        return self.store.n_samples

    @property
    def n_variants(self) -> int:
        return self.store.n_variants

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_samples, self.n_variants

    @property
    def has_dosages(self) -> bool:
        """Whether the source holds more than hard calls. A subset answers as the whole does."""
        return self.store.has_dosages

    def __repr__(self) -> str:
        return f"Genotypes({self.n_samples:,} samples × {self.n_variants:,} variants)"

    def take(self, variants: ArrayLike | slice | None = None, samples: ArrayLike | None = None) -> Self:
        """A view of `variants` (a mask, a slice, or indices in any order) and `samples` (a mask)."""
        store = self.store
        if isinstance(variants, slice):
            span = range(self.n_variants)[variants]
            if span.step != 1:
                return self.take(np.array(span), samples)
            store = store.slice(span.start, max(span.start, span.stop))
        elif variants is not None:
            index = np.asarray(variants)
            if index.dtype == bool and index.shape != (self.n_variants,):
                raise InputError("the mask needs one entry for each variant")
            store = store.take_variants(
                (np.flatnonzero(index) if index.dtype == bool else index).astype("u4")
            )
        if samples is not None:
            mask = np.ascontiguousarray(samples)
            if mask.dtype != bool:
                raise InputError("samples are chosen by a mask of true and false")
            store = store.take_samples(mask)
        return type(self)(store)

    def with_samples(self, order: ArrayLike) -> Self:
        """A view of the samples at these indices, in this order. An index of -1 has only missing calls."""
        return type(self)(self.store.order_samples(np.asarray(order, np.int64).astype(np.uint32)))

    def best_guess(self, threshold: float | None = None) -> Self:
        """A view with hard calls only. With `threshold`, a dosage farther from 0, 1 and 2 is missing."""
        return type(self)(self.store.hard_calls(threshold))

    def doubled(self, samples: ArrayLike) -> Self:
        """A view in which the dosages of `samples` (a mask) count twice, up to two copies."""
        return type(self)(self.store.doubled(np.ascontiguousarray(samples, bool)))

    def in_memory(self) -> Self:
        """A compact copy, decoded once: a byte a dosage, or two bits a call."""
        return type(self)(self.store.in_memory())

    def blocks(self) -> list[slice]:
        """Runs of variants that together cover them all, and at least one."""
        per_byte, unit = (1, 64) if self.has_dosages else (4, 1024)
        step = min(BLOCK_VARIANTS, max(unit, per_byte * BLOCK_BYTES // self.n_samples // unit * unit))
        starts = range(0, max(self.n_variants, 1), step)
        return [slice(start, min(start + step, self.n_variants)) for start in starts]

    def map_blocks[R](self, kernel: Callable[..., R], *shared: Any, label: str | None = None) -> Iterator[R]:
        """`kernel(store, *shared)` of each block, in order."""
        tasks = [(kernel, self.take(block), *shared) for block in self.blocks()]
        return compute.distribute(_on_store, tasks, label)

    def dosages(self) -> NDArray[Any]:
        """Samples × variants: int8 with -1 for a missing call, or with `has_dosages` float32 with NaN.

        Those of a BGEN or .pgen come at the file's own precision, and others in steps of 1/127.
        """
        return (self.store.copies() if self.has_dosages else self.store.dosages()).T

    def moments(self) -> Moments:
        """The number called, the mean, the variance and `info` of each variant."""
        if self.has_dosages:
            sums = np.concatenate(list(self.map_blocks(_dosage_sums, label="summing dosages")))
            called, total, squares, uncertain = sums.T / np.array([[1], [ONE_COPY], [ONE_COPY**2], [1]])
        else:
            none, one, two, _ = self.counts().T.astype(np.float64)
            called, total, squares, uncertain = none + one + two, one + 2 * two, one + 4 * two, 0 * one
        with np.errstate(invalid="ignore"):
            mean = total / called
            variance = np.maximum(squares / called - mean**2, 0)
        return Moments(called.astype(np.int64), mean, variance, uncertain > 0)

    def counts(self) -> NDArray[np.uint32]:
        """Variants × 4: the samples with 0, 1 and 2 copies of `a1`, and those with a missing call."""
        return np.concatenate(list(self.map_blocks(_core.variant_counts, label="counting genotypes")))

    def sample_counts(self) -> NDArray[np.int64]:
        """Samples × 2: heterozygous calls and missing calls."""
        totals = np.zeros((self.n_samples, 2), np.int64)
        for part in self.map_blocks(_core.sample_counts, label="counting calls"):
            totals += part
        return totals

    def write_bed(self, file: BinaryIO) -> None:
        file.write(BED_MAGIC)
        for block in self.blocks():
            file.write(self.take(block).store.packed().data)

    def __reduce__(self) -> tuple[Callable[..., Genotypes], tuple[Any, ...]]:
        """Genotypes in files travel as their paths and their part of any index, for a worker to read."""
        parts, owners = self.store.parts() or ([], None)
        if parts and all(opening[1].exists() for opening, _ in parts):
            return _reopen, (parts, owners if len(parts) > 1 else None, self.has_dosages)
        if self.has_dosages:
            return _from_bytes, (self.store.dosage_bytes(),)
        return Genotypes.from_packed, (self.store.packed(), self.n_samples)


def out_of_range(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Where `values` are neither 0 to 2 copies nor a missing call, which is NaN or a negative integer."""
    return (values > 2 + ROUNDING_SLACK) | ((values < -ROUNDING_SLACK) & (values != np.floor(values)))


def hard_calls(values: NDArray[Any]) -> NDArray[np.int8] | None:
    """`values` as int8 with -1 for missing, or None unless each is 0, 1, 2, NaN or a negative integer."""
    if values.dtype == np.int8:
        return values if values.max(initial=0) <= 2 else None
    calls = np.full_like(values, -1, dtype=np.int8)
    for copies in range(3):
        calls[values == copies] = copies
    rest = values[calls < 0]
    return calls if np.all(np.isnan(rest) | ((rest < 0) & (rest == np.floor(rest)))) else None


def frequency(counts: NDArray[np.uint32]) -> NDArray[np.float64]:
    """The frequency of `a1` from `Genotypes.counts`; NaN where no sample is called."""
    with np.errstate(invalid="ignore"):
        return (0.5 * counts[:, 1] + counts[:, 2]) / (counts[:, 0] + counts[:, 1] + counts[:, 2])


def expected_heterozygous(counts: NDArray[np.uint32]) -> NDArray[np.float64]:
    """The heterozygous calls that each variant would have in Hardy-Weinberg equilibrium."""
    share = np.nan_to_num(frequency(counts))
    return 2 * share * (1 - share) * (counts[:, 0] + counts[:, 1] + counts[:, 2])


def _on_store[R](kernel: Callable[..., R], block: Genotypes, *shared: Any) -> R:
    return kernel(block.store, *shared)


def _dosage_sums(store: _core.Store) -> NDArray[np.uint64]:
    return store.dosage_sums()


def _from_bytes(rows: NDArray[np.uint8]) -> Genotypes:
    return Genotypes(_core.Store.from_dosage_bytes(rows))


def _aligned(value: Any) -> Any:
    """An array that Dask unpickles lies wherever its message had it."""
    return np.require(value, requirements=["C", "A"]) if isinstance(value, np.ndarray) else value


def _reopen(parts: list[Any], owners: NDArray[np.uint32] | None, has_dosages: bool) -> Genotypes:
    stores = []
    for (opener, *arguments), steps in parts:
        store = getattr(_core.Store, opener)(*map(_aligned, arguments))
        for method, argument in steps:
            store = getattr(store, method)(_aligned(argument))
        stores.append(store)
    n_variants = sum(store.n_variants for store in stores)
    if has_dosages:
        # A block of hard calls from a cohort with dosages takes the same kernels wherever it runs.
        stores.append(_core.Store.from_dosage_bytes(np.zeros((1, stores[0].n_samples), np.uint8)))
    order = slice(n_variants) if owners is None else np.argsort(np.argsort(owners, kind="stable"))
    return Genotypes(_core.Store.concat(stores)).take(order)
