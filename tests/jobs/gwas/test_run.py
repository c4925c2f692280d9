import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import snpcore
from polars.testing import assert_frame_equal
from snpcore.base.metrics import auc
from snpcore.jobs.gwas.study import MODEL_FILES, TABLES
from snpcore.prediction.plan import read_split
from snpcore.simulation.demonstration import recovered

from tests.oracles import cohort_of


def with_status(cohort, status):
    return replace(cohort, samples=cohort.samples.with_columns(status=np.asarray(status, np.int8)))


def test_planted_loci_come_back(simulation, study):
    assert recovered(simulation, study.loci) == 4 and study.loci.height <= 5
    assert study.loci["p"].is_sorted() and study.loci["q"].max() <= 0.1 and study.loci["stability"][0] == 1
    assert study.loci.columns[:10] == [
        "variant_id",
        "chrom",
        "pos",
        "effect_allele",
        "other_allele",
        "weight",
        "stability",
        "p",
        "q",
        "proxies",
    ]
    metrics, samples = study.metrics, study.samples
    assert metrics["auc"] == auc(samples["status"], samples["score"]) > 0.78
    assert metrics["auc_ci"][0] < metrics["auc"] < metrics["auc_ci"][1] and metrics["p_value"] < 1e-10
    assert 0.85 < metrics["lambda_gc"] < 1.15 and 0.8 < metrics["calibration"]["slope"] < 1.3
    assert metrics["baselines"]["clumping_thresholding"]["auc"] > 0.75 and metrics[
        "auc_covariates"
    ] == pytest.approx(0.5, abs=0.03)


def test_every_dropped_variant_has_a_kept_tag(study):
    variants = study.variants
    stand_ins = variants.filter(pl.col("fate").is_in(["proxy", "duplicate"]))
    assert stand_ins.height > 100 and set(stand_ins["tag_id"]) <= set(
        variants.filter(pl.col("tag_id").is_null())["variant_id"]
    )
    for lead, proxies in study.loci.select("variant_id", "proxies").iter_rows():
        assert (proxies or "") == ",".join(variants.filter(tag_id=lead)["variant_id"])


def test_no_signal_is_said_plainly_and_still_gives_a_model(cli, tmp_path):
    snpcore.simulate(300, 2000, causal=0).save(tmp_path / "null")
    status, printed, _ = cli("run", tmp_path / "null", "--out", tmp_path / "out")
    assert status == 0 and "Nothing found" in printed and "not shown to predict" in printed
    stored = snpcore.Study.load(tmp_path / "out")
    assert stored.loci.is_empty() and stored.model.predict(tmp_path / "null")["score"].std() > 0


@pytest.mark.parametrize("method", ["stable", "paper"])
def test_held_out_labels_never_touch_the_model_that_scores_them(method):
    cohort = snpcore.simulate(160, 1200, causal=2, populations=2, missing=0.002).cohort
    fold = np.arange(160) % 2 + 1
    split = cohort.samples.select("IID", fold=fold)
    status = cohort.samples["status"].to_numpy()
    changed = np.where(fold == 2, np.random.default_rng(0).random(160) < 0.3, status)
    first, second = (
        snpcore.run(with_status(cohort, y), method=method, split=split) for y in (status, changed)
    )
    assert first.samples.filter(fold="2")["score"].equals(second.samples.filter(fold="2")["score"])
    assert not first.samples.filter(fold="1")["score"].equals(second.samples.filter(fold="1")["score"])
    if method == "paper":
        assert first.model.variants.equals(second.model.variants)
        assert (first.model.intercept, first.model.slope) == (second.model.intercept, second.model.slope)


@pytest.mark.parametrize("method", ["stable", "paper"])
def test_threads_and_the_order_of_variants_change_nothing(method):
    cohort = snpcore.simulate(150, 5000, causal=2, populations=2).cohort
    shuffled = cohort.take(np.random.default_rng(0).permutation(5000))
    first, second = (
        snpcore.run(cohort, method=method, threads=1),
        snpcore.run(shuffled, method=method, threads=3),
    )
    assert (
        first.metrics == second.metrics
        and first.loci.equals(second.loci)
        and first.samples.equals(second.samples)
    )
    assert first.variants.sort("variant_id").equals(second.variants.sort("variant_id"))


def test_the_final_model_does_not_depend_on_the_evaluation(simulation, study):
    unevaluated = snpcore.run(simulation.cohort, folds=0)
    assert unevaluated.metrics["auc"] is None and "not evaluated" in str(unevaluated)
    assert_frame_equal(unevaluated.loci, study.loci, rel_tol=1e-3)


def test_a_large_cohorts_path_finds_the_same(simulation, study, small_blocks):
    small_blocks(1024)
    streamed = snpcore.run(simulation.cohort)
    assert streamed.loci["variant_id"][:4].equals(study.loci["variant_id"][:4])
    assert streamed.metrics["auc"] == pytest.approx(study.metrics["auc"], abs=0.005)


def test_ancestry_is_neither_a_locus_nor_a_signal():
    cohort = snpcore.simulate(600, 3000, causal=0, populations=2, fst=0.1, spacing_bp=50_000).cohort
    status = np.random.default_rng(0).random(600) < np.repeat([0.2, 0.7], 300)
    study = snpcore.run(with_status(cohort, status))
    assert snpcore.scan(with_status(cohort, status))["p"].min() < 1e-12
    assert study.loci.is_empty() and study.metrics["p_value"] > 0.05 and study.metrics["auc_covariates"] > 0.7


def test_families_stay_in_one_fold_without_their_ids():
    cohort = snpcore.simulate(400, 8000, causal=0, family_size=4, spacing_bp=400_000).cohort
    status = np.repeat(np.random.default_rng(0).random(100) < 0.5, 4)
    anonymous = replace(cohort, samples=cohort.samples.with_columns(FID=pl.lit("0")))
    study = snpcore.run(with_status(anonymous, status))
    assert study.samples.select("fold", family=cohort.samples["FID"]).n_unique() == 100
    assert study.loci.is_empty() and study.metrics["auc"] < 0.62


@pytest.mark.parametrize("recorded, male_coding", [(True, 1), (False, 1), (False, 2)])
def test_sex_is_not_a_signal_on_x_or_y(recorded, male_coding):
    rng = np.random.default_rng(0)
    male, dosages = rng.random(500) < 0.5, rng.binomial(2, 0.4, (500, 1000))
    dosages[male, 800:] = male_coding * rng.binomial(1, 0.4, (male.sum(), 200))
    dosages[~male, 990:] = 0
    chrom, status = ["1"] * 800 + ["X"] * 190 + ["Y"] * 10, rng.random(500) < np.where(male, 0.8, 0.2)
    cohort = cohort_of(
        dosages, chrom, np.arange(1, 1001) * 10**5, status, np.where(male, 1, 2) if recorded else None
    )
    study = snpcore.run(cohort, hwe=0)
    assert (
        study.loci.is_empty()
        and study.metrics["p_value"] > 0.05
        and study.metrics["auc_covariates"] > auc(status, male) - 0.04
    )
    risk = study.model.predict(cohort)["probability"].to_numpy()
    for sex in (male, ~male):
        assert risk[sex].mean() == pytest.approx(status[sex].mean(), abs=0.02)


def test_a_covariate_takes_the_credit_that_is_its_own(simulation):
    rng, cohort = np.random.default_rng(0), simulation.cohort
    smoker = cohort.genotypes.take([100]).dosages()[:, 0] + rng.normal(0, 0.4, 600) > 0.5
    cohort = with_status(cohort, rng.random(600) < np.where(smoker, 0.8, 0.2))
    assert snpcore.run(cohort, folds=0).loci.height >= 1
    study = snpcore.run(replace(cohort, covariates=pl.DataFrame({"smoker": np.where(smoker, "yes", "no")})))
    assert (
        study.loci.is_empty()
        and study.metrics["auc_covariates"] > 0.75
        and study.metrics["covariates"] == ["smoker"]
    )


def test_a_saved_study_loads_whole(study, tmp_path):
    study.save(tmp_path / "out")
    stored = snpcore.Study.load(tmp_path / "out")
    for name in ("loci", "variants", "samples"):
        assert_frame_equal(getattr(stored, name), getattr(study, name))
    assert stored.metrics == study.metrics and stored.provenance == study.provenance
    assert stored.model.variants.equals(study.model.variants)


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--fdr", 5], "fdr must be"),
        (["--fdr", "nan"], "fdr must be"),
        (["--folds", 1], "folds must be"),
        (["--folds", 3, "--holdout", 0.2], "give one of them"),
        (["--holdout", 0.999], "to train on"),
        (["--seed", -1], "seed must be"),
        (["--threads", 0], "threads must be"),
        (["--maf", 0.7], "maf must be"),
        (["--r2", 2], "r2 must be"),
        (["--memory", "4"], "with its unit"),
        (["--memory", "100M"], "raise --memory"),
        (["--memory", "100K"], "its variants alone need"),
        (["--mind", 0], "raise --mind"),
        (["--maf", 0.5, "--geno", 0, "--hwe", 1], "loosen"),
    ],
)
def test_bad_options_get_one_line_and_write_nothing(cli, prefix, tmp_path, options, cause):
    status, _, errors = cli("run", prefix, "--quiet", "--out", tmp_path / "out", *options)
    assert status == 1 and cause in errors.splitlines()[-1] and not list(tmp_path.iterdir())


def test_too_few_cases_are_refused(simulation):
    with pytest.raises(snpcore.InputError, match="4 cases and 596 controls"):
        snpcore.run(with_status(simulation.cohort, np.arange(600) < 4))


def test_the_paper_method_on_a_real_cohort(data, cli, tmp_path):
    cohort = snpcore.read(data / "cohorts/hlc")
    causal = cohort.genotypes.take([1000, 90_000, 200_000]).dosages().clip(0).sum(axis=1)
    status = causal + np.random.default_rng(0).normal(size=427) > np.median(causal)
    cohort.samples.select("IID", ill=status).write_csv(tmp_path / "pheno.csv")
    assert (
        cli(
            "run",
            data / "cohorts/hlc.bed",
            "--pheno",
            tmp_path / "pheno.csv",
            "--method",
            "paper",
            "--out",
            tmp_path / "out",
        )[0]
        == 0
    )
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {
        *TABLES.values(),
        *MODEL_FILES,
        "metrics.json",
        "run.json",
        "report.html",
        "variants.parquet",
        "design.tsv.gz",
        "related.tsv",
    }
    study = snpcore.run(data / "cohorts/hlc.bed", pheno=tmp_path / "pheno.csv", method="paper")
    assert json.loads((tmp_path / "out/metrics.json").read_text()) == study.metrics
    assert study.metrics["n_held_out"] / (study.samples["fate"] == "kept").sum() == pytest.approx(
        0.4, abs=0.01
    )
    assert (
        len(study.metrics["paper"]["log_dor"]["values"]) == 100 and study.loci["proxies"].is_not_null().any()
    )


def test_mouse_has_the_mhc_on_top(data):
    study = snpcore.run(data / "cohorts/mouse", pheno=data / "cohorts/mouse.pheno.tsv")
    top, scored = study.loci.row(0, named=True), study.samples.drop_nulls("fold")
    assert top["chrom"] == "17" and 30e6 < top["pos"] < 40e6
    # LD reaches far in these mice, so true signals raise λ. A plain scan's is 11.4.
    assert 1 < study.metrics["lambda_gc"] < 2 and 0.68 < study.metrics["auc"] < 0.78
    assert scored.select("FID", "fold").n_unique() == scored["FID"].n_unique()


def test_arabidopsis_has_its_known_peak_on_top(data):
    assert 84966 <= snpcore.run(data / "cohorts/arabidopsis_avrRpm1").loci["pos"][0] <= 84991


@pytest.mark.parametrize(
    "folds, expected",
    [
        (["1.0", "2e0", "01", "NA"], ["1", "2", "1", "train"]),
        (["Training", "VALIDATION", "train", "test"], ["train", "test", "train", "test"]),
        (["north", "South", "south", "train"], ["north", "south", "south", "train"]),
        (["train", "test", "trian", "test"], None),
        (["1", "2", "#DIV/0!", "2"], None),
    ],
)
def test_a_split_names_its_folds_in_one_way(folds, expected):
    samples = pl.DataFrame({"FID": list("abcd"), "IID": list("abcd")})
    table = samples.with_columns(fold=pl.Series(folds))
    if expected is None:
        with pytest.raises(snpcore.InputError, match="among its folds"):
            read_split(table, samples)
    else:
        assert read_split(table, samples).to_list() == expected
