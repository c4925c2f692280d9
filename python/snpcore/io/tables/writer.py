"""Writes tab-separated text in chunks, on threads. Callers use `snpcore.io.output.write_table`."""

import io
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import polars as pl

from snpcore.base.compute import thread_count
from snpcore.io.tables.cells import guard_formulas

_CHUNK_CELLS = 1 << 20


def write_tsv(
    table: pl.DataFrame | Iterable[pl.DataFrame],
    path: str | os.PathLike[str],
    header: bool,
    null: str,
    plink: bool,
    csv_options: dict[str, Any],
) -> None:
    packed = os.fspath(path).lower().endswith(".gz")
    options = {"separator": "\t", "null_value": null, **csv_options}
    if plink:
        options["quote_style"] = "never"
    if packed:
        options |= {"compression": "gzip", "compression_level": 2, "check_extension": False}

    def encode(chunk: pl.DataFrame, first: bool) -> memoryview:
        buffer = io.BytesIO()
        (chunk if plink else _as_text(chunk)).write_csv(buffer, include_header=header and first, **options)
        return buffer.getbuffer()

    threads = thread_count()
    pending: deque[Future[memoryview]] = deque()
    with open(path, "wb") as file, ThreadPoolExecutor(threads) as pool:
        for index, chunk in enumerate(_chunks([table] if isinstance(table, pl.DataFrame) else table)):
            pending.append(pool.submit(encode, chunk, index == 0))
            if len(pending) > threads:
                file.write(pending.popleft().result())
        file.writelines(piece.result() for piece in pending)


def _chunks(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for frame in frames:
        yield from frame.iter_slices(_CHUNK_CELLS // max(frame.width, 1) + 1) if frame.height else [frame]


def _as_text(chunk: pl.DataFrame) -> pl.DataFrame:
    """`chunk` with its text, and its column names, safe to open in a spreadsheet."""

    def safe(column: pl.Series) -> pl.Series:
        if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return column
        text = guard_formulas(column.cast(pl.String))
        return text.replace("", None) if (text == "").any() else text

    names = guard_formulas(pl.Series(chunk.columns, dtype=pl.String))
    return pl.DataFrame([safe(column).alias(name) for column, name in zip(chunk, names, strict=True)])
