"""The one filter that looks at the status, so it runs after the people who may be looked at are known."""

import numpy as np

from snpcore.base.arrays import Array
from snpcore.data.genotypes import Genotypes

# χ² at p = 0.01. It costs under 1% of sound variants, and a neighbour then leads their locus.
LIMIT = 6.63


def missing_by_status(genotypes: Genotypes, cases: Array, controls: Array) -> Array:
    """The variants whose calls are missing more often in one group, as when the groups had different chips.

    The test is χ² with Yates's correction.
    """
    a, b = (genotypes.take(samples=group).counts()[:, 3].astype(np.float64) for group in (cases, controls))
    n_a, n_b = float(cases.sum()), float(controls.sum())
    n = n_a + n_b
    excess = np.maximum(np.abs(a * n_b - b * n_a) - n / 2, 0)
    return n * excess**2 > LIMIT * n_a * n_b * (a + b) * (n - a - b)
