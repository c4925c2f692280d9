"""Workbooks and data frames as columns of text."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from snpcore.base.errors import InputError
from snpcore.io.tables.delimited import trimmed


def sheets(data: bytes, name: str) -> Iterator[pl.DataFrame]:
    """Each sheet that holds anything, as text, in columns named by place."""
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        for index in range(len(book.sheet_names)):
            sheet = book.load_sheet(index, header_row=None, skip_rows=0, dtypes="string")
            if sheet.height:
                cells = pl.DataFrame(sheet)
                cells.columns = list(map(str, range(cells.width)))
                cells = cells.select(trimmed(pl.all()))
                if any(column.count() for column in cells):
                    yield cells
    except fastexcel.FastExcelError:
        raise InputError(
            f"{name}: this is not a workbook that can be read; unzip it, or save it again"
        ) from None


def text_frame(source: Any, name: str) -> pl.DataFrame:
    """A frame or a dict of columns as text. A pandas index is a column, unless it only counts rows."""
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if type(source).__module__.startswith("pandas"):
        if source.index.name or source.index.dtype.kind not in "iu":
            source = source.rename_axis(source.index.name or "id").reset_index()
        elif source.ndim == 1:
            source = source.to_frame()
        source = {
            str(column): pl.Series(values.astype(str).where(values.notna(), "").to_list(), dtype=pl.String)
            if values.dtype.kind != "f"
            else pl.Series(values.to_numpy(float, na_value=float("nan")))
            for column, values in source.items()
        }
    try:
        frame = pl.DataFrame(source, strict=False) if isinstance(source, dict | pl.Series) else source
        if isinstance(frame, pl.DataFrame):
            # A column of ids or codes with a gap is floating-point in pandas: 12.0 was 12.
            floats = pl.selectors.float().fill_nan(None).cast(pl.String).str.strip_suffix(".0")
            return frame.with_columns(floats).select(trimmed(pl.all().cast(pl.String)))
    except pl.exceptions.PolarsError as cause:
        raise InputError(f"{name}: {str(cause).splitlines()[0]}") from None
    raise InputError(f"{name}: a path or a data frame is needed, not {type(source).__name__}")
