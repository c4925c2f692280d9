"""`snpcore enrich`: gene sets that are over-represented among genes or at loci."""

import argparse
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.biology import GeneFile, GeneLists, SetFiles, SetTests, Tested

EXAMPLES = """\
  snpcore enrich results --genes genes --sets go reactome --out results
  snpcore enrich my_genes.txt --sets goa_human.gaf.gz --go go-basic.obo --out enriched
  snpcore enrich hits.txt --tested cohort.bim --genes glist-hg19 --sets pathways.gmt --out enriched
  snpcore enrich my_genes.txt --disease-genes disgenet.tsv --disease myopia --background 49000 --out out"""

MOST_PRINTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a results folder, a list of genes, or (with --tested) of variants"
    )
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="the folder for enrichment.tsv and the rest"
    )
    flags.add(parser, Tested, SetFiles, GeneFile, GeneLists, SetTests)
    parser.add_argument(
        "--no-protein-coding", dest="protein_coding", action="store_false", help="use all genes"
    )


def main(**options: Any) -> None:
    result = snpcore.enrich(**options)
    lines = [result.summary()]
    for row in result.significant.head(MOST_PRINTED).iter_rows(named=True):
        lines.append(f"  q = {row['q']:<8.2g}{row['overlap']:>4} of {row['size']:<5}{row['name']:.80}")
    for line in lines:
        print("".join(filter(str.isprintable, line)))
    print(f"Results are in {options['out']}; open enrichment.html there.")
