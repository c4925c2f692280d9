"""HEIDI (Zhu 2016): do the variants around the top eQTL all give the same effect of expression on the trait?

They do if one variant drives both. A small p says that the two signals have different causal variants.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from snpcore.base.arrays import Array
from snpcore.options.smr import Settings

MOST_CANDIDATES = 500
TOLERANCE = 1e-6  # within which the SMR program takes two statistics as equal

_RIDGE = 1e-8
_MOST_RIDGE = 0.05  # as a share of the variance that it is added to
_FLOAT32_ERROR = 1e-5
_CACHED_CALLS = 1 << 17
_POLE = 0.499995  # the cumulant function is infinite at 1/2
_FAR_TAIL = 30  # past this z the tail nears the smallest float, and its series is exact to 1e-10


def _log_normal_tail(z: Array) -> Array:
    """ln P(Z > z). The few values that SMR needs take less time than importing SciPy."""
    near, far = np.minimum(z, _FAR_TAIL), np.maximum(z, _FAR_TAIL)
    series = np.log(np.polyval([-15, 3, -1, 1], far**-2) / far) - far**2 / 2 - np.log(2 * np.pi) / 2
    return np.where(z < _FAR_TAIL, np.log(np.vectorize(math.erfc, [float])(near / np.sqrt(2)) / 2), series)


def log_p_of_z(z: Array) -> Array:
    """The natural log of the two-sided p-value, which does not underflow."""
    return np.log(2) + _log_normal_tail(np.abs(z))


def _unit_dosages(dosages: NDArray[np.int8], dtype: type) -> Array:
    """Variants × samples, centred and of length 1, so that products are correlations.

    A missing call counts as the variant's mean, and a variant with one allele is correlated with none.
    """
    values: Array = dosages.astype(dtype)
    if dosages.min(initial=0) >= 0:
        values -= (values @ np.ones(values.shape[1], dtype) / values.shape[1])[:, None]
    else:
        called: Array = (dosages >= 0).astype(dtype)
        values -= (np.einsum("ij,ij->i", values, called) / np.maximum(called.sum(axis=1), 1))[:, None]
        values *= called
    values *= (1 / np.sqrt(np.maximum(np.einsum("ij,ij->i", values, values), 1e-9)))[:, None]
    return values


class Linkage:
    """The genotypes of the variants that a run of neighbouring probes has among its candidates."""

    def __init__(self, dosages: NDArray[np.int8]) -> None:
        self._dosages = dosages
        self._single = np.empty(dosages.shape, np.float32)
        step = max(_CACHED_CALLS // dosages.shape[1], 1)
        for start in range(0, len(dosages), step):
            self._single[start : start + step] = _unit_dosages(dosages[start : start + step], np.float32)

    def exact(self, rows: Array) -> Array:
        return _unit_dosages(self._dosages[rows], np.float64)

    def choose(self, rows: Array, strength: Array, top: int, settings: Settings) -> Array:
        """Which of the candidates in `rows` HEIDI uses, with `top` first. `strength` is their eQTL |z|.

        They are in LD with the top variant, but not so tightly with it or each other that they add nothing.
        """
        if settings.heidi_mtd == 0:
            values = self.exact(rows)
            varies, with_top = values.any(axis=1), (values @ values[top]) ** 2
            kept = np.flatnonzero(
                (with_top - settings.ld_upper_limit < TOLERANCE) & varies & values[top].any()
            )
            return np.r_[top, kept[kept != top]]
        # Single precision is twice as fast, and is given up only where an r² is too near a limit to tell.
        kept, margin = _pruned(self._single[rows], top, settings)
        if margin < _FLOAT32_ERROR:
            kept, _ = _pruned(self.exact(rows), top, settings)
        strongest = kept[np.argsort(-strength[kept], kind="stable")[: settings.heidi_max_m - 1]]
        return np.concatenate([[top], strongest])


def _pruned(values: Array, top: int, settings: Settings) -> tuple[Array, float]:
    """The variants within the limits of LD, and how near to a limit any r² came."""
    lower, upper = settings.ld_lower_limit, settings.ld_upper_limit
    with_top = (values @ values[top]) ** 2
    with_top[top] = 2
    inside = np.minimum(with_top - lower, upper - with_top)
    kept = np.flatnonzero(inside > 0)
    values = values[kept]
    between = (values @ values.T).ravel()
    between[:: len(kept) + 1] = 0
    between *= between
    near = np.flatnonzero(between > upper - _FLOAT32_ERROR)
    excess = between[near] - upper
    margin = np.abs(np.concatenate([inside, excess])).min()
    # Each close pair is listed both ways round. Its member in more pairs goes, and on a tie the earlier.
    a, b = np.divmod(near[excess > 0], max(len(kept), 1))
    degree = np.bincount(a, minlength=len(kept))
    stays = np.ones(len(kept), bool)
    stays[a[degree[a] + (a < b) > degree[b]]] = False
    return kept[stays], margin


def statistic(
    r: Array, bx: Array, sx: Array, by: Array, sy: Array, smr_arithmetic: bool
) -> tuple[Array, Array]:
    """T and the weights of its null distribution, a sum of χ² variables, for probes with m variants each.

    `r` is probes × m × m. The eQTL (x) and GWAS (y) effects and errors are probes × m, the top variant first.
    """

    def outer(v: Array) -> Array:
        return v[:, :, None] * v[:, None, :]

    ratio, zx = by / bx, bx / sx
    covariance = r * (outer(sy / bx) + outer(ratio / zx)) - outer(ratio / zx**2)
    v = covariance[:, 1:, 1:] - covariance[:, :1, 1:] - covariance[:, 1:, :1] + covariance[:, :1, :1]
    variance = np.einsum("pii->pi", v)
    # The SMR program adds a fixed amount, which hides all heterogeneity once effects are in small units.
    variance += _RIDGE if smr_arithmetic else np.minimum(_RIDGE, _MOST_RIDGE * np.abs(variance))
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = v / outer(np.sqrt(variance))
        total = ((ratio[:, 1:] - ratio[:, :1]) ** 2 / variance).sum(axis=1)
    sound = np.isfinite(correlation).all(axis=(1, 2))
    correlation[~sound] = 1
    return np.where(sound, total, np.nan), np.linalg.eigvalsh(correlation)


def log_tail(total: Array, weights: Sequence[Array], smr_arithmetic: bool = False) -> Array:
    """ln P(Σ weight × χ²₁ > total) for each probe, by saddlepoint (Kuonen 1999).

    At the mean, where the saddlepoint formula is 0/0, and past its reach, Satterthwaite's χ² stands in.
    """
    padded = np.zeros((len(total), max(map(len, weights), default=1)))
    for row, own in zip(padded, weights, strict=True):
        row[: len(own)] = own
    largest = padded.max(axis=1)
    shares, x = padded / largest[:, None], total / largest

    def slope(t: Array) -> Array:
        return (shares / (1 - 2 * t[:, None] * shares)).sum(axis=1)

    with np.errstate(all="ignore"):
        least = shares.min(axis=1)
        low = np.maximum(
            -np.count_nonzero(shares, axis=1) / (2 * x), np.where(least < 0, _POLE / least, -np.inf)
        )
        high = np.full(len(x), _POLE)
        bracketed = np.isfinite(low) & (slope(low) <= x) & (slope(high) >= x)
        for _ in range(64):
            t = (low + high) / 2
            above = slope(t) > x
            low, high = np.where(above, low, t), np.where(above, t, high)
        shrunk = 1 - 2 * t[:, None] * shares
        w = np.sign(t) * np.sqrt(2 * t * x + np.log(shrunk).sum(axis=1))
        v = t * np.sqrt(2 * ((shares / shrunk) ** 2).sum(axis=1))
        s = w + np.log(v / w) / w
        log_p = _log_rounded_tail(s) if smr_arithmetic else _log_normal_tail(s)
        if (rest := ~(bracketed & (np.abs(t) >= 1e-4) & np.isfinite(s))).any():
            from scipy.special import chdtrc

            first, second = padded[rest].sum(axis=1), (padded[rest] ** 2).sum(axis=1)
            log_p[rest] = np.log(chdtrc(first**2 / second, total[rest] * first / second))
    return log_p


def _log_rounded_tail(s: Array) -> Array:
    """The log of the normal tail by Abramowitz and Stegun's 26.2.17, which is 2% too large at p = 1e-23."""
    u = 1 / (1 + 0.2316419 * np.abs(s))
    series = np.polyval([1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153, 0], u)
    tail = np.log(series) - s**2 / 2 - np.log(2 * np.pi) / 2
    return np.where(s >= 0, tail, np.log1p(-np.exp(tail)))
