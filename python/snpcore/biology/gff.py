"""GTF and GFF3: genes, and the exons and coding parts of their transcripts."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.intervals import MAX_POSITION
from snpcore.biology.text_files import PathLike, fields, first_lines, line_chunks, refuse

_PART = pl.col("type").is_in(["exon", "CDS", "stop_codon"])
_GENE = pl.col("type").str.ends_with("gene")  # gene, ncRNA_gene, pseudogene and the like


def is_gff(top: list[str]) -> bool:
    """Whether the first row has the nine fields of GTF and GFF3."""
    row = next((line.split("\t") for line in top if not line.startswith(("#", "track", "browser"))), [])
    return (
        len(row) >= 9 and row[3].isdigit() and row[4].isdigit() and row[6] in "+-.?" and not row[2].isdigit()
    )


def _records(path: PathLike) -> Iterator[pl.DataFrame]:
    for chunk in line_chunks(path):
        sequences = None
        if (remark := chunk["line"].str.contains("^(?:#|track |browser )")).any():
            sequences = chunk.filter(pl.col("line").str.starts_with("##FASTA"))["number"].min()
            chunk = chunk.filter(~remark, pl.col("number") < (sequences or float("inf")))
        rows = fields(chunk, chrom=0, type=2, start=3, end=4, strand=6, attributes=8)
        rows = rows.with_columns(pl.col("start", "end").cast(pl.Int64, strict=False))
        whole = pl.col("attributes").is_not_null() & pl.col("end").is_between("start", MAX_POSITION)
        refuse(
            path, rows, ~whole, "a row needs nine tab-separated fields, and a start that is not past its end"
        )
        yield rows
        if sequences is not None:
            return


def _gtf(*keys: str) -> pl.Expr:
    return pl.col("attributes").str.extract(rf'\b(?:{"|".join(keys)}) +"?([^";]+)')


def _gff3(*keys: str) -> pl.Expr:
    return pl.coalesce(pl.col("attributes").str.extract(rf"(?:^|; ?){key}=([^;]+)") for key in keys)


def read_gff(path: PathLike) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The genes (`key symbol gene_id entrez biotype chrom start end strand`) and their transcripts' parts
    (`key transcript coding chrom start end`). Without gene rows, a gene spans its exons."""
    first = next(line for line in first_lines(path) if line.count("\t") >= 8 and not line.startswith("#"))
    genes, parts = (
        _read_gtf(path) if "_id " in first.split("\t")[8].split(";")[0] or '"' in first else _read_gff3(path)
    )
    if genes.is_empty():
        raise InputError(f"{path}: no genes are here: no row of type gene, and no exon with a gene_id")
    accession = pl.col("chrom").str.extract(r"^NC_0000(\d\d)\.\d+$").str.strip_prefix("0")
    chrom = pl.coalesce(
        accession.replace({"23": "X", "24": "Y"}), pl.col("chrom").replace("NC_012920.1", "MT")
    )
    return genes.with_columns(chrom=chrom), parts.with_columns(chrom=chrom)


def _read_gtf(path: PathLike) -> tuple[pl.DataFrame, pl.DataFrame]:
    described, parts = [], []
    for rows in _records(path):
        rows = rows.filter(_GENE | _PART).with_columns(key=_gtf("gene_id")).drop_nulls("key")
        # The first row of a gene stands for it, and is the gene's own row if it has one.
        spans = rows.group_by("key", "chrom", maintain_order=True).agg(
            pl.col("start").min(), pl.col("end").max(), pl.col("strand", "attributes").first()
        )
        described.append(spans)
        parts.append(_parts(rows, _gtf("transcript_id"), "key"))
    genes = (
        pl.concat(described)
        .group_by("key", "chrom", maintain_order=True)
        .agg(pl.col("start").min(), pl.col("end").max(), pl.col("strand", "attributes").first())
        .with_columns(
            symbol=_gtf("gene_name", "gene", "gene_symbol"),
            gene_id="key",
            entrez=pl.col("attributes").str.extract(r"GeneID:(\d+)"),
            biotype=_gtf("gene_type", "gene_biotype"),
        )
    )
    return genes.drop("attributes"), pl.concat(parts)


def _parts(rows: pl.DataFrame, transcript: pl.Expr, *more: str) -> pl.DataFrame:
    return rows.filter(_PART).select(
        *more, "chrom", "start", "end", transcript=transcript, coding=pl.col("type") != "exon"
    )


def _read_gff3(path: PathLike) -> tuple[pl.DataFrame, pl.DataFrame]:
    genes, transcripts, parts = [], [], []
    for rows in _records(path):
        genes.append(
            rows.filter(_GENE).select(
                "chrom",
                "start",
                "end",
                "strand",
                key=_gff3("ID", "gene_id", "Name"),
                symbol=_gff3("gene_name", "Name", "gene"),
                gene_id=_gff3("gene_id", "ID").str.replace(r"^gene[:-]", ""),
                entrez=pl.col("attributes").str.extract(r"GeneID:(\d+)"),
                biotype=_gff3("gene_type", "gene_biotype", "biotype"),
            )
        )
        transcripts.append(rows.filter(~_GENE & ~_PART).select(transcript=_gff3("ID"), key=_gff3("Parent")))
        parts.append(_parts(rows, _gff3("Parent").str.split(",")).explode("transcript"))
    table = pl.concat(genes).drop_nulls("key")
    escaped = table.filter(pl.col("symbol").str.contains("%"))["symbol"].unique()
    table = table.with_columns(pl.col("symbol").replace({name: unquote(name) for name in escaped}))
    owned = pl.concat(parts).join(
        pl.concat(transcripts).drop_nulls().unique("transcript"), on="transcript", how="left"
    )
    return table, owned.with_columns(key=pl.coalesce("key", "transcript"))


def write_digest(source: Path, target: Path) -> None:
    """Keep what `read_gff` gives as Parquet, since a whole genome's GTF takes seconds to read."""
    pl.concat(read_gff(source), how="diagonal").write_parquet(target)


def read_digest(path: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    try:
        rows = pl.read_parquet(path, glob=False)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"{path}: it is damaged; download it again with `snpcore resources --refresh`"
        ) from None
    is_gene = pl.col("coding").is_null()
    return rows.filter(is_gene).drop("transcript", "coding"), rows.filter(~is_gene).select(
        "key", "chrom", "start", "end", "transcript", "coding"
    )
