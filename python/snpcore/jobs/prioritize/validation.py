"""Cross-validation: how high each known gene ranks when it is hidden among all the other genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute, metrics
from snpcore.base.arrays import Array
from snpcore.jobs.prioritize.model import known_genes, score
from snpcore.jobs.prioritize.walks import Evidence, Walker, random_walk

TOP = 100
METHODS = ("svm_rw", "random_walk", "degree")


@dataclass(frozen=True)
class HeldOut:
    """How one method placed each held-out gene.

    Attributes:
        share_beaten: the share of the candidates that it outscored, ties counting half.
        rank: its place in the list that its fold gave, ties at their middle.
    """

    share_beaten: Array
    rank: Array

    def roc(self) -> tuple[Array, Array]:
        false = np.sort(1 - self.share_beaten)
        return np.r_[0, np.repeat(false, 2), 1], np.repeat(np.linspace(0, 1, len(false) + 1), 2)


@dataclass(frozen=True)
class Validation:
    """The known genes, the fold and the locus of each, and how each of `METHODS` placed them."""

    nodes: Array
    fold: Array
    locus: Array
    n_candidates: int
    methods: dict[str, HeldOut]

    def _error(self, values: Array) -> float:
        """The standard error of a mean over the known genes, with those of a locus taken together."""
        return metrics.standard_error((values - values.mean()) / len(values), self.locus)

    def summary(self, method: str) -> dict[str, Any]:
        shares = self.methods[method].share_beaten
        # A training gene of one fold is a test gene of another, so folds err together. Doubling the
        # variance allows for that.
        error = self._error(shares) * (1 if method == "degree" else np.sqrt(2))
        auc, n_loci = float(shares.mean()), len(np.unique(self.locus))
        return {
            "auc": auc,
            "auc_ci": list(metrics.auc_interval(auc, error, n_loci, self.n_candidates)),
            f"recall_at_{TOP}": float((self.methods[method].rank <= TOP).mean()),
        }

    def beats(self, baseline: str) -> bool:
        """Whether the model's AUC passes a baseline's by more than chance."""
        gain = self.methods["svm_rw"].share_beaten - self.methods[baseline].share_beaten
        return bool(gain.mean() > 2 * self._error(gain))


def fold_scores(
    walker: Walker, evidence: Sequence[Evidence], tune: bool, restart: float, seed: int
) -> dict[str, list[Array]]:
    """For each method and fold, every gene's score from the other folds' genes alone.

    A held-out gene is then like any other candidate: it seeds no walk, and may be drawn as a negative.
    """
    network = walker.network
    training = [[*evidence[:fold], *evidence[fold + 1 :]] for fold in range(len(evidence))]
    starts = np.zeros((network.n_genes, len(training)))
    for fold, parts in enumerate(training):
        starts[known_genes(parts), fold] = 1
    walks = compute.thread_map(
        lambda part: random_walk(network, part, restart), np.array_split(starts, 2, axis=1)
    )
    return {
        "svm_rw": compute.thread_map(
            lambda parts: score(walker, parts, tune, seed)[0], training, "validating"
        ),
        "random_walk": list(np.hstack(walks).T),
        "degree": [network.adjacency.sum(axis=0).round(9)] * len(training),
    }


def cross_validate(
    walker: Walker, evidence: Sequence[Evidence], locus: dict[int, int], tune: bool, restart: float, seed: int
) -> Validation:
    """`evidence` has a group of known genes for each fold, and `locus` gives each known gene's locus."""
    nodes = np.concatenate([part.nodes for part in evidence])
    candidates = np.setdiff1d(np.arange(walker.network.n_genes), nodes)
    methods = {}
    for method, by_fold in fold_scores(walker, evidence, tune, restart, seed).items():
        shares, ranks = [], []
        for part, scores in zip(evidence, by_fold, strict=True):
            own, listed = (pl.Series(scores[rows]) for rows in (part.nodes, np.r_[part.nodes, candidates]))
            among_own, rank = (side.rank(descending=True).to_numpy()[: len(own)] for side in (own, listed))
            shares.append(1 - (rank - among_own) / len(candidates))
            ranks.append(rank)
        methods[method] = HeldOut(np.concatenate(shares), np.concatenate(ranks))
    fold = np.repeat(np.arange(len(evidence)), [len(part.nodes) for part in evidence])
    return Validation(nodes, fold, np.array([locus[node] for node in nodes]), len(candidates), methods)
