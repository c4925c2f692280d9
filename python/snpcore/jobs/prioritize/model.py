"""The score of a gene: an SVM on its walk features, beside a fixed score from the same features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snpcore.base.arrays import Array
from snpcore.base.metrics import auc
from snpcore.jobs.prioritize.memberships import SET_FEATURES
from snpcore.jobs.prioritize.search import random_search
from snpcore.jobs.prioritize.walks import STRUCTURE, Evidence, Walker

LEAST_FOR_SVM = 5
NEGATIVES = 2000  # about as many other genes stand for all of them

# A few dozen known genes fit a dozen weights roughly, so most of the score is these, which suit most
# diseases. They were chosen on the tuning diseases of benches/accuracy_network.py.
_FIXED = {"visits": 1, "near_lift": 0.4, "far_lift": 0.4, "clustering": -0.25}
_FIXED_WITH_SETS = {
    "visits": 0.6,
    "root_visits": 1,
    "near_lift": 1,
    "far_lift": 0.2,
    "degree": -0.5,
    "clustering": -0.6,
} | {"shared_sets": 1, "enriched_sets": 0.9, "n_sets": 0.5}
# Gene sets earn those weights in full once the known genes' mean z-score for them is this high.
_TELLING_SETS = 0.8
_BASE_WEIGHT = 100  # each class weighs this much in the SVM's loss, plus half the known genes
_INNER_FOLDS = 3


@dataclass(frozen=True)
class Setting:
    """The SVM's penalty C, and its share of the score."""

    c: float = 0.001
    svm_share: float = 0.5


def known_genes(evidence: Sequence[Evidence]) -> Array:
    return np.sort(np.concatenate([part.nodes for part in evidence]))


def linear_svm(x: Array, positive: Array, penalty: Array) -> Array:
    """The w that minimises ½|w|² + Σ penalty × max(0, 1 − y(w·x + b))², by Newton's method (Keerthi 2005).

    It is scikit-learn's `LinearSVC`, which takes longer to import than a whole ranking takes to make.
    """
    rows, y = np.column_stack([x, np.ones(len(x))]), np.where(positive, 1.0, -1.0)
    ridge, inside = np.diag([0.5] * x.shape[1] + [1e-9]), np.ones(len(x), bool)
    for _ in range(50):
        weighted = rows.T * (penalty * inside)
        weights = np.linalg.solve(weighted @ rows + ridge, weighted @ y)
        if np.array_equal(inside, inside := y * (rows @ weights) < 1):
            break
    return weights[:-1]


def fit(features: Array, names: Sequence[str], known: Array, setting: Setting) -> Array:
    """The weight of each feature. No gene is known not to belong, so the negatives are any others."""
    others = np.setdiff1d(np.arange(len(features)), known, assume_unique=True)
    negatives = features[others[:: len(others) // NEGATIVES + 1]]

    def unit(weights: Array) -> Array:
        return weights / max((negatives @ weights).std(), 1e-9)

    alone, beside = (np.array([table.get(name, 0) for name in names]) for table in (_FIXED, _FIXED_WITH_SETS))
    of_sets = np.isin(names, SET_FEATURES[:2])
    trust = np.clip(features[known][:, of_sets].mean() / _TELLING_SETS, 0, 1) if of_sets.any() else 0
    fixed = unit(trust * unit(beside) + (1 - trust) * unit(alone))
    if len(known) < LEAST_FOR_SVM:
        return fixed
    positive = np.arange(len(known) + len(negatives)) < len(known)
    penalty = setting.c * (_BASE_WEIGHT + len(known) / 2) / np.where(positive, len(known), len(negatives))
    learned = linear_svm(np.vstack([features[known], negatives]), positive, penalty)
    # Scattered known genes can teach the SVM that nearness to them counts against a gene, which is noise.
    learned = np.where(np.isin(names, STRUCTURE), learned, learned.clip(0))
    return setting.svm_share * unit(learned) + (1 - setting.svm_share) * fixed


def score(
    walker: Walker, evidence: Sequence[Evidence], tune: bool, seed: int
) -> tuple[Array, Array, Setting]:
    """Every gene's z-score, and the weights and setting behind it, from the genes of `evidence` alone."""
    setting = tuned(walker, evidence, seed) if tune else Setting()
    features = walker.features(evidence)
    known = known_genes(evidence)
    weights = fit(features, walker.names, known, setting)
    weights /= max(np.delete(features @ weights, known).std(), 1e-9)
    # Rounding makes genes in the same position tie, as they should.
    return (features @ weights).round(6), weights, setting


def tuned(walker: Walker, evidence: Sequence[Evidence], seed: int) -> Setting:
    """The setting that the random search finds best, in a cross-validation within `evidence`."""
    k = min(_INNER_FOLDS, len(evidence))
    if k < 2:
        return Setting()
    others = np.setdiff1d(np.arange(walker.network.n_genes), known_genes(evidence))
    splits = []
    for fold in range(k):
        training = [part for index, part in enumerate(evidence) if index % k != fold]
        held_out = known_genes(evidence[fold::k])
        splits.append(
            (walker.features(training), known_genes(training), np.r_[held_out, others], len(held_out))
        )

    def setting_at(point: Array) -> Setting:
        c = Setting.c * 10 ** np.clip(point[0], -2, 2.5)
        return Setting(float(c), float(np.clip(Setting.svm_share + point[1] / 2, 0, 1)))

    def loss(point: Array) -> float:
        return -sum(
            n
            * auc(
                np.arange(len(rows)) < n,
                (features @ fit(features, walker.names, known, setting_at(point)))[rows],
            )
            for features, known, rows, n in splits
        )

    return setting_at(random_search(loss, [0, 0], 1, 0.3, 4, max_evaluations=30, seed=seed).x)
