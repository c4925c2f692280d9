import logging

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.data.genome import GenomeMap
from snpcore.data.traits import Quantitative

from tests.oracles import cohort_of
from tests.quality.cohorts import fates, imputed, populations, spread, unlinked, with_sex_chromosomes


@pytest.mark.parametrize("on_chip, absent", [(70, 0.4), (12, 0.2), (45, 0.85)])
def test_people_on_another_chip_stay_and_failed_samples_go(on_chip, absent):
    rng = np.random.default_rng(on_chip)
    dosages = unlinked(rng, 500, 1800)
    dosages[:on_chip, lacking := rng.random(1800) < absent] = -1
    dosages[100:108, rng.random(1800) < 0.25] = -1
    dosages[490:][rng.random((10, 1800)) < 0.3] = -1
    dosages[rng.random(dosages.shape) < 0.01] = -1
    result = snpcore.qc(spread(dosages, status=np.arange(500) < 90))
    assert fates(result.samples) == dict.fromkeys(range(490, 500), "missing")
    assert on_chip < 50 or set(fates(result.variants)) == set(np.flatnonzero(lacking))
    assert result.flow.metrics["people"] == {
        "read": {"cases": 90, "controls": 410},
        "missing": {"cases": 0, "controls": 10},
        "kept": {"cases": 90, "controls": 400},
    }
    assert "Kept 90 of 90 cases" in repr(result) and f"{on_chip + 8} people lack" in repr(result)


def test_duplicates_that_disagree_both_go_and_only_the_log_names_them(caplog):
    dosages = unlinked(np.random.default_rng(0), 90, 300, least=0.2)
    dosages[70], dosages[20], dosages[[31, 80]] = dosages[5], dosages[10], dosages[30]
    result = snpcore.qc(spread(dosages, status=np.arange(90) < 40))
    assert fates(result.samples) == {20: "duplicate"} | dict.fromkeys([5, 70, 30, 31, 80], "status_conflict")
    assert "s5 (among the cases) and s70 (among the controls)" in caplog.text
    assert "s70" not in repr(result) + str(result.flow.metrics)
    assert result.related.filter(IID1="s5")["IID2"].to_list() == ["s70"]
    assert result.samples["closest_kinship"][70] == 0.5
    measured = result.people.fates_for(Quantitative(np.arange(90.0)), result.samples["IID"])
    assert np.flatnonzero(measured).tolist() == [20, 31, 70, 80]


def test_replicates_of_an_inbred_line_may_disagree():
    rng = np.random.default_rng(0)
    lines = 2 * rng.binomial(1, 0.4, (40, 900))
    result = snpcore.qc(spread(np.repeat(lines, 4, axis=0), status=np.arange(160) % 2))
    assert result.cohort.samples.height == 40 and fates(result.variants) == {}


@pytest.mark.parametrize("fst", [(0.02, 0.45), (0.25, 0.002)])
def test_a_minority_keeps_its_people_and_its_variants(fst):
    rng = np.random.default_rng(3)
    dosages = populations(rng, (985, 15), 4000, fst)
    dosages[:, 7] = 2 * (np.arange(1000) >= 985)
    dosages[:, 8] = 2 * rng.binomial(1, 0.3, 1000)
    dosages[0] = np.where(dosages[0] == dosages[1], dosages[0], 1)
    dosages[2] = 2 * rng.binomial(1, dosages[2] / 2)
    cohort = spread(dosages)
    assert np.sum(snpcore.qc(cohort, het_sd=4).sample_fate[985:] > 0) > 10
    result = snpcore.qc(cohort)
    assert fates(result.samples) == {0: "heterozygosity", 2: "heterozygosity"}
    assert [row for row, fate in fates(result.variants).items() if fate == "hardy_weinberg"] == [8]


def test_children_of_cousins_and_of_two_ancestries_stay():
    rng = np.random.default_rng(4)
    dosages = populations(rng, (200, 200), 12_000, (0.15, 0.15))
    dosages[0] = rng.binomial(1, dosages[:200].mean(axis=0) / 2) + rng.binomial(
        1, dosages[200:].mean(axis=0) / 2
    )
    dosages[1, :2400] = 2 * rng.binomial(1, dosages[1, :2400] / 2)
    assert set(fates(snpcore.qc(spread(dosages), het_sd=5).samples)) == {0, 1}
    assert fates(snpcore.qc(spread(dosages)).samples) == {}


def test_a_run_of_homozygosity_in_one_region_is_no_fault():
    dosages = unlinked(np.random.default_rng(0), 200, 900)
    dosages[5] = 2 * (dosages[5] > 0)
    assert fates(snpcore.qc(cohort_of(dosages)).samples) == {}
    assert fates(snpcore.qc(spread(dosages)).samples) == {5: "heterozygosity"}


def test_the_numbers_equal_plain_counts():
    rng = np.random.default_rng(5)
    dosages, chrom, pos, sex = with_sex_chromosomes(rng, 120)
    dosages[rng.random(dosages.shape) < 0.02] = -1
    result = snpcore.qc(cohort_of(dosages, chrom, pos), maf=0, geno=1)
    called, people, variants = dosages >= 0, result.samples, result.variants
    assert people["inferred_sex"].to_list() == sex.tolist()
    assert people["call_rate"].to_numpy() == pytest.approx(
        np.where(sex == 1, called.mean(axis=1), called[:, :1480].mean(axis=1))
    )
    assert people["heterozygosity"].to_numpy() == pytest.approx(
        (dosages[:, :1200] == 1).sum(axis=1) / called[:, :1200].sum(axis=1)
    )
    assert variants["call_rate"].to_numpy() == pytest.approx(
        np.append(called[:, :1480].mean(axis=0), called[sex == 1, 1480:].mean(axis=0))
    )
    assert variants["frequency"][:1200].to_numpy() == pytest.approx(
        np.mean(dosages / 2, axis=0, where=called)[:1200]
    )
    assert variants["hwe_p"].is_null().to_list() == [name == "Y" for name in chrom]


@pytest.mark.parametrize("noise", [0.25, 0.5, 0.62])
def test_uncertain_calls_cost_no_person_and_no_variant(noise):
    rng, n, p = np.random.default_rng(6), 900, 1500
    share, male = rng.uniform(0.2, 0.5, p), np.arange(n) % 2 == 0
    alleles = imputed(rng, rng.random((2, n, p)) < share, share, noise)
    alleles[1, male, 1200:] = alleles[0, male, 1200:]
    dosages = alleles.sum(axis=0)
    dosages[9] = dosages[7]
    dosages[:, 3] = imputed(rng, rng.random((2, n)) < 0.3, 0.3, 2.0).sum(axis=0)
    result = snpcore.qc(spread(dosages, ["23"] * 300, sex=np.where(male, 1, 2)))
    assert GenomeMap(result.source.variants).names[-1] == "X"
    assert fates(result.samples) == {9: "duplicate"} and result.related.height == 1
    poor = result.variants["info"].to_numpy() < 0.3
    assert fates(result.variants) == dict.fromkeys(np.flatnonzero(poor), "info")
    assert poor[3] and poor.mean() < 0.1 and result.variants["call_rate"].min() == 1
    assert result.variants["frequency"][:1200].to_numpy() == pytest.approx(
        dosages[:, :1200].mean(axis=0) / 2, abs=2e-3
    )


def test_min_info_is_a_threshold():
    rng = np.random.default_rng(7)
    dosages = imputed(rng, rng.random((2, 400, 60)) < 0.3, 0.3, np.linspace(0.2, 1, 60)).sum(axis=0)
    variants = snpcore.qc(spread(dosages), min_info=0.7).variants
    mean = dosages.mean(axis=0)
    assert variants["info"].to_numpy() == pytest.approx(
        np.minimum(dosages.var(axis=0) / (mean * (1 - mean / 2)), 1), abs=0.01
    )
    assert (variants["fate"] == "info").equals(variants["info"] < 0.7)


def test_the_loss_of_a_chromosome_is_reported():
    dosages = unlinked(np.random.default_rng(8), 100, 400)
    dosages[:40, 372:] = -1
    assert "chromosome Z (28 of 40), mainly as 'missing'" in repr(snpcore.qc(spread(dosages, ["Z"] * 40)))


def numbered(autosomes, sex, haploid=(), inbred=False):
    """Sixty variants on each chromosome to `autosomes`, with males `haploid` on some further ones."""
    rng, names = np.random.default_rng(autosomes), [*range(1, autosomes + 1), *haploid]
    dosages = unlinked(rng, 150, 60 * len(names), least=0.2)
    single = np.ix_(inbred | (np.arange(150) < 25), inbred | (np.arange(dosages.shape[1]) >= 60 * autosomes))
    dosages[single] = 2 * rng.binomial(1, dosages[single] / 2)
    sex = np.where(np.arange(150) < 25, 1, 2) if sex else None
    return cohort_of(
        dosages, np.repeat(names, 60).astype(str), np.arange(1, 60 * len(names) + 1) * 10**6, sex=sex
    )


@pytest.mark.parametrize(
    "autosomes, sex, inbred", [(23, True, False), (25, True, False), (25, False, False), (26, False, True)]
)
def test_numbers_after_22_are_autosomes_where_the_data_say_so(autosomes, sex, inbred, caplog):
    caplog.set_level(logging.INFO, "snpcore")
    cohort = numbered(autosomes, sex, inbred=inbred)
    result = snpcore.qc(cohort)
    assert fates(result.samples) == fates(result.variants) == {} and "read as autosomes" in caplog.text
    assert GenomeMap(result.cohort.variants).autosomal.all()
    assert snpcore.read(cohort, chr=f"20-{autosomes}").variants.height == 60 * (autosomes - 19)


@pytest.mark.parametrize(
    "autosomes, given, sex", [(22, None, True), (22, None, False), (29, 29, False), (19, 19, True)]
)
def test_the_number_after_the_autosomes_is_x(autosomes, given, sex):
    result = snpcore.qc(numbered(autosomes, sex, [autosomes + 1]), autosomes=given)
    assert fates(result.samples) == fates(result.variants) == {}
    assert GenomeMap(result.cohort.variants).names[-1] == "X"
    assert result.samples["inferred_sex"].eq(1).arg_true().to_list() == list(range(25))


def test_the_command_writes_the_numbers(cli, tmp_path):
    dosages = unlinked(np.random.default_rng(9), 50, 700)
    dosages[1] = dosages[0]
    snpcore.io.write_plink(spread(dosages), tmp_path / "in")
    status, text, _ = cli(
        "qc", tmp_path / "in", "--method", "paper", "--het-sd", 0, "--out", tmp_path / "out"
    )
    assert status == 0 and "Kept 49 of 50 samples (dropped: 1 duplicate)" in text
    tables = {
        name: pl.read_csv(tmp_path / f"out.{name}.tsv", separator="\t") for name in ("variants", "related")
    }
    assert {"call_rate", "frequency", "hwe_p", "info"} < set(tables["variants"].columns)
    assert tables["related"].select("IID1", "IID2", "kinship").rows() == [("s0", "s1", 0.5)]
