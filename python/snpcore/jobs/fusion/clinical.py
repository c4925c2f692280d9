"""Clinical data as features: numbers and categories, scaled to [0, 1]."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from snpcore.base.errors import InputError
from snpcore.data.codes import USUAL_CODES
from snpcore.io.covariates import typed_column
from snpcore.io.tables import Table, read_table, shown
from snpcore.jobs.fusion.mkl import is_named
from snpcore.jobs.fusion.solver import Matrix
from snpcore.options.fusion import Clinic

MOST_LEVELS = 200
_WHOLE = re.compile(r"^(-?\d+)\.0+$")


def as_levels(column: pl.Series) -> pl.Series:
    """A column as the names of categories, in which `2.0` is `2` and letter case does not count."""
    text = column.cast(pl.String)
    cells = text.unique().drop_nulls().to_list()
    levels = [_WHOLE.sub(r"\1", unicodedata.normalize("NFC", cell.strip().lower())) for cell in cells]
    return text if levels == cells else text.replace(cells, levels)


@dataclass(frozen=True)
class Variable:
    """A number, or a category if it has `levels`. `means` stand in for its features where it is missing.

    `signed` says that a number took negative whole values, so that -9 is a value and not PLINK's missing.
    """

    name: str
    means: list[float]
    levels: list[str] | None = None
    low: float = 0.0
    high: float = 1.0
    signed: bool = False

    @classmethod
    def learn(cls, column: pl.Series) -> Self:
        present = column.drop_nulls()
        if column.dtype != pl.String:
            values = present.to_numpy()
            low, high = float(values.min()), float(values.max())
            signed = bool(np.any((values < 0) & (values == np.round(values))))
            return cls(column.name, [(float(values.mean()) - low) / (high - low)], None, low, high, signed)
        counts = sorted(present.value_counts(name="\0").rows())
        if len(counts) > MOST_LEVELS:
            raise InputError(f"{column.name} has {len(counts):,} categories, over the limit of {MOST_LEVELS}")
        shares = [count / len(present) for _, count in counts]
        return cls(column.name, shares[len(counts) == 2 :], [level for level, _ in counts])

    @property
    def features(self) -> list[str]:
        """A number is one feature, and so is a category of two levels. Any other has one for each level."""
        return (
            [f"{self.name}={level}" for level in self.levels[-len(self.means) :]]
            if self.levels
            else [self.name]
        )

    def read(self, table: Table) -> pl.Series:
        """This variable in a table of new people, read as it was in training whatever their values are."""
        column = table.require(self.name)
        if self.levels:
            cells = table.frame[column]
            return cells.zip_with(as_levels(cells).is_in(self.levels), table.text(column)).alias(self.name)
        numbers = table.numbers(column).alias(self.name)
        codes = {float(code) for code in USUAL_CODES if not self.low <= code <= self.high}
        return numbers.replace(list(codes - {-9.0} if self.signed else codes | {-9.0}), None)

    def encode(self, column: pl.Series) -> Matrix:
        """People × features. A level that was not seen in training counts as missing."""
        if self.levels:
            codes = as_levels(column).cast(pl.Enum(self.levels), strict=False).to_physical().to_numpy()
            values = (codes[:, None] == np.arange(len(self.levels))[-len(self.means) :]).astype(float)
            return np.where(np.isnan(codes)[:, None], self.means, values)
        if column.dtype == pl.String:
            column = self.read(read_table(column.to_frame(), name="clinical data"))
        scaled = (column.cast(pl.Float64).to_numpy()[:, None] - self.low) / (self.high - self.low)
        return np.where(np.isnan(scaled), self.means, scaled.clip(0, 1))


def complete_enough(frame: pl.DataFrame, max_missing: float) -> tuple[list[str], NDArray[np.bool_]]:
    """The variables with at most `max_missing` of their values missing, and then the people likewise."""
    if not 0 <= max_missing <= 1:
        raise InputError(f"the most that may be missing is a share from 0 to 1, not {max_missing}")
    kept = [column.name for column in frame if column.null_count() <= max_missing * len(frame) + 1e-9]
    gaps = sum((frame[name].is_null().to_numpy() for name in kept), np.zeros(len(frame)))
    return kept, gaps <= max_missing * len(kept) + 1e-9


class ClinicalEncoder(TransformerMixin, BaseEstimator):
    """Numbers and categories as features in [0, 1] (Zhang et al. 2013).

    `X` is a polars or pandas frame, a dict of columns, or an array of numbers with NaN for missing. Text is
    a category unless it spells numbers. `fit` drops variables that are constant or too often missing. A
    number is scaled by its training range and held within it; a category becomes indicators. What is
    still missing takes the training mean. A transformer cannot drop rows, so `complete` says which to drop.

    Parameters
    ----------
    max_missing
        The share of missing values above which a variable, or in `complete` a person, is dropped.
    categorical
        Columns of numbers that are codes for categories.

    Attributes
    ----------
    variables_, dropped_
        The variables that are used, and for each of the others the reason.
    """

    def __init__(self, max_missing: float = Clinic.max_missing, categorical: Sequence[str] = ()) -> None:
        self.max_missing = max_missing
        self.categorical = categorical

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = self._typed(self._frame(X, reset=True))
        kept, _ = complete_enough(frame, self.max_missing)
        self.dropped_ = {name: "missing" for name in frame.columns if name not in kept}
        self.dropped_ |= {name: "constant" for name in kept if frame[name].drop_nulls().n_unique() < 2}
        self.variables_ = [Variable.learn(column) for column in frame if column.name not in self.dropped_]
        return self

    def transform(self, X: Any) -> Matrix:
        """People × features. Columns are found by name."""
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        if absent := [variable.name for variable in self.variables_ if variable.name not in frame]:
            raise InputError(f"the clinical data lack {shown(absent)}")
        parts = [variable.encode(frame[variable.name]) for variable in self.variables_]
        return np.hstack([np.zeros((len(frame), 0)), *parts])

    def complete(self, X: Any) -> NDArray[np.bool_]:
        """Which people have few enough values missing, among the variables that have few enough missing."""
        return complete_enough(self._typed(_as_frame(X)), self.max_missing)[1]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([name for variable in self.variables_ for name in variable.features], object)

    def _frame(self, X: Any, reset: bool) -> pl.DataFrame:
        if not (hasattr(X, "columns") or is_named(X)):
            X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=reset)
        frame = _as_frame(X)
        if reset:
            self.n_features_in_ = frame.width
        return frame

    def _typed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Each column as floats, or as the names of its levels."""
        if unknown := [name for name in self.categorical if name not in frame]:
            raise InputError(f"the clinical data have no column {shown(unknown)} to take as categories")

        def typed(column: pl.Series) -> pl.Series:
            if column.dtype == pl.String:
                column = typed_column(read_table(column.to_frame(), name="clinical data"), column.name)
            if not column.dtype.is_float() or column.name in self.categorical:
                return as_levels(column)
            if column.is_infinite().any():
                raise InputError(f"clinical data: {column.name} has an infinite value; use NaN for missing")
            return column

        return pl.DataFrame([typed(column) for column in frame])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _as_frame(X: Any) -> pl.DataFrame:
    """A polars frame whose numbers are floats, with null for missing."""
    if hasattr(X, "iloc"):
        coded = [str(name) for name, dtype in X.dtypes.items() if dtype == "category"]
        X = read_table(X.reset_index(drop=True).rename(columns=str)).frame.cast(
            dict.fromkeys(coded, pl.Categorical)
        )
    elif is_named(X):
        X = pl.DataFrame(dict(X), strict=False)
    elif not isinstance(X, pl.DataFrame):
        values = np.asarray(X, float)
        X = pl.DataFrame(values, [f"x{index}" for index in range(values.shape[1])], orient="row")
    return X.with_columns(pl.selectors.numeric().cast(pl.Float64).fill_nan(None))
