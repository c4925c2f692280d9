import numpy as np
import pytest
import snpcore
from snpcore.base import compute
from snpcore.base.arrays import generator
from snpcore.data.products import Standardized
from snpcore.prediction import paper
from snpcore.prediction.ranking import Top, strongest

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


def test_rankings_merge_over_blocks(simulation, small_blocks):
    x, residuals = (
        Standardized.unit(simulation.cohort.genotypes),
        np.random.default_rng(0).normal(size=(600, 3)),
    )
    expected = np.argsort(-np.abs(x.transposed_dot(residuals)), axis=0, kind="stable")[:50].T
    small_blocks(300)
    assert np.array_equal(strongest(x, residuals, 50).index, expected)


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
