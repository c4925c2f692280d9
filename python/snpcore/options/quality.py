"""The thresholds of quality control, and each method's defaults for them."""

from dataclasses import asdict, dataclass, replace
from math import inf
from typing import Any, Self

from snpcore.options import Options, option


def _limit(meaning: str, most: float = 1) -> Any:
    return option(None, meaning, "X", kind=float, within=(0, most))


@dataclass(frozen=True, kw_only=True)
class Thresholds(Options):
    """None is the method's default and, where the method has none, a rule that adapts to the cohort."""

    TITLE = "quality control"

    maf: float | None = _limit("least minor allele frequency (default: 0.01; paper: 0.05)", 0.5)
    geno: float | None = _limit("most missing calls in a variant (default: 0.1; paper: 0.01)")
    mind: float | None = _limit("most missing calls in a sample (default: 0.1, of the variants on its chip)")
    hwe: float | None = _limit(
        "least Hardy-Weinberg p in everyone (default: 1e-6, unless ancestry or the trait explains it)"
    )
    min_info: float | None = _limit("least imputation quality of a variant with dosages (default: 0.3)")
    het_sd: float | None = _limit(
        "most standard deviations from the mean heterozygosity; 0 is off "
        "(default: 5, unless ancestry explains it; paper: 3)",
        inf,
    )
    king_cutoff: float | None = _limit(
        "drop one of each pair of higher kinship; 0.5 keeps even duplicates (default: duplicates only)", 0.5
    )
    drop_relatives: bool = option(
        False, "drop one of each pair that is clearly of second degree or closer (paper: on)", kind=bool
    )
    sex_check: bool = option(
        True, "the check that drops samples whose genotypes contradict their sex", kind=bool
    )

    def over(self, defaults: Self) -> Self:
        """These thresholds, with those of `defaults` wherever nothing was given."""
        unset = asdict(type(self)())
        return replace(defaults, **{name: v for name, v in asdict(self).items() if v != unset[name]})


STABLE = Thresholds(maf=0.01, geno=0.1, min_info=0.3)
PAPER = replace(STABLE, maf=0.05, geno=0.01, het_sd=3, drop_relatives=True)
DEFAULTS = {"stable": STABLE, "paper": PAPER}


@dataclass(frozen=True, kw_only=True)
class Defaults(Options):
    method: str = option(
        "stable", "whose thresholds are the defaults", kind=str.lower, choices=tuple(DEFAULTS)
    )
