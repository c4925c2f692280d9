"""`locus`: its table and LD against NumPy, its conditional tests against plink2, and its files in susieR."""

import os
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
import snpcore
from polars.testing import assert_frame_equal
from scipy.special import ndtri
from snpcore.base.errors import InputError
from snpcore.data.traits import Binary, Quantitative
from snpcore.jobs.gwas import locus_place, study as study_module
from snpcore.jobs.gwas.locus_genotypes import as_written

PEOPLE = 1203
COLUMNS = ["variant_id", "chrom", "pos", "beta", "se", "p", "pip", "r"]


@cache
def planted():
    """A cohort in which two variants of one region raise a measure, and the ids of the two."""
    cohort = snpcore.simulate(PEOPLE, 1500, causal=0, chromosomes=5, missing=0.01, seed=8).cohort
    random, copies = np.random.default_rng(5), cohort.genotypes.dosages().clip(0)
    common = np.flatnonzero(np.abs(copies.mean(axis=0) - 1) < 0.5)
    rows = [common[common > 430][0], common[common > 455][0]]
    covariates = pl.DataFrame(
        {"age": random.normal(50, 8, PEOPLE), "site": random.choice(list("abc"), PEOPLE)}
    )
    value = copies[:, rows] @ [0.8, -0.6] + 0.05 * covariates["age"].to_numpy() + random.normal(size=PEOPLE)
    value[::50] = np.nan
    return replace(cohort, covariates=covariates), value, cohort.variants["variant_id"][rows].to_list()


@cache
def studied(kind="binary"):
    cohort, value, _ = planted()
    upper = np.where(np.isnan(value), np.nan, value > np.nanmedian(value))
    trait = {"binary": Binary(upper, "gout"), "quantitative": Quantitative(value, "urate")}[kind]
    return snpcore.run(cohort.with_trait(trait), folds=0)


def look(where=None, genotypes=None, study=None, **options):
    cohort, _, causes = planted()
    return snpcore.locus(study or studied(), where or causes[0], genotypes or cohort, **options)


def plain_copies(ids, study):
    """The kept people's copies, with a missing call at the mean."""
    cohort = planted()[0]
    rows = [cohort.variants["variant_id"].index_of(name) for name in ids]
    copies = cohort.genotypes.dosages()[(study.samples["fate"] == "kept").to_numpy()][:, rows].astype(float)
    copies[copies < 0] = np.nan
    return np.where(np.isnan(copies), np.nanmean(copies, axis=0), copies)


def rewritten(people=None, swapped=None, variants=None):
    """The cohort with `people` in that order, the alleles of the `swapped` exchanged, and only `variants`."""
    cohort = planted()[0]
    people = np.arange(PEOPLE) if people is None else people
    swapped = np.zeros(cohort.variants.height, bool) if swapped is None else swapped
    copies = cohort.genotypes.dosages()[people]
    genotypes = snpcore.Genotypes.from_dosages(np.where(swapped & (copies >= 0), 2 - copies, copies))
    turn = pl.when(pl.Series(swapped))
    table = cohort.variants.with_columns(
        a1=turn.then("a2").otherwise("a1"), a2=turn.then("a1").otherwise("a2")
    )
    return snpcore.Cohort(genotypes, table, cohort.samples[people]).take(variants)


def test_the_files_hold_the_studys_own_tests_and_the_ld_of_its_people(tmp_path, cli):
    study, (cohort, _, causes) = studied(), planted()
    study.save(tmp_path / "run")
    snpcore.convert(cohort, tmp_path / "g")
    status, out, _ = cli("locus", tmp_path / "run", causes[0], tmp_path / "g.bed", "--out", tmp_path / "p")
    assert status == 0 and out.startswith(f"{causes[0]} has p = ")
    table, ld = (pl.read_csv(tmp_path / name, separator="\t") for name in ("p.tsv", "p.ld.tsv.gz"))
    ids = table["variant_id"].to_list()
    assert table.columns[:8] == COLUMNS and not any(table.null_count().row(0))
    assert ld.columns == ["variant_id", *ids] and ld["variant_id"].to_list() == ids
    own = table.select("variant_id").join(study.variants, on="variant_id", maintain_order="left")
    for column in ("beta", "se", "p"):
        np.testing.assert_allclose(table[column], own[column], rtol=1e-6)
    expected, written = np.corrcoef(plain_copies(ids, study).T), ld[:, 1:].to_numpy()
    np.testing.assert_allclose(written, expected, atol=2e-5)
    np.testing.assert_allclose(table["r"], expected[ids.index(causes[0])], atol=2e-6)
    assert np.linalg.eigvalsh(written)[0] > 0
    assert not set(study.samples["IID"]) & set(
        (tmp_path / "p.html").read_text().replace("<", " ").replace(">", " ").split()
    )


def test_rounded_ld_is_positive_definite_with_more_variants_than_people():
    copies = np.random.default_rng(1).integers(3, size=(150, 40))
    ld = np.corrcoef(np.vstack([copies, 2 - copies[:30]]))
    assert np.linalg.eigvalsh(np.round(ld, 6))[0] < -1e-7
    written = as_written(ld)
    assert np.linalg.eigvalsh(written)[0] > 0
    np.testing.assert_allclose(written, ld, atol=2e-5)


def test_the_genotypes_default_to_the_runs_input(tmp_path):
    made = snpcore.simulate(200, 300, causal=1, chromosomes=3)
    made.save(tmp_path / "c")
    snpcore.run(tmp_path / "c", folds=0, out=tmp_path / "run")
    lead = made.truth["variant_id"][0]
    assert snpcore.locus(tmp_path / "run", lead).metrics["n"] == 200
    (tmp_path / "c.bed").unlink()
    with pytest.raises(InputError, match=r"c\.bed: the run's genotypes are no longer here"):
        snpcore.locus(tmp_path / "run", lead)


@pytest.mark.parametrize("given", [False, True])
def test_swapped_alleles_and_another_order_of_people_change_nothing(given):
    random, options = np.random.default_rng(2), {"condition": planted()[2][1] if given else None}
    other = rewritten(random.permutation(PEOPLE), random.random(1500) < 0.5)
    found, expected = look(genotypes=other, **options), look(**options)
    assert_frame_equal(found.table, expected.table, rel_tol=1e-3, abs_tol=1e-5)
    assert_frame_equal(found.by_genotype, expected.by_genotype)
    np.testing.assert_allclose(found.ld, expected.ld, atol=1e-4)


def test_genotypes_that_lack_people_or_variants():
    whole, lead = look(), planted()[2][0]
    ids, lost = planted()[0].variants["variant_id"], whole.table["variant_id"][0]
    found = look(genotypes=rewritten(np.arange(30, PEOPLE), variants=(ids != lost).to_numpy()))
    assert found.table["variant_id"].to_list() == whole.table["variant_id"][1:].to_list()
    assert found.metrics["n"] == (studied().samples["fate"][30:] == "kept").sum()
    assert "Left out: 1 variant" in repr(found) and "of the study's" in repr(found)
    with pytest.raises(InputError, match=r"it has \d+ of the study's"):
        look(genotypes=rewritten(np.arange(600)))
    with pytest.raises(InputError, match=f"it lacks '?{lead}"):
        look(genotypes=rewritten(variants=(ids != lead).to_numpy()))
    mislabelled = replace(rewritten(swapped=np.ones(1500, bool)), variants=planted()[0].variants)
    with pytest.raises(InputError, match="other frequencies"):
        look(genotypes=mislabelled)


def test_dosages_are_not_rounded():
    cohort, study = planted()[0], studied()
    copies = plain_copies(cohort.variants["variant_id"], study)
    blurred = (copies + np.random.default_rng(3).normal(0, 0.2, copies.shape)).clip(0, 2)
    people = cohort.samples.filter(study.samples["fate"] == "kept")
    found = look(genotypes=snpcore.Cohort(snpcore.Genotypes.from_dosages(blurred), cohort.variants, people))
    rows = [cohort.variants["variant_id"].index_of(name) for name in found.table["variant_id"]]
    np.testing.assert_allclose(found.ld, np.corrcoef(blurred[:, rows].T), atol=3e-3)


@pytest.mark.parametrize("kind", ["bgen-1.2", "vcf", "pgen"])
def test_a_region_of_any_format_gives_the_same(kind, peer, tmp_path):
    snpcore.convert(planted()[0], tmp_path / "g")
    export = ["--make-pgen"] if kind == "pgen" else ["--export", kind, "id-paste=iid"]
    peer("plink2", "--bfile", tmp_path / "g", *export, "--out", tmp_path / "other")
    found, expected = look(genotypes=tmp_path / f"other.{kind.partition('-')[0]}"), look()
    assert_frame_equal(found.table, expected.table, abs_tol=1e-5)
    np.testing.assert_allclose(found.ld, expected.ld, atol=1e-5)


def test_every_way_to_name_a_place():
    around = look(window_kb=100)
    _, chrom, pos = around.table.filter(variant_id=around.lead).row(0)[:3]
    low, high = pos - 100_000, pos + 100_000
    genes = pl.DataFrame(
        {"chrom": [f"chr{chrom}"], "start": [pos - 10], "end": [pos + 10], "symbol": ["Abc1"]}
    )
    assert around.table["pos"].is_between(low, high).all()
    assert_frame_equal(look(f"chr{chrom}:{pos:,}", window_kb=100).table, around.table)
    for where in (
        f"{chrom}:{low}-{high}",
        f" CHR{chrom}:{low:,}–{high:,} ",
        f"{chrom}:{low / 1e6}-{high / 1e6}Mb",
    ):
        assert look(where).table["variant_id"].equals(around.table["variant_id"])
    by_gene = look("ABC1", genes=genes, window_kb=99.99)
    assert by_gene.table["variant_id"].equals(around.table["variant_id"])
    assert "Abc1" in by_gene.plot().svg
    assert by_gene.lead == around.table.sort("p")["variant_id"][0]


@pytest.mark.parametrize(
    ("where", "options", "message"),
    [
        ("rs0", {}, "for a gene, give --genes"),
        ("9:100-200", {}, "no chromosome 9"),
        ("2:900-100", {}, "ends before it starts"),
        ("2:900000000-900000100", {}, "no variant was tested"),
        (None, {"condition": "nope"}, "the study has no variant"),
    ],
)
def test_a_place_that_is_not_there(where, options, message):
    with pytest.raises(InputError, match=message):
        look(where, **options)


def test_a_range_past_the_limit_is_refused_and_a_default_one_is_cut(monkeypatch):
    monkeypatch.setattr(locus_place, "MOST_VARIANTS", 30)
    with pytest.raises(InputError, match="a locus at most 30"):
        look("2:1-100Mb")
    assert 28 <= look().table.height <= 30


def test_the_trait_by_genotype():
    found, study, cohort = look(), studied(), planted()[0]
    kept = (study.samples["fate"] == "kept").to_numpy()
    copies = cohort.genotypes.dosages()[kept, cohort.variants["variant_id"].index_of(found.lead)]
    status = study.samples["status"].to_numpy()[kept]
    assert found.by_genotype["n"].to_list() == [(copies == k).sum() for k in range(3)]
    np.testing.assert_allclose(found.by_genotype["mean"], [status[copies == k].mean() for k in range(3)])


@pytest.mark.parametrize("kind", ["binary", "quantitative"])
def test_conditional_tests_are_plink2s(kind, peer, tmp_path):
    study, (cohort, _, causes) = studied(kind), planted()
    assert not study.metrics["mixed_model"]
    snpcore.convert(cohort, tmp_path / "g")
    kept = study.samples.filter(fate="kept")
    trait = pl.col("status") + 1 if kind == "binary" else pl.col("value")
    kept.select("FID", "IID", y=trait).write_csv(tmp_path / "y", separator="\t")
    components = [f"PC{k + 1}" for k in range(study.metrics["n_components"])]
    covariates = cohort.covariates.filter(study.samples["fate"] == "kept")
    kept.select("FID", "IID", *components).hstack(covariates).write_csv(tmp_path / "c", separator="\t")
    files = (
        "--bfile",
        tmp_path / "g",
        "--pheno",
        tmp_path / "y",
        "--covar",
        tmp_path / "c",
        "--out",
        tmp_path / "o",
    )
    model = (
        "--glm",
        "hide-covar",
        "omit-ref",
        "cols=+beta",
        "--covar-variance-standardize",
        "--condition",
        causes[0],
    )
    peer("plink2", *files, "--no-psam-pheno", "--chr", 2, *model)
    theirs = pl.read_csv(next(tmp_path.glob("o.y.glm.*")), separator="\t", null_values="NA")
    found = look(study=study, condition=causes[0])
    both = found.table.join(theirs.drop_nulls("P"), left_on="variant_id", right_on="ID")
    assert both.height > 80 and causes[0] not in found.table["variant_id"]
    assert (both["A1"] == both["effect_allele"]).all() and (both["OBS_CT"] == both["n"]).all()
    np.testing.assert_allclose(both["beta"], both["BETA"], atol=2e-3)
    np.testing.assert_allclose(both["se"], both["SE"], rtol=2e-3)
    np.testing.assert_allclose(both["log10p"], -np.log10(both["P"]), rtol=5e-3, atol=5e-3)
    assert found.table.filter(variant_id=causes[1])["p"].item() < 1e-8


def test_among_relatives_the_studys_own_z_is_conditioned():
    study, cause = studied(), planted()[2][0]
    related = replace(study, design=None, metrics=study.metrics | {"mixed_model": True, "n_components": 0})
    before, found = look(study=related), look(study=related, condition=cause)
    z = dict(
        zip(
            before.table["variant_id"],
            -np.sign(before.table["beta"]) * ndtri(before.table["p"] / 2),
            strict=True,
        )
    )
    ids = found.table["variant_id"].to_list()
    ld = np.corrcoef(plain_copies([cause, *ids], study).T)
    r, left = ld[0, 1:], np.sqrt(1 - ld[0, 1:] ** 2)
    expected = (np.array([z[name] for name in ids]) - r * z[cause]) / left
    np.testing.assert_allclose(found.table["beta"] / found.table["se"], expected, atol=2e-3)
    np.testing.assert_allclose(found.ld, (ld[1:, 1:] - np.outer(r, r)) / np.outer(left, left), atol=1e-4)


def test_a_large_folder_gives_the_same_without_its_table_of_variants(tmp_path, monkeypatch):
    monkeypatch.setattr(study_module, "LARGE", 200)
    studied().save(tmp_path)
    (tmp_path / "variants.tsv.gz").unlink()
    assert_frame_equal(look(study=tmp_path).table, look().table)


SUSIE = """
prefix <- commandArgs(TRUE)[1]
tests <- read.delim(paste0(prefix, ".tsv"))
ld <- as.matrix(read.delim(paste0(prefix, ".ld.tsv.gz"), row.names = 1, check.names = FALSE))
fit <- susieR::susie_rss(bhat = tests$beta, shat = tests$se, R = ld, n = max(tests$n))
for (set in fit$sets$cs) cat(tests$variant_id[set], "\\n")
data <- list(snp = tests$variant_id, beta = tests$beta, varbeta = tests$se^2, type = "cc", LD = ld)
stopifnot(is.null(coloc::check_dataset(data, req = "LD")))
"""


@pytest.mark.skipif(
    "SNPCORE_RSCRIPT" not in os.environ, reason="set SNPCORE_RSCRIPT to an R with susieR and coloc"
)
def test_susie_finds_the_planted_signals_in_the_files(tmp_path):
    look(out=tmp_path / "p")
    (tmp_path / "susie.R").write_text(SUSIE)
    command = [os.environ["SNPCORE_RSCRIPT"], tmp_path / "susie.R", tmp_path / "p"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    sets = [set(line.split()) for line in printed.splitlines()]
    assert sorted(name for one in sets for name in one & set(planted()[2])) == sorted(planted()[2])
    assert len(sets) == 2
