import numpy as np
import pytest
from scipy.optimize import minimize
from snpcore import InputError, random_search


@pytest.mark.parametrize("n", [1, 2, 6])
def test_it_finds_the_minimum_of_a_bowl(n):
    centre = np.arange(n) - 2.5
    found = random_search(lambda x: np.sum(np.arange(1, n + 1) * (x - centre) ** 2) + 7, np.zeros(n))
    assert found.converged and found.value == pytest.approx(7)
    np.testing.assert_allclose(found.x, centre, atol=1e-5)


def test_it_agrees_with_scipy_in_a_curved_valley():
    def valley(x):
        return (1 - x[0]) ** 2 + 5 * (x[1] - x[0] ** 2) ** 2

    np.testing.assert_allclose(random_search(valley, [-1, 2]).x, minimize(valley, [-1, 2]).x, atol=1e-4)


def test_the_step_halves_after_each_run_of_failures_and_ends_below_the_tolerance():
    tried = []
    found = random_search(lambda x: tried.append(x) or 0.0, [3, 4], step=2, tolerance=0.3, patience=3)
    np.testing.assert_allclose(
        np.linalg.norm(np.array(tried[1:]) - [3, 4], axis=1), np.repeat([2, 1, 0.5, 0.25], 3)
    )
    assert found.x.tolist() == [3, 4] and found.evaluations == len(tried) == 13


def test_a_success_moves_the_point_and_resets_the_count():
    tried, values = [], iter([5, 6, 4, 6, 6])
    found = random_search(lambda x: tried.append(x) or next(values), [0, 0], tolerance=2, patience=2)
    assert found.value == 4 and found.evaluations == 5 and (found.x == tried[2]).all()
    assert np.linalg.norm(tried[4] - tried[2]) == pytest.approx(1)


def test_seeds_limits_and_nan():
    def bowl(x):
        return np.nan if x[0] < 0.5 else (x[0] - 2) ** 2 + x[1] ** 2

    first, again, other = (random_search(bowl, [0, 0], seed=seed) for seed in (1, 1, 2))
    assert (first.x == again.x).all() and (first.x != other.x).any() and first.value < 1e-9
    endless = random_search(lambda x: x[0], [0], max_evaluations=50)
    assert not endless.converged and endless.evaluations == 50


@pytest.mark.parametrize(
    "options", [{"start": []}, {"start": [np.nan]}, {"step": 0}, {"tolerance": 0}, {"patience": 0}]
)
def test_bad_arguments(options):
    with pytest.raises(InputError):
        random_search(np.sum, **{"start": [1], **options})
