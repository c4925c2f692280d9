"""VCF and BCF. Nothing here imports NumPy or polars: loading them takes as long as a large conversion."""

import logging
from pathlib import Path

from snpcore._core import formats
from snpcore.base.errors import InputError

log = logging.getLogger("snpcore")

HARD_CALL_THRESHOLD = 0.1


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 0.5:
        raise InputError(f"--hard-call-threshold must be from 0 to 0.5, not {threshold}")


def report_dosages(name: object, threshold: float, lost: int, dosages: int) -> None:
    if dosages:
        log.log(
            logging.WARNING if lost else logging.INFO,
            f"{name}: a dosage within {threshold:g} of 0, 1 or 2 is that call (--hard-call-threshold); "
            f"{lost / dosages:.2%} ({lost:,} of {dosages:,}) are not, and are missing",
        )


def report_split(name: object, sites: int) -> None:
    if sites:
        log.info(f"{name}: {sites:,} multiallelic sites are split, one variant for each ALT allele")


def append_vcf(path: Path, bed: Path, bim: Path, threshold: float) -> tuple[list[str], int]:
    """Adds the rows of a VCF or BCF to a .bed and a .bim. Returns its samples and its number of variants."""
    samples, counts = formats.convert_vcf(path, bed, bim, threshold)
    report_split(path, counts["multiallelic"])
    report_dosages(path, threshold, counts["dosages_lost"], counts["dosages"])
    if counts["uncalled"]:
        log.warning(
            f"{path}: {counts['uncalled']:,} variants have neither GT nor DS, so their calls are missing"
        )
    return samples, counts["variants"]


def no_variants(path: object) -> InputError:
    return InputError(f"{path}: it has a header, but no variants")
