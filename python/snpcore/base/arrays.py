"""The type of an array, and small helpers on arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from snpcore.base.errors import InputError

type Array = NDArray[Any]


def spread_evenly(items: Array, most: int) -> Array:
    """At most `most` of the items, evenly spaced."""
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).astype(np.intp)]


def mask_of(indices: Array, length: int) -> Array:
    mask = np.zeros(length, bool)
    mask[indices] = True
    return mask


def generator(seed: int, *purpose: int) -> np.random.Generator:
    """Random numbers that depend on the user's seed and on their `purpose` alone."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"the seed must be a whole number, 0 or more, not {seed!r}")
    return np.random.default_rng([seed, *purpose])
