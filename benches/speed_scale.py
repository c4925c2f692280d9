"""The default run on cohorts of biobank size under `--memory 4G`. It needs 10 GB of disk and 20 minutes.

The peer is the sum of plink2's QC, `--indep-pairwise`, `--pca approx` and `--glm` with ten components. It is
timed on two parts of the variants, one twice the other, and the line through both gives its time for all.
"""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import snpcore
from harness import THREADS, Result, Timing, time_process, time_snpcore
from snpcore.simulation.cohorts import Simulation
from snpcore.simulation.demonstration import recovered

CAUSAL = 20
# Samples, variants, their spacing in bp, and how many variants the peer is timed on.
SHAPES = [
    (2500, 1_000_000, 300, 0),
    (2500, 10_000_000, 300, 200_000),
    (10_000, 100_000, 10_000, 0),
    (100_000, 100_000, 10_000, 4000),
]


def cohort(work: Path, samples: int, variants: int, spacing_bp: int) -> Path:
    prefix = work / f"scale-{samples}-{variants}"
    if not prefix.with_suffix(".bed").exists():
        options = {"causal": CAUSAL, "populations": 3, "fst": 0.005, "spacing_bp": spacing_bp, "seed": 1002}
        snpcore.simulate(samples, variants, **options).save(prefix)
    return prefix


def plink_seconds(prefix: Path, work: Path, part: int) -> float:
    first, clean = work / "peer-part", work / "peer-clean"
    span = ["--from", "sim1", "--to", f"sim{part}"]
    time_process("plink2", "--bfile", prefix, *span, "--make-bed", "--out", first)
    steps = [
        ["--bfile", first, "--mind", 0.1, "--geno", 0.1, "--hwe", 1e-6, "--maf", 0.01, "--make-bed"],
        ["--bfile", clean, "--indep-pairwise", "400kb", 0.9],
        ["--bfile", clean, "--extract", f"{clean}.prune.in", "--pca", "approx"],
        [
            "--bfile",
            clean,
            "--glm",
            "hide-covar",
            "--covar",
            f"{clean}.eigenvec",
            "--covar-variance-standardize",
        ],
    ]
    return sum(time_process("plink2", *step, "--threads", THREADS, "--out", clean).seconds for step in steps)


def plink_steps(prefix: Path, work: Path, variants: int, part: int) -> Timing:
    half, whole = (plink_seconds(prefix, work, count) for count in (part // 2, part))
    return Timing(whole + (whole - half) * (variants - part) / (part / 2))


def measure(work: Path, samples: int, variants: int, spacing_bp: int, part: int) -> Result:
    prefix, out = cohort(work, samples, variants, spacing_bp), work / f"results-{samples}-{variants}"
    ours = time_snpcore("run", prefix, "--memory", "4G", "--out", out)
    truth, loci = (pl.read_csv(path, separator="\t") for path in (f"{prefix}.truth.tsv", out / "loci.tsv"))
    found = recovered(Simulation(snpcore.read(prefix), truth), loci)
    size = f"{samples:,} × {variants:,}: {found} of {CAUSAL} planted among {loci.height} loci"
    peer = (
        (f"plink2, scaled from {part:,} variants", plink_steps(prefix, work, variants, part)) if part else ()
    )
    return Result("`stable`, five folds", size, None, ours, *peer)


def benchmarks(work: Path) -> Iterator[Result]:
    return (measure(work, *shape) for shape in SHAPES)
