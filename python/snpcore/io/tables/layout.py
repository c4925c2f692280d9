"""Finds a table's separator and header from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from snpcore.io.tables.cells import MISSING_WORDS, NUMBER, name_key

SPACES = " "
SEPARATORS = ("\t", ";", ",", SPACES)
MAX_TITLE_ROWS = 30

Row = list[str]


@dataclass(frozen=True)
class Layout:
    """`start` lines lie above the data, and the first `preamble` of them above the header too."""

    names: Row | None
    preamble: int
    start: int
    width: int


def split(line: str, separator: str) -> Row:
    """The trimmed cells of one line. A space as the separator means any run of spaces and tabs."""
    if separator == SPACES:
        line = line.replace("\t", " ").strip()
    if '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    else:
        cells = line.split() if separator == SPACES else line.split(separator)
    return [cell.strip() for cell in cells]


def _commonest(counts: Sequence[int]) -> int:
    """The most frequent count, and the latest of equals, since titles come first."""
    return Counter(reversed(counts)).most_common(1)[0][0] if counts else 0


def find_separator(lines_for: Callable[[str], Sequence[str]], known: Collection[str], comment: str) -> str:
    """The separator that shows a header of known names, or else gives the most rows one width.

    `lines_for(separator)` are the first lines, in which a cell between quotes is on one line.
    """
    first = next((line for line in lines_for(";") if line.strip()), "")
    if told := re.fullmatch(r'"?sep=([\t;,|])"?', first.strip(" ")):
        return told[1]

    def merit(separator: str) -> tuple[bool, float, int]:
        lines = [line for line in lines_for(separator) if line.strip()]
        remarks = sum(1 for _ in takewhile(lambda line: comment and line.startswith(comment), lines[:-1]))
        rows = [split(line, separator) for line in lines[max(remarks - 1, 0) :]]
        tops = pairwise(rows[:MAX_TITLE_ROWS])
        headers = [(_hits(row, known), len(row)) for row, below in tops if len(row) == len(below) > 1]
        hits, width = max(headers, default=(0, 0))
        widths = [len(row) for row in rows[remarks > 0 :]]
        width = width if hits > 1 else _commonest(widths)
        # A spreadsheet pads every row, but typed rows may lack their last cells or end in a separator.
        slack = 0 if separator == SPACES else 0.9
        fit = sum(1 if found == width else slack * (found > 1) for found in widths) / max(len(widths), 1)
        return hits > 1, fit * (width > 1), hits

    present = (mark for mark in SEPARATORS if mark in "\t " or any(mark in line for line in lines_for(mark)))
    return max(present, key=merit)


def _hits(row: Row, known: Collection[str]) -> int:
    return sum(name_key(cell) in known for cell in row) if known else 0


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _extent(row: Row) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER, cell) is not None


def _column(rows: Sequence[Row], index: int) -> Row:
    return [row[index] for row in rows if index < len(row)]


def _looks_like_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a word stands over a column of numbers, and no number stands anywhere."""

    def numeric(index: int) -> bool:
        cells = [cell for cell in _column(below, index) if cell and cell.lower() not in MISSING_WORDS]
        return bool(cells) and all(map(_is_number, cells))

    words = [index for index, cell in enumerate(row) if cell and cell.lower() not in MISSING_WORDS]
    return not any(map(_is_number, row)) and any(map(numeric, words))


def _named_header(rows: Sequence[Row], candidates: Sequence[int], known: Collection[str]) -> int | None:
    """The candidate with the most known names. A word that recurs in its column is a value, not a name."""

    def names(at: int) -> int:
        others = [row for row in rows if row != rows[at]]
        hits = [(index, cell) for index, cell in enumerate(rows[at]) if name_key(cell) in known]
        return sum(cell not in _column(others, index) for index, cell in hits)

    best = max(candidates, key=names, default=None) if known else None
    return best if best is not None and names(best) else None


def find_layout(rows: Sequence[Row], known: Collection[str], header: bool | None, comment: str) -> Layout:
    """Where the header and the data start in `rows`, which are the first lines of a table, one each."""
    used = [at for at, row in enumerate(rows) if any(row)]
    body = [at for at in used if not (comment and rows[at][0].startswith(comment))]
    remarks = [at for at in used if not body or at < body[0]]
    if remarks:  # the last one may be the header, as `#FID IID` is
        at = remarks[-1]
        first = rows[at][0].lstrip(comment + " ")
        rows = [*rows[:at], [first] * bool(first) + rows[at][1:], *rows[at + 1 :]]
    width = _commonest([_extent(rows[at]) for at in body])
    filled = _commonest([_filled(rows[at]) for at in body])
    marked = [at for at in remarks[-1:] if not body or _extent(rows[at]) == width]
    top = body[:MAX_TITLE_ROWS]

    named = None
    if header is not False:
        wide = [at for at in top if _filled(rows[at]) >= min(2, width - 1)]
        named = _named_header(rows, wide + marked, known)
    # Titles are the leading rows with one cell, in a table of several.
    first_row = next((at for at in top if _filled(rows[at]) >= min(2, filled)), len(rows))
    if header is False:
        first_row = body[0] if body else len(rows)
    elif named is None and body:
        # A header may leave its first column unnamed, and so be a cell short.
        full = next((at for at in top if _filled(rows[at]) >= filled and at >= first_row), first_row)
        tried = [full, *(at for at in reversed(top) if at < full and _filled(rows[at]) == filled - 1)]
        found = [at for at in tried if _looks_like_header(rows[at], [rows[n] for n in body if n > at])]
        if found and width > 1:  # in a plain list, a word above numbers may be an item
            named = found[0]
        elif marked and rows[marked[0]] and (header or (width > 1 and not known)):
            named = marked[0]
        elif header:
            named = next((at for at in top if at >= first_row and _extent(rows[at]) >= width), full)

    below = [rows[at] for at in body if at > (first_row - 1 if named is None else named)]
    if named is None:
        return Layout(None, first_row, first_row, max(map(_extent, below), default=0))
    names = rows[named][: _extent(rows[named])]
    if below and all(len(row) == len(rows[named]) + 1 for row in below) and any(row[-1] for row in below):
        names = ["", *names]  # R writes row names with no name above them
    return Layout(names, named, named + 1, max(len(names), len(rows[named])))
