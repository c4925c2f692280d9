"""Solving with a symmetric matrix that is known only by its products. Columns never affect each other."""

from collections.abc import Callable

import numpy as np

from snpcore.base import compute
from snpcore.base.arrays import Array

Operator = Callable[[Array], Array]


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)


def _ratio(top: Array, bottom: Array, where: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=where)


def conjugate_gradients(times: Operator, right: Array, tolerance: float, most: int, label: str) -> Array:
    """The solution for each column of `right`, which stops changing once its residual is small enough."""
    solution, residual, direction = np.zeros_like(right), right.copy(), right.copy()
    size = _dots(right, right)
    goal = tolerance**2 * size
    for _ in compute.progress(range(most), label, most):
        if not (active := size > goal).any():
            break
        image = times(direction)
        step = _ratio(size, _dots(direction, image), active)
        solution += step * direction
        residual -= step * image
        size, previous = _dots(residual, residual), size
        direction = residual + _ratio(size, previous, active) * direction
    return solution


def quadrature(times: Operator, starts: Array, steps: int, label: str) -> tuple[Array, Array]:
    """Nodes and weights, a row for each column v of `starts`, with vᵀf(A)v ≈ Σ weight × f(node) (Lanczos)."""
    size = np.sqrt(_dots(starts, starts))
    current, previous, beta = starts * _ratio(size**0, size, size > 0), np.zeros_like(starts), 0 * size
    tridiagonal = np.zeros((len(size), steps + 1, steps + 1))
    for step in compute.progress(range(steps), label, steps):
        image = times(current) - beta * previous
        alpha = _dots(image, current)
        image -= alpha * current
        beta = np.sqrt(_dots(image, image))
        beta[beta < 1e-4] = 0
        previous, current = current, image * _ratio(beta**0, beta, beta > 0)
        tridiagonal[:, step, step], tridiagonal[:, step + 1, step] = alpha, beta
    nodes, vectors = np.linalg.eigh(tridiagonal[:, :steps, :steps])
    return nodes, (size[:, None] * vectors[:, 0, :]) ** 2
