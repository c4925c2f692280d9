"""VCF and BCF. Nothing here imports NumPy or polars: loading them takes as long as a large conversion."""

import logging
from dataclasses import dataclass
from pathlib import Path

from snpcore._core import formats
from snpcore.base.errors import InputError

log = logging.getLogger("snpcore")

_REMARKS = {
    "uncalled": "{:,} variants have none of GT, DS, HDS and GP, so their calls are missing",
    "unreadable": "{:,} records have a DS, HDS or GP that is no dosage, so their GT is read",
    "halves_haploid": "{:,} half calls such as 1/. on the sex chromosomes are read as haploid",
    "halves_lost": "{:,} half calls such as ./1 are missing",
    "unread": "{:,} reference calls have a depth (DP) of 0, and are missing",
}


@dataclass(frozen=True)
class Streamed:
    """What a file held. `flags` has a byte a variant, and `haploid` is empty or has an entry a sample."""

    samples: list[str]
    flags: bytes
    haploid: list[bool]


def report_calls(name: object, threshold: float, lost: int, dosages: int) -> None:
    """States the rule by which dosages became calls, and what it cost."""
    if dosages:
        log.log(
            logging.WARNING if lost else logging.INFO,
            f"{name}: a dosage within {threshold:g} of 0, 1 or 2 is that call (--hard-call-threshold); "
            f"{lost / dosages:.2%} ({lost:,} of {dosages:,}) are not, and are missing",
        )


def report_split(name: object, sites: int) -> None:
    if sites:
        log.info(f"{name}: {sites:,} multiallelic sites are split, one variant for each ALT allele")


def append_vcf(path: Path, bed: Path, bim: Path, dosages: Path, threshold: float | None) -> Streamed:
    """Adds the rows of a VCF or BCF to a .bed, a .bim and, without a `threshold`, a file of dosages."""
    samples, counts, flags, haploid = formats.convert_vcf(path, (bed, bim, dosages), threshold)
    report_split(path, counts["multiallelic"])
    if threshold is not None:
        report_calls(path, threshold, counts["dosages_lost"], counts["dosages"])
    for name, remark in _REMARKS.items():
        if counts[name]:
            log.warning(f"{path}: {remark.format(counts[name])}")
    return Streamed(samples, flags, haploid)


def no_variants(path: object) -> InputError:
    return InputError(f"{path}: it has a header, but no variants")
