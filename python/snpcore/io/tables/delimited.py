"""Splits delimited text into columns of trimmed text, through polars."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from snpcore.io.tables.cells import unguard_formulas
from snpcore.io.tables.layout import SPACES

LINE = "\0line"
OVERFLOW = "\0overflow"

# Stand-ins for a separator and a line break inside quotes, while the text is split.
_SEPARATOR, _BREAK = "\x1f", "\x1e"


def unix_lines(data: bytes) -> bytes:
    """`data` without a byte-order mark, and with one kind of line end."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def shield_quoted(data: bytes, separator: str) -> bytes:
    """Hides the separators and line breaks inside quoted cells, so that each line is a row.

    polars' own quoting stops at a stray quote, such as that of 5'11" or of a title in the GWAS Catalog.
    """
    if b'"' not in data:
        return data
    mark = re.escape(separator).encode()
    opening = rb'"(?:(?<![^%b\n]")|(?<=%b "))' % (mark, mark)
    cell = rb'(?:[^"%b\n]++|"")*+[%b\n](?:[^"]++|"")*+"(?= *(?:[%b\n]|\Z))' % (mark, mark, mark)
    hide = bytes.maketrans(f"{separator}\n".encode(), f"{_SEPARATOR}{_BREAK}".encode())
    return re.sub(opening + cell, lambda found: found[0].translate(hide), data)


def unshield(cell: str, separator: str) -> str:
    return cell.replace(_SEPARATOR, separator).replace(_BREAK, "\n")


def _single_spaces(data: bytes) -> bytes:
    """Each run of spaces and tabs as one space, and none at the start of a line."""
    pieces, start = [], 0
    while start < len(data):
        end = data.find(b"\n", start + (1 << 20)) + 1 or len(data)
        text = np.frombuffer(data[start:end].replace(b"\t", b" "), np.uint8)
        spare = text == ord(" ")
        spare[1:] &= (text[:-1] == ord(" ")) | (text[:-1] == ord("\n"))
        pieces.append((text[~spare] if spare.any() else text).data)
        start = end
    return b"".join(pieces)


def split_columns(data: bytes, separator: str, skip: int, width: int, wanted: Sequence[int]) -> pl.DataFrame:
    """The `wanted` columns, named by place from "0", of the lines after the first `skip`.

    `LINE` has each row's line number, and `OVERFLOW` whether the row has cells past `width`.
    """
    if separator == SPACES:
        data = _single_spaces(data)
    spare = [str(width), str(width + 1)]
    rows = pl.scan_csv(
        data,
        has_header=False,
        separator=separator,
        quote_char=None,
        skip_lines=skip,
        schema=dict.fromkeys(map(str, range(width + 2)), pl.String),
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        encoding="utf8" if data.isascii() else "utf8-lossy",
        raise_if_empty=False,
        row_index_name=LINE,
        row_index_offset=skip + 1,
    ).select(LINE, *map(str, wanted), *spare)

    # Each repair runs only if the text holds the byte that calls for it.
    cells = pl.exclude(LINE)
    if _BREAK.encode() in data:
        above = data.split(b"\n", skip)[:skip]
        breaks = pl.sum_horizontal(cells.str.count_matches(_BREAK, literal=True))
        shift = breaks.cum_sum() - breaks + sum(line.count(_BREAK.encode()) for line in above)
        rows = rows.with_columns(pl.col(LINE) + shift)
    if b'"' in data:
        bare = cells.str.strip_chars()
        quoted = bare.str.starts_with('"') & bare.str.ends_with('"')
        inner = bare.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
        inner = inner.str.replace_many([_SEPARATOR, _BREAK], [separator, "\n"])
        rows = rows.with_columns(pl.when(quoted).then(inner).otherwise(bare))
    if not data.isascii() or any(byte in data for byte in {b'"', b" ", b"\t", b"\0"} - {separator.encode()}):
        rows = rows.with_columns(trimmed(cells))
    if b"'" in data:
        rows = rows.with_columns(unguard_formulas(cells))
    overflow = pl.any_horizontal(pl.col(spare).is_not_null())
    return rows.with_columns(overflow.alias(OVERFLOW)).drop(spare).collect()


def trimmed(cells: pl.Expr) -> pl.Expr:
    """Text without padding, and null if nothing is left."""
    bare = cells.str.strip_chars(" \t\n\0\xa0\u200b\u3000\ufeff")
    return pl.when(bare != "").then(bare)
