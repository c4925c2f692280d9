import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator
from snpcore import FusionClassifier, InputError
from snpcore.base.metrics import calibration
from snpcore.data.genotypes import Genotypes
from snpcore.jobs.fusion import Sources, protocol
from snpcore.jobs.fusion.sources import VariantEncoder


def three_sources(seed, n=2258, cases=58, shifts=(0.45, 0.3, 0.5)):
    """The paper's shape: 44, 87 and 100 features, of which 7, 25 and 16 differ in cases."""
    rng, y = np.random.default_rng(seed), np.arange(n) < cases
    blocks = {}
    for name, width, active, shift in zip("abc", (44, 87, 100), (7, 25, 16), shifts, strict=True):
        blocks[name] = rng.normal(size=(n, width)) + shift * np.outer(y, np.arange(width) < active)
    return blocks, y


def run(blocks, y, repeats=2, encoders=None):
    splits = protocol.draw_splits(y, None, repeats, 1)
    encoders = encoders or dict.fromkeys(blocks, FunctionTransformer())
    return protocol.validate(Sources(blocks), y, splits, encoders)


@pytest.mark.parametrize("cases", [58, 250])
def test_rounds_are_halves_with_balanced_training_sets_and_whole_families(cases):
    y, families = np.arange(300) < cases, np.random.default_rng(0).integers(0, 200, 300)
    splits = protocol.draw_splits(y, families, 10, 1)
    assert len(splits) == 20 and len({split.test.tobytes() for split in splits}) == 20
    for split, other in zip(splits[::2], splits[1::2], strict=True):
        assert np.array_equal(split.test, ~other.test)
    for split in splits:
        assert not set(families[split.test]) & set(families[~split.test])
        assert not (split.balanced & split.test).any()
        assert abs(y[split.test].sum() - cases / 2) <= 1
        assert np.bincount(y[split.balanced]).tolist() == [np.bincount(y[~split.test]).min()] * 2


def test_one_family_with_every_case_cannot_be_split():
    with pytest.raises(InputError, match="families whole"):
        protocol.draw_splits(np.arange(40) < 10, np.maximum(np.arange(40), 9), 1, 1)


def test_fusion_beats_each_source_and_matches_concatenation():
    blocks, y = three_sources(0)
    result = run(blocks, y, repeats=5)
    auc = dict(protocol.summarise(result.folds, y).select("sources", "auc_mean").rows())
    assert list(auc) == ["a", "b", "c", "a+b", "a+c", "b+c", "a+b+c"]
    joined, plain = np.hstack(list(blocks.values())), []
    for split in result.splits:
        x = (joined - joined[~split.test].min(axis=0)) / np.ptp(joined[~split.test], axis=0)
        svm = SVC(kernel="linear").fit(x[split.balanced], y[split.balanced])
        plain.append(roc_auc_score(y[split.test], svm.decision_function(x[split.test])))
    assert auc["a+b+c"] > max(auc["a"], auc["b"], auc["c"]) + 0.01
    assert auc["a+b+c"] > np.mean(plain) - 0.01


def test_a_measurement_is_not_drowned_by_yes_and_no_answers():
    rng, y = np.random.default_rng(0), np.arange(200) < 70
    table = np.column_stack([rng.normal(size=200) + y, rng.random((200, 6)) < 0.5])
    assert run({"a": table}, y).folds["auc"].mean() > roc_auc_score(y, table[:, 0]) - 0.05


def test_measures_are_scikit_learns():
    blocks, y = three_sources(1, 300, 60)
    result = run({"c": blocks["c"]}, y, repeats=1)
    for split, row in zip(result.splits, result.folds.iter_rows(named=True), strict=True):
        truth, score = y[split.test], result.scores["c"][split.test]
        false, true, _ = roc_curve(truth, score, drop_intermediate=False)
        assert row["auc"] == pytest.approx(roc_auc_score(truth, score))
        assert row["sensitivity"] == pytest.approx(true[false <= 0.15].max())
        assert row["balanced_accuracy"] == pytest.approx((row["sensitivity"] + 0.85) / 2)
    assert np.trapezoid(result.curves["c"], protocol.ROC_GRID) == pytest.approx(
        result.folds["auc"].mean(), abs=0.01
    )


def test_held_out_people_never_touch_their_model():
    """The test half's labels, and all but one of its rows, change; that one's score must not."""
    blocks, y = three_sources(2, 120, 40)
    blocks["b"] = np.abs(blocks["b"]).round().clip(0, 2)
    split = protocol.draw_splits(y, None, 1, 1)[0]
    watched, others = np.flatnonzero(split.test)[0], np.flatnonzero(split.test)[1:]
    encoders = {"a": FunctionTransformer(), "b": VariantEncoder(SelectKBest(k=5)), "c": FunctionTransformer()}
    before = protocol.validate(Sources(blocks), y, [split], encoders)
    for block in blocks.values():
        block[others] = 100 * block[others[::-1]]
    after = protocol.validate(Sources(blocks), y ^ split.test, [split], encoders)
    assert [score[watched] for score in after.scores.values()] == [s[watched] for s in before.scores.values()]


def test_selection_within_folds_finds_nothing_in_noise():
    rng = np.random.default_rng(0)
    genotypes, y = rng.binomial(2, 0.3, (200, 3000)), np.arange(200) < 100
    result = run({"g": genotypes}, y, 4, {"g": VariantEncoder(SelectKBest(k=30))})
    assert result.folds["auc"].mean() == pytest.approx(0.5, abs=0.08)


def test_the_corrected_test_is_nadeau_and_bengios():
    differences = np.random.default_rng(0).normal(0.03, 0.02, 20)
    error = np.sqrt((1 / 20 + 1) * differences.var(ddof=1))
    p, low, high = protocol.corrected_t_test(differences)
    assert p == pytest.approx(2 * stats.t.sf(differences.mean() / error, 19))
    assert (low, high) == pytest.approx(stats.t.interval(0.95, 19, differences.mean(), error))
    assert protocol.corrected_t_test(np.zeros(20))[0] == 1
    assert protocol.holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_equal_sources_are_seldom_called_different():
    corrected, plain = [], []
    for seed in range(30):
        rng, y = np.random.default_rng(seed), np.arange(100) < 40
        folds = run({name: rng.normal(size=(100, 3)) + 0.4 * y[:, None] for name in "ab"}, y, 3).folds
        aucs = protocol.aucs_of(folds)
        corrected.append(protocol.compare(folds).filter(sources="b", against="a")["p"].item())
        plain.append(stats.ttest_rel(aucs["a"], aucs["b"]).pvalue)
    assert np.sum(np.array(corrected) < 0.05) <= 3 < np.sum(np.array(plain) < 0.05)


def test_a_perfect_score_on_a_handful_is_not_proof():
    folds = pl.DataFrame({"sources": "a", "auc": np.ones(20), "sensitivity": 1.0, "balanced_accuracy": 0.9})
    assert protocol.summarise(folds, np.arange(12) < 6)["p_value"].item() > 1e-3


def test_the_classifier_is_a_scikit_learn_estimator():
    check_estimator(FusionClassifier(calibration_folds=2), on_skip=None)


def test_sources_pass_through_cross_validation():
    rng, y = np.random.default_rng(0), np.arange(150) % 3 == 0
    dosages = rng.binomial(2, 0.3 + 0.15 * y[:, None], (150, 12))
    clinical = pl.DataFrame({"age": rng.normal(size=150) + y, "job": rng.choice(list("abc"), 150)})
    folds, classifier = ShuffleSplit(2, test_size=0.4, random_state=0), FusionClassifier(calibration_folds=2)
    aucs = [
        cross_val_score(classifier, Sources(clinical=clinical, genotypes=g), y, cv=folds, scoring="roc_auc")
        for g in (dosages, Genotypes.from_dosages(dosages))
    ]
    assert aucs[0] == pytest.approx(aucs[1]) and aucs[0].mean() > 0.8
    with pytest.raises(InputError, match="one row for each person"):
        classifier.fit({"clinical": clinical, "genotypes": dosages[1:]}, y)
    with pytest.raises(InputError, match="fitted with genotypes"):
        classifier.fit({"clinical": clinical, "genotypes": dosages}, y).predict({"clinical": clinical})


@pytest.mark.parametrize("shift", [0.0, 0.5])
def test_probabilities_are_calibrated_on_new_people(shift):
    (blocks, y), (new, truth) = (three_sources(s, n, n // 5, (shift,) * 3) for s, n in ((0, 480), (1, 4000)))
    model = FusionClassifier(dict.fromkeys("abc", FunctionTransformer())).fit(blocks, y)
    risk = model.predict_proba(new)[:, 1]
    assert risk.mean() == pytest.approx(0.2, abs=0.02)
    if shift:
        assert calibration(truth, risk)["slope"] == pytest.approx(1, abs=0.25)
    else:
        assert risk.std() < 0.05
    rarer = model.predict_proba(new, prevalence=0.02)[:, 1]
    assert rarer / (1 - rarer) == pytest.approx(risk / (1 - risk) * (0.02 / 0.98) / (0.2 / 0.8))


class Nothing(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return np.zeros((len(X), 0))


def test_a_source_without_features_has_no_weight_and_an_auc_of_a_half():
    blocks, y = three_sources(0, 100, 40)
    folds = run(
        {"a": blocks["a"], "c": blocks["c"]}, y, 1, {"a": Nothing(), "c": FunctionTransformer()}
    ).folds
    assert folds.filter(sources="a")["auc"].to_list() == [0.5, 0.5]
    assert folds.filter(sources="a+c")["weight_a"].to_list() == [0, 0]
