"""Finds a table's separator and header from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from snpcore.tables.cells import MISSING_WORDS, NUMBER, name_key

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


def find_separator(lines: Sequence[str], known: Collection[str], comment: str) -> str:
    """The separator that gives the most rows one width. Known column names, then order, settle a tie."""
    lines = [line for line in lines if line.strip()]
    if lines and (told := re.fullmatch(r'"?sep=([\t;,|])"?', lines[0].strip(" "))):
        return told[1]
    body = [line for line in lines if not (comment and line.startswith(comment))] or lines

    def merit(separator: str) -> tuple[float, int]:
        widths = [len(split(line, separator)) for line in body]
        width = _commonest(widths)
        if width < 2:
            return 0, 0
        # A spreadsheet pads every row, but typed rows may lack their last cells or end in a separator.
        slack = 0 if separator == SPACES else 0.9
        fit = sum(1 if found == width else slack * (found > 1) for found in widths)
        top = (split(line, separator) for line in body[:MAX_TITLE_ROWS])
        return fit, max((_hits(row, known) for row in top if len(row) == width), default=0)

    return max(SEPARATORS, key=merit)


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
        full = next((at for at in top if _filled(rows[at]) >= filled - 1 and at >= first_row), first_row)
        if _looks_like_header(rows[full], [rows[at] for at in body if at > full]):
            named = full
        elif marked and rows[marked[0]] and (header or (width > 1 and not known)):
            named = marked[0]
        elif header:
            named = full

    below = [rows[at] for at in body if at > (first_row - 1 if named is None else named)]
    if named is None:
        return Layout(None, first_row, first_row, max(map(_extent, below), default=0))
    names = rows[named][: _extent(rows[named])]
    if below and all(len(row) == len(rows[named]) + 1 for row in below) and any(row[-1] for row in below):
        names = ["", *names]  # R writes row names with no name above them
    return Layout(names, named, named + 1, max(len(names), len(rows[named])))
