"""Covariates, numbers and groups alike, as the columns of a design matrix."""

import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import floor, isclose
from typing import Self

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.base.regression import orthonormal, residual
from snpcore.data.codes import SEX_NAME, SEX_WORDS, USUAL_CODES, far_values

log = logging.getLogger("snpcore")

MAX_COLUMNS = 500
# So few far values are taken for slips. More may be a real group, and get a slope of their own.
MOST_SLIPS = 4
MOST_FAR_SHARE = 0.1
# New people are on another scale if their median is this many standard deviations from the model's mean
# (pounds for kilograms are six), or their spread this many times its own.
OTHER_SCALE = 5
# Or if their spread is this many times smaller, which is more than one ancestry among several explains.
OTHER_SCALE_SMALLER = 100
# A number with so few values may be a coding. It is another one if over this share of new people have others.
FEW_VALUES, MOST_UNSEEN = 6, 0.1
# Fewer new people than this show no spread.
LEAST_FOR_SPREAD = 20
# A new person's value is not extrapolated beyond this many times the reach of the model's own values,
# or, where those were not stored, this many standard deviations.
MOST_REACH, MOST_SDS = 3, 30
_EIGENVECTOR = re.compile(r"(?i)(pc|ev|c)[\W_]*\d+")


@dataclass(frozen=True)
class Term:
    """A covariate, or whether it has a `level`, as (value − `mean`) / `sd`. Missing is the mean.

    Attributes:
        low, high: a number beyond either counts as that limit.
        span: the least and the greatest number that was fitted, slips aside.
        seen: every level, or every value of a number that had only a few.

    A covariate's first term alone holds `span` and `seen`. A model of format 1 has neither.
    """

    name: str
    level: str | None
    mean: float
    sd: float
    low: float | None = None
    high: float | None = None
    span: tuple[float, float] | None = None
    seen: tuple[str, ...] | None = None

    def __str__(self) -> str:
        return self.name if self.level is None else f"{self.name}={self.level}"

    def values(self, column: pl.Series) -> Array:
        """The term before it is standardised, with NaN where it is missing."""
        if self.level is not None:
            level = levels_of(pl.Series(self.name, [self.level]))[0]
            return (levels_of(column) == level).cast(pl.Float64).to_numpy()
        return np.clip(self.numbers(column), self.low, self.high)

    def numbers(self, column: pl.Series) -> Array:
        """The column as numbers. A missing code is known by the fitted values, so one person's is enough."""
        numbers = column.cast(pl.Float64, strict=False)
        if len(text := column.filter(numbers.is_null() & column.is_not_null())):
            raise InputError(
                f"covariate {column.name} was a number when the model was fitted, but has {text[0]!r} here"
            )
        values = numbers.to_numpy()
        coded = np.isin(values, USUAL_CODES) & self.beyond(values)
        return np.where(np.isinf(values) | coded, np.nan, values)

    def beyond(self, values: Array) -> Array:
        """A mask of the numbers too far from the fitted ones to extrapolate to."""
        if self.span is None:
            return np.zeros(len(values), bool)
        return np.abs(values - self.mean) > MOST_REACH * np.abs(np.subtract(self.span, self.mean)).max()

    def standard(self, column: pl.Series) -> Array:
        return np.nan_to_num((self.values(column) - self.mean) / self.sd)


def is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def levels_of(column: pl.Series) -> pl.Series:
    """Text in one case, with M as male, and 01 and 1.0 as 1: a file of such levels is read as numbers."""
    cells = column.cast(pl.String)
    spellings = cells.drop_nulls().unique()
    levels = spellings.str.replace(r"^(-?)0*(\d+)(\.0)?$", "$1$2").str.to_lowercase()
    if SEX_NAME.fullmatch(column.name):
        levels = levels.replace(SEX_WORDS)
    return cells if spellings.equals(levels) else cells.replace(spellings, levels)


@dataclass(frozen=True)
class Encoder:
    """The columns that a table of covariates gives. It is fitted without the trait."""

    terms: tuple[Term, ...] = ()

    @classmethod
    def fit(cls, frame: pl.DataFrame | None, optional: Collection[str] = ()) -> Self:
        """Leaves out, and names, whatever is constant or follows from the columns before it.

        Columns that the user did not give are `optional`, and go without a word.
        """
        if frame is None:
            return cls()
        candidates = [
            (column, _number_terms(column) if is_number(column) else _level_terms(column)) for column in frame
        ]
        if (width := sum(len(own) for _, own in candidates)) > min(MAX_COLUMNS, frame.height // 2):
            raise InputError(
                f"the covariates give {width:,} columns, too many for {frame.height:,} people; "
                "choose some with --covar-name"
            )
        terms, basis = list[Term](), np.empty((frame.height, width), order="F")
        for column, own in candidates:
            say, first = log.debug if column.name in optional else log.warning, len(terms)
            for term in own:
                values = term.values(column)
                if len(seen := values[np.isfinite(values)]) == 0 or np.ptp(seen) == 0:
                    say(f"Covariate {column.name} is left out: it does not vary.")
                    continue
                term = replace(term, mean=float(seen.mean()), sd=float(seen.std()))
                standard = np.nan_to_num((values - term.mean) / term.sd)
                new = residual(standard, basis[:, : len(terms)])
                if new @ new < 1e-8 * (standard @ standard):
                    say(f"Covariate {term} is left out: it follows from the others.")
                    continue
                basis[:, len(terms)] = new / np.linalg.norm(new)
                terms.append(term if len(terms) == first else replace(term, span=None, seen=None))
        return cls(tuple(terms))

    @property
    def names(self) -> list[str]:
        """The covariates in use."""
        return list(dict.fromkeys(term.name for term in self.terms))

    def _covariates(self, frame: pl.DataFrame) -> Iterator[tuple[pl.Series, list[int]]]:
        """Each covariate that `frame` has, in any letter case, and the places of its terms."""
        by_name = {name.lower(): name for name in frame.columns} | {name: name for name in frame.columns}
        for name in self.names:
            if (found := by_name.get(name, by_name.get(name.lower()))) is not None:
                yield (
                    frame[found].alias(name),
                    [at for at, term in enumerate(self.terms) if term.name == name],
                )

    def encode(self, frame: pl.DataFrame) -> Array:
        """People × terms, unchecked: for the people of the fit. An absent covariate is missing."""
        design = np.zeros((frame.height, len(self.terms)))
        for column, places in self._covariates(frame):
            first = self.terms[places[0]]
            cells = levels_of(column) if first.level is not None else pl.Series(first.numbers(column))
            for at in places:
                design[:, at] = self.terms[at].standard(cells)
        return design

    def transform(self, frame: pl.DataFrame) -> Array:
        """As `encode`, for new people. A level or a scale that the fit never saw is an error."""
        design = self.encode(frame)
        for column, places in self._covariates(frame):
            terms = [self.terms[at] for at in places]
            if terms[0].level is None:
                _check_scale(terms[0], column)
            else:
                _check_levels(terms, levels_of(column), design)
        return design

    def usable(self, frame: pl.DataFrame) -> Array:
        """A mask of the new people whose numbers are near enough to the fitted ones. Others are logged."""
        usable = np.ones(frame.height, bool)
        for column, (first, *_) in self._covariates(frame):
            if (term := self.terms[first]).level is None:
                values = term.numbers(column)
                far = term.beyond(values) if term.span else np.abs(values - term.mean) > MOST_SDS * term.sd
                if far.any():
                    log.warning(
                        f"No prediction for {far.sum():,} people whose {term.name} ({_listed(values[far])}) "
                        f"is far from the model's ({_scale(term)}); correct it, or write NA."
                    )
                usable &= ~far
        return usable


def _listed(values: Array) -> str:
    distinct = np.unique(values)
    return ", ".join(f"{value:g}" for value in distinct[:5]) + ", ..." * (len(distinct) > 5)


def _scale(term: Term) -> str:
    return "{:.4g} to {:.4g}".format(*term.span) if term.span else f"{term.mean:.4g} ± {term.sd:.4g}"


def _level_terms(column: pl.Series) -> list[Term]:
    """A term for each level but the commonest."""
    counts = levels_of(column).drop_nulls().rename("level").value_counts()
    if counts.height > max(10, len(column) // 5):
        log.warning(
            f"Covariate {column.name} is left out: with {counts.height:,} levels it looks like an id."
        )
        return []
    ordered = counts.sort("count", "level", descending=[True, False])["level"].to_list()
    return [Term(column.name, level, 0, 1, seen=tuple(ordered)) for level in ordered[1:] or ordered or [""]]


def _number_terms(column: pl.Series) -> list[Term]:
    """A straight line, on which no far value has a lever.

    Slips count as the nearest of the other values. Where a group lies far out, the line bends at the edge of
    the rest, which fits all that the straight one would.
    """
    values = column.cast(pl.Float64).to_numpy()
    if not len(values := values[np.isfinite(values)]):
        return [Term(column.name, None, 0, 1)]
    kept = inner = values
    # A component of ancestry was not typed, and its far values are the very people that it is there for.
    if not (_EIGENVECTOR.fullmatch(column.name) and np.abs(values).max() <= 1):
        slips = far_values(values, MOST_SLIPS)
        kept = values[~slips]
        inner = kept[~far_values(kept, int(MOST_FAR_SHARE * len(kept)))]
        if slips.any():
            log.warning(
                f"Covariate {column.name} has {slips.sum()} far values ({_listed(values[slips])}), "
                f"which count as the nearest of the others ({kept.min():g} to {kept.max():g})."
            )
    span = float(kept.min()), float(kept.max())
    bounds = [
        edge if edge != end else None for edge, end in zip(span, (values.min(), values.max()), strict=True)
    ]
    bends = [float(edge) for edge in (inner.min(), inner.max()) if edge not in span]
    pieces = list(pairwise([bounds[0], *bends, bounds[1]]))
    if bends and inner.min() != span[0]:  # the first term is that of most people
        pieces[:2] = pieces[1], pieces[0]
    distinct = np.unique(values)
    seen = tuple(f"{value:g}" for value in distinct) if len(distinct) <= FEW_VALUES else None
    return [Term(column.name, None, 0, 1, low, high, span, seen) for low, high in pieces]


def _unseen(name: str, unseen: Collection[str], seen: Collection[str]) -> InputError:
    def some(levels: Collection[str]) -> str:
        return ", ".join(map(repr, sorted(levels)[:8])) + ", ..." * (len(levels) > 8)

    return InputError(
        f"covariate {name} has {some(unseen)}, where the model knows {some(seen)}; "
        "code it as in training, or write NA for the average"
    )


def _check_levels(terms: list[Term], levels: pl.Series, design: Array) -> None:
    known = terms[0].seen or [term.level for term in terms]
    unseen = set(levels.drop_nulls().unique()) - set(levels_of(pl.Series(levels.name, known)))
    if terms[0].seen is None and len(unseen) > 1:
        # Format 1 names neither the commonest level nor those that follow from other covariates.
        given = levels.is_not_null().to_numpy()
        basis = orthonormal(np.column_stack([np.ones(given.sum()), design[given]]))
        members = {
            level: (levels.drop_nulls() == level).to_numpy().astype(float) for level in sorted(unseen)[:50]
        }
        unseen = {
            level
            for level, has in members.items()
            if has @ residual(has, basis) > 0.1 * has.sum() * (1 - has.mean())
        }
    if len(unseen) > (terms[0].seen is None):
        raise _unseen(levels.name, unseen, [str(level) for level in known])


def _few_values(term: Term) -> tuple[str, ...] | None:
    """Format 1 tells only by the variance that a number was two neighbours, such as 1 and 2."""
    if term.span is not None:
        return term.seen
    share = term.mean % 1
    return (
        (f"{floor(term.mean)}", f"{floor(term.mean) + 1}")
        if isclose(term.sd**2, share * (1 - share))
        else None
    )


def _check_scale(term: Term, column: pl.Series) -> None:
    values = term.numbers(column)
    if not len(values := values[np.isfinite(values)]):
        return
    if seen := _few_values(term):
        unseen = values[~np.isclose(values[:, None], np.array(seen, float), 1e-5, 0).any(axis=1)]
        if len(unseen) > MOST_UNSEEN * len(values) * (len(seen) > 2):
            raise _unseen(term.name, [f"{value:g}" for value in np.unique(unseen)], seen)
    lower, middle, upper = np.quantile(values, [0.16, 0.5, 0.84])
    low, high = term.span or (term.mean, term.mean)
    shifted = not low <= middle <= high and abs(middle - term.mean) > OTHER_SCALE * term.sd
    # Other units can bring a skewed measurement close to 0, which is only a few deviations from its mean.
    shrunk = term.span is not None and low > 0 and upper < low / 2
    spread = (upper - lower) / 2 / term.sd if len(values) >= LEAST_FOR_SPREAD else 1
    narrow = 0 < spread < 1 / OTHER_SCALE_SMALLER
    wide = spread > OTHER_SCALE and not (low <= lower and upper <= high)
    if shifted or shrunk or wide or (narrow and term.span and values.std() < term.sd / OTHER_SCALE_SMALLER):
        raise InputError(
            f"covariate {term.name} is {values.min():.4g} to {values.max():.4g} here, a scale that the model "
            f"never saw ({_scale(term)}); give it in the units of training"
        )
