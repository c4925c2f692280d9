"""Whole runs on imputed genotypes, beside plink2's import and `--glm`; and how they grow with the input.

The full size needs about 25 GB of disk. `SNPCORE_IMPUTED_SHARE=0.01` tries it with fewer imputed variants.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import snpcore
from biobank import PEOPLE, VARIANTS, Biobank
from harness import THREADS, Result, Timing, time_process, time_snpcore
from imputed import impute

SHARE = float(os.environ.get("SNPCORE_IMPUTED_SHARE", "1"))
IMPUTED = int(200_000 * SHARE)
COVARIATES, TRAITS = 10, 16
# Few people, so that millions of variants fit on a disk.
FEW_PEOPLE, MANY_VARIANTS = 1000, int(5_000_000 * SHARE)


def _table(path: Path, columns: dict[str, np.ndarray]) -> Path:
    ids = [f"p{i}" for i in range(PEOPLE)]
    pl.DataFrame({"FID": ids, "IID": ids, **columns}).write_csv(path, separator="\t")
    return path


def _run(work: Path, *arguments: object) -> Timing:
    shutil.rmtree(out := work / "imputed-run", ignore_errors=True)
    return time_snpcore("run", *arguments, "--folds", 0, "--out", out)


def _plink2(work: Path, *arguments: object) -> Timing:
    return time_process("plink2", *arguments, "--threads", THREADS, "--out", work / "imputed-peer")


def benchmarks(work: Path) -> Iterator[Result]:
    bank, rng = Biobank(work), np.random.default_rng(0)
    array = snpcore.read(bank.prefix)
    bgen, size = impute(array, IMPUTED, work / f"imputed-{IMPUTED}.bgen"), f"{PEOPLE:,} × {IMPUTED:,}"
    covar = _table(work / "imputed-covar.tsv", {f"c{k}": rng.normal(size=PEOPLE) for k in range(COVARIATES)})
    fitted = (bgen, "--fit-on", bank.prefix, "--covar", covar)

    imported = _plink2(work, "--bgen", bgen, "ref-first", "--sample", bgen.with_suffix(".sample"))
    ours = {}
    for kind, coding in (("quantitative", []), ("binary", ["--1"])):
        pheno = bank.trait(f"{kind}-2000").table
        tests = ("--pheno", pheno, *coding, "--covar", covar, "--glm", "hide-covar")
        glm = _plink2(work, "--pfile", work / "imputed-peer", *tests)
        ours[kind] = _run(work, *fitted, "--pheno", pheno)
        peer = Timing(imported.seconds + glm.seconds, max(imported.peak_mb or 0, glm.peak_mb or 0))
        yield Result(f"run from zstd BGEN, {kind}", size, None, ours[kind], "plink2 import and --glm", peer)
    (work / "imputed-peer.pgen").unlink()

    values = {f"y{k}": bank.trait("quantitative-2000", k + 1).values[:PEOPLE] for k in range(TRAITS)}
    several = ("--pheno", _table(work / "imputed-traits.tsv", values), "--pheno-name", ",".join(values))
    joint = _run(work, *fitted, *several)
    yield Result(f"run from BGEN, {TRAITS} traits", size, None, joint, "one trait", ours["quantitative"])

    made = ("plink2", "--bfile", bank.prefix, "--make-pgen", "--out", work / "imputed-calls")
    subprocess.run(list(map(str, made)), check=True, stdout=subprocess.DEVNULL)
    study = ("--pheno", bank.trait("quantitative-2000").table, "--covar", covar)
    pgen, bed = (_run(work, source, *study) for source in (work / "imputed-calls.pgen", bank.prefix))
    yield Result("run from a hard-call .pgen", f"{PEOPLE:,} × {VARIANTS:,}", None, pgen, "its .bed", bed)

    few = array.take(samples=np.arange(PEOPLE) < FEW_PEOPLE)
    tenth, whole = (
        _run(
            work,
            impute(few, count, work / f"few-{count}.bgen"),
            "--fit-on",
            bank.prefix,
            *study,
            "--memory",
            "4G",
        )
        for count in (MANY_VARIANTS // 10, MANY_VARIANTS)
    )
    size = f"{FEW_PEOPLE:,} × {MANY_VARIANTS:,}"
    yield Result("run from BGEN, --memory 4G", size, None, whole, "a tenth of the variants", tenth)
