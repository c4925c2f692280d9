"""What is tested for enrichment: a list of genes, or loci with the null that matches them."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl

from snpcore.base.arrays import generator
from snpcore.base.errors import InputError
from snpcore.biology.gene_ids import keys, kind_of, read_gene_list
from snpcore.biology.gene_sets import numbered
from snpcore.biology.intervals import Ints, closest, kilobases
from snpcore.biology.maps import Maps
from snpcore.biology.nulls import MatchedNull, matched_null
from snpcore.biology.variants import Loci, lists_places, read_loci
from snpcore.io.tables import Source, shown

log = logging.getLogger("snpcore")


class TooFewTestedError(InputError):
    """The loci are too large a part of the tested variants to be compared with them."""


@dataclass(frozen=True)
class Settings:
    """The options of `enrich` that shape its tests."""

    null: str | None = None
    protein_coding: bool | None = None
    keep_unannotated: bool = False
    window_kb: float = 250
    min_size: int = 10
    max_size: int = 500
    fdr: float = 0.05
    regulates: bool = False
    seed: int = 1

    def __post_init__(self) -> None:
        kilobases(self.window_kb, "--window-kb")
        generator(self.seed)
        if self.null not in (None, "matched", "plain"):
            raise InputError(f"--null is matched or plain, not {self.null!r}")
        if not 1 <= self.min_size <= self.max_size:
            raise InputError(f"--min-size is from 1 to --max-size ({self.max_size}), not {self.min_size}")
        if not 0 < self.fdr <= 1:
            raise InputError(f"--fdr is above 0 and at most 1, such as 0.05, not {self.fdr}")


@dataclass(frozen=True)
class Query:
    """The genes in play, as distinct `keys` with their `names`, and the places of those `chosen`.

    For a list these are its own genes. For loci they are all that a locus could have, and the columns of
    the matched `null`. `eligible` is every gene that could have been chosen, if that is known, and
    `restricted` says that the background holds no others.
    """

    keys: pl.Series
    names: pl.Series
    chosen: Ints
    of_loci: bool
    eligible: pl.Series | None
    restricted: bool
    coding_only: bool
    null: MatchedNull | None = None


def gene_query(source: Source, maps: Maps, settings: Settings, build: str | None) -> Query:
    placed = lists_places(source)
    listed = pl.Series([] if placed else read_gene_list(source), dtype=pl.String)
    if placed or kind_of(listed) == "variant ids":
        if settings.null == "plain":
            return locus_query(read_loci(source, None, build), maps, settings, False)
        raise InputError(
            "these are variants, not genes; give the variants that were tested (--tested) and --genes"
        )
    if listed.is_empty():
        raise InputError("the list of genes is empty")
    if len(
        dates := listed.filter(
            listed.str.contains(r"(?i)^(?:\d\d?-(?:mar|sep|dec|oct)|(?:mar|sep|dec|oct)-\d+|\d{4}-\d\d-\d\d)")
        )
    ):
        log.warning(
            "%s in the list of genes looks like a date that a spreadsheet made of a symbol", shown(dates)
        )
    rows = pl.DataFrame({"name": maps.ids.symbols(listed)})
    rows = rows.with_columns(key=keys(rows["name"])).unique("key", keep="first", maintain_order=True)
    eligible = maps.ids.keys(maps.genes.table["gene"]).unique() if maps.genes else None
    if settings.protein_coding:
        coding = maps.genes.coding() if maps.genes else None
        eligible = maps.ids.coding if coding is None else maps.ids.keys(coding["gene"]).unique()
        if eligible is None:
            raise InputError("--protein-coding needs --genes or --ids with each gene's biotype")
        kept = rows.filter(pl.col("key").is_in(eligible.implode()))
        log.info("%d of %d genes code for proteins", kept.height, rows.height)
        rows = kept
    coding_only = bool(settings.protein_coding)
    return Query(rows["key"], rows["name"], np.arange(rows.height), False, eligible, coding_only, coding_only)


def eligible_genes(maps: Maps, settings: Settings) -> tuple[pl.DataFrame, bool]:
    """The genes that a locus can take, with their `key`, and whether all code for proteins."""
    if maps.genes is None:
        raise InputError("loci need a gene file (--genes) to say which genes they have")
    table = maps.genes.table
    coding = None if settings.protein_coding is False else maps.genes.coding()
    if coding is None and settings.protein_coding is not False and maps.ids.coding is not None:
        coding = table.filter(maps.ids.keys(table["gene"]).is_in(maps.ids.coding.implode()))
    if coding is None and settings.protein_coding:
        raise InputError(
            f"{maps.genes.name}: it has no biotypes, which --protein-coding needs; give --ids with them"
        )
    table = table if coding is None else coding
    return table.with_columns(key=maps.ids.keys(table["gene"])), coding is not None


def locus_query(loci: Loci, maps: Maps, settings: Settings, has_background: bool) -> Query:
    table, coding_only = eligible_genes(maps, settings)
    assert maps.genes is not None
    if has_background and settings.null == "matched":
        raise InputError(
            "--background is for the plain test; the matched null's background is the tested variants"
        )
    placement, window = (
        maps.placement(loci.everything, loci.build),
        kilobases(settings.window_kb, "--window-kb"),
    )
    distinct, column = numbered(table["key"])
    names = table.unique("key", keep="first", maintain_order=True)["gene"]
    if has_background or settings.null == "plain":
        log.warning("the plain test takes no account of gene length, so it favours sets of long genes")
        hits = closest(placement.on(maps.genes.build, loci.members), table)
        chosen = np.unique(column[hits.feature[hits.distance <= window]])
        return Query(distinct, names, chosen, True, distinct, True, coding_only)
    if loci.tested is None:
        raise InputError("the matched null needs the variants that were tested (--tested)")
    units = placement.on(maps.genes.build, _units(loci, loci.tested))
    null = matched_null(units, _priority(loci), table.with_columns(column=column), len(distinct), window)
    n_loci, with_gene = loci.table.height, np.count_nonzero(np.diff(null.found.indptr))
    log.info(
        "%d of %d loci have a gene within %g kb; %d lie apart and count",
        with_gene,
        n_loci,
        settings.window_kb,
        len(null.counted),
    )
    return Query(
        distinct, names, np.unique(null.found[null.counted].indices), True, distinct, True, coding_only, null
    )


def _priority(loci: Loci) -> np.ndarray:
    """Which of two close loci counts: the stronger or, if that is not known, one chosen by its place."""
    table = loci.table
    if loci.ranked:
        return np.arange(table.height)
    scrambled = table["pos"].fill_null(0).to_numpy().astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    order = np.lexsort(
        [scrambled, *([table["p"].cast(pl.Float64).fill_null(1).to_numpy()] if "p" in table else [])]
    )
    return np.argsort(order)


def _units(loci: Loci, tested: pl.DataFrame) -> pl.DataFrame:
    """`unit chrom pos`: the loci and every other tested variant that stood for itself, then their proxies."""
    own = loci.members.select("chrom", "pos", "lead", unit="locus")
    if not tested["tag_id"].count() and not own["lead"].all():
        log.info(
            "the tested variants name no proxies, so the loci are compared with them by their leads alone"
        )
        own = own.filter("lead")
    leads = loci.table["variant_id"].implode()
    is_proxy = (pl.col("tag_id") != pl.col("variant_id")).fill_null(False)
    others = tested.filter(~is_proxy, ~pl.col("variant_id").is_in(leads))
    if others.height < 4 * loci.table.height:
        raise TooFewTestedError(
            f"the matched null needs many more tested variants than the {loci.table.height:,} loci, and has "
            f"{others.height:,} others; give all that were tested (--tested), or --null plain"
        )
    others = others.with_columns(unit=pl.int_range(pl.len()) + loci.table.height)
    proxies = tested.filter(is_proxy)
    if proxies.height:
        tags = others.select("unit", tag_id="variant_id")
        proxies = (
            proxies.join(tags, on="tag_id")
            .unique(["variant_id", "chrom", "pos"])
            .select("chrom", "pos", "unit")
        )
    parts = [own.filter("lead"), others, own.filter(~pl.col("lead")), *([proxies] if proxies.height else [])]
    return pl.concat([part.select("unit", "chrom", "pos") for part in parts])
