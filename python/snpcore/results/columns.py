"""The types of a table's columns, which a result's record keeps so that its text reads back as it was."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from snpcore.base.errors import InputError
from snpcore.io.tables import Table, read_table
from snpcore.io.tables.cells import unguard_formulas

# A polars type by name, or the levels of an Enum. "String?" is text in which NA is a missing value.
type Column = str | list[str]

_WHOLE = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)
_TYPES = {str(kind): kind for kind in (*_WHOLE, pl.Float32, pl.Float64, pl.Boolean)}

# Format 1 recorded no types. These are the columns that it wrote whose cells may not show theirs.
_FORMAT_1: dict[str, Column] = {
    **dict.fromkeys(["FID", "IID", "variant_id", "gene", "set_id", "probeID", "topSNP", "SNP"], "String"),
    **dict.fromkeys(["chrom", "effect_allele", "other_allele", "fate", "tag_id", "proxies"], "String?"),
    **dict.fromkeys(["genes", "support", "lead_id", "Gene", "ProbeChr", "topSNP_chr"], "String?"),
    **dict.fromkeys(["pos", "n", "start", "end", "n_variants", "status", "family"], "Int64"),
}


def column_types(frame: pl.DataFrame) -> dict[str, Column]:
    def described(column: pl.Series) -> Column:
        if isinstance(column.dtype, pl.Enum):
            return column.dtype.categories.to_list()
        if column.dtype in (pl.String, pl.Categorical):
            return "String?" if column.has_nulls() or (column == "").any() else "String"
        return str(column.dtype)

    return {column.name: described(column) for column in frame}


def read_typed(path: Path, types: dict[str, Column], null: str) -> pl.DataFrame:
    """A stored table, with `null` for a missing value. A column not in `types` has the type that it shows."""
    # What polars refuses was edited since, and the reader of users' tables takes it or says where it fails.
    with suppress(pl.exceptions.PolarsError, OSError):
        if types and (frame := _as_saved(path, types, null)).columns == list(types):
            return frame
    known = _FORMAT_1 | types
    table = read_table(path, known=known, header=True, separator="\t", comment="")
    return pl.DataFrame({name: _typed(table, name, known.get(name), null) for name in table.columns})


def _dtype(kind: Column) -> pl.DataType:
    return pl.Enum(kind) if isinstance(kind, list) else _TYPES.get(kind, pl.String)()


def _as_saved(path: Path, types: dict[str, Column], null: str) -> pl.DataFrame:
    frame = pl.read_csv(
        path,
        separator="\t",
        infer_schema=False,
        schema_overrides={name: _dtype(kind) for name, kind in types.items()},
        null_values={name: null for name, kind in types.items() if kind != "String"},
        glob=False,
    )
    guarded = (text.name for text in frame.select(pl.col(pl.String)) if text.str.starts_with("'").any())
    return frame.with_columns(unguard_formulas(pl.col(name)).alias(name) for name in guarded)


def _typed(table: Table, name: str, kind: Column | None, null: str) -> pl.Series:
    cells = table.frame[name]
    if kind == "String":
        return cells
    dtype = _dtype(kind or _apparent(cells.replace(null, None)))
    try:
        if dtype.is_numeric():
            return (table.integers(name) if dtype.is_integer() else table.numbers(name)).cast(dtype)
        cells = cells.replace(null, None)
        return cells.str.to_lowercase() == "true" if dtype == pl.Boolean else cells.cast(dtype)
    except pl.exceptions.InvalidOperationError:
        raise InputError(f"{table.name}: column {name} holds a value that snpcore does not write") from None


def _apparent(cells: pl.Series) -> str:
    if (given := cells.drop_nulls()).is_empty():
        return "Float64"
    for kind in (pl.Int64, pl.Float64):
        if not given.cast(kind, strict=False).has_nulls():
            return str(kind)
    return "Boolean" if given.is_in(["true", "false"]).all() else "String?"
