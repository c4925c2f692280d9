"""What every speed benchmark shares: timing, peers and the row that it reports.

A module `speed_<area>.py` has `benchmarks(work: Path) -> Iterator[Result]`, and `speed.py` runs them.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("SNPCORE_DATA", Path(__file__).parents[2] / "shared" / "data"))
THREADS = 2


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None


@dataclass(frozen=True)
class Result:
    """One feature on one input, through Python and the command line, beside its peer."""

    feature: str
    size: str
    python: Timing | None = None
    command: Timing | None = None
    peer_name: str = ""
    peer: Timing | None = None


def time_call(call: Callable[[], object], repeats: int = 3) -> Timing:
    """The best of `repeats` calls, so that imports and file caches are warm."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
    return Timing(best)


def time_process(*command: object, repeats: int = 1) -> Timing:
    """The best wall time of a whole process, with its peak resident memory from GNU time."""
    peaks = []

    def run() -> None:
        words = ["/usr/bin/time", "-f", "%M", *map(str, command)]
        done = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed: {done.stderr[-2000:]}")
        peaks.append(int(done.stderr.split()[-1]) / 1024)

    return Timing(time_call(run, repeats).seconds, max(peaks))


def time_snpcore(*arguments: object, repeats: int = 1) -> Timing:
    return time_process(sys.executable, "-m", "snpcore", *arguments, "--threads", THREADS, repeats=repeats)


def print_rows(rows: Iterable[dict]) -> None:
    """A Markdown table, each row as soon as it is known."""
    for number, row in enumerate(rows):
        if number == 0:
            print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
        cells = ["" if v is None else f"{v:.3f}" if isinstance(v, float) else str(v) for v in row.values()]
        print("|", " | ".join(cells), "|", flush=True)
