"""Options of `prioritize`, and of reading a gene network."""

from dataclasses import dataclass
from typing import Any

from snpcore.base.errors import InputError
from snpcore.options import Options, option
from snpcore.options.biology import GeneNames

MAX_FOLDS = 100


@dataclass(frozen=True, kw_only=True)
class NetworkReading(GeneNames):
    TITLE = "reading the network"

    protein_info: Any = option(None, "STRING's protein.info file (default: the one beside the links)")
    min_score: float | None = option(
        None, "drop weaker edges; for STRING, 0.7 means 700 (default: 400 for STRING)", "S", kind=float
    )


@dataclass(frozen=True, kw_only=True)
class Validating(Options):
    TITLE = "cross-validation"

    folds: int = option(10, "folds, which keep the genes of a locus together; 0 skips it", "K", kind=int)
    other_genes: Any = option(None, "genes of other diseases, to rank the held-out genes against as well")
    restart: float = option(
        0.5, "restart rate of the plain walk beside it", "R", kind=float, within=(0.01, 0.99)
    )
    tune: bool = option(False, "choose the SVM's settings by random search, within each fold", kind=bool)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds != 0 and not 2 <= self.folds <= MAX_FOLDS:
            raise InputError(
                f"--folds must be from 2 to {MAX_FOLDS}, or 0 to skip cross-validation, not {self.folds}"
            )
