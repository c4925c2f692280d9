"""Cross-validation: how high each known gene ranks when it is hidden among all the other genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from snpcore.base import compute, metrics
from snpcore.base.arrays import Array
from snpcore.jobs.prioritize.model import known_genes, score
from snpcore.jobs.prioritize.seeds import Seeds
from snpcore.jobs.prioritize.walks import Evidence, Walker, random_walk
from snpcore.options.prioritize import Validating

TOP = 100
METHODS = ("svm_rw", "random_walk", "degree")
MEASURES = ("auc", "auc_ci", f"recall_at_{TOP}", "auc_matched", "auc_other_genes")
_PEERS = 0.1  # the share of the candidates that count as just as well studied as a gene


@dataclass(frozen=True)
class HeldOut:
    """How one method placed each held-out gene.

    Attributes:
        share_beaten: the share of the candidates that it outscored, ties counting half.
        rank: its place in the list that its fold gave, ties at their middle.
        peers_beaten, others_beaten: the same share among the candidates that are as well studied as it is,
            and among other diseases' genes (NaN if none were given).
    """

    share_beaten: Array
    rank: Array
    peers_beaten: Array
    others_beaten: Array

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
        """The `MEASURES` of a method."""
        held = self.methods[method]
        shares = held.share_beaten
        # A training gene of one fold is a test gene of another, so folds err together. Doubling the
        # variance allows for that.
        error = self._error(shares) * (1 if method == "degree" else np.sqrt(2))
        auc, n_loci = float(shares.mean()), len(np.unique(self.locus))
        interval = list(metrics.auc_interval(auc, error, n_loci, self.n_candidates))
        means = [float(values.mean()) for values in (held.rank <= TOP, held.peers_beaten, held.others_beaten)]
        return dict(zip(MEASURES, [auc, interval, *(None if np.isnan(m) else m for m in means)], strict=True))

    def beats(self, baseline: str) -> bool:
        """Whether the model's AUC passes a baseline's by more than chance."""
        gain = self.methods["svm_rw"].share_beaten - self.methods[baseline].share_beaten
        return bool(gain.mean() > 2 * self._error(gain))


def fold_scores(
    walker: Walker, evidence: Sequence[Evidence], plan: Validating, seed: int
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
        lambda part: random_walk(network, part, plan.restart), np.array_split(starts, 2, axis=1)
    )
    return {
        "svm_rw": compute.thread_map(
            lambda parts: score(walker, parts, plan.tune, seed)[0], training, "validating"
        ),
        "random_walk": list(np.hstack(walks).T),
        "degree": [network.adjacency.sum(axis=0).round(9)] * len(training),
    }


def _beaten(score: float, rivals: Array) -> float:
    """How many of the rivals a score beats, ties counting half."""
    return (np.count_nonzero(rivals < score) + np.count_nonzero(rivals <= score)) / 2


def cross_validate(
    walker: Walker, evidence: Sequence[Evidence], known: Seeds, plan: Validating, seed: int
) -> Validation:
    """`evidence` has a group of the `known` genes for each fold."""
    nodes, fame = np.concatenate([part.nodes for part in evidence]), walker.fame
    candidates = np.setdiff1d(np.arange(walker.network.n_genes), nodes)
    candidates = candidates[np.argsort(fame[candidates], kind="stable")]
    n, n_peers = len(candidates), max(int(_PEERS * len(candidates)), 1)
    ordered = fame[candidates]
    middle = (np.searchsorted(ordered, fame) + np.searchsorted(ordered, fame, "right")) // 2
    first_peer = (middle - n_peers // 2).clip(0, n - n_peers)
    methods = {}
    for method, by_fold in fold_scores(walker, evidence, plan, seed).items():
        rows = []
        for part, scores in zip(evidence, by_fold, strict=True):
            own, rivals, others = scores[part.nodes], scores[candidates], scores[known.others]
            for value, first in zip(own, first_peer[part.nodes], strict=True):
                beaten = _beaten(value, rivals)
                rank = n + len(own) + 0.5 - beaten - _beaten(value, own)
                peers = _beaten(value, rivals[first : first + n_peers]) / n_peers
                rows.append((beaten / n, rank, peers, _beaten(value, others) / (len(others) or np.nan)))
        methods[method] = HeldOut(*np.array(rows).T)
    fold = np.repeat(np.arange(len(evidence)), [len(part.nodes) for part in evidence])
    return Validation(nodes, fold, np.array([known.locus[node] for node in nodes]), n, methods)
