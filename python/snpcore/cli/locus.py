from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.biology import GeneFile
from snpcore.options.locus import View

EXAMPLES = """\
  snpcore locus results rs7903146 --out tcf7l2
  snpcore locus results TCF7L2 --genes gencode.gtf.gz --condition rs7903146 --out second
  snpcore locus results 6:32,000,000-33,000,000 cohort.bed --out mhc
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", metavar="DIR", help="a results folder of `snpcore run`")
    parser.add_argument("where", metavar="WHERE", help="a variant id, chrom:pos, chrom:start-end or a gene")
    parser.add_argument("genotypes", nargs="*", metavar="G", help="the genotypes (default: the run's input)")
    parser.add_argument("--out", required=True, metavar="P", help="writes P.html, P.tsv and P.ld.tsv.gz")
    flags.add(parser, View, GeneFile)


def main(**given: Any) -> None:
    print(snpcore.locus(**given))
    print(f"Open {given['out'].removesuffix('.html')}.html.")
