"""Genotypes that are already in Python: NumPy arrays, and polars and pandas frames."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from snpcore._core import formats
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import ROUNDING_SLACK, Genotypes, out_of_range
from snpcore.io.formats import plink
from snpcore.io.formats.naming import VARIANT_NAMES
from snpcore.io.formats.ploidy import unscaled
from snpcore.io.formats.vcf import report_calls
from snpcore.io.people import FAMILY_NAMES, ID_NAMES, as_list
from snpcore.io.phenotypes import STATUS_NAMES
from snpcore.io.tables import Table, is_table, name_key, read_table, shown

_SAMPLE_COLUMNS = {
    "FID": FAMILY_NAMES,
    "IID": ID_NAMES,
    "father": ("father", "PAT"),
    "mother": ("mother", "MAT"),
    "sex": ("sex", "gender"),
    "phenotype": STATUS_NAMES,
}
_VARIANT_COLUMNS = {
    "chrom": ("chrom", "chr", "chromosome"),
    "pos": ("pos", "position", "bp"),
    "variant_id": VARIANT_NAMES,
    "a1": ("a1", "alt", "effect allele", "counted"),
    "a2": ("a2", "ref", "other allele"),
}
# The most values that are converted at a time.
_BLOCK_VALUES = 1 << 24
_PLACE = r"^(?<chrom>[^:]+):(?<pos>\d{1,12})(?:[:_](?<a2>[A-Z]+)[:_/](?<a1>[A-Z]+))?$"


def from_matrix(source: Any, threshold: float | None, pheno_name: Any, variants: Any, samples: Any) -> Cohort:
    """A cohort from copies of A1, samples × variants, with NaN, null or a negative number for a missing call.

    A frame's columns are variants, but for ids, sex and status. One that has `chrom` and `pos` among its
    columns has a row for each variant instead.
    """
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if hasattr(source, "columns"):
        values, own_variants, own_samples = _split_frame(source, pheno_name)
        variants = own_variants if variants is None else variants
        samples = own_samples if samples is None else samples
    else:
        values = _array(source)
    if values.ndim != 2 or not values.size:
        raise InputError(f"genotypes must be samples × variants, and these have the shape {values.shape}")
    people = _samples(samples, values.shape[0], pheno_name)
    sites = _variants(variants, values.shape[1])
    if people.height != values.shape[0] or sites.height != values.shape[1]:
        described = f"{people.height:,} samples and {sites.height:,} variants"
        raise InputError(f"genotypes of shape {values.shape} (samples × variants) do not fit {described}")
    parts = list(_blocks(values, threshold, people["IID"], sites["variant_id"]))
    genotypes = parts[0] if len(parts) == 1 else Genotypes.concat(parts)
    return Cohort(genotypes, unscaled(sites) if genotypes.has_dosages else sites, people)


def _array(source: Any) -> NDArray[Any]:
    try:
        if isinstance(source, np.ma.MaskedArray):
            source = np.ma.filled(source.astype(np.float32), np.nan)
        values = np.asarray(source.toarray() if hasattr(source, "toarray") else source)
        return values if values.dtype.kind in "biuf" else values.astype(np.float32)
    except TypeError, ValueError:
        kind = type(source).__name__
        raise InputError(
            f"genotypes must be a path, or an array or frame of numbers; this {kind} is not"
        ) from None


def _split_frame(frame: Any, pheno_name: Any) -> tuple[NDArray[Any], Any, Any]:
    """The numbers as samples × variants, and what describes the variants and the samples."""
    keys = {column: name_key(str(column)) for column in frame.columns}
    by_variant = all(
        set(map(name_key, _VARIANT_COLUMNS[name])) & set(keys.values()) for name in ("chrom", "pos")
    )
    aliases = _VARIANT_COLUMNS if by_variant else _SAMPLE_COLUMNS
    known = {
        name_key(alias) for names in [*aliases.values(), _trait_names(pheno_name), ["cm"]] for alias in names
    }
    is_polars = isinstance(frame, pl.DataFrame)
    numeric = [
        kind.is_numeric() or kind in (pl.Boolean, pl.Null) if is_polars else kind.kind in "biuf"
        for kind in frame.dtypes
    ]
    described = [column for column in frame.columns if keys[column] in known]
    text = [
        column
        for column, ok in zip(frame.columns, numeric, strict=True)
        if not ok and keys[column] not in known
    ]
    if text and (described or text != [frame.columns[0]]):
        raise InputError(
            f"genotypes must be numbers, and column {shown(text)} is not; ids go in a column IID"
        )
    calls = frame.drop(described + text) if is_polars else frame.drop(columns=described + text)
    values = calls.to_numpy() if is_polars else calls.to_numpy(np.float32, na_value=np.nan)
    rows: Any = None
    if text:
        rows = as_list(frame[text[0]])
    elif described:
        rows = read_table(frame[described], name="genotypes").frame
    elif not is_polars and type(frame.index).__name__ != "RangeIndex":
        rows = as_list(frame.index)
    names = as_list(calls.columns)
    return (_array(values).T, rows, names) if by_variant else (_array(values), names, rows)


def _described(
    source: Any, count: int, noun: str, aliases: Mapping[str, Sequence[str]]
) -> tuple[Table, dict[str, str]]:
    """Samples or variants from a table, a list of ids or None, and the table's names for our columns."""
    if not is_table(source):
        ids = [f"{noun}_{row + 1}" for row in range(count)] if source is None else as_list(source)
        source = {"id": ids}
    table = read_table(source, [alias for names in aliases.values() for alias in names], name=f"{noun}s")
    return table, {ours: found for ours, names in aliases.items() if (found := table.find(*names))}


def _samples(source: Any, count: int, pheno_name: Any) -> pl.DataFrame:
    numbered = pl.format("sample_{}", pl.int_range(1, pl.len() + 1))
    table, columns = _described(source, count, "sample", _SAMPLE_COLUMNS)
    traits = table.frame.select(*dict.fromkeys(map(table.require, _trait_names(pheno_name))))
    if not columns and not traits.width:
        table.require("IID")
    ids = pl.col(columns.pop("IID")).fill_null(numbered) if "IID" in columns else numbered
    return plink.tidy_samples(table.frame.select(**columns, IID=ids), traits)


def _trait_names(pheno_name: Any) -> list[str]:
    return [name.strip() for names in as_list(pheno_name) for name in names.split(",")]


def _variants(source: Any, count: int) -> pl.DataFrame:
    """A variant is unplaced unless a column, or an id such as 1:500:A:G, gives its place."""
    table, columns = _described(source, count, "variant", _VARIANT_COLUMNS)
    if "pos" not in columns:
        table.require(*VARIANT_NAMES)
    given = table.frame.select(**columns)
    if "pos" in columns:
        given = given.with_columns(pos=table.integers(columns["pos"]))
    if "variant_id" not in columns:
        given = given.with_columns(variant_id=pl.lit("."))
    from_ids = given["variant_id"].str.extract_groups(_PLACE).struct.unnest().cast({"pos": pl.Int64})
    defaults = {"chrom": "0", "pos": 0, "variant_id": ".", "a1": "ALT", "a2": "REF"}
    return pl.DataFrame(
        [(given if name in given else from_ids)[name].fill_null(value) for name, value in defaults.items()]
    )


def _blocks(
    values: NDArray[Any], threshold: float | None, people: pl.Series, sites: pl.Series
) -> Iterator[Genotypes]:
    """Runs of variants, so that a large array is never copied whole."""
    step, present, lost = _BLOCK_VALUES // len(values) + 1, 0, 0
    for start in range(0, values.shape[1], step):
        block = values[:, start : start + step]
        if (bad := out_of_range(block) if block.dtype.kind == "f" else block > 2).any():
            row, column = map(int, np.argwhere(bad)[0])
            raise InputError(
                f"genotypes: {block[row, column]:g}, for {people[row]} at {sites[start + column]}, is not "
                "from 0 to 2 copies of an allele; NaN or -1 is a missing call"
            )
        if block.dtype.kind != "f":
            block = (np.maximum(block, -1) if block.dtype.kind == "i" else block).astype(np.int8)
        elif threshold is not None:
            dosages = np.ascontiguousarray(block, np.float32)
            block = formats.hard_calls(dosages.ravel(), threshold).reshape(dosages.shape)
            given = dosages >= -ROUNDING_SLACK
            present, lost = present + int(given.sum()), lost + int((given & (block < 0)).sum())
        yield Genotypes.from_dosages(block)
    report_calls("genotypes", threshold or 0, lost, present)
