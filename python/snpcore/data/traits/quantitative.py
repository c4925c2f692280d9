"""A measured trait, in its own units."""

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.data.traits.trait import Trait

MIN_PEOPLE = 20


class Quantitative(Trait):
    kind, column, dtype, measure, output = "quantitative", "value", pl.Float64, "r2", "prediction"

    @property
    def upper(self) -> Array:
        return self.values > np.nanmedian(self.values)

    def regress(self, columns: Array) -> Array:
        return np.linalg.lstsq(columns, self.values)[0]

    @staticmethod
    def expected(linear: Array) -> Array:
        return linear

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
