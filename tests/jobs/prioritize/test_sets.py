"""Gene sets as features."""

import numpy as np
import pytest
import snpcore
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC
from snpcore.base.errors import InputError
from snpcore.biology import read_gene_sets
from snpcore.jobs.prioritize.memberships import place_sets
from snpcore.jobs.prioritize.model import linear_svm, score
from snpcore.jobs.prioritize.validation import fold_scores
from snpcore.jobs.prioritize.walks import Walker
from snpcore.options.prioritize import Validating

GENES = np.array([f"G{k:03}" for k in range(600)])
DISEASE = GENES[:80]  # scattered over all the network's communities


@pytest.fixture(scope="module")
def sets():
    rng = np.random.default_rng(1)
    pools = {"pathway": [DISEASE] * 12, "other": [GENES] * 150}
    return {
        f"{name} {k}": rng.choice(pool, rng.integers(8, 30), replace=False).tolist()
        for name, listed in pools.items()
        for k, pool in enumerate(listed)
    }


@pytest.fixture(scope="module")
def memberships(sets, graph):
    return place_sets(read_gene_sets(sets), graph)


def test_features_are_those_of_a_loop_that_leaves_each_gene_out(memberships):
    has = memberships.members.toarray().T
    nodes = np.arange(len(has))
    known = nodes % 17 == 0
    size = has.sum(axis=0)
    unit = has / np.sqrt(size)
    unit /= np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1e-9)
    expected = size * has[known].sum() / has.sum()
    rows = []
    for gene in nodes:
        rest = known & (nodes != gene)
        hits = has[rest].sum(axis=0)
        surprise = sum(
            h * np.log(h / e) - h + e
            for h, e, own in zip(hits, expected, has[gene], strict=True)
            if own and h > e
        )
        n = has[gene].sum()
        rows.append(
            [np.sqrt((unit[rest] @ unit[gene]).mean()), np.log1p(surprise / np.sqrt(n + 1)), np.log1p(n)]
        )
    np.testing.assert_allclose(memberships.features(known).T, rows, atol=1e-6)


@pytest.mark.parametrize("c", [0.001, 0.1, 3])
def test_the_svm_is_scikit_learns(c):
    rng, positive = np.random.default_rng(0), np.arange(400) < 30
    x, weight = rng.normal(size=(400, 6)) + positive[:, None] * rng.random(6), np.where(positive, 5, 0.4)
    theirs = LinearSVC(C=c, intercept_scaling=1e3, tol=1e-12, dual=False).fit(x, positive, weight)
    np.testing.assert_allclose(linear_svm(x, positive, c * weight), theirs.coef_[0], atol=1e-4)


def test_held_out_genes_touch_nothing(graph, memberships):
    walker, groups = Walker(graph, 1, memberships), np.arange(30).reshape(3, 10)
    by_fold = fold_scores(walker, walker.evidence(groups), Validating(), 1)["svm_rw"]
    assert (by_fold[0] == score(walker, walker.evidence(groups[1:]), False, 1)[0]).all()


def test_sets_find_what_the_network_cannot(graph, sets, cli, edges, tmp_path):
    alone, beside = (snpcore.prioritize(DISEASE[:30], graph, sets=given) for given in (None, sets))
    assert beside.metrics["auc"] > 0.75 > 0.62 > alone.metrics["auc"]
    assert roc_auc_score(beside.genes["gene"].is_in(DISEASE.tolist()), beside.genes["score"]) > 0.8
    assert beside.genes["best_set"].head(10).str.starts_with("pathway").all()

    lines = [f"{name}\tna\t" + "\t".join(genes).lower() for name, genes in sets.items()]
    files = {
        "a.gmt": lines[:50],
        "b.gmt": lines[50:],
        "e.tsv": [f"{a} {b} {w}" for a, b, w in edges],
        "k.txt": DISEASE[:30],
    }
    for name, text in files.items():
        (tmp_path / name).write_text("\n".join(text))
    options = ["--network", tmp_path / "e.tsv", "--sets", f"{tmp_path}/a.gmt,{tmp_path}/b.gmt"]
    status, out, _ = cli("prioritize", tmp_path / "k.txt", *options, "--out", tmp_path / "out")
    assert status == 0 and f"AUC {beside.metrics['auc']:.3f}" in out
    assert "Gene sets (a, b)" in (tmp_path / "out/report.html").read_text()


def test_random_genes_stay_at_a_half_and_random_sets_do_no_harm(graph, sets, known):
    runs = [
        snpcore.prioritize(graph.genes.sample(30, seed=seed), graph, sets=sets, folds=5) for seed in range(15)
    ]
    assert abs(np.mean([run.metrics["auc"] for run in runs]) - 0.5) < 0.045
    noise = {name: genes for name, genes in sets.items() if name.startswith("other")}
    alone, beside = (snpcore.prioritize(known, graph, sets=given).metrics["auc"] for given in (None, noise))
    assert beside > alone - 0.02


def test_a_set_that_is_the_known_list_gives_nothing_away(graph, sets, caplog):
    known = graph.genes.sample(30, seed=3).to_list()
    plain, copied = (
        snpcore.prioritize(known, graph, sets=s) for s in (sets, sets | {"the disease": known[1:]})
    )
    assert copied.metrics == plain.metrics and "'the disease'" in caplog.text


def test_well_studied_genes_gain_nothing_among_their_peers_or_other_diseases(graph):
    hubs = graph.genes.gather(np.argsort(-graph.degree)[:120]).shuffle(seed=0)
    metrics = snpcore.prioritize(hubs[:40], graph, other_genes=hubs).metrics["baselines"]["degree"]
    assert metrics["auc"] > 0.85
    assert abs(metrics["auc_matched"] - 0.5) < 0.1 and abs(metrics["auc_other_genes"] - 0.5) < 0.12


def test_sets_of_other_ids_are_refused(graph, known):
    with pytest.raises(InputError, match="give a table of both with --ids"):
        snpcore.prioritize(known, graph, sets={"x": ["1", "2", "3"]})
