import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.base import metrics
from snpcore.data.genotypes import Genotypes

from tests.oracles import cohort_of

STORED = Path(__file__).parents[2] / "stored/v1/run"


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    study.save(path := tmp_path_factory.mktemp("study"))
    return path


def test_scores_equal_plinks(folder, prefix, peer, cli, tmp_path):
    peer(
        "plink2",
        "--bfile",
        prefix,
        "--score",
        folder / "weights.tsv",
        1,
        4,
        6,
        "header",
        "cols=scoresums",
        "--out",
        tmp_path / "peer",
    )
    assert cli("predict", folder, prefix, "--out", tmp_path / "scores.tsv")[0] == 0
    found, expected = (pl.read_csv(tmp_path / name, separator="\t") for name in ("scores.tsv", "peer.sscore"))
    assert found.columns == ["FID", "IID", "score", "probability"]
    assert found["score"].to_numpy() == pytest.approx(expected["SCORE1_SUM"].to_numpy(), abs=1e-4)


def test_other_alleles_strands_ids_and_order_give_the_same_scores(simulation, study):
    cohort, rng = simulation.cohort, np.random.default_rng(0)
    swap, flip, dosages = rng.random(4000) < 0.5, rng.random(4000) < 0.3, cohort.genotypes.dosages()
    variants = cohort.variants.with_columns(
        a1=pl.when(pl.Series(swap)).then("a2").otherwise("a1"),
        a2=pl.when(pl.Series(swap)).then("a1").otherwise("a2"),
        chrom="chr" + pl.col("chrom"),
        variant_id=pl.lit("."),
    ).with_columns(
        pl.when(pl.Series(flip)).then(pl.col(a).replace(list("ACGT"), list("TGCA"))).otherwise(a).alias(a)
        for a in ("a1", "a2")
    )
    other = replace(
        cohort,
        genotypes=Genotypes.from_dosages(np.where(swap & (dosages >= 0), 2 - dosages, dosages)),
        variants=variants,
    )
    found, expected = (study.model.predict(c) for c in (other.take(rng.permutation(4000)), cohort))
    assert found[:, 2:].to_numpy() == pytest.approx(expected[:, 2:].to_numpy())


def test_probabilities_are_calibrated_in_new_people_and_follow_the_prevalence():
    cohort = snpcore.simulate(3000, 2000, causal=5, case_share=0.3, spacing_bp=20_000).cohort
    model = snpcore.run(cohort.take(samples=np.arange(3000) < 1000), folds=0).model
    new = cohort.take(samples=np.arange(3000) >= 1000)
    risk, rare = (model.predict(new, prevalence=p)["probability"].to_numpy() for p in (None, 0.01))
    fit = metrics.calibration(new.samples["status"].to_numpy(), risk)
    assert fit["slope"] == pytest.approx(1, abs=0.2) and risk.mean() == pytest.approx(0.3, abs=0.03)
    assert rare / (1 - rare) == pytest.approx(
        risk / (1 - risk) * (0.01 / 0.99) / (model.trait.mean / (1 - model.trait.mean))
    )
    alone = model.predict(new.take(samples=np.arange(2000) == 7))
    assert alone["probability"][0] == pytest.approx(risk[7], abs=0.01)


def test_too_little_of_the_model_is_refused(simulation, study):
    half = simulation.cohort.take(np.arange(1500))
    with pytest.raises(snpcore.InputError, match="of the model's weight"):
        study.model.predict(half)
    assert study.model.predict(half, min_weight=0)["probability"].mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("source, target", [(0, 5000), (5000, 0)])
def test_a_chain_in_either_direction_lifts_another_build(simulation, study, tmp_path, source, target):
    cohort, size = simulation.cohort, 10**7
    moved = replace(cohort, variants=cohort.variants.with_columns(pl.col("pos") + 5000))
    with pytest.raises(snpcore.InputError, match="another genome build"):
        study.model.predict(moved)
    header = "chain 1 {0} {1} + {2} {3} {0} {1} + {4} {5} {0}\n{6}\n\n"
    (tmp_path / "a.chain").write_text(
        "".join(
            header.format(c, 2 * size, source, source + size, target, target + size, size)
            for c in range(1, 23)
        )
    )
    assert study.model.predict(moved, chain=tmp_path / "a.chain").equals(study.model.predict(cohort))


def test_covariates_add_to_the_probability_alone(simulation):
    cohort = simulation.cohort
    age = 50 + 8 * cohort.samples["status"].to_numpy() + np.random.default_rng(0).normal(0, 8, 600)
    table = cohort.samples.select("IID", age=age)
    model = snpcore.run(cohort, covar=table, folds=0).model
    with_age, without = model.predict(cohort, covar=table), model.predict(cohort)
    assert with_age["score"].equals(without["score"])
    assert (
        metrics.auc(cohort.samples["status"], with_age["probability"])
        > metrics.auc(cohort.samples["status"], without["probability"]) + 0.02
    )
    with pytest.raises(snpcore.InputError, match="needs the covariates age"):
        model.predict(cohort, covar=table.rename({"age": "height"}))


def test_a_damaged_or_newer_model_is_refused(study, tmp_path):
    study.model.save(tmp_path)
    weights, stored = (
        (tmp_path / "weights.tsv").read_text(),
        json.loads((tmp_path / "model.json").read_text()),
    )
    (tmp_path / "weights.tsv").write_text(weights[: weights.index("\n", 5000)])
    with pytest.raises(snpcore.InputError, match="cut off"):
        snpcore.Model.load(tmp_path)
    for text, cause in (
        (json.dumps(stored | {"format_version": 3}), "newer snpcore"),
        (json.dumps(stored | {"slope": None}), "damaged"),
        ("{", "damaged"),
    ):
        (tmp_path / "model.json").write_text(text)
        with pytest.raises(snpcore.InputError, match=cause):
            snpcore.Model.load(tmp_path)


def test_a_folder_of_format_1_opens_and_scores():
    """`stored_v1` must never be rewritten: it stands for what users have on disk."""
    study = snpcore.Study.load(STORED)
    assert (study.loci.height, study.variants.height, study.samples.height) == (
        study.metrics["n_loci"],
        30,
        80,
    )
    variants = study.model.variants
    cohort = replace(
        cohort_of(np.ones((2, variants.height), int)),
        variants=variants.select("chrom", "pos", "variant_id", "a1", "a2"),
    )
    stored = json.loads((STORED / "model.json").read_text())
    [age], score = (
        stored["covariates"],
        pl.read_csv(STORED / "weights.tsv", separator="\t")["effect_weight"].sum(),
    )
    found = study.model.predict(cohort, covar=cohort.samples.select("IID", age=age["mean"] + age["sd"]))
    assert found["probability"][0] == pytest.approx(
        1 / (1 + np.exp(-stored["intercept"] - score - age["weight"])), 1e-5
    )
