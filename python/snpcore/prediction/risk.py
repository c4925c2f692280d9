"""From log odds to risks."""

from snpcore.base.arrays import Array
from snpcore.data.traits import Binary


def probability(log_odds: Array, case_share: float, prevalence: float | None = None) -> Array:
    """Risks from log odds that were fitted where `case_share` were cases, moved to `prevalence` if given."""
    return Binary.expected(log_odds + Binary.prevalence_shift(case_share, prevalence))
