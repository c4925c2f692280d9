"""What is tested for enrichment: a list of genes, or loci with the null that matches them."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.gene_ids import keys, kind_of, read_gene_list
from snpcore.biology.intervals import Ints, closest
from snpcore.biology.matrices import numbered
from snpcore.biology.null_models import MatchedNull, matched_null
from snpcore.biology.reference_files import ReferenceFiles
from snpcore.biology.variants import Loci, lists_places, read_loci
from snpcore.io.tables import Source, shown
from snpcore.options.biology import SetTests

log = logging.getLogger("snpcore")


class TooFewTestedError(InputError):
    """The loci are too large a part of the tested variants to be compared with them."""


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
    null: MatchedNull | None = None


def gene_query(source: Source, files: ReferenceFiles, settings: SetTests) -> Query:
    placed = lists_places(source)
    listed = pl.Series([] if placed else read_gene_list(source), dtype=pl.String)
    if placed or kind_of(listed) == "variant ids":
        if settings.null == "plain":
            return locus_query(read_loci(source, None, files.options.build), files, settings)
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
    rows = pl.DataFrame({"name": files.ids.symbols(listed)})
    rows = rows.with_columns(key=keys(rows["name"])).unique("key", keep="first", maintain_order=True)
    eligible = files.ids.keys(files.genes.table["gene"]).unique() if files.genes else None
    if settings.protein_coding:
        coding = files.genes.coding() if files.genes else None
        eligible = files.ids.coding if coding is None else files.ids.keys(coding["gene"]).unique()
        if eligible is None:
            raise InputError("--protein-coding needs --genes or --ids with each gene's biotype")
        kept = rows.filter(pl.col("key").is_in(eligible.implode()))
        log.info("%d of %d genes code for proteins", kept.height, rows.height)
        rows = kept
    return Query(
        rows["key"], rows["name"], np.arange(rows.height), False, eligible, bool(settings.protein_coding)
    )


def eligible_genes(files: ReferenceFiles, settings: SetTests) -> pl.DataFrame:
    """The genes that a locus can take, with their `key`."""
    if files.genes is None:
        raise InputError("loci need a gene file (--genes) to say which genes they have")
    table = files.genes.table
    coding = None if settings.protein_coding is False else files.genes.coding()
    if coding is None and settings.protein_coding is not False and files.ids.coding is not None:
        coding = table.filter(files.ids.keys(table["gene"]).is_in(files.ids.coding.implode()))
    if coding is None and settings.protein_coding:
        raise InputError(
            f"{files.genes.name}: it has no biotypes, which --protein-coding needs; give --ids with them"
        )
    table = table if coding is None else coding
    return table.with_columns(key=files.ids.keys(table["gene"]))


def locus_query(
    loci: Loci, files: ReferenceFiles, settings: SetTests, background: pl.Series | int | None = None
) -> Query:
    table = eligible_genes(files, settings)
    assert files.genes is not None
    if isinstance(background, int) and settings.null != "plain":
        raise InputError(
            "a number as --background is for --null plain, which favours sets of long genes; loci are "
            "otherwise compared with the tested variants, so drop it or give a list of genes"
        )
    if isinstance(background, pl.Series) and settings.null != "plain":
        table = table.filter(pl.col("key").is_in(background.implode()))
        if table.is_empty():
            raise InputError(
                f"{files.genes.name}: none of its genes is in --background ({shown(background, 3)})"
            )
    placement, window = files.placement(loci.everything, loci.build), round(1000 * settings.window_kb)
    distinct, column = numbered(table["key"])
    names = table.unique("key", keep="first", maintain_order=True)["gene"]
    if settings.null == "plain":
        log.warning("the plain test takes no account of gene length, so it favours sets of long genes")
        hits = closest(placement.on(files.genes.build, loci.members), table)
        chosen = np.unique(column[hits.feature[hits.distance <= window]])
        return Query(distinct, names, chosen, True, distinct, True)
    if loci.tested is None:
        raise InputError("the matched null needs the variants that were tested (--tested)")
    units = placement.on(files.genes.build, _units(loci, loci.tested))
    null = matched_null(units, _priority(loci), table.with_columns(column=column), len(distinct), window)
    n_loci, with_gene = loci.table.height, np.count_nonzero(np.diff(null.found.indptr))
    log.info(
        "%d of %d loci have a gene within %g kb; %d lie apart and count",
        with_gene,
        n_loci,
        settings.window_kb,
        len(null.counted),
    )
    return Query(distinct, names, np.unique(null.found[null.counted].indices), True, distinct, True, null)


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
    """`unit chrom pos`: the loci and every other tested variant that stood for itself, then their proxies.

    A lead's proxies are taken from `tested` by the same rule as any other variant's. Its credible set and
    further signals are left out, since no variant that could have been a locus has the like.
    """
    tested = tested.with_columns(tag=pl.coalesce("tag_id", "variant_id"))
    leads = loci.table.select("variant_id", "chrom", "pos")
    tags = tested.filter(pl.col("variant_id").is_in(leads["variant_id"].implode())).unique(
        "variant_id", keep="first"
    )
    leads = leads.join(tags.select("variant_id", "tag"), on="variant_id", how="left", maintain_order="left")
    is_tag = pl.col("tag") == pl.col("variant_id")
    others = tested.filter(is_tag, ~pl.col("tag").is_in(leads["tag"].implode())).select(leads.columns)
    if others.height < 4 * leads.height:
        raise TooFewTestedError(
            f"the matched null needs many more tested variants than the {leads.height:,} loci, and has "
            f"{others.height:,} others; give all that were tested (--tested)"
        )
    units = pl.concat([leads, others]).with_columns(unit=pl.int_range(pl.len()))
    grouped = tested.filter(pl.col("tag").is_in(pl.col("tag").filter(~is_tag).implode()))
    proxies = grouped.join(units.select("unit", "tag", own="variant_id"), on="tag")
    proxies = proxies.filter(pl.col("variant_id") != pl.col("own")).unique(
        ["variant_id", "chrom", "pos", "unit"]
    )
    return pl.concat([part.select("unit", "chrom", "pos") for part in (units, proxies)])
