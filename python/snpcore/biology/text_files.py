"""Reference files that are lines of text, not tables: GTF, GMT, OBO, GAF, chain, VCF."""

import os
from collections.abc import Iterator
from typing import Any

import polars as pl

from snpcore.base.errors import InputError
from snpcore.io.tables import open_bytes
from snpcore.io.tables.delimited import unix_lines

type PathLike = str | os.PathLike[str]

UNNAMED = "gene sets"  # a collection that came from no file
_CHUNK_BYTES = 1 << 23


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def several(sources: Any) -> list[Any]:
    """An option's one source or list of them, as a list. Commas part the names, unless a file has them."""
    listed = [] if sources is None else sources if isinstance(sources, list | tuple) else [sources]
    joined = [isinstance(one, str) and not os.path.exists(os.path.expanduser(one)) for one in listed]
    return [
        part
        for one, split in zip(listed, joined, strict=True)
        for part in (one.split(",") if split else [one])
    ]


def first_lines(path: PathLike, size: int = 1 << 18) -> list[str]:
    """The lines that hold anything in the first `size` bytes, to tell the kind of file by."""
    with open_bytes(path) as file:
        text = file.read(size).decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    return [line for line in text.splitlines() if line.strip()]


def line_chunks(path: PathLike) -> Iterator[pl.DataFrame]:
    """The lines that hold anything, as frames of `number` and `line`, so that a large file is never whole."""
    number = 1
    with open_bytes(path) as file:
        while data := file.read(_CHUNK_BYTES) + file.readline():
            text = unix_lines(data).decode(errors="replace").removesuffix("\n")
            lines = pl.Series("line", [text]).str.split("\n").explode().fill_null("")
            yield lines.to_frame().with_row_index("number", number).filter(pl.col("line").str.contains(r"\S"))
            number += len(lines)


def read_lines(path: PathLike) -> pl.DataFrame:
    """All of `line_chunks` in one frame."""
    if not (chunks := list(line_chunks(path))):
        raise InputError(f"{path}: the file is empty")
    return pl.concat(chunks)


def fields(lines: pl.DataFrame, **places: int) -> pl.DataFrame:
    """`number`, and the tab-separated fields at the given places; null where a line is short."""
    parts = pl.col("line").str.split_exact("\t", max(places.values()))
    chosen = (pl.col("line").struct[place].alias(name) for name, place in places.items())
    return lines.select("number", parts).select("number", *chosen)


def refuse(path: PathLike, rows: pl.DataFrame, bad: pl.Expr, problem: str) -> None:
    """Raise at the first of `rows` that is `bad`, or where `bad` is null."""
    if len(numbers := rows.filter(bad.fill_null(True))["number"]):
        raise InputError(f"{path}, line {numbers[0]}: {problem}")
