import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from snpcore import InputError, Model
from snpcore.data.covariates import Encoder
from snpcore.data.genotypes import Genotypes
from snpcore.data.products import Standardized
from snpcore.data.traits import Binary, Quantitative
from snpcore.options.evaluation import Evaluation
from snpcore.prediction import baselines
from snpcore.prediction.held_out import Scores, evaluate
from snpcore.prediction.model import PANEL_FILES
from snpcore.prediction.plan import make_plan

from tests.oracles import cohort_of, linked_dosages

FIVE = Evaluation(folds=5)


def ridge_study(trait, x, fixed, families, options=FIVE, penalty=300):
    """The evaluation of a ridge regression, and that regression's weights on everyone."""
    plan, dense = make_plan(trait, families, options, 1), x.transposed().T.astype(float)

    def fit(training):
        plain = baselines.covariates_alone(trait, fixed, 0, training)
        own, left = dense[training], (trait.values - trait.expected(plain))[training]
        return plain, np.linalg.solve(own.T @ own + penalty * np.eye(x.shape[1]), own.T @ left)

    fits = [fit(~held) for held in plan.held_out]
    scores = [Scores(plain + dense @ w, dense @ w, plain) for plain, w in fits]
    found = evaluate(trait, fixed, 0, families, plan, scores, x, np.zeros(x.shape[1], int))
    return *found, fit(np.ones(len(trait), bool))[1]


def unlinked(rng, n, p):
    return Standardized.unit(Genotypes.from_dosages(rng.binomial(2, 0.3, (n, p))))


@pytest.mark.parametrize("unit", [1, 1e-9, 1e7])
def test_r2_is_the_squared_correlation_of_held_out_scores_in_any_unit(unit):
    rng = np.random.default_rng(0)
    x, age = unlinked(rng, 500, 30), rng.normal(size=500)
    y = unit * (170 + age + x.transposed()[:4].sum(axis=0) / 2 + rng.normal(size=500))
    found, people, _ = ridge_study(Quantitative(y), x, np.column_stack([np.ones(500), age]), np.arange(500))
    assert found["r2"] == pytest.approx(stats.pearsonr(y, people["score"]).statistic ** 2)
    assert found["r2_ci"][0] < found["r2"] < found["r2_ci"][1] and found["p_value"] < 1e-10
    assert found["r2_panel"] == found["r2_covariates"] == pytest.approx(1 / 3, abs=0.07)
    assert found["r2_gain_ci"][0] < found["r2_gain"] == found["r2"] - found["r2_covariates"]
    line = stats.linregress(people["prediction"], y)
    assert found["calibration"]["slope"] == pytest.approx(line.slope)
    assert found["baselines"]["clumping_thresholding"]["r2"] == pytest.approx(2 / 3, abs=0.07)
    json.dumps(found, allow_nan=False)


@pytest.mark.parametrize("kind", [Binary, Quantitative])
def test_with_nobody_held_out_the_same_keys_are_null(kind):
    rng = np.random.default_rng(1)
    given = (
        kind(rng.integers(2, size=90).astype(float)),
        unlinked(rng, 90, 5),
        np.ones((90, 1)),
        np.arange(90),
    )
    (whole, people, _), (none, nobody, _) = ridge_study(*given), ridge_study(*given, Evaluation(folds=0))
    assert none == dict.fromkeys(whole.keys() - {"n_held_out"})
    assert list(nobody) == list(people) == ["score", kind.output] and np.isnan(nobody["score"]).all()


def test_a_skewed_trait_of_families_without_genetics_is_not_predicted():
    rng, claims = np.random.default_rng(2), []
    families = np.arange(240) // 3
    for _ in range(60):
        y = np.exp(0.7 * rng.normal(size=80)[families] + 0.7 * rng.normal(size=240))
        found, *_ = ridge_study(Quantitative(y), unlinked(rng, 240, 20), np.ones((240, 1)), families)
        claims.append([found["r2_ci"][0] > 0, found["r2_gain_ci"][0] > 0, found["p_value"] < 0.05])
    assert np.sum(claims, axis=0).max() <= 5


def test_clumping_and_thresholding_equals_the_plain_loop():
    rng = np.random.default_rng(3)
    x = Standardized.unit(Genotypes.from_dosages(linked_dosages(rng, 700, 120, 0.02)))
    rows, chromosome, training = x.transposed().astype(float), np.arange(120) // 50, np.arange(700) % 4 > 0
    y = rows[[5, 48, 90]].sum(axis=0) / 3 + rng.normal(size=700)
    left = training * (y - y[training].mean())
    z, leads = rows @ left / np.linalg.norm(left), []
    for j in np.argsort(-np.abs(z), kind="stable"):
        if all(chromosome[j] != chromosome[k] or np.corrcoef(rows[[j, k]])[0, 1] ** 2 <= 0.1 for k in leads):
            leads.append(j)
    plain = [np.full(700, y[training].mean())]
    [found] = baselines.clumped_scores(Quantitative(y), x, chromosome, [training], plain)
    for column, p in zip(found.T, baselines.P_THRESHOLDS, strict=True):
        own = rows[[j for j in leads if 2 * stats.norm.sf(abs(z[j])) <= p]]
        assert len(own) and column == pytest.approx(own.T @ (own @ left) / training.sum(), abs=1e-4)


@pytest.mark.parametrize("kind", [Binary, Quantitative])
def test_idle_components_cost_the_plain_predictor_next_to_nothing(kind):
    rng, training = np.random.default_rng(4), np.arange(3000) < 600
    fixed = np.column_stack([np.ones(3000), rng.normal(size=(3000, 61))])
    truth = 0.6 * fixed[:, 1] - 0.8 * fixed[:, 30]
    y = truth + rng.logistic(size=3000)
    trait = kind((y > 0).astype(float) if kind is Binary else y)
    plain = baselines.covariates_alone(trait, fixed, 60, training)
    assert np.corrcoef(plain, truth)[0, 1] > 0.95
    unseen = kind(np.where(training, trait.values, 0))
    assert np.array_equal(plain, baselines.covariates_alone(unseen, fixed, 60, training))


def test_a_plan_needs_people_on_both_sides():
    trait, families = Quantitative(np.arange(30.0), "height"), np.arange(30)
    assert make_plan(trait, families, Evaluation(), 1).fold.value_counts()["count"].to_list() == [6] * 5
    with pytest.raises(InputError, match="leaves 2 people to train on"):
        make_plan(trait, families, Evaluation(holdout=0.95), 1)
    with pytest.raises(InputError, match="must differ in height"):
        make_plan(trait, families, Evaluation(split="F"), 1, pl.Series(["test"] + ["train"] * 29))


def test_normal_scores_keep_ties_and_gaps():
    trait = Quantitative(np.array([9.0, np.nan, 1, 400, 9])).normal_scores()
    expected = stats.norm.ppf((np.array([2.5, np.nan, 1, 4, 2.5]) - 0.375) / 4.25)
    assert trait.summary().rint and trait.values == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("size", [0, 3])
def test_a_quantitative_panel_saves_loads_and_scores(tmp_path, size):
    calls = np.random.default_rng(5).integers(3, size=(12, 3))
    cohort, weight = cohort_of(calls), np.array([0.5, -2, 1.25], np.float32)
    variants = cohort.variants.with_columns(weight=weight, frequency=np.float32(0.5))[:size]
    trait = Quantitative(np.array([1.0, 3]), "HDL").summary()
    Model("stable", variants, 7.0, 2.0, trait, Encoder(), ()).write(tmp_path, PANEL_FILES)
    model = Model.load(tmp_path, PANEL_FILES)
    assert model.trait == trait
    assert model.predict(cohort)["prediction"].to_numpy() == pytest.approx(
        7 + 2 * calls[:, :size] @ weight[:size]
    )
