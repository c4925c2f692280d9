"""What every kind of trait offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import polars as pl

from snpcore.base.arrays import Array


@dataclass(frozen=True, eq=False)
class Trait(ABC):
    """One value for each person, NaN where it is unknown.

    Attributes:
        kind: its name in options and results.
        column: the column of a table of samples that holds it.
        measure: the key in `metrics.json` of how well it is predicted.
        output: the column of a table of scores that holds the prediction.
        rint: whether the values are the normal scores of the ones given.
    """

    kind: ClassVar[str]
    column: ClassVar[str]
    dtype: ClassVar[type[pl.DataType]]
    measure: ClassVar[str]
    output: ClassVar[str]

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

    @property
    @abstractmethod
    def upper(self) -> Array:
        """A mask of the cases, or of those above the median. Folds spread them evenly."""

    @abstractmethod
    def regress(self, columns: Array) -> Array:
        """The coefficients of the trait's regression on `columns`, people × k. Every value must be known."""

    @staticmethod
    @abstractmethod
    def expected(linear: Array) -> Array:
        """The expected value of the trait at a linear predictor: the inverse of its regression's link."""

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
