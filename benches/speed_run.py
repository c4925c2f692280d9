"""Whole runs of both methods, beside scikit-learn's SVC on the plain matrix, and beside bigsnpr."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import snpcore
from accuracy_peers import r_script
from harness import THREADS, Result, Timing, time_call, time_snpcore
from panels import PowerPanel
from sklearn.svm import SVC
from snpcore.io import write_plink
from speed_core import array

PAPER_FITS = 400


def _plain_fits(prefix: Path, study: snpcore.Study) -> Timing:
    """Three of the paper's fits on the study's own training people and variants, scaled to all 400."""
    training = (study.samples["fold"] == "train").fill_null(False).to_numpy()
    cohort = snpcore.read(prefix).take((study.variants["fate"] == "kept").to_numpy(), training)
    x, y = cohort.genotypes.dosages().clip(0).astype(float, order="C"), cohort.samples["status"].to_numpy()
    rng = np.random.default_rng(1)
    rows = rng.choice(rng.integers(len(y), size=len(y)), round(0.9 * len(y)))
    x, y = x[rows], y[rows]
    return Timing(
        PAPER_FITS * time_call(lambda: SVC(kernel="linear", class_weight="balanced").fit(x, y)).seconds
    )


def _run(feature: str, size: str, prefix: Path, peer_name: str, peer: Timing, **options: object) -> Result:
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    ours = time_call(lambda: snpcore.run(prefix, threads=THREADS, **options), 2)
    return Result(
        feature,
        size,
        ours,
        time_snpcore("run", prefix, *flags, "--out", prefix.parent / "run"),
        peer_name,
        peer,
    )


def benchmarks(work: Path) -> Iterator[Result]:
    hlc, power, small = array(work), work / "power", work / "paper-size"
    if not power.with_suffix(".bed").exists():
        write_plink(PowerPanel(work).study(100, 1000)[0], power)
    if not small.with_suffix(".bed").exists():
        write_plink(snpcore.read(hlc).take(np.arange(218_000), np.arange(427) < 414), small)
    plain = _plain_fits(hlc, snpcore.run(hlc, method="paper"))
    yield _run("`paper` run", "array", hlc, "400 `SVC` fits (3 timed)", plain, method="paper")
    fit = Timing(float(r_script("big_sp_log_reg.R", power)[0]))
    yield _run("`stable`, `folds=0`", "1,800 × 50,000", power, "`big_spLogReg`", fit, folds=0)
    yield _run("`stable`, five folds", "1,800 × 50,000", power, "`big_spLogReg`", fit)
    clumping = Timing(float(r_script("bed_clumping.R", small)[0]))
    yield _run("`stable`, five folds", "414 × 218,000", small, "`bed_clumping`", clumping)
