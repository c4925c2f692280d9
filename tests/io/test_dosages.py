"""Dosages in VCF and BCF, and the calls that are not what they seem."""

import numpy as np
import polars as pl
import pytest
import snpcore
from numpy.testing import assert_allclose, assert_array_equal
from snpcore import InputError

from tests.io.oracles import vcf

STEP = 0.51 / 127
KEYS = [("DS", "A", "Float"), ("HDS", ".", "Float"), ("GP", "G", "Float"), ("DP", 1, "Integer")]
KEYS += [("GT", 1, "String")]
HEADER = "".join(f'##FORMAT=<ID={key},Number={n},Type={kind},Description="">\n' for key, n, kind in KEYS)


@pytest.fixture(params=["vcf", "bcf"])
def written(request, save, peer, tmp_path):
    def write(*records):
        ids = [f"p{i}" for i in range(len(records[0].split()) - 6)]
        contigs = "".join(f"##contig=<ID={name}>\n" for name in {record.split()[0] for record in records})
        path = save("in.vcf", vcf(ids, *records).replace("#CHROM", HEADER + contigs + "#CHROM"))
        if request.param == "bcf":
            peer("bcftools", "view", "-Ob", "-o", path := tmp_path / "in.bcf", tmp_path / "in.vcf")
        return path

    return write


def rows(source, **options):
    return snpcore.read(source, **options).genotypes.dosages().T


def test_each_sample_takes_the_best_field_that_it_has(written):
    path = written(
        "4 10 a A G GT:DS 0/0:0.4 0/1:. ./.:1.7 ./.:.",
        "4 20 b A G GT 0/0 0/1 1/1 ./.",
        "4 30 c A G HDS 0.1,0.3 0.9,1 0.25 .",
        "4 40 d A G GT:GP ./.:0.2,0.5,0.3 0/0:0,0,0 ./.:0.25,0.75 ./.:0,0,0",
        "4 50 e A G,T GP 0,0.5,0,0,0.5,0 0.1,0,0,0,0,0.9 0.5,0.25,0.25 .",
        "4 60 f A G,T GT:DS ./.:. ./.:. ./.:. ./.:.",
        "4 70 g A G GT:GP 0/1:40,0,37 0/0:0,3,90 ./.:0,3,9 1/1:88,20,0",
    )
    nan = np.nan
    expected = [[0.4, 1, 1.7, nan], [0, 1, 2, nan], [0.4, 1.9, 0.5, nan], [1.1, 0, 1.5, nan]]
    expected += [[1, 0, 0.5, nan], [0.5, 1.8, 0.5, nan], [nan] * 4, [nan] * 4, [1, 0, nan, 2]]
    assert_allclose(rows(path), expected, atol=STEP)


def test_a_threshold_makes_hard_calls_and_puts_gt_first(written, tmp_path):
    path = written("4 10 a A G GT:DS 0/0:0.6 0/1:0.8 ./.:2", "4 20 b A G DS 0.1 0.101 1.75")
    assert_array_equal(rows(path, hard_call_threshold=0.25), [[0, 1, -1], [0, 0, 2]])
    assert_array_equal(rows(snpcore.convert(path, tmp_path / "o")[0]), [[0, 1, -1], [0, -1, -1]])


def test_a_field_that_is_no_dosage_gives_way_to_gt(written, caplog):
    assert_array_equal(rows(written("4 10 a A G GT:DS 0/0:31 0/1:12")), [[0, 1]])
    assert "1 records have a DS, HDS or GP that is no dosage" in caplog.text
    with pytest.raises(InputError, match="the dosage 31 is not between 0 and 2"):
        rows(written("4 10 a A G DS 31 1"))


def test_a_reference_call_without_reads_is_missing(written, caplog):
    path = written(
        "4 10 a A G GT:DP 0/0:7 0/1:0 0/0:. 0/0:0",
        "4 20 b A G GT:DP 0/0:0 0/0:300 0/0:10 0/0:20",
        "4 30 c A G GT:DP:DS 0/0:0:0 0/0:3:0 0/0:1:0 0/1:0:1",
    )
    assert_array_equal(rows(path), [[0, 1, 0, -1], [-1, 0, 0, 0], [0, 0, 0, 1]])
    assert "2 reference calls have a depth (DP) of 0" in caplog.text


def test_half_calls_are_haploid_only_where_they_stand_for_men(written):
    path = written(
        "chrX 10 a A G GT " + "1/. 0/. 0/1 1/1 " * 3,
        "chrX 20 b A G GT 1/." + " 0/1" * 11,
        "chr4 10 c A G GT " + "1/. ./0 0/1 1/1 " * 3,
    )
    assert_array_equal(rows(path), [[2, 0, 1, 2] * 3, [-1] + [1] * 11, [-1, -1, 1, 2] * 3])


def test_unseen_alleles_make_no_variant_and_split_alleles_are_trimmed(written):
    cohort = snpcore.read(
        written(
            "4 10 a C <*> GT 0/0 0/1",
            "4 20 b C T,<NON_REF> GT 0/1 1/1",
            "4 30 c GCA GCACA,G,GCT GT 1/2 3/3",
            "4 40 d GCA GCACA GT 0/1 0/0",
        )
    )
    assert cohort.variants.select("pos", "a2", "a1").rows() == [
        (10, "C", "."),
        (20, "C", "T"),
        (30, "G", "GCA"),
        (30, "GCA", "G"),
        (32, "A", "T"),
        (40, "GCA", "GCACA"),
    ]
    assert_array_equal(cohort.genotypes.dosages().T, [[0, -1], [1, 2], [1, 0], [1, 0], [0, 2], [1, 0]])


def test_ploidy_that_one_record_shows_serves_those_that_show_none(written, tmp_path):
    path = written(
        "chrX 900000 par A G GT:DS 0|1:1 0|0:0 0|1:1",
        "chrX 8000000 a A G GT:DS 1:0.96 0:0 0|1:1",
        "chrX 8000100 b A G DS 0 1 1",
        "chrX 8000200 c A G GT:DS 1:2 0:0.04 0|1:1",
    )
    assert_allclose(rows(path), [[1, 0, 1], [1.92, 0, 1], [0, 2, 1], [2, 0.04, 1]], atol=STEP)
    assert_array_equal(rows(snpcore.convert(path, tmp_path / "o")[0])[2], [0, 2, 1])


def imputed_x(p, seed=0):
    """Dosages on a scale of 2 and as Minimac writes them, the first five pseudo-autosomal, and the men."""
    rng = np.random.default_rng(seed)
    men = rng.random(120) < 0.5
    halves = np.abs((rng.random((2, 120, p)) < 0.4) - np.round(0.1 * rng.random((2, 120, p)), 2))
    single = men[:, None] & (np.arange(p) >= 5)
    pos = np.where(np.arange(p) < 5, 200_000, 5_000_000) + 100_000 * np.arange(p)
    both = halves.sum(axis=0)
    return np.where(single, 2 * halves[0], both), np.where(single, halves[0], both), pos, men


@pytest.mark.parametrize("scale", [1, 2])
def test_men_are_told_from_a_whole_x_on_either_scale(save, scale):
    right, as_one, pos, _ = imputed_x(300)
    values = right if scale == 2 else as_one
    records = (
        f"X {at} . A G DS " + " ".join(f"{d:.2f}" for d in row) for at, row in zip(pos, values.T, strict=True)
    )
    path = save("x.vcf", vcf([f"p{i}" for i in range(120)], "2 5 . A G DS" + " 1" * 120, *records))
    cohort = snpcore.read(path, region="X:1-6000000")
    assert_allclose(cohort.background.genotypes.dosages()[:, 1:], right, atol=2 * STEP)
    assert_allclose(cohort.genotypes.dosages(), right[:, :11], atol=2 * STEP)
    assert cohort.variants.columns == ["chrom", "pos", "variant_id", "a1", "a2"]


@pytest.mark.parametrize("scale", [1, 2])
def test_a_few_variants_on_x_take_the_recorded_sex(scale):
    right, as_one, pos, men = imputed_x(12)
    variants = pl.DataFrame({"chrom": "23", "pos": pos})
    samples = pl.DataFrame({"IID": [f"p{i}" for i in range(120)], "sex": np.where(men, "M", "F")})
    values = right if scale == 2 else as_one
    assert_allclose(rows(values, variants=variants, samples=samples).T, right, atol=2 * STEP)
    assert_allclose(rows(values, variants=variants).T, values, atol=STEP)
