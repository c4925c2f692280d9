from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.running import Seed
from snpcore.options.simulation import SimulatedCohort, SimulatedTrait

EXAMPLES = """\
  snpcore simulate --out cohort
  snpcore simulate --trait-kind quantitative --heritability 0.3 --out cohort
  snpcore simulate --samples 5000 --variants 200000 --causal 50 --populations 3 --family-size 4 --out cohort
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="P", help="writes P.bed, .bim, .fam and .truth.tsv")
    flags.add(parser, SimulatedCohort, SimulatedTrait, Seed)


def main(out: str, **given: Any) -> None:
    simulation = snpcore.simulate(**given)
    simulation.save(out)
    print(f"Simulated {simulation.cohort!r} with {simulation.truth.height} planted loci.")
