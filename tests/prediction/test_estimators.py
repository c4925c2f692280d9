import numpy as np
import pytest
import snpcore
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks


@parametrize_with_checks(
    [
        snpcore.StableSVM(rounds=1),
        snpcore.StableSVR(rounds=1),
        snpcore.PaperSVM(bootstraps=3, svms=4, folds=3),
    ]
)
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


@pytest.mark.parametrize("noise", [0, 0.15])
def test_the_regressor_recovers_effects_in_the_traits_units(noise):
    rng = np.random.default_rng(3)
    calls, age = rng.binomial(2, 0.35, (900, 600)), rng.normal(50, 8, (900, 1))
    x = np.clip(calls + noise * rng.normal(size=calls.shape), 0, 2)
    y = 170 + 6 * x[:, 40] - 4 * x[:, 333] + 0.5 * age[:, 0] + 5 * rng.normal(size=900)
    fitted = snpcore.StableSVR().fit(x[:700], y[:700], covariates=age[:700], chromosomes=np.arange(600) // 60)
    assert fitted.loci_[:2].tolist() == [40, 333] and fitted.pip_[[40, 333]].min() > 0.99
    assert fitted.coef_[[40, 333]] == pytest.approx([6, -4], abs=0.8)
    assert np.sqrt(np.mean((fitted.predict(x[700:], age[700:]) - y[700:]) ** 2)) < 5.7
