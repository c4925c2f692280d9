"""A table as read: text cells, which know their file and line."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import polars as pl

from snpcore.base.errors import InputError
from snpcore.io.tables import numerals
from snpcore.io.tables.cells import MISSING_WORDS, name_key


def shown(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted and short, for a one-line message."""
    texts = [str(value) for value in islice(values, most + 1)]
    quoted = [repr(text if len(text) <= 40 else text[:37] + "...") for text in texts[:most]]
    return ", ".join(quoted + ["..."] * (len(texts) > most))


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds trimmed text, with null for an empty cell, and `lines` each row's line in the file.

    A column with no name is `column_1`, `column_2` and so on, by its place, and is listed in `unnamed`.
    `preamble` is the text above the header, a line each. `decimal_mark` is the one that the file's first rows
    show, if they do. `header` has the names of the columns that were not kept, too.
    """

    name: str
    frame: pl.DataFrame
    lines: pl.Series
    has_header: bool = True
    preamble: list[str] = field(default_factory=list)
    unnamed: tuple[str, ...] = ()
    separator: str | None = None
    decimal_mark: str | None = None
    header: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.frame.height

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    def find(self, *aliases: str) -> str | None:
        """The column with the earliest of these names, in any letter case and punctuation, or None."""
        found = (alias if alias in self.frame else self._by_key.get(name_key(alias)) for alias in aliases)
        return next(filter(None, found), None)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {name_key(column): column for column in reversed(self.columns)}

    def require(self, *aliases: str) -> str:
        """As `find`, but a table without the column is an error that lists those it has."""
        if (column := self.find(*aliases)) is None:
            listed = shown(self.header or self.columns, 12)
            raise InputError(
                f"{self.name}: no column named {shown(aliases, 4)}; "
                + (f"its columns are {listed}" if self.has_header else "add a header line")
            )
        return column

    def filter(self, keep: pl.Series | pl.Expr) -> Table:
        """The rows where `keep` holds, with their line numbers."""
        mask = self.frame.select(keep).to_series() if isinstance(keep, pl.Expr) else keep
        return replace(self, frame=self.frame.filter(mask), lines=self.lines.filter(mask))

    def error(self, row: int, message: str) -> InputError:
        """An error at the line that row number `row` came from."""
        return InputError(f"{self.name}, {'line' if self.separator else 'row'} {self.lines[row]}: {message}")

    def check(self, bad: pl.Series, column: str, problem: str) -> None:
        """Raises at the first `bad` row, with the cell of `column` and then `problem`."""
        if bad.any():
            row = bad.arg_true()[0]
            cell = self.frame[column][row]
            value = "an empty cell" if cell is None else shown([cell])
            raise self.error(row, f"{value} in column {column} {problem}")

    def text(self, column: str) -> pl.Series:
        """A column with null in place of NA and the other words for a missing value."""
        cells = self.frame[column]
        return cells.set(cells.str.to_lowercase().is_in(MISSING_WORDS).fill_null(False), None)

    def numbers(self, column: str, *, strict: bool = True) -> pl.Series:
        """A column as floats, with null for a missing value. Other text is an error, or null if not `strict`.

        Marks are read as the column shows them or, where 1,234 or 1.234 is all that it has, as the file does.
        """
        cells = self.frame[column]
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count() or self.decimal_mark == ",":
            if self.decimal_mark == "," or self.filter(values.is_null()).text(column).count():
                values = numerals.parse(cells, self.decimal_mark)
            unread = values.is_null() & cells.is_not_null()
            if strict:
                rest = self.filter(unread)
                advice = "is not a number; write it as in 1234.5, or as NA if it is missing"
                rest.check(rest.text(column).is_not_null(), column, advice)
        return values.fill_nan(None)

    def integers(self, column: str, *, strict: bool = True) -> pl.Series:
        """As `numbers`, for whole numbers. `12.0` and `1e5` are whole."""
        cells = self.frame[column]
        values = cells.cast(pl.Int64, strict=False)
        if values.null_count() == cells.null_count():
            return values
        floats = self.numbers(column, strict=strict)
        broken = ((floats != floats.round()) | (floats.abs() > 2.0**53)).fill_null(False)
        if strict:
            self.check(broken, column, "is not a whole number")
        return floats.set(broken, None).cast(pl.Int64)
