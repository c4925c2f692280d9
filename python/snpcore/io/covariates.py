"""Reads covariates: which columns they are, and whether each is a number or a category."""

import logging
from collections.abc import Collection, Sequence

import polars as pl

from snpcore.base.errors import InputError
from snpcore.io.people import FAMILY_NAMES, ID_NAMES, People, as_list, read_people
from snpcore.io.phenotypes import STATUS_NAMES
from snpcore.io.tables import MISSING_WORDS, Source, Table, name_key, shown

log = logging.getLogger("snpcore")

_COMMON_NAMES = ("age", "sex", "gender", "PC1", "batch")
_NOT_COVARIATES = (*STATUS_NAMES, *ID_NAMES, *FAMILY_NAMES, "SID", "PAT", "MAT")
_DIGITS = r"^[-+−]?\d[\d\s.,']*%?$"
FEW_LEVELS = 20


def read_covariates(
    covar: Source, samples: pl.DataFrame, covar_name: object = None, *, status_names: Collection[str] = ()
) -> pl.DataFrame:
    """A row for each of `samples`, and a column of floats or of text for each covariate, null if missing.

    Without `covar_name`, every column is one, but for the ids, the status (by its usual names, or those in
    `status_names`) and free text. Constant and collinear columns stay, as that depends on who is analysed.
    """
    names = as_list(covar_name)
    known = [*_COMMON_NAMES, *(part for name in names for part in [name, *name.split(",")])]
    people = read_people(covar, samples, known, name="covar")
    columns = _chosen(people, names) if names else people.value_columns
    if not names:
        reserved = set(map(name_key, [*_NOT_COVARIATES, *status_names]))
        if dropped := [column for column in columns if name_key(column) in reserved]:
            log.warning(
                f"{people.table.name}: not used as a covariate, unless in --covar-name: {shown(dropped)}"
            )
        columns = [column for column in columns if column not in dropped]

    rows = people.align(samples, columns)
    values = []
    for column in (typed_column(rows, name) for name in columns):
        levels = column.drop_nulls().n_unique()
        if column.dtype == pl.String and levels > max(FEW_LEVELS, column.count() // 2):
            problem = f"column {column.name} is text with {levels:,} values ({shown(column.drop_nulls(), 2)})"
            if names:
                raise InputError(f"{rows.name}: {problem}; a covariate is a number or one of a few groups")
            log.warning(f"{rows.name}: {problem}, so it is dropped")
        else:
            values.append(column)
    if not values:
        raise InputError(f"{rows.name}: it has no covariates; its columns are {shown(rows.columns, 12)}")
    kinds = (column.name + " (groups)" * (column.dtype == pl.String) for column in values)
    log.info(f"{rows.name}: covariates {', '.join(kinds)}")
    return pl.DataFrame(values)


def _chosen(people: People, names: Sequence[str]) -> list[str]:
    """The columns that `names` ask for, each a name, names between commas, or a range such as PC1-PC10."""
    table, chosen = people.table, []
    parts = (part for text in names for part in ([text] if table.find(text) else text.split(",")))
    for name in filter(None, parts):
        ends = [table.find(end) for end in name.split("-")]
        if len(ends) == 2 and all(ends) and not table.find(name):
            first, last = sorted(table.columns.index(str(end)) for end in ends)
            chosen += table.columns[first : last + 1]
        else:
            chosen.append(table.require(name.strip()))
    return list(dict.fromkeys(chosen))


def typed_column(table: Table, column: str) -> pl.Series:
    """A column as floats if it holds numbers, or else as text. One that is mostly numbers is an error."""
    cells, numbers = table.text(column), table.numbers(column, strict=False)
    cells = cells.set((cells == "-9").fill_null(False), None)
    # Numbers with thousands marks or a typing slip must not pass for groups, but batches 1, 2 and 3b may.
    numeric = cells.is_not_null() & (numbers.is_not_null() | cells.str.contains(_DIGITS))
    words = cells.filter(numbers.is_null()).drop_nulls()
    few = cells.n_unique() <= min(FEW_LEVELS, cells.count() // 4) and (numbers == numbers.round()).all()
    labels = few and not words.str.contains(rf"{_DIGITS}|^#").any()
    if words.is_empty() or (numeric.sum() >= cells.count() / 2 and not labels):
        numbers = table.numbers(column)
        table.check(numbers.is_infinite(), column, "is infinite; write NA if it is missing")
        # PLINK's -9 means missing, unless the column has other negative whole numbers.
        others = (numbers < 0) & (numbers != -9) & (numbers == numbers.round())
        return numbers if others.any() else numbers.replace(-9, None)

    cells = table.frame[column].str.normalize("NFKC")
    key = cells.str.to_lowercase().str.strip_suffix(".")
    missing = key.is_in([*set(MISSING_WORDS) - {"none"}, "-9", ""])  # "none" is a level, as of smoking
    frame = pl.DataFrame({"cell": cells, "key": key, "missing": missing})
    one_spelling = pl.col("cell").mode().min().over("key")
    return frame.select(pl.when(~pl.col("missing")).then(one_spelling).alias(column)).to_series()
