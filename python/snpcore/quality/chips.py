"""People who lack the same variants were typed on another chip. That is no fault of their samples."""

import numpy as np

from snpcore.base.arrays import Array, spread_evenly
from snpcore.data.genotypes import Genotypes

# Fewer people than this who lack the same variants are taken for failed samples.
MIN_CHIP = 5
_MOST_CHIPS = 32
_PATTERN_VARIANTS = 512
_SEEDS = 256
# The correlation of two people's missing calls: 0 if they fail at random, and near 1 on one chip.
_ALIKE = 0.6
# A chip lacks the variants that this share of its people have no call for.
ABSENT = 0.8


def find_chips(calls: Genotypes, incomplete: Array) -> Array:
    """A number from 1 for each group among the `incomplete` people that lacks the same variants, else 0."""
    chip, rows = np.zeros(len(incomplete), np.int8), np.flatnonzero(incomplete)
    if len(rows) < MIN_CHIP:
        return chip
    variants = spread_evenly(np.arange(calls.n_variants), _PATTERN_VARIANTS)
    pattern = (calls.take(variants, incomplete).dosages() < 0).astype(np.float32)
    pattern -= pattern.mean(axis=1, keepdims=True)
    pattern /= np.maximum(np.linalg.norm(pattern, axis=1, keepdims=True), 1e-6)
    for number in range(1, _MOST_CHIPS + 1):
        alike = pattern @ spread_evenly(pattern, _SEEDS).T > _ALIKE
        if alike.sum(axis=0).max(initial=0) < MIN_CHIP:
            break
        group = alike[:, alike.sum(axis=0).argmax()]
        chip[rows[group]] = number
        pattern, rows = pattern[~group], rows[~group]
    return chip


def absent_from(calls: Genotypes, people: Array) -> Array:
    """The variants that the chip of these people lacks."""
    return calls.take(samples=people).counts()[:, 3] >= ABSENT * people.sum()
