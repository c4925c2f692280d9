"""Score tests, their tails and the mixed model, each against plain algebra or an exact law."""

from dataclasses import replace

import numpy as np
import pytest
import snpcore
from scipy import optimize, special, stats
from snpcore.association import responses, tests
from snpcore.data.layout import MAX_GROUPS
from snpcore.data.products import Standardized
from snpcore.data.traits import Binary, Quantitative
from snpcore.posterior.sampling import Task, fit_posteriors


def plainly(calls, trait, *covariates):
    """The tests of each variant against the plain residual, and what turns an effect into an allele's."""
    x, n = Standardized.unit(snpcore.Genotypes.from_dosages(calls)), len(trait)
    null = trait.null_model(np.column_stack([np.ones(n), *covariates]), trait.known)
    ones = np.ones(MAX_GROUPS + 1)
    plain = responses.Responses(null, np.outer(null.residual, ones), null.dispersion * ones, ones)
    return tests.test_variants(x, np.zeros(x.shape[1], int), [plain])[0], x.scale


def firth(columns, y):
    def loss(beta):
        linear = columns @ beta
        weight = special.expit(linear) * special.expit(-linear)
        information = columns.T * weight @ columns
        return np.sum(np.logaddexp(0, linear) - y * linear) - 0.5 * np.linalg.slogdet(information)[1]

    beta = optimize.minimize(loss, np.zeros(columns.shape[1]), method="Nelder-Mead", tol=1e-9).x
    risk = special.expit(columns @ beta)
    return beta[-1], np.sqrt(np.linalg.inv(columns.T * (risk * (1 - risk)) @ columns)[-1, -1])


def test_a_measurements_effects_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    calls, age = rng.binomial(2, 0.3, (700, 12)), rng.normal(size=700)
    y = 3 * calls[:, 0] + calls[:, 1] + 2 * age + 4 * rng.normal(size=700)
    y[::9] = np.nan
    (found, scale), known = plainly(calls, Quantitative(y), age), ~np.isnan(y)
    for variant in range(12):
        columns = np.column_stack([np.ones(700), age, calls[:, variant]])[known]
        beta, (squares,), *_ = np.linalg.lstsq(columns, y[known])
        se = np.sqrt(squares / (known.sum() - 3) * np.linalg.inv(columns.T @ columns)[2, 2])
        assert found.effect[variant] * scale[variant] == pytest.approx(beta[2], abs=2e-3)
        assert found.se[variant] * scale[variant] == pytest.approx(se, rel=0.006)
        assert found.z[variant] == pytest.approx(beta[2] / se, rel=0.06, abs=0.01)


@pytest.mark.parametrize("carriers, ill", [(80, 12), (30, 9), (6, 6), (1500, 8)])
def test_a_status_gets_firths_effect(carriers, ill):
    calls, y = (np.arange(3000) < carriers).astype(int), np.zeros(3000)
    y[:ill] = y[-50:] = 1
    found, scale = plainly(calls[:, None], Binary(y))
    beta, se = firth(np.column_stack([np.ones(3000), calls]), y)
    assert (found.effect * scale)[0] == pytest.approx(beta, rel=0.01)
    assert (found.se * scale)[0] == pytest.approx(se, rel=0.01)


@pytest.mark.parametrize("ill", [6, 9, 14])
def test_the_saddlepoint_follows_the_exact_tail_of_rare_cases(ill):
    """The cases among carriers are hypergeometric, and the tail is its mid-p. The normal one is too small."""
    calls, y = (np.arange(20_000) < 100).astype(int), np.zeros(20_000)
    y[:ill] = y[ill - 300 :] = 1
    found, _ = plainly(calls[:, None], Binary(y))
    exact = stats.hypergeom.sf([ill - 1, ill], 20_000, 300, 100).mean()
    assert special.ndtr(-found.z[0]) == pytest.approx(exact, rel=0.3)
    assert special.ndtr(-found.raw_z[0]) < exact / 10


def test_rare_variants_have_no_excess_of_small_p_in_a_skewed_trait():
    rng = np.random.default_rng(1)
    calls = (rng.random((500, 40_000), np.float32) < 0.025).astype(np.int8)
    found, _ = plainly(calls, Quantitative(rng.lognormal(size=500)))
    assert np.sum(np.abs(found.raw_z) > 3.9) > 40 and np.sum(np.abs(found.z) > 3.9) <= 8
    assert 8 < np.sum(np.abs(found.z) > 3.0) < 130


def test_a_variant_that_a_covariate_explains_has_no_test():
    rng = np.random.default_rng(2)
    calls = rng.binomial(2, 0.3, (300, 3))
    found, _ = plainly(calls, Quantitative(rng.normal(size=300)), 1.0 * calls[:, 1])
    assert np.isnan(found.z).tolist() == [False, True, False]


def test_the_mixed_model_equals_dense_algebra():
    rng, family = np.random.default_rng(0), np.arange(400) // 4
    x = Standardized.unit(snpcore.simulate(400, 1500, family_size=4, spacing_bp=10**6).cohort.genotypes)
    rows, group = x.transposed().astype(float), np.arange(1500) // 300
    y = (
        rng.normal(size=1500) @ rows / 40
        + 0.6 * rows[7]
        + rng.normal(size=100)[family]
        + rng.normal(size=400)
    )
    null = Quantitative(y).null_model(np.ones((400, 1)), np.ones(400, bool))
    (posterior,) = fit_posteriors(x, group, family, [Task(null, np.ones(1500))], 1)
    assert 0.3 < posterior.family_ratio < 3
    posterior = replace(posterior, small_variance=0.7 * posterior.noise, large_doubt=0.0)
    found = responses.among_relatives(null, posterior, x, group, family, np.arange(5))
    free = np.linalg.svd(np.ones((400, 1)))[0][:, 1:]
    for own in (0, 3):
        others = rows[group != own]
        v = (
            np.eye(400)
            + 0.7 * others.T @ others / 1500
            + posterior.family_ratio * (family[:, None] == family)
        )
        inverse = free @ np.linalg.solve(free.T @ v @ free, free.T)
        exact = inverse @ (y - posterior.unit * posterior.large[group != own] @ others)
        assert np.linalg.norm(found.values[:, own] - exact) < 0.02 * np.linalg.norm(exact)
        ratio = np.sum(rows[group == own] @ inverse * rows[group == own]) / np.sum(rows[group == own] ** 2)
        assert found.information[own] == pytest.approx(ratio, rel=0.04)
