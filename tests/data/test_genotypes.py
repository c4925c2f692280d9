import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from snpcore import Genotypes, InputError, _core


def imputed(n, p, seed=0):
    """Dosages in whole steps of 1/127, with some missing."""
    rng = np.random.default_rng(seed)
    values = (rng.integers(0, 255, (n, p)) / 127).astype(np.float32)
    values[rng.random((n, p)) < 0.1] = np.nan
    return values


def nearest(values):
    return np.where(np.isnan(values), -1, np.rint(values)).astype(np.int8)


@pytest.mark.parametrize("n", [2, 31, 64, 257, 700])
def test_dosages_keep_their_values_and_give_the_nearest_calls(n):
    values = imputed(n, 9, n)
    genotypes = Genotypes.from_dosages(values)
    assert genotypes.has_dosages
    assert_allclose(genotypes.in_memory().dosages(), values, atol=1e-6)
    guesses = genotypes.best_guess().in_memory()
    assert not guesses.has_dosages
    assert_array_equal(guesses.dosages(), nearest(values))
    assert_array_equal(genotypes.counts()[:, 3], np.isnan(values).sum(axis=0))
    strict = np.where(np.abs(values - np.rint(values)) <= 0.2, nearest(values), -1)
    assert_array_equal(genotypes.best_guess(0.2).dosages(), strict)


def test_moments_are_those_of_the_called_samples():
    values = imputed(90, 6)
    values[:, 2] = np.rint(values[:, 2] / 1.5)
    values[:, 4] = np.nan
    moments = Genotypes.from_dosages(values).moments()
    some = [0, 1, 3, 5]
    mean, variance = np.nanmean(values[:, some], axis=0), np.nanvar(values[:, some], axis=0)
    assert_array_equal(moments.called, np.isfinite(values).sum(axis=0))
    assert_allclose(moments.mean[some], mean, rtol=1e-5)
    assert_allclose(moments.info[some], variance / (mean * (1 - mean / 2)), rtol=1e-5)
    assert moments.info[2] == 1 and np.isnan(moments.mean[4])
    calls = Genotypes.from_dosages(nearest(values[:, some])).moments()
    assert_allclose(calls.variance, np.nanvar(np.rint(values[:, some]), axis=0), rtol=1e-5)
    assert (calls.info == 1).all()


@pytest.mark.parametrize("seed", range(12))
def test_any_chain_of_views_reads_as_its_array_does(tmp_path, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(40, 200))
    soft, hard = imputed(n, 20, seed), np.rint(imputed(n, 15, seed + 1))
    Genotypes.from_dosages(soft).store.dosage_bytes().tofile(tmp_path / "bytes")
    with open(tmp_path / "bed", "wb") as file:
        Genotypes.from_dosages(hard).write_bed(file)
    bytewise = Genotypes(_core.Store.open_dosage_bytes(tmp_path / "bytes", n))
    men = rng.random(n) < 0.5
    view = Genotypes.concat([Genotypes.open_bed(tmp_path / "bed", n, 15), bytewise, bytewise.doubled(men)])
    values = np.hstack([hard, soft, np.minimum(soft * (1 + men[:, None]), 2)])
    for step in rng.integers(0, 4, 5):
        if step == 0:
            keep = rng.random(len(values)) < rng.choice([0.7, 0.98])
            view, values = view.take(samples=keep), values[keep]
        elif step == 1:
            order = rng.integers(-1, len(values), len(values) + 3)
            view, values = view.with_samples(order), np.where(order[:, None] < 0, np.nan, values[order])
        elif step == 2:
            index = rng.integers(0, values.shape[1], 40)
            view, values = view.take(index), values[:, index]
        else:
            view = Genotypes.concat([view.take(slice(7, None)), view.take(slice(2, 11))])
            values = np.hstack([values[:, 7:], values[:, 2:11]])
    for copy in (view, pickle.loads(pickle.dumps(view)), pickle.loads(pickle.dumps(view.in_memory()))):
        assert_allclose(copy.dosages(), values, atol=1e-6)
        assert_array_equal(copy.best_guess().dosages(), nearest(values))


def test_a_block_of_dosages_takes_about_64_mb():
    genotypes = Genotypes.from_dosages(imputed(20_000, 1)).take(np.zeros(10_000, int))
    assert 60e6 < genotypes.blocks()[0].stop * 20_000 < 68e6


@pytest.mark.parametrize("bad", [2.2, -0.4, np.inf])
def test_a_number_that_is_no_dosage_is_refused(bad):
    with pytest.raises(InputError, match="from 0 to 2"):
        Genotypes.from_dosages([[0.5, bad]])
