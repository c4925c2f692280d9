from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags, run
from snpcore.options.running import Seed

EXAMPLES = """\
  snpcore demo
  snpcore demo --out example --seed 7
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="the results folder (default: snpcore-demo)")
    flags.add(parser, Seed)


def main(out: str = "snpcore-demo", **given: Any) -> None:
    study = snpcore.demo(out, **given)
    print(study.provenance["note"])
    run.show(study, out)
