"""The simulator's two kinds of trait."""

import numpy as np
import pytest
import snpcore


def test_a_quantitative_trait_is_the_liability_of_the_binary_one(cli, tmp_path):
    sizes = ["--samples", 2000, "--variants", 300, "--heritability", 0.3, "--missing", 0, "--seed", 8]
    assert cli("simulate", *sizes, "--trait-kind", "quantitative", "--out", tmp_path / "q")[0] == 0
    cohort = snpcore.read(tmp_path / "q")
    binary = snpcore.simulate(2000, 300, heritability=0.3, missing=0, seed=8)
    assert (cohort.trait.upper == binary.cohort.trait.upper).all()
    causal = cohort.variants["variant_id"].is_in(binary.truth["variant_id"].implode()).to_numpy()
    genetic = cohort.genotypes.take(causal).dosages() @ binary.truth["effect"].to_numpy()
    assert genetic.var() == pytest.approx(0.3, abs=0.001)
    assert np.var(cohort.trait.values - genetic) == pytest.approx(0.7, abs=0.06)


def test_sizes_that_do_not_fit_are_refused():
    with pytest.raises(snpcore.InputError, match="causal must be at most 5"):
        snpcore.simulate(variants=5)
