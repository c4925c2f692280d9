"""BGEN, with its .sample and .bgi. The core decodes the probabilities where they lie."""

import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from snpcore import _core
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes
from snpcore.io.formats import plink
from snpcore.io.formats.regions import Region, unpadded
from snpcore.io.formats.splitting import split_sites
from snpcore.io.tables import read_table, shown

log = logging.getLogger("snpcore")

_SITES = {
    "start": pl.UInt64,
    "length": pl.UInt64,
    "chrom": pl.String,
    "pos": pl.Int64,
    "variant_id": pl.String,
    "alleles": pl.String,
}
_INDEXED = """
    SELECT file_start_position, size_in_bytes, chromosome, position, rsid,
        CASE number_of_alleles WHEN 2 THEN allele1 || ',' || allele2 END
    FROM Variant"""
# The index is read by this many rows, as Python's own objects take ten times the room.
_INDEX_ROWS = 1 << 16
_NO_ID = ["", ".", "NA", "---"]


def read_bgen(paths: Sequence[Path], reference: str, named_pheno: bool, region: Region | None) -> Cohort:
    """A .bgen, and its .sample if there is one. The `reference` allele is the "first" or the "last"."""
    path = paths[0]
    file = _core.formats.Bgen(path)
    samples, sources = _samples(path, file, paths[1:], named_pheno)
    sites = _indexed_sites(path, file, region)
    if sites is None:
        sites = plink.own_table(file.sites(None), _SITES)
    names = {name: unpadded(name) for name in sites["chrom"].unique()}
    pattern = r"^(?<a2>[^,]*),?(?<a1>.*)$" if reference == "first" else r"^(?:(?<a1>.*),)?(?<a2>[^,]*)$"
    sites = sites.with_columns(
        pl.col("alleles").str.extract_groups(pattern).struct.unnest(),
        chrom=pl.col("chrom").replace(names),
        label="pos",
        count=pl.col("alleles").str.count_matches(",", literal=True) + 1,
    )
    variants = split_sites(path, sites.filter(pl.col("count") > 1))
    allele = pl.col("alt") + int(reference == "first")
    table = variants.select("start", "length", "label", allele, "count", kind=0).cast(pl.UInt64)
    store = _core.Store.open_records(
        path.absolute(), samples.height, True, file.flags, np.ascontiguousarray(table.to_numpy())
    )
    return Cohort(Genotypes(store), plink.tidy_variants(variants), samples, sources=sources)


def _indexed_sites(path: Path, file: _core.formats.Bgen, region: Region | None) -> pl.DataFrame | None:
    """The sites that the .bgi lists, in the file's order. None without an index that fits the file."""
    index = Path(f"{path}.bgi")
    if not index.is_file():
        return None
    try:
        with closing(sqlite3.connect(f"{index.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as tables:
            _check_fit(tables, path)
            rows = tables.execute(_INDEXED) if region is None else _in_region(tables, region)
            batches = iter(lambda: rows.fetchmany(_INDEX_ROWS), [])
            frames = (pl.DataFrame(batch, _SITES, orient="row") for batch in batches)
            sites = pl.concat([pl.DataFrame(schema=_SITES), *frames])
        if region is None and sites.height != file.shape[1]:
            raise ValueError("it has another number of variants")
    except (sqlite3.Error, pl.exceptions.PolarsError, ValueError, TypeError) as cause:
        log.warning(f"{index}: not used, as {cause}; make it again with bgenix")
        return None
    # The index has only two alleles of a site, and only one of its two ids.
    odd = sites["alleles"].is_null() | sites["variant_id"].is_in(_NO_ID) | (sites["chrom"] == "")
    reread = plink.own_table(file.sites(sites["start"].filter(odd).sort().to_list()), _SITES)
    return pl.concat([sites.filter(~odd), reread]).sort("start")


def _check_fit(tables: sqlite3.Connection, path: Path) -> None:
    if tables.execute("SELECT 1 FROM sqlite_master WHERE name = 'Metadata'").fetchone():
        known = tables.execute("SELECT file_size, first_1000_bytes FROM Metadata").fetchone()
    else:
        known = None
    size, start = known or (
        *tables.execute("SELECT max(file_start_position + size_in_bytes) FROM Variant").fetchone(),
        b"",
    )
    with open(path, "rb") as file:
        if size != path.stat().st_size or not file.read(1000).startswith(start[:size]):
            raise ValueError("it was made from another file")


def _in_region(tables: sqlite3.Connection, region: Region) -> sqlite3.Cursor:
    # Each step goes to the next chromosome by the table's key, where DISTINCT would read every row.
    names: list[str] = []
    following = "SELECT min(chromosome) FROM Variant WHERE chromosome > ?"
    while name := tables.execute(following, names[-1:] or [""]).fetchone()[0]:
        names.append(name)
    wanted = region.among(names)
    where = f"WHERE chromosome IN ({', '.join('?' * len(wanted))}) AND position BETWEEN ? AND ?"
    return tables.execute(f"{_INDEXED} {where}", [*wanted, region.start, region.end])


def _samples(
    path: Path, file: _core.formats.Bgen, given: Sequence[Path], named_pheno: bool
) -> tuple[pl.DataFrame, tuple[Path, ...]]:
    """The samples, from the .sample that is `given` or lies nearby, or else from the file's own ids."""
    count, ids = file.shape[0], file.ids
    if given:
        samples = _read_sample(given[0], named_pheno)
        if samples.height != count:
            raise InputError(
                f"{given[0]}: it lists {samples.height:,} samples, but {path} has {count:,}; one is cut off, "
                "or the two do not belong together"
            )
        if ids and not _has_ids(samples, ids):
            if _has_ids(samples.sort("IID"), sorted(ids)):
                raise InputError(
                    f"{given[0]}: it has the ids of {path} in another order; give its own .sample"
                )
            log.info(f"{path}: the ids of {given[0]} replace its own ({shown(ids, 3)}), row by row")
        return samples, (path, given[0])
    for nearby in _nearby(path):
        try:
            samples = _read_sample(nearby, named_pheno)
        except InputError:
            continue
        if samples.height == count and (not ids or _has_ids(samples, ids)):
            log.info(f"{path}: its samples are those of {nearby} (--sample)")
            return samples, (path, nearby)
    if not ids:
        log.warning(f"{path}: it has no ids, so its samples are sample_1 and so on; name them with --sample")
    numbered = pl.select(pl.format("sample_{}", pl.int_range(1, count + 1))).to_series()
    return plink.tidy_samples(pl.DataFrame({"IID": ids or numbered})), (path,)


def _nearby(path: Path) -> list[Path]:
    """The one .sample whose name is akin to the file's, or else the only one in its folder."""
    found = sorted(path.parent.glob("*.sample", case_sensitive=False))
    akin = [
        other
        for other in found
        if any(
            a.stem.startswith(tuple(b.stem + mark for mark in "._-"))
            for a, b in ((path, other), (other, path))
        )
    ]
    # A .sample with a .bgen of its own name is that file's.
    spare = [other for other in akin or found if not other.with_suffix(".bgen").exists()]
    return spare if len(spare) == 1 else []


def _has_ids(samples: pl.DataFrame, ids: list[str]) -> bool:
    family, own = samples["FID"], samples["IID"]
    return any((spelled == pl.Series(ids)).all() for spelled in (own, family, family + "_" + own))


def _read_sample(path: Path, named_pheno: bool) -> pl.DataFrame:
    """A header, a row of types, and a row for each sample. Types B and P are traits."""
    table = read_table(path, ["ID_1", "ID_2", "ID", "missing"], header=True, comment="")
    if not len(table) or table.frame.item(0, 0) != "0":
        raise InputError(f"{path}: its second line must give the columns' types, as in '0 0 0 D B'")
    types = table.frame.row(0, named=True)
    table = table.filter(pl.int_range(pl.len()) > 0)
    first, *rest = (name for name in table.columns if name != table.find("missing"))
    columns = {"FID": first, "IID": rest[0]} if rest and types[rest[0]] == "0" else {"IID": first}
    table.check(table.frame[columns["IID"]].is_null(), columns["IID"], "is not allowed")
    for ours, names in {"sex": ["sex", "gender"], "father": ["father"], "mother": ["mother"]}.items():
        if found := table.find(*names):
            columns[ours] = found
    others = [name for name in rest if name not in columns.values()]
    traits = [name for name in others if named_pheno or (types[name] or "").upper() in ("B", "P")]
    return plink.tidy_samples(table.frame.select(**columns), table.frame.select(traits))
