"""PLINK's formats, arrays and frames, and how files are named."""

import gzip
import subprocess
import sys
import tempfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore import InputError

from tests.io.oracles import assert_same, bcf_of, beside, sites_of, vcf, vcf_of, write_bed, write_ped


def test_a_bed_by_any_of_its_names(small, tmp_path, monkeypatch):
    prefix = write_bed(small, tmp_path / "study.v1[2]")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    names = [beside(prefix, ending) for ending in (".bed", ".bim", ".fam")]
    for source in (prefix, *names, names, "~/study.v1[2]", tmp_path, f"{tmp_path}/study*"):
        assert_same(snpcore.read(source), small)
    for path in names:
        path.rename(path.with_suffix(path.suffix.upper()))
    assert_same(snpcore.read(prefix), small)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\t", " "),
        lambda text: text.replace("\t", "  ").replace(" ", "\t", 1),
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n",
        lambda text: text.replace("\n", " \n"),
        lambda text: text.replace("\n", "\n\n").strip(),
        lambda text: text.replace("\t100000\t", "\t1e+05\t"),
    ],
)
def test_edited_bim_and_fam(small, bed, edit):
    for path in (beside(bed, ".bim"), beside(bed, ".fam")):
        path.write_bytes(edit(path.read_text()).encode())
    assert_same(snpcore.read(bed), small)


@pytest.mark.parametrize(
    ("ending", "edit", "message"),
    [
        (".bed", lambda data: data[:-1], "small.bed.*cut off"),
        (".bed", lambda data: b"chr1\t5\t9\n", "small.bed.*not a PLINK"),
        (".bim", lambda data: data.split(b"\n", 1)[1], "small.bed.*43 variants"),
        (".bim", lambda data: data[:-4], "small.bim, line 44"),
        (".bim", lambda data: data.replace(b"150000", b"x", 1), "small.bim, line 3: 'x'"),
        (".bim", lambda data: b"", "small.bim.*empty"),
        (".fam", lambda data: data + b"0 x 0 0 0 1\n" * 4, "small.bed.*27 samples"),
        (".fam", lambda data: data.split(b"\n", 1)[1], "small.bed.*more samples than the 22 in .*small.fam"),
        (".fam", lambda data: b"0 x 0 0 0 1\n" + data, "small.bed.*no calls for the last of the 24"),
        (".fam", lambda data: data[:-7], "small.fam, line 23"),
    ],
)
def test_files_that_disagree_are_never_a_smaller_cohort(bed, ending, edit, message):
    beside(bed, ending).write_bytes(edit(beside(bed, ending).read_bytes()))
    with pytest.raises(InputError, match=message):
        snpcore.read(bed)


@pytest.mark.parametrize("padding", [[1], [3], [0, 1, 2, 3]])
def test_padding_that_is_not_zero_is_ignored(small, bed, padding):
    data = np.fromfile(beside(bed, ".bed"), np.uint8)
    data[8::6] |= np.resize(padding, 44).astype(np.uint8) << 6
    data.tofile(beside(bed, ".bed"))
    assert_same(snpcore.read(bed), small)


def test_what_is_missing_is_named(bed, save, tmp_path):
    beside(bed, ".fam").unlink()
    for source, message in [
        (bed, "small.fam must be beside it"),
        (tmp_path / "nothing", "no such file"),
        (save("c.gen", "x"), "convert it with `plink2 --gen"),
        (save("notes/a.txt", "hello"), "not a genotype file"),
        (tmp_path / "notes", "no genotype files"),
    ]:
        with pytest.raises(InputError, match=message):
            snpcore.read(source)


def test_one_file_a_chromosome(small, save, tmp_path):
    for chrom in range(1, 23):
        part = small.part([2 * chrom - 2, 2 * chrom - 1])
        if chrom == 7:
            part = replace(part, calls=part.calls[::-1], ids=part.ids[::-1])
        save(f"parts/chr{chrom}.vcf.gz", gzip.compress(vcf_of(part).encode()))
        save(f"parts/chr{chrom}.vcf.gz.tbi", "index")
        write_bed(part, save(f"beds/chr{chrom}", "")).unlink()
    listed = [tmp_path / f"parts/chr{chrom}.vcf.gz" for chrom in range(1, 23)]
    for source in (listed, tmp_path / "parts", tmp_path / "parts/chr*", tmp_path / "beds/chr*.bed"):
        assert_same(snpcore.read(source), small)
        assert_same(snpcore.read(snpcore.convert(source, tmp_path / "out")[0]), small)
    assert_same(snpcore.read(snpcore.convert(listed[:3], tmp_path / "out")[0]), small.part(range(6)))
    other = save("chrX.vcf", vcf(["s0"], "X 5 v A G GT 1"))
    with pytest.raises(InputError, match=r"chrX.vcf: it lacks 22 samples"):
        snpcore.convert([*listed, other], tmp_path / "out")


def test_one_cohort_given_twice(small, save, tmp_path):
    save("both/c.vcf", vcf_of(small))
    save("both/c.bcf", bcf_of(small))
    for options in ({}, {"chr": 1}):
        with pytest.raises(InputError, match="44 variants occur twice"):
            snpcore.convert(tmp_path / "both", tmp_path / "out", **options)


@pytest.mark.parametrize(("inside", "between"), [(" ", " "), (" ", "\t"), ("  ", "   "), ("", " ")])
def test_ped(small, tmp_path, inside, between):
    cohort = snpcore.read(write_ped(small, tmp_path / "c", inside, between))
    assert_same(cohort, small)
    assert cohort.samples["status"].to_list() == small.status.tolist()


def test_ped_alleles(save):
    save("c.map", "1 long 5\n1 three 6\n1 one 7\n1 dash 8\n1 gap 9\n")
    rows = ["AT AT A A C C A G A -", "AT A A G C C - - A A", "0 0 G T C 0 A A - -", "AT AT A A C C A A A A"]
    cohort = snpcore.read(save("c.ped", "".join(f"f p{at} 0 0 1 -9 {row}\n" for at, row in enumerate(rows))))
    assert [site[3:] for site in sites_of(cohort)] == [
        ("AT", "A"),
        ("A", "G"),
        ("A", "T"),
        ("C", "0"),
        ("A", "G"),
        ("A", "-"),
    ]
    expected = [[0, 1, -1, 0], [0, 1, 1, 0], [0, 0, 1, 0], [0, 0, -1, 0], [1, -1, 0, 0], [1, 0, 2, 0]]
    assert cohort.genotypes.dosages().T.tolist() == expected


def test_a_cut_ped(small, tmp_path):
    path = beside(write_ped(small, tmp_path / "c"), ".ped")
    path.write_text(path.read_text()[:-9])
    with pytest.raises(InputError, match=r"c.ped, line 23: found 90 columns.*need 94"):
        snpcore.read(path)


@pytest.fixture
def pgen(peer, save, tmp_path):
    pytest.importorskip("pgenlib")

    def make(text, *options, compress=()):
        peer(
            "plink2",
            "--vcf",
            save("in.vcf", text),
            *options,
            "--make-pgen",
            *compress,
            "--out",
            tmp_path / "c",
        )
        return tmp_path / "c"

    return make


@pytest.mark.parametrize("compress", [(), ("vzs",)])
def test_pgen(small, pgen, compress):
    assert_same(snpcore.read(pgen(vcf_of(small), compress=compress)), small)


def test_pgen_multiallelic_sites_and_dosages(pgen, caplog):
    cohort = snpcore.read(pgen(vcf("abc", "1 4 u A C GT 0/0 0/1 1/1", "1 5 v A G,T GT 1/2 2/2 ./.")))
    assert cohort.genotypes.dosages().T.tolist() == [[0, 1, 2], [1, 0, -1], [1, 2, -1]]
    assert cohort.variants["a1"].to_list() == ["C", "G", "T"]
    header = '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n#CHROM'
    prefix = pgen(vcf("abcd", "1 5 v A G DS 0.1 0.9 1.15 .").replace("#CHROM", header), "dosage=DS")
    assert snpcore.read(prefix, hard_call_threshold=0.1).genotypes.dosages().T.tolist() == [[0, 1, -1, -1]]
    assert "33.33% (1 of 3)" in caplog.text
    assert snpcore.read(prefix, hard_call_threshold=0.2).genotypes.dosages().T.tolist() == [[0, 1, 1, -1]]


def test_psam_phenotypes(pgen):
    prefix = pgen(vcf("ab", "1 4 u A C GT 0/0 0/1"))
    beside(prefix, ".psam").write_text("#IID\tSEX\tmyopia\tasthma\na\t1\t2\t1\nb\tNA\t1\t2\n")
    assert "--pheno-name" in snpcore.read(prefix).status_problem
    assert snpcore.read(prefix, pheno_name="asthma").samples.rows() == [("0", "a", 1, 0), ("0", "b", None, 1)]


def test_a_cut_pgen(small, pgen):
    prefix = pgen(vcf_of(small))
    for path in (beside(prefix, ending) for ending in (".pgen", ".pvar", ".psam")):
        whole = path.read_bytes()
        for size in (0, 5, 20, len(whole) // 2, len(whole) - 9):
            path.write_bytes(whole[:size])
            with pytest.raises(InputError, match=r"c\.p"):
                snpcore.read(prefix)
        path.write_bytes(whole)


def test_arrays_and_frames(small):
    pandas = pytest.importorskip("pandas")
    variants = pl.DataFrame(small.sites, ["CHROM", "POS", "ID", "REF", "ALT"], orient="row")
    floats = np.where(small.calls < 0, np.nan, small.calls)
    names = variants["ID"].to_list()
    wide = pl.DataFrame(floats, names, nan_to_null=True).cast(pl.Int64)
    for source, samples in [
        (small.calls, small.ids),
        (floats, {"IID": small.ids}),
        (np.ma.masked_less(small.calls, 0), np.array(small.ids)),
        (small.calls.tolist(), small.ids),
        (wide.with_columns(IID=pl.Series(small.ids)), None),
        (wide.insert_column(0, pl.Series("barcode", small.ids)), None),
        (pandas.DataFrame(floats, small.ids, names).astype("Int8"), None),
    ]:
        cohort = snpcore.read(source, small.status == 1, variants=variants, samples=samples)
        assert_same(cohort, small)
        assert cohort.samples["status"].to_list() == small.status.tolist()
    assert_same(snpcore.read(variants.hstack(pl.DataFrame(floats.T, small.ids))), small)


def test_a_pandas_status_goes_by_its_index_where_there_are_ids():
    pandas = pytest.importorskip("pandas")
    frame, status = pandas.DataFrame({"rs1": [0, 1, 2]}, [7, 9, 8]), pandas.Series([1, 1, 0], [7, 8, 9])
    assert snpcore.read(frame, status).samples["status"].to_list() == [1, 0, 1]
    assert snpcore.read(frame.to_numpy(), status).samples["status"].to_list() == [1, 1, 0]


def test_a_frame_describes_itself(caplog):
    cohort = snpcore.read(
        pl.DataFrame({"id": [7, 8], "status": [1, 0], "2:55:A:G": [0.95, 0.5], "x": [2, 0]})
    )
    assert cohort.samples.select("IID", "status").rows() == [("7", 1), ("8", 0)]
    assert sites_of(cohort) == [("2", 55, "2:55:A:G", "A", "G"), ("0", 0, "x", "REF", "ALT")]
    np.testing.assert_allclose(cohort.genotypes.dosages(), [[0.95, 2], [0.5, 0]], atol=0.004)
    called = snpcore.read(np.array([[0.95, 2], [0.5, 0]]), hard_call_threshold=0.1)
    assert called.genotypes.dosages().tolist() == [[1, 2], [-1, 0]]
    assert "25.00%" in caplog.text


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (pl.DataFrame({"IID": ["a"], "age": [50]}), {}, "50, for a at age"),
        (pl.DataFrame({"IID": ["a"], "rs1": ["AG"]}), {}, "column 'rs1'"),
        (np.array([[0.3, -1.2]]), {}, "-1.2"),
        (np.zeros(3), {}, "shape"),
        (np.zeros((3, 2)), {"samples": ["a", "b"]}, "do not fit 2 samples"),
        (np.zeros((3, 2)), {"pheno": [0, 1]}, "2 values, for 3 samples"),
        (None, {}, "genotypes must be"),
    ],
)
def test_bad_matrices(source, options, message):
    with pytest.raises(InputError, match=message):
        snpcore.read(source, **options)


def test_convert_loses_nothing_of_a_bed(bed, tmp_path):
    beside(bed, ".fam").write_text("".join(f"f{i % 3}\ts{i}\tdad\t0\t{i % 3}\t{i}.25\n" for i in range(23)))
    beside(bed, ".bim").write_text(beside(bed, ".bim").read_text().replace("\t0\t", "\t0.125\t", 9))
    for path in snpcore.convert(bed, tmp_path / "new" / "copy.v2.bed"):
        assert path.stem == "copy.v2" and path.read_bytes() == beside(bed, path.suffix).read_bytes()


def test_convert_with_options(cli, small, save, tmp_path):
    table = save(
        "p.csv",
        "id,answer\n"
        + "".join(f"{name},{['No', 'Mild; left'][at % 2]}\n" for at, name in enumerate(small.ids)),
    )
    options = ["--pheno", table, "--case", "mild; left", "--chr", "1-2", "--out", tmp_path / "out"]
    assert cli("convert", save("c.bcf", bcf_of(small)), *options)[0] == 0
    assert_same(cohort := snpcore.read(tmp_path / "out"), small.part(range(4)))
    assert cohort.samples["status"].to_list() == small.status.tolist()


def test_ids_with_spaces_still_match_after_convert(save, tmp_path):
    path = save("c.vcf", vcf(["P 1", "P 2"], "1 5 v A G GT 0/1 1/1"))
    for options in ({}, {"chr": 1}):
        cohort = snpcore.read(
            snpcore.convert(path, tmp_path / "out", **options)[0], {"id": ["P 2", "P 1"], "y": [0, 1]}
        )
        assert cohort.samples.select("IID", "status").rows() == [("P_1", 1), ("P_2", 0)]


def test_convert_equals_plink2(data, peer, tmp_path):
    source = data / "cohorts" / "eur_shapeit.vcf.gz"
    peer("plink2", "--vcf", source, "--make-bed", "--out", tmp_path / "peer")
    bed, _, fam = snpcore.convert(source, tmp_path / "ours")
    for path in (bed, fam):
        assert path.read_bytes() == path.with_stem("peer").read_bytes()


def test_converting_a_vcf_loads_no_heavy_library(small, save, tmp_path):
    words = ["convert", str(save("c.vcf", vcf_of(small))), "--out", str(tmp_path / "out")]
    code = (
        f"import sys, snpcore.cli; snpcore.cli.main({words}); print({{'numpy', 'polars'}} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_a_vcf_through_a_pipe(small, tmp_path):
    command = [sys.executable, "-m", "snpcore", "convert", "/dev/stdin", "--out", tmp_path / "out"]
    subprocess.run(command, input=vcf_of(small).encode(), check=True)
    assert_same(snpcore.read(tmp_path / "out"), small)


def test_no_temporary_file_stays(small, save, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(save("tmp/mark", "").parent))
    cohort = snpcore.read(save("c.vcf", vcf_of(small)))
    assert [path.name for path in (tmp_path / "tmp").iterdir()] == ["mark"]
    assert_same(cohort, small)
