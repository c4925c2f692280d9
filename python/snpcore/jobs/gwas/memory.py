"""Whether a run fits its memory budget, known before it starts."""

from snpcore.base import compute
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import BLOCK_VARIANTS
from snpcore.prediction.ensemble import FINAL_ROUNDS, members_a_round
from snpcore.structure.ancestry import EXPLICIT_SAMPLES


def peak_bytes(cohort: Cohort, method: str, folds: int) -> int:
    """A little more than the peak that runs of many shapes reached. The genotypes of a file do not count."""
    n, p = int(cohort.with_status().sum()), cohort.variants.height
    members = (FINAL_ROUNDS + folds) * members_a_round(n)
    covariates = 0 if cohort.covariates is None else cohort.covariates.width
    variants = 320 * p + int(cohort.variants.estimated_size()) + 4 * members * min(p, BLOCK_VARIANTS)
    samples = n * (10_000 + members * (170 + 16 * covariates))
    pairs = n * n * (16 * (n <= EXPLICIT_SAMPLES) + 40 * (method == "paper"))
    return (500 << 20) + variants + samples + pairs


def check_memory(cohort: Cohort, method: str, folds: int) -> None:
    compute.require_memory(
        peak_bytes(cohort, method, folds),
        f"{cohort.samples.height:,} samples × {cohort.variants.height:,} variants",
        "raise --memory, or choose fewer with --chr, --extract or --keep",
    )
