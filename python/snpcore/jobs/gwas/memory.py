"""Whether a run fits its memory budget, known before it starts."""

from snpcore.base import compute
from snpcore.data.cohort import Cohort
from snpcore.jobs.gwas.method import Method

# The libraries and the blocks in hand.
FIXED_BYTES = 400 << 20
BYTES_A_VARIANT, BYTES_A_VARIANT_AND_TRAIT, BYTES_A_PERSON = 200, 130, 4000
# The components of ancestry that a run is expected to need.
USUAL_COMPONENTS = 10


def peak_bytes(cohort: Cohort, method: Method, traits: int, folds: int) -> int:
    """A little more than the peak that runs of many shapes reached, without the genotypes."""
    n, p = cohort.genotypes.shape
    terms = 1 + USUAL_COMPONENTS + (0 if cohort.covariates is None else cohort.covariates.width)
    whole = (cohort.background or cohort).variants
    tables = (
        whole.height * BYTES_A_VARIANT + int(whole.estimated_size()) + p * traits * BYTES_A_VARIANT_AND_TRAIT
    )
    studied = max(int(trait.known.sum()) for trait in cohort.traits or [cohort.trait])
    own = method.bytes_needed(studied, whole.height, traits * (2 + folds), terms)
    return FIXED_BYTES + tables + n * BYTES_A_PERSON + own


def spare_memory(cohort: Cohort, method: Method, traits: int, folds: int) -> int:
    """What the budget leaves for blocks and held genotypes. A run too large without them is refused."""
    need = peak_bytes(cohort, method, traits, folds)
    subject = f"{cohort.samples.height:,} samples × {cohort.variants.height:,} variants"
    advice = "raise --memory, or choose fewer with --exclude, --keep or --pheno-name"
    compute.require_memory(need, subject + f" × {traits} traits" * (traits > 1), advice)
    return compute.memory_budget() - need + FIXED_BYTES // 2
