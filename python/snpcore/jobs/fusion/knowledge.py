"""Reads prior knowledge: a list of variants, ranges or genes, OMIM's gene map, or the GWAS Catalog."""

import logging
import os
import re
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology import builds
from snpcore.biology.downloads import locate
from snpcore.biology.gene_ids import GENE, read_gene_list
from snpcore.biology.known_traits import TRAIT, read_traits
from snpcore.biology.variants import CHROM, POS, VARIANT_ID, read_variant_list
from snpcore.io.tables import Table, read_table, shown

log = logging.getLogger("snpcore")

ITEMS = pl.Schema({"known": pl.String, "chrom": pl.String, "start": pl.Int64, "end": pl.Int64})
# A file with more traits than this is a whole database, not the result of a search for one disease.
MOST_TRAITS = 30

_OMIM_APPROVED = ("Approved Gene Symbol", "Approved Symbol")
_OMIM_SYMBOLS = ("Gene/Locus And Other Related Symbols", "Gene Symbols", "Gene/Locus")
_TRAITS = (*TRAIT, "Phenotypes")
_START, _END = ("start", "chromStart"), ("end", "chromEnd", "stop")
_KNOWN = (
    *_OMIM_APPROVED,
    *_OMIM_SYMBOLS,
    *_TRAITS,
    *GENE,
    *VARIANT_ID,
    "snpId",
    *CHROM,
    *POS,
    *_START,
    *_END,
)
_RANGE = r"^(?P<chrom>[^:]+):(?P<start>\d{1,11})-(?P<end>\d{1,11})$"
_FILE_NAME = re.compile(r"(?i)[/\\].*\w\.\w+$|\.(txt|tsv|csv|gz|xlsx?|bed|bim|list|snplist)$")


def read_known(
    known: Any, traits: Sequence[str], variants: pl.DataFrame, build: builds.Build
) -> pl.DataFrame:
    """The distinct `ITEMS` of files, frames and typed items. A variant has `start` equal to `end`.

    An item keeps its place only if that can be on the `build` of the cohort's `variants`.
    """
    whole = isinstance(known, str | os.PathLike | dict) or hasattr(known, "columns")
    sources = [known] if whole else [str(item) if isinstance(item, Integral) else item for item in known]
    typed = [source for source in sources if isinstance(source, str) and not _names_file(source)]
    tables = [source for source in sources if not isinstance(source, str) or _names_file(source)]
    read = [_read(source, traits, variants, build) for source in tables]
    if traits and not any(by_trait for _, by_trait in read):
        raise InputError("--trait picks rows of a GWAS Catalog or OMIM file, and --known has no trait column")
    items = pl.concat([_items(read_variant_list(typed)[0]), *(items for items, _ in read)])
    if items.is_empty():
        raise InputError("--known lists nothing; leave it out to select variants within each training fold")
    return items.unique("known", keep="first", maintain_order=True)


def _names_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text)) or bool(_FILE_NAME.search(text)) or locate(text) != [text]


def _read(
    source: Any, traits: Sequence[str], variants: pl.DataFrame, build: builds.Build
) -> tuple[pl.DataFrame, bool]:
    """A file's items, and whether it has a column of traits."""
    source = locate(source, 1)[0] if isinstance(source, str | os.PathLike) else source
    table = read_table(source, _KNOWN, only_known=True, ragged=True, name="known")
    trait_columns = list(dict.fromkeys(filter(None, map(table.find, _TRAITS))))
    if trait_columns:
        table = _of_traits(table, trait_columns, traits)
    omim = [name for name in (table.find(*_OMIM_APPROVED), table.find(*_OMIM_SYMBOLS)) if name]
    names_variants = table.find(*VARIANT_ID, "snpId", *POS)
    own_build = builds.Build()
    if omim:
        symbols = table.frame.select(pl.coalesce(omim).str.extract(r"([^\s,;]+)")).to_series()
        listed = read_variant_list(symbols)[0]
    elif not names_variants and (ranges := _ranges(table)) is not None:
        listed, own_build = read_variant_list(ranges)[0], builds.declared(source, table.preamble)
    elif not names_variants and table.find(*GENE):
        listed = read_variant_list(read_gene_list(table.frame))[0]
    elif table.find(*TRAIT) and table.find("SNPS", "snpId", "SNP"):
        catalog = read_traits(table.frame)
        listed, own_build = catalog.table.select("chrom", "pos", variant_id="reported"), catalog.build
    else:
        listed, own_build = read_variant_list(table.frame if trait_columns else source)

    items, moved = _items(listed), builds.moved(listed, variants)
    if moved or (moved is None and not own_build.fits(build)):
        log.warning(
            f"{table.name}: it is on another genome build than the genotypes, so only ids are matched"
        )
        items = items.select("known", chrom=None, start=None, end=None).cast(ITEMS)
    return items, bool(trait_columns)


def _of_traits(table: Table, columns: list[str], traits: Sequence[str]) -> Table:
    """The rows that have all the words of one of `traits`, in any order, as in "Myopia (pathological)"."""
    names = table.frame[columns[0]].drop_nulls()
    if not traits:
        if names.n_unique() > MOST_TRAITS:
            raise InputError(f"{table.name}: it covers {names.n_unique():,} traits; choose with --trait")
        return table
    wanted = [
        pl.all_horizontal(pl.col(column).str.contains(rf"(?i)\b{word}\b") for word in words)
        for column in columns
        for trait in traits
        if (words := re.findall(r"\w+", trait))
    ]
    chosen = table.filter(pl.any_horizontal(False, *wanted).fill_null(False)) if wanted else None
    if not chosen:
        starts = [word[:5] for trait in traits for word in re.findall(r"\w{4,}", trait)]
        similar = names.filter(names.str.contains_any(starts, ascii_case_insensitive=True))
        examples = shown((similar if len(similar) else names).unique(maintain_order=True))
        raise InputError(f"{table.name}: no trait has the words {shown(traits)}; it has {examples}")
    found = chosen.frame[columns[0]].drop_nulls().unique(maintain_order=True)
    log.info(f"{table.name}: traits {shown(found, 12)}")
    return chosen


def _ranges(table: Table) -> pl.Series | None:
    """The rows of a BED file, or of a table with a start and an end, as `chrom:start-end`."""
    bed = table.name.lower().endswith((".bed", ".bed.gz"))
    names = [table.find(*CHROM), table.find(*_START), table.find(*_END)]
    if bed and not table.has_header:
        names = [*table.columns[:3]]
    if len(columns := list(filter(None, names))) < 3:
        return None
    start, end = table.integers(columns[1]) + bed, table.integers(columns[2])
    return table.frame[columns[0]] + ":" + start.cast(pl.String) + "-" + end.cast(pl.String)


def _items(listed: pl.DataFrame) -> pl.DataFrame:
    span = pl.col("variant_id").str.extract_groups(_RANGE).struct
    return listed.drop_nulls("variant_id").select(
        known="variant_id",
        chrom=pl.coalesce(span.field("chrom"), "chrom"),
        start=pl.coalesce(span.field("start").cast(pl.Int64), "pos"),
        end=pl.coalesce(span.field("end").cast(pl.Int64), "pos"),
    )
