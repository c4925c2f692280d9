"""A simulated cohort in the shape of Zhang et al. 2013, with signal in each source that is independent given
the status: 44 clinical variables, 87 known SNPs, and a drawn photograph of the retina for each person.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from scipy.special import expit, logit
from snpcore.base import compute

SIZE = 256


@dataclass(frozen=True)
class Effects:
    """How far cases lie from controls: in SDs of seven clinical variables, in log odds per allele (the SD
    over SNPs), and in SDs of the log number of lesions."""

    clinical: float
    genotypes: float
    images: float


PAPER = Effects(0.45, 0.32, 2.0)


def clinical_data(is_case: np.ndarray, shift: float, rng: np.random.Generator) -> pl.DataFrame:
    """Correlated variables: 20 numbers, 18 yes/no answers and 6 categories of four levels."""
    n = len(is_case)
    latent = rng.normal(size=(n, 44)) + 0.25 * rng.normal(size=(n, 5)) @ rng.normal(size=(5, 44))
    latent[:, [0, 1, 2, 20, 21, 38, 39]] += shift * is_case[:, None]
    columns = {f"measure_{j}": (50 + 10 * latent[:, j]).round(1) for j in range(20)}
    columns |= {
        f"history_{j}": np.where(latent[:, j] > rng.normal(0, 0.6), "yes", "no") for j in range(20, 38)
    }
    levels = np.array(list("ABCD"))
    columns |= {f"group_{j}": levels[np.digitize(latent[:, j], [-0.8, 0, 0.8])] for j in range(38, 44)}
    return pl.DataFrame(columns)


def dosages(is_case: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    log_odds = logit(rng.uniform(0.1, 0.5, 87)) + is_case[:, None] * rng.normal(0, spread, 87)
    return rng.binomial(2, expit(log_odds)).astype(np.int8)


def photograph(lesions: int, seed: int) -> np.ndarray:
    """A lit disc with grain, an optic disc, vessels that leave it, and small pale lesions."""
    rng = np.random.default_rng(seed)
    marks = np.zeros((SIZE, SIZE), np.float32)
    start = complex(rng.choice([70, 186]), 128 + rng.normal(0, 8))
    cv2.circle(marks, (int(start.real), int(start.imag)), 16, 60, cv2.FILLED)
    for _ in range(rng.integers(8, 16)):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.18, 30))
        path = start + np.cumsum(6 * np.exp(1j * heading))
        line = np.column_stack([path.real, path.imag]).astype(np.int32)
        cv2.polylines(marks, [line], False, -rng.uniform(10, 30), int(rng.integers(1, 3)))
    for x, y in rng.integers(40, 216, (lesions, 2)).tolist():
        cv2.circle(marks, (x, y), int(rng.integers(2, 5)), rng.uniform(12, 35), cv2.FILLED)
    grain = cv2.GaussianBlur(rng.standard_normal((SIZE, SIZE), np.float32), (0, 0), 2) * rng.uniform(10, 25)
    radius = np.hypot(*np.ogrid[-128:128, -128:128]) / 124
    green = (rng.uniform(80, 130) * (1 - 0.3 * radius**2) + cv2.GaussianBlur(marks, (0, 0), 1) + grain) * (
        radius < 1
    )
    return np.dstack([0.4 * green, green, 1.6 * green]).clip(0, 255).astype(np.uint8)


def lesion_counts(is_case: np.ndarray, shift: float, rng: np.random.Generator) -> np.ndarray:
    return rng.poisson(6 * np.exp(0.6 * (rng.normal(size=len(is_case)) + shift * is_case)))


def write(folder: Path, people: int = 2258, cases: int = 58, effects: Effects = PAPER, seed: int = 1) -> None:
    """Writes status.tsv, clinical.tsv, cohort.vcf, known.txt and photos/."""
    rng = np.random.default_rng(seed)
    is_case = rng.permutation(people) < cases
    ids = [f"p{index:05d}" for index in range(people)]
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    pl.DataFrame({"IID": ids, "status": is_case.astype(int)}).write_csv(folder / "status.tsv", separator="\t")
    table = clinical_data(is_case, effects.clinical, rng).insert_column(0, pl.Series("IID", ids))
    table.write_csv(folder / "clinical.tsv", separator="\t")
    calls = np.array(["0/0", "0/1", "1/1"])[dosages(is_case, effects.genotypes, rng).T]
    lines = [
        "##fileformat=VCFv4.2",
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *ids]),
    ]
    lines += [
        "\t".join([f"1\t{(j + 1) * 10**6}\tsnp{j}\tA\tG\t.\t.\t.\tGT", *row]) for j, row in enumerate(calls)
    ]
    (folder / "cohort.vcf").write_text("\n".join(lines) + "\n")
    (folder / "known.txt").write_text("".join(f"snp{j}\n" for j in range(len(calls))))
    counts, seeds = lesion_counts(is_case, effects.images, rng), rng.integers(2**62, size=people)
    compute.thread_map(
        lambda i: cv2.imwrite(str(folder / "photos" / f"{ids[i]}.jpg"), photograph(counts[i], seeds[i])),
        range(people),
    )
