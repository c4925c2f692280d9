from dataclasses import replace

import numpy as np
import pytest
import snpcore
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from snpcore import _core
from snpcore.base import compute
from snpcore.base.arrays import generator
from snpcore.data.products import Standardized
from snpcore.prediction import mixed, paper
from snpcore.prediction.ensemble import Problem
from snpcore.prediction.margin import Member, SparseSVM
from snpcore.prediction.ranking import Top, strongest
from snpcore.structure import ancestry as structure

from tests import oracles


@pytest.mark.parametrize("seed", range(3))
def test_paper_svm_equals_algorithm_3(seed, small_blocks):
    small_blocks([1000, 1000, 32][seed])
    rng = np.random.default_rng(seed)
    dosages = rng.binomial(2, rng.uniform(0.2, 0.5, 120), (70, 120))
    y = (dosages[:, :3].sum(axis=1) + rng.normal(0, 1.5, 70) > 2.5).astype(int)
    dosages[rng.random(dosages.shape) < 0.03] = -1
    settings = paper.Settings(bootstraps=4, svms=8, folds=4, max_variants=40)
    chosen, svm, x = oracles.algorithm_3(dosages, y, paper.Draws.of(y, settings, generator(seed)), 40, 1.0)
    fitted = snpcore.PaperSVM(bootstraps=4, svms=8, folds=4, max_variants=40, random_state=seed).fit(
        dosages, y
    )
    assert fitted.ranking_.tolist() == chosen
    assert fitted.decision_function(dosages) == pytest.approx(svm.decision_function(x[:, chosen]), abs=0.01)


@pytest.mark.parametrize("case_share, penalty", [(0.5, 25.0), (0.15, 40.0), (0.5, 5.0)])
def test_a_member_is_an_l1_svm(case_share, penalty):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 30))
    liability = x[:, :4].sum(axis=1) + rng.normal(size=400)
    y, training = (liability > np.quantile(liability, 1 - case_share)).astype(int), rng.random(400) < 0.9
    solution = SparseSVM(Member(y, training, np.ones((400, 1))), x.T.copy(), tolerance=1e-6).solve_at(penalty)
    peer = LinearSVC(
        penalty="l1",
        dual=False,
        C=1 / (2 * penalty),
        class_weight="balanced",
        intercept_scaling=1000,
        tol=1e-7,
        max_iter=10**5,
        random_state=0,
    )
    assert np.sum(np.abs(solution.target) > 1) > 30
    assert solution.weights == pytest.approx(peer.fit(x[training], y[training]).coef_[0], abs=2e-3)


def test_rankings_merge_over_blocks(simulation, small_blocks):
    x, residuals = (
        Standardized.unit(simulation.cohort.genotypes),
        np.random.default_rng(0).normal(size=(600, 3)),
    )
    expected = np.argsort(-np.abs(x.transposed_dot(residuals)), axis=0, kind="stable")[:50].T
    small_blocks(300)
    assert np.array_equal(strongest(x, residuals, 50).index, expected)


def test_popcount_kinship_is_close_to_the_gram_matrix():
    x = Standardized.unit(snpcore.simulate(400, 20_000, family_size=2, missing=0.02).cohort.genotypes)
    found, exact = structure.find_structure(x, np.ones(20_000, bool)).matrix, x.gram() / 20_000
    assert np.linalg.norm(found - exact) < 0.06 * np.linalg.norm(exact)


@pytest.fixture(scope="module")
def related():
    rng = np.random.default_rng(0)
    x = Standardized.unit(
        snpcore.simulate(400, 3000, family_size=4, populations=2, spacing_bp=10**6).cohort.genotypes
    )
    y = (np.repeat(rng.normal(size=100), 4) + rng.normal(size=400) + x.transposed()[7] > 0.5).astype(int)
    found = structure.find_structure(x, np.ones(3000, bool))
    return Problem(x, y, np.column_stack([np.ones(400), found.components]), None, found)


def test_the_first_component_parts_the_populations(related):
    assert abs(np.corrcoef(related.structure.components[:, 0], np.arange(400) < 200)[0, 1]) > 0.97


def test_the_mixed_model_equals_dense_algebra(related):
    model = mixed.MixedModel(related, np.zeros((400, 1)))
    risk = (
        LogisticRegression(C=1e9, fit_intercept=False, tol=1e-9)
        .fit(related.fixed, related.y)
        .predict_proba(related.fixed)[:, 1]
    )
    root = np.sqrt(risk * (1 - risk))
    free = np.linalg.svd(related.fixed * root[:, None])[0][:, related.fixed.shape[1] :]
    kinship = free.T @ (related.structure.matrix * np.outer(root, root)) @ free / np.mean(root**2)
    response, rows = free.T @ ((related.y - risk) / root), related.x.transposed() * root @ free

    def deviance(ratio):
        v = np.eye(len(kinship)) + ratio * kinship
        return np.linalg.slogdet(v)[1] + len(v) * np.log(response @ np.linalg.solve(v, response))

    best = optimize.minimize_scalar(deviance, bounds=(0, 30))
    assert best.x > 0.3 and deviance(model.ratio) < best.fun + 0.5
    inverse = np.linalg.inv(np.eye(len(kinship)) + model.ratio * kinship)
    variance = np.sum(rows @ inverse * rows, axis=1) * (response @ inverse @ response) / len(inverse)
    z = rows @ inverse @ response / np.sqrt(np.where(variance > 0, variance, np.nan))
    tests = mixed.test_variants(model, related.x, np.zeros(3000, int))
    z /= np.sqrt(tests.control)
    assert tests.control == pytest.approx(
        max(np.nanmedian(z**2) * tests.control / 0.4549 / 1.03, 1), abs=0.02
    )
    strong = np.abs(z) > 2.8
    assert strong[7] and tests.raw_z[strong] == pytest.approx(z[strong], rel=1e-3)
    assert np.nanmedian(np.abs(tests.raw_z / z - 1)) < 0.04


def test_a_streamed_kinship_gives_the_tests_of_the_explicit_one(related):
    streamed = replace(related, structure=replace(related.structure, matrix=np.empty((0, 0))))
    z = [
        mixed.test_variants(mixed.MixedModel(p, np.zeros((400, 1))), p.x, np.zeros(3000, int)).z
        for p in (related, streamed)
    ]
    assert np.nanmax(np.abs(z[0] - z[1])) < 0.5 and np.nanmedian(np.abs(z[0] - z[1])) < 0.02


def test_the_saddlepoint_follows_an_exact_tail():
    """Carriers of two weights, so that the score's law is a sum of two binomials."""
    g, risk = np.repeat([1.0, np.sqrt(2)], [60, 40]), np.full(100, 0.05)
    a, b = np.meshgrid(np.arange(61), np.arange(41))
    chance, score = stats.binom.pmf(a, 60, 0.05) * stats.binom.pmf(b, 40, 0.05), a + np.sqrt(2) * b - g @ risk
    for seen in (8.0, 12.0, 16.0):
        upper, lower = _core.saddlepoint(g[None], risk, np.array([seen]))[0]
        exact = chance[score >= seen].sum()
        assert special.ndtr(-upper) == pytest.approx(exact, rel=0.2) and lower == np.inf
        assert special.ndtr(-seen / np.sqrt(g**2 @ (risk * 0.95))) < exact / 3


@parametrize_with_checks([snpcore.StableSVM(rounds=1), snpcore.PaperSVM(bootstraps=3, svms=4, folds=3)])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "selector, grid",
    [
        (snpcore.StableSVM(rounds=1), {"stablesvm__fdr": [0.05, 0.2]}),
        (snpcore.PaperSVM(3, 4, folds=3, max_variants=10), {"papersvm__C": [0.01, 0.1]}),
    ],
)
def test_estimators_select_inside_a_grid_search(selector, grid):
    rng = np.random.default_rng(0)
    x = rng.binomial(2, 0.4, (300, 60))
    y = np.where(x[:, 5] + x[:, 17] + rng.normal(0, 0.7, 300) > 1.6, "ill", "well")
    search = GridSearchCV(make_pipeline(selector, LogisticRegression()), grid, cv=2).fit(x, y)
    assert search.best_score_ > 0.7 and search.best_estimator_[0].get_support()[[5, 17]].all()


def test_packed_and_plain_input_give_one_model(simulation):
    genotypes, y = simulation.cohort.genotypes, simulation.cohort.samples["status"].to_numpy()
    with_nan = np.where(genotypes.dosages() < 0, np.nan, genotypes.dosages())
    packed, plain = (snpcore.StableSVM(rounds=1).fit(x, y) for x in (genotypes, with_nan))
    assert np.array_equal(packed.coef_, plain.coef_) and len(packed.loci_) >= 3
    assert packed.decision_function(genotypes) == pytest.approx(plain.decision_function(with_nan))


@pytest.mark.parametrize("run, dtype", [(1, np.float32), (4, np.float32), (3, np.float64)])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_top_of_a_ranking_equals_a_stable_sort(run, dtype, threads):
    scores = np.random.default_rng(run).integers(-40, 40, (1001, 5)).astype(dtype)
    with compute.limits(threads):
        top = Top.of(scores, 30, run)
    for column, index, score in zip(np.abs(scores.T), *top, strict=True):
        best = [start + column[start : start + run].argmax() for start in range(0, 1001, run)]
        assert index.tolist() == sorted(best, key=lambda row: -column[row])[:30]
        assert np.array_equal(score, column[index])
