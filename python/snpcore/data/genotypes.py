"""Genotypes at two bits a call, held in Rust."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from snpcore import _core
from snpcore.base import compute
from snpcore.base.errors import InputError

R = TypeVar("R")

BED_MAGIC = b"\x6c\x1b\x01"
# A block is the unit of progress, of memory and of work for another machine. Its size depends on
# the shape alone, so that sums over blocks are the same wherever they run.
BLOCK_BYTES = 1 << 26
BLOCK_VARIANTS = 1 << 17


class Genotypes:
    """Copies of allele `a1`, samples × variants. Those of a .bed file stay on disk until they are used."""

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
        """From samples × variants of 0, 1 and 2, with NaN or a negative number for a missing call."""
        values = np.asarray(dosages)
        if values.ndim != 2 or values.dtype.kind not in "biuf":
            raise InputError("genotypes must be a table of numbers, samples × variants")
        calls = hard_calls(values)
        if calls is None:
            raise InputError("genotypes must be 0, 1 or 2, with NaN or a negative number for a missing call")
        return cls(_core.Store.from_dosages(calls))

    @classmethod
    def concat(cls, parts: Sequence[Genotypes]) -> Self:
        """The variants of all parts, which hold the same samples in the same order."""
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

    def in_memory(self) -> Self:
        return type(self)(self.store.in_memory())

    def blocks(self) -> list[slice]:
        """Runs of variants that together cover them all, and at least one."""
        step = min(BLOCK_VARIANTS, max(1024, 4 * BLOCK_BYTES // self.n_samples // 1024 * 1024))
        starts = range(0, max(self.n_variants, 1), step)
        return [slice(start, min(start + step, self.n_variants)) for start in starts]

    def map_blocks(self, kernel: Callable[..., R], *shared: Any, label: str | None = None) -> Iterator[R]:
        """`kernel(store, *shared)` of each block, in order."""
        tasks = [(kernel, self.take(block), *shared) for block in self.blocks()]
        return compute.distribute(_on_store, tasks, label)

    def dosages(self) -> NDArray[np.int8]:
        """Samples × variants, with -1 for a missing call."""
        return self.store.dosages().T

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
        """Genotypes in files travel as their paths, so that a worker reads its own range."""
        files = self.store.source_files()
        if files and all(path.exists() for path, _ in files):
            return _reopen, (files, self.store.source_rows(), self.store.source_mask())
        return Genotypes.from_packed, (self.store.packed(), self.n_samples)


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


def _reopen(files: list[tuple[Path, int]], rows: NDArray[np.uint32], mask: NDArray[np.bool_]) -> Genotypes:
    parts = [Genotypes.open_bed(path, len(mask), n_variants) for path, n_variants in files]
    return Genotypes.concat(parts).take(rows, mask)
