"""A measured trait, in its own units."""

from dataclasses import replace
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from snpcore.base import metrics
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.data.regressions import Linear
from snpcore.data.traits.nulls import LinearNull
from snpcore.data.traits.trait import Trait

MIN_PEOPLE = 20


def _explained(r: float) -> float:
    """R². A score that points the wrong way, as pooled folds without signal tend to, explains nothing."""
    return max(r, 0.0) ** 2


class Quantitative(Trait):
    kind, column, dtype, measure, output = "quantitative", "value", pl.Float64, "r2", "prediction"
    measure_name = "R²"
    null_kind, growth_power = LinearNull, 1.0

    def normal_scores(self) -> Self:
        """Blom's scores, Φ⁻¹((rank − 3/8) / (n + 1/4)). Ties share their mean rank."""
        known, scores = self.known, self.values.astype(np.float64)
        shares = (pl.Series(scores[known]).rank() - 3 / 8) / (int(known.sum()) + 1 / 4)
        scores[known] = list(map(NormalDist().inv_cdf, shares))
        return replace(self, values=scores, rint=True)

    @property
    def upper(self) -> Array:
        return self.values > np.nanmedian(self.values)

    def variant_model(self, fixed: Array) -> Linear:
        return Linear.of(self.values, fixed)

    def regress(self, columns: Array, penalty: ArrayLike = 0.0) -> Array:
        ridge = np.eye(columns.shape[1]) * np.sqrt(np.asarray(penalty))
        return np.linalg.lstsq(np.vstack([columns, ridge]), np.append(self.values, np.zeros(len(ridge))))[0]

    @staticmethod
    def expected(linear: Array) -> Array:
        return linear

    @staticmethod
    def link(expected: float) -> float:
        return expected

    @staticmethod
    def slope(linear: Array) -> Array:
        return np.ones(len(linear))

    @staticmethod
    def prevalence_shift(mean: float, prevalence: float | None) -> float:
        if prevalence is not None:
            raise InputError("--prevalence is a share of cases, and this trait is quantitative; leave it out")
        return 0.0

    @staticmethod
    def dispersion(residual: Array, fitted: int) -> float:
        return float(residual @ residual) / max(len(residual) - fitted, 1)

    def accuracy(self, score: Array) -> float:
        return _explained(metrics.correlation(self.values, score)[0])

    def interval(self, score: Array, error: metrics.Error) -> tuple[float, float]:
        r, influence = metrics.correlation(self.values, score)
        low, high = metrics.correlation_interval(r, error(influence), len(self))
        return _explained(low), _explained(high)

    def gain(self, score: Array, plain: Array, error: metrics.Error) -> tuple[float, float, float]:
        """The error is taken on r and then squared, as that of R² itself vanishes at 0."""
        (r, own), (base, other) = (metrics.correlation(self.values, values) for values in (score, plain))
        se = error(own - other * (base / max(r, base) if base > 0 else 0))
        low, high = metrics.correlation_interval(r, se, len(self))
        least = _explained(base)
        return _explained(r) - least, _explained(low) - least, _explained(high) - least

    def calibration(self, expected: Array) -> dict[str, Any]:
        y = self.values
        slope = metrics.correlation(y, expected)[0] * y.std() / (expected.std() or 1)
        return {
            "rmse": float(np.sqrt(np.mean((y - expected) ** 2))),
            "slope": float(slope),
            "intercept": float(y.mean() - slope * expected.mean()),
            "bins": metrics.calibration_bins(y, expected),
        }

    def groups(self) -> dict[str, Array]:
        return {"people": self.known}

    def counts(self) -> dict[str, int]:
        return {"n": int(self.known.sum())}

    def describe(self) -> str:
        return f"{self.known.sum():,} people"

    def check(self, when: str) -> None:
        if self.known.sum() < MIN_PEOPLE:
            raise InputError(f"{when} {self.describe()} with a value; a study needs at least {MIN_PEOPLE}")
        if np.nanmin(self.values) == np.nanmax(self.values):
            raise InputError(f"{when} one value of {self.name} for everyone; a trait must vary")
