"""Several traits in one run, and imputed genotypes."""

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.jobs.gwas import variants

from tests.oracles import cohort_of, populations


def z_of(study):
    return (study.variants["beta"] / study.variants["se"]).to_numpy()


@pytest.fixture(scope="module")
def made():
    rng = np.random.default_rng(0)
    calls, group = populations(rng, 1000, 1800, 2, 0.03)
    cohort = cohort_of(calls, (np.arange(1800) // 200 + 1).astype(str), np.arange(1, 1801) * 400_000)
    height = 0.5 * calls[:, 100] + 0.5 * calls[:, 900] + group + rng.normal(size=1000)
    traits = {
        "height": np.where(rng.random(1000) < 0.1, np.nan, height),
        "asthma": np.where(rng.random(1000) < 0.15, np.nan, calls[:, 100] + rng.logistic(size=1000) > 1),
        "rare test": np.where(np.arange(1000) < 300, calls[:, 1500] + rng.normal(size=1000), np.nan),
        "too few": 1.0 * (np.arange(1000) < 3),
    }
    return rng, calls, cohort, cohort.samples.select("IID").hstack(pl.DataFrame(traits, nan_to_null=True))


def test_each_trait_of_a_joint_run_is_its_own_study(made, tmp_path):
    _, _, cohort, table = made
    joint = snpcore.run(cohort, pheno=table, pheno_name=table.columns[1:], folds=2, out=tmp_path)
    assert list(joint) == ["height", "asthma", "rare test"] and "at least 10" in joint.failures["too few"]
    index = pl.read_csv(tmp_path / "traits.tsv", separator="\t")
    assert index["kind"].to_list() == ["quantitative", "binary", "quantitative"]
    assert index["n"].to_list() == [table[name].count() for name in joint]
    for name, study in joint.items():
        alone = snpcore.run(cohort, pheno=table, pheno_name=name, folds=0)
        both = np.isfinite(z_of(study) + z_of(alone))
        assert np.corrcoef(z_of(study)[both], z_of(alone)[both])[0, 1] > 0.99
        strong = [
            own.loci.filter(pl.col("p") < 1e-8)["variant_id"].sort().to_list() for own in (study, alone)
        ]
        assert strong[0] == strong[1] != []
        assert study.variants["n"].max() == table[name].count()
    assert snpcore.Study.load(tmp_path / "height").metrics == joint["height"].metrics


def test_the_published_method_refuses_a_measurement(made):
    with pytest.raises(snpcore.InputError, match="needs cases and controls"):
        snpcore.run(made[2], pheno=made[3], pheno_name="height", method="paper")


def imputed(rng, calls, r2):
    """The expected copies, given a noisy look at each allele."""
    share, alleles = calls.mean(axis=0) / 2, np.array([calls > 0, calls > 1])
    spread = np.sqrt(share * (1 - share) * (1 / r2 - 1))
    seen = alleles + spread * rng.normal(size=alleles.shape)
    return np.sum(1 / (1 + (1 - share) / share * np.exp((0.5 - seen) / spread**2)), axis=0)


@pytest.mark.parametrize("with_array", [False, True])
def test_dosages_are_tested_and_nobody_is_lost(made, with_array, monkeypatch, tmp_path):
    rng, calls, cohort, table = made
    monkeypatch.setattr(variants, "IMPUTED_CANDIDATES", 1200)
    r2 = rng.uniform(0.5, 0.95, 1800)
    r2[5] = 0.05
    dosages = imputed(rng, calls, r2)
    order = rng.permutation(1000)[:950]
    array = snpcore.read(
        calls[order][:, ::2], variants=cohort.variants[::2], samples=cohort.samples["IID"][order]
    )
    tested = snpcore.read(
        dosages, table, pheno_name="height", variants=cohort.variants, samples=cohort.samples["IID"]
    )
    study = snpcore.run(tested, fit_on=array if with_array else None, folds=2, out=tmp_path)
    assert set(study.samples["fate"]) == {"kept", "no_status"} and study.metrics["n_components"] == 1
    assert study.variants["fate"][5] == "info" and study.variants["p"].count() == 1799
    assert set(study.loci["variant_id"][:2]) == {"v100", "v900"} and 0.88 < study.metrics["lambda_gc"] < 1.12
    assert study.loci["beta"][:2].to_numpy() == pytest.approx([0.5, 0.5], abs=0.17)
    assert study.model.variants.height <= 900 + 300 * (not with_array)
    assert np.corrcoef(study.variants["info"], r2)[0, 1] > 0.85
