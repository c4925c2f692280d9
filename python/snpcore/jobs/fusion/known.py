"""Which genotyped variants stand for prior knowledge: the variant itself, a gene's variants, or a tag SNP."""

import logging

import numpy as np
import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology import builds
from snpcore.biology.gene_ids import GeneIds
from snpcore.biology.genes import read_genes
from snpcore.biology.intervals import holding
from snpcore.biology.variants import build_of
from snpcore.data.alleles import align
from snpcore.data.cohort import Cohort
from snpcore.io import read
from snpcore.io.people import as_list
from snpcore.io.tables import shown
from snpcore.jobs.fusion.knowledge import read_known
from snpcore.linkage import ld_edges
from snpcore.options.fusion import Prior

log = logging.getLogger("snpcore")

MOST_VARIANTS = 20_000
_MATCHES = pl.Schema({"known": pl.String, "row": pl.Int64, "fate": pl.String, "r2": pl.Float64})


def match_known(prior: Prior, variants: pl.DataFrame) -> tuple[np.ndarray, pl.DataFrame]:
    """The rows of `variants` to use, and a table `known fate variant_id chrom pos r2` of every item."""
    build = build_of(variants, None)
    items = read_known(prior.known, as_list(prior.trait), variants, build)
    direct = _located(items, variants)
    found = [direct]
    left = items.join(direct, on="known", how="anti")
    if prior.genes is not None:
        spans = _gene_spans(left, prior, build)
        found.append(_within(spans, variants, pl.lit("in the gene")))
        left = left.join(spans, on="known", how="anti")
        found.append(_unmatched(spans, "no genotyped variant in the gene"))
    if prior.reference is not None:
        found.append(_tags(left.filter(pl.col("start").eq_missing(pl.col("end"))), prior, variants))
    found.append(_unmatched(left, "not genotyped"))

    # An item keeps its variants, or else the first reason why it has none.
    matches = pl.concat(found).unique(["known", "row"], keep="first", maintain_order=True)
    matches = matches.filter(pl.col("row").is_not_null() | (pl.col("row").count().over("known") == 0))
    matches = items.select("known").join(matches.sort("row"), on="known", maintain_order="left_right")
    rows = matches["row"].drop_nulls().unique().sort().to_numpy()
    _report(matches, len(rows), prior, variants)
    places = variants.select(pl.col("variant_id", "chrom", "pos").gather(matches["row"]))
    return rows, matches.select("known", "fate").hstack(places).with_columns(matches["r2"])


def _unmatched(items: pl.DataFrame, fate: str) -> pl.DataFrame:
    return items.select("known", row=None, fate=pl.lit(fate), r2=None).cast(_MATCHES)


def _within(spans: pl.DataFrame, variants: pl.DataFrame, fate: pl.Expr) -> pl.DataFrame:
    spans = spans.filter(pl.col("chrom").is_not_null(), pl.col("start") <= pl.col("end"))
    if spans.is_empty():
        return _MATCHES.to_frame()
    hits = holding(variants, spans)
    return spans[hits.feature].select("known", row=hits.variant, fate=fate, r2=None).cast(_MATCHES)


def _located(items: pl.DataFrame, variants: pl.DataFrame) -> pl.DataFrame:
    """The variants that have an item's id, in any letter case, or else lie at its place."""
    ids = variants.select(key=pl.col("variant_id").str.to_lowercase()).with_row_index("row")
    named = items.with_columns(key=pl.col("known").str.to_lowercase()).join(ids, on="key")
    named = named.select("known", "row", fate=pl.lit("genotyped"), r2=None).cast(_MATCHES)
    fate = (
        pl.when(pl.col("start") == pl.col("end")).then(pl.lit("genotyped")).otherwise(pl.lit("in the range"))
    )
    return pl.concat([named, _within(items.join(named, on="known", how="anti"), variants, fate)])


def _gene_spans(items: pl.DataFrame, prior: Prior, build: builds.Build) -> pl.DataFrame:
    """The items that are genes, each with its span and a flank."""
    genes = read_genes(prior.genes)
    builds.require_one([("the genotypes", build), (genes.name, genes.build)], "give --genes on their build")
    ids = GeneIds(more=genes.ids)
    spans = genes.table.select(
        "chrom",
        (pl.col("start") - prior.reach).clip(1),
        pl.col("end") + prior.reach,
        key=ids.keys(genes.table["gene"]),
    )
    return items.select("known", key=ids.keys(items["known"])).join(spans, on="key")


def _tags(items: pl.DataFrame, prior: Prior, variants: pl.DataFrame) -> pl.DataFrame:
    """For each item, the genotyped variant with the highest r² to it in the panel; on a tie, the nearest."""
    panel = read(prior.reference)
    # The items' places are on the cohort's build, so a panel on another is searched by id alone.
    by_id = items.with_columns(chrom=pl.lit(None, pl.String))
    targets = _located(by_id if builds.moved(panel.variants, variants) else items, panel.variants)
    absent = _unmatched(items.join(targets, on="known", how="anti"), "not genotyped, nor in the reference")
    if targets.is_empty():
        return absent
    pairs = targets.select("known", "row").join(
        _genotyped_partners(panel, targets["row"], prior, variants), on="row"
    )
    best = pairs.sort(-pl.col("r2").round(9), "distance", "tag").unique("known", keep="first")
    fate = pl.when(pl.col("itself")).then(pl.lit("genotyped")).otherwise(pl.lit("tagged"))
    tagged = best.select("known", row="tag", fate=fate, r2="r2").cast(_MATCHES)
    return pl.concat([tagged, absent, _unmatched(targets, "not genotyped, and no tag")])


def _genotyped_partners(
    panel: Cohort, targets: pl.Series, prior: Prior, variants: pl.DataFrame
) -> pl.DataFrame:
    """Pairs of a panel `row` and a `tag` in `variants`: `r2`, `distance`, and if it is the row `itself`."""
    windows = panel.variants[targets].select(
        "chrom", start=(pl.col("pos") - prior.reach).clip(1), end=pl.col("pos") + prior.reach
    )
    rows = np.union1d(holding(panel.variants, windows).variant, targets)
    near = panel.take(rows)
    index = pl.DataFrame(
        {"id": near.variants["variant_id"], "row": rows, "tag": align(near.variants, variants).row}
    )
    edges = ld_edges(near, prior.tag_kb, prior.tag_r2).with_columns(
        distance=pl.col("pos_b") - pl.col("pos_a")
    )
    # A variant is its own best partner where the cohort has it under another name.
    loops = index.select(id_a="id", id_b="id", r2=1.0, distance=-1)
    turned = edges.rename({"id_a": "id_b", "id_b": "id_a"})
    pairs = pl.concat(
        [frame.select(loops.columns) for frame in (edges, turned, loops)], how="vertical_relaxed"
    )
    return (
        pairs.join(index.select("row", id_a="id"), on="id_a")
        .join(index.filter(pl.col("tag") >= 0).select("tag", id_b="id"), on="id_b")
        .with_columns(itself=pl.col("distance") < 0)
    )


def _report(matches: pl.DataFrame, used: int, prior: Prior, variants: pl.DataFrame) -> None:
    items = matches.unique("known", keep="first", maintain_order=True)
    lost = items.filter(pl.col("row").is_null())["known"]
    advice = ["--reference finds tag SNPs"] * (prior.reference is None)
    if prior.genes is None and lost.str.contains(r"(?i)^rs\d+$|:").sum() <= len(lost) / 2:
        advice.append("genes need --genes")
    hint = "".join(f"; {text}" for text in advice)
    if not used:
        raise InputError(
            f"none of --known ({shown(lost, 3)}) is among the genotyped variants that pass QC "
            f"({shown(variants['variant_id'], 3)}); check the ids and the genome build{hint}"
        )
    if used > MOST_VARIANTS:
        raise InputError(f"--known covers {used:,} variants, over the limit of {MOST_VARIANTS:,}; narrow it")
    tagged = items.filter(fate="tagged").height
    log.info(
        f"{len(items) - len(lost):,} of {len(items):,} known items give {used:,} variants ({tagged:,} tags)"
    )
    if len(lost):
        log.warning(f"{len(lost):,} known items have no genotyped variant ({shown(lost, 3)}){hint}")
