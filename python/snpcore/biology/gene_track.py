"""Genes to draw beneath a stretch of the genome, placed on the variants' build."""

from dataclasses import dataclass, field

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.gene_ids import keys
from snpcore.biology.intervals import coordinates
from snpcore.biology.reference_files import ReferenceFiles
from snpcore.biology.variants import build_of
from snpcore.options.biology import Biology


@dataclass(frozen=True)
class GeneTrack:
    """`genes` has `key gene gene_id biotype chrom start end strand`, and `exons` has `key start end`."""

    name: str
    genes: pl.DataFrame = field(repr=False)
    exons: pl.DataFrame = field(repr=False)

    def near(self, regions: pl.DataFrame) -> GeneTrack:
        """The genes that overlap any of a few regions (`chrom start end`), with their exons merged."""
        first, start, end = coordinates(regions.select("chrom", pos=pl.col("start").clip(1)), self.genes)
        last = first + (regions["end"] - regions["start"].clip(1)).to_numpy()
        genes = self.genes.filter(((start[:, None] <= last) & (end[:, None] >= first)).any(axis=1))
        exons = self.exons.filter(pl.col("key").is_in(genes["key"].implode())).sort("key", "start")
        apart = (pl.col("start") > pl.col("end").cum_max().shift()).fill_null(False).cum_sum().over("key")
        merged = exons.group_by("key", apart.alias("run"), maintain_order=True).agg(
            pl.min("start"), pl.max("end")
        )
        return GeneTrack(self.name, genes, merged.drop("run"))

    def within(self, chrom: str, start: int, end: int) -> pl.DataFrame:
        """`gene biotype start end strand exons` of the genes that overlap a region, from left to right.

        Positions count from 1 and include both ends. `exons` lists [start, end] over all the transcripts,
        and is null if the file has none. `biotype` and `strand` may be null too.
        """
        track = self.near(pl.DataFrame({"chrom": [chrom], "start": [start], "end": [end]}))
        inside = track.genes.with_row_index().join(
            track.exons, on="key", suffix="_exon", maintain_order="right"
        )
        inside = inside.filter(pl.col("start_exon").is_between("start", "end"))
        exons = inside.group_by("index").agg(exons=pl.concat_list("start_exon", "end_exon"))
        genes = track.genes.with_row_index().join(exons, on="index", how="left").sort("start", "index")
        return genes.select("gene", "biotype", "start", "end", "strand", "exons")

    def place_of(self, gene: str) -> tuple[str, int, int]:
        """The chromosome, start and end of a gene, by its symbol or id in any letter case.

        Of a gene's copies, the one on a chromosome proper counts before those on patches and haplotypes.
        """
        wanted = keys(pl.Series([gene]))[0]
        rows = self.genes.filter(
            (keys(self.genes["gene"]) == wanted) | (keys(self.genes["gene_id"]) == wanted)
        )
        if rows.is_empty():
            raise InputError(f"{self.name}: it has no gene named {gene!r}")
        patch = pl.col("chrom").str.len_chars() > len("chr22")
        return (
            rows.sort(patch, pl.col("start") - pl.col("end"), "chrom").select("chrom", "start", "end").row(0)
        )


def gene_track(options: Biology, variants: pl.DataFrame) -> GeneTrack:
    """The genes of `options.genes`, on the build of `variants` (`variant_id chrom pos`), or a refusal."""
    return track_of(ReferenceFiles(options), variants)


def track_of(files: ReferenceFiles, variants: pl.DataFrame) -> GeneTrack:
    """`gene_track`, from files that may have been read already."""
    if files.genes is None:
        raise InputError("genes need a gene file (--genes)")
    placement = files.placement(variants, build_of(variants, files.options.build))
    genes = files.genes.table.select("key", "gene", "gene_id", "biotype", "chrom", "start", "end", "strand")
    exons = files.genes.parts.filter(~pl.col("coding"))
    if files.chain and placement.lifts_for(files.genes.build):
        back = files.chain.reversed()
        genes, exons = back.lift_spans(genes), back.lift_spans(exons)
    return GeneTrack(files.genes.name, genes, exons.select("key", "start", "end"))
