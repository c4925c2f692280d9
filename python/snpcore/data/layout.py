"""Where some variants lie, as the statistics need it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from snpcore.base.arrays import Array

UNKNOWN = -1
# Tests leave out one group at a time. Up to this many chromosomes each is a group; scaffolds share them.
MAX_GROUPS = 32


@dataclass(frozen=True, eq=False)
class Layout:
    """Variants in genome order, the unplaced ones last.

    Attributes:
        chromosome: a number, or `UNKNOWN`.
        pos: base pairs, where the variant is `mapped`.
        placed: whether it has a place in the order.
        mapped: whether its position is also a distance, and does not merely number it.
    """

    chromosome: Array
    pos: Array
    placed: Array
    mapped: Array

    @classmethod
    def unplaced(cls, chromosome: Array) -> Self:
        nowhere = np.zeros(len(chromosome), bool)
        return cls(chromosome, np.zeros(len(chromosome), np.int64), nowhere, nowhere)

    def __len__(self) -> int:
        return len(self.chromosome)

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.chromosome[rows], self.pos[rows], self.placed[rows], self.mapped[rows])

    @property
    def group(self) -> Array:
        """From 0 to `MAX_GROUPS`, which stands for an unknown chromosome."""
        return np.where(self.chromosome == UNKNOWN, MAX_GROUPS, self.chromosome % MAX_GROUPS).astype(np.int8)
