"""People whose heterozygosity shows a contaminated or degraded sample, and not just another ancestry."""

import numpy as np

from snpcore.base.arrays import Array, mask_of, spread_evenly
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes, frequency
from snpcore.data.products import Standardized

DEFAULT_SD = 5
_VARIANTS = 8192
_PEERS = 512
# Below this share of the usual heterozygosity, even the child of siblings (0.75) is ruled out.
_TOO_HOMOZYGOUS = 0.7
# In standard errors: what a likeness or an excess must reach to be more than chance.
_CLEAR = 4


def outliers(calls: Genotypes, genome: GenomeMap, rate: Array, among: Array, limit_sd: float | None) -> Array:
    """A mask of those `among` the people whose heterozygosity `rate` fails.

    A given `limit_sd` is the whole rule. Without one, an outlier at five standard deviations fails only if
    no ancestry could make it so.
    """
    gap = np.where(among, rate - rate[among].mean(), 0)
    far = np.abs(gap) > (limit_sd or DEFAULT_SD) * rate[among].std() + 1e-12
    if limit_sd is not None or not far.any():
        return far
    calls = calls.take(spread_evenly(np.arange(calls.n_variants), _VARIANTS)).in_memory()
    share = np.nan_to_num(frequency(calls.take(samples=among & ~far).counts()))
    # Anyone may be homozygous throughout one region.
    wide = len(np.unique(genome.chromosome)) >= 5 or len(np.unique(genome.coordinate() >> 20)) >= 100
    low = far & (rate < _TOO_HOMOZYGOUS * np.median(rate[among])) & wide
    return (far & (gap > 0) & _mixed(calls, share, among)) | (low & ~_with_peers(calls, share, low))


def _mixed(calls: Genotypes, share: Array, among: Array) -> Array:
    """Those who are akin to everyone, as only a mixture of several people's DNA is.

    With u = Σ [heterozygous − (g − 2p)²], a person's mean KING kinship with the cohort has the sign of their
    u plus the cohort's mean u. That is 0 at most for any ancestry, admixed or inbred. Where the mean u is
    itself positive, as in a cross, it is the mark to pass.
    """
    heterozygous, scale = calls.sample_counts()[:, 0], np.sum(4 * share * (1 - share))
    p, weight = calls.n_variants, (4 * share - 2)[:, None]
    # As g² = 2g − heterozygous, the sum is 2 heterozygous + Σ [(4p − 2) g − 4p²] over the called variants.
    copies, shifted = (Standardized(calls, np.full(p, center), np.ones(p)) for center in (0.0, -1.0))
    squares = 4 * share[:, None] ** 2
    excess = (2 * heterozygous + (copies.dot(weight + squares) - shifted.dot(squares))[:, 0]) / scale
    return excess > abs(excess[among].mean()) + _CLEAR / np.sqrt(p)


def _with_peers(calls: Genotypes, share: Array, people: Array) -> Array:
    """Those of the `people` whose genotypes are like those of another of them, as in a small population."""
    rows = np.flatnonzero(people)
    peers = spread_evenly(rows, _PEERS)
    if len(rows) < 2:
        return np.zeros(len(people), bool)
    # Lost heterozygotes move a person along the frequencies, which is no likeness of ancestry.
    trend = np.linalg.qr(np.vander(share, 4))[0]

    def departures(some: Array) -> Array:
        chosen = calls.take(samples=mask_of(some, len(people)))
        x = Standardized(chosen, 2 * share, np.ones(len(share))).transposed()
        x -= trend @ (trend.T @ x)
        return x / np.maximum(np.linalg.norm(x, axis=0), 1e-9)

    theirs, found = departures(peers), np.zeros(len(people), bool)
    for part in np.array_split(rows, -(-len(rows) // _PEERS)):
        likeness = np.where(part[:, None] == peers, 0, departures(part).T @ theirs)
        found[part] = likeness.max(axis=1) > max(0.1, _CLEAR / np.sqrt(len(share)))
    return found
