"""Known answers in real data, and in the examples of other programs."""

import numpy as np
import polars as pl
import pytest
import snpcore


@pytest.fixture(scope="module")
def mice(data):
    traits = data / "cohorts/mouse.traits.tsv"
    return snpcore.run(
        data / "cohorts/mouse", pheno=traits, pheno_name="CD8,HDL,black", covar_name="sex", folds=0
    )


@pytest.mark.parametrize(
    "trait, rank, chrom, megabases",
    [
        ("CD8", 1, "17", (30, 40)),
        ("HDL", 1, "1", (168, 175)),
        ("black", 2, "4", (74, 85)),
        ("black", 2, "2", (150, 160)),
    ],
)
def test_known_loci_lead_in_the_mice(mice, trait, rank, chrom, megabases):
    top = mice[trait].loci.head(rank)
    assert top.filter(pl.col("pos").is_between(*(10**6 * end for end in megabases)), chrom=chrom).height == 1


def test_the_heritability_of_cd8_agrees_with_reml_of_the_same_model(mice):
    """GEMMA's 0.61 has no effect of family and no components. With both, exact REML gives 0.51."""
    assert mice["CD8"].metrics["h2"] == pytest.approx(0.51, abs=0.1) and mice["CD8"].metrics["mixed_model"]


def test_z_agrees_with_regenie_in_each_format(data):
    folder = data / "regenie"
    tables = {"pheno": "phenotype_bin.txt", "covar": "covariates.txt", "remove": "fid_iid_to_remove.txt"}
    options = {name: folder / file for name, file in tables.items()} | {"pheno_name": "Y1", "folds": 0}
    peer, found = pl.read_csv(folder / "test_bin_out_firth_Y1.regenie", separator=" ", null_values="NA"), []
    for ending in ("bed", "pgen", "bgen"):
        both = snpcore.run(folder / f"example.{ending}", **options).variants.join(
            peer.with_columns(variant_id=pl.col("ID").cast(str)), on="variant_id"
        )
        sign = np.where(both["effect_allele"] == both["ALLELE1"].cast(str), 1, -1)
        found.append((both["beta"] / both["se"]).to_numpy() * sign)
        known = np.isfinite(found[-1])
        assert (
            known.sum() > 980
            and np.corrcoef(found[-1][known], (both["BETA"] / both["SE"]).filter(known))[0, 1] > 0.99
        )
        assert found[-1] == pytest.approx(found[0], abs=2e-3, nan_ok=True)


@pytest.mark.parametrize("trait", ["y_binary", "y_quantitative"])
def test_saiges_families_are_not_inflated(data, trait):
    study = snpcore.run(
        data / "saige/families", pheno=data / "saige/pheno.txt", pheno_name=trait, covar_name="x1,x2", folds=0
    )
    assert 0.9 < study.metrics["lambda_gc"] < 1.1


@pytest.mark.parametrize("number", [1, 2])
def test_credible_sets_hold_the_causes_that_susiers_do(data, number):
    dosages, traits, expected = (
        pl.read_csv(data / f"finemap/N3.{name}", separator="\t", null_values="NA", infer_schema_length=None)
        for name in ("dosage.tsv.gz", "pheno.tsv", "expected.tsv")
    )
    cohort = snpcore.read(
        dosages.to_numpy(), traits[f"y{number}"].to_numpy(), variants=expected.select("id", "chrom", "pos")
    )
    study = snpcore.run(cohort, folds=0)
    causes = expected.filter(pl.col(f"true{number}") != 0, pl.col(f"cs{number}").is_not_null())["id"]
    assert len(causes) and set(causes) <= set(
        study.signals["credible_set"].drop_nulls().str.split(",").explode()
    )
    assert study.loci.height == 1 and not study.metrics["ancestry_checked"]
