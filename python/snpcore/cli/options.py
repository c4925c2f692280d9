"""Options that several commands share. Their names are the keywords of `snpcore.read`."""

from argparse import ArgumentParser
from typing import Any

from snpcore.cli import flags
from snpcore.cli.flags import add_genotypes as add_genotypes, read_cohort as read_cohort
from snpcore.options.reading import Covariates, Reading, Traits


def add_status(parser: ArgumentParser, *, required: bool = False) -> None:
    flags.add(parser, Traits, required=["pheno"] * required)


def add_covariates(parser: ArgumentParser) -> None:
    flags.add(parser, Covariates)


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, metavar="N", help="seed of every random choice (default: 1)")


def pop_read_options(options: dict[str, Any]) -> dict[str, Any]:
    """Takes out of `options` those that are keywords of `snpcore.read`."""
    return {name: options.pop(name) for name, _, _ in Reading.declared() if name in options}
