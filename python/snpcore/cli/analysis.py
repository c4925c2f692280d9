"""Options that the commands of the main job share."""

from argparse import ArgumentParser


def add_method(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--method", type=str.lower, choices=["stable", "paper"], help=f"{meaning} (default: stable)"
    )


def add_window(parser: ArgumentParser, dest: str = "min_r2") -> None:
    parser.add_argument("--window-kb", type=float, metavar="KB", help="the LD window (default: 400)")
    parser.add_argument(
        "--r2", dest=dest, type=float, metavar="R2", help="the least r2 of a pair in LD (default: 0.9)"
    )
