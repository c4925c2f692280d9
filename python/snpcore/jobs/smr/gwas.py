"""Reads GWAS results: .ma, GWAS-VCF, and any table with named columns, such as GWAS-SSF."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.base.stats import log_two_sided_p
from snpcore.io.tables import Source, Table, name_key, open_bytes, read_chunks
from snpcore.jobs.smr import sumstats

log = logging.getLogger("snpcore")

_MA = {
    "SNP": "variant_id",
    "A1": "a1",
    "A2": "a2",
    "freq": "frequency",
    "b": "beta",
    "se": "se",
    "p": "p",
    "n": "n",
}
_VCF_FIELDS = {"ES": "beta", "SE": "se", "LP": "LP", "AF": "AF"}
_IN_FOLDER = ("variants.tsv.gz", "sumstats.tsv.gz")  # what `run` and `export` write
_ENDINGS = r"(\.(gz|bgz|ma|txt|tsv|csv|vcf|xlsx|parquet|h|glm|assoc|logistic|linear|hybrid|firth|regenie))+$"


@dataclass(frozen=True, eq=False)
class Gwas:
    """`variants` has `chrom pos variant_id a1 a2 frequency beta se log_p`, with NaN for what is not given.

    `effect_column` is where `a1` came from. If `standardised`, only z-scores were given, and effects are per
    standard deviation of the genotype.
    """

    trait: str
    name: str
    variants: pl.DataFrame
    effect_column: str | None
    standardised: bool


def gwas_files(source: Source) -> list[Source]:
    """The tables that `source` stands for. A study or a folder holds one, or one for each of its traits."""
    if not isinstance(source, str | os.PathLike):
        return [source if hasattr(source, "columns") else getattr(source, "variants", source)]
    path = Path(source).expanduser()
    if (path / "traits.tsv").is_file() and (found := sorted(path.glob(f"*/{_IN_FOLDER[0]}"))):
        return [*found]
    inside = [path / name for name in _IN_FOLDER]
    return [next(filter(Path.is_file, inside), inside[0]) if path.is_dir() else path]


def trait_name(source: Source) -> str:
    """A file's name without its endings, or the name of a results folder."""
    if not isinstance(source, Path):
        return "gwas"
    name = source.resolve().parent.name if source.name in _IN_FOLDER else source.name
    return re.sub(_ENDINGS, "", name, flags=re.IGNORECASE) or "gwas"


def read_gwas(source: Source, trait: str, effect_allele: str | None = None) -> list[Gwas]:
    """The studies in a table: one, but for a GWAS-VCF with several sample columns."""
    name = str(source) if isinstance(source, Path) else trait
    parts: dict[str, list[pl.DataFrame]] = {}
    for sample, table in _tables(source, name, [*sumstats.KNOWN, *filter(None, [effect_allele])]):
        effect = table.require(effect_allele) if effect_allele else sumstats.effect_column(table)
        standardised = sumstats.only_z_scores(table)
        parts.setdefault(sample, []).append(_results(table, effect))
    shift = int(isinstance(source, Path) and _zero_based(source))
    studies = []
    for sample, frames in parts.items():
        variants = pl.concat(frames).with_columns(pl.col("pos") + shift)
        if not variants["beta"].is_finite().any():
            raise InputError(f"{name}: no variant has both an effect and a standard error")
        studies.append(
            Gwas(trait if len(parts) == 1 else f"{trait}.{sample}", name, variants, effect, standardised)
        )
    if not studies:
        raise InputError(f"{name}: it holds no GWAS results")
    log.info("%s: the effect allele is %s", name, f"column {effect}" if effect else "the id's second")
    return studies


def _tables(source: Source, name: str, known: list[str]) -> Iterator[tuple[str, Table]]:
    if isinstance(source, Path):
        with open_bytes(source) as file:
            is_vcf = b"##fileformat=VCF" in file.read(32)
        if is_vcf:
            for table in read_chunks(source, ["CHROM", "POS", "FORMAT"], only_known=False):
                yield from _vcf_samples(table)
            return
        if ".ma" in source.suffixes[-2:]:
            for table in read_chunks(source, known, only_known=False):
                yield "", _by_position(table)
            return
    for table in sumstats.pieces(source, known, name):
        yield "", table


def _by_position(table: Table) -> Table:
    """The eight columns of a .ma file mean what their places say, unless their names say otherwise."""
    known = set(map(name_key, sumstats.KNOWN))
    if len(table.columns) != len(_MA) or not table.has_header:
        return table
    names = {
        column: usual
        for column, (usual, role) in zip(table.columns, _MA.items(), strict=True)
        if (name_key(column) not in known and not sumstats.find(table, role))
        or column == f"Allele{usual[1:]}"
    }
    return replace(table, frame=table.frame.rename(names))


def _vcf_samples(table: Table) -> Iterator[tuple[str, Table]]:
    """Each sample column of a GWAS-VCF as a plain table, with a row for each ALT allele."""
    layouts = table.frame[table.require("FORMAT")].drop_nulls().unique().to_list()
    keys = {layout: layout.split(":") for layout in layouts}
    if not any("ES" in names for names in keys.values()):
        raise InputError(f"{table.name}: this VCF has no ES field, so it holds no GWAS results")
    site = pl.col([table.require(name) for name in ("CHROM", "POS", "REF")])
    sites = table.frame.select(
        site, pl.col("ID").str.extract("^([^;]+)"), pl.col("ALT").str.split(","), row=pl.int_range(pl.len())
    )
    sites = sites.with_columns(allele=pl.int_ranges(pl.col("ALT").list.len())).explode("ALT", "allele")
    for sample in table.columns[table.columns.index("FORMAT") + 1 :]:
        cells = table.frame[sample].gather(sites["row"]).str.split(":")
        frame, layout = sites.drop("row", "allele"), table.frame["FORMAT"].gather(sites["row"])
        for field, name in _VCF_FIELDS.items():
            places = {text: names.index(field) for text, names in keys.items() if field in names}
            if places:
                values = cells.list.get(layout.replace_strict(places, default=None), null_on_oob=True)
                frame = frame.with_columns(
                    values.str.split(",").list.get(sites["allele"], null_on_oob=True).alias(name)
                )
        yield sample, replace(table, frame=frame, lines=table.lines.gather(sites["row"]))


def _results(table: Table, effect: str | None) -> pl.DataFrame:
    if test := sumstats.find(table, "test"):  # PLINK also lists its covariates
        table = table.filter(
            pl.col(test).str.starts_with("ADD").fill_null(True) & ~pl.col(test).str.contains("x")
        )
    table = _without_blank_columns(table)
    variants, log_p = sumstats.variants_of(table, effect), sumstats.log_p_of(table)
    beta, se = sumstats.effects_of(_with_ratios_named(table, log_p))
    return variants.with_columns(beta=beta, se=se, log_p=np.nan if log_p is None else log_p)


def _without_blank_columns(table: Table) -> Table:
    """The GWAS Catalog's files may fill a column with NA, and give the same thing another way."""
    for role, others in (("beta", ["ratio"]), ("se", ["z", "lower", "p", "log_p"]), ("lower", ["p"])):
        column = sumstats.find(table, role)
        replaceable = any(sumstats.find(table, other) for other in others)
        if column and replaceable and not table.numbers(column).count():
            table = replace(table, frame=table.frame.drop(column))
    return table


def _with_ratios_named(table: Table, log_p: Array | None) -> Table:
    """Renames a column of betas that holds odds ratios: none is negative, and their logs fit the p-values."""
    column = sumstats.find(table, "beta")
    if column is None or sumstats.find(table, "ratio"):
        return table
    beta = table.numbers(column).to_numpy()
    if not (beta > 0).any() or (beta <= 0).any():
        return table
    se = sumstats.numbers(table, "se")
    with np.errstate(all="ignore"):
        if se is not None and log_p is not None and np.isfinite(beta / se + log_p).any():
            as_is, as_log = (np.nanmedian(abs(log_two_sided_p(b / se) - log_p)) for b in (beta, np.log(beta)))
            ratios = as_log < as_is
        else:
            ratios = len(beta) >= 20 and abs(np.nanmedian(beta) - 1) < 0.1
    if not ratios:
        return table
    log.warning("%s: column %s holds odds ratios, so their logs are used", table.name, column)
    return replace(table, frame=table.frame.rename({column: "OR"}))


def _zero_based(path: Path) -> bool:
    """Whether the metadata beside a GWAS-SSF file say that its positions count from 0."""
    metadata = path.with_name(path.name + "-meta.yaml")
    return metadata.is_file() and bool(
        re.search(rb"(?m)^coordinate_system:\W*0-based", metadata.read_bytes())
    )
