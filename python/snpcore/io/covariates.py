"""Reads covariates: which columns they are, and whether each is a number or a category."""

import logging
import re
from collections.abc import Collection

import polars as pl

from snpcore.base.errors import InputError
from snpcore.io.measures import measurements
from snpcore.io.people import FAMILY_NAMES, ID_NAMES, as_list, read_people, split_names
from snpcore.io.phenotypes import STATUS_NAMES
from snpcore.io.tables import MISSING_WORDS, Source, Table, bare_key, name_key, shown
from snpcore.io.tables.numerals import DIGITS

log = logging.getLogger("snpcore")

_COMMON_NAMES = ("age", "sex", "gender", "PC1", "batch")
_NOT_COVARIATES = (*STATUS_NAMES, *ID_NAMES, *FAMILY_NAMES, "SID", "PAT", "MAT")
FEW_LEVELS = 20
_WITH_UNITS = r"^\p{Sc} ?[\d.,]+$|^-?[\d.,]+ ?[\p{L}\p{Sc}°/]{1,6}$"
# Whole numbers under a name with one of these words are labels, unless it also has a word for an amount.
_GROUP_WORD = re.compile(
    r"(\w*batch(es)?|(geno|study|assessment)?(cent(re|er)|site|plate|chip|array)|platform|cohort|study|lab|wave|"
    r"clinic|hospital|region|country|location|ethnicity|race|ancestry|population|group|scanner|machine|"
    r"operator|kit|lane|flowcell|block|season|farm|herd|flock|breed|strain)(id|no|nr|num|number|code)?"
)
_AMOUNT_WORDS = {
    *("at", "n", "of", "to", "per", "count", "size", "distance", "dist", "mean", "score", "index", "rate"),
    *("time", "days", "weeks", "months", "years", "duration", "visits", "stay", "density", "percent", "pct"),
}


def read_covariates(
    covar: Source,
    samples: pl.DataFrame,
    covar_name: object = None,
    covar_groups: object = None,
    *,
    status_names: Collection[str] = (),
) -> pl.DataFrame:
    """A row for each of `samples`, and a column of floats or of text for each covariate, null if missing.

    Without `covar_name`, every column is one, but for the ids, the traits (by their usual names, or those in
    `status_names`) and free text. Text is a set of groups, and so are the columns `covar_groups` and whole
    numbers under a name such as batch. Constant and collinear columns stay, as that depends on who is
    analysed.
    """
    return covariates_and_rows(covar, samples, covar_name, covar_groups, status_names)[0]


def covariates_and_rows(
    covar: Source, samples: pl.DataFrame, covar_name: object, covar_groups: object, traits: Collection[str]
) -> tuple[pl.DataFrame, Table]:
    """As `read_covariates`, with each sample's row of the table."""
    names, grouped = as_list(covar_name), as_list(covar_groups)
    people = read_people(
        covar, samples, [*_COMMON_NAMES, *names, *split_names(names + grouped)], name="covar"
    )
    asked, groups = (
        [people.table.require(name) for name in people.named(words)] for words in (names, grouped)
    )
    columns = list(dict.fromkeys((asked or people.value_columns) + groups))
    if not names:
        reserved = {*map(name_key, _NOT_COVARIATES), *map(bare_key, traits)}
        if dropped := [c for c in columns if bare_key(c) in reserved and c not in groups]:
            log.warning(
                f"{people.table.name}: not used as a covariate, unless in --covar-name: {shown(dropped)}"
            )
        columns = [column for column in columns if column not in dropped]

    rows = people.align(samples, columns)
    values = []
    for name in columns:
        is_groups = name in groups or name in people.groups or _holds_labels(rows, name)
        column = _groups(rows, name) if is_groups else typed_column(rows, name)
        levels = column.drop_nulls().n_unique()
        if column.dtype == pl.String and levels > max(FEW_LEVELS, column.count() // 2):
            problem = f"column {name} is text with {levels:,} values ({shown(column.drop_nulls(), 2)})"
            if column.str.contains(_WITH_UNITS).sum() > column.count() / 2:
                raise InputError(f"{rows.name}: {problem}; write its numbers without their units")
            if names or name in groups:
                raise InputError(f"{rows.name}: {problem}; a covariate is a number or one of a few groups")
            log.warning(f"{rows.name}: {problem}, so it is dropped")
        else:
            values.append(column)
    if not values:
        raise InputError(f"{rows.name}: it has no covariates; its columns are {shown(rows.columns, 12)}")
    kinds = (f"{column.name} ({'groups' if column.dtype == pl.String else 'number'})" for column in values)
    log.info(f"{rows.name}: covariates {', '.join(kinds)}")
    return pl.DataFrame(values), rows


def _holds_labels(table: Table, column: str) -> bool:
    """Whether a column is named like batch or site, and has a few whole numbers."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)]
    if not any(map(_GROUP_WORD.fullmatch, words)) or _AMOUNT_WORDS.intersection(words):
        return False
    numbers = table.numbers(column, strict=False).drop_nulls()
    return (numbers == numbers.round()).all() and numbers.n_unique() <= max(10, len(numbers) // 5)


def typed_column(table: Table, column: str) -> pl.Series:
    """A column as floats if it holds numbers, or else as text. One that is mostly numbers is an error."""
    cells, numbers = table.text(column), table.numbers(column, strict=False)
    cells = cells.set((cells == "-9").fill_null(False), None)
    # Numbers with thousands marks or a typing slip must not pass for groups, but batches 1, 2 and 3b may.
    numeric = cells.is_not_null() & (numbers.is_not_null() | cells.str.contains(DIGITS))
    words = cells.filter(numbers.is_null()).drop_nulls()
    few = cells.n_unique() <= min(FEW_LEVELS, cells.count() // 4) and (numbers == numbers.round()).all()
    labels = few and not words.str.contains(rf"{DIGITS}|^#").any()
    if words.is_empty() or (numeric.sum() >= cells.count() / 2 and not labels):
        return measurements(table, column)
    return _groups(table, column)


def _groups(table: Table, column: str) -> pl.Series:
    """Text with one spelling for each group, and null for a missing value."""
    cells = table.frame[column].str.normalize("NFKC").str.replace(r"^(-?[0-9]+)[.,]0{1,2}$", "$1")
    key = cells.str.to_lowercase().str.strip_suffix(".")
    # "none" is a level, as of smoking.
    missing = key.is_in([*set(MISSING_WORDS) - {"none"}, "-9", "-99", "-999", "-9999", ""])
    frame = pl.DataFrame({"cell": cells, "key": key, "missing": missing})
    one_spelling = pl.col("cell").mode().min().over("key")
    return frame.select(pl.when(~pl.col("missing")).then(one_spelling).alias(column)).to_series()
