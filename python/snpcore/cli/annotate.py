"""`snpcore annotate`: the genes and known biology at loci."""

import argparse
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.biology import GeneFile, Knowledge, Tested

EXAMPLES = """\
  snpcore annotate results --genes gencode.v49.basic.annotation.gtf.gz --out results
  snpcore annotate hits.txt --tested cohort.bim --genes glist-hg19 --traits gwas-catalog --out hits
  snpcore annotate results --genes genes --chain hg19-to-hg38 --regulatory cCREs.bed --out results"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a results folder, or a list of variants (table, .bim, VCF, ids)"
    )
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="the folder for annotation.tsv and the rest"
    )
    flags.add(parser, Tested, GeneFile, Knowledge)


def main(**options: Any) -> None:
    print(snpcore.annotate(**options).summary())
    print(f"Results are in {options['out']}; open annotation.html there.")
