"""Products of standardised genotypes, against the unpacked matrix."""

import os
import subprocess
import sys

import numpy as np
import pytest
from snpcore import _core
from snpcore.data.genotypes import Genotypes
from snpcore.data.products import Standardized


def unit(imputed, least=0.02):
    """Genotypes, and their matrix with mean 0 and variance 1. The first variant is constant."""
    rng = np.random.default_rng(imputed)
    copies = rng.binomial(2, np.geomspace(least, 0.9, 300), (1500, 300)).astype(float)
    if imputed:
        copies = np.rint(np.clip(0.8 * copies + rng.exponential(0.1, copies.shape), 0, 2) * 127) / 127
    copies[:, 0] = 1
    copies[rng.random(copies.shape) < 0.02] = np.nan
    x = np.nan_to_num(copies - np.nanmean(copies, axis=0))
    return Genotypes.from_dosages(copies), x / np.maximum(x.std(axis=0), 1e-9)


def error(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2, axis=0) / np.mean(expected**2, axis=0)).max()


@pytest.mark.parametrize(("imputed", "least"), [(False, 0.02), (False, 0.0005), (True, 0.02)])
@pytest.mark.parametrize("k", [1, 5])
def test_single_precision_keeps_four_digits(imputed, least, k, small_blocks):
    small_blocks(128)
    (genotypes, dense), rng = unit(imputed, least), np.random.default_rng(k)
    x, sizes = Standardized.unit(genotypes), np.geomspace(1e-6, 1e6, k)
    a, w = rng.normal(3, size=(1500, k)) * sizes, rng.normal(size=(300, k)) * sizes
    assert x.transposed() == pytest.approx(dense.T, abs=1e-4)
    assert error(x.transposed_dot(a - a.mean(axis=0)), dense.T @ a) < 2e-4
    assert error(x.transposed_dot(a), dense.T @ a) < 4e-4
    assert error(x.dot(w), dense @ w) < 2e-4
    assert error(x.weighted_squares(a), dense.T**2 @ a) < 1e-5
    assert error(x.weighted_squares(a[:, 0]), dense.T**2 @ a[:, 0]) < 1e-5


def test_a_nan_in_one_column_stays_in_it():
    x = Standardized.unit(unit(False)[0])
    for product, rows in (x.transposed_dot, 1500), (x.dot, 300):
        factor = np.ones((rows, 2))
        factor[7, 1] = np.nan
        assert np.isnan(product(factor)).mean(axis=0).tolist() == [0, 1]


def test_the_band_is_that_of_the_gram_matrix():
    genotypes, dense = unit(False)
    band, gram = _core.ld_band(genotypes.store, 127), dense.T @ dense / 1500
    for d in range(127):
        assert band[:, d] == pytest.approx(np.pad(np.diagonal(gram, d + 1), (d + 1, 0)), abs=1e-6)


@pytest.mark.parametrize(("word", "said"), [("Scalar", "scalar\n"), ("sse", "InputError: SNPCORE_SIMD is")])
def test_the_instruction_set_can_be_capped(word, said):
    command = [sys.executable, "-c", "from snpcore import _core; print(_core.backend())"]
    done = subprocess.run(command, env=os.environ | {"SNPCORE_SIMD": word}, capture_output=True, text=True)
    assert said in done.stdout + done.stderr
