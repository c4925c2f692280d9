"""Image features beside OpenCV contrib's Harris-Laplace with SIFT, and `fuse` from end to end.

The peer's wheel provides `cv2` too, so it is installed apart, and SNPCORE_OPENCV_CONTRIB names its folder:

    pip install --no-deps --target contrib opencv-contrib-python-headless
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import fusion_cohort
import snpcore
from harness import DATA, THREADS, Result, Timing, time_call, time_snpcore
from snpcore.base import compute

CONTRIB = os.environ.get("SNPCORE_OPENCV_CONTRIB")
PEER_NAME = "OpenCV contrib Harris-Laplace + SIFT"
PEER = """
import sys, time
from concurrent.futures import ThreadPoolExecutor
import cv2

def describe(path):
    green = cv2.imread(path)[:, :, 1]
    green = cv2.resize(green, (round(256 * green.shape[1] / len(green)), 256), interpolation=cv2.INTER_AREA)
    found = cv2.xfeatures2d.HarrisLaplaceFeatureDetector_create().detect(green)
    # The detector's `octave` is not in the form that SIFT reads.
    return cv2.SIFT_create().compute(green, [cv2.KeyPoint(*point.pt, point.size, 0) for point in found])

cv2.setNumThreads(1)
describe(sys.argv[2])
start = time.perf_counter()
list(ThreadPoolExecutor(int(sys.argv[1])).map(describe, sys.argv[2:]))
print(time.perf_counter() - start)
"""


def _peer(paths: list[Path], threads: int) -> Timing | None:
    if CONTRIB is None:
        return None
    command = [sys.executable, "-c", PEER, str(threads), *map(str, paths)]
    return Timing(float(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": CONTRIB})))


def _describing(paths: list[Path], kind: str, threads: int) -> Result:
    with compute.limits(threads):
        ours = time_call(lambda: snpcore.VisualWords().describe(paths), repeats=2)
    size = f"{len(paths)} {kind}, {threads} thread{'s' * (threads > 1)}"
    return Result("both detectors + SIFT", size, ours, None, PEER_NAME, _peer(paths, threads))


def _camera_sized(paths: list[Path], folder: Path) -> list[Path]:
    """The photographs at 3,072 × 2,048, as a fundus camera saves them."""
    folder.mkdir(exist_ok=True)
    for path in (path for path in paths if not (folder / path.name).exists()):
        large = cv2.resize(cv2.imread(str(path)), (2048, 2048), interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(str(folder / path.name), cv2.copyMakeBorder(large, 0, 0, 512, 512, cv2.BORDER_CONSTANT))
    return [folder / path.name for path in paths]


def _fusing(size: str, work: Path, for_peer: list[Path], **options: object) -> Result:
    """The peer's time covers the image features alone."""
    flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    python = time_call(lambda: snpcore.fuse(**options, threads=THREADS), repeats=1)
    command = time_snpcore("fuse", *flags, "--out", work / "fused")
    peer = _peer(for_peer, THREADS) if for_peer else None
    return Result("fuse, 10 × 2 folds", size, python, command, f"{PEER_NAME} alone" if peer else "", peer)


def describing(work: Path) -> Iterator[Result]:
    if paths := sorted((DATA / "fundus" / "odir").glob("*.jpg")):
        for threads in (1, THREADS):
            yield _describing(paths[::2], "photographs of 512 × 512", threads)
        yield _describing(_camera_sized(paths[::8], work / "large"), "photographs of 3,072 × 2,048", 1)


def fusing_real(work: Path) -> Iterator[Result]:
    if paths := sorted((DATA / "fundus" / "odir").glob("*.jpg")):
        labels = {"pheno": DATA / "fundus" / "odir_labels.tsv", "pheno_name": "pathological_myopia"}
        yield _fusing("400 photographs", work, paths, **labels, images=paths[0].parent)


def fusing_simulated(work: Path) -> Iterator[Result]:
    if not (folder := work / "fusion").exists():
        fusion_cohort.write(folder)
    names = {
        "pheno": "status.tsv",
        "clinical": "clinical.tsv",
        "genotypes": "cohort.vcf",
        "known": "known.txt",
    }
    tables = {option: folder / name for option, name in names.items()}
    yield _fusing("2,258 people, clinical data and SNPs", work, [], **tables)
    yield _fusing("2,258 people, three sources", work, [], **tables, images=folder / "photos")


def benchmarks(work: Path) -> Iterator[Result]:
    for part in (describing, fusing_real, fusing_simulated):
        yield from part(work)
