"""A trait of cases (1) and controls (0)."""

import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.base.regression import expit, logistic_fit
from snpcore.data.traits.trait import Trait

MIN_CLASS = 10


class Binary(Trait):
    kind, column, dtype, measure, output = "binary", "status", pl.Int8, "auc", "probability"

    @property
    def upper(self) -> Array:
        return self.values == 1

    def regress(self, columns: Array) -> Array:
        return logistic_fit(columns, self.values)

    @staticmethod
    def expected(linear: Array) -> Array:
        return expit(linear)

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
