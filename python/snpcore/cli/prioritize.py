"""`snpcore prioritize`."""

from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli.options import add_seed

EXAMPLES = """\
  snpcore prioritize amd_genes.txt --network 9606.protein.links.v12.0.txt.gz --out candidates
  snpcore prioritize results --network edges.tsv --tune --out candidates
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
    add("--protein-info", metavar="F", help="STRING's protein.info file (default: the one beside the links)")
    add("--min-score", type=float, metavar="S", help="drop weaker edges (default: 400 for STRING, else none)")
    add("--ids", metavar="F", help="a table of gene ids and symbols, if the network's differ from SEEDS'")
    add("--folds", type=int, metavar="K", help="folds of the cross-validation; 0 skips it (default: 10)")
    add("--tune", action="store_true", help="choose the SVM's settings by random search, within each fold")
    add("--restart", type=float, metavar="R", help="restart rate of the plain walk beside it (default: 0.5)")
    add_seed(parser)


def main(**options: Any) -> None:
    print(snpcore.prioritize(**options))
