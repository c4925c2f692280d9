"""Time every feature beside its peer: `python benches/speed.py [AREA ...]`.

`SNPCORE_SIMD=avx2` gives the figures of a processor without AVX-512. The peers run as they were built:
Debian's plink2 picks its AVX2 build at best, and plink1.9 has SSE2 only.
"""

import argparse
import compileall
import subprocess
import tempfile
from importlib import import_module
from pathlib import Path

import snpcore
from harness import Result, Timing
from snpcore import _core

MODULES = sorted(path.stem.removeprefix("speed_") for path in Path(__file__).parent.glob("speed_*.py"))
AREAS = [*MODULES, "kernels"]
COLUMNS = ["feature", "input", "Python", "command", "peer", "its time", "Python ratio", "command ratio"]


def _time(timing: Timing | None) -> str:
    if timing is None:
        return ""
    return f"{timing.seconds:.3g} s" + (f", {timing.peak_mb:.0f} MB" if timing.peak_mb else "")


def _row(result: Result) -> list[str]:
    ours = (result.python, result.command)
    ratios = [f"{result.peer.seconds / t.seconds:.1f}×" if t and result.peer else "" for t in ours]
    return [result.feature, result.size, *map(_time, ours), result.peer_name, _time(result.peer), *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)} (default: all but kernels)"
    )
    parser.add_argument("--work", type=Path, help="a folder that keeps the generated inputs between runs")
    options = parser.parse_args()
    areas = options.areas or MODULES
    if unknown := set(areas) - set(AREAS):
        parser.error(f"no such area: {', '.join(unknown)}")
    # An installed package has its bytecode, and a checkout may not.
    compileall.compile_dir(Path(snpcore.__file__).parent, quiet=1)
    print(f"Instruction set: {_core.backend()}\n")
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        for area in (area for area in areas if area in MODULES):
            for result in import_module(f"speed_{area}").benchmarks(work):
                print("|", " | ".join(_row(result)), "|", flush=True)
    if "kernels" in areas:
        print(flush=True)
        subprocess.run(
            ["cargo", "bench", "--quiet", "--bench", "kernels"], cwd=Path(__file__).parent, check=True
        )


if __name__ == "__main__":
    main()
