"""Gene files and other features on the genome, and where in a gene a variant falls."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology import builds
from snpcore.biology.downloads import digest_of, locate
from snpcore.biology.gene_ids import BIOTYPE, ENSEMBL, ENTREZ, SYMBOL, unversioned
from snpcore.biology.gff import is_gff, read_digest, read_gff
from snpcore.biology.intervals import MAX_POSITION, closest, holding
from snpcore.biology.text_files import first_lines, is_path
from snpcore.biology.variants import CHROM, chromosomes
from snpcore.io.tables import Source, Table, name_key, read_table

log = logging.getLogger("snpcore")

_START = ("start", "gene start (bp)", "start_position", "gene_start", "chromStart", "txStart", "start_pos")
_END = ("end", "gene end (bp)", "end_position", "gene_end", "chromEnd", "txEnd", "stop", "end_pos")
_CLASS = ("class", "type", "ccre", "encodeLabel", "feature_type")
_KNOWN = (
    *CHROM, *_START, *_END, *SYMBOL, *ENSEMBL, *ENTREZ, *BIOTYPE, *_CLASS, "strand", "name", "accession",
)  # fmt: skip
_UCSC_PARTS = ("cdsStart", "cdsEnd", "exonStarts", "exonEnds")
_BED12_PARTS = ("column_7", "column_8", "column_12", "column_11")
_STRANDS = {"+": "+", "1": "+", "+1": "+", "-": "-", "-1": "-"}
_PARTS = pl.Schema(
    {
        "key": pl.String,
        "transcript": pl.String,
        "coding": pl.Boolean,
        "chrom": pl.String,
        "start": pl.Int64,
        "end": pl.Int64,
    }
)

FLANK = 5000  # as in VEP, a variant this near a gene is upstream or downstream of it
REGIONS = (
    "splice site", "coding", "5' UTR", "3' UTR", "non-coding exon", "intron", "genic", "upstream",
    "downstream", "intergenic",
)  # fmt: skip
_CODING = pl.col("biotype").str.contains(r"(?i)^protein.?coding$")


@dataclass(frozen=True)
class Genes:
    """`table` has `key gene symbol gene_id entrez biotype chrom start end strand`, 1-based with both ends.

    `gene` is the symbol, or else the id. `parts` holds the exons and coding stretches of each gene's `key`,
    if the file had them, and `ids` every `symbol gene_id entrez` that it pairs.
    """

    name: str
    table: pl.DataFrame
    parts: pl.DataFrame
    ids: pl.DataFrame
    build: builds.Build

    @property
    def label(self) -> str:
        """The file and its build, for a methods paragraph."""
        file = "" if self.name == "the genes" else Path(self.name).name
        return ", ".join(str(part) for part in (file, self.build) if part)

    def coding(self) -> pl.DataFrame | None:
        """The protein-coding rows of `table`, or None if the file does not say which they are."""
        rows = self.table.filter(_CODING)
        return rows if rows.height else None

    def near(self, variants: pl.DataFrame) -> pl.DataFrame:
        """For each variant's `row`, the genes that hold it or else lie nearest, and its `region` in each.

        A variant's protein-coding genes come first.
        """
        hits = closest(variants, self.table)
        noncoding = ~self.table.select(_CODING.fill_null(False)).to_series().to_numpy()
        order = np.argsort((2 * hits.variant + noncoding[hits.feature]) * self.table.height + hits.feature)
        row, feature, distance = (column[order] for column in hits)
        pairs = self.table.drop("symbol", "chrom", "end")[feature]
        pairs = pairs.with_columns(row=row, distance=distance, pos=variants["pos"].gather(row))
        # PLINK's lists have some genes on both X and XY.
        pairs = pairs.filter(
            (pl.col("row").ne_missing(pl.col("row").shift())) | (pl.col("key") != pl.col("key").shift())
        )
        if self.parts.is_empty():
            pairs = pairs.with_columns(region=pl.lit(None, pl.String))
        else:
            regions = self._regions(variants, pairs.filter(distance=0))
            pairs = pairs.join(regions, on=["row", "key"], how="left", maintain_order="left")
        upstream = (pl.col("pos") < pl.col("start")) == (pl.col("strand") == "+")
        region = (
            pl.when(pl.col("distance") == 0)
            .then(pl.col("region").fill_null("genic"))
            .when((pl.col("distance") > FLANK) | pl.col("strand").is_null())
            .then(pl.lit("intergenic"))
            .otherwise(pl.when(upstream).then(pl.lit("upstream")).otherwise(pl.lit("downstream")))
        )
        return pairs.select("row", "gene", "gene_id", "entrez", "biotype", "distance", region=region)

    def _regions(self, variants: pl.DataFrame, inside: pl.DataFrame) -> pl.DataFrame:
        """The first of `REGIONS` that any transcript gives each (row, key), if the gene has exons."""
        start, end, transcript = pl.col("start"), pl.col("end"), ("key", "chrom", "transcript")
        parts = self.parts.join(inside, on="key", how="semi").with_columns(
            all_start=start.min().over(transcript),
            all_end=end.max().over(transcript),
            cds_start=start.filter("coding").min().over(transcript),
            cds_end=end.filter("coding").max().over(transcript),
        )
        hits = holding(variants, parts.with_columns(pl.col("start").sub(2).clip(1), pl.col("end") + 2))
        touching = (
            parts[hits.feature]
            .with_columns(row=hits.variant)
            .join(inside.select("row", "key", "pos", "strand"), on=["row", "key"])
        )
        pos, cds_start = pl.col("pos"), pl.col("cds_start")
        rank = REGIONS.index
        region = (
            pl.when(~pos.is_between("start", "end"))
            .then(
                pl.when(~pl.col("coding") & pos.is_between("all_start", "all_end")).then(rank("splice site"))
            )
            .when(cds_start.is_null())
            .then(rank("non-coding exon"))
            .when(pos.is_between("cds_start", "cds_end"))
            .then(rank("coding"))
            .when((pos < cds_start) == (pl.col("strand").fill_null("+") == "+"))
            .then(rank("5' UTR"))
            .otherwise(rank("3' UTR"))
        )
        ranks = touching.group_by("row", "key").agg(rank=region.min())
        structured = inside.join(parts, on="key", how="semi").select("row", "key").unique()
        named = (
            pl.col("rank")
            .fill_null(rank("intron"))
            .replace_strict(dict(enumerate(REGIONS)), return_dtype=pl.String)
        )
        return structured.join(ranks, on=["row", "key"], how="left").select("row", "key", region=named)


def read_genes(source: Source) -> Genes:
    """Read GTF, GFF3, BED, a PLINK gene list, or a table with a header such as Ensembl's BioMart writes.

    Rows of one gene that overlap, as its transcripts do, become one.
    """
    if isinstance(source, Genes):
        return source
    top: list[str] = []
    given = source
    if is_path(source):
        (source,) = locate(source, 1)
        top = first_lines(source)
    if source is not given and (digest := digest_of(source)).is_file():
        rows, parts = read_digest(digest)
    elif is_gff(top):
        rows, parts = read_gff(source)
    else:
        rows, parts = _gene_rows(source)
    rows = rows.with_columns(
        gene_id=unversioned(pl.col("gene_id")), strand=pl.col("strand").replace_strict(_STRANDS, default=None)
    )
    apart = (pl.col("start") > pl.col("end").cum_max().shift()).fill_null(False).cum_sum()
    table = rows.sort("start", "key", maintain_order=True)
    if table["key"].n_unique() < table.height:
        repeated = pl.len().over("key", "chrom") > 1
        merged = (
            table.filter(repeated)
            .with_columns(copy=apart.over("key", "chrom"))
            .group_by("key", "chrom", "copy")
            .agg(pl.col("end").max(), pl.exclude("end").first())
        )
        table = pl.concat([table.filter(~repeated), merged.select(table.columns)]).sort("start", "key")
    table = table.with_columns(gene=pl.coalesce("symbol", "gene_id", "entrez"))
    name = str(source) if is_path(source) else "the genes"
    build = builds.of_genes(table.with_columns(symbol="gene")) or builds.declared(source, top[:200])
    return Genes(name, table, parts, rows.select("symbol", "gene_id", "entrez"), build)


def _spans(source: Source, what: str) -> tuple[Table, pl.DataFrame]:
    """A table of features, and their `chrom start end` counted from 1. BED and UCSC's tables count from 0."""
    table = read_table(source, _KNOWN, name=f"the {what}")
    table = table.filter(~table.frame.to_series().str.contains(r"^(?:track|browser)\b").fill_null(False))
    file = Path(table.name).name.lower()
    from_zero = bool({"bed", "narrowpeak", "broadpeak"} & set(file.split(".")[1:]))
    if table.has_header:
        chrom, start, end = (table.require(*names) for names in (CHROM, _START, _END))
        from_zero |= name_key(start) in ("chromstart", "txstart")
    elif len(table.columns) >= 3:
        chrom, start, end = table.columns[:3]
        like_bed = len(table.columns) > 5 or table.frame[chrom].str.starts_with("chr").any()
        from_zero |= what != "genes" or (like_bed and table.separator == "\t" and "glist" not in file)
    else:
        raise InputError(f"{table.name}: {what} need a chromosome, a start and an end, as in BED or GTF")
    spans = pl.DataFrame(
        {"chrom": chromosomes(table, chrom), "start": table.integers(start), "end": table.integers(end)}
    )
    wrong = spans.select(~pl.col("end").is_between(pl.col("start").clip(0), MAX_POSITION)).to_series()
    table.check(wrong.fill_null(False), end, "is not a position from the start on")
    placed = spans.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if not placed.any():
        raise InputError(f"{table.name}: no {what} are here")
    if not placed.all():
        log.warning("%s: %d rows have no place and are left out", table.name, (~placed).sum())
    first = (pl.col("start") + int(from_zero)).clip(1)
    return table.filter(placed), spans.filter(placed).with_columns(
        start=first, end=pl.max_horizontal(first, "end")
    )


def _gene_rows(source: Source) -> tuple[pl.DataFrame, pl.DataFrame]:
    table, spans = _spans(source, "genes")
    if table.has_header:
        aliases = {
            "symbol": (*SYMBOL, "name"),
            "gene_id": ENSEMBL,
            "entrez": ENTREZ,
            "biotype": BIOTYPE,
            "strand": ("strand",),
        }
        found = {name: table.find(*names) for name, names in aliases.items()}
    else:
        extra = table.columns[3:6]
        strand = next((name for name in extra[1:] if table.frame[name].is_in(["+", "-"]).any()), None)
        found = dict.fromkeys(("symbol", "gene_id", "entrez", "biotype"))
        found |= {"symbol": extra[0] if extra else None, "strand": strand}
    rows = spans.with_columns(
        **{name: table.text(column) if column else pl.lit(None, pl.String) for name, column in found.items()}
    ).with_columns(key=pl.coalesce("gene_id", "symbol", "entrez"))
    if rows["key"].is_null().all():
        raise InputError(f"{table.name}: the genes have no names; add a fourth column, or one headed symbol")
    return rows.drop_nulls("key"), _transcript_parts(table, rows)


def _transcript_parts(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """The exons and coding span of each row of BED12 or of UCSC's gene tables; nothing for other tables."""
    names = [table.find(name) for name in (_UCSC_PARTS if table.has_header else _BED12_PARTS)]
    if not all(names):
        return pl.DataFrame(schema=_PARTS)
    cds_start, cds_end, starts, ends = map(str, names)
    first, second = (
        table.frame[name].str.extract_all(r"\d{1,11}").cast(pl.List(pl.Int64)) for name in (starts, ends)
    )
    table.check(
        (first.list.len() != second.list.len()).fill_null(True), ends, "does not fit the exons' starts"
    )
    rows = rows.with_columns(transcript=table.lines.cast(pl.String))
    exons = rows.with_columns(first=first, second=second, coding=False).explode("first", "second")
    if table.has_header:
        exons = exons.with_columns(start=pl.col("first") + 1, end="second")
    else:  # BED has each exon's offset and size
        start = pl.col("start") + pl.col("first")
        exons = exons.with_columns(start=start, end=start + pl.col("second") - 1)
    span = rows.with_columns(start=table.integers(cds_start) + 1, end=table.integers(cds_end), coding=True)
    # The span takes in introns too, so its two ends stand for it.
    bounds = [
        span.filter(pl.col("start") <= pl.col("end")).with_columns(start=side, end=side)
        for side in ("start", "end")
    ]
    return pl.concat([frame.select(*_PARTS).drop_nulls() for frame in (exons, *bounds)])


@dataclass(frozen=True)
class Elements:
    """Regulatory elements: `chrom start end element element_class`."""

    name: str
    table: pl.DataFrame
    build: builds.Build

    def nearest(self, variants: pl.DataFrame) -> pl.DataFrame:
        """For each variant's `row`, the nearest element and its distance. Ties are joined by commas."""
        hits = closest(variants, self.table)
        pairs = self.table[hits.feature].with_columns(row=hits.variant, element_distance=hits.distance)
        listed = pl.col("element", "element_class").drop_nulls().unique(maintain_order=True).str.join(",")
        return (
            pairs.sort("start", "element")
            .group_by("row")
            .agg(listed.replace("", None), pl.col("element_distance").first())
        )


def read_elements(source: Source) -> Elements:
    """Read a BED file of elements, such as ENCODE's or SCREEN's cCREs, or a table with a header."""
    table, spans = _spans(source, "elements")
    rest = table.columns[3:]

    def column_like(pattern: str) -> str | None:
        return next((name for name in rest if table.frame[name].head(50).str.contains(pattern).any()), None)

    accession = column_like(r"^EH3[78]E\d+$")
    label = (
        accession or table.find("accession", "name") or (rest[0] if rest and not table.has_header else None)
    )
    kind = table.find(*_CLASS) or column_like(r"^(?:PLS|[pd]ELS|CA|TF|CTCF|DNase)\b")
    rows = spans.with_columns(
        element=table.text(label) if label else pl.lit(None, pl.String),
        element_class=table.text(kind) if kind else pl.lit(None, pl.String),
    ).with_columns(pl.col("element").fill_null(pl.format("{}:{}-{}", "chrom", "start", "end")))
    build = builds.declared(source, table.preamble)
    if not build and accession:
        build = builds.known(
            f"GRCh{table.frame[accession].str.extract('^EH(3[78])').drop_nulls()[0]}", "by its accessions"
        )
    return Elements(table.name, rows, build)
