"""Options that say who is held out from the fit, to measure how well it predicts."""

from dataclasses import dataclass
from typing import Any

from snpcore.base.errors import InputError
from snpcore.options import Options, option

MAX_FOLDS = 50


@dataclass(frozen=True, kw_only=True)
class Evaluation(Options):
    TITLE = "evaluation (one of these)"

    folds: int | None = option(None, "outer folds; 0 fits without evaluating (default: 5)", "K", kind=int)
    holdout: float | None = option(None, "hold out this share instead (paper: 0.4)", "P", kind=float)
    split: Any = option(None, "a table that gives each IID its fold, or train or test")

    def __post_init__(self) -> None:
        if self._given() > 1:
            raise InputError("--folds, --holdout and --split each say who is held out: give one of them")
        if self.folds not in (None, 0, *range(2, MAX_FOLDS + 1)):
            raise InputError(
                f"folds must be from 2 to {MAX_FOLDS}, or 0 to skip the evaluation, not {self.folds}"
            )
        if self.holdout is not None and not 0 < self.holdout < 1:
            raise InputError(f"holdout must be a share between 0 and 1, such as 0.4, not {self.holdout}")

    def _given(self) -> int:
        return sum(value is not None for value in (self.folds, self.holdout, self.split))

    def otherwise(self, default: Evaluation) -> Evaluation:
        """These options, or a method's `default` if none was given."""
        return self if self._given() else default
