"""Default QC beside the same steps in plink2, on 20,000 people of three populations, some in sibships."""

from collections.abc import Iterator
from pathlib import Path

import snpcore
from biobank import Biobank
from harness import THREADS, Result, Timing, time_call, time_process, time_snpcore


def compared(prefix: Path, size: str, work: Path) -> Result:
    """Both write the filtered cohort. plink2 compares every pair, so it is given a tenth of the variants."""
    out, plink = work / "clean", ["plink2", "--bfile", prefix, "--threads", THREADS, "--out", work / "peer"]
    filters = ["--mind", 0.1, "--geno", 0.1, "--hwe", 1e-6, "--maf", 0.01, "--het", "--make-bed"]
    kinship = ["--thin", 0.1, "--make-king-table", "--king-table-filter", 0.0884]
    steps = [time_process(*plink, *flags) for flags in (filters, kinship)]
    return Result(
        "qc with relatives",
        size,
        time_call(lambda: snpcore.qc(prefix, threads=THREADS).save(out), repeats=1),
        time_snpcore("qc", prefix, "--out", out),
        "plink2 filters, --het and --make-king-table",
        Timing(sum(step.seconds for step in steps), max(step.peak_mb for step in steps)),
    )


def benchmarks(work: Path) -> Iterator[Result]:
    yield compared(Biobank(work, structured=True).prefix, "20,000 × 88,000", work)
