"""The highest-scoring variants of many rankings at once, gathered block by block."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from snpcore import _core
from snpcore.base.arrays import Array
from snpcore.data.products import Matrix, map_blocks


class Top(NamedTuple):
    """For each ranking (a row), its best variants and their scores, best first. Ties go to the earlier."""

    index: Array  # type: ignore[assignment]
    score: Array

    @staticmethod
    def of(scores: Array, most: int, run: int = 1) -> Top:
        """From variants × rankings, by magnitude. Only the best of each `run` neighbours competes."""
        index = _core.largest(np.ascontiguousarray(scores), min(most, len(scores)), run).astype(np.intp)
        return Top(index, np.abs(np.take_along_axis(scores.T, index, axis=1)))


def merge_tops(x: Matrix, parts: Iterator[Top], most: int) -> Top:
    """The best of the `parts`, one for each block of `x`, numbered as in `x`."""
    best = next(parts)
    for block, part in zip(x.blocks()[1:], parts, strict=True):
        index = np.hstack([best.index, part.index + block.start])
        joint = Top.of(np.hstack([best.score, part.score]).T, most)
        best = Top(np.take_along_axis(index, joint.index, axis=1), joint.score)
    return best


def _strongest_block(x: Matrix, residuals: Array, most: int, run: int) -> Top:
    return Top.of(x.transposed_dot(residuals), most, run if x.shape[1] >= run * most else 1)


def strongest(x: Matrix, residuals: Array, most: int, run: int = 1, label: str | None = None) -> Top:
    """For each column r of `residuals`, the variants of largest |xᵀr|.

    With `run`, only the best of each so many neighbours competes, so that one peak cannot fill the list.
    """
    return merge_tops(x, map_blocks(x, _strongest_block, residuals, most, run, label=label), most)
