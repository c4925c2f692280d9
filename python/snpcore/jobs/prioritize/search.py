"""The random search with a shrinking step that Du et al. (2021) print as their random walk."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from snpcore.base.arrays import Array, generator
from snpcore.base.errors import InputError


class Minimum(NamedTuple):
    """The best point, its value, the calls of the function, and whether the step fell below tolerance."""

    x: Array
    value: float
    evaluations: int
    converged: bool


def random_search(
    function: Callable[[Array], float],
    start: ArrayLike,
    step: float = 1.0,
    tolerance: float = 1e-6,
    patience: int = 50,
    *,
    max_evaluations: int = 100_000,
    seed: int = 1,
) -> Minimum:
    """A local minimum of `function`, found without gradients.

    From the best point so far, it tries a point `step` away in a random direction and moves there if the
    value is lower. After `patience` failures in a row it stops if `step` is under `tolerance`, and else
    halves it. A value of NaN is worse than any other.
    """
    x = np.atleast_1d(np.array(start, np.float64))
    if x.ndim != 1 or not len(x) or not np.isfinite(x).all():
        raise InputError("the start of a search must be one or more finite numbers")
    if not (0 < step < np.inf and tolerance > 0 and patience >= 1 and max_evaluations >= 1):
        raise InputError("step, tolerance, patience and max_evaluations must be above 0")
    rng = generator(seed)
    best, failures = float(function(x.copy())), 0
    for evaluations in range(2, max_evaluations + 1):
        direction = rng.uniform(-1, 1, len(x))
        trial = x + step * direction / np.linalg.norm(direction)
        value = float(function(trial.copy()))
        if value < best or (np.isnan(best) and not np.isnan(value)):
            x, best, failures = trial, value, 0
        elif (failures := failures + 1) == patience:
            if step < tolerance:
                return Minimum(x, best, evaluations, True)
            step, failures = step / 2, 0
    return Minimum(x, best, max_evaluations, False)
