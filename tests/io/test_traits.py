"""Quantitative traits, several traits, marks in numbers, and sex from tables."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import snpcore
from scipy.stats import norm, rankdata
from snpcore import InputError
from snpcore.io import read_covariates

from tests.io.oracles import beside

N = 120
IDS = [f"k{at}" for at in range(N)]
RANDOM = np.random.default_rng(5)
CALLS = RANDOM.binomial(2, 0.4, (N, 6))
UREA = RANDOM.normal(6, 1.2, N).round(2)
GOUT = np.arange(N) % 3 == 0


def read(columns, **options):
    return snpcore.read(CALLS, {"IID": IDS, **columns}, samples=IDS, **options)


def test_a_column_of_measurements_is_a_quantitative_trait(caplog):
    cohort = read({"Age (years)": np.arange(N), "Urea (mmol/L)": [None, *UREA[1:]]})
    assert (cohort.trait.kind, cohort.trait_name) == ("quantitative", "Urea (mmol/L)")
    assert cohort.samples["value"].to_list() == [None, *UREA[1:]]
    assert "a quantitative trait, 119 values from" in caplog.text and "1 missing" in caplog.text


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1, 2, 3, 4, 5], "quantitative"),
        ([0, 0, 1, 2, 3], "quantitative"),
        ([0, 1, 2], "binary"),
        ([0, 1, -99], "binary"),
        ([1, 2, 9], "binary"),
    ],
)
def test_the_values_show_the_kind(values, kind):
    assert read({"y": np.resize(values, N)}).trait.kind == kind


def test_an_unclear_kind_is_asked_for_and_can_be_given():
    for values in (np.resize([1, 2, 3], N), [11, 3, *np.resize([1, 2], N - 2)]):
        with pytest.raises(InputError, match=r"--trait-kind quantitative.*--case"):
            read({"y": values})
    counts = np.resize([0, 1, 2], N)
    assert (read({"y": counts}, trait_kind="quantitative").trait.values == counts).all()
    assert snpcore.read(read({"y": GOUT}), trait_kind="quantitative").samples["value"].sum() == 40
    with pytest.raises(InputError, match="this is a quantitative trait"):
        read({"y": UREA}, trait_kind="binary")
    with pytest.raises(InputError, match="choose the trait among 'a', 'b'"):
        read({"a": UREA, "b": -UREA})
    with pytest.raises(InputError, match=r"row 2: '<0\.5' in column y"):
        read({"y": ["4.1", "<0.5", *map(str, UREA[2:])]})


@pytest.mark.parametrize(
    ("values", "code", "missing"),
    [
        (UREA, -9, True),
        (UREA - 6, -9, True),
        (UREA - 6, -999, True),
        (UREA, 9999, True),
        (UREA, 99, True),
        (UREA * 4, -1, True),
        (UREA - 15, -9, False),
        (UREA - 6, -1, False),
        ((UREA * 160).round(), 999, False),
        (np.arange(N) % 98, 99, False),
        (np.arange(N) % 17 - 8, -9, False),
    ],
)
def test_a_missing_code_is_missing_only_apart_from_the_values(values, code, missing):
    values = np.append([code] * 7, values[7:]).round(2)
    expected = np.where(missing & (values == code), np.nan, values)
    np.testing.assert_array_equal(read({"y": values}).trait.values, expected)
    covariates = read({"y": GOUT}, covar={"IID": IDS, "x": values}).covariates
    np.testing.assert_array_equal(covariates["x"].to_numpy(), expected)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("IID;height;steps\na;1,82;12.040\nb;1,6;870\nc;1,75;1.002\n", [12040, 870, 1002]),
        ("IID;height;steps\na;1,82;12.040\nb;1,6;8.700\nc;1,75;1.002\n", [12040, 8700, 1002]),
        ('IID,height,steps\na,1.82,"12,040"\nb,1.6,870\nc,1.75,"1,002"\n', [12040, 870, 1002]),
        ("IID;height;steps\na;1,82;12,040\nb;1,6;8,700\nc;1,75;1,002\n", [12.04, 8.7, 1.002]),
        ("IID;steps\na;1.204,5\nb;870\nc;1.002\n", [1204.5, 870, 1002]),
        ("IID\tsteps\na\t1,204,500\nb\t870\nc\t1,002\n", [1204500, 870, 1002]),
        ("IID;steps\na;12 040\nb;−870\nc;1'002\n", [12040, -870, 1002]),
        ("IID;steps\na;(0,5)\nb;8,25-\nc;\uff11\uff12\n", [-0.5, -8.25, 12]),
        ("IID\tsteps\na\t12.040\nb\t8\nc\t1.002\n", [12.04, 8, 1.002]),
        ("IID\tsteps\na\t12.040\nb\t870\nc\t1.002\n", None),
        ("IID\tsteps\na\t12,040\nb\t870\nc\t1,002\n", None),
    ],
)
def test_marks_are_read_as_the_file_shows_them_or_refused(save, text, values):
    path, ids = save("t.csv", text), ["a", "b", "c"]
    readers = (
        lambda: read_covariates(path, pl.DataFrame({"FID": "0", "IID": ids}))["steps"],
        lambda: snpcore.read(
            CALLS[:3], path, samples=ids, pheno_name="steps", trait_kind="quantitative"
        ).samples["value"],
    )
    for reader in readers:
        if values is None:
            with pytest.raises(InputError, match=r"line 2: '12.040' in column steps"):
                reader()
        else:
            assert reader().to_list() == values


def test_numbers_with_units_are_not_dropped_as_free_text():
    with pytest.raises(InputError, match=r"column dose .* without their units"):
        read({"y": GOUT}, covar={"IID": IDS, "age": np.arange(N), "dose": [f"{v} mg" for v in UREA]})


def test_normal_scores_are_of_the_people_kept():
    cohort = read({"urea": UREA, "gout": GOUT}, pheno_name="urea,gout", rint=True, keep=IDS[:50])
    assert cohort.trait.values == pytest.approx(norm.ppf((rankdata(UREA[:50]) - 3 / 8) / 50.25))
    assert [trait.rint for trait in (cohort.trait, *cohort.traits)] == [True, True, False]


def test_several_traits_each_have_their_kind_and_their_gaps(save):
    table = pl.DataFrame(
        {
            "IID": IDS,
            "weight": np.arange(N),
            "urea (mmol/L)": [*UREA[:-1], -9],
            "gout": [None, *np.where(GOUT, "flare", "never")[1:]],
            "flat": 3.5,
            "gall-stones": GOUT + 1,
        }
    )
    path = save("t.tsv", table.write_csv(separator="\t"))
    for names in ("urea-gall-stones,typo", ["urea", "gout", "flat", "gall-stones", "typo"]):
        cohort = snpcore.read(CALLS, path, path, samples=IDS, pheno_name=names, case="flare")
        assert [(trait.name, trait.kind, trait.known.sum()) for trait in cohort.traits] == [
            ("urea (mmol/L)", "quantitative", N - 1),
            ("gout", "binary", N - 1),
            ("gall-stones", "binary", N),
        ]
        assert list(cohort.trait_problems) == ["flat", "typo"] and cohort.trait_name == "urea (mmol/L)"
        assert cohort.covariates.columns == ["weight"]
    assert len(snpcore.read(cohort, keep=IDS[:9]).traits[2]) == 9
    with pytest.raises(InputError, match="one class only"):
        snpcore.read(CALLS, path, samples=IDS, pheno_name="flat,typo")


def test_traits_from_arrays():
    assert (snpcore.read(CALLS, UREA).trait.values == UREA).all()
    assert snpcore.read(CALLS, pd.Series(UREA, IDS, name="urea"), samples=IDS).trait_name == "urea"
    both = snpcore.read(CALLS, np.column_stack([UREA, GOUT]))
    assert [trait.kind for trait in both.traits] == ["quantitative", "binary"]


def test_a_fam_holds_measurements(bed, tmp_path):
    values = [-9.25, None, -9, *UREA[:20] - 15]
    beside(bed, ".fam").write_text("".join(f"0 s{i} 0 0 0 {v or 'NA'}\n" for i, v in enumerate(values)))
    snpcore.convert(bed, tmp_path / "copy")
    assert snpcore.read(tmp_path / "copy").samples["value"].to_list() == values


def test_an_oxford_sample_file_is_a_table(save):
    rows = "".join(f"f {name} 0 {at % 3 + 1} {UREA[at]}\n" for at, name in enumerate(IDS))
    path = save("t.sample", "ID_1 ID_2 missing ward urea\n0 0 0 D P\n" + rows)
    cohort = snpcore.read(CALLS, path, path, samples=IDS, pheno_name="urea")
    assert (cohort.trait.values == UREA).all() and cohort.covariates.schema == {"ward": pl.String}


MAN = np.arange(N) % 4 == 0


def sex_read(name, man, woman, chrom="7", men_to=2, table="pheno"):
    calls = np.random.default_rng(2).binomial(1, 0.4, (2, N, 12))
    calls = np.where(MAN[:, None], men_to * calls[0], calls.sum(axis=0))
    variants = {"chrom": [chrom] * 12, "pos": np.arange(1, 13) * 10**7}
    tables = {"pheno": {"IID": IDS, "y": UREA}, "covar": {"IID": IDS, "age": np.arange(N)}}
    tables[table][name] = np.where(MAN, man, woman)
    return snpcore.read(calls, **tables, samples=IDS, variants=variants, pheno_name="y").samples["sex"]


@pytest.mark.parametrize(
    "coding",
    [
        ("Sex", "Male", "f"),
        ("gender", 1, 2),
        ("is_female", 0, 1),
        ("Sex (0 = male, 1 = female)", 0, 1),
        ("sex", "M", "F", "7", 2, "covar"),
        ("sex", 1, 0, "X"),
        ("sex", 0, 1, "X"),
        ("sex", 0, 1, "X", 1),
        ("sex", 2, 1, "X"),
        ("sex", "H", "M", "X"),
    ],
)
def test_sex_comes_from_a_table(coding):
    assert sex_read(*coding).to_list() == np.where(MAN, 1, 2).tolist()


@pytest.mark.parametrize("coding", [("sex", 1, 0), ("sex", "H", "M")])
def test_an_ambiguous_sex_stays_unknown(coding, caplog):
    assert sex_read(*coding).count() == 0 and "unclear who is male" in caplog.text
