"""The options of `simulate`."""

from dataclasses import dataclass

from snpcore.options import Options, option


@dataclass(frozen=True, kw_only=True)
class SimulatedCohort(Options):
    TITLE = "the cohort"

    samples: int = option(1000, "people", "N", kind=int, within=(4, 10**7))
    variants: int = option(20_000, "variants", "N", kind=int, within=(1, 10**9))
    missing: float = option(0.005, "the share of missing calls", "X", kind=float, within=(0, 0.9))
    populations: int = option(1, "equally large populations", "N", kind=int, within=(1, 100))
    fst: float = option(0.05, "how far they differ", "X", kind=float, within=(0.0001, 0.9))
    family_size: int = option(1, "siblings in a family, who share an FID", "N", kind=int, within=(1, 10**7))
    chromosomes: int = option(22, "chromosomes", "N", kind=int, within=(1, 22))
    spacing_bp: float = option(5000, "the mean distance between variants", "X", kind=float, within=(1, 10**7))


@dataclass(frozen=True, kw_only=True)
class SimulatedTrait(Options):
    TITLE = "the trait"

    trait_kind: str = option("binary", "the kind of trait", choices=("binary", "quantitative"))
    causal: int = option(10, "planted loci; 0 gives a null trait", "N", kind=int, within=(0, 10**9))
    heritability: float = option(
        0.5, "their share of the variance of the trait, or of its liability", "X", kind=float, within=(0, 1)
    )
    case_share: float = option(
        0.5, "for a binary trait, the share of people who are cases", "X", kind=float, within=(0.001, 0.999)
    )
