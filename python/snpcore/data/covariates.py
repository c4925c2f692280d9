"""Covariates, numbers and categories alike, as the columns of a design matrix."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError

log = logging.getLogger("snpcore")

MAX_COLUMNS = 500


@dataclass(frozen=True)
class Term:
    """A covariate, or whether it has a `level`, as (value − `mean`) / `sd`. Missing is the mean."""

    name: str
    level: str | None
    mean: float
    sd: float

    def __str__(self) -> str:
        return self.name if self.level is None else f"{self.name}={self.level}"


def _as_levels(column: pl.Series) -> pl.Series:
    """Text in one case, with 1.0 as 1: a file whose levels all look like numbers is read as numbers."""
    return column.cast(pl.String).str.replace(r"^(-?\d+)\.0$", "$1").str.to_lowercase()


def _values(column: pl.Series, level: str | None) -> Array:
    if level is not None:
        return (_as_levels(column) == level).cast(pl.Float64).to_numpy()
    numbers = column.cast(pl.Float64, strict=False)
    if len(text := column.filter(numbers.is_null() & column.is_not_null())):
        raise InputError(
            f"covariate {column.name} was a number when the model was fitted, but has {text[0]!r} here"
        )
    return numbers.to_numpy()


@dataclass(frozen=True)
class Encoder:
    """The columns that a table of covariates gives. It is fitted without the status."""

    terms: tuple[Term, ...] = ()

    @classmethod
    def fit(cls, frame: pl.DataFrame | None, optional: Collection[str] = ()) -> Self:
        """Leaves out, and names, whatever is constant or follows from the columns before it.

        Columns that the user did not give are `optional`, and go without a word.
        """
        if frame is None:
            return cls()
        candidates = [(column, level) for column in frame for level in _levels(column)]
        if len(candidates) > min(MAX_COLUMNS, frame.height // 2):
            raise InputError(
                f"the covariates give {len(candidates):,} columns, too many for {frame.height:,} people; "
                "choose some with --covar-name"
            )
        terms, basis = [], np.empty((frame.height, 0))
        for column, level in candidates:
            values, say = _values(column, level), log.debug if column.name in optional else log.warning
            seen = values[np.isfinite(values)]
            if len(seen) == 0 or np.ptp(seen) == 0:
                say(f"Covariate {column.name} is left out: it does not vary.")
                continue
            term = Term(column.name, level, float(seen.mean()), float(seen.std()))
            standard = cls((term,)).transform(frame)[:, 0]
            new = standard - basis @ (basis.T @ standard)
            if new @ new < 1e-8 * (standard @ standard):
                say(f"Covariate {term} is left out: it follows from the others.")
                continue
            terms.append(term)
            basis = np.column_stack([basis, new / np.linalg.norm(new)])
        return cls(tuple(terms))

    @property
    def names(self) -> list[str]:
        """The covariates in use."""
        return list(dict.fromkeys(term.name for term in self.terms))

    def transform(self, frame: pl.DataFrame) -> Array:
        """People × terms. Names match in any letter case, and an absent covariate is missing."""
        by_name = {column.name.lower(): column for column in frame} | {
            column.name: column for column in frame
        }
        design = np.zeros((frame.height, len(self.terms)))
        for index, term in enumerate(self.terms):
            if (column := by_name.get(term.name, by_name.get(term.name.lower()))) is not None:
                standard = (_values(column, term.level) - term.mean) / term.sd
                design[:, index] = np.where(np.isfinite(standard), standard, 0)
        return design


def _levels(column: pl.Series) -> list[str | None]:
    """None for a number; for a category, each level but the commonest."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return [None]
    counts = _as_levels(column).drop_nulls().rename("level").value_counts()
    if counts.height > max(10, len(column) // 5):
        log.warning(
            f"Covariate {column.name} is left out: with {counts.height:,} levels it looks like an id."
        )
        return []
    ordered = counts.sort("count", "level", descending=[True, False])["level"].to_list()
    return ordered[1:] or ordered or [""]
