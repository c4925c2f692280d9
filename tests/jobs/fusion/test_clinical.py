import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator
from snpcore import ClinicalEncoder, InputError
from snpcore.jobs.fusion.screening import univariate_tests

PEOPLE = pl.DataFrame(
    {
        "age": [40, 60, 80, 50],
        "sex": ["F", "m", "f", "M"],
        "smoking": ["none", "past", "current", "none"],
        "job": [3, 1, 3, 2],
        "site": ["a"] * 4,
    }
)


def test_numbers_are_scaled_and_categories_become_indicators():
    encoder = ClinicalEncoder(categorical=["job"]).fit(PEOPLE)
    assert dict(zip(encoder.get_feature_names_out(), encoder.transform(PEOPLE).T.tolist(), strict=True)) == {
        "age": [0, 0.5, 1, 0.25],
        "sex=m": [0, 1, 0, 1],
        "smoking=current": [0, 0, 1, 0],
        "smoking=none": [1, 0, 0, 1],
        "smoking=past": [0, 1, 0, 0],
        "job=1": [0, 1, 0, 0],
        "job=2": [0, 0, 0, 1],
        "job=3": [1, 0, 1, 0],
    }
    assert encoder.dropped_ == {"site": "constant"}


def test_new_people_are_read_by_the_training_people():
    encoder = ClinicalEncoder().fit(PEOPLE.drop("job"))
    new = {
        "smoking": ["PAST", "pipe", None],
        "age": ["100", "NA", "50"],
        "sex": ["M", None, "f"],
        "x": [1, 2, 3],
    }
    assert encoder.transform(new).tolist() == [
        [1, 1, 0, 0, 1],
        [0.4375, 0.5, 0.25, 0.5, 0.25],
        [0.25, 0, 0.25, 0.5, 0.25],
    ]
    with pytest.raises(InputError, match="lack 'sex'"):
        encoder.transform(PEOPLE.drop("sex"))


def test_minus_nine_is_missing_only_where_it_could_not_be_a_value():
    encoder = ClinicalEncoder().fit({"age": [20, 40], "refraction": [-12, 0]})
    assert encoder.transform({"age": ["-9"], "refraction": ["-9"]}).tolist() == [[0.5, 0.25]]


def test_variables_and_then_people_over_five_percent_missing_are_dropped():
    values = np.random.default_rng(0).normal(size=(100, 22))
    values[:6, 0] = values[:5, 1] = values[4:6, 2] = np.nan
    encoder = ClinicalEncoder().fit(values)
    assert encoder.dropped_ == {"x0": "missing"}
    assert np.flatnonzero(~encoder.complete(values)).tolist() == [4]
    features = encoder.transform(values)
    assert (
        features.shape == (100, 21)
        and (features.min(axis=0) == 0).all()
        and (features.max(axis=0) == 1).all()
    )


def test_pandas_gives_what_polars_gives():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(PEOPLE.to_dict(as_series=False), index=list("wxyz")).astype({"job": "category"})
    expected = ClinicalEncoder(categorical=["job"]).fit_transform(PEOPLE)
    assert np.array_equal(ClinicalEncoder().fit_transform(frame), expected)


def test_is_a_scikit_learn_transformer():
    check_estimator(ClinicalEncoder(), on_skip=None)


def test_the_tests_are_scipys():
    rng = np.random.default_rng(1)
    case = rng.random(200) < 0.3
    age, job = rng.normal(50, 9, 200) + 5 * case, rng.choice(list("abc"), 200)
    smoker = (rng.random(200) < 0.3 + 0.2 * case).astype(float)
    age[:4] = np.nan
    table = univariate_tests(pl.DataFrame({"job": job, "age": age, "smoker": smoker}).fill_nan(None), case)
    expected = {
        "age": stats.ttest_ind(age[case], age[~case], nan_policy="omit"),
        "job": stats.chi2_contingency(stats.contingency.crosstab(job, case).count),
        "smoker": stats.chi2_contingency(stats.contingency.crosstab(smoker, case).count),
    }
    for row in table.iter_rows(named=True):
        test = expected[row["variable"]]
        assert (row["statistic"], row["p"]) == pytest.approx((test.statistic, test.pvalue))
        assert row["test"] == ("t-test" if row["variable"] == "age" else "chi-square")
    assert table["p"].is_sorted()
    assert table["q"].to_numpy() == pytest.approx(stats.false_discovery_control(table["p"]))


def test_a_missing_code_is_missing_in_new_people_too():
    encoder = ClinicalEncoder().fit(pl.DataFrame({"pulse": [str(beats) for beats in range(50, 90)]}))
    coded, absent = (encoder.transform(pl.DataFrame({"pulse": [cell, "61"]})) for cell in ("999", "NA"))
    assert (coded == absent).all()
