from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore import _core
from snpcore.data.genotypes import Genotypes
from snpcore.io import write_plink
from snpcore.structure import relatives

from tests import oracles
from tests.oracles import cohort_of
from tests.quality.cohorts import fates, populations, with_sex_chromosomes


@pytest.mark.parametrize("seed", range(3))
def test_hardy_weinberg_equals_the_exact_sums(seed):
    rng = np.random.default_rng(seed)
    females, males = (rng.integers(0, 25, (60, 4)).astype(np.uint32) for _ in range(2))
    females[:10, seed], males[5:15, 2] = 0, 0
    exact = np.array([oracles.hardy_weinberg(row[:3]) for row in females.tolist()])
    assert _core.hardy_weinberg(females) == pytest.approx(exact)
    quick = _core.hardy_weinberg(females, enough=0.01)
    assert np.minimum(quick, 0.01) == pytest.approx(np.minimum(exact, 0.01)) and all(quick <= exact + 1e-9)
    expected = [
        oracles.hardy_weinberg(f[:3], m[::2]) for f, m in zip(females.tolist(), males.tolist(), strict=True)
    ]
    assert _core.hardy_weinberg(females, males) == pytest.approx(expected)


def test_each_fault_is_recorded_with_its_reason():
    rng = np.random.default_rng(1)
    dosages, chrom, pos, sex = with_sex_chromosomes(rng)
    dosages[0, rng.random(1500) < 0.3] = -1
    sex[1] = 3 - sex[1]
    dosages[2, :1200] = rng.random(1200) < 0.9
    dosages[3, :1200], dosages[3, :5] = dosages[4, :1200], -1
    dosages[:60, 10], dosages[:, 11], dosages[:, 12] = -1, 1, np.arange(300) == 9
    result = snpcore.qc(cohort_of(dosages, chrom, pos, sex=sex))
    assert fates(result.samples) == {0: "missing", 1: "sex_mismatch", 2: "heterozygosity", 3: "duplicate"}
    assert {row: fates(result.variants)[row] for row in (10, 11, 12)} == {
        10: "missing",
        11: "hardy_weinberg",
        12: "frequency",
    }
    assert set(result.variants.filter(chrom="Y")["fate"]) <= {"kept", "frequency"}
    assert result.cohort.genotypes.shape == (296, 1500 - len(fates(result.variants)))


def test_faint_structure_in_a_biobank_is_no_fault_of_the_calls():
    rng = np.random.default_rng(0)
    share = np.full((100_000, 60), 0.5)
    share[:50_000, 0], share[50_000:, 0] = 0.42, 0.58
    dosages = rng.binomial(2, share)
    cohort = cohort_of(dosages, ["1"] * 60, np.arange(1, 61) * 10**5)
    limits = {"king_cutoff": 0.5, "het_sd": 0}
    assert fates(snpcore.qc(cohort, hwe=1e-6, **limits).variants) == {0: "hardy_weinberg"}
    assert fates(snpcore.qc(cohort, **limits).variants) == {}


def test_only_the_paper_drops_relatives():
    cohort = snpcore.simulate(120, 20_000, family_size=3, spacing_bp=150_000).cohort
    assert fates(snpcore.qc(cohort).samples) == {}
    kept = snpcore.qc(cohort, method="paper", het_sd=0).cohort.samples
    assert kept.height == kept["FID"].n_unique() == 40


def test_one_small_region_makes_nobody_a_relative():
    cohort = snpcore.simulate(300, 600, chromosomes=1, spacing_bp=300).cohort
    assert fates(snpcore.qc(cohort, method="paper", het_sd=0).samples) == {}


def test_families_join_kinship_and_fid():
    pairs = relatives.Pairs(
        np.array([0, 5], "u4"), np.array([1, 6], "u4"), np.zeros(2), np.array([0.25, 0.25])
    )
    fid = pl.Series(["0", "a", "a", "0", *["population"] * 26])
    assert relatives.families(fid, pairs).tolist() == [0, 0, 0, 3, 4, 5, 5, *range(7, 30)]


def test_the_screens_find_the_same_relatives():
    rng = np.random.default_rng(0)
    parents = populations(rng, (200, 100), 12_000, (0.05, 0.1))
    gametes = rng.binomial(1, parents / 2), rng.binomial(1, parents[::3] / 2)
    half_siblings = gametes[0][::3] + gametes[0][1::3], gametes[1] + gametes[0][2::3]
    genotypes = Genotypes.from_dosages(np.vstack([*half_siblings, parents[:30]]))
    exact, counts = relatives.close_pairs(genotypes, relatives.SECOND_DEGREE, None), genotypes.counts()
    assert 135 <= len(exact.a) <= 140
    for screen in (relatives.Screen.of(counts), relatives.Screen.quick(counts, relatives.SECOND_DEGREE)):
        screened = relatives.close_pairs(genotypes, relatives.SECOND_DEGREE, None, screen)
        assert np.array_equal(screened.b, exact.b) and np.array_equal(screened.kinship, exact.kinship)


@pytest.mark.parametrize("name, least", [("hlc", 0.85), ("mouse", 0.85), ("arabidopsis_avrRpm1", 0.95)])
def test_the_defaults_keep_most_of_a_real_cohort(data, name, least):
    result = snpcore.qc(data / "cohorts" / name)
    assert np.mean(result.sample_fate == 0) > 0.93 and np.mean(result.variant_fate == 0) > least


def assert_filters_equal_plinks(peer, source, out, **limits):
    flags = [word for name, value in limits.items() for word in (f"--{name}", value)]
    log = peer(
        "plink2",
        "--bfile",
        source,
        "--no-psam-pheno",
        "--nonfounders",
        *flags,
        "--write-snplist",
        "--write-samples",
        "--out",
        out,
    )
    result = snpcore.qc(source, **limits, het_sd=0, king_cutoff=0.5, sex_check=False)
    assert set(result.cohort.variants["variant_id"]) == set(out.with_suffix(".snplist").read_text().split())
    assert result.cohort.samples["IID"].to_list() == [
        line.split()[-1] for line in out.with_suffix(".id").read_text().splitlines()[1:]
    ]
    for flag, fate in (("--geno", "missing"), ("--hwe", "hardy_weinberg")):
        assert f"{flag}: {(result.variants['fate'] == fate).sum()} variant" in log


@pytest.mark.parametrize("limits", [(0.05, 0.05, 0.08, 1e-6), (0.01, 0.02, 0.03, 0.01)])
def test_filters_equal_plinks_on_a_real_cohort(data, peer, tmp_path, limits):
    named = dict(zip(["maf", "geno", "mind", "hwe"], limits, strict=True))
    assert_filters_equal_plinks(peer, data / "cohorts/hlc", tmp_path / "peer", **named)


def test_filters_equal_plinks_on_sex_chromosomes(peer, tmp_path):
    rng = np.random.default_rng(2)
    dosages, chrom, pos, sex = with_sex_chromosomes(rng)
    dosages[rng.random(dosages.shape) < 0.03] = -1
    write_plink(cohort_of(dosages, chrom, pos, sex=sex), tmp_path / "cohort")
    assert_filters_equal_plinks(
        peer, tmp_path / "cohort", tmp_path / "peer", maf=0.1, geno=0.04, mind=0.038, hwe=0.1
    )


def test_kinship_equals_plinks(array, peer, tmp_path):
    peer("plink2", "--bfile", array, "--make-king-table", "--out", tmp_path / "peer")
    expected = pl.read_csv(
        tmp_path / "peer.kin0", separator="\t", schema_overrides={"IID1": pl.String, "IID2": pl.String}
    )
    both = snpcore.kinship(array, -np.inf).join(expected, left_on=["IID1", "IID2"], right_on=["IID2", "IID1"])
    assert both.height == expected.height == 427 * 426 // 2
    assert both["n_variants"].equals(both["NSNP"]) and (both["kinship"] - both["KINSHIP"]).abs().max() < 1e-6


def test_the_scan_agrees_with_plinks(array, peer, tmp_path):
    rng, cohort = np.random.default_rng(0), snpcore.read(array, chr="21")
    age, site = rng.normal(50, 10, 427).round(1), rng.choice(["north", "south", "east"], 427)
    status = rng.random(427) < 1 / (1 + np.exp(-(age - 50) / 10 - (site == "east")))
    covariates = pl.DataFrame({"age": age, "site": site})
    cohort = replace(
        cohort, samples=cohort.samples.with_columns(status=status.astype(np.int8)), covariates=covariates
    )
    write_plink(cohort, tmp_path / "c")
    table = cohort.samples.select("FID", "IID").hstack(covariates.to_dummies("site", drop_first=True))
    table.write_csv(tmp_path / "covar", separator="\t")
    glm = [
        "--glm",
        "hide-covar",
        "omit-ref",
        "no-firth",
        "--covar",
        tmp_path / "covar",
        "--covar-variance-standardize",
    ]
    peer("plink2", "--bfile", tmp_path / "c", *glm, "--out", tmp_path / "peer")
    expected = pl.read_csv(tmp_path / "peer.PHENO1.glm.logistic", separator="\t")
    found = snpcore.scan(cohort)
    assert found["n"].to_list() == expected["OBS_CT"].to_list()
    assert found["beta"].to_numpy() == pytest.approx(expected["OR"].log().to_numpy(), abs=1e-4)
    assert found["se"].to_numpy() == pytest.approx(
        expected["LOG(OR)_SE"].to_numpy(), rel=0.01
    )  # plink2 takes it before its last step
    assert found["p"].log().to_numpy() == pytest.approx(expected["P"].log().to_numpy(), rel=0.02, abs=0.01)


@pytest.mark.parametrize("n_covariates", [0, 3])
def test_the_scan_equals_a_plain_fit_of_each_variant(n_covariates):
    rng, n = np.random.default_rng(n_covariates), 1100
    dosages, covariates = (
        rng.binomial(2, np.linspace(0.02, 0.5, 12), (n, 12)),
        rng.normal(size=(n, n_covariates)),
    )
    status = rng.logistic(size=n) < covariates.sum(axis=1) + 1.5 * dosages[:, :2].sum(axis=1) - 1
    dosages[:, ::2][rng.random((n, 6)) < 0.2] = -1
    cohort = cohort_of(dosages, ["1"] * 12, np.arange(1, 13), status)
    found = snpcore.scan(replace(cohort, covariates=pl.DataFrame(covariates) if n_covariates else None))
    for copies, estimate in zip(dosages.T, found.select("beta", "se").rows(), strict=True):
        x, y = np.column_stack([np.ones(n), covariates, copies])[copies >= 0], status[copies >= 0]
        beta = np.zeros(x.shape[1])
        for _ in range(30):
            risk = 1 / (1 + np.exp(-x @ beta))
            variance = np.linalg.inv(x.T * risk * (1 - risk) @ x)
            beta += variance @ x.T @ (y - risk)
        assert estimate == pytest.approx((beta[-1], np.sqrt(variance[-1, -1])), rel=1e-4)
