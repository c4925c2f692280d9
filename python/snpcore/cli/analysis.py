"""Options that the commands of the main job share."""

from argparse import ArgumentParser


def add_method(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--method", type=str.lower, choices=["stable", "paper"], help=f"{meaning} (default: stable)"
    )


def add_thresholds(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("quality control")
    for flag, meaning in {
        "--maf": "least minor allele frequency (default: 0.01; paper: 0.05)",
        "--geno": "most missing calls in a variant (default: 0.1; paper: 0.01)",
        "--mind": "most missing calls in a sample (default: 0.1, of the well-called variants)",
        "--hwe": "least Hardy-Weinberg p (default: 1e-6, relaxed for structured or inbred cohorts)",
        "--het-sd": "most standard deviations from the mean heterozygosity; 0 is off (default: 5; paper: 3)",
        "--king-cutoff": "drop one of each pair of higher kinship (default: duplicates only; paper: 0.0884)",
    }.items():
        group.add_argument(flag, type=float, metavar="X", help=meaning)
    group.add_argument(
        "--no-sex-check",
        dest="sex_check",
        action="store_false",
        help="keep samples whose X contradicts their sex",
    )


def add_window(parser: ArgumentParser, dest: str = "min_r2") -> None:
    parser.add_argument("--window-kb", type=float, metavar="KB", help="the LD window (default: 400)")
    parser.add_argument(
        "--r2", dest=dest, type=float, metavar="R2", help="the least r2 of a pair in LD (default: 0.9)"
    )
