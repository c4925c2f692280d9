"""Solving with a symmetric matrix that is known only by its products. Columns never affect each other."""

from collections.abc import Callable

import numpy as np

from snpcore.base import compute
from snpcore.base.arrays import Array

type Operator = Callable[[Array], Array]


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)


def _ratio(top: Array, bottom: Array, where: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=where)


def conjugate_gradients(times: Operator, rough: Operator, right: Array, tolerance: float, most: int) -> Array:
    """The solution for each column of `right`, which stops changing once its residual is small enough.

    `rough` is the preconditioner: about the inverse of `times`, up to a factor.
    """
    solution, residual = np.zeros_like(right), right.copy()
    direction = rough(residual)
    size = _dots(residual, direction)
    goal = tolerance**2 * size
    for _ in compute.progress(range(most), "mixed model", most):
        if not (active := size > goal).any():
            break
        image = times(direction)
        step = _ratio(size, _dots(direction, image), active)
        solution += step * direction
        residual -= step * image
        eased = rough(residual)
        size, previous = _dots(residual, eased), size
        direction = eased + _ratio(size, previous, active) * direction
    return solution
