"""From log odds to risks. Scoring needs no SciPy, whose import takes longer than most cohorts do."""

import numpy as np

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError


def probability(log_odds: Array, case_share: float, prevalence: float | None = None) -> Array:
    """Risks from log odds that were fitted where `case_share` were cases, moved to `prevalence` if given."""
    if prevalence is not None:
        if not 0 < prevalence < 1:
            raise InputError(f"prevalence must be a share between 0 and 1, such as 0.05, not {prevalence}")
        log_odds = log_odds + np.log(prevalence * (1 - case_share) / ((1 - prevalence) * case_share))
    return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))
