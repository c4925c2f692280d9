import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as peer
from snpcore import InputError
from snpcore.base import metrics
from snpcore.base.stats import benjamini_hochberg
from snpcore.data.covariates import Encoder
from snpcore.data.folds import family_folds, held_out_share


@pytest.mark.parametrize("seed", range(5))
def test_measures_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(200) < 0.3
    score = (y + rng.normal(size=200)).round(1)
    assert metrics.auc(y, score) == pytest.approx(peer.roc_auc_score(y, score))
    assert np.allclose(metrics.roc(y, score)[:2], peer.roc_curve(y, score, drop_intermediate=False)[:2])
    summary = metrics.Confusion.of(y, score > 0.5).summary()
    assert summary["mcc_ci"][0] < summary["mcc"] == pytest.approx(peer.matthews_corrcoef(y, score > 0.5))
    assert summary["dor"] == pytest.approx(
        stats.fisher_exact(peer.confusion_matrix(y, score > 0.5)).statistic
    )
    p = rng.random(50) ** 3
    assert benjamini_hochberg(p) == pytest.approx(stats.false_discovery_control(p))


def test_intervals_cover_the_truth():
    rng, y, covered = np.random.default_rng(0), np.arange(300) < 100, []
    true_dor = (stats.norm.cdf(0.5) / stats.norm.cdf(-0.5)) ** 2
    for _ in range(400):
        score = y + rng.normal(size=300)
        low, high = metrics.auc_interval(
            metrics.auc(y, score), metrics.standard_error(metrics.auc_influence(y, score)), 100, 200
        )
        dor = metrics.Confusion.of(y, score > 0.5).summary()["dor_ci"]
        covered.append([low < stats.norm.cdf(2**-0.5) < high, dor[0] < true_dor < dor[1]])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_families_whole_and_classes_even(seed):
    rng = np.random.default_rng(seed)
    y, families = rng.random(500) < 0.2, rng.integers(300, size=500)
    fold, held = family_folds(y, families, 5, rng), held_out_share(y, families, 0.4, rng)
    assert pl.DataFrame({"family": families, "fold": fold, "held": held}).n_unique() == len(set(families))
    for side in (y, ~y):
        assert np.ptp(np.bincount(fold[side])) <= 2 and abs(held[side].sum() - 0.4 * side.sum()) <= 2


def test_covariates_are_encoded_and_the_useless_ones_named(caplog):
    age = [30.0, None, 50.0, 41.0, 62.0, 35.0] * 5
    frame = pl.DataFrame({"age": age, "site": ["1", "B", "b", None, "2", "b"] * 5, "one": 1.0})
    encoder = Encoder.fit(frame.with_columns(months=12 * pl.col("age")))
    assert list(map(str, encoder.terms)) == ["age", "site=1", "site=2"]
    assert "one is left out" in caplog.text and "months is left out" in caplog.text
    new = encoder.transform(pl.DataFrame({"AGE": [50.0, None], "site": [1.0, 2.0]}))
    assert new == pytest.approx(np.array([[encoder.transform(frame)[2, 0], 2, -0.5], [0, -0.5, 2]]))
    with pytest.raises(InputError, match="was a number"):
        encoder.transform(pl.DataFrame({"age": ["old"]}))
