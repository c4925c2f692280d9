import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.base import metrics
from snpcore.data.covariates import Encoder
from snpcore.data.genotypes import Genotypes
from snpcore.data.traits import Binary
from snpcore.options.scoring import Matching
from snpcore.prediction.scoring import Tally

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
    assert cli("predict", folder, prefix, "--min-weight", 0, "--out", tmp_path / "scores.tsv")[0] == 0
    found, expected = (pl.read_csv(tmp_path / name, separator="\t") for name in ("scores.tsv", "peer.sscore"))
    assert found.columns == ["FID", "IID", "score", "probability", "called"]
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
    found, expected = (
        study.model.predict(c, min_weight=0.5) for c in (other.take(rng.permutation(4000)), cohort)
    )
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
    (tmp_path / "weights.tsv").write_text(weights[: weights.index("\n", len(weights) // 2)])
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


def model_of(cohort, weight):
    variants = cohort.variants.with_columns(weight=np.float32(weight), frequency=np.float32(0.3))
    return snpcore.Model("stable", variants, -1.0, 1.0, Binary(np.arange(2.0)).summary(), Encoder(), ())


@pytest.mark.parametrize("n, p", [(1, 1), (3, 7), (33, 130), (65, 259), (130, 4)])
@pytest.mark.parametrize("steps", [1, 127])
def test_scores_and_called_shares_equal_the_plain_sums(n, p, steps, small_blocks):
    small_blocks(100)
    rng = np.random.default_rng(n)
    dosages, weight = rng.integers(2 * steps + 1, size=(n, p)) / steps, rng.normal(size=p)
    dosages[1:][rng.random((n - 1, p)) < 0.1] = np.nan
    cohort = cohort_of(dosages)
    variants = cohort.variants.with_columns(weight=weight, frequency=0.3)
    tally = Tally.of(variants.reverse(), cohort, Matching(min_weight=0))
    filled = np.where(np.isnan(dosages), np.nanmean(dosages, axis=0) if n >= 50 else 0.6, dosages)
    assert tally.score == pytest.approx(filled @ weight, abs=1e-5)
    assert tally.called == pytest.approx(~np.isnan(dosages) @ np.abs(weight) / np.abs(weight).sum())


def test_a_person_with_few_calls_gets_no_number(caplog):
    calls = np.random.default_rng(0).integers(3, size=(4, 20))
    calls[1], calls[2, :6], calls[3, :5] = -1, -1, -1
    model = model_of(cohort := cohort_of(calls), np.ones(20))
    found = model.predict(cohort)
    assert found["called"].to_list() == [1, 0, 0.7, 0.75] and "2 of 4 people have no score" in caplog.text
    assert found["probability"].is_null().to_list() == found["score"].is_null().to_list() == [0, 1, 1, 0]
    assert model.predict(cohort, min_weight=0)["score"].is_null().to_list() == [0, 1, 0, 0]


def vcf_of(path, people, *records):
    header = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + people
    rows = [
        " ".join(["1", pos, ".", ref, alt, ". . . GT", *calls])
        for pos, ref, alt, *calls in map(str.split, records)
    ]
    path.write_text("\n".join(["##fileformat=VCFv4.2", header, *rows, ""]).replace(" ", "\t"))
    return path


def test_an_insertion_beside_a_deletion_and_reference_blocks_are_scored_as_themselves(tmp_path):
    cohort = cohort_of(np.zeros((2, 3), int))
    cohort = replace(cohort, variants=cohort.variants.with_columns(a1=pl.Series(["GCA", "A", "A"])))
    records = ["1000 GCA G,GCACA 0/2 1/1", "2000 G <NON_REF> 0/0 0/0", "3000 G A,<*> 1/1 0/1"]
    found = model_of(cohort, [1, 10, 100]).predict(vcf_of(tmp_path / "a.vcf", "x y", *records))
    assert found["score"].to_list() == pytest.approx([201, 100]) and found["called"].to_list() == [1, 1]


@pytest.mark.parametrize("trained, given", [(("smoker", "never"), ("yes", "no")), ((2, 1), (0, 1))])
def test_a_covariate_coded_otherwise_is_refused(trained, given, tmp_path):
    cohort = cohort_of(np.ones((60, 2), int))
    first, second = (cohort.samples.select("IID", habit=pl.Series(codes * 30)) for codes in (trained, given))
    encoder = Encoder.fit(first.drop("IID"))
    replace(model_of(cohort, [1, 1]), covariates=encoder, covariate_weights=(1.0,)).save(tmp_path)
    assert snpcore.predict(tmp_path, cohort, covar=first)["probability"].n_unique() == 2
    with pytest.raises(snpcore.InputError, match="habit"):
        snpcore.predict(tmp_path, cohort, covar=second)


def test_any_edit_of_the_weights_is_refused_but_for_line_ends(tmp_path):
    cohort = cohort_of(np.ones((2, 3), int))
    cohort = replace(
        cohort, variants=cohort.variants.with_columns(variant_id=pl.Series(["=1+1", "'a", "NA"]))
    )
    (model := model_of(cohort, [1, 2, 3])).save(tmp_path)
    text = (path := tmp_path / "weights.tsv").read_bytes()
    path.write_bytes(text.replace(b"\n", b"\r\n"))
    assert snpcore.Model.load(tmp_path).variants.equals(
        model.variants.select("variant_id", "chrom", "pos", pl.all().exclude("variant_id", "chrom", "pos"))
    )
    for old, new in (
        (b"\tA\tG", b"\tG\tA"),
        (b"\t2.0", b"\t-2.0"),
        (b"\t1000", b"\t1001"),
        (b"\t3.0", b"\tx"),
    ):
        path.write_bytes(text.replace(old, new))
        with pytest.raises(snpcore.InputError, match="cut off or edited"):
            snpcore.Model.load(tmp_path)


def test_plink_gives_the_same_scores_after_convert_where_ids_repeat(peer, tmp_path):
    rng = np.random.default_rng(0)
    snpcore.convert(cohort_of(rng.integers(3, size=(60, 9))), tmp_path / "raw")
    bim = tmp_path / "raw.bim"
    bim.write_text(bim.read_text().replace("v1", ".").replace("v2", ".").replace("v4", "v3"))
    model_of(snpcore.read(tmp_path / "raw"), rng.normal(size=9)).save(tmp_path / "model")
    snpcore.convert(tmp_path / "raw", named := tmp_path / "named")
    weights = tmp_path / "model/weights.tsv"
    peer("plink2", "--bfile", named, "--score", weights, 1, 4, 6, "header", "cols=+scoresums", "--out", named)
    expected = pl.read_csv(tmp_path / "named.sscore", separator="\t")["SCORE1_SUM"].to_numpy()
    assert snpcore.predict(weights, tmp_path / "raw")["score"].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_scoring_loads_no_scipy_or_scikit_learn(folder, prefix):
    code = (
        "import sys, snpcore; snpcore.predict(*sys.argv[1:]); print({'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, folder, prefix], text=True).strip() == "set()"
