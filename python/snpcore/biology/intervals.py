"""Which features hold a variant, and which lie nearest. Distances are those of `bedtools closest -d`.

Features have `chrom start end`, 1-based with both ends included, and variants have `chrom pos`.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from snpcore.data.alleles import places

Ints = NDArray[np.int64]

MAX_POSITION = 1 << 38  # chromosomes lie 2^40 apart on the shared coordinate


class Hits(NamedTuple):
    """Pairs of a variant's row and a feature's row, in no fixed order."""

    variant: Ints
    feature: Ints
    distance: Ints


def ranges(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """Every i with each value in range(first[i], last[i])."""
    lengths = last - first
    owner = np.repeat(np.arange(len(first)), lengths)
    return owner, np.arange(len(owner)) + np.repeat(first - np.cumsum(lengths) + lengths, lengths)


def coordinates(variants: pl.DataFrame, features: pl.DataFrame) -> tuple[Ints, Ints, Ints]:
    """The variants' places, and the features' starts and ends, on one line. Unplaced ones are negative."""
    if variants.is_empty() or features.is_empty():
        nowhere = np.full(features.height, -4 * MAX_POSITION)
        return np.full(variants.height, -1), nowhere, nowhere
    spelled = [frame["chrom"].cast(pl.String).fill_null("0") for frame in (features, variants)]
    names = [chrom.unique() for chrom in spelled]
    firsts = places(*(own.to_frame().with_columns(pos=1) for own in names))

    def along(side: int, pos: pl.Series, nowhere: int) -> Ints:
        chromosome = spelled[side].cast(pl.Enum(names[side])).to_physical().to_numpy()
        first, at = firsts[side].fill_null(0).to_numpy()[chromosome], pos.fill_null(0).to_numpy()
        return np.where((first > 0) & (at > 0), first - 1 + at, nowhere)

    start = along(0, features["start"], -4 * MAX_POSITION)
    return along(1, variants["pos"], -1), start, start + (features["end"] - features["start"]).to_numpy()


def holding(variants: pl.DataFrame, features: pl.DataFrame) -> Hits:
    """Every feature that holds each variant."""
    return _holding(*coordinates(variants, features))


def closest(variants: pl.DataFrame, features: pl.DataFrame) -> Hits:
    """Every feature that holds each variant or, if none does, all the nearest on its chromosome."""
    return closest_on_line(*coordinates(variants, features))


def closest_on_line(point: Ints, start: Ints, end: Ints) -> Hits:
    """`closest`, for what `coordinates` gives."""
    inside = _holding(point, start, end)
    outside = point >= 0
    outside[inside.variant] = False
    rows = np.flatnonzero(outside)
    at = point[rows]
    by_end, by_start = np.argsort(end), np.argsort(start)
    ends, starts = end[by_end], start[by_start]
    before = at - np.r_[-4 * MAX_POSITION, ends][np.searchsorted(ends, at)]
    after = np.r_[starts, np.iinfo(np.int64).max][np.searchsorted(starts, at)] - at
    gap = np.minimum(before, after)
    found = [inside]
    for own, edges, order, side in ((before, ends, by_end, -1), (after, starts, by_start, 1)):
        chosen = np.flatnonzero((own == gap) & (gap <= MAX_POSITION))
        edge = at[chosen] + side * gap[chosen]
        owner, index = ranges(np.searchsorted(edges, edge), np.searchsorted(edges, edge, "right"))
        found.append(Hits(rows[chosen[owner]], order[index], gap[chosen[owner]]))
    return Hits(*map(np.concatenate, zip(*found, strict=True)))


def _holding(point: Ints, start: Ints, end: Ints) -> Hits:
    order = np.argsort(point, kind="stable")
    ordered = point[order]
    feature, index = ranges(np.searchsorted(ordered, start), np.searchsorted(ordered, end, "right"))
    return Hits(order[index], feature, np.zeros_like(feature))
