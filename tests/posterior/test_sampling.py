"""The sampler against the posterior worked out in full, and against planted truths."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import snpcore
from snpcore import _core
from snpcore.base import checkpoints, compute
from snpcore.data.products import Dense, Standardized
from snpcore.data.traits import Quantitative
from snpcore.posterior import sampling
from snpcore.posterior.sampling import Task, fit_posteriors

from tests.oracles import linked_dosages

ODDS, VARIANCES = np.array([0.2, 0.1, 0.05, 0.02, 0.01]), np.array([1.0, 4, 10, 30, 90])


def exact_posterior(z, r, spread):
    """Each effect's mean and its chance of not being zero, from every assignment of components."""
    logs, means, present = [], [], []
    for choice in itertools.product(range(6), repeat=len(z)):
        variance = np.append(0, VARIANCES)[list(choice)] * spread
        widened = np.eye(len(z)) + r * variance
        means.append(variance * np.linalg.solve(widened, z))
        prior = np.log(np.append(1, ODDS)[list(choice)]).sum()
        logs.append(prior - 0.5 * np.linalg.slogdet(widened)[1] + 0.5 * z @ means[-1])
        present.append(variance > 0)
    chances = np.exp(logs - np.logaddexp.reduce(logs))
    return chances @ np.array(means), chances @ np.array(present)


@pytest.fixture(scope="module")
def block():
    """Five variants in strong LD, with missing calls, and a trait whose noise is 1."""
    rng = np.random.default_rng(0)
    calls = np.tile(rng.binomial(2, 0.4, (400, 1)), 5)
    calls = np.where(
        rng.random(calls.shape) < [0, 0.02, 0.1, 0.4, 1], rng.binomial(2, 0.4, calls.shape), calls
    )
    calls[rng.random(calls.shape) < 0.01] = -1
    x = Standardized.unit(snpcore.Genotypes.from_dosages(calls))
    rows = x.transposed().astype(float)
    y = 0.25 * rows[1] - 0.15 * rows[4] + rng.normal(size=400)
    z, r, spread = rows @ y / 20, rows @ rows.T / 400, np.array([1, 0.5, 1, 2, 1], np.float32)
    return SimpleNamespace(x=x, y=y, z=z, r=r, spread=spread, exact=exact_posterior(z, r, spread))


def test_a_regions_draws_have_the_exact_posterior(block):
    z, r = block.z.astype(np.float32), block.r.astype(np.float32)
    draws = _core.sample_region(z, r, block.spread, (ODDS, VARIANCES), 60_000, 1)
    assert draws.mean(axis=0) == pytest.approx(block.exact[0], abs=0.06)
    assert np.mean(draws != 0, axis=0) == pytest.approx(block.exact[1], abs=0.012)


@pytest.mark.parametrize("packed, width", [(True, 15), (True, 2), (False, 15)])
def test_passes_have_the_exact_posterior(block, packed, width):
    chains, x = 200, block.x if packed else Dense(block.x.transposed(), block.x.center, block.x.scale)
    ones, rng = np.ones((chains, 5), np.float32), np.random.default_rng(0)
    weights, band = np.ones((chains, 400), np.float32), x.band(width)
    given = SimpleNamespace(
        weights=weights, norms=20 * ones, inclusion=ones, band=band, spread=block.spread, sweeps=2
    )
    residuals = np.tile(block.y.astype(np.float32), (chains, 1))
    state = SimpleNamespace(effects=0 * ones, components=np.zeros((chains, 5), np.uint8), residuals=residuals)
    means, total = np.zeros((chains, 10), np.float32), 0
    for number in range(220):
        settings = [(ODDS, VARIANCES / 400, 1.0, int(seed)) for seed in rng.integers(1 << 62, size=chains)]
        _core.gibbs_pass(x.design, given, state, settings, int(rng.integers(width + 1)), means)
        total += (number >= 20) * means[:, :5].mean(axis=0) * 20 / 200
    assert total == pytest.approx(block.exact[0], abs=0.08)
    assert residuals[0] == pytest.approx(block.y - state.effects[0] @ x.transposed(), abs=1e-3)


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(1)
    x = Standardized.unit(snpcore.Genotypes.from_dosages(linked_dosages(rng, 1500, 1500, 0.01)))
    genetic = x.dot(rng.normal(size=(1500, 1)) * (rng.random((1500, 1)) < 0.1))[:, 0]
    trait = Quantitative(100 + 7 * (genetic / genetic.std() + rng.normal(size=1500)))
    masks = [np.ones(1500, bool), np.arange(1500) % 5 > 0, np.arange(1500) % 4 == 0]
    tasks = [
        Task(trait.null_model(np.ones((1500, 1)), mask), np.ones(1500), key) for key, mask in enumerate(masks)
    ]
    return SimpleNamespace(x=x, group=np.arange(1500) // 150, tasks=tasks, genetic=genetic, trait=trait)


def fit(problem, tasks, **more):
    with compute.serial_blas():
        return fit_posteriors(problem.x, problem.group, None, tasks, 1, **more)


def test_heritability_and_the_scores_of_left_out_people(problem):
    whole, fold, quarter = fit(problem, problem.tasks)
    assert whole.h2 == pytest.approx(0.5, abs=0.06) and whole.h2_interval[0] < 0.5 < whole.h2_interval[1]
    y, held = problem.trait.values, ~problem.tasks[1].null.people
    assert np.polyfit(fold.score[held], y[held], 1)[0] == pytest.approx(1, abs=0.25)
    assert np.corrcoef(quarter.score, problem.genetic)[0, 1] > 0.5
    # A person's own noise is in their fitted value, and not in the one that leaves them out.
    noise = y - 7 * problem.genetic / problem.genetic.std()
    assert (
        np.corrcoef(whole.score, noise)[0, 1]
        > 0.12
        > 0.05
        > abs(np.corrcoef(whole.unseen_score, noise)[0, 1])
    )


def test_neither_threads_nor_company_change_a_fit(problem):
    with compute.limits(1):
        (alone,) = fit(problem, problem.tasks[1:2])
    with compute.limits(3):
        assert np.array_equal(fit(problem, problem.tasks)[1].effects, alone.effects)


def test_a_barred_variant_has_no_effect(problem):
    inclusion = np.arange(1500) % 2
    (found,) = fit(problem, [Task(problem.tasks[0].null, inclusion)])
    assert not found.effects[inclusion == 0].any() and found.effects[inclusion == 1].any()


def test_a_killed_sampler_continues_from_its_last_pass(problem, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "PASSES", (12, 12))

    class Dying(checkpoints.Checkpoints):
        def progress(self, name, state):
            if state.passes == 7:
                self.keep(name, state)
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(problem, problem.tasks[:2], checkpoints=Dying(tmp_path, lambda: "key"))
    kept = checkpoints.Checkpoints(tmp_path, lambda: "key")
    resumed, whole = fit(problem, problem.tasks[:2], checkpoints=kept), fit(problem, problem.tasks[:2])
    assert kept.resumed == ["sampler"]
    assert all(
        np.array_equal(a.effects, b.effects) and a.h2 == b.h2 for a, b in zip(resumed, whole, strict=True)
    )
