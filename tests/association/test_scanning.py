"""The single-variant scan, against a plain fit of each variant and against plink2."""

import numpy as np
import polars as pl
import pytest
import snpcore
from scipy import integrate, special, stats
from snpcore.association.scanning import effects, log_p
from snpcore.data.genotypes import Genotypes
from snpcore.data.traits import Binary, Quantitative


def plain_linear(x, y):
    beta, _, rank, _ = np.linalg.lstsq(x, y)
    variance = np.sum((y - x @ beta) ** 2) / (len(y) - rank) * np.linalg.pinv(x.T @ x)[-1, -1]
    return beta[-1], np.sqrt(variance)


def plain_logistic(x, y):
    beta = np.zeros(x.shape[1])
    for _ in range(40):
        risk = special.expit(x @ beta)
        variance = np.linalg.pinv(x.T * risk * (1 - risk) @ x)
        beta += variance @ x.T @ (y - risk)
    return beta[-1], np.sqrt(variance[-1, -1])


def plain(fit, copies, y, covariates):
    designs = (np.column_stack([np.ones(len(y)), covariates, column]) for column in copies.T)
    return np.array([fit(x[~np.isnan(x[:, -1])], y[~np.isnan(x[:, -1])]) for x in designs])


def cohort(n, n_covariates, imputed=False):
    """Copies with missing calls, covariates of which one follows a variant, and a liability."""
    rng = np.random.default_rng([n, n_covariates])
    copies = rng.binomial(2, np.linspace(0.04, 0.5, 14), (n, 14)).astype(float)
    if imputed:
        copies = np.rint(np.clip(copies + rng.normal(0, 0.2, copies.shape), 0, 2) * 127) / 127
    covariates = rng.normal(size=(n, n_covariates))
    covariates[:, :1] += 2 * copies[:, -1:]
    liability = 0.5 * covariates.sum(axis=1) + 1.2 * copies[:, 4:6].sum(axis=1) + rng.logistic(size=n)
    copies[:, ::2][rng.random((n, 7)) < 0.2] = np.nan
    return copies, covariates, liability


@pytest.mark.parametrize("imputed", [False, True])
@pytest.mark.parametrize(("n", "n_covariates"), [(330, 0), (290, 9), (1300, 4)])
def test_both_scans_equal_a_plain_fit_of_each_variant(n, n_covariates, imputed, small_blocks):
    small_blocks(5)
    copies, covariates, liability = cohort(n, n_covariates, imputed)
    genotypes, status = Genotypes.from_dosages(copies), 1.0 * (liability > np.quantile(liability, 0.6))
    found = effects(genotypes, Quantitative(liability + 1e6), covariates)
    assert found == pytest.approx(plain(plain_linear, copies, liability, covariates), rel=1e-7)
    found = effects(genotypes, Binary(status), covariates)
    assert found == pytest.approx(plain(plain_logistic, copies, status, covariates), rel=2e-4, abs=2e-5)


def test_a_batch_without_calls_costs_only_its_people():
    copies, covariates, liability = cohort(500, 2)
    batch = np.arange(500) < 170
    copies[batch], fixed = np.nan, np.column_stack([covariates, batch])
    for fit, trait in (
        (plain_linear, Quantitative(liability)),
        (plain_logistic, Binary(1.0 * (liability > 1))),
    ):
        expected = plain(fit, copies, trait.values, covariates)
        assert effects(Genotypes.from_dosages(copies), trait, fixed) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("far", [80, 1e4, 1e9])
@pytest.mark.parametrize("agrees", [True, False])
def test_a_far_covariate_value_leaves_the_logistic_fit_right(far, agrees):
    copies, covariates, liability = cohort(700, 3)
    status = 1.0 * (liability > 1)
    status[5], covariates[5, 1], copies[5] = agrees, far, 1

    def fit(x, y):
        """A person far out on the side of their status is certain. One on the other side is not."""
        if agrees:
            return plain_logistic(x[x[:, 2] < 50], y[x[:, 2] < 50])
        size = np.abs(x).max(axis=0)
        return np.array(plain_logistic(x / size, y)) / size[-1]

    found = effects(Genotypes.from_dosages(copies), Binary(status), covariates)
    assert found == pytest.approx(plain(fit, copies, status, covariates), abs=1e-3)


def test_a_site_with_only_cases_adds_nothing():
    copies, covariates, liability = cohort(640, 2)
    site = np.arange(640) < 90
    status = 1.0 * (site | (liability > 1))
    found = effects(Genotypes.from_dosages(copies), Binary(status), np.column_stack([covariates, site]))
    expected = plain(plain_logistic, copies[~site], status[~site], covariates[~site])
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_covariate_that_nearly_separates_leaves_the_fit_right():
    copies, covariates, liability = cohort(900, 2)
    status = 1.0 * (liability > 1)
    covariates[:, 0] = liability + np.random.default_rng(1).normal(0, 0.3, 900)
    found = effects(Genotypes.from_dosages(copies), Binary(status), covariates)
    assert found == pytest.approx(plain(plain_logistic, copies, status, covariates), rel=1e-3, abs=1e-3)


def test_there_is_no_estimate_without_information():
    copies, covariates, liability = cohort(200, 2)
    status = 1.0 * (liability > 1)
    copies[:, 0], copies[:, 1], covariates[:, 1] = np.nan, 1, copies[:, 3]
    copies[:, 2] = status * (np.arange(200) < 30)
    genotypes = Genotypes.from_dosages(copies[:, :6])

    def absent(trait, fixed):
        return np.flatnonzero(np.isnan(effects(genotypes, trait, fixed)[:, 0])).tolist()

    assert absent(Binary(status), covariates) == [0, 1, 2, 3]
    assert absent(Quantitative(liability), covariates) == [0, 1, 3]
    assert absent(Binary(status), status[:, None]) == list(range(6))
    assert absent(Quantitative(liability), liability[:, None]) == list(range(6))


@pytest.mark.parametrize(("t", "freedom"), [(3.0, 7), (30, 900), (45, 400_000), (90, 2000), (1e4, 300)])
def test_log_p_is_the_tail_of_the_density(t, freedom):
    peak = stats.t.logpdf(t, freedom)
    tail = integrate.quad(lambda u: np.exp(stats.t.logpdf(t * u, freedom) - peak), 1, 1e3, points=[1.01, 2])
    with np.errstate(divide="ignore"):
        found = log_p(np.array([-t], float), np.array([freedom], float))
    assert found[0] == pytest.approx(np.log(2 * t * tail[0]) + peak, abs=1e-4)


@pytest.mark.parametrize("imputed", [False, True])
def test_the_linear_scan_agrees_with_plink2(imputed, peer, tmp_path):
    copies, covariates, liability = cohort(450, 3, imputed)
    liability += 60 * copies[:, 1]
    ids = [f"p{i}" for i in range(450)]
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">']
    lines.append("\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *ids]))
    for j, column in enumerate(copies.T):
        cells = ["." if np.isnan(dosage) else f"{dosage:.4f}" for dosage in column]
        lines.append("\t".join(["1", str(j + 1), f"v{j}", "A", "G", ".", ".", ".", "DS", *cells]))
    (vcf := tmp_path / "c.vcf").write_text("\n".join(lines) + "\n")
    table = pl.DataFrame({"#IID": ids, "height": liability, **dict(zip("abc", covariates.T, strict=True))})
    table[3, "height"] = None
    table.write_csv(people := tmp_path / "people.tsv", separator="\t", null_value="NA")
    tables = ["--pheno", people, "--pheno-name", "height", "--covar", people, "--covar-name", "a,b,c"]
    peer("plink2", "--vcf", vcf, "dosage=DS", *tables, "--glm", "hide-covar", "omit-ref", "--out", vcf)
    expected = pl.read_csv(f"{vcf}.height.glm.linear", separator="\t", schema_overrides={"P": pl.String})
    found = snpcore.scan(vcf, pheno=people, pheno_name="height", covar_name="a,b,c")
    assert found["n"].to_list() == expected["OBS_CT"].to_list()
    assert found["beta"].to_numpy() == pytest.approx(expected["BETA"].to_numpy(), rel=1e-3, abs=1e-3)
    assert found["se"].to_numpy() == pytest.approx(expected["SE"].to_numpy(), rel=1e-3)
    parts = [cell.partition("e") for cell in expected["P"]]
    log10p = [-np.log10(float(digits)) - int(power or 0) for digits, _, power in parts]
    assert found["log10p"].to_numpy() == pytest.approx(log10p, rel=1e-3, abs=1e-3)
    assert found["log10p"].max() > 308
    assert (found["info"] < 1).any() == imputed
