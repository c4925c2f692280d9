import numpy as np
import pytest
import snpcore
from snpcore.data.layout import Layout
from snpcore.data.products import Standardized
from snpcore.structure.ancestry import find_ancestry
from snpcore.structure.relatives import Pairs

from tests.oracles import populations


def ancestry_of(calls, pairs=None, spacing=10**5):
    p, placed = calls.shape[1], np.ones(calls.shape[1], bool)
    layout = Layout(np.zeros(p, int), np.arange(1, p + 1) * spacing, placed, placed)
    return find_ancestry(
        Standardized.unit(snpcore.Genotypes.from_dosages(calls)), layout, pairs or Pairs.none()
    )


@pytest.mark.parametrize("groups, n, p", [(1, 800, 2000), (2, 500, 1500), (4, 600, 2500), (30, 1500, 2500)])
def test_there_is_one_component_fewer_than_populations(groups, n, p):
    calls, group = populations(np.random.default_rng(groups), n, p, groups, 0.06)
    found = ancestry_of(calls)
    assert found.components.shape[1] == groups - 1 and found.checked and not found.related
    columns = np.column_stack([np.ones(n), found.components])
    first = 1.0 * (group == 0)
    assert np.sum((first - columns @ np.linalg.lstsq(columns, first)[0]) ** 2) < 0.15 * first.sum()


@pytest.mark.parametrize("length", [40, 300])
def test_an_inversion_is_no_component(length):
    rng = np.random.default_rng(length)
    calls, inverted = rng.binomial(2, rng.uniform(0.1, 0.5, 3000), (900, 3000)), rng.random((2, 900, 1)) < 0.4
    calls[:, 500 : 500 + length] = np.sum(
        rng.random((2, 900, length)) < np.where(inverted, 0.9, 0.15), axis=0
    )
    assert ancestry_of(calls).components.shape[1] == 0


def test_blocks_of_ld_are_no_components():
    assert (
        ancestry_of(snpcore.simulate(700, 6000, spacing_bp=800).cohort.genotypes.dosages()).components.size
        == 0
    )


def test_sibships_call_for_the_mixed_model_and_not_for_components():
    calls = snpcore.simulate(600, 4000, family_size=4, spacing_bp=10**6).cohort.genotypes.dosages()
    a, b = np.nonzero(np.triu(np.arange(600)[:, None] // 4 == np.arange(600) // 4, 1))
    found = ancestry_of(calls, Pairs(a, b, a, np.full(len(a), 0.25)))
    assert found.related and found.components.size == 0


def test_one_short_region_says_nothing_of_ancestry():
    found = ancestry_of(populations(np.random.default_rng(0), 400, 900, 2, 0.1)[0], spacing=500)
    assert not found.checked and found.components.size == 0
