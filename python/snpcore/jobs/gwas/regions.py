"""Stretches of the genome around loci, and their tested variants, as plots and `locus` show them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.biology.gene_track import GeneTrack
from snpcore.biology.interpretation import DRAWN_BP, DRAWN_LOCI, Interpretation
from snpcore.data.genome import autosomes_of, plain_names
from snpcore.io.tables import shown

FLANK = 250_000  # base pairs; human LD seldom reaches farther
# On a sparse map, where LD reaches much farther, a flank grows to hold this many variants.
NEIGHBOURS = 25
LONGEST_NAME = 24  # characters that fit beside a point

TESTED = pl.col("p").is_not_null() & pl.col("fate").cast(pl.String).is_in(["kept", "duplicate", "proxy"])
# A variant's id, or its place if the id is too long for a plot.
SHORT_NAME = (
    pl.when(pl.col("variant_id").str.len_chars() <= LONGEST_NAME)
    .then("variant_id")
    .otherwise(pl.format("{}:{}", "chrom", "pos"))
)


def tested(variants: pl.DataFrame | pl.LazyFrame) -> pl.LazyFrame:
    """The variants with a test that counts, each with `log10p`, and `pip` and `r_lead`, which may be null."""
    frame = variants.lazy()
    absent = {
        "log10p": -pl.col("p").log10(),
        "pip": pl.lit(None, pl.Float64),
        "r_lead": pl.lit(None, pl.Float64),
    }
    held = frame.collect_schema()
    return frame.filter(TESTED).with_columns(
        **{name: rule for name, rule in absent.items() if name not in held}
    )


def chromosome(asked: str, variants: pl.LazyFrame) -> str:
    """The name among `variants` of the chromosome `asked`, as 23 or chrX may be for X."""
    names = variants.select(pl.col("chrom").unique(maintain_order=True)).collect().to_series().drop_nulls()
    plain = plain_names(names.to_list(), autosomes_of(variants.head(1).collect()))
    bare = asked.upper().removeprefix("CHR")
    found = [name for name in plain if name.upper().removeprefix("CHR") == bare]
    found += [name for name, short in plain.items() if short == plain_names([asked])[asked]]
    if not found:
        raise InputError(f"the study has no chromosome {asked}; it has {shown(names, 30)}")
    return str(found[0])


def around(positions: Array, start: int, end: int) -> tuple[int, int]:
    """The stretch from `start` to `end` with its flanks, given the sorted positions on its chromosome."""
    before = positions[max(int(np.searchsorted(positions, start)) - NEIGHBOURS, 0)]
    after = positions[min(int(np.searchsorted(positions, end, "right")) + NEIGHBOURS, len(positions)) - 1]
    return max(min(start - FLANK, int(before)), 1), max(end + FLANK, int(after))


def spans(loci: pl.DataFrame) -> pl.DataFrame:
    """The loci with a `start` and an `end`, which for a lone variant are its position."""
    return loci.with_columns(pl.coalesce(pl.col(f"^{side}$"), "pos").alias(side) for side in ("start", "end"))


def nearest_locus(positions: Array, loci: pl.DataFrame) -> Array:
    """For each position, the row of the nearest of one chromosome's `loci`; the first, if they tie."""
    start, end = spans(loci).select("start", "end").to_numpy().T
    column: Array = positions[:, None]
    return np.maximum(start - column, column - end).clip(0).argmin(axis=1)


@dataclass(frozen=True, eq=False)
class Genes:
    """The genes to draw beneath a stretch, and a `remark` if they may not be all."""

    table: pl.DataFrame
    remark: str = ""


def genes_in(track: GeneTrack, chrom: str, span: tuple[int, int], remark: str = "") -> Genes:
    """Protein-coding genes come first, so that they find room."""
    coding = pl.col("biotype").str.contains("(?i)protein.?coding").fill_null(False)
    return Genes(track.within(chrom, *span).sort(~coding, maintain_order=True), remark)


def kept_genes(biology: Interpretation | None, chrom: str, span: tuple[int, int]) -> Genes | None:
    """The genes of a stretch as far as a study kept them, which is around its leading loci."""
    if biology is None or biology.genes is None:
        return None
    loci = spans(biology.loci.head(DRAWN_LOCI)).filter(pl.col("chrom") == chrom)
    low, high = loci["start"] - DRAWN_BP, loci["end"] + DRAWN_BP
    if not ((low <= span[1]) & (high >= span[0])).any():
        return None
    whole = ((low <= span[0]) & (high >= span[1])).any()
    remark = f"Genes are shown only within {DRAWN_BP / 1e6:g} Mb of the leading loci."
    return genes_in(biology.genes, chrom, span, "" if whole else remark)


def with_credible_sets(variants: pl.DataFrame, signals: pl.DataFrame | None) -> pl.DataFrame:
    """`variants` with `set`, which numbers from 1 the credible sets that hold any of them."""
    if signals is None:
        return variants.with_columns(set=pl.lit(None, pl.UInt32))
    members = (
        signals.with_row_index("signal")
        .select("signal", variant_id=pl.col("credible_set").cast(pl.String).str.split(","))
        .explode("variant_id")
        .join(variants, on="variant_id", how="semi", maintain_order="left")
        .select("variant_id", set=pl.col("signal").rank("dense"))
        .unique("variant_id", keep="first")
    )
    return variants.join(members, on="variant_id", how="left", maintain_order="left")
