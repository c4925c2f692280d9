"""PLINK 1 files: .bed with its .bim and .fam, and .ped with its .map."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from snpcore._core import formats
from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes
from snpcore.io import output
from snpcore.io.formats.regions import Region
from snpcore.io.formats.scratch import scratch_folder, start_bed
from snpcore.io.formats.sources import plink_paths
from snpcore.io.formats.vcf import report_split
from snpcore.io.tables import Table, open_bytes, read_table

log = logging.getLogger("snpcore")

VARIANT_COLUMNS = ["chrom", "pos", "variant_id", "a1", "a2"]
FAM_COLUMNS = ["FID", "IID", "father", "mother", "sex", "phenotype"]
_BIM = {
    "chrom": pl.String,
    "variant_id": pl.String,
    "cm": pl.Float64,
    "pos": pl.Int64,
    "a1": pl.String,
    "a2": pl.String,
}
# Parsing a .bim takes at least this much memory for each byte of it.
_MEMORY_A_BYTE = 3
_SEXES = {"1": 1, "m": 1, "male": 1, "2": 2, "f": 2, "female": 2}


def read_bed(bed: Path, bim: Path, fam: Path, region: Region | None = None) -> Cohort:
    """With `region`, variants at other positions may be left out, which spares most of the parsing."""
    near = None if region is None else _regular_bim(bim, region)
    variants, samples = read_bim(bim) if near is None else tidy_variants(near), read_fam(fam)
    genotypes = Genotypes.open_bed(bed, samples.height, variants.height if near is None else near["rows"][0])
    _check_last_byte(bed, fam, genotypes)
    return Cohort(genotypes if near is None else genotypes.take(near["row"].to_numpy()), variants, samples)


def _check_last_byte(bed: Path, fam: Path, genotypes: Genotypes) -> None:
    """A .fam that lost or gained a line may still fit the size of its .bed, as four samples share a byte.

    Then the padding of the rows holds a person's calls, or the last person has nothing but padding.
    """
    n_samples, n_variants = genotypes.shape
    if n_variants < 30:
        return
    rows = np.memmap(bed, np.uint8, "r", 3, (n_variants, -(-n_samples // 4)))[:: n_variants // 100 + 1]
    ends, used = np.array(rows[:, -64:]), (n_samples - 1) % 4 + 1
    slots = ends[:, -1].astype(int) >> 2 * (used - 1)
    last, spare, others = slots & 3, slots >> 2 & 3, ends & 3
    # Padding is one value throughout, or else noise, of which a quarter reads as missing.
    if spare.min() < spare.max() and np.mean(spare == 1) < 0.1:
        problem = "it holds calls for more samples than"
    # Two copies of A1 everywhere is padding if A1 is the rare allele, but a parent if this is a cross.
    elif used > 1 and not last.any() and np.mean(others == 3) > 2 * np.mean(others == 0) + 0.3:
        problem = "it holds no calls for the last of"
    else:
        return
    raise InputError(f"{bed}: {problem} the {n_samples:,} in {fam}; the files do not belong together")


def read_ped(ped: Path, map_file: Path) -> Cohort:
    """A1 is the rarer allele, as in PLINK 1. A site with more than two alleles is split."""
    table = headless_table(map_file, (3, 4), "4: chromosome, id, centimorgans and position")
    sites = map_columns(table, table.columns)
    with scratch_folder() as scratch:
        bed = start_bed(scratch / "bed")
        fam, alleles = formats.convert_ped(ped, sites.height, scratch / "people", bed)
        samples = tidy_samples(own_table(fam, dict.fromkeys(FAM_COLUMNS, pl.String)))
        rows = own_table(alleles, {"site": pl.UInt32, "a1": pl.String, "a2": pl.String})
        report_split(ped, int((rows["site"].unique_counts() > 1).sum()))
        variants = tidy_variants(sites[rows["site"]].hstack(rows))
        return Cohort(Genotypes.open_bed(bed, samples.height, variants.height), variants, samples)


def own_table(source: Path | bytes, schema: dict[str, Any]) -> pl.DataFrame:
    """Tab-separated lines that the core wrote."""
    options: dict[str, Any] = {"separator": "\t", "quote_char": None, "glob": False, "raise_if_empty": False}
    return pl.read_csv(source, has_header=False, schema=schema, encoding="utf8-lossy", **options)


def read_own_bim(path: Path) -> pl.DataFrame:
    return own_table(path, _BIM).select(VARIANT_COLUMNS)


def headless_table(path: Path, widths: Sequence[int], columns: str) -> Table:
    """One of PLINK's tables, with no header and a known number of columns."""
    with open_bytes(path) as file:
        first = file.readline(1 << 16)
    # Spaces may lie inside the ids of a file that has all its tabs.
    tabs = len(first.strip().split(b"\t")) in widths and b"\t\t" not in first and b" " in first.strip()
    table = read_table(path, header=False, separator="\t" if tabs else " ", comment="")
    if len(table.columns) not in widths:
        raise table.error(0, f"found {len(table.columns)} columns, and it needs {columns}")
    for column in table.columns:
        table.check(table.frame[column].is_null(), column, f"is not allowed; the columns are {columns}")
    return table


def read_bim(path: Path) -> pl.DataFrame:
    """`chrom pos variant_id a1 a2`, and `cm` if the file has a genetic map."""
    compute.require_memory(_MEMORY_A_BYTE * path.stat().st_size, f"{path}: its variants alone")
    frame = _regular_bim(path)
    if frame is None:
        table = headless_table(path, (5, 6), "6: chromosome, id, centimorgans, position and two alleles")
        *place, a1, a2 = table.columns
        frame = map_columns(table, place).with_columns(a1=table.frame[a1], a2=table.frame[a2])
    return tidy_variants(frame)


def _regular_bim(path: Path, region: Region | None = None) -> pl.DataFrame | None:
    """A .bim as programs write it, parsed straight into its types. None for any other.

    With `region`, it has only the rows at those positions, each with its `row`, and the number of all `rows`.
    """
    with open(path, "rb") as file:
        first = file.readline(1 << 16)
    separator = "\t" if b"\t" in first else " "
    try:
        lines = pl.scan_csv(
            path, has_header=False, separator=separator, quote_char=None, schema=_BIM, glob=False
        )
        if region is not None:
            inside = pl.col("pos").is_between(region.start, region.end).fill_null(True)
            rows = lines.select(pl.len()).collect().item()
            lines = lines.with_row_index("row").filter(inside).with_columns(rows=rows)
        frame = lines.collect()
    except pl.exceptions.PolarsError, OSError:
        return None
    padded = b" " in first and separator == "\t"
    whole = frame.height and not any(frame.null_count().row(0))
    return frame if whole and not padded and not frame["a2"].str.ends_with(" ").any() else None


def map_columns(table: Table, columns: Sequence[str]) -> pl.DataFrame:
    """`chrom variant_id cm pos` from the columns of a .map or the first of a .bim, where cm may be absent."""
    chrom, name, *cm, pos = columns
    return table.frame.select(
        chrom=chrom,
        variant_id=name,
        cm=table.numbers(cm[0]).fill_null(0) if cm else pl.lit(0.0),
        pos=table.integers(pos).fill_null(0),
    )


def tidy_variants(frame: pl.DataFrame) -> pl.DataFrame:
    mapped = "cm" in frame and (frame["cm"] != 0).any()
    return frame.select(*VARIANT_COLUMNS, *["cm"] * mapped)


def read_fam(path: Path) -> pl.DataFrame:
    table = headless_table(path, range(5, 10_000), "6: family, id, father, mother, sex and status")
    return tidy_samples(pl.DataFrame(dict(zip(FAM_COLUMNS, table.frame, strict=False))))


def tidy_samples(fam: pl.DataFrame, traits: pl.DataFrame | None = None) -> pl.DataFrame:
    """`FID IID sex status` from text columns with names among `FAM_COLUMNS`, and no status as yet.

    `father` and `mother`, and the `phenotype` as it was written, follow where they say anything. So do
    `traits`, columns of text with their own names, as one struct `phenotypes`.
    """

    def text(name: str, default: str) -> pl.Expr:
        return (pl.col(name).fill_null(default) if name in fam else pl.lit(default)).alias(name)

    frame = fam.select(
        text("FID", "0"),
        "IID",
        text("sex", "0").str.to_lowercase().replace_strict(_SEXES, default=None, return_dtype=pl.Int8),
        pl.lit(None, pl.Int8).alias("status"),
        text("father", "0"),
        text("mother", "0"),
        text("phenotype", "-9"),
    )
    if traits is not None and traits.width:
        frame = frame.with_columns(traits.to_struct("phenotypes"))
    founders = (frame["father"] == "0").all() and (frame["mother"] == "0").all()
    no_trait = frame["phenotype"].is_in(["-9", "0", "NA"]).all()
    return frame.drop(*["father", "mother"] * founders, *["phenotype"] * no_trait)


def bim_frame(variants: pl.DataFrame) -> pl.DataFrame:
    cm = pl.col("cm").fill_null(0).cast(pl.String).str.strip_suffix(".0") if "cm" in variants else pl.lit("0")
    return variants.select("chrom", "variant_id", cm.alias("cm"), "pos", "a1", "a2")


def _fam_frame(samples: pl.DataFrame) -> pl.DataFrame:
    def optional(name: str) -> pl.Expr:
        return pl.col(name) if name in samples else pl.lit(None, pl.String).alias(name)

    status = (pl.col("status") + 1).cast(pl.String)
    if "value" in samples:  # -9 could be one of the measurements
        status = pl.col("value").cast(pl.String).fill_null("NA")
    fam = samples.select(
        *map(optional, FAM_COLUMNS[:5]), status.fill_null(optional("phenotype")).fill_null("-9")
    )
    return fam.cast(pl.String).fill_null("0")


def _without_spaces(frame: pl.DataFrame) -> pl.DataFrame:
    """PLINK splits its files at any white space."""
    found = frame.select(pl.col(pl.String).str.contains_any([" ", "\t", "\n", "\r"]).any())
    spaced = [column.name for column in found if column.item()]
    if spaced:
        log.warning(f"PLINK files cannot hold spaces, so those in {' and '.join(spaced)} are written as _")
    return frame.with_columns(pl.col(spaced).str.replace_all(r"\s+", "_"))


def write_plink_files(cohort: Cohort, bed: Path, bim: Path, fam: Path) -> None:
    """Writes the three files at paths that `snpcore.io.output` gave."""
    if not cohort.variants.height:
        raise InputError("no variants are left to write")
    if cohort.genotypes.has_dosages:
        log.warning("a .bed holds no dosages, so each is written as the nearest of 0, 1 and 2 copies")
    with open(bed, "wb") as file:
        cohort.genotypes.write_bed(file)
    for frame, path in ((bim_frame(cohort.variants), bim), (_fam_frame(cohort.samples), fam)):
        output.write_table(_without_spaces(frame), path, header=False, null="0", plink=True)


def write_plink(
    cohort: Cohort,
    prefix: output.PathLike,
    tables: dict[str, pl.DataFrame] | None = None,
    *,
    inputs: Iterable[Any] = (),
    by: str = "",
) -> list[Path]:
    """Writes `prefix`.bed, .bim and .fam, and `tables` by their suffixes, all or nothing. Returns the paths.

    Status is written as PLINK codes it: 2 for a case and 1 for a control. Neither `inputs` nor the cohort's
    own files are ever replaced, nor those of a command other than `by`.
    """
    tables = tables or {}
    paths = plink_paths(prefix)
    paths += [Path(str(paths[0]).removesuffix(".bed") + suffix) for suffix in tables]
    with output.files(paths, inputs=[*cohort.sources, *inputs], by=by) as stand_ins:
        write_plink_files(cohort, *stand_ins[:3])
        for table, path in zip(tables.values(), stand_ins[3:], strict=True):
            output.write_table(table, path)
    return paths
