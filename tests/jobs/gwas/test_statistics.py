"""Whole runs on what real studies have: rare cases, odd covariates, ancestry, relatives and selections."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.data.traits import Binary, Quantitative
from snpcore.jobs.gwas import fitting

from tests.oracles import cohort_of, populations


def strangers(seed, n, p):
    rng = np.random.default_rng(seed)
    return rng, populations(rng, n, p, 1, 0.01)[0]


def study_of(calls, values, spacing=400_000, covariates=None, **options):
    p = calls.shape[1]
    cohort = cohort_of(calls, (np.arange(p) * 12 // p + 1).astype(str), np.arange(1, p + 1) * spacing)
    cohort = cohort.with_trait((Binary if values.dtype == bool else Quantitative)(values.astype(float)))
    cohort = replace(cohort, covariates=None if covariates is None else pl.DataFrame(covariates))
    return cohort, snpcore.run(cohort, **{"folds": 0, **options})


def z_of(table):
    return (table["beta"] / table["se"]).to_numpy()


def test_rare_cases_get_the_odds_ratio_of_a_plain_fit():
    rng, calls = strangers(0, 2600, 720)
    calls[:, 301] = rng.binomial(2, 0.025, 2600)
    cohort, study = study_of(calls, rng.logistic(size=2600) < -4.2 + 2.5 * calls[:, 301])
    lead, plain = study.loci.row(0, named=True), snpcore.scan(cohort).row(301, named=True)
    assert lead["variant_id"] == "v301" and lead["beta"] == pytest.approx(plain["beta"], abs=0.15)
    assert lead["se"] == pytest.approx(plain["se"], rel=0.1) and lead["beta_low"] < 2.5 < lead["beta_high"]


@pytest.mark.parametrize("typo", [480, -3000, 1e9])
def test_one_far_covariate_value_costs_no_locus(typo):
    rng, calls = strangers(1, 1300, 1200)
    weight = rng.normal(75, 12, 1300)
    status = rng.logistic(size=1300) < 0.7 * (calls[:, ::400].sum(axis=1) - 2) + 0.06 * (weight - 75)
    weight[np.flatnonzero(~status)[3]] = typo
    _, study = study_of(calls, status, covariates={"weight": weight}, fdr=0.01)
    assert (
        set(study.loci["variant_id"]) == {"v0", "v400", "v800"} and 0.85 < study.metrics["lambda_gc"] < 1.15
    )


@pytest.mark.parametrize("seed, gap", [(0, 4.5), (1, 5.5), (2, 3.5)])
def test_a_covariate_that_nearly_separates_gives_no_locus(seed, gap):
    rng, calls = strangers(seed, 1700, 360)
    status = rng.random(1700) < 0.4
    assert study_of(calls, status, covariates={"hba1c": gap * status + rng.normal(size=1700)})[
        1
    ].loci.is_empty()


def test_a_strong_covariate_does_not_weaken_the_test():
    rng, calls = strangers(3, 700, 3600)
    age, causal = rng.normal(size=700), np.arange(4) * 900 + 11
    status = rng.logistic(size=700) < 2.8 * age + 0.9 * (calls[:, causal].sum(axis=1) - 3.5)
    cohort, study = study_of(calls, status, covariates={"age": age})
    own, plain = z_of(study.variants), z_of(snpcore.scan(cohort))
    assert np.corrcoef(own, plain)[0, 1] > 0.9 and np.mean(own[causal] ** 2) > 0.9 * np.mean(
        plain[causal] ** 2
    )


def test_a_causal_inversion_is_one_locus():
    rng, calls = strangers(4, 1200, 3600)
    inverted = rng.random((2, 1200, 1)) < 0.35
    calls[:, 700:790] = np.sum(rng.random((2, 1200, 90)) < np.where(inverted, 0.88, 0.1), axis=0)
    _, study = study_of(
        calls, rng.logistic(size=1200) < 0.8 * (inverted.sum(axis=0)[:, 0] - 0.7), 50_000, fdr=0.01
    )
    assert study.metrics["n_components"] == 0 and study.loci.height == 1
    assert 700 <= int(study.loci["variant_id"][0][1:]) < 790 and study.loci["p"][0] < 1e-10


@pytest.mark.parametrize("groups, n, p", [(18, 900, 2400), (2, 1400, 72)])
def test_populations_that_differ_give_no_locus_and_no_claim(groups, n, p):
    rng = np.random.default_rng(groups)
    calls, group = populations(rng, n, p, groups, 0.06)
    _, study = study_of(calls, rng.random(n) < np.linspace(0.2, 0.8, groups)[group], folds=5)
    assert study.metrics["n_components"] == groups - 1 and study.loci.is_empty()
    assert study.metrics["p_value"] > 0.01 and study.metrics["ancestry_checked"] == (p > 500)


def test_how_people_were_recruited_is_not_in_their_risk():
    rng = np.random.default_rng(5)
    calls, group = populations(rng, 2400, 2400, 2, 0.07)
    cohort, study = study_of(calls[:1200], rng.random(1200) < np.where(group[:1200], 0.75, 0.15))
    later = replace(cohort, genotypes=snpcore.Genotypes.from_dosages(calls[1200:]))
    risk = study.model.predict(later, prevalence=0.1)["probability"].to_numpy()
    assert [risk[0::2].mean(), risk[1::2].mean()] == pytest.approx([0.1, 0.1], abs=0.015)


@pytest.mark.parametrize("family_size", [1, 4])
def test_a_selection_limits_the_report_and_not_the_null_model(family_size):
    made = snpcore.simulate(600, 3000, causal=5, family_size=family_size, populations=2, spacing_bp=300_000)
    whole = snpcore.run(made.cohort, folds=0)
    chrom = whole.loci["chrom"][0]
    part = snpcore.run(made.cohort, chr=chrom)
    assert set(part.variants["chrom"]) == set(part.model.variants["chrom"]) == {chrom}
    expected = whole.variants.filter(chrom=chrom)["log10p"].to_numpy()
    assert part.variants["log10p"].to_numpy() == pytest.approx(expected, rel=5e-3, abs=5e-3, nan_ok=True)


@pytest.fixture(scope="module")
def polygenic():
    """Effects on the odd chromosomes alone."""
    rng, calls = strangers(6, 3000, 3600)
    causal = rng.choice(np.flatnonzero(np.arange(3600) // 300 % 2 == 0), 150, replace=False)
    effects = rng.normal(size=150)
    genetic = calls[:, causal] @ effects
    return *study_of(calls, genetic + genetic.std() * rng.normal(size=3000)), causal, effects


def test_other_chromosomes_add_power_and_no_inflation(polygenic):
    cohort, study, causal, effects = polygenic
    own, plain = z_of(study.variants), z_of(snpcore.scan(cohort))
    assert np.mean(own[np.arange(3600) // 300 % 2 == 1] ** 2) == pytest.approx(1, abs=0.08)
    assert np.mean(own[causal] ** 2) > 1.4 * np.mean(plain[causal] ** 2)
    beta, se = study.variants[causal].select("beta", "se").to_numpy().T
    assert np.polyfit(effects, beta, 1)[0] == pytest.approx(1, abs=0.05)
    assert 0.9 < np.mean(np.abs(beta - effects) < 1.96 * se) < 0.995
    assert study.metrics["h2"] == pytest.approx(0.5, abs=0.05)


def test_probabilities_of_an_effect_are_calibrated(polygenic):
    _, study, causal, _ = polygenic
    pip, true = study.variants["pip"].to_numpy(), np.isin(np.arange(3600), causal)
    assert np.sum(pip > 0.9) > 35 and true[pip > 0.9].mean() > 0.93 and true[pip < 0.1].mean() < 0.04
    assert np.mean(~np.isin(study.loci["variant_id"].str.slice(1).cast(int), causal)) < 0.2


def test_a_thinned_fit_keeps_each_folds_strongest(polygenic, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_VARIANTS", 400)
    monkeypatch.setattr(fitting, "STRONGEST", 60)
    study = snpcore.run(polygenic[0], folds=3)
    assert study.model.variants.height < 500 and study.metrics["r2"] > 0.22
    assert study.metrics["calibration"]["slope"] == pytest.approx(1, abs=0.15)


def test_a_region_holds_its_signals_and_each_set_its_pruned_cause():
    rng, calls = strangers(7, 2500, 2400)
    for first in (1000, 1010):
        noise = rng.random((2500, 4)) < [0, 0.04, 0.04, 0.3]
        calls[:, first + 1 : first + 5] = np.where(noise, calls[:, 50:54], calls[:, [first]])
    values = 0.4 * calls[:, 1001] - 0.35 * calls[:, 1013] + 0.3 * calls[:, 2000] + rng.normal(size=2500)
    _, study = study_of(calls, values, 5000, fdr=0.001)
    assert sorted(study.loci["n_signals"]) == [1, 2] and study.metrics["n_signals"] == 3
    sets = [set(own.split(",")) for own in study.signals["credible_set"]]
    assert all(sum(cause in own for own in sets) == 1 for cause in ("v1001", "v1013", "v2000"))
    assert max(map(len, sets)) <= 4 and set(study.signals["locus"]) == set(study.loci["variant_id"])
    assert study.variants["fate"][1001] == "duplicate"
    assert study.variants["pip"][1000] == pytest.approx(study.variants["pip"][1001], abs=0.01)
    assert set(study.panel.variants["variant_id"]) == set(study.signals["variant_id"])


def test_log10p_goes_on_where_p_underflows():
    rng, calls = strangers(8, 3000, 240)
    _, study = study_of(calls, 3.0 * calls[:, 9] + rng.normal(size=3000))
    assert study.variants["log10p"][9] > 500 and study.loci["beta"][0] == pytest.approx(3, abs=0.1)
    assert study.signals.filter(pl.col("locus") == "v9")["credible_set"].to_list() == ["v9"]


def test_heritability_goes_on_the_scale_of_liability():
    rng, calls = strangers(9, 4000, 600)
    genetic = calls[:, ::6] @ rng.normal(size=100)
    liability = genetic + genetic.std() * rng.normal(size=4000)
    cohort, study = study_of(calls, liability > np.quantile(liability, 0.8), prevalence=0.2)
    low, high = study.metrics["h2_liability_ci"]
    assert low < 0.5 < high and study.metrics["h2"] == pytest.approx(0.245, abs=0.04)
    with pytest.raises(snpcore.InputError, match="no trait here has any"):
        snpcore.run(cohort.with_trait(Quantitative(liability)), prevalence=0.2)
