"""`snpcore prioritize`."""

from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.biology import SetFiles
from snpcore.options.prioritize import NetworkReading, Validating
from snpcore.options.running import Seed

EXAMPLES = """\
  snpcore prioritize amd_genes.txt --network 9606.protein.links.v12.0.txt.gz --out candidates
  snpcore prioritize results --network string --sets go reactome --out candidates
"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("seeds", metavar="SEEDS", help="a list of known genes, or a results folder whose loci have genes")
    add(
        "--network",
        required=True,
        metavar="F",
        help="STRING's protein.links file, any list of edges, or `string` (see `snpcore resources`)",
    )
    add("--out", required=True, metavar="DIR", help="write genes.tsv, metrics.json and report.html here")
    flags.add(parser, SetFiles, NetworkReading, Validating, Seed)


def main(**options: Any) -> None:
    print(snpcore.prioritize(**options))
