"""Null models: a trait's regression on the fixed effects, and what its kind means for a test."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from snpcore import _core
from snpcore.base.arrays import Array
from snpcore.base.regression import expit, logistic_fit
from snpcore.data.products import Matrix

# A measurement farther out than this many standard deviations would buy a rare variant an effect of its own.
FAR_SD = 6.0
# What may be left of a person's own part in their score, over what a slope can bear: about 0.1 over 0.15.
LEAK_SHARE = 0.7
# Half the width of an SVM's tube, in standard deviations of the trait.
TUBE_SD = 0.1
_BATCH_CELLS = 1 << 22


class Estimates(NamedTuple):
    """For some variants: the normal deviate of the p-value, the effect of one unit of x, and its error."""

    z: Array
    effect: Array
    se: Array


@dataclass(frozen=True, eq=False)
class Null(ABC):
    """A trait's regression on the fixed effects among some `people`. The arrays are zero for all others.

    Attributes:
        fitted: each person's expected value, and `residual` the trait less that.
        weight: W, each person's variance up to a common factor.
        basis: B, people × k, which spans the fixed effects and has BᵀWB = I.
    """

    people: Array
    fitted: Array
    residual: Array
    weight: Array
    basis: Array

    @classmethod
    def at(cls, people: Array, values: Array, fitted: Array, weight: Array, fixed: Array) -> Null:
        weight, fixed = weight * people, fixed * people[:, None]
        sizes, axes = np.linalg.eigh((fixed.T * weight) @ fixed)
        kept = sizes > 1e-10 * sizes[-1]
        basis = fixed @ (axes[:, kept] / np.sqrt(sizes[kept]))
        return cls(people, fitted * people, np.where(people, values - fitted, 0), weight, basis)

    @property
    def degrees(self) -> int:
        return max(int(self.people.sum()) - self.basis.shape[1], 1)

    def project(self, responses: Array) -> Array:
        """`responses`, people × any, made orthogonal to the fixed effects as a residual is."""
        return responses - self.weight[:, None] * (self.basis @ (self.basis.T @ responses))

    def adjust(self, x: Matrix) -> Array:
        """Variants × people: each variant less its weighted regression on the fixed effects."""
        rows, basis = x.transposed().astype(np.float32, copy=False), self.basis.astype(np.float32)
        rows -= rows @ (basis * self.weight.astype(np.float32)[:, None]) @ basis.T
        return rows

    @property
    @abstractmethod
    def dispersion(self) -> float:
        """The common factor of the variances."""

    @property
    @abstractmethod
    def target(self) -> Array:
        """What the whole-genome model is fitted to."""

    @abstractmethod
    def refine(self, x: Matrix, slopes: Array, plain: Estimates) -> Estimates:
        """Corrects the `plain` score tests for the tails that this kind of trait has.

        `slopes` is XᵀWB. A z is never made larger for the shape of a tail.
        """

    @abstractmethod
    def scales(self, linear: Array, score: Array, doubt: float) -> Array:
        """(a, b, c) for which a × `linear` + b + c × score is calibrated.

        `linear` is the people's predictor without genotypes. `score` predicts their residual without bias, as
        if each had been left out of a fit in which their own value had the weight `doubt`.
        """

    @abstractmethod
    def margins(self) -> tuple[Array, Array, Array]:
        """The least and the most that an SVM may fit to each person at no loss, and the weight of a loss."""


class LogisticNull(Null):
    @property
    def dispersion(self) -> float:
        return 1.0

    @property
    def target(self) -> Array:
        return self.residual

    def refine(self, x: Matrix, slopes: Array, plain: Estimates) -> Estimates:
        """The saddlepoint of independent statuses for p, and Firth's fit for the effect."""
        risk, residual, basis, slopes, tests = (
            np.ascontiguousarray(values, np.float32)
            for values in (self.fitted, self.residual, self.basis.T, slopes, np.column_stack(plain[:2]))
        )
        step, parts = max(2, _BATCH_CELLS // len(risk)), []
        for start in range(0, len(tests), step):
            own = slice(start, start + step)
            rows = x.take(own).transposed().astype(np.float32, copy=False)
            parts.append(_core.refine_binary(rows, slopes[own], tests[own], risk, residual, basis))
        deviate, effect, widening = np.concatenate(parts).T
        size = np.fmin(abs(plain.z), deviate.clip(0))
        z = np.copysign(size, plain.z)
        fitted = np.isfinite(effect)
        return Estimates(
            z, np.where(fitted, effect, plain.effect), plain.se * np.sqrt(np.where(fitted, widening, 1))
        )

    def scales(self, linear: Array, score: Array, doubt: float) -> Array:
        """The statuses' own regression, as far as their part in the score is surely gone; else the theory."""
        variance, status = score.var(), (self.fitted + self.residual)[self.people]
        theory = _normal_scales(linear, variance, self.weight[self.people].mean())
        columns = np.column_stack([linear, np.ones(len(score)), score])
        seen = logistic_fit(columns, status, [1, 0, 4 / theory[2] ** 2], theory)
        leak = LEAK_SHARE * doubt * self.residual[self.people].var()
        return theory + (seen - theory) * variance**2 / (variance**2 + leak**2 + 1e-300)

    def margins(self) -> tuple[Array, Array, Array]:
        """Squared hinge loss, with the classes balanced."""
        case = self.fitted + self.residual > 0.5
        share = case.sum() / self.people.sum()
        weight = self.people * np.where(case, 0.5 / share, 0.5 / (1 - share))
        return np.where(case, 1, -np.inf), np.where(case, np.inf, -1), weight


class LinearNull(Null):
    @cached_property
    def _cumulants(self) -> _Cumulants:
        return _Cumulants(self.residual[self.people])

    @property
    def dispersion(self) -> float:
        return float(self.residual @ self.residual / self.degrees)

    @property
    def target(self) -> Array:
        values = self.residual
        for _ in range(4):
            reach = FAR_SD * np.sqrt(values @ values / self.degrees)
            values = np.clip(values, -reach, reach)
        return self.project(values[:, None])[:, 0]

    def refine(self, x: Matrix, slopes: Array, plain: Estimates) -> Estimates:
        """The likelihood ratio, and the saddlepoint of people who each draw one of the residuals."""
        share = self.people / self.people.sum()
        mean = x.transposed_dot(share[:, None])[:, 0]
        variance = (x.weighted_squares(share) - mean**2) / x.scale**2
        calls = _call_shares(x.center + mean / x.scale, variance)
        deviate = self._cumulants.deviate(calls * self.people.sum(), plain.z)
        explained = np.minimum(plain.z.astype(float) ** 2 / self.degrees, 1 - 1e-6)
        ratio = np.sqrt(-np.log1p(-explained) / explained)
        size = np.fmin(abs(plain.z), deviate.clip(0))
        z = np.copysign(size * ratio, plain.z)
        return Estimates(z, plain.effect, plain.se * np.sqrt(1 - explained))

    def scales(self, linear: Array, score: Array, doubt: float) -> Array:
        return np.array([1.0, 0.0, 1.0])

    def margins(self) -> tuple[Array, Array, Array]:
        """Squared loss outside a tube."""
        standard = self.target / self.target[self.people].std()
        return standard - TUBE_SD, standard + TUBE_SD, self.people.astype(float)


def _normal_scales(linear: Array, variance: float, weight: float) -> Array:
    """`scales` for a normal score: they keep the mean risk, and the score's covariance with the risk."""
    nodes, chances = np.polynomial.hermite_e.hermegauss(9)
    linear, chances = np.quantile(linear, np.linspace(0.001, 0.999, 500))[:, None], chances / chances.sum()
    share, a, b, c = expit(linear).mean(), 1.0, 0.0, 0.0
    for _ in range(20):
        risk = expit(a * linear + b + c * np.sqrt(variance) * nodes)
        c = 1 / max(float(np.mean(risk * (1 - risk) @ chances)), 0.25 * weight)
        b += np.clip(c * (share - np.mean(risk @ chances)), -1, 1)
        # Noise of variance v flattens a logistic curve by this factor.
        a = np.sqrt(1 + 0.346 * c * c * variance)
    return np.array([a, b, c])


def _call_shares(mean: Array, variance: Array) -> Array:
    """Variants × 3: the shares of 0, 1 and 2 copies that have this mean and come nearest to this variance."""
    mean = np.clip(mean, 1e-6, 2 - 1e-6).astype(float)
    two = np.clip((variance + mean**2 - mean) / 2, np.maximum(mean - 1, 0), mean / 2)
    return np.column_stack([1 - mean + two, mean - 2 * two, two])


class _Cumulants:
    """K(s) = log mean exp(s × residual) of standardised residuals, and two derivatives, from a table."""

    def __init__(self, residuals: Array) -> None:
        ordered = np.sort(residuals - residuals.mean()) / residuals.std()
        # The ends stay as they are, and the bulk is merged into runs.
        ends = np.geomspace(1, len(ordered) / 2, 200).astype(int)
        starts = np.unique(np.concatenate([[0], ends, len(ordered) - ends]))
        sizes = np.diff(starts, append=len(ordered))
        values = np.add.reduceat(ordered, starts) / sizes
        values /= np.sqrt(values**2 @ sizes / len(ordered))
        self.grid = np.sinh(np.linspace(-8, 8, 641)) / 50
        powers = self.grid[:, None] * values + np.log(sizes / len(ordered))
        total = np.logaddexp.reduce(powers, axis=1)
        chances = np.exp(powers - total[:, None])
        first = chances @ values
        second = np.sum(chances * (values - first[:, None]) ** 2, axis=1)
        # K over s²/2 and K' over s are smooth through zero, so they interpolate far better than K and K'.
        s = np.where(self.grid == 0, 1, self.grid)
        self.table = [np.where(self.grid == 0, 1, row) for row in (2 * total / s**2, first / s, second)]

    def _at(self, order: int, s: Array) -> Array:
        inside = np.clip(s, self.grid[0], self.grid[-1])
        smooth = np.interp(inside, self.grid, self.table[order])
        return smooth * (inside * (s - inside / 2), inside, 1)[order]

    def deviate(self, counts: Array, z: Array) -> Array:
        """The deviate with the tail that a score has beyond `z`, for variants × 3 `counts` of each call."""
        g = np.arange(3) - (counts @ np.arange(3) / counts.sum(axis=1))[:, None]
        g *= (np.sign(z) / np.sqrt(np.sum(counts * g * g, axis=1)))[:, None]
        goal = np.abs(z).astype(float)
        low, high = np.log(goal) - 7, np.log(goal) + 3
        for _ in range(14):
            t = np.exp(middle := (low + high) / 2)
            short = np.sum(counts * g * self._at(1, t[:, None] * g), axis=1) < goal
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        with np.errstate(invalid="ignore", divide="ignore"):
            w = np.sqrt(2 * (t * goal - np.sum(counts * self._at(0, t[:, None] * g), axis=1)))
            v = t * np.sqrt(np.sum(counts * g * g * self._at(2, t[:, None] * g), axis=1))
            return np.where(v > 0.01 * w, w + np.log(v / w) / w, w)
