"""The options of `run` that no other command has."""

from dataclasses import dataclass
from typing import Any

from snpcore.base.errors import InputError
from snpcore.options import Options, option
from snpcore.options.quality import DEFAULTS


@dataclass(frozen=True, kw_only=True)
class Search(Options):
    method: str = option(
        "stable",
        "stable has error control; paper is Saha 2021 as published",
        kind=str.lower,
        choices=tuple(DEFAULTS),
    )
    fdr: float = option(0.1, "the false discovery rate of the loci", "Q", kind=float)
    prevalence: float | None = option(
        None, "the share of cases in the population, for h2 on the liability scale", "P", kind=float
    )
    fit_on: Any = option(
        None,
        "array calls for QC of people, relatives, ancestry and the model; G gives the tests",
        "G2",
        many=True,
    )
    window_kb: float = option(400, "the window of LD pruning", "KB", kind=float, within=(0, 1e9))
    r2: float = option(
        0.9, "the least r2 at which a variant is another's proxy", "R2", kind=float, within=(0, 1)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, share in (("fdr", self.fdr), ("prevalence", self.prevalence)):
            if share is not None and not 0 < share < 1:
                raise InputError(f"{name} must be a share between 0 and 1, such as 0.1, not {share}")
