"""Pairs of variants in linkage disequilibrium within a window."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snpcore import _core
from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.genome import UNPLACED, GenomeMap
from snpcore.data.genotypes import Genotypes
from snpcore.data.layout import UNKNOWN, Layout

MAX_WINDOW_KB = 1e9
# The window on a chromosome whose positions only number its variants.
PLACEHOLDER_WINDOW = 500
TOO_MANY = "too many pairs in LD to hold: raise the r2 threshold or narrow the window"
_BYTES_AN_EDGE = 160


class Edges(NamedTuple):
    """Edge k joins variants `a[k]` < `b[k]`."""

    a: NDArray[np.uint32]
    b: NDArray[np.uint32]
    r2: NDArray[np.float64]

    def take(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> Edges:
        return Edges(self.a[which], self.b[which], self.r2[which])

    @staticmethod
    def join(parts: list[Edges]) -> Edges:
        return Edges(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def check_settings(window_kb: float, min_r2: float) -> None:
    if not 0 <= window_kb <= MAX_WINDOW_KB:
        raise InputError(f"the window must be from 0 to {MAX_WINDOW_KB:,.0f} kb, not {window_kb}")
    if not 0 <= min_r2 <= 1:
        raise InputError(f"r2 must be from 0 to 1, not {min_r2}")


def window_starts(coordinate: NDArray[np.int64], window_kb: float) -> NDArray[np.uint32]:
    """For each of some sorted genome coordinates, the first that is at most `window_kb` before it."""
    return np.searchsorted(coordinate, coordinate - int(window_kb * 1000 + 1e-6)).astype(np.uint32)


def on_placeholder_map(genome: GenomeMap) -> NDArray[np.bool_]:
    """The variants of a sorted map whose chromosome has most neighbours within 1 bp of each other."""
    crowded = np.bincount(genome.chromosome[1:][np.diff(genome.pos) <= 1], minlength=len(genome.names))
    return (2 * crowded > np.bincount(genome.chromosome, minlength=len(genome.names)))[genome.chromosome]


def layout_of(genome: GenomeMap, names: Sequence[str] = ()) -> Layout:
    """The layout of a sorted map, whose chromosomes are numbered as in `names` as far as those go."""
    number = {name: at for at, name in enumerate(dict.fromkeys([*names, *genome.names]))}
    numbers = np.array([UNKNOWN if name in UNPLACED else number[name] for name in genome.names], np.int32)
    mapped = genome.placed.copy()
    mapped[genome.placed] = ~on_placeholder_map(genome.take(genome.placed))
    return Layout(numbers[genome.chromosome], genome.pos, genome.placed, mapped)


def _block_edges(
    genotypes: Genotypes, starts: NDArray[np.uint32], first: int, offset: int, min_r2: float, most: int
) -> Edges:
    a, b, r2 = _core.ld_edges(genotypes.store, starts, first, min_r2, most)
    return Edges(a + np.uint32(offset), b + np.uint32(offset), r2)


def most_edges() -> int:
    """As many edges as the memory budget allows."""
    return compute.memory_budget() // _BYTES_AN_EDGE


def edges_by_block(
    genotypes: Genotypes, starts: NDArray[np.uint32], min_r2: float
) -> Iterator[tuple[Edges, int]]:
    """The edges that end in each block, with the first variant that a later block can still reach."""
    blocks, tasks = genotypes.blocks(), []
    reach = [int(starts[block.start]) if len(starts) else 0 for block in blocks] + [len(starts)]
    for block, offset in zip(blocks, reach, strict=False):
        span = slice(offset, block.stop)
        local = np.maximum(starts[span], offset) - np.uint32(offset)
        tasks.append((genotypes.take(span), local, block.start - offset, offset, min_r2, most_edges()))
    return zip(compute.distribute(_block_edges, tasks, "linkage disequilibrium"), reach[1:], strict=True)
