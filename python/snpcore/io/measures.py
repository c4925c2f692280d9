"""A column of measurements, be it a trait or a covariate."""

import logging

import polars as pl

from snpcore.data.codes import USUAL_CODES, missing_codes
from snpcore.io.tables import Table
from snpcore.io.tables.numerals import EITHER

log = logging.getLogger("snpcore")

# Were the points thousands marks, the least such number would be within this factor of the plain ones.
_NEIGHBOURS = 5


def measurements(table: Table, column: str) -> pl.Series:
    """Finite floats, and null for a missing value or code. Codes are logged, and other text is an error."""
    numbers = table.numbers(column)
    table.check(numbers.is_infinite(), column, "is infinite; write NA if it is missing")
    _check_points(table, column, numbers)
    if not (codes := missing_codes(numbers.drop_nulls().to_numpy())):
        return numbers
    found = ", ".join(f"{code:.10g} ({(numbers == code).sum():,})" for code in codes)
    say = log.info if codes == [-9] else log.warning
    say(f"{table.name}, column {column}: read as missing, being a code apart from the other values: {found}")
    return numbers.replace(codes, None)


def _check_points(table: Table, column: str, numbers: pl.Series) -> None:
    """Refuses 980 beside 1.250 and 3.450, where nothing else in the file says that points group thousands."""
    pointed = table.frame[column].str.contains(".", literal=True).fill_null(False) & numbers.is_not_null()
    plain = numbers.filter(~pointed & ~numbers.is_in(list(map(float, USUAL_CODES)))).drop_nulls().abs()
    if table.separator is None or plain.is_empty() or not pointed.any():
        return
    least, most = numbers.filter(pointed).abs().to_numpy().min(), plain.to_numpy().max()
    if (
        1000 * least / _NEIGHBOURS <= most < 1000
        and table.frame[column].filter(pointed).str.contains(EITHER).all()
    ):
        table.check(pointed, column, f"may be in thousands, beside {most:g}; write numbers as in 1234.5")
