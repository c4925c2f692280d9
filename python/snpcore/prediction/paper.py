"""Algorithm 3 of Saha 2021, as published.

It cross-validates on the samples that ranked the variants, so its inner MCC is near 1 even for random
labels. Only people whom it never saw can tell how well it predicts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from snpcore.base import compute
from snpcore.base.arrays import Array, generator
from snpcore.base.metrics import matthews
from snpcore.base.regression import logistic_fit
from snpcore.data.folds import family_folds
from snpcore.data.products import Matrix, map_blocks
from snpcore.prediction.kernel_svm import fit_kernel_svm
from snpcore.prediction.ranking import Top, merge_tops

CURVE_POINTS = 20


@dataclass(frozen=True)
class Settings:
    bootstraps: int = 20
    svms: int = 20
    resample: float = 0.9
    folds: int = 10
    max_variants: int = 1000
    C: float = 1.0


def fit_svm(kernel: Array, y: Array, counts: Array, c: float) -> tuple[Array, float]:
    """Dual coefficients and intercept of a balanced hinge-loss SVM, row i counting `counts[i]` times."""
    alpha, totals = np.zeros(len(y)), np.bincount(y, counts, minlength=2)
    if totals.min() == 0:
        return alpha, float(totals[1] - totals[0]) / max(totals.sum(), 1)
    # Rows of weight zero must stay out: scikit-learn shifts `support_` past them.
    rows = np.flatnonzero(counts)
    weight = counts[rows] * (totals.sum() / (2 * totals))[y[rows]]
    alpha[rows], intercept = fit_kernel_svm(kernel.take(rows, axis=0).take(rows, axis=1), y[rows], weight, c)
    return alpha, intercept


@dataclass(frozen=True)
class Sample:
    """People drawn with replacement and dealt into folds: `counts[fold, person]` copies of each."""

    counts: Array

    @classmethod
    def of(cls, rows: Array, y: Array, folds: int, rng: np.random.Generator) -> Self:
        counts = np.zeros((folds, len(y)))
        np.add.at(counts, (family_folds(y[rows], None, folds, rng), rows), 1)
        return cls(counts)


@dataclass(frozen=True)
class Draws:
    """Every random choice of the algorithm."""

    bootstraps: list[Sample]
    resamples: Array  # bootstraps × SVMs × people, as counts
    training: Sample

    @classmethod
    def of(cls, y: Array, settings: Settings, rng: np.random.Generator) -> Self:
        n, size = len(y), max(1, round(settings.resample * len(y)))
        drawn = rng.integers(n, size=(settings.bootstraps, n))
        resamples = [
            [np.bincount(rng.choice(rows, size), minlength=n) for _ in range(settings.svms)] for rows in drawn
        ]
        bootstraps = [Sample.of(rows, y, settings.folds, rng) for rows in drawn]
        return cls(bootstraps, np.array(resamples), Sample.of(np.arange(n), y, settings.folds, rng))


def _interquartile_mean(x: Matrix, alphas: Array) -> Array:
    """Variants × bootstraps: the mean of the middle half of each variant's absolute weights."""
    n, bootstraps, svms = alphas.shape
    parts = []
    for start in range(0, max(x.shape[1], 1), 8192):
        weights = np.abs(x.take(slice(start, start + 8192)).transposed_dot(alphas.reshape(n, -1)))
        weights = weights.reshape(-1, bootstraps, svms)
        weights.sort(axis=2)
        parts.append(weights[:, :, svms // 4 : svms - svms // 4].mean(axis=2))
    return np.concatenate(parts)


def _rank_block(x: Matrix, alphas: Array, most: int) -> Top:
    return Top.of(_interquartile_mean(x, alphas), most)


class _Scan:
    """Cross-validated MCC of the first variants of a ranking. `xt` is variants × people."""

    def __init__(self, xt: Array, y: Array, sample: Sample, c: float) -> None:
        present = sample.counts.any(axis=0)
        self.xt, self.y, self.counts, self.c = xt[:, present], y[present], sample.counts[:, present], c
        self.totals = np.bincount(self.y, self.counts.sum(axis=0), minlength=2)

    def kernels(self, sizes: Sequence[int]) -> Iterator[tuple[int, Array]]:
        kernel, done = np.zeros((len(self.y), len(self.y))), 0
        for size in sizes:
            kernel += self.xt[done:size].T @ self.xt[done:size]
            done = size
            yield size, kernel

    def mcc(self, kernel: Array, to_beat: float, mistakes: Array) -> float | None:
        """None once the mistakes so far rule out reaching `to_beat`.

        The hardest folds go first: `mistakes` is each one's running mean, and is brought up to date.
        """
        wrong, value = np.zeros(2), 1.0
        for fold in np.argsort(-mistakes, kind="stable"):
            held = self.counts[fold]
            alpha, intercept = fit_svm(kernel, self.y, self.counts.sum(axis=0) - held, self.c)
            new = np.bincount(self.y, held * ((kernel @ alpha + intercept > 0) != self.y), minlength=2)
            mistakes[fold] += 0.2 * (new.sum() - mistakes[fold])
            wrong += new
            value = float(matthews(self.totals[1] - wrong[1], wrong[1], wrong[0], self.totals[0] - wrong[0]))
            if 0 < value < to_beat:
                return None
        return value

    def curve(self, sizes: Array) -> dict[int, float]:
        mistakes = np.zeros(len(self.counts))
        return {size: self.mcc(kernel, -1, mistakes) or 0.0 for size, kernel in self.kernels(sizes.tolist())}

    def challengers(self, sizes: Array, known: dict[int, float]) -> dict[int, float]:
        """Those of `sizes` that beat all before them and all `known`. Most fail within a fold or two."""
        best, found, mistakes = _best(known), dict(known), np.zeros(len(self.counts))
        for size, kernel in self.kernels([size for size in sizes.tolist() if size not in known]):
            bar = found[best] + (1e-12 if size > best else -1e-12)
            if bar > 1:
                break
            if (value := self.mcc(kernel, bar, mistakes)) is not None and value >= bar:
                best, found[size] = size, value
        return found


def _best(curve: dict[int, float]) -> int:
    """The smallest size of highest MCC."""
    return max(curve, key=lambda size: (round(curve[size], 12), -size))


def _scan_by_ones(scan: _Scan, most: int) -> tuple[int, Array]:
    """The best size, and rows of size and MCC for it and for a few others, spaced evenly in the logarithm."""
    each = 24 * len(scan.y) ** 2
    shown = np.unique(np.geomspace(1, most, CURVE_POINTS).round().astype(int))
    parts = compute.thread_map(scan.curve, np.array_split(shown, len(shown)), "scanning by ones", each)
    curve = {size: value for part in parts for size, value in part.items()}
    shares = [np.arange(first, most + 1, 8) for first in range(1, 9)]
    parts = compute.thread_map(lambda sizes: scan.challengers(sizes, curve), shares, "scanning by ones", each)
    found = {size: value for part in parts for size, value in part.items()}
    return _best(found), np.array(sorted((curve | {_best(found): found[_best(found)]}).items()))


@dataclass(frozen=True)
class PaperFit:
    """The chosen `variants` in the order of the vote, and the SVM on their centred allele counts.

    `votes` is the share of bootstraps that chose each, and `curve` has rows of size and inner MCC. `slope`
    turns the SVM's decision value into a log likelihood ratio; it is fitted on out-of-bootstrap people.
    """

    variants: Array
    votes: Array
    weights: Array
    intercept: float
    slope: float
    curve: Array


def _out_of_bootstrap(xt: Array, y: Array, sample: Sample, c: float) -> Array:
    """Decision value and status of the people whom a bootstrap did not draw."""
    kernel, counts = xt.T @ xt, sample.counts.sum(axis=0)
    alpha, intercept = fit_svm(kernel, y, counts, c)
    return np.column_stack([kernel @ alpha + intercept, y])[counts == 0]


def fit_paper(x: Matrix, y: Array, settings: Settings, seed: int) -> PaperFit:
    """Algorithm 3 on the centred genotypes `x` of the training people, whose status is `y` (0 or 1)."""
    draws, most = Draws.of(y, settings, generator(seed)), min(settings.max_variants, x.shape[1])
    gram = x.gram()

    def unit_alphas(resamples: Array) -> Array:
        alphas = np.array([fit_svm(gram, y, counts, settings.C)[0] for counts in resamples])
        squares = np.sum(alphas @ gram * alphas, axis=1, keepdims=True)
        return alphas / np.sqrt(squares.clip(1e-300))

    alphas = np.array(compute.thread_map(unit_alphas, list(draws.resamples), "fitting SVMs", gram.nbytes))
    alphas = np.ascontiguousarray(alphas.transpose(2, 0, 1))
    rankings = merge_tops(x, map_blocks(x, _rank_block, alphas, most, label="ranking variants"), most).index
    tens = np.unique(np.append(np.arange(10, most + 1, 10), most))

    def scan_by_tens(bootstrap: int) -> tuple[Array, Array]:
        xt, sample = x.take(rankings[bootstrap]).transposed(), draws.bootstraps[bootstrap]
        scan = _Scan(xt, y, sample, settings.C)
        size = _best(scan.challengers(tens, scan.curve(np.unique(tens[[len(tens) // 3, -1]]))))
        return rankings[bootstrap][:size], _out_of_bootstrap(xt[:size], y, sample, settings.C)

    scans = compute.thread_map(scan_by_tens, range(settings.bootstraps), "scanning by tens", 3 * gram.nbytes)
    voted, votes = np.unique(np.concatenate([chosen for chosen, _ in scans]), return_counts=True)
    order = np.lexsort((-_interquartile_mean(x.take(voted), alphas).mean(axis=1), -votes))[:most]
    xt = x.take(voted[order]).transposed()
    size, curve = _scan_by_ones(_Scan(xt, y, draws.training, settings.C), len(order))
    xt, chosen = xt[:size], order[:size]
    alpha, intercept = fit_svm(xt.T @ xt, y, np.ones(len(y)), settings.C)
    decision, status = np.concatenate([unseen for _, unseen in scans]).T
    slope = logistic_fit(
        np.column_stack([np.ones(len(status)), decision]), status, [0, 1], lower=[-np.inf, 0.01]
    )[1]
    return PaperFit(
        voted[chosen],
        votes[chosen] / settings.bootstraps,
        xt @ alpha,
        intercept,
        float(slope),
        curve,
    )
