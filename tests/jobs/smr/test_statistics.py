from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import snpcore
from scipy import stats
from scipy.special import log_ndtr
from snpcore.jobs.smr.heidi import log_p_of_z, log_tail

from tests.jobs.smr.oracles import assert_same, naive_smr, naive_tail, simulate


def analysed(study, folder, **options):
    study.write(folder / "s")
    return snpcore.smr(folder / "s.ma", folder / "s", folder / "s", **options).table


@pytest.mark.parametrize(
    ("shape", "method"),
    [({"seed": 1}, 1), ({"seed": 2, "missing": 0.05}, 1), ({"seed": 3}, 0), ({"seed": 4, "people": 30}, 1)],
)
def test_agrees_with_a_plain_loop(tmp_path, shape, method):
    study = simulate(**shape)
    ours, theirs = analysed(study, tmp_path, heidi_mtd=method), naive_smr(study, method)
    assert ours.select("probeID", "topSNP").equals(theirs.select("probeID", "topSNP"))
    assert_same(ours, theirs)


def test_heidi_holds_its_level_and_finds_linkage(tmp_path):
    shared, linked = (
        analysed(simulate(n_blocks=400, n_probes=400, block=60, reach=0, shared=share), tmp_path)["p_HEIDI"]
        for share in (1, 0)
    )
    assert 0.02 < (shared < 0.05).mean() < 0.09
    assert (linked < 0.05).mean() > 0.7


def test_smr_holds_its_level_where_the_trait_has_no_signal(tmp_path):
    study = simulate(n_blocks=400, n_probes=400, block=60, reach=0)
    noise = np.random.default_rng(1).normal(size=len(study.gwas_se)) * study.gwas_se
    table = analysed(replace(study, gwas_beta=noise), tmp_path)
    assert 0.02 < (table["p_SMR"] < 0.05).mean() < 0.08 and not table["significant"].any()


def test_heidi_still_rejects_when_effects_are_in_small_units(study, truth, tmp_path):
    small = replace(study, gwas_beta=study.gwas_beta / 1e4, gwas_se=study.gwas_se / 1e4)
    rejected = truth["p_HEIDI"] < 0.001
    assert rejected.sum() > 3 and (analysed(small, tmp_path).filter(rejected)["p_HEIDI"] < 0.01).all()
    assert (analysed(small, tmp_path, smr_arithmetic=True)["p_HEIDI"] > 0.5).all()


def test_the_tail_of_a_weighted_sum_of_chi_squares():
    weights, totals = np.array([2, 0.7, 0.3]), np.array([0.5, 3, 10, 60])
    rounded = np.exp(log_tail(totals, [weights] * 4, smr_arithmetic=True))
    np.testing.assert_allclose(rounded, [0.8845315, 0.3667502, 0.03757861, 6.471060e-8], rtol=1e-6)
    draws = np.random.default_rng(0).chisquare(1, (400_000, 3)) @ weights
    np.testing.assert_allclose(rounded[:3], (draws[:, None] > totals[:3]).mean(axis=0), rtol=0.04)
    equal = np.exp(log_tail(np.array([0, 5, 30]), [np.ones(5)] * 3))
    np.testing.assert_allclose(equal, stats.chi2.sf([0, 5, 30], 5), rtol=0.02)


@pytest.mark.parametrize("least", [-0.05, -1e-17, 0.01])
def test_the_tail_with_a_weight_near_or_below_zero(least):
    weights, totals = np.array([least, 0.2, 1, 4]), np.array([0.01, 1, 20, 900])
    np.testing.assert_allclose(
        np.exp(log_tail(totals, [weights] * 4)), [naive_tail(t, weights) for t in totals], rtol=1e-6
    )


@pytest.mark.parametrize("method", [0, 1])
def test_a_top_variant_with_one_allele_in_the_panel_has_no_heidi(study, truth, tmp_path, method):
    dosages, top = study.dosages.copy(), truth["topSNP"][0]
    dosages[study.variants["variant_id"].index_of(top)] = 0
    table = analysed(replace(study, dosages=dosages), tmp_path, heidi_mtd=method, diff_freq=1)
    assert (table["p_HEIDI"].is_null() == (truth["topSNP"] == top)).all()


def test_threads_do_not_change_the_result(tmp_path):
    study = simulate(n_blocks=30, n_probes=600, reach=0)
    assert analysed(study, tmp_path, threads=1).equals(analysed(study, tmp_path, threads=4))


def test_the_later_of_two_tied_variants_is_the_top_one(study, prefix):
    query = study.query().filter(Probe="probe0")
    tied = query.with_columns(
        b=pl.when(pl.int_range(pl.len()).is_in([3, 40])).then(100 * pl.col("SE").first()).otherwise("b"),
        SE=pl.col("SE").first(),
    )
    assert snpcore.smr(study.ma(), tied, heidi_off=True).table["topSNP"].to_list() == [query["SNP"][40]]


def test_the_log_of_p_is_scipys_however_far_out():
    z = np.r_[np.linspace(-45, 45, 901), 1e3]
    np.testing.assert_allclose(log_p_of_z(z), np.log(2) + log_ndtr(-abs(z)), rtol=1e-11, atol=1e-14)
