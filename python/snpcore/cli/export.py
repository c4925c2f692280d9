from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.scoring import Sharing

EXAMPLES = """\
  snpcore export results --build GRCh38 --out shared
  snpcore export results --full-weights --out collaborator
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", metavar="DIR", help="the results folder of a run")
    parser.add_argument(
        "--out", required=True, metavar="D", help="a folder for the summary statistics, score and report"
    )
    flags.add(parser, Sharing)


def main(study: str, out: str, **given: Any) -> None:
    print(snpcore.export(study, out, **given))
