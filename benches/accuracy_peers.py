"""The peers of the accuracy benchmark. Each answer is kept in the work folder, as they take minutes in all.

`SNPCORE_RSCRIPT` names an Rscript with bigsnpr, and `SNPCORE_PEER_PYTHON` a Python with adelie and abess.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from snpcore.data.cohort import Cohort
from snpcore.io import write_plink

SCRIPTS = Path(__file__).parent / "peers"
RSCRIPT = os.environ.get("SNPCORE_RSCRIPT", "Rscript")
PYTHON = os.environ.get("SNPCORE_PEER_PYTHON", sys.executable)
PEERS = ["plink2 --glm, clumped", "big_spLogReg", "adelie", "abess"]


def _run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)


def r_script(name: str, prefix: Path) -> np.ndarray:
    """The numbers that a script of `peers/` writes for a PLINK cohort: its seconds first."""
    _run(RSCRIPT, SCRIPTS / name, prefix, f"{prefix}.numbers")
    return np.loadtxt(f"{prefix}.numbers", ndmin=1)


def _clumped(cohort: Cohort, prefix: Path) -> np.ndarray:
    """The log odds ratio of each lead at p < 5e-8, clumped at r² 0.1 within 1 Mb."""
    common = ["--bfile", prefix, "--allow-no-sex", "--out", prefix]
    _run("plink2", *common, "--glm", "allow-no-covars", "omit-ref", "firth-fallback")
    tests = f"{prefix}.PHENO1.glm.logistic.hybrid"
    limits = ["--clump-p1", 5e-8, "--clump-r2", 0.1, "--clump-kb", 1000]
    _run("plink1.9", *common, "--clump", tests, "--clump-snp-field", "ID", *limits)
    clumps = Path(f"{prefix}.clumped")
    leads = (
        [line.split()[2] for line in clumps.read_text().splitlines()[1:] if line] if clumps.exists() else []
    )
    odds = pl.read_csv(tests, separator="\t", null_values="NA")["OR"].fill_null(1).to_numpy()
    return np.log(odds) * cohort.variants["variant_id"].is_in(leads).to_numpy()


def weights(peer: str, cohort: Cohort, kept: Path) -> np.ndarray:
    """A peer's weight for each variant."""
    if not kept.exists():
        with tempfile.TemporaryDirectory() as scratch:
            prefix = Path(scratch) / "cohort"
            write_plink(cohort, prefix)
            if peer == PEERS[0]:
                found = _clumped(cohort, prefix)
            elif peer == "big_spLogReg":
                found = r_script("big_sp_log_reg.R", prefix)[1:]
            else:
                np.savez(prefix, x=cohort.genotypes.dosages(), y=cohort.samples["status"].to_numpy())
                _run(PYTHON, SCRIPTS / "sparse_logistic.py", peer, f"{prefix}.npz", f"{prefix}.txt")
                found = np.loadtxt(f"{prefix}.txt")[1:]
        np.save(kept, found)
    return np.load(kept)
