from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.linkage import Window

EXAMPLES = """\
  snpcore prune cohort.bed --out pruned
  snpcore prune cohort.bed --window-kb 200 --r2 0.5 --out pruned
"""


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_genotypes(parser)
    parser.add_argument(
        "--out", required=True, metavar="P", help="writes P.prune.in, P.prune.out and P.tags.tsv"
    )
    flags.add(parser, Window)


def main(out: str, **given: Any) -> None:
    result = snpcore.prune(flags.read_cohort(given), **given)
    result.save(out)
    print(f"{result}.")
