"""Status, covariates and selections, and how they are matched to samples."""

import os

import polars as pl
import pytest
import snpcore
from snpcore import InputError
from snpcore.io import read_covariates, read_status

from tests.io.oracles import assert_same, beside, study, vcf, write_bed

IDS = ["02003", "1e5", "tsk_0", "2003"]
SAMPLES = pl.DataFrame({"FID": "0", "IID": IDS})


def status(values, **options):
    return read_status({"IID": IDS, "status": values}, SAMPLES, **options)["status"].to_list()


@pytest.mark.parametrize(
    ("case", "control"),
    [
        ("2", "1"),
        ("1", "0"),
        ("2.0", "1.0"),
        ("Case", "CONTROL"),
        ("yes", "No"),
        ("TRUE", "false"),
        ("Y", "N"),
    ],
)
@pytest.mark.parametrize("missing", ["-9", "NA", "", "-9.0", "#N/A"])
def test_codings_give_one_study(case, control, missing, caplog):
    assert status([case, control, missing, control]) == [1, 0, None, 0]
    assert f"1 cases ('{case.lower().removesuffix('.0')}'), 2 controls" in caplog.text
    assert "1 without a status" in caplog.text


def test_zero_beside_one_and_two_is_missing():
    assert status(["2", "1", "0", "1"]) == [1, 0, None, 0]


def test_a_two_among_other_people_shows_that_zero_is_missing():
    with pytest.raises(InputError, match="one class only"):
        read_status({"IID": [*IDS, "x"], "status": [0, 1, 0, 1, 2]}, SAMPLES)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["0.3", "1.7", "2.2", "-4"], "quantitative.*'1.7'"),
        (["2", "2", "2", "NA"], r"one class only.*'2' \(3\)"),
        (["mild", "severe", "none", "no"], "not clear.*'mild'"),
        (["1", "2", "3", "1"], "not clear.*'3'"),
    ],
)
def test_other_columns_list_their_values_and_the_option(values, cause):
    with pytest.raises(InputError, match=f"{cause}.*--case and --control"):
        status(values)


def test_free_text_is_mapped_by_option(caplog):
    values = ["Extreme, bilaterally", "mild", "No astigmatism", "not sure"]
    assert status(values, case=["extreme, bilaterally", "Mild"], control="no astigmatism") == [1, 1, 0, None]
    assert "left out: 'not sure'" in caplog.text
    assert status(values, case="*", control="no astigmatism,not sure") == [1, 1, 0, 0]
    assert status([1, 2, 2, 1], case=1) == [1, 0, 0, 1]
    with pytest.raises(InputError, match="do not give both"):
        status(values, case="mild")
    with pytest.raises(InputError, match="in both"):
        status(values, case="mild", control="Mild")


@pytest.mark.parametrize(
    "text",
    [
        "IID\tstatus\n2003\t1\nextra\t2\ntsk_0\t2\n02003\t2\n",
        "#FID IID PHENO1\n0 02003 2\n0 2003 1\n0 tsk_0 2\n",
        "f1 02003 2\nf1 2003 1\nf2 tsk_0 2\n",
        "02003,case\n2003,control\ntsk_0,case\n",
        "barcode,dx\n02003,case\n2003,control\ntsk_0,case\n",
        "myopia;Age;Sex;Sample ID\n1;50;1;02003\n0;61;2;2003\n1;40;1;tsk_0\n",
        ",IID,age,myopia,Remarks\n0,02003,50,1,ok\n1,2003,61,0,ok\n2,tsk_0,4,1,\n",
        "IID,status\n,(0/1)\n02003,1\n2003,0\ntsk_0,1\n02003,1\nTotal,3\n",
    ],
)
def test_people_are_matched_by_id(save, text, caplog):
    assert read_status(save("p.txt", text), SAMPLES)["status"].to_list() == [1, None, 1, 0]
    assert "no row for 1 of 4 samples ('1e5')" in caplog.text


def test_numbered_people_are_not_confused_with_their_status(save):
    samples = pl.DataFrame({"FID": "0", "IID": ["1", "2", "3", "4"]})
    for text in (
        "4 1\n3 1\n2 2\n1 2\n",
        "4 4 1\n3 3 1\n2 2 2\n1 1 2\n",
        ",code,dx\n1,4,1\n2,3,1\n3,2,2\n4,1,2\n",
    ):
        assert read_status(save("p.txt", text), samples)["status"].to_list() == [1, 1, 0, 0]


def test_a_first_row_of_words_is_not_taken_for_a_header(save):
    samples = pl.DataFrame({"FID": "0", "IID": ["a", "2", "3"]})
    assert read_status(save("p.txt", "a,case\n2,control\n3,case\n"), samples)["status"].to_list() == [1, 0, 1]


def test_two_tables_without_headers(small, bed, save):
    pheno = save("p.txt", "".join(f"0 {name} {at % 2}\n" for at, name in enumerate(small.ids)))
    covar = save("c.txt", "".join(f"0 {name} {at} 0.5\n" for at, name in enumerate(small.ids)))
    assert snpcore.read(bed, pheno, covar).covariates.row(3) == (3, 0.5)


def test_no_overlap_shows_ids_from_both_sides():
    with pytest.raises(InputError, match=r"'x', 'y'.*'02003', '1e5'"):
        read_status({"IID": ["x", "y"], "status": [1, 2]}, SAMPLES)


def test_a_person_with_two_statuses(save):
    with pytest.raises(InputError, match="line 4: '2003' is also on line 2"):
        read_status(save("p.csv", "IID,status\n2003,1\n1e5,2\n2003,2\n"), SAMPLES)


def test_an_unclear_column_is_asked_for():
    table = {"IID": IDS, "bmi": [20, 21, 22, 23], "myopia": [1, 1, 0, 0], "asthma": [0, 1, 0, 1]}
    with pytest.raises(InputError, match=r"no column named 'miopia'.*'myopia'"):
        read_status(table, SAMPLES, pheno_name="miopia")
    with pytest.raises(InputError, match="'myopia', 'asthma' with --pheno-name"):
        read_status(table, SAMPLES)
    assert read_status(table, SAMPLES, pheno_name="ASTHMA")["status"].to_list() == [0, 1, 0, 1]


def test_a_late_column_is_the_status_only_if_its_values_say_so():
    table = {"IID": IDS, "bmi": [20, 21, 22, 23]}
    assert read_status(table | {"dx": ["Case.", "control"] * 2})["status"].to_list() == [1, 0, 1, 0]
    assert read_status(table | {"dx": ["ill", "well"] * 2}, case="ill")["status"].to_list() == [1, 0, 1, 0]
    with pytest.raises(InputError, match="--pheno-name"):
        read_status(table | {"smoker": ["yes", "no"] * 2})


def test_families_tell_people_with_one_id_apart():
    samples = pl.DataFrame({"FID": ["a", "a", "b", "b"], "IID": ["1", "2", "1", "2"]})
    table = {"FID": ["b", "a", "c", "a"], "IID": ["1", "1", "2", "2"], "status": [2, 1, 2, 1]}
    assert read_status(table, samples)["status"].to_list() == [0, 0, 1, None]
    with pytest.raises(InputError, match=r"several samples have the id.*FID"):
        read_status({"IID": ["1", "2"], "status": [1, 2]}, samples)


def test_a_vcf_takes_its_families_from_the_table(save):
    table = {"FID": ["a", "a", "b"], "IID": ["x", "y", "z"], "status": [2, 1, 1]}
    for ids in (["z", "x", "y"], ["b_z", "a_x", "a_y"]):
        cohort = snpcore.read(save("c.vcf", vcf(ids, "1 5 v A G GT 0/0 0/1 1/1")), table)
        assert cohort.samples.select("FID", "status").rows() == [("b", 0), ("a", 1), ("a", 0)]


def test_without_genotypes_everyone_in_the_table_counts(save):
    assert read_status(save("p.txt", "f a 2\nf b 1\n")).rows() == [("f", "a", 1), ("f", "b", 0)]


def test_the_status_of_a_fam(small, bed):
    assert snpcore.read(bed).samples["status"].to_list() == small.status.tolist()
    assert snpcore.read(bed, beside(bed, ".fam")).samples["status"].to_list() == small.status.tolist()
    for column, cause in (("grade{}", "not clear"), ("-9", "no sample has a status"), ("", "no sample")):
        beside(bed, ".fam").write_text("".join(f"0 s{i} 0 0 0 {column.format(i)}\n" for i in range(23)))
        cohort = snpcore.read(bed)
        assert cohort.samples["status"].null_count() == 23
        assert cause in cohort.status_problem and "small.fam" in cohort.status_problem


def test_covariates_are_numbers_or_groups(save, caplog):
    text = (
        ";IID;status;age;smoking;PC1;same\n"
        "0;2003;1;50;none;0,5;1\n1;tsk_0;2;-9;Heavy;NA;1\n2;1e5;1;61;heavy;-1,25;1\n3;x;1;oops;;;\n"
    )
    assert read_covariates(save("c.csv", text), SAMPLES).to_dict(as_series=False) == {
        "age": [None, 61, None, 50],
        "smoking": [None, "Heavy", "Heavy", "none"],
        "PC1": [None, -1.25, None, 0.5],
        "same": [None, 1, 1, 1],
    }
    assert "not used as a covariate, unless in --covar-name: 'status'" in caplog.text


@pytest.mark.parametrize("cell", ["about 22", "1,02,4.5", "#DIV/0!", "inf", "2 2"])
def test_a_slip_never_turns_numbers_into_groups(cell):
    with pytest.raises(InputError, match=f"row 2: '{cell}' in column bmi"):
        read_covariates({"IID": IDS, "bmi": ["20.5", cell, "31", "19"]}, SAMPLES)


def test_labels_and_free_text(caplog):
    samples = pl.DataFrame({"FID": "0", "IID": [f"s{i}" for i in range(60)]})
    table = samples.with_columns(batch=pl.Series(["1", "2", "3b"] * 20), name="Dr " + pl.col("IID"))
    assert read_covariates(table, samples).schema == {"batch": pl.String}
    assert "column name is text with 60 values" in caplog.text


def test_covariates_by_name_and_range(small, bed):
    table = pl.DataFrame({"IID": small.ids, "y": small.status, "age": 1, "PC1": 2, "PC2": 3, "PC3": 4})
    assert snpcore.read(bed, table, pheno_name="y", covar_name="pc1-pc3,age").covariates.columns == [
        "PC1",
        "PC2",
        "PC3",
        "age",
    ]
    assert "y" not in snpcore.read(bed, table, table, pheno_name="y").covariates


@pytest.mark.parametrize(
    "text",
    [
        "s3\ns1\n",
        "0 s3\n0 s1\n",
        "#IID\ns1\ns3\nnobody\n",
        "s1 s1\ns3 s3\n",
        "s1, s3",
        "0 s1 0 0 1 2\n0 s3 0 0 1 2\n",
    ],
)
def test_keep_and_remove(small, bed, save, text):
    path = save("people.txt", text)
    kept = snpcore.read(bed, keep=path)
    assert kept.samples["IID"].to_list() == ["s1", "s3"]
    assert (kept.genotypes.dosages() == small.calls[[1, 3]]).all()
    assert snpcore.read(bed, remove=path).samples.height == 21
    assert path in kept.sources


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_lists_through_pipes(small, bed):
    reading, writing = os.pipe()
    os.write(writing, b"rs1\nrs2\n")
    os.close(writing)
    assert_same(snpcore.read(bed, exclude=f"/dev/fd/{reading}"), small.part(range(2, 44)))
    os.close(reading)


def test_extract_exclude_and_chr(small, bed, save):
    listed = save("snps.txt", "rs9\nrs2\nrs5\nrs1\nrs999\n")
    assert_same(snpcore.read(bed, extract=listed, exclude=["rs1"], chr="chr1,3-4"), small.part([1, 4]))
    assert_same(snpcore.read(bed, exclude=save("none.txt", ""), remove=save("none.txt", "")), small)
    assert_same(snpcore.read(snpcore.read(bed), extract=beside(bed, ".bim"), chr=22), small.part([42, 43]))


@pytest.mark.parametrize(
    ("names", "asked", "found"),
    [
        (["1", "23", "26"], "X", ["23"]),
        (["chr1", "chrX", "chrM"], ["23", "MT"], ["chrX", "chrM"]),
        (["1", "23", "29", "X"], "23", ["23"]),
        (["1", "23", "29", "X"], "1-29", ["1", "23", "29"]),
        (["1", "22", "23"], "1-22", ["1", "22"]),
        (["chr1H", "scaffold-12", "1"], "1H,scaffold-12", ["chr1H", "scaffold-12"]),
    ],
)
def test_chromosome_names(tmp_path, names, asked, found):
    cohort = study(n_variants=len(names))
    cohort.sites = [(name, *site[1:]) for name, site in zip(names, cohort.sites, strict=True)]
    assert snpcore.read(write_bed(cohort, tmp_path / "c"), chr=asked).variants["chrom"].to_list() == found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["x"]}, "'x'.*'s0'"),
        ({"extract": ["x"]}, "'x'.*'rs1'"),
        ({"chr": "Y"}, "chromosomes are '1', '2'"),
        ({"keep": ["s1"], "remove": ["s1"]}, "no samples are left after --keep and --remove"),
        ({"pheno_name": "x"}, "--pheno"),
        ({"pheno": [0, 1]}, "matched by id"),
        ({"pheno": "absent.tsv"}, "absent.tsv: no such file"),
    ],
)
def test_options_that_cannot_be_met(bed, options, message):
    with pytest.raises(InputError, match=message):
        snpcore.read(bed, **options)


def test_selections_equal_plink(data, peer, tmp_path, save):
    mouse = data / "cohorts" / "mouse"
    whole = snpcore.read(mouse)
    keep = save("keep.txt", whole.samples[::3, :2].write_csv(separator=" ", include_header=False))
    exclude = save("exclude.txt", "\n".join(whole.variants["variant_id"][::5]))
    peer(
        "plink2",
        "--bfile",
        mouse,
        "--keep",
        keep,
        "--exclude",
        exclude,
        "--chr",
        "2-4,7",
        "--make-bed",
        "--out",
        tmp_path / "peer",
    )
    ours, theirs = (
        snpcore.read(mouse, keep=keep, exclude=exclude, chr="2-4,7"),
        snpcore.read(tmp_path / "peer"),
    )
    ours = ours.take(ours.variants["pos"].to_numpy() >= 0)  # PLINK drops negative positions
    assert ours.variants["variant_id"].equals(theirs.variants["variant_id"])
    assert (ours.genotypes.dosages() == theirs.genotypes.dosages()).all()
