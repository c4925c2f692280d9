import numpy as np
import pytest
from scipy import optimize
from sklearn.svm import LinearSVC
from snpcore.data.products import Dense
from snpcore.data.traits import Binary, Quantitative
from snpcore.prediction import ensemble
from snpcore.prediction.ensemble import Ensemble


def ensemble_of(trait, values):
    x, n = Dense.unit(values), len(values)
    return Ensemble.of(x, trait.null_model(np.ones((n, 1)), np.ones(n, bool)), None, 1), x.values.T.astype(
        float
    )


@pytest.fixture
def converged(monkeypatch):
    monkeypatch.setattr(ensemble, "SETTLED", 1e-4)
    monkeypatch.setattr(ensemble, "MOST_REFITS", 2000)


@pytest.mark.parametrize("case_share, z", [(0.5, 2.0), (0.15, 3.0), (0.5, 0.5)])
def test_a_member_is_an_l1_svm(case_share, z, converged):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(800, 30))
    liability = values[:, :4].sum(axis=1) + rng.normal(size=800)
    y = liability > np.quantile(liability, 1 - case_share)
    members, x = ensemble_of(Binary(y.astype(float)), values)
    half, weights, cost = members.halves(2)[:, 0], members.fit(2, z)[:, 0], members.null.margins()[2]
    sign, score = 2.0 * y[half] - 1, x[half] @ weights

    def pull(intercept):
        return cost[half] * sign * np.maximum(1 - sign * (score + intercept), 0)

    penalty = z * np.linalg.norm(pull(optimize.brentq(lambda b: pull(b).sum(), -9, 9)))
    peer = LinearSVC(
        penalty="l1", C=0.5 / penalty, intercept_scaling=1000, tol=1e-7, max_iter=10**5, random_state=0
    )
    assert weights == pytest.approx(peer.fit(x[half], y[half], cost[half]).coef_[0], abs=5e-3)


def test_a_member_for_a_measurement_is_at_its_optimum(converged):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(600, 12))
    members, x = ensemble_of(Quantitative(values[:, :3].sum(axis=1) + 2 * rng.normal(size=600)), values)
    half, weights, (low, high, _) = members.halves(2)[:, 1], members.fit(2, 2.0)[:, 1], members.null.margins()

    def pull(intercept):
        fitted = (x @ weights + intercept)[half]
        return np.clip(fitted, low[half], high[half]) - fitted

    own = pull(optimize.brentq(lambda b: pull(b).sum(), -9, 9))
    z = x[half].T @ own / np.linalg.norm(own)
    assert weights[:3].all() and z[weights != 0] == pytest.approx(
        2 * np.sign(weights[weights != 0]), abs=0.02
    )
    assert np.all(np.abs(z[weights == 0]) <= 2.02)


def test_stability_tells_effects_from_noise():
    rng = np.random.default_rng(2)
    values = rng.binomial(2, 0.3, (1200, 20)).astype(float)
    members, _ = ensemble_of(Binary(1.0 * (values[:, 0] + rng.logistic(size=1200) > 0.6)), values)
    stability = members.stability()
    assert stability[0] == 1 and stability[1:].max() < 0.3
