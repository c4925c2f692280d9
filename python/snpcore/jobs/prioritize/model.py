"""The score of a gene: an SVM on its walk features, beside a fixed score from the same features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sklearn
from sklearn.svm import SVC

from snpcore.base.arrays import Array, generator
from snpcore.base.metrics import auc
from snpcore.jobs.prioritize.search import random_search
from snpcore.jobs.prioritize.walks import CLOSENESS, FEATURES, Evidence, Walker

DRAWS = 10
LEAST_NEGATIVES = 200
LEAST_FOR_SVM = 5

# A few dozen known genes fit nine weights roughly, so half the score is these, which suit most diseases.
_FIXED = {"visits": 1, "near_lift": 0.4, "far_lift": 0.4, "clustering": -0.25}
_INNER_FOLDS = 3


@dataclass(frozen=True)
class Setting:
    """The SVM's penalty C, and its share of the score."""

    c: float = 0.002
    svm_share: float = 0.5


def known_genes(evidence: Sequence[Evidence]) -> Array:
    return np.sort(np.concatenate([part.nodes for part in evidence]))


def fit(features: Array, known: Array, setting: Setting, seed: int, draws: int = DRAWS) -> Array:
    """The weight of each feature, such that the scores of all other genes are z-scores.

    No gene is known not to belong, so each draw takes random other genes as its negatives.
    """
    others = np.ones(len(features), bool)
    others[known] = False
    covariance = np.cov(features[others], rowvar=False, bias=True)

    def unit(weights: Array) -> Array:
        return weights / max(np.sqrt(abs(weights @ covariance @ weights)), 1e-9)

    fixed = unit(np.array([_FIXED.get(name, 0) for name in FEATURES]))
    if len(known) < LEAST_FOR_SVM:
        return fixed
    rng, pool = generator(seed), np.flatnonzero(others)
    learned = np.zeros(len(FEATURES))
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for _ in range(draws):
            rows = np.r_[
                known, rng.choice(pool, min(max(len(known), LEAST_NEGATIVES), len(pool)), replace=False)
            ]
            svm = SVC(kernel="linear", C=setting.c, class_weight="balanced", random_state=0)
            learned += svm.fit(features[rows], ~others[rows]).coef_[0]
    # Scattered known genes can teach the SVM that nearness to them counts against a gene, which is noise.
    learned[: len(CLOSENESS)] = learned[: len(CLOSENESS)].clip(0)
    return unit(setting.svm_share * unit(learned) + (1 - setting.svm_share) * fixed)


def score(
    walker: Walker, evidence: Sequence[Evidence], tune: bool, seed: int
) -> tuple[Array, Array, Setting]:
    """Every gene's score, and the weights and setting behind it, from the known genes of `evidence` alone."""
    setting = tuned(walker, evidence, seed) if tune else Setting()
    features = walker.features(evidence)
    weights = fit(features, known_genes(evidence), setting, seed)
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
                np.arange(len(rows)) < n, (features @ fit(features, known, setting_at(point), seed, 2))[rows]
            )
            for features, known, rows, n in splits
        )

    return setting_at(random_search(loss, [0, 0], 1, 0.3, 4, max_evaluations=30, seed=seed).x)
