"""LD, pruning, kinship, QC and the scan beside PLINK, on an array and on dense simulated genotypes."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import snpcore
from harness import DATA, THREADS, Result, time_call, time_process, time_snpcore
from snpcore.linkage.duplicates import first_copies


def array(work: Path) -> Path:
    """The Human Liver Cohort after plink2's filters, with a random status."""
    prefix = work / "array"
    if not prefix.with_suffix(".bed").exists():
        ids = snpcore.read(DATA / "cohorts/hlc").samples.select("FID", "IID")
        status = np.random.default_rng(1).integers(1, 3, ids.height)
        ids.with_columns(status=status).write_csv(work / "hlc.pheno", separator="\t")
        filters = ["--autosome", "--maf", "0.05", "--geno", "0.05", "--hwe", "1e-6"]
        source = ["--bfile", DATA / "cohorts/hlc", "--no-psam-pheno", "--pheno", work / "hlc.pheno"]
        subprocess.run(["plink2", *source, *filters, "--make-bed", "--silent", "--out", prefix], check=True)
    return prefix


def dense(work: Path, missing: float) -> Path:
    prefix = work / f"dense-{missing:.0%}".rstrip("%")
    if not prefix.with_suffix(".bed").exists():
        snpcore.simulate(10_000, 36_000, chromosomes=1, spacing_bp=700, missing=missing, seed=1001).save(
            prefix
        )
    return prefix


def _steps(prefix: Path, size: str, work: Path) -> Iterator[Result]:
    out, repeats = work / "ours", 3 if size == "array" else 1
    limits = {"maf": 0.05, "geno": 0.05, "hwe": 1e-6}
    flags = [word for name, value in limits.items() for word in (f"--{name}", value)]
    ld = ["--ld-window", 999999, "--ld-window-kb", 400, "--ld-window-r2", 0.9]
    king = ["--king-cutoff", 0.45, "--het"]
    steps = {
        "LD pairs": (snpcore.ld_edges, ["ld"], ["plink1.9", "--r2", *ld]),
        "dedup and prune": (snpcore.prune, ["prune"], ["plink2", "--indep-pairwise", "400kb", 0.9]),
        "kinship": (snpcore.kinship, None, ["plink2", "--make-king-table", "--king-table-filter", 0.0442]),
        "QC": (
            lambda p, **o: snpcore.qc(p, **limits, **o).save(out),
            ["qc", *flags],
            ["plink2", "--make-bed", *flags, *king],
        ),
        "logistic scan": (snpcore.scan, None, ["plink2", "--glm", "allow-no-covars", "no-firth"]),
    }
    for feature, (function, command, peer) in steps.items():
        yield Result(
            feature,
            size,
            time_call(lambda function=function: function(prefix, threads=THREADS)),
            command and time_snpcore(command[0], prefix, *command[1:], "--out", out, repeats=2),
            f"`{' '.join(peer[:2])}`",
            time_process(
                *peer, "--bfile", prefix, "--threads", THREADS, "--out", work / "peer", repeats=repeats
            ),
        )


def _scans_with_covariates(prefix: Path, size: str, work: Path) -> Iterator[Result]:
    people = snpcore.read(prefix).samples.select("FID", "IID")
    covar, height = work / "covariates.tsv", work / "height.tsv"
    values = np.random.default_rng(1).normal(size=(11, people.height))
    people.with_columns(**{f"c{i}": row for i, row in enumerate(values[1:])}).write_csv(covar, separator="\t")
    people.with_columns(height=values[0]).write_csv(height, separator="\t")
    peer = ["plink2", "--bfile", prefix, "--covar", covar, "--glm", "hide-covar", "no-firth"]
    for kind, pheno in ("logistic", None), ("linear", height):
        ours = time_call(
            lambda pheno=pheno: snpcore.scan(prefix, pheno=pheno, covar=covar, threads=THREADS), 2
        )
        trait = ["--no-psam-pheno", "--pheno", pheno] if pheno else []
        theirs = time_process(*peer, *trait, "--threads", THREADS, "--out", work / "peer")
        yield Result(f"{kind} scan, ten covariates", size, ours, None, "`plink2 --glm`", theirs)


def _singletons(variants: int, samples: int = 2000) -> snpcore.Genotypes:
    """Nine in ten variants have one carrier."""
    rng = np.random.default_rng(1)
    rows, carrier = np.full((variants, samples // 4), 255, np.uint8), rng.integers(samples, size=variants)
    rows[np.arange(variants), carrier // 4] ^= (1 << carrier % 4 * 2).astype(np.uint8)
    rows[::10] = rng.integers(256, size=rows[::10].shape, dtype=np.uint8)
    return snpcore.Genotypes.from_packed(rows, samples)


def benchmarks(work: Path) -> Iterator[Result]:
    inputs = {"array": array(work), "dense": dense(work, 0), "dense, 1% missing": dense(work, 0.01)}
    for size, prefix in inputs.items():
        yield from _steps(prefix, size, work)
        yield from _scans_with_covariates(prefix, size, work)
    for variants in (100_000, 1_000_000):
        genotypes = _singletons(variants)
        yield Result(
            "dedup", f"2,000 × {variants:,} singletons", time_call(lambda g=genotypes: first_copies(g))
        )
