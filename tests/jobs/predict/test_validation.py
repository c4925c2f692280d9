import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import snpcore
from scipy import stats
from sklearn.metrics import roc_auc_score
from snpcore.data.genotypes import Genotypes
from snpcore.data.traits import Quantitative

from tests.jobs.predict.test_catalog import scoring_file
from tests.oracles import cohort_of

STORED = Path(__file__).parents[2] / "stored/v1/run"


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    """A cohort of 1,500, its table of statuses, and the results of its first 700."""
    cohort = snpcore.simulate(
        1500, 500, causal=4, heritability=0.5, missing=0, spacing_bp=50_000, seed=8
    ).cohort
    table, folder = cohort.samples.select("FID", "IID", ill="status"), tmp_path_factory.mktemp("first")
    snpcore.run(cohort, pheno=table[:700], folds=0, out=folder)
    return cohort, table, folder


def test_participants_are_left_out_and_signals_replicate(halves):
    cohort, table, folder = halves
    found = snpcore.predict(folder, cohort, pheno=table.with_columns(other=1 - pl.col("ill")))
    measures, again, new = found.metrics, found.replication, np.arange(1500) >= 700
    assert (measures["trait"], measures["n"], measures["n_in_study"]) == ("ill", 800, 700)
    assert measures["auc"] == pytest.approx(roc_auc_score(table["ill"][700:], found["probability"][700:]))
    assert 0.6 < measures["auc_ci"][0] < measures["auc"] < measures["auc_ci"][1]
    assert measures["per_sd"]["odds_ratio_ci"][0] > 1.5 and measures["auc_gain_ci"][0] > 0.1
    assert [row["n"] for row in measures["deciles"]] == pytest.approx([80] * 10, abs=15)
    assert measures["deciles"][0]["odds_ratio"] < 1 == measures["deciles"][4]["odds_ratio"]
    assert measures["calibration"]["slope"] == pytest.approx(1, abs=0.35)
    plain = again.join(snpcore.scan(cohort.take(samples=new)), on="variant_id", maintain_order="left")
    assert again.height >= 3 and plain["p"].to_numpy() == pytest.approx(plain["p_right"].to_numpy(), 1e-3)
    assert again["power"].to_numpy() == pytest.approx(
        stats.norm.sf(1.96 - abs(again["beta_study"]) / again["se"]), 1e-3
    )
    assert measures["replication"]["n_replicated"] == again["replicated"].sum() >= 3

    calls = cohort.genotypes.dosages()
    turned = replace(
        cohort,
        genotypes=Genotypes.from_dosages(np.where(calls < 0, calls, 2 - calls)),
        variants=cohort.variants.with_columns(a1="a2", a2="a1"),
        samples=cohort.samples.with_columns(FID=pl.lit("0")),
    )
    swapped = snpcore.predict(folder, turned, pheno=table.drop("FID")).replication
    for name in ("beta", "frequency", "n"):
        assert swapped[name].to_numpy() == pytest.approx(again[name].to_numpy(), 1e-3)


def test_the_command_writes_all_three_files_and_clears_stale_ones(halves, cli, tmp_path):
    cohort, table, folder = halves
    snpcore.convert(cohort, tmp_path / "all")
    table.write_csv(tmp_path / "ill.csv")
    table[:700].write_csv(tmp_path / "first.csv")
    words = ["predict", folder, tmp_path / "all", "--out", tmp_path / "s.tsv"]
    status, printed, _ = cli(*words, "--pheno", tmp_path / "ill.csv")
    assert status == 0 and "In 800 new people, AUC for ill" in printed and "same direction" in printed
    assert pl.read_csv(tmp_path / "s.tsv.replication.tsv", separator="\t")["same_direction"].any()
    assert "Nothing was measured" in cli(*words, "--pheno", tmp_path / "first.csv")[1]
    assert json.loads((tmp_path / "s.tsv.metrics.json").read_text())["auc"] is None
    assert cli(*words)[0] == 0 and [path.name for path in tmp_path.glob("s.tsv*")] == ["s.tsv"]


def published(cohort, weight, path):
    columns = cohort.variants[: len(weight)].select(
        rsID="variant_id", effect_allele="a1", effect_weight=weight
    )
    return scoring_file(path / "PGS.txt", columns)


def test_a_published_score_is_measured_beyond_covariates(tmp_path):
    rng = np.random.default_rng(0)
    calls, age, weight = rng.binomial(2, 0.3, (400, 12)), rng.normal(50, 9, 400), rng.normal(size=12)
    cohort, score = cohort_of(calls), calls @ weight
    y = 0.3 * score + 0.1 * age + rng.normal(size=400)
    ids = cohort.samples.select("IID")
    found = snpcore.predict(
        published(cohort, weight, tmp_path),
        cohort,
        pheno=ids.with_columns(LDL=y),
        covar=ids.with_columns(age=age),
    )
    design = np.column_stack([np.ones(400), age, stats.zscore(score)])
    beta, [squares], *_ = np.linalg.lstsq(design, y)
    se = np.sqrt(squares / 397 * np.linalg.inv(design.T @ design)[2, 2])
    measures, both = found.metrics, 1 - squares / 400 / y.var()
    assert found.replication is None and measures["calibration"] is None
    assert measures["r2"] == pytest.approx(stats.pearsonr(y, score).statistic ** 2)
    assert measures["r2_gain"] == pytest.approx(both - stats.pearsonr(y, age).statistic ** 2, 1e-5)
    assert [measures["per_sd"][name] for name in ("beta", "se")] == pytest.approx([beta[2], se], 1e-3)


def test_ancestry_does_not_pass_for_a_scores_effect(tmp_path):
    rng, group = np.random.default_rng(1), np.arange(500) % 2
    shares = np.clip(rng.uniform(0.2, 0.8, 6000) + rng.normal(0, 0.08, (2, 6000)), 0.05, 0.95)
    cohort = cohort_of(rng.binomial(2, shares[group]), chrom=(np.arange(6000) // 300 + 1).astype(str))
    trait = cohort.samples.select("IID", height=2 * group + rng.normal(size=500))
    path = published(cohort, (shares[1] - shares[0])[:60], tmp_path)
    measures = snpcore.predict(path, cohort, pheno=trait).metrics
    assert measures["r2"] > 0.15 and measures["r2_gain"] < 0.015 and measures["per_sd"]["p"] > 0.01


def test_families_widen_the_errors(tmp_path):
    rng, family = np.random.default_rng(2), np.arange(320) // 4
    cohort = cohort_of(rng.binomial(2, 0.4, (80, 5))[family]).with_trait(
        Quantitative(rng.normal(size=80)[family])
    )
    table, path = cohort.samples.select("IID", "value"), published(cohort, np.ones(5), tmp_path)
    related = replace(cohort, samples=cohort.samples.with_columns(FID=pl.Series(family + 1).cast(str)))
    apart, together = (
        snpcore.predict(path, c, pheno=table).metrics["per_sd"]["se"] for c in (cohort, related)
    )
    assert together / apart == pytest.approx(2, abs=0.03)


def test_a_folder_of_format_1_replicates_its_loci():
    study, rng = snpcore.Study.load(STORED), np.random.default_rng(3)
    variants = study.model.variants
    cohort = cohort_of(rng.binomial(2, variants["frequency"], (90, variants.height)))
    people = cohort.samples.with_columns(IID="new" + pl.col("IID"), FID=pl.lit("0"))
    cohort = replace(cohort, variants=variants.select(cohort.variants.columns), samples=people)
    found = snpcore.predict(STORED, cohort, pheno=people.select("IID", ill=np.arange(90) % 2))
    assert found.replication["variant_id"].to_list() == study.loci["variant_id"].to_list()
    assert found.replication["n"].to_list() == [90]
