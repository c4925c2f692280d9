import gzip
import io
import zipfile

import numpy as np
import pytest
import snpcore
from snpcore import InputError

from tests.io.oracles import assert_same, raw_file, sites_of, write_raw_files


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def genotypes(cohort):
    """Each variant's calls as sorted letters, by id."""
    rows = zip(
        cohort.variants.select("variant_id", "a1", "a2").rows(), cohort.genotypes.dosages().T, strict=True
    )
    return {
        name: ["--" if n < 0 else "".join(sorted(a1 * n + a2 * (2 - n))) for n in calls]
        for (name, a1, a2), calls in rows
    }


@pytest.fixture
def folder(small, tmp_path):
    return write_raw_files(small, tmp_path / "raw")


def test_four_vendors_zipped_or_not(small, folder):
    first, second = folder / "s1.txt", folder / "s2.txt"
    members = {"readme.txt": "Hello", "__MACOSX/._dna.txt": "x", "dna.txt": first.read_bytes()}
    (folder / "s1.ZIP").write_bytes(zipped(members))
    (folder / "s2.csv.gz").write_bytes(gzip.compress(second.read_bytes()))
    first.unlink()
    second.unlink()
    assert_same(snpcore.read(folder), small)
    assert_same(snpcore.read(folder / "s*"), small)


def test_a_zip_of_everyone_and_a_folder_each(small, save, tmp_path):
    texts = {name: raw_file(small, at) for at, name in enumerate(small.ids)}
    assert_same(
        snpcore.read(save("all.zip", zipped({f"x/{name}.txt": text for name, text in texts.items()}))), small
    )
    for name, text in texts.items():
        save(f"each/{name}/genome.txt", text)
    assert snpcore.read(tmp_path / "each").samples["IID"].to_list() == [
        f"{name}_genome" for name in small.ids
    ]


def test_bad_files_are_named_and_left_out(small, folder, save, caplog):
    good = raw_file(small, 0)
    lines = good.splitlines(keepends=True)
    bad = {
        "a_old.txt": (raw_file(small, 0, shift=77).replace("build 37", "build 36"), "on build 36"),
        "a_unstated.csv": (raw_file(small, 0, "FamilyTreeDNA", shift=77), "on build 36"),
        "a_mislabelled.txt": (raw_file(small, 0, shift=5), "on another build"),
        "cut_in_a_line.txt": (good[:-2], "line 47: the file is cut off"),
        "cut_at_a_line.txt": ("".join(lines[:21]), "stops at chromosome 9"),
        "garbled.txt": (good.replace(lines[9], "rs7\t4\toops\tAA\n"), "line 10"),
        "cut.zip": (zipped({"a.txt": good})[:-30], "unzipped"),
        "cut.txt.gz": (gzip.compress(good.encode())[:-30], "cut off"),
        "empty.txt": ("", "not a raw file"),
        "report.pdf": ("%PDF", "not a raw file"),
        "s3.zip": (zipped({"a.txt": good}), "same name"),
    }
    for name, (content, _) in bad.items():
        save(f"raw/{name}", content)
    assert_same(snpcore.read(folder), small)
    for name, (_, cause) in bad.items():
        assert [
            line
            for line in caplog.messages
            if line.startswith(f"left out: {folder / name}") and cause in line
        ], name


def test_converting_into_the_folder_twice(small, folder, caplog):
    for _ in range(2):
        assert_same(snpcore.read(snpcore.convert(folder, folder / "cohort")[0]), small)
    assert "left out" not in caplog.text


def test_nothing_readable(save):
    with pytest.raises(InputError, match="no raw file could be read"):
        snpcore.read(save("raw/a.zip", b"PK\3\4junk").parent)


def test_a_variant_that_a_chip_lacks_is_missing(small, folder, save):
    on_chip = list(range(1, 44, 2))
    save("raw/s0.txt", raw_file(small.part(on_chip), 0))
    save("raw/s7.txt", raw_file(small.part(on_chip), 7))
    cohort = snpcore.read(folder)
    assert [site[:3] for site in sites_of(cohort)] == [site[:3] for site in small.sites]
    small.calls[np.ix_([0, 7], range(0, 44, 2))] = -1
    np.testing.assert_array_equal(cohort.genotypes.dosages(), small.calls)


def test_vendors_name_one_variant_differently(save, tmp_path):
    save(
        "raw/a.txt",
        "i50 1 5 AG\nrs2 1 9 DI\nrs3 1 9 CC\nrs4 X 7 T\nrs5 X 3 AC\nrs6 MT 1 G\nrs7 2 1 AA\ni7 2 1 AG\n",
    )
    save(
        "raw/b.txt",
        "rs1 1 5 G G\nrs2 1 9 I I\nrs3 1 9 C T\nrs4 23 7 C T\nrs5 25 3 A A\nrs6 26 1 0 0\nrs7 2 1 A G\n",
    )
    cohort = snpcore.read(tmp_path / "raw")
    assert cohort.variants["chrom"].to_list() == ["1", "1", "1", "2", "MT", "X", "XY"]
    assert genotypes(cohort) == {
        "rs1": ["AG", "GG"],
        "rs2": ["DI", "II"],
        "rs3": ["CC", "CT"],
        "rs4": ["TT", "CT"],
        "rs5": ["AC", "AA"],
        "rs6": ["GG", "--"],
        "rs7": ["--", "AG"],  # two probes disagree
    }


def test_status_by_file_name_or_opensnp_user(small, save, tmp_path):
    names = [f"user{at + 7}_file{at}_yearofbirth_1970_sex_XY.23andme.txt" for at in range(2)]
    for at, name in enumerate(names):
        save(f"raw/{name}", raw_file(small, at))
    for table in ({"file": names[::-1], "y": [0, 1]}, {"user_id": [8, 7], "y": [0, 1]}):
        assert snpcore.read(tmp_path / "raw", table).samples["status"].to_list() == [1, 0]


def test_the_vendors_own_layouts(data, caplog):
    expected = dict(
        zip((f"rs{at}" for at in range(1, 9)), ["AA", "CC", "GG", "TT", "--", "CG", "CT", "AT"], strict=True)
    )
    paths = [path for path in (data / "dtc" / "snps").iterdir() if path.stem != "ancestry_mt"]
    found = genotypes(snpcore.read(paths))
    assert {name: found[name] for name in expected} == {name: [call] * 10 for name, call in expected.items()}
    assert genotypes(snpcore.read(data / "dtc/arv/fake_genome.txt"))["i3001754"] == ["AA"]
    assert snpcore.read(data / "dtc/opensnp").samples["IID"].to_list() == [
        "ancestry_test",
        "ftdna-illumina_sample",
    ]
    assert "23andMe_test.csv: it is on another build" in caplog.text


def test_a_spelled_out_indel_is_one_missing_call(small, tmp_path, caplog):
    folder = write_raw_files(small, tmp_path / "raw")
    rows = (folder / "s4.txt").read_text().splitlines()
    rows[9] = rows[9][:-2] + "TGTGA"
    (folder / "s4.txt").write_text("\n".join(rows) + "\n")
    small.calls[4, 6] = -1
    assert_same(snpcore.read(folder), small)
    assert "1 calls spell out" in caplog.text
