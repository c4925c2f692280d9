import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator
from snpcore import InputError
from snpcore.jobs.fusion import mkl
from snpcore.jobs.fusion.mkl import GroupLassoMKL

from tests.jobs.fusion.oracles import group_lasso_by_slsqp, mkl_by_slsqp, unit_kernels


def sources(seed, n=120, widths=(6, 20, 10), shifts=(0.7, 0.3, 0.0), cases=0.5):
    """Blocks whose columns are each higher in cases by the block's shift."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) < cases * n
    return [rng.normal(size=(n, k)) + shift * y[:, None] for k, shift in zip(widths, shifts, strict=True)], y


@pytest.mark.parametrize("p", [1, 1.3, 2, 4])
@pytest.mark.parametrize("C", [0.1, 1, 10, "auto"])
@pytest.mark.parametrize("seed", range(2))
def test_reaches_the_optimum_of_a_general_solver(seed, C, p):
    blocks, y = sources(seed)
    model, kernels = GroupLassoMKL(C=C, p=p).fit(blocks, y), unit_kernels(blocks)
    if C == "auto":
        kernels, C = np.array([*kernels, np.sqrt(np.log(len(y)) / 4) * np.eye(len(y))]), 1e8
    weights, optimum = mkl_by_slsqp(kernels, y, C, p)
    assert model.objective_ == pytest.approx(optimum, rel=1e-4)
    assert model.objective_ - model.gap_ <= optimum * (1 + 1e-6)
    assert model.kernel_weights_ == pytest.approx(weights[:3], abs=0.02)


def test_its_coefficients_minimise_the_primal_group_lasso():
    blocks, y = sources(5, n=40, widths=(3, 4, 2))
    model = GroupLassoMKL(C=0.5, normalize=False, tol=1e-6).fit(blocks, y)
    hinge = np.maximum(1 - np.where(y, 1, -1) * model.decision_function(blocks), 0).sum()
    norms = [np.linalg.norm(part) for part in np.split(model.coef_[0], [3, 7])]
    assert sum(norms) ** 2 / 2 + 0.5 * hinge == pytest.approx(group_lasso_by_slsqp(blocks, y, 0.5), rel=1e-4)


@pytest.mark.parametrize(("n", "noise_width"), [(120, 40), (200, 10), (200, 100), (700, 50)])
def test_a_noise_source_gets_almost_no_weight(n, noise_width):
    weights = [
        GroupLassoMKL().fit(*sources(seed, n, (6, 20, noise_width), (0.7, 0.4, 0))).weights_
        for seed in range(6)
    ]
    mean = np.mean(weights, axis=0)
    assert mean[2] < 0.05 and mean[:2].min() > 0.25


def test_is_one_linear_svm_on_the_weighted_blocks():
    (blocks, y), (new, _) = sources(1), sources(2)
    model = GroupLassoMKL(C=1.0, normalize=False).fit(blocks, y)
    factors = np.repeat(np.sqrt(model.kernel_weights_), [6, 20, 10])
    svm = SVC(kernel="linear", tol=1e-6).fit(np.hstack(blocks) * factors, y)
    assert model.decision_function(new) == pytest.approx(
        svm.decision_function(np.hstack(new) * factors), abs=1e-3
    )


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_large_cohorts_get_the_same_model_without_kernel_matrices(monkeypatch, class_weight):
    blocks, y = sources(3, n=300, cases=0.15)
    with_kernels = GroupLassoMKL(class_weight=class_weight).fit(blocks, y)
    monkeypatch.setattr(mkl, "MOST_PEOPLE_FOR_LINEAR_KERNELS", 10)
    monkeypatch.setattr(mkl, "MOST_PEOPLE_FOR_KERNELS", 10)
    without = GroupLassoMKL(class_weight=class_weight).fit(blocks, y)
    assert without.objective_ == pytest.approx(with_kernels.objective_, rel=2e-4)
    assert without.decision_function(blocks) == pytest.approx(
        with_kernels.decision_function(blocks), abs=0.01
    )
    with pytest.raises(InputError, match="too many for kernel matrices"):
        GroupLassoMKL(C=1.0).fit(blocks, y)


def test_every_form_of_input_gives_one_model():
    (blocks, y), (new, _) = sources(1), sources(2)
    expected = GroupLassoMKL().fit(blocks, y).decision_function(new)
    named = GroupLassoMKL().fit(dict(zip("abc", blocks, strict=True)), y)
    assert named.decision_function(dict(zip("cba", new[::-1], strict=True))) == pytest.approx(expected)
    order = np.random.default_rng(0).permutation(36)
    grouped = GroupLassoMKL(np.repeat(list("abc"), [6, 20, 10])[order]).fit(np.hstack(blocks)[:, order], y)
    assert grouped.decision_function(np.hstack(new)[:, order]) == pytest.approx(expected, abs=5e-3)
    assert np.hstack(new)[:, order] @ grouped.coef_[0] + grouped.intercept_ == pytest.approx(
        expected, abs=5e-3
    )
    kernels = GroupLassoMKL(kernel="precomputed").fit([block @ block.T for block in blocks], y)
    against = [rows @ block.T for rows, block in zip(new, blocks, strict=True)]
    assert kernels.decision_function(against) == pytest.approx(expected, abs=5e-3)


def test_the_units_of_a_source_do_not_matter():
    blocks, y = sources(4)
    moved = [blocks[0] * 1e4 + 1e7, blocks[1] * 1e-4, blocks[2] - 50]
    plain, other = GroupLassoMKL().fit(blocks, y), GroupLassoMKL().fit(moved, y)
    assert other.decision_function(moved) == pytest.approx(plain.decision_function(blocks), abs=5e-3)


def test_an_rbf_kernel_finds_a_ring():
    rng = np.random.default_rng(0)
    ring, noise = rng.normal(size=(2, 400, 2))
    y = np.hypot(*ring.T) > 1.2
    model = GroupLassoMKL(kernel=["rbf", "linear"], C=10.0).fit([ring[:200], noise[:200]], y[:200])
    assert model.weights_[0] > 0.95 and model.score([ring[200:], noise[200:]], y[200:]) > 0.93
    alone = GroupLassoMKL(kernel="rbf", C=1.0, normalize=False).fit(ring, y)
    kernel = rbf_kernel(ring, gamma=1 / ring.var(axis=0).sum())
    expected = SVC(kernel="precomputed", tol=1e-6).fit(kernel, y).decision_function(kernel)
    assert alone.decision_function(ring) == pytest.approx(expected, abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("C", [1.0, "auto"])
def test_constant_sources_are_harmless(C):
    blocks, y = sources(0)
    flat = np.full((len(y), 3), 0.1)
    assert GroupLassoMKL(C=C).fit([blocks[0], flat], y).weights_[1] < 1e-3
    assert np.ptp(GroupLassoMKL(C=C).fit([flat, flat], y).decision_function([flat, flat])) == 0


@pytest.mark.filterwarnings("error")
def test_settles_on_random_problems():
    rng = np.random.default_rng(0)
    for seed in range(60):
        shape = (rng.integers(6, 90), rng.integers(1, 60, 3), rng.choice([0, 0, 0.3, 1, 5], 3))
        model = GroupLassoMKL(class_weight="balanced").fit(
            *sources(seed, *shape, cases=rng.uniform(0.2, 0.5))
        )
        assert model.gap_ <= 1e-4 * model.objective_ and model.weights_.sum() == pytest.approx(1)


def test_warns_when_stopped_early():
    with pytest.warns(ConvergenceWarning):
        GroupLassoMKL(max_iter=2).fit(*sources(0))


@pytest.mark.parametrize(
    "settings",
    [{"C": 0}, {"C": "big"}, {"p": 0.5}, {"kernel": "poly"}, {"kernel": "precomputed"}, {"max_iter": 0}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        GroupLassoMKL(**settings).fit(*sources(0))


def test_is_a_scikit_learn_estimator():
    check_estimator(GroupLassoMKL(), on_skip=None)
    blocks, y = sources(0)
    search = GridSearchCV(
        GroupLassoMKL(np.repeat([0, 1, 2], [6, 20, 10])), {"p": [1, 2]}, scoring="roc_auc", cv=2
    )
    assert search.fit(np.hstack(blocks), y).best_score_ > 0.85
