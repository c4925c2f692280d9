"""What every kind of trait offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from snpcore.base.arrays import Array
from snpcore.base.metrics import Error
from snpcore.base.stats import Z_95
from snpcore.data.regressions import VariantModel
from snpcore.data.traits.nulls import Null


@dataclass(frozen=True)
class Summary:
    """What a model keeps of its trait. `mean` is that of its training people, or their share of cases."""

    name: str
    kind: type[Trait]
    mean: float
    rint: bool = False


@dataclass(frozen=True, eq=False)
class Trait(ABC):
    """One value for each person, NaN where it is unknown.

    Attributes:
        kind: its name in options and results.
        column: the column of a table of samples that holds it.
        measure: the key in `metrics.json` of how well it is predicted, and `measure_name` its name in text.
        output: the column of a table of scores that holds the prediction.
        threshold_keys: the keys of `at_threshold`.
        null_kind: its null model.
        growth_power: the power of the variance explained that the `measure`'s gain goes with.
        rint: whether the values are the normal scores of the ones given.
    """

    kind: ClassVar[str]
    column: ClassVar[str]
    dtype: ClassVar[type[pl.DataType]]
    measure: ClassVar[str]
    measure_name: ClassVar[str]
    output: ClassVar[str]
    threshold_keys: ClassVar[tuple[str, ...]] = ()
    null_kind: ClassVar[type[Null]]
    growth_power: ClassVar[float]

    values: Array
    name: str = "trait"
    rint: bool = False

    @classmethod
    def of(cls, cells: pl.Series, name: str) -> Self:
        return cls(cells.cast(pl.Float64).to_numpy(), name)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def known(self) -> Array:
        """A mask of the people who have a value."""
        return ~np.isnan(self.values)

    def take(self, people: Array) -> Self:
        return replace(self, values=self.values[people])

    def series(self) -> pl.Series:
        """The values as a table of samples holds them."""
        return pl.Series(self.column, self.values, nan_to_null=True).cast(self.dtype)

    def summary(self) -> Summary:
        return Summary(self.name, type(self), float(np.nanmean(self.values)), self.rint)

    def null_model(self, fixed: Array, people: Array) -> Null:
        """The regression on the `fixed` effects among the `people` of a mask, whose values are known."""
        linear = fixed @ self.take(people).regress(fixed[people])
        return self.null_kind.at(people, self.values, self.expected(linear), self.slope(linear), fixed)

    def liability_factor(self, prevalence: float | None) -> float | None:
        """What puts a heritability on the scale of a liability, if there is one, and a `prevalence`."""
        return None

    def normal_scores(self) -> Self:
        """A measurement as its normal scores. Any other trait stays as it is."""
        return self

    @property
    @abstractmethod
    def upper(self) -> Array:
        """A mask of the cases, or of those above the median. Folds spread them evenly."""

    @abstractmethod
    def variant_model(self, fixed: Array) -> VariantModel:
        """Its regression on `fixed` and one variant at a time. Every value must be known."""

    @abstractmethod
    def regress(self, columns: Array, penalty: ArrayLike = 0.0) -> Array:
        """The coefficients of the trait's regression on `columns`, people × k, each with a ridge `penalty`.

        Here and in the measures, every value must be known.
        """

    @staticmethod
    @abstractmethod
    def expected(linear: Array) -> Array:
        """The expected value of the trait at a linear predictor: the inverse of its regression's link."""

    @staticmethod
    @abstractmethod
    def link(expected: float) -> float:
        """The linear predictor at which the trait has this expected value."""

    @staticmethod
    @abstractmethod
    def slope(linear: Array) -> Array:
        """The derivative of `expected`."""

    @staticmethod
    @abstractmethod
    def prevalence_shift(mean: float, prevalence: float | None) -> float:
        """What a linear predictor that was fitted at this `mean` gains where cases have this `prevalence`."""

    @staticmethod
    @abstractmethod
    def dispersion(residual: Array, fitted: int) -> float:
        """The trait's variance over `slope`, from the `residual` of a regression on so many columns."""

    @staticmethod
    def effect(beta: float, se: float) -> dict[str, Any]:
        """A coefficient of the trait's regression with its 95% interval, as `metrics.json` reports it."""
        return {"beta": beta, "se": se, "beta_ci": [beta - Z_95 * se, beta + Z_95 * se]}

    @abstractmethod
    def accuracy(self, score: Array) -> float:
        """The `measure` of a score: its AUC, or its squared correlation (0 if that is negative)."""

    @abstractmethod
    def interval(self, score: Array, error: Error) -> tuple[float, float]:
        """The 95% interval of `accuracy`."""

    @abstractmethod
    def gain(self, score: Array, plain: Array, error: Error) -> tuple[float, float, float]:
        """How far the `accuracy` of `score` is above that of `plain`, and the 95% interval of that."""

    def measures(self, score: Array, plain: Array, error: Error) -> dict[str, Any]:
        """The accuracy of a score and its gain over the `plain` score of covariates, under their keys."""
        key, (gain, *bounds) = self.measure, self.gain(score, plain, error)
        return {
            key: self.accuracy(score),
            f"{key}_ci": list(self.interval(score, error)),
            f"{key}_covariates": self.accuracy(plain),
            f"{key}_gain": gain,
            f"{key}_gain_ci": bounds,
        }

    def at_threshold(self, score: Array) -> dict[str, Any]:
        """The measures of calling everyone above a score of 0 a case, for a trait that has cases."""
        return {}

    @abstractmethod
    def calibration(self, expected: Array) -> dict[str, Any]:
        """The error of predictions, the `slope` and `intercept` of the trait on them, and their `bins`."""

    @abstractmethod
    def groups(self) -> dict[str, Array]:
        """Masks of the people whom QC counts apart, by their plural name."""

    @abstractmethod
    def counts(self) -> dict[str, int]:
        """The numbers of people, under their keys in `metrics.json`."""

    @abstractmethod
    def describe(self) -> str:
        """Such as "120 cases and 300 controls"."""

    @abstractmethod
    def check(self, when: str) -> None:
        """Refuses too few people for a study. `when` begins the message, as in "QC leaves"."""
