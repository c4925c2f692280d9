"""`snpcore annotate`: the genes and known biology at loci."""

import argparse
from typing import Any

import snpcore

EXAMPLES = """\
  snpcore annotate results --genes gencode.v49.basic.annotation.gtf.gz --out results
  snpcore annotate hits.txt --tested cohort.bim --genes glist-hg19 --traits gwas-catalog --out hits
  snpcore annotate results --genes genes --chain hg19-to-hg38 --regulatory cCREs.bed --out results"""


def add_genome_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that say where genes and variants lie, which `enrich` and `run` take too."""
    parser.add_argument(
        "--genes", metavar="F", help="genes: GTF, GFF3, BED, a PLINK gene list or an Ensembl table"
    )
    parser.add_argument("--ids", metavar="F", help="a table that pairs symbols with Entrez and Ensembl ids")
    parser.add_argument(
        "--build", help="the variants' genome build, such as GRCh37 (default: found from them)"
    )
    parser.add_argument(
        "--chain", metavar="F", help="a chain file that lifts the variants to the other files' build"
    )


def add_knowledge_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--regulatory", metavar="F", help="regulatory elements, such as ENCODE's cCREs (BED)")
    parser.add_argument(
        "--traits", nargs="+", action="extend", metavar="F", help="GWAS Catalog or DisGeNET files"
    )
    parser.add_argument("--vep", metavar="F", help="VEP's output: default, --tab or --vcf")
    parser.add_argument("--regulomedb", metavar="F", help="RegulomeDB's table of ranks")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a results folder, or a list of variants (table, .bim, VCF, ids)"
    )
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="the folder for annotation.tsv and the rest"
    )
    add_genome_arguments(parser)
    add_knowledge_arguments(parser)
    parser.add_argument(
        "--trait-window-kb", type=float, metavar="KB", help="also take traits reported this near (default: 0)"
    )
    parser.add_argument("--tested", metavar="BIM", help="the variants that were tested, which place bare ids")


def main(**options: Any) -> None:
    from snpcore.biology.report import annotation_summary

    print(annotation_summary(snpcore.annotate(**options)))
    print(f"Results are in {options['out']}; open annotation.html there.")
