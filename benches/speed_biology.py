"""Enrichment beside gseapy, annotation beside bedtools, liftover beside pyliftover, and the report."""

import gzip
import logging
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import snpcore
from harness import DATA, Result, time_call, time_process, time_snpcore
from snpcore.biology import read_gene_list, read_gene_sets
from snpcore.biology.variants import read_loci

GENES = DATA / "genes/ensembl_genes_GRCh37.tsv.gz"
GSEAPY = (
    "import sys, gseapy; gseapy.enrich(sys.argv[1], sys.argv[2], outdir=None).results.to_csv(sys.argv[3])"
)


def _enrichment(work: Path, gmt: Path) -> Iterator[Result]:
    import gseapy

    lists = {
        "34 AMD genes": read_gene_list(DATA / "disease_genes/amd_iamdgc_34_loci.tsv"),
        "1,000 genes": read_gene_sets(gmt)[0].genes.sample(1000, seed=1).to_list(),
    }
    for name, genes in lists.items():
        listed, size = work / "genes.txt", f"{name}, 9,006 GO-BP sets"
        listed.write_text("\n".join(genes))
        yield Result(
            "enrich, gene list",
            size,
            python=time_call(lambda genes=genes: snpcore.enrich(genes, gmt, min_size=1)),
            peer_name="gseapy.enrich",
            peer=time_call(lambda genes=genes: gseapy.enrich(genes, str(gmt), outdir=None), 2),
        )
        yield Result(
            "enrich, gene list, with network and page",
            size,
            command=time_snpcore(
                "enrich", listed, "--sets", gmt, "--min-size", 1, "--out", work / "enriched", repeats=4
            ),
            peer_name="gseapy script",
            peer=time_process(sys.executable, "-c", GSEAPY, listed, gmt, work / "gseapy.csv", repeats=2),
        )


def _matched_null(work: Path, gmt: Path, cohorts: list[pl.DataFrame]) -> Iterator[Result]:
    for tested in cohorts:
        loci, bim, ids = tested.sample(350, seed=1), work / "tested.bim", work / "loci.txt"
        rows = tested.select("chrom", "variant_id", pl.lit(0), "pos", a1=pl.lit("A"), a2=pl.lit("G"))
        rows.write_csv(bim, separator="\t", include_header=False)
        ids.write_text("\n".join(loci["variant_id"]))
        yield Result(
            "enrich, matched null",
            f"350 of {tested.height:,} variants, GO-BP",
            time_call(
                lambda loci=loci, tested=tested: snpcore.enrich(loci, gmt, genes=GENES, tested=tested), 1
            ),
            time_snpcore(
                "enrich", ids, "--tested", bim, "--genes", GENES, "--sets", gmt, "--out", work / "enriched"
            ),
        )


def _annotation(work: Path, hlc: pl.DataFrame) -> Iterator[Result]:
    gtf = DATA / "genes/gencode.v33lift37.basic.annotation.chr22.gtf.gz"
    table = pl.read_csv(GENES, separator="\t", infer_schema=False, quote_char=None)
    genes = table.select("chr", pl.col("start").cast(int) - 1, "end", "ensgene").unique(maintain_order=True)
    genes.write_csv(work / "genes.bed", separator="\t", include_header=False)
    for variants in (hlc.sample(350, seed=1), hlc):
        bed = variants.select("chrom", start=pl.col("pos") - 1, end="pos", name="variant_id")
        bed.write_csv(work / "variants.bed", separator="\t", include_header=False)
        a, b = work / "variants.bed", work / "genes.bed"
        script = 'bedtools closest -d -a <(bedtools sort -i "$0") -b <(bedtools sort -i "$1")'
        yield Result(
            "annotate",
            f"{variants.height:,} variants, {genes.height:,} genes",
            time_call(lambda a=a, b=b: snpcore.annotate(a, b)),
            time_snpcore("annotate", a, "--genes", b, "--out", work / "annotated"),
            "bedtools sort, closest",
            time_process("bash", "-c", script, a, b, repeats=2),
        )
    on_22 = hlc.filter(chrom="22")
    yield Result(
        "annotate, exons",
        f"{on_22.height:,} variants, chr22 GTF",
        time_call(lambda: snpcore.annotate(on_22, gtf)),
    )


def _liftover(hlc: pl.DataFrame) -> Iterator[Result]:
    from pyliftover import LiftOver

    chain = DATA / "liftover/GRCh37_to_GRCh38.chain.gz"

    def theirs(variants: pl.DataFrame) -> list[object]:
        peer = LiftOver(str(chain))
        return [
            peer.convert_coordinate(chrom, pos - 1)
            for chrom, pos in variants.select("chrom", "pos").iter_rows()
        ]

    for variants in (hlc.sample(350, seed=1), hlc):
        yield Result(
            "liftover",
            f"{variants.height:,} variants",
            python=time_call(lambda variants=variants: snpcore.liftover(variants, chain)),
            peer_name="pyliftover",
            peer=time_call(lambda variants=variants: theirs(variants), 1),
        )


def _report() -> Iterator[Result]:
    from snpcore.jobs.gwas.report import study_report

    small = snpcore.run(snpcore.simulate(1000, 20_000).cohort)
    for copies in (1, 50, 500):
        rows = np.repeat(np.arange(small.variants.height), copies)
        p = np.random.default_rng(0).random(len(rows))
        study = replace(small, variants=small.variants[rows].with_columns(p=p))
        size = f"{len(rows):,} variants, {len(study_report(study)) / 1e6:.2f} MB"
        yield Result("report.html", size, time_call(lambda study=study: study_report(study), 1))


def benchmarks(work: Path) -> Iterator[Result]:
    logging.disable(logging.WARNING)
    gmt = work / "go_bp.gmt"
    gmt.write_bytes(gzip.decompress((DATA / "genesets/go_bp_propagated_5to500.gmt.gz").read_bytes()))
    hlc = read_loci(DATA / "cohorts/hlc.bim").table.select("variant_id", "chrom", pl.col("pos") + 1)
    hlc = snpcore.liftover(hlc, DATA / "liftover/NCBI35_to_GRCh37.chain.gz").drop_nulls()
    dense = hlc[np.repeat(np.arange(hlc.height), 14)].with_columns(
        pl.col("pos") + pl.int_range(pl.len()) % 14 * 300, variant_id=pl.format("v{}", pl.int_range(pl.len()))
    )
    yield from _enrichment(work, gmt)
    yield from _matched_null(work, gmt, [hlc, dense])
    yield from _annotation(work, hlc)
    yield from _liftover(hlc)
    yield from _report()
