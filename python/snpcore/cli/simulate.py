from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import options

EXAMPLES = """\
  snpcore simulate --out cohort
  snpcore simulate --samples 5000 --variants 200000 --causal 50 --populations 3 --family-size 4 --out cohort
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="P", help="writes P.bed, .bim, .fam and .truth.tsv")
    for flag, kind, meaning in (
        ("--samples", int, "people (default: 1000)"),
        ("--variants", int, "variants (default: 20000)"),
        ("--causal", int, "planted loci; 0 gives a null trait (default: 10)"),
        ("--heritability", float, "their share of the variance of liability (default: 0.5)"),
        ("--case-share", float, "the share of people who are cases (default: 0.5)"),
        ("--missing", float, "the share of missing calls (default: 0.005)"),
        ("--populations", int, "equally large populations (default: 1)"),
        ("--fst", float, "how far they differ (default: 0.05)"),
        ("--family-size", int, "siblings in a family (default: 1)"),
        ("--chromosomes", int, "chromosomes (default: 22)"),
        ("--spacing-bp", float, "mean distance between variants (default: 5000)"),
    ):
        parser.add_argument(flag, type=kind, metavar="N" if kind is int else "X", help=meaning)
    options.add_seed(parser)


def main(out: str, **given: Any) -> None:
    simulation = snpcore.simulate(**given)
    simulation.save(out)
    print(f"Simulated {simulation.cohort!r} with {simulation.truth.height} planted loci.")
