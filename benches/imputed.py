"""An imputed cohort as 8-bit BGEN, made from hard calls that stay as its array.

Each imputed variant is a noisy measurement of one of the calls' variants, so several may share one, as
proxies do. Its probabilities are the true posterior of that measurement, with an r² from 0.5 to 0.95.
"""

import struct
import zlib
from collections.abc import Callable
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import snpcore
from harness import THREADS
from scipy.special import ndtri

QUALITIES = np.linspace(0.5, 0.95, 10)
FREQUENCIES = np.linspace(0.01, 0.99, 50)
# The noise takes this many values. A variant then packs to about the size of a common one in a biobank.
LEVELS = 16
BLOCK_CALLS = 1 << 22
PACKINGS: dict[str, tuple[int, Callable[[bytes], bytes]]] = {
    "zlib": (1, lambda block: zlib.compress(block, 1)),
    "zstd": (2, lambda block: zstd.compress(block, 1)),
}


def _posteriors() -> np.ndarray:
    """Frequency × quality × true copies × noise: the stored chances of 0 and 1 copies, as one number."""
    p, copies = FREQUENCIES[:, None, None, None, None], np.arange(3)
    prior = np.concatenate([(1 - p) ** 2, 2 * p * (1 - p), p**2], axis=-1)
    noise = ndtri((np.arange(LEVELS) + 0.5) / LEVELS)[:, None]
    low, high = np.full((2, len(FREQUENCIES), len(QUALITIES), 1, 1, 1), [[[[[[0.01]]]]], [[[[[3.0]]]]]])
    for _ in range(20):
        spread = (low + high) / 2
        chances = prior * np.exp(-((copies[:, None, None] + spread * noise - copies) ** 2) / (2 * spread**2))
        chances /= chances.sum(axis=-1, keepdims=True)
        errors = ((chances @ copies - copies[:, None]) ** 2).mean(axis=-1)
        r2 = 1 - (prior[:, :, 0, 0] * errors).sum(axis=-1) / (2 * p * (1 - p))[:, :, 0, 0, 0]
        too_good = (r2 > QUALITIES)[..., None, None, None]
        low, high = np.where(too_good, spread, low), np.where(too_good, high, spread)
    none, up_to_one = np.moveaxis(np.rint(255 * chances.cumsum(axis=-1)[..., :2]).astype("<u2"), -1, 0)
    return none | (up_to_one - none) << 8


def _text(word: str, size: str = "H") -> bytes:
    return struct.pack(f"<{size}", len(word)) + word.encode()


def impute(array: snpcore.Cohort, n_variants: int, path: Path, packing: str = "zstd") -> Path:
    """Writes `path` and its .sample, unless they are there. Variant i measures `i * p // n_variants`."""
    if path.with_suffix(".sample").exists():
        return path
    (n, p), (flag, pack), table = array.genotypes.shape, PACKINGS[packing], _posteriors().ravel()
    before, after = struct.pack("<IHBB", n, 2, 2, 2) + b"\2" * n + b"\0\x08", struct.pack("<I", 10 + 3 * n)
    step = BLOCK_CALLS // n + 1

    def block(start: int) -> bytes:
        rng, numbers = np.random.default_rng(start), np.arange(start, min(start + step, n_variants))
        rows = numbers * p // n_variants
        calls = np.maximum(array.genotypes.take(rows).dosages().T, 0).view(np.uint8)
        nearest = np.abs(calls.mean(axis=1)[:, None] / 2 - FREQUENCIES).argmin(axis=1)
        first = (nearest * len(QUALITIES) + rng.integers(len(QUALITIES), size=len(rows))) * 3 * LEVELS
        noise = np.frombuffer(rng.bytes(calls.size), np.uint8).reshape(calls.shape) % LEVELS
        stored = table[first.astype(np.uint16)[:, None] + (calls * np.uint8(LEVELS) + noise)]
        records = []
        for number, site, pairs in zip(
            numbers.tolist(), array.variants[rows].iter_rows(), stored, strict=True
        ):
            chrom, pos, _, a1, a2, *_ = site
            packed = pack(before + pairs.tobytes())
            place = _text(chrom) + struct.pack("<IH", pos + number % -(-n_variants // p), 2)
            records += [_text(""), _text(f"i{number}"), place, _text(a2, "I"), _text(a1, "I")]
            records += [struct.pack("<I", len(packed) + 4), after, packed]
        return b"".join(records)

    with open(path, "wb") as file, ThreadPoolExecutor(THREADS) as pool:
        file.write(struct.pack("<IIII4sI", 20, 20, n_variants, n, b"bgen", flag | 8))
        file.writelines(pool.map(block, range(0, n_variants, step), buffersize=2 * THREADS))
    people = "".join(f"{fid} {iid} 0 NA\n" for fid, iid in array.samples.select("FID", "IID").iter_rows())
    path.with_suffix(".sample").write_text("ID_1 ID_2 missing sex\n0 0 0 D\n" + people)
    return path
