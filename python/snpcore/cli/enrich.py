"""`snpcore enrich`: gene sets that are over-represented among genes or at loci."""

import argparse
from typing import Any

import snpcore
from snpcore.cli.annotate import add_genome_arguments

EXAMPLES = """\
  snpcore enrich results --genes genes --sets go reactome --out results
  snpcore enrich my_genes.txt --sets goa_human.gaf.gz --go go-basic.obo --out enriched
  snpcore enrich hits.txt --tested cohort.bim --genes glist-hg19 --sets pathways.gmt --out enriched
  snpcore enrich my_genes.txt --disease-genes disgenet.tsv --disease myopia --background 49000 --out out"""

MOST_PRINTED = 10


def add_set_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that give gene sets, which `run` takes too."""
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "F"}
    parser.add_argument(
        "--sets", **several, help="gene sets: GMT, or annotations (GAF, a table) with their OBO file"
    )
    parser.add_argument(
        "--go", **several, help="an ontology (OBO) to propagate by, or GO terms to weight the network"
    )
    parser.add_argument(
        "--regulates", action="store_true", help="propagate over `regulates` too, as Bioconductor does"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a results folder, a list of genes, or (with --tested) of variants"
    )
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="the folder for enrichment.tsv and the rest"
    )
    add_set_arguments(parser)
    parser.add_argument(
        "--tested", metavar="BIM", help="all the variants that were tested, for the matched null"
    )
    add_genome_arguments(parser)
    parser.add_argument(
        "--background", metavar="F|N", help="the genes that could have been listed, or their number"
    )
    parser.add_argument(
        "--keep-unannotated", action="store_true", help="count background genes that are in no set"
    )
    parser.add_argument("--disease-genes", metavar="F", help="a list, or a DisGeNET table, for Fisher's test")
    parser.add_argument("--disease", metavar="WORD", help="the diseases of that table whose names hold WORD")
    parser.add_argument(
        "--null", choices=["matched", "plain"], help="default: matched for loci, plain for genes"
    )
    parser.add_argument(
        "--protein-coding",
        action=argparse.BooleanOptionalAction,
        help="use protein-coding genes only (default: for loci)",
    )
    parser.add_argument(
        "--window-kb", type=float, metavar="KB", help="farthest gene that a locus takes (default: 250)"
    )
    parser.add_argument("--min-size", type=int, metavar="N", help="smallest set tested (default: 10)")
    parser.add_argument("--max-size", type=int, metavar="N", help="largest set tested (default: 500)")
    parser.add_argument("--fdr", type=float, help="a set is enriched if q is below this (default: 0.05)")
    parser.add_argument("--seed", type=int, help="for the network's modules (default: 1)")


def main(**options: Any) -> None:
    from snpcore.biology.report import enrichment_summary

    result = snpcore.enrich(**options)
    lines = [enrichment_summary(result)]
    for row in result.significant.head(MOST_PRINTED).iter_rows(named=True):
        lines.append(f"  q = {row['q']:<8.2g}{row['overlap']:>4} of {row['size']:<5}{row['name']:.80}")
    for line in lines:
        print("".join(filter(str.isprintable, line)))
    print(f"Results are in {options['out']}; open enrichment.html there.")
