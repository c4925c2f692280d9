"""Reads a table or a list from a file, a workbook or a data frame."""

import io
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from snpcore.base.errors import InputError
from snpcore.io.tables import delimited, frames, numerals
from snpcore.io.tables.cells import bare_key, name_key
from snpcore.io.tables.delimited import LINE, OVERFLOW
from snpcore.io.tables.files import open_bytes, read_bytes, rereadable
from snpcore.io.tables.layout import SPACES, Layout, find_layout, find_separator, split
from snpcore.io.tables.table import Table, shown

# A path, a polars or pandas frame, or a dict of columns.
type Source = Any

SAMPLE_ROWS = 200
SAMPLE_BYTES = 1 << 20
MAX_COLUMNS = 100_000
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_table(source: object) -> bool:
    """Whether `read_table` takes `source`, which is otherwise a plain sequence of values."""
    return (
        isinstance(source, str | os.PathLike | dict)
        or hasattr(source, "collect")
        or hasattr(source, "columns")
    )


def read_table(
    source: Source,
    known: Iterable[str] = (),
    *,
    header: bool | None = None,
    only_known: bool = False,
    separator: str | None = None,
    comment: str = "#",
    ragged: bool = False,
    name: str = "table",
) -> Table:
    """Reads delimited text (plain or gzip), a workbook or a data frame, every cell as text.

    `known` are column names that the table may have. They tell its header from titles above it, and with
    `only_known` no other column is kept. `header` says whether there is one, and None finds out.
    `separator` is found unless given; " " means runs of spaces and tabs. Blank rows and remarks that start
    with `comment` are dropped. A row with too many cells is an error, unless `ragged`, which drops the
    surplus. `name` stands for a frame in messages.
    """
    request = _Request(set(map(name_key, known)), header, only_known, separator, comment, ragged)
    if not isinstance(source, str | os.PathLike):
        frame = frames.text_frame(source, name)
        kept = [column for column in frame.columns if not only_known or request.knows(column)]
        lines = pl.int_range(1, frame.height + 1, eager=True)
        return Table(name, frame.select(kept), lines, header=tuple(frame.columns))

    (table,) = _file_tables(source, request, -1)
    return table


def read_chunks(
    source: Source,
    known: Iterable[str] = (),
    *,
    only_known: bool = True,
    chunk_bytes: int = 64 << 20,
    name: str = "table",
) -> Iterator[Table]:
    """As `read_table`, in pieces of about `chunk_bytes` of text, for a file too large to hold."""
    if not isinstance(source, str | os.PathLike):
        return iter([read_table(source, known, only_known=only_known, name=name)])
    return _file_tables(source, _Request(set(map(name_key, known)), None, only_known), chunk_bytes)


@dataclass(frozen=True)
class _Request:
    keys: Collection[str]
    header: bool | None
    only_known: bool
    separator: str | None = None
    comment: str = "#"
    ragged: bool = False

    def knows(self, name: str) -> bool:
        return name_key(name) in self.keys or bare_key(name) in self.keys


def _file_tables(path: str | os.PathLike[str], request: _Request, chunk_bytes: int) -> Iterator[Table]:
    name = os.fspath(path)
    with open_bytes(path) as file:
        data = file.read(chunk_bytes)
        if data.startswith(_WORKBOOK_MAGIC):
            yield _workbook_table(data + file.read(), name, request)
            return
        data = delimited.unix_lines(data + file.readline())
        separator, layout, preamble, mark = _text_layout(data, name, request)
        wanted = _wanted(layout, request, layout.width)
        skip, lines_before = layout.start, 0
        while data:
            shielded = delimited.shield_quoted(data, separator)
            cells = delimited.split_columns(shielded, separator, skip, layout.width, wanted)
            lines = cells[LINE] + lines_before
            has_header = layout.names is not None
            table = Table(name, cells.drop(LINE), lines, has_header, preamble, (), separator, mark)
            yield _named(_data_rows(table, layout.width, request), layout, request)
            if rest := file.read(chunk_bytes) + file.readline():
                skip, lines_before = 0, lines_before + data.count(b"\n")
            data = delimited.unix_lines(rest)


def _text_layout(data: bytes, name: str, request: _Request) -> tuple[str, Layout, list[str], str | None]:
    """The separator, the layout, the lines above the header and the decimal mark."""
    plain = _first_lines(data, request.comment, name)

    def lines_for(separator: str) -> list[str]:
        if not any('"' in line for line in plain):
            return plain
        head = data[: 2 * sum(map(len, plain)) + SAMPLE_BYTES]
        return _first_lines(delimited.shield_quoted(head, separator), request.comment, name)

    separator = request.separator or find_separator(lines_for, request.keys, request.comment)
    lines = lines_for(separator)
    rows = [[delimited.unshield(cell, separator) for cell in split(line, separator)] for line in lines]
    layout = find_layout(rows, request.keys, request.header, request.comment)
    if not layout.width:
        raise InputError(f"{name}: the file is empty")
    if layout.width > MAX_COLUMNS:
        raise InputError(f"{name}: it has {layout.width:,} columns, and the limit is {MAX_COLUMNS:,}")
    return separator, layout, lines[: layout.preamble], numerals.file_mark(rows[layout.start :])


def _workbook_table(data: bytes, name: str, request: _Request) -> Table:
    """The first sheet with a known column name, or else the first that holds anything."""
    first = None
    for cells in frames.sheets(data, name):
        table = _sheet_table(cells, name, request)
        if not request.keys or any(name_key(column) in request.keys for column in table.columns):
            return table
        first = table if first is None else first
    if first is None:
        raise InputError(f"{name}: the workbook is empty")
    return first


def _sheet_table(cells: pl.DataFrame, name: str, request: _Request) -> Table:
    rows = [[cell or "" for cell in row] for row in cells.head(SAMPLE_ROWS).iter_rows()]
    layout = find_layout(rows, request.keys, request.header, request.comment)
    cells = cells.select(*map(str, _wanted(layout, request, cells.width)), pl.lit(False).alias(OVERFLOW))
    lines = pl.int_range(layout.start + 1, cells.height + 1, eager=True)
    preamble = ["\t".join(row).strip() for row in rows[: layout.preamble]]
    table = Table(name, cells.slice(layout.start), lines, layout.names is not None, preamble)
    return _named(_data_rows(table, layout.width, request), layout, request)


def _first_lines(data: bytes, comment: str, name: str) -> list[str]:
    """The remarks at the top, however many, and a sample of the lines after them."""
    lines, rows, size = [], 0, 0
    for raw in io.BytesIO(data):
        if raw.count(b"\0") * 4 > len(raw) or raw.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise InputError(f"{name}: this is not UTF-8 text; save it as 'CSV UTF-8' or as .xlsx")
        lines.append(line := raw.decode(errors="replace").removesuffix("\n").replace("\0", ""))
        if rows or (line.strip() and not (comment and line.startswith(comment))):
            rows, size = rows + 1, size + len(raw)
        if rows >= SAMPLE_ROWS or (size > SAMPLE_BYTES and rows > 3):
            break
    return lines


def _wanted(layout: Layout, request: _Request, width: int) -> list[int]:
    """The places of the columns to split. The first shows a remark, and the last a short row."""
    if not request.only_known or layout.names is None:
        return list(range(width))
    named = [index for index, name in enumerate(layout.names) if request.knows(name)]
    return sorted({0, *named, width - 1})


def _data_rows(table: Table, width: int, request: _Request) -> Table:
    """Without blank rows and remarks. The rows that are left must fit the table's width."""
    first, *rest = (pl.col(name) for name in table.columns if name != OVERFLOW)
    last = rest[-1] if rest else first
    alone = pl.all_horizontal(True, *(column.is_null() for column in rest))
    short = last.is_null() & (table.separator == SPACES)
    skip = first.is_null() & alone & ~pl.col(OVERFLOW)
    if comment := request.comment:
        odd = alone | short | pl.col(OVERFLOW) | first.str.starts_with(f"{comment} ") | (first == comment)
        skip |= (first.str.starts_with(comment) & odd) | (first.str.starts_with("```") & alone)
    keep = table.frame.select(~skip.fill_null(False)).to_series()
    table = table if keep.all() else table.filter(keep)
    for misfit, problem in [
        (pl.col(OVERFLOW), f"more than the table's {width} columns; put quotes around a cell that holds"),
        (short, f"fewer than the table's {width} columns; write NA for a missing value, not"),
    ]:
        if not request.ragged and len(rows := table.frame.select(misfit).to_series().arg_true()):
            mark = {"\t": "a tab", SPACES: "a space"}.get(table.separator or "", repr(table.separator))
            raise table.error(rows[0], f"this row has {problem} {mark}")
    return table


def _named(table: Table, layout: Layout, request: _Request) -> Table:
    """Names the columns, which so far have their places as names, and drops empty ones with no name."""
    given = dict(enumerate(layout.names or []))
    names, unnamed, seen = {}, [], Counter[str]()
    for place in (name for name in table.columns if name != OVERFLOW):
        name = re.sub(r"^'(?='*\s*[-+=@].)", "", " ".join(given.get(int(place), "").split()))
        if request.only_known and table.has_header and not request.knows(name):
            continue
        if not name:
            if table.frame[place].null_count() == len(table) and (
                table.has_header or table.separator is None
            ):
                continue
            unnamed.append(name := f"column_{int(place) + 1}")
        seen[name] += 1
        names[place] = name if seen[name] == 1 else f"{name} (column {int(place) + 1})"
    frame = table.frame.select(pl.col(place).alias(name) for place, name in names.items())
    return replace(table, frame=frame, unnamed=tuple(unnamed), header=tuple(filter(None, given.values())))


def read_list(source: Source, known: Sequence[str] = (), *, name: str = "list") -> list[str]:
    """The distinct items of a list, such as genes or variant ids, in their order.

    `source` is a sequence, or a file with items on lines or between commas or spaces. In a table, the items
    are the column with a name among `known`, or else the first.
    """
    if is_table(source):
        source = rereadable(source)
        items = _listed(read_table(source, known, ragged=True, name=name), source, known)
    else:
        items = pl.Series([str(item).strip() or None for item in source if item is not None], dtype=pl.String)
    return items.drop_nulls().unique(maintain_order=True).to_list()


def _listed(table: Table, source: Source, known: Sequence[str]) -> pl.Series:
    if column := table.find(*known):
        return table.frame[column]
    if table.has_header and len(table.columns) > 1 and known:
        raise InputError(
            f"{table.name}: name the column to use {shown(known, 3)}; it has {shown(table.columns, 12)}"
        )
    numeric = any(table.numbers(column, strict=False).count() for column in table.columns[1:])
    if table.separator is None or table.has_header or (numeric and len(table) > 1):
        return table.frame.to_series()
    if len(table) > 1 and len(table.columns) > 1 and table.separator == "\t":
        return table.frame.to_series()
    text = delimited.unix_lines(read_bytes(source)).decode(errors="replace")
    lines = pl.Series(text.split("\n")).str.replace(r"(^|\s)(#|```).*", "")
    # A comma joins the ALT alleles inside an id such as 1:55:A:C,G, and parts the items elsewhere.
    words = lines.str.extract_all(r'[^\s,;":]+:[^\s,;"]+(,[ACGT]+\b)*|[^\s,;"]+')
    return words.explode()
