"""What each chromosome is tested against: the trait, less what the other chromosomes predict."""

from dataclasses import dataclass

import numpy as np

from snpcore.base.arrays import Array, spread_evenly
from snpcore.base.krylov import conjugate_gradients
from snpcore.base.regression import orthonormal, residual
from snpcore.data.layout import MAX_GROUPS
from snpcore.data.products import Matrix
from snpcore.data.traits.nulls import Null
from snpcore.posterior.summary import Posterior, by_group

# A prediction that takes less than this share off the trait adds no power, and only stirs the tests.
LEAST_GAIN = 0.01
# The variance ratio comes from as many variants as fit this many calls, within these bounds.
RATIO_CALLS, RATIO_VARIANTS = 200_000, (16, 128)
# A score's error from stopping here is under a hundredth of its standard error.
TOLERANCE = 0.01
MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Responses:
    """A variant x of group g has the score xᵀ`values`[:, g].

    With v its variance under the `null` model, the score has the variance `noise`[g] × v, and its mean is
    `information`[g] × v × the effect.
    """

    null: Null
    values: Array
    noise: Array
    information: Array


def _others() -> Array:
    """Groups × groups: whether the first may serve the test of the second.

    A variant of unknown chromosome could lie on any, so it serves none, and none serves it.
    """
    others = 1 - np.eye(MAX_GROUPS + 1)
    others[MAX_GROUPS] = others[:, MAX_GROUPS] = 0
    return others


def _relative(null: Null, squares: Array) -> Array:
    return np.maximum(null.dispersion * squares / max(null.residual @ null.residual, 1e-300), 1e-300)


def among_strangers(null: Null, posterior: Posterior) -> Responses:
    """The residual less each person's prediction from the other chromosomes, as if they had been left out.

    Taking t × the residual from a fitted value removes the person's own part in it, and with that any trace
    of the tested chromosome. So the effect needs no correction, and the test no genomic control.
    """
    unseen = (posterior.fitted - posterior.residual[:, None] * posterior.doubt) @ _others()
    # Where covariates all but settle a person's status, genotypes move their risk less.
    reach = np.minimum(null.weight / null.weight[null.people].mean(), 1)
    values = null.project(null.residual[:, None] - posterior.unit * reach[:, None] * unseen)
    idle = np.sum(values**2, axis=0) > (1 - LEAST_GAIN) * (null.residual @ null.residual)
    values[:, idle] = null.residual[:, None]
    noise = _relative(null, np.sum(values**2, axis=0))
    return Responses(null, values.astype(np.float32), noise, np.ones(len(noise)))


def among_relatives(
    null: Null, posterior: Posterior, x: Matrix, group: Array, families: Array, tested: Array
) -> Responses:
    """V⁻¹(the residual less the other chromosomes' large effects), in a mixed model.

    V is the noise, an effect of family, and the kinship of the other chromosomes. `x` and `group` are those
    of the posterior, and `tested` the groups that will be tested. A group with over half of the variants
    stays in its own kinship, as the rest could not stand for the genome.
    """
    n, p = x.shape
    basis, people = orthonormal(null.basis / np.linalg.norm(null.basis, axis=0)), null.people[:, None]
    family, ratio = np.unique(families, return_inverse=True)[1], posterior.family_ratio
    order, starts = np.argsort(family, kind="stable"), np.append(0, np.cumsum(np.bincount(family))[:-1])
    whole = np.append(np.bincount(group, minlength=MAX_GROUPS)[:MAX_GROUPS] > p / 2, True)
    # The large effects were fitted to these people's noise too. That pull is taken out, and their doubt goes
    # into V, so that what they leave has the covariance V.
    pull = x.transposed_dot(posterior.residual[:, None]) * (posterior.large_doubt / posterior.noise / p)
    offsets = by_group(x, group, posterior.large[:, None] - pull)[0] @ (_others() * ~whole)[:, tested]
    count, probes, columns = int(np.clip(RATIO_CALLS // n, *RATIO_VARIANTS)), [], [tested]
    if not whole[tested].all():
        probes.append(
            spread_evenly(np.flatnonzero(~whole[group]) if (~whole[group]).any() else np.arange(p), count)
        )
        homes: Array = group[probes[0]]
        first = next(name for name in tested if not whole[name])
        columns.append(np.where(whole[homes], first, homes))
    if whole[tested].any():
        probes.append(spread_evenly(np.arange(p), count))
        columns.append(np.full(len(probes[-1]), MAX_GROUPS))
    column = np.concatenate(columns)
    small = (posterior.small_variance + posterior.large_doubt) / posterior.noise
    everything = (1 + ratio) * posterior.h2 / (1 - posterior.h2)
    kinship = (np.where(whole, everything, small * _others())[:, column] / p).astype(np.float32)
    shrink = (ratio / (1 + small + ratio * np.bincount(family, null.people)))[:, None]

    def free(vectors: Array) -> Array:
        return residual(vectors * people, basis)

    def totals(vectors: Array) -> Array:
        return np.add.reduceat(vectors[order], starts)

    def times(vectors: Array) -> Array:
        shared = x.dot(x.transposed_dot(vectors) * kinship[group])
        return vectors + free(shared + ratio * totals(vectors)[family])

    def roughly_solve(vectors: Array) -> Array:
        return free(vectors - (shrink * totals(vectors))[family])

    right = free(
        np.hstack(
            [null.residual[:, None] - posterior.unit * offsets, x.take(np.concatenate(probes)).transposed().T]
        )
    )
    solved = conjugate_gradients(times, roughly_solve, right, TOLERANCE, MOST_STEPS)
    products, squares = np.sum(right * solved, axis=0), np.sum(right**2, axis=0)
    probe = np.arange(len(column)) >= len(tested)
    values, (noise, information) = np.zeros((n, MAX_GROUPS + 1), np.float32), np.ones((2, MAX_GROUPS + 1))
    for kind in np.unique(whole[tested]):
        own = probe & (whole[column] == kind)
        information[whole == kind] = products[own].sum() / max(squares[own].sum(), 1e-300)
    values[:, tested], noise[tested] = solved[:, ~probe], _relative(null, products[~probe])
    return Responses(null, values, noise * information, information)
