"""Options that several commands share. Their names are the keywords of `snpcore.read`."""

from argparse import ArgumentParser
from typing import Any

from snpcore.cli import flags
from snpcore.options.reading import Covariates, Reading, Selections, Traits


def add_genotypes(parser: ArgumentParser, flag: str | None = None, *, optional: bool = False) -> None:
    """G... as `genotypes`, and the selections. With `flag`, such as "--genotypes", G is an option."""
    meaning = (
        "VCF, BCF, PLINK .bed, .ped or .pgen, by name or prefix; several, or a glob, for one file a "
        "chromosome; or a folder of consumer raw files"
    )
    if flag:
        parser.add_argument(flag, dest="genotypes", nargs="+", metavar="G", help=meaning)
    else:
        parser.add_argument("genotypes", nargs="*" if optional else "+", metavar="G", help=meaning)
    flags.add(parser, Selections)


def add_status(parser: ArgumentParser, *, required: bool = False) -> None:
    flags.add(parser, Traits, required=["pheno"] * required)


def add_covariates(parser: ArgumentParser) -> None:
    flags.add(parser, Covariates)


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, metavar="N", help="seed of every random choice (default: 1)")


def pop_read_options(options: dict[str, Any]) -> dict[str, Any]:
    """Takes out of `options` those that are keywords of `snpcore.read`."""
    return {name: options.pop(name) for name, _, _ in Reading.declared() if name in options}


def read_cohort(options: dict[str, Any]) -> Any:
    """Takes G and its options out of `options`, and reads the cohort."""
    from snpcore.io import read

    return read(options.pop("genotypes"), **pop_read_options(options), threads=options.get("threads"))
