"""What an input means for a whole study."""

import gzip
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import snpcore

from tests.io.oracles import (
    VENDORS,
    bcf_of,
    bgzip,
    raw_file,
    study,
    vcf,
    vcf_of,
    write_bed,
    write_ped,
    write_raw_files,
)

PLANTED = [30, 200, 410]


@pytest.fixture(scope="module")
def planted():
    cohort = study(400, 660, missing=0.005)
    liability = cohort.calls[:, PLANTED].clip(0).sum(axis=1) + np.random.default_rng(2).normal(0, 0.8, 400)
    return replace(cohort, status=(liability > np.median(liability)).astype(int))


def pheno(cohort):
    return pl.DataFrame({"IID": cohort.ids, "status": cohort.status}).reverse()


def loci(source, cohort, **options):
    found = snpcore.run(snpcore.read(source, pheno(cohort), **options), folds=0).loci
    return found.select("variant_id", "chrom", "pos", "effect_allele", "other_allele", "weight", "p")


@pytest.fixture(scope="module")
def expected(planted, tmp_path_factory):
    found = loci(write_bed(planted, tmp_path_factory.mktemp("bed") / "c"), planted)
    assert set(found["variant_id"]) >= {f"rs{at + 1}" for at in PLANTED}
    return found


@pytest.mark.parametrize(
    "kind", ["vcf", "gzip", "bgzip", "bcf", "ped", "pgen", "raw", "chromosomes", "array", "unsorted"]
)
def test_every_format_gives_the_same_loci(planted, expected, kind, save, tmp_path, peer):
    text, options = vcf_of(planted).encode(), {}
    match kind:
        case "vcf":
            source = save("c.vcf", text)
        case "gzip":
            source = save("c.vcf.gz", gzip.compress(text))
        case "bgzip":
            source = save("c.vcf.gz", bgzip(text))
        case "bcf":
            source = save("c.bcf", bgzip(bcf_of(planted)))
        case "ped":
            source = write_ped(planted, tmp_path / "c")
        case "pgen":
            pytest.importorskip("pgenlib")
            peer("plink2", "--vcf", save("in.vcf", text), "--make-pgen", "--out", source := tmp_path / "c")
        case "raw":
            source = write_raw_files(planted, tmp_path / "raw")
        case "chromosomes":
            source = [
                save(f"{at}.vcf", vcf_of(planted.part(range(at, at + 30)))) for at in range(630, -1, -30)
            ]
        case "array":
            variants = pl.DataFrame(planted.sites, ["chrom", "pos", "id", "ref", "alt"], orient="row")
            source, options = planted.calls, {"variants": variants, "samples": planted.ids}
        case _:
            source = save("c.vcf", vcf_of(planted.part(np.random.default_rng(1).permutation(660))))
    assert loci(source, planted, **options).equals(expected)


@pytest.mark.parametrize("qc", [{}, {"geno": 1, "mind": 1}], ids=["default QC", "no missingness filter"])
def test_a_chip_that_mostly_cases_have_gives_no_finding(save, tmp_path, qc):
    cohort = study(400, 660, missing=0.002, seed=5)
    random = np.random.default_rng(5)
    other_chip = random.random(400) < np.where(cohort.status, 0.9, 0.1)
    lacking, failing = np.arange(0, 660, 30), np.arange(1, 660, 30)
    # The other chip lacks some variants, and at some it fails to call carriers, which skews their frequency.
    cohort.calls[np.ix_(other_chip, failing)] = -np.abs(cohort.calls[np.ix_(other_chip, failing)]).clip(0, 1)
    lesser = cohort.part(np.setdiff1d(np.arange(660), lacking))
    for at, name in enumerate(cohort.ids):
        save(
            f"raw/{name}.txt",
            raw_file(lesser if other_chip[at] else cohort, at, list(VENDORS)[int(other_chip[at])]),
        )
    result = snpcore.run(snpcore.read(tmp_path / "raw", pheno(cohort)), folds=0, **qc)
    assert (result.samples["fate"] == "kept").sum() > 380
    assert not set(result.loci["variant_id"]) & {f"rs{at + 1}" for at in [*lacking, *failing]}


def test_one_raw_file_scores_as_it_does_in_the_cohort(planted, save, tmp_path):
    cohort = snpcore.read(write_bed(planted, tmp_path / "c"))
    model = snpcore.run(cohort, folds=0).model
    person = 6 + int((planted.calls[6:] >= 0).all(axis=1).argmax())
    alone = model.predict(snpcore.read(save("one.txt", raw_file(planted, person))))
    assert alone["score"][0] == pytest.approx(model.predict(cohort)["score"][person], abs=1e-5)


def test_unplaced_variants_are_kept_without_ld(save):
    calls = "A G GT " + " ".join(["0/0", "0/1", "1/1"] * 4)
    heads = ["1 200 b", "1 0 zero", "1 -9 minus", "1 100 a"]
    cohort = snpcore.read(save("c.vcf", vcf("abcdefghijkl", *(f"{head} {calls}" for head in heads))))
    assert cohort.variants.height == 4
    assert snpcore.ld_edges(cohort).select("id_a", "id_b").rows() == [("a", "b")]


def test_haploid_lines_survive_qc(save):
    cohort = study(60, 2200, missing=0.01)
    text = vcf_of(cohort).replace("0/0", "0").replace("0|1", "1").replace("1/1", "1").replace("./.", ".")
    lines = snpcore.read(save("c.vcf", text), pheno(cohort))
    assert set(np.unique(lines.genotypes.dosages())) == {-1, 0, 2}
    result = snpcore.run(lines, folds=0)
    assert (result.samples["fate"] == "kept").sum() >= 54  # the first six lines are made alike
    assert (result.variants["fate"] == "kept").sum() > 2000


def test_awkward_covariates_are_used_or_named(planted, tmp_path, caplog):
    age = np.random.default_rng(3).normal(50, 9, 400)
    covar = pl.DataFrame({"IID": planted.ids, "age": age, "months": 12 * age, "wave": 1}).with_columns(
        site=pl.Series(["Leeds", "York", "Hull", None, "york"] * 80),
        bmi=pl.Series([None, *np.random.default_rng(4).normal(25, 3, 7)] * 50),
    )
    result = snpcore.run(snpcore.read(write_bed(planted, tmp_path / "c"), covar=covar), folds=0)
    assert set(result.loci["variant_id"]) >= {f"rs{at + 1}" for at in PLANTED}
    assert (result.samples["fate"] == "kept").sum() > 390
    dropped = " ".join(
        line for line in caplog.messages if "drop" in line.lower() or "left out" in line.lower()
    )
    assert "months" in dropped and "wave" in dropped and "site" not in dropped
