from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import snpcore
from numpy.testing import assert_array_equal
from snpcore import InputError
from snpcore.io import on_same_people, write_plink

CALLS = np.random.default_rng(5).integers(0, 3, (37, 12)).astype(np.int8)
IDS = np.array([f"m{i}" for i in range(37)])


def cohort(rows=slice(None), columns=slice(None), chrom=None):
    sites = pl.DataFrame({"chrom": chrom or ["2"] * 5 + ["7"] * 7, "pos": range(1, 13)})
    sites = sites.with_columns(id=pl.format("v{}", "pos"))[columns]
    return snpcore.read(CALLS[rows, columns], samples=list(IDS[rows]), variants=sites)


def test_a_selection_keeps_the_other_variants_within_reach():
    chosen = snpcore.read(cohort(), chr="7", exclude=["v2", "v7"], remove=["m0"])
    assert chosen.variants["pos"].to_list() == [6, 8, 9, 10, 11, 12]
    fewer = chosen.take(samples=np.arange(36) % 2 == 0)
    assert_array_equal(fewer.background.genotypes.dosages(), np.delete(CALLS[1::2], [1, 6], axis=1))
    assert fewer.background.samples.equals(fewer.samples)
    again = snpcore.read(chosen, extract=["v8", "v9", "v12"], exclude=["v9"])
    assert again.background.variants.height == 9
    assert again.background.variants["pos"][again.selection.rows].to_list() == [8, 12]
    assert chosen.take([0, 1]).background is None
    assert snpcore.read(cohort(), exclude=["v2"]).background is None


def test_files_may_differ_in_the_people_that_are_left_out(tmp_path):
    shuffled = np.random.default_rng(1).permutation(np.arange(2, 37))
    write_plink(cohort(slice(0, 34), slice(0, 5)), tmp_path / "a")
    write_plink(cohort(shuffled, slice(5, 12)), tmp_path / "b")
    files = [tmp_path / "a.bed", tmp_path / "b.bed"]
    with pytest.raises(InputError, match=r"b\.bed: it lacks 2 samples .*m0.*--keep"):
        snpcore.read(files)
    for selection in ({"keep": list(IDS[2:34])}, {"remove": [*IDS[:2], *IDS[34:]]}):
        both = snpcore.read(files, **selection)
        assert_array_equal(both.genotypes.dosages(), CALLS[2:34])
        assert both.samples.columns == ["FID", "IID", "sex", "status"]


def test_a_file_of_y_may_hold_the_men_alone(tmp_path):
    write_plink(cohort(columns=slice(0, 5)), tmp_path / "a")
    write_plink(cohort(slice(0, 37, 2), slice(5, 12), ["Y"] * 12), tmp_path / "y")
    calls = snpcore.read([tmp_path / "a.bed", tmp_path / "y.bed"]).genotypes.dosages()
    assert_array_equal(calls[::2], CALLS[::2])
    assert (calls[1::2, 5:] == -1).all()


def test_two_cohorts_are_put_on_the_same_people_by_id():
    array = cohort(np.random.default_rng(2).permutation(np.arange(3, 37)), slice(0, 5))
    array = replace(array, samples=array.samples.with_columns(sex=pl.lit(2, pl.Int8)))
    tested, fitted = on_same_people(cohort(slice(0, 30)), array)
    assert_array_equal(tested.genotypes.dosages(), CALLS[3:30])
    assert_array_equal(fitted.genotypes.dosages(), CALLS[3:30, :5])
    assert fitted.samples["IID"].to_list() == list(IDS[3:30])
    assert (tested.samples["sex"] == 2).all()
    with pytest.raises(InputError, match="none of its samples"):
        on_same_people(cohort(slice(0, 3)), array)
