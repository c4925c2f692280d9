"""SMR with HEIDI, beside a plain NumPy loop over probes.

The loop gets its data in memory and already harmonised. snpcore reads the files, harmonises them, and on the
command line also writes the results and the report.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import snpcore
from harness import THREADS, Result, time_call, time_snpcore

sys.path.append(str(Path(__file__).parents[1]))
from tests.jobs.smr.oracles import assert_same, naive_smr, simulate


def compare(work: Path, n_probes: int, n_blocks: int) -> Result:
    """With a panel of 500 people, and about 1,250 variants a probe."""
    prefix, study = work / f"smr_{n_probes}", simulate(n_blocks, n_probes, block=250, people=500, reach=2)
    study.write(prefix)
    ours, theirs, gwas = [], [], f"{prefix}.ma"
    files = ("--bfile", prefix, "--gwas-summary", gwas, "--beqtl-summary", prefix)
    result = Result(
        "smr with HEIDI",
        f"{n_probes:,} probes, {study.variants.height:,} variants",
        time_call(lambda: ours.append(snpcore.smr(gwas, prefix, prefix, threads=THREADS).table), repeats=2),
        time_snpcore("smr", *files, "--out", work / "smr_out"),
        "NumPy loop",
        time_call(lambda: theirs.append(naive_smr(study)), repeats=1),
    )
    assert_same(ours[0], theirs[0])
    return result


def benchmarks(work: Path) -> Iterator[Result]:
    yield compare(work, 200, 80)
    yield compare(work, 15_000, 4000)
