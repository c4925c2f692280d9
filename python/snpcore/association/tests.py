"""The test of each variant: a score test against its chromosome's response, refined in the tails.

A missing call is at the variant's mean, and dosages are used as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from snpcore.association.responses import Responses
from snpcore.base.arrays import Array
from snpcore.data.products import Matrix
from snpcore.data.traits.nulls import Estimates

# Beyond this z (p = 0.012) a test is refined. Nearer zero, the normal tail serves.
REFINED_Z = 2.5
# A variant of which the fixed effects leave less than this share cannot be tested.
LEAST_FREE_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class Tests:
    """For each variant, NaN where it has no test.

    Attributes:
        z: the normal deviate of its p-value, and `raw_z` that before refining, which goes with LD as a
            normal score does.
        effect: that of one unit of x, with its `se`.
        norm: the root of its weighted sum of squares, off the fixed effects.
    """

    z: Array
    raw_z: Array
    effect: Array
    se: Array
    norm: Array

    @classmethod
    def empty(cls, length: int) -> Self:
        return cls(*np.full((len(fields(cls)), length), np.nan, np.float32))

    def put(self, rows: Array | slice, part: Tests) -> None:
        for name, values in vars(part).items():
            getattr(self, name)[rows] = values


def test_variants(x: Matrix, group: Array, responses: Sequence[Responses]) -> list[Tests]:
    """The tests of a block `x`, with unit variance, against each of the `responses` in one pass."""
    n, p = x.shape
    results, nulls = [Tests.empty(p) for _ in responses], [response.null for response in responses]
    ends = np.cumsum([1 + null.basis.shape[1] for null in nulls])
    columns = np.empty((n, ends[-1]), np.float32)
    for null, end in zip(nulls, ends, strict=True):
        columns[:, end - null.basis.shape[1] : end] = null.basis * null.weight[:, None]
    starts = np.append(0, ends[:-1])
    products = np.empty((p, ends[-1]), np.float32)
    for name in np.unique(group):
        rows = np.flatnonzero(group == name)
        columns[:, starts] = np.column_stack([response.values[:, name] for response in responses])
        products[rows] = x.take(rows).transposed_dot(columns)
    weights = np.column_stack([null.weight for null in nulls])
    whole = (x.scale[:, None] > 0) * (n * weights[0]).astype(np.float32)
    if p and (uneven := np.ptp(weights, axis=0) > 1e-9 * weights.max(axis=0)).any():
        whole[:, uneven] = x.weighted_squares(weights[:, uneven])

    for result, response, start, end, squares in zip(results, responses, starts, ends, whole.T, strict=True):
        score, slopes = products[:, start], products[:, start + 1 : end]
        variance = squares - np.einsum("ij,ij->i", slopes, slopes)
        norm = np.sqrt(np.where(variance > LEAST_FREE_SHARE * squares, variance, np.nan))
        root = np.sqrt(response.noise).astype(np.float32)[group]
        z, se = score / (root * norm), root / (response.information.astype(np.float32)[group] * norm)
        result.put(slice(None), Tests(z, z, z * se, se, norm))
        if len(rows := np.flatnonzero(np.abs(z) > REFINED_Z)):
            plain = Estimates(z[rows], result.effect[rows], se[rows])
            refined = response.null.refine(x.take(rows), slopes[rows], plain)
            result.z[rows], result.effect[rows], result.se[rows] = refined
    return results
