"""The peers of the accuracy benchmark. Each answer is kept in the work folder, as they take hours in all.

`SNPCORE_RSCRIPT` names an Rscript with bigsnpr and susieR, `SNPCORE_PEER_PYTHON` a Python with adelie and
abess, and `SNPCORE_FIRST_RELEASE` the command of snpcore 0.1.0. `python accuracy_peers.py WORK` runs the
peers of the biobank cohort, one at a time.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from biobank import Biobank
from snpcore.data.cohort import Cohort
from snpcore.io import write_plink

SCRIPTS = Path(__file__).parent / "peers"
RSCRIPT = os.environ.get("SNPCORE_RSCRIPT", "Rscript")
PYTHON = os.environ.get("SNPCORE_PEER_PYTHON", sys.executable)
FIRST_RELEASE = os.environ.get("SNPCORE_FIRST_RELEASE", "snpcore-0.1.0")
PEERS = ["plink2 --glm, clumped", "big_spLogReg", "adelie", "abess"]


def _run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)


def r_script(name: str, prefix: Path) -> np.ndarray:
    """The numbers that a script of `peers/` writes for a PLINK cohort: its seconds first."""
    _run(RSCRIPT, SCRIPTS / name, prefix, f"{prefix}.numbers")
    return np.loadtxt(f"{prefix}.numbers", ndmin=1)


def _clumps(prefix: Path, p: float) -> tuple[list[str], pl.DataFrame]:
    """The leads below `p`, clumped at r² 0.1 within 1 Mb, and every variant's test."""
    common = ["--bfile", prefix, "--allow-no-sex", "--out", prefix]
    _run("plink2", *common, "--glm", "allow-no-covars", "omit-ref", "firth-fallback")
    tests = f"{prefix}.PHENO1.glm.logistic.hybrid"
    limits = ["--clump-p1", p, "--clump-r2", 0.1, "--clump-kb", 1000]
    _run("plink1.9", *common, "--clump", tests, "--clump-snp-field", "ID", *limits)
    clumps = Path(f"{prefix}.clumped")
    leads = (
        [line.split()[2] for line in clumps.read_text().splitlines()[1:] if line] if clumps.exists() else []
    )
    return leads, pl.read_csv(tests, separator="\t", null_values="NA", infer_schema_length=None)


def _clumped(cohort: Cohort, prefix: Path) -> np.ndarray:
    """The log odds ratio of each lead at p < 5e-8."""
    leads, tests = _clumps(prefix, 5e-8)
    odds = tests["OR"].fill_null(1).to_numpy()
    return np.log(odds) * cohort.variants["variant_id"].is_in(leads).to_numpy()


def clumped_leads(cohort: Cohort, kept: Path) -> tuple[np.ndarray, np.ndarray]:
    """plink2's leads at p < 0.001, strongest first, and their p."""
    if not kept.exists():
        with tempfile.TemporaryDirectory() as scratch:
            write_plink(cohort, prefix := Path(scratch) / "cohort")
            leads, tests = _clumps(prefix, 1e-3)
        rows = np.flatnonzero(cohort.variants["variant_id"].is_in(leads))
        np.save(kept, sorted(zip(tests["P"].cast(float)[rows], rows, strict=True)))
    p, rows = np.load(kept).reshape(-1, 2).T
    return rows.astype(int), p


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


@dataclass(frozen=True)
class Answer:
    """What a peer gave, and its CPU seconds on one thread."""

    values: np.ndarray
    seconds: float

    @property
    def sets(self) -> list[np.ndarray]:
        """The variants of each of `susie`'s sets."""
        number, variant = self.values.reshape(-1, 2).T.astype(int)
        return [variant[number == own] for own in np.unique(number)]


# A peer takes a PLINK prefix, a table of FID, IID and y in the order of its .fam, and a scratch folder.
type Peer = Callable[[Path, Path, Path], np.ndarray]


def _run_alone(*command: object, folder: Path) -> None:
    """On one thread, and out of reach of this checkout's package."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.DEVNULL, cwd=folder, env=environment
    )


def _from_r(script: str, prefix: Path, table: Path, scratch: Path) -> np.ndarray:
    _run_alone(RSCRIPT, script, prefix, table, scratch / "answer", folder=SCRIPTS)
    return np.array((scratch / "answer").read_text().split(), float)


def _by_variant(prefix: Path, ids: pl.Series, values: pl.Series, absent: float) -> np.ndarray:
    found = dict(zip(ids, values, strict=True))
    with open(f"{prefix}.bim") as bim:
        return np.array([found.get(line.split()[1], absent) for line in bim], float)


def susie(prefix: Path, table: Path, scratch: Path) -> np.ndarray:
    """susieR's 95% sets, as `Answer.sets` gives them. The first fit to a cohort also pays for its LD."""
    return _from_r("susie.R", prefix, table, scratch)


def ldpred2_auto(prefix: Path, table: Path, scratch: Path) -> np.ndarray:
    """A weight for a copy of each variant's A1. It shares the LD of `susie`."""
    return _from_r("ldpred2_auto.R", prefix, table, scratch)


def big_sp_lin_reg(prefix: Path, table: Path, scratch: Path) -> np.ndarray:
    """A weight for a copy of each variant's A1."""
    return _from_r("big_sp_lin_reg.R", prefix, table, scratch)


def first_release(prefix: Path, table: Path, scratch: Path) -> np.ndarray:
    """The weight in snpcore 0.1.0's model for a copy of each variant's A1."""
    options = ["--pheno", table, "--folds", 0, "--threads", 1, "--quiet", "--out", "run"]
    _run_alone(FIRST_RELEASE, "run", prefix, *options, folder=scratch)
    model = pl.read_csv(scratch / "run/weights.tsv", separator="\t", comment_prefix="#", infer_schema=False)
    return _by_variant(prefix, model["rsID"], model["effect_weight"].cast(float), 0)


def bolt_lmm(prefix: Path, table: Path, scratch: Path) -> np.ndarray:
    """Each variant's χ²: from the mixture model, or the infinitesimal one where BOLT-LMM expects no gain."""
    options = ["--phenoCol", "y", "--lmm", "--LDscoresUseChip", "--verboseStats", "--statsFile", "tests"]
    _run_alone("bolt", "--bfile", prefix, "--phenoFile", table, *options, folder=scratch)
    tests = pl.read_csv(scratch / "tests", separator="\t", infer_schema=False)
    chi2 = tests.get_column("CHISQ_BOLT_LMM", default=tests["CHISQ_BOLT_LMM_INF"]).cast(float)
    return _by_variant(prefix, tests["SNP"], chi2, np.nan)


def gemma(prefix: Path, table: Path, scratch: Path) -> np.ndarray:
    """Each variant's Wald χ² under a kinship of the whole genome, and NaN where GEMMA filters it out."""
    values = pl.read_csv(table, separator="\t", null_values="NA", infer_schema=False).select("y")
    values.write_csv(scratch / "y", include_header=False, null_value="NA")
    common = ["gemma", "-bfile", prefix, "-p", "y", "-outdir", ".", "-o", "g"]
    _run_alone(*common, "-gk", 1, folder=scratch)
    _run_alone(*common, "-k", "g.cXX.txt", "-lmm", 1, folder=scratch)
    tests = pl.read_csv(scratch / "g.assoc.txt", separator="\t", infer_schema=False)
    beta, se = (tests[name].cast(float) for name in ("beta", "se"))
    return _by_variant(prefix, tests["rs"], (beta / se) ** 2, np.nan)


def kept_path(peer: Peer, table: Path) -> Path:
    return table.with_suffix(f".{peer.__name__}.npz")


def answer(peer: Peer, prefix: Path, table: Path) -> Answer:
    """A peer's answer for the trait in `table`, beside which it is kept."""
    if not (kept := kept_path(peer, table)).exists():
        with tempfile.TemporaryDirectory(dir=kept.parent) as name:
            scratch, before = Path(name).resolve(), os.times()
            values = peer(prefix.resolve(), table.resolve(), scratch)
            seconds = sum(os.times()[2:4]) - sum(before[2:4])
            np.savez(scratch / "kept.npz", values=values, seconds=seconds)
            (scratch / "kept.npz").rename(kept)
    with np.load(kept) as saved:
        return Answer(saved["values"], float(saved["seconds"]))


COMMON = ["quantitative-2000", "binary-2000", "quantitative-200", "binary-200"]
ON_BIOBANK: dict[Peer, list[str]] = {
    susie: COMMON,
    first_release: ["binary-2000", "binary-200", "rare-200"],
    ldpred2_auto: COMMON,
    bolt_lmm: COMMON,
    big_sp_lin_reg: COMMON,
}


def main(work: str) -> None:
    bank = Biobank(Path(work))
    for peer, traits in ON_BIOBANK.items():
        for trait in traits:
            try:
                outcome = f"{answer(peer, bank.prefix, bank.trait(trait).table).seconds:.0f} CPU seconds"
            except subprocess.CalledProcessError as failure:
                outcome = str(failure)
            print(f"{peer.__name__}, {trait}: {outcome}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
