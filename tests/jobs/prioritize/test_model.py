import numpy as np
import pytest
import snpcore
from sklearn.metrics import roc_auc_score
from snpcore.jobs.prioritize import random_walk, read_network, walks
from snpcore.jobs.prioritize.model import Setting, score
from snpcore.jobs.prioritize.seeds import Seeds
from snpcore.jobs.prioritize.validation import cross_validate, fold_scores
from snpcore.jobs.prioritize.walks import Walker
from snpcore.options.prioritize import Validating

from tests.jobs.prioritize.oracles import dense_closeness, dense_walk


@pytest.fixture(scope="module")
def walker(graph):
    return Walker(graph)


@pytest.fixture(scope="module")
def groups(graph, known):
    return np.array_split(np.array(graph.find(known)), 4)


@pytest.mark.parametrize("restart", [0.05, 0.5, 0.9])
def test_the_walk_is_the_fixed_point(edges, restart):
    graph = read_network([*edges, ("LONE", "LONE", 1)])
    start = np.isin(graph.genes, ["G001", "G002", "LONE"]).astype(float)
    np.testing.assert_allclose(
        random_walk(graph, start, restart), dense_walk(graph.adjacency.toarray(), start, restart), atol=1e-9
    )


def test_the_walk_is_networkxs_personalised_pagerank(edges, graph, known):
    networkx = pytest.importorskip("networkx")
    theirs = networkx.Graph((a, b, {"weight": w}) for a, b, w in edges)
    ranks = networkx.pagerank(theirs, 0.3, dict.fromkeys(known, 1), tol=1e-14)
    np.testing.assert_allclose(
        random_walk(graph, np.isin(graph.genes, known), 0.7), [ranks[g] for g in graph.genes], atol=1e-9
    )


def test_evidence_is_the_sum_of_dense_walks_that_leave_each_gene_itself_out(graph, walker):
    nodes = np.arange(0, 560, 7)
    dense = dense_closeness(graph.adjacency.toarray(), walks.RESTARTS, walks.STEPS)[:, :, nodes]
    (evidence,) = walker.evidence([nodes])
    np.testing.assert_allclose(evidence.totals[:4], dense.sum(axis=2), rtol=1e-4)
    np.testing.assert_allclose(evidence.support_strength, -np.sort(-dense[2])[:, :5], rtol=1e-4)
    assert (evidence.support[:, 0] == nodes[dense[2].argmax(axis=1)]).mean() > 0.99


def test_features_are_z_scores_and_clustering_is_close_to_the_exact_one(graph, walker, groups):
    others = np.setdiff1d(np.arange(graph.n_genes), np.concatenate(groups))
    features = walker.features(walker.evidence(groups))[others]
    np.testing.assert_allclose([features.mean(axis=0), features.std(axis=0) - 1], 0, atol=1e-9)
    joined = (graph.adjacency.toarray() > 0).astype(float)
    exact = np.diag(joined @ joined @ joined) / np.maximum(graph.degree * (graph.degree - 1), 1)
    assert np.corrcoef(features[:, walker.names.index("clustering")], exact[others])[0, 1] > 0.85


@pytest.mark.parametrize("tune", [False, True])
def test_held_out_genes_touch_nothing(graph, groups, tune):
    """A fold scores the same whichever genes it holds out, and as a model that was never told of them."""
    walker = Walker(graph)
    real, other = (
        fold_scores(walker, walker.evidence([held, *groups[1:]]), Validating(tune=tune), 1)
        for held in (groups[0], np.array([1, 2]))
    )
    assert all((real[method][0] == other[method][0]).all() for method in real)
    fresh = Walker(graph)
    assert (real["svm_rw"][0] == score(fresh, fresh.evidence(groups[1:]), tune, 1)[0]).all()


def test_the_auc_and_ranks_are_those_of_the_folds_scores(graph, walker, groups):
    evidence, nodes = walker.evidence(groups), np.concatenate(groups)
    others = np.setdiff1d(np.arange(graph.n_genes), nodes)
    validation = cross_validate(
        walker, evidence, Seeds(dict(zip(nodes, nodes, strict=True)), []), Validating(), 1
    )
    for method, by_fold in fold_scores(walker, evidence, Validating(), 1).items():
        listed = [scores[np.r_[held, others]] for held, scores in zip(groups, by_fold, strict=True)]
        aucs = [roc_auc_score(np.arange(len(scores)) < 5, scores) for scores in listed]
        ranks = [
            (scores > own).sum() + ((scores == own).sum() + 1) / 2 for scores in listed for own in scores[:5]
        ]
        assert validation.summary(method)["auc"] == pytest.approx(np.mean(aucs))
        assert validation.methods[method].rank.tolist() == ranks
        assert np.trapezoid(*validation.methods[method].roc()[::-1]) == pytest.approx(np.mean(aucs))


def test_a_planted_community_is_recovered(graph, known):
    ranking = snpcore.prioritize(known, graph)
    assert ranking.metrics["auc"] > 0.88 > 0.65 > ranking.metrics["baselines"]["degree"]["auc"]
    assert ranking.metrics["auc"] > ranking.metrics["baselines"]["random_walk"]["auc"]
    assert (ranking.genes["gene"].head(20).str.slice(1).cast(int) % 15 == 0).sum() >= 13


def test_random_genes_give_an_auc_of_a_half_and_no_claim(graph):
    runs = [
        snpcore.prioritize(graph.genes.sample(30, seed=seed), graph, folds=5).metrics for seed in range(20)
    ]
    assert abs(np.mean([run["auc"] for run in runs]) - 0.5) < 0.04
    assert sum(run["auc_ci"][0] > 0.5 for run in runs) <= 2


def test_tuning_moves_the_setting_and_keeps_the_accuracy(graph, known):
    plain, tuned = (snpcore.prioritize(known, graph, folds=3, tune=tune).metrics for tune in (False, True))
    assert Setting(tuned["model"]["c"], tuned["model"]["svm_share"]) != Setting()
    assert tuned["auc"] > plain["auc"] - 0.03


def test_the_result_depends_on_the_seed_and_not_on_threads_or_order(edges, known):
    first = snpcore.prioritize(known, edges, threads=1)
    again = snpcore.prioritize(known[::-1], [(b, a, w) for a, b, w in edges[::-1]], threads=4)
    assert first.genes.equals(again.genes) and first.metrics == again.metrics
    assert not first.genes.equals(snpcore.prioritize(known, edges, seed=2).genes)


def test_macular_degeneration_on_string(data):
    network = read_network(data / "network/string_v11.5_gt700_symbols.tsv.gz")
    metrics = snpcore.prioritize(data / "disease_genes/amd_iamdgc_34_loci.tsv", network, folds=33).metrics
    assert metrics["n_known"] == 33 and metrics["not_in_network"] == ["C20orf85"]
    assert [b["auc"] for b in metrics["baselines"].values()] == pytest.approx([0.808, 0.668], abs=0.002)
    assert metrics["auc"] > 0.8
