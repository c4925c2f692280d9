"""From a user's clinical table to the variables and people that are analysed, and each variable's test."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import stats

from snpcore.base.errors import InputError
from snpcore.base.stats import benjamini_hochberg
from snpcore.charts import number
from snpcore.io.covariates import FEW_LEVELS, typed_column
from snpcore.io.people import ID_NAMES, People
from snpcore.io.phenotypes import STATUS_NAMES
from snpcore.io.tables import Table, name_key, shown
from snpcore.jobs.fusion.clinical import MOST_LEVELS, as_levels, complete_enough
from snpcore.jobs.fusion.roster import USED, Roster

log = logging.getLogger("snpcore")

_TESTS = {
    **dict.fromkeys(["variable", "cases", "controls", "test"], pl.String),
    "statistic": pl.Float64,
    "df": pl.Int64,
    "p": pl.Float64,
}


@dataclass(frozen=True, eq=False)
class Screened:
    """The variables to use, for everyone in the roster, with categories as `Categorical`.

    `complete` says which of the people screened have enough of them, and `fates` covers every column.
    """

    frame: pl.DataFrame
    complete: NDArray[np.bool_]
    fates: pl.DataFrame

    def table(self, analysed: pl.DataFrame, is_case: NDArray[np.bool_]) -> pl.DataFrame:
        """Each variable's test among the people analysed, and then the variables that were left out."""
        tests = univariate_tests(analysed, is_case)
        return tests.join(self.fates, on="variable", how="full", coalesce=True, maintain_order="left_right")


def columns_named(table: Table, names: Sequence[str]) -> list[str]:
    """The columns that the user means by `names`, each a name or several between commas."""
    parts = (part for name in names for part in ([name] if table.find(name) else name.split(",")))
    return list(dict.fromkeys(table.require(part.strip()) for part in parts if part.strip()))


def columns_of(people: People, names: Sequence[str], status_name: str) -> tuple[list[str], dict[str, str]]:
    """The columns to read: `names`, or else all but ids and the status. And why each other is left out."""
    if names:
        return list(names), {}
    reasons = dict.fromkeys(map(name_key, [*ID_NAMES, "pat", "mat"]), "an id")
    reasons |= dict.fromkeys(map(name_key, [*STATUS_NAMES, status_name]), "the status")
    left_out = {name: reasons[name_key(name)] for name in people.value_columns if name_key(name) in reasons}
    return [name for name in people.value_columns if name not in left_out], left_out


def screen(
    rows: Table,
    columns: Sequence[str],
    left_out: dict[str, str],
    roster: Roster,
    *,
    categorical: Sequence[str],
    max_missing: float,
    named: bool,
) -> Screened:
    """Drops variables, and then people, that are too often missing. `rows` is aligned with the roster.

    Unless the user `named` the columns, one that gives the status away is dropped too: it would score a
    perfect AUC, and is nearly always the diagnosis under another name.
    """
    typed = [typed_column(rows, name) for name in columns]
    everyone = pl.DataFrame(
        [as_levels(c) if c.dtype == pl.String or c.name in categorical else c for c in typed]
    )
    if everyone.is_empty():
        raise InputError(
            f"{rows.name}: it has no clinical variables; its columns are {shown(rows.columns, 12)}"
        )
    frame, is_case, fates = everyone.filter(roster.used), roster.is_case, dict(left_out)
    for column in frame:
        levels = column.drop_nulls().n_unique()
        if column.dtype == pl.String and levels > min(max(FEW_LEVELS, column.count() // 2), MOST_LEVELS):
            fates[column.name] = "free text"
        elif levels < 2:
            fates[column.name] = "constant"
        elif not named and _is_category(column) and (_crossed(column, is_case)[1] == 0).any(axis=1).all():
            fates[column.name] = "restates the status"
    kept, complete = complete_enough(frame.drop(fates, strict=False), max_missing)
    too_sparse = f"over {100 * max_missing:g}% missing"
    fates |= {name: USED if name in kept else too_sparse for name in columns if name not in fates}

    dropped = {
        reason: shown([name for name in fates if fates[name] == reason], 8)
        for reason in dict.fromkeys(fates.values())
        if reason != USED
    }
    summary = "; ".join(f"{names} ({reason})" for reason, names in dropped.items())
    if not kept:
        raise InputError(
            f"{rows.name}: no clinical variable is left: {summary}; see --max-missing and --clinical-name"
        )
    if summary:
        log.warning(f"{rows.name}: not used: {summary}")
    missing = {column.name: column.null_count() / len(column) for column in frame}
    table = pl.DataFrame(
        [(name, fates[name], missing.get(name)) for name in rows.columns if name in fates],
        {"variable": pl.String, "fate": pl.String, "missing": pl.Float64},
        orient="row",
    )
    return Screened(
        pl.DataFrame([everyone[name] for name in kept]).cast({pl.String: pl.Categorical}), complete, table
    )


def _is_category(column: pl.Series) -> bool:
    return not column.dtype.is_float() or column.drop_nulls().n_unique() <= 2


def _crossed(column: pl.Series, is_case: NDArray[np.bool_]) -> tuple[list[str], NDArray[np.int64]]:
    """The levels, and for each its controls and cases."""
    present = column.is_not_null().to_numpy()
    levels, codes = np.unique(as_levels(column).drop_nulls().to_numpy(), return_inverse=True)
    return list(levels), np.bincount(2 * codes + is_case[present], minlength=2 * len(levels)).reshape(-1, 2)


def _chi_square(column: pl.Series, is_case: NDArray[np.bool_]) -> tuple[object, ...]:
    levels, counts = _crossed(column, is_case)
    controls, cases = (
        "; ".join(f"{level}: {count:,}" for level, count in zip(levels, side, strict=True))
        for side in counts.T
    )
    if len(levels) < 2 or not counts.sum(axis=0).all():
        return cases, controls, "chi-square", None, None, None
    test = stats.chi2_contingency(counts)
    return cases, controls, "chi-square", test.statistic, test.dof, test.pvalue


def _t_test(column: pl.Series, is_case: NDArray[np.bool_]) -> tuple[object, ...]:
    groups = [column.filter(side).drop_nulls() for side in (is_case, ~is_case)]
    cases, controls = (f"{number(group.mean())} ± {number(group.std())}" for group in groups)
    if min(map(len, groups)) < 2:
        return cases, controls, "t-test", None, None, None
    test = stats.ttest_ind_from_stats(*(x for g in groups for x in (g.mean(), g.std(), len(g))))
    return cases, controls, "t-test", test.statistic, column.count() - 2, test.pvalue


def univariate_tests(frame: pl.DataFrame, is_case: NDArray[np.bool_]) -> pl.DataFrame:
    """Cases against controls for each variable, strongest first, over the people who have a value.

    A number gets Student's t-test. A category, or a number with two values, gets Pearson's chi-square, with
    Yates's correction for a 2 × 2 table. `q` is Benjamini-Hochberg's. The table selects nothing for a model.
    """
    rows = [(c.name, *(_chi_square if _is_category(c) else _t_test)(c, is_case)) for c in frame]
    table = pl.DataFrame(rows, _TESTS, orient="row")
    q = pl.Series(benjamini_hochberg(table["p"].fill_null(1)))
    return table.with_columns(q=pl.when(pl.col("p").is_not_null()).then(q)).sort(
        "p", nulls_last=True, maintain_order=True
    )
