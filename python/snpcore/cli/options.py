"""Options that several commands share. Their names are the keywords of `snpcore.read`."""

from argparse import ArgumentParser
from typing import Any

READ_OPTIONS = (
    *("pheno", "pheno_name", "case", "control", "covar", "covar_name"),
    *("keep", "remove", "extract", "exclude", "chr", "hard_call_threshold"),
)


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
    group = parser.add_argument_group("choosing samples and variants")
    group.add_argument("--keep", metavar="F", help="only the samples in F (IID, or FID and IID)")
    group.add_argument("--remove", metavar="F", help="not the samples in F")
    group.add_argument("--extract", metavar="F", help="only the variants whose ids are in F")
    group.add_argument("--exclude", metavar="F", help="not the variants whose ids are in F")
    group.add_argument("--chr", nargs="+", action="extend", metavar="C", help="only these, such as 1-22,X")
    group.add_argument(
        "--hard-call-threshold",
        type=float,
        metavar="D",
        help="a dosage farther than D from 0, 1 and 2 is a missing call (default: 0.1)",
    )


def add_status(parser: ArgumentParser, *, required: bool = False) -> None:
    """--pheno, --pheno-name, --case and --control."""
    group = parser.add_argument_group("cases and controls")
    fallback = "" if required else " (default: the .fam, .ped or .psam)"
    group.add_argument("--pheno", metavar="F", required=required, help=f"a table of ids and status{fallback}")
    group.add_argument("--pheno-name", metavar="C", help="its status column")
    for name in ("case", "control"):
        group.add_argument(
            f"--{name}",
            nargs="+",
            action="extend",
            metavar="VALUE",
            help=f"the values that mean a {name}, if the status is free text ('*': all the others)",
        )


def add_covariates(parser: ArgumentParser) -> None:
    """--covar and --covar-name."""
    group = parser.add_argument_group("covariates")
    group.add_argument("--covar", metavar="F", help="a table of ids and covariates, numbers or text")
    group.add_argument(
        "--covar-name",
        nargs="+",
        action="extend",
        metavar="C",
        help="the columns to use, such as age,sex,PC1-PC10 (default: all)",
    )


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, metavar="N", help="seed of every random choice (default: 1)")


def pop_read_options(options: dict[str, Any]) -> dict[str, Any]:
    """Takes out of `options` those that are keywords of `snpcore.read`."""
    return {name: options.pop(name) for name in READ_OPTIONS if name in options}


def read_cohort(options: dict[str, Any]) -> Any:
    """Takes G and its options out of `options`, and reads the cohort."""
    from snpcore.io import read

    return read(options.pop("genotypes"), **pop_read_options(options), threads=options.get("threads"))
