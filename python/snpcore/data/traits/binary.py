"""A trait of cases (1) and controls (0)."""

from math import exp
from statistics import NormalDist
from typing import Any

import polars as pl
from numpy.typing import ArrayLike

from snpcore.base import metrics
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.base.regression import expit, logistic_fit
from snpcore.base.stats import Z_95
from snpcore.data.regressions import Logistic
from snpcore.data.traits.nulls import LogisticNull
from snpcore.data.traits.trait import Trait

MIN_CLASS = 10
_MOST_LOG_ODDS = 700  # beyond it, odds overflow


class Binary(Trait):
    kind, column, dtype, measure, output = "binary", "status", pl.Int8, "auc", "probability"
    measure_name = "AUC"
    threshold_keys = ("mcc", "mcc_ci", "dor", "dor_ci", "sensitivity", "specificity", "confusion")
    null_kind, growth_power = LogisticNull, 0.5

    def liability_factor(self, prevalence: float | None) -> float | None:
        """That of Lee et al. (2011), which allows for cases being commoner in the study than outside it."""
        if prevalence is None:
            return None
        share, normal = self.summary().mean, NormalDist()
        return (prevalence * (1 - prevalence) / normal.pdf(normal.inv_cdf(prevalence))) ** 2 / (
            share * (1 - share)
        )

    @property
    def upper(self) -> Array:
        return self.values == 1

    def variant_model(self, fixed: Array) -> Logistic:
        return Logistic.of(self.values, fixed)

    def regress(self, columns: Array, penalty: ArrayLike = 0.0) -> Array:
        return logistic_fit(columns, self.values, penalty)

    @staticmethod
    def expected(linear: Array) -> Array:
        return expit(linear)

    @staticmethod
    def link(expected: float) -> float:
        return float(metrics.logit(expected))

    @staticmethod
    def slope(linear: Array) -> Array:
        return expit(linear) * expit(-linear)

    @staticmethod
    def prevalence_shift(mean: float, prevalence: float | None) -> float:
        if prevalence is None:
            return 0.0
        if not 0 < prevalence < 1:
            raise InputError(f"prevalence must be a share between 0 and 1, such as 0.05, not {prevalence}")
        return Binary.link(prevalence) - Binary.link(mean)

    @staticmethod
    def dispersion(residual: Array, fitted: int) -> float:
        return 1.0

    @staticmethod
    def effect(beta: float, se: float) -> dict[str, Any]:
        plain = Trait.effect(beta, se)
        ratio, *bounds = (exp(min(value, _MOST_LOG_ODDS)) for value in (beta, *plain["beta_ci"]))
        return plain | {"odds_ratio": ratio, "odds_ratio_ci": bounds}

    def accuracy(self, score: Array) -> float:
        return metrics.auc(self.values, score)

    def interval(self, score: Array, error: metrics.Error) -> tuple[float, float]:
        se, cases = error(metrics.auc_influence(self.values, score)), int(self.values.sum())
        return metrics.auc_interval(self.accuracy(score), se, cases, len(self) - cases)

    def gain(self, score: Array, plain: Array, error: metrics.Error) -> tuple[float, float, float]:
        # Pooled over folds, a model with nothing to learn from scores a little under chance.
        gain = self.accuracy(score) - max(self.accuracy(plain), 0.5)
        own, other = (metrics.auc_influence(self.values, values) for values in (score, plain))
        reach = Z_95 * error(own - other)
        return gain, gain - reach, gain + reach

    def at_threshold(self, score: Array) -> dict[str, Any]:
        return metrics.Confusion.of(self.values, score > 0).summary()

    def calibration(self, expected: Array) -> dict[str, Any]:
        return metrics.calibration(self.values, expected)

    def groups(self) -> dict[str, Array]:
        return {"cases": self.values == 1, "controls": self.values == 0}

    def counts(self) -> dict[str, int]:
        sizes = {f"n_{name}": int(mask.sum()) for name, mask in self.groups().items()}
        return {"n": sum(sizes.values()), **sizes}

    def describe(self) -> str:
        return " and ".join(f"{mask.sum():,} {name}" for name, mask in self.groups().items())

    def check(self, when: str) -> None:
        if min(self.counts().values()) < MIN_CLASS:
            raise InputError(f"{when} {self.describe()}; a study needs at least {MIN_CLASS} of each")
