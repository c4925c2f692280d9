import gzip
import itertools
import pickle
import shutil
import sqlite3
import struct
import zlib
from compression import zstd
from contextlib import closing

import numpy as np
import pytest
import snpcore
from numpy.testing import assert_allclose, assert_array_equal
from snpcore import InputError
from snpcore.io import read_region


def text(word, size="H"):
    return struct.pack(f"<{size}", len(word)) + word.encode()


def genotypes_in_order(alleles, ploidy):
    return sorted(itertools.combinations_with_replacement(range(alleles), ploidy), key=lambda g: g[::-1])


def random_variant(rng, ploidies, alleles, bits, phased):
    """The probability block of a variant, and each allele's dosage in each sample."""
    one, stored, flags = 2**bits - 1, [], []
    dosages = np.zeros((len(ploidies), alleles))
    for row, ploidy in enumerate(ploidies):
        outcomes = genotypes_in_order(alleles, 1 if phased else ploidy)
        missing = rng.random() < 0.1
        for _ in range(ploidy if phased else 1):
            shares = np.diff([0, *sorted(rng.integers(0, one + 1, len(outcomes) - 1)), one])
            stored += [0 if missing else int(share) for share in shares[:-1]]
            for share, outcome in zip(shares, outcomes, strict=True):
                np.add.at(dosages[row], list(outcome), share / one * 2 / ploidy)
        flags.append(ploidy + 128 * missing)
        dosages[row] *= np.nan if missing else 1
    packed = sum(value << bits * at for at, value in enumerate(stored))
    head = struct.pack("<IHBB", len(ploidies), alleles, min(ploidies), max(ploidies))
    body = packed.to_bytes(-(-bits * len(stored) // 8), "little")
    return head + bytes([*flags, phased, bits]) + body, dosages


def write_bgen(
    path, n=21, p=12, bits=8, phased=False, packing=1, mixed=False, ids=True, chrom="03", index=False
):
    """Writes a BGEN 1.3, and returns the dosages of all alleles but each site's first."""
    rng = np.random.default_rng(n + p + bits)
    names = b"".join(text(f"id{i}") for i in range(n))
    names = struct.pack("<II", len(names) + 8, n) + names if ids else b""
    content = struct.pack("<IIII4sI", 20 + len(names), 20, p, n, b"bgen", packing | 8 | ids << 31) + names
    expected, rows = [], []
    for at in range(p):
        alleles = "ACGT"[: 2 + mixed * (at % 3)]
        ploidies = rng.integers(1, 4, n).tolist() if mixed else [2] * n
        block, dosages = random_variant(rng, ploidies, len(alleles), bits, phased)
        if packing:
            block = struct.pack("<I", len(block)) + (zlib, zstd)[packing - 1].compress(block)
        rsid, pos = "." if at == 1 else f"rs{chrom}{at}", 1000 * (at + 1)
        site = text(f"snp{chrom}{at}") + text(rsid) + text(chrom) + struct.pack("<IH", pos, len(alleles))
        record = site + b"".join(text(a, "I") for a in alleles) + struct.pack("<I", len(block)) + block
        rows.append((chrom, pos, rsid, len(alleles), "A", "C", len(content), len(record)))
        content += record
        expected.append(dosages[:, 1:])
    path.write_bytes(content)
    if index:
        with closing(sqlite3.connect(f"{path}.bgi")) as tables, tables:
            columns = "rsid, number_of_alleles, allele1, allele2, file_start_position, size_in_bytes"
            tables.execute(f"CREATE TABLE Variant (chromosome, position, {columns})")
            tables.executemany("INSERT INTO Variant VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows[::-1])
    return np.hstack(expected)


def dosages(*arguments, **options):
    return snpcore.read(*arguments, **options).genotypes.dosages()


@pytest.mark.parametrize("bits", [1, 5, 8, 16, 23, 32])
@pytest.mark.parametrize(("phased", "mixed"), list(itertools.product([False, True], repeat=2)))
def test_every_depth_phasing_and_ploidy(tmp_path, bits, phased, mixed):
    expected = write_bgen(tmp_path / "g.bgen", 70, 6, bits, phased, bits % 3, mixed)
    genotypes = snpcore.read(tmp_path / "g").genotypes
    assert_allclose(genotypes.dosages(), expected, atol=1e-6)
    assert_allclose(genotypes.in_memory().dosages(), expected, atol=0.5001 / 127)


def test_the_reference_allele_is_stated_and_may_be_the_last(tmp_path, caplog):
    expected = write_bgen(tmp_path / "g.bgen")
    first = snpcore.read(tmp_path / "g.bgen")
    assert "taking the first (--bgen-ref)" in caplog.text
    assert first.variants.row(1) == ("3", 2000, "snp031", "C", "A")
    last = snpcore.read(tmp_path / "g.bgen", bgen_ref="last")
    assert last.variants.row(0)[3:] == ("A", "C")
    assert_allclose(last.genotypes.dosages(), 2 - expected, atol=1e-6)


def sample_file(ids, **columns):
    rows = [["ID_1", "ID_2", "missing", *columns], ["0", "0", "0", *(kind for kind, _ in columns.values())]]
    rows += [
        [f"f{i // 2}", name, "0", *(str(cycle[i % 2]) for _, cycle in columns.values())]
        for i, name in enumerate(ids)
    ]
    return "".join(" ".join(row) + "\n" for row in rows)


def test_one_sample_file_serves_every_chromosome(tmp_path, save):
    parts = [write_bgen(tmp_path / f"chr{c}.bgen", p=4 + c, chrom=str(c), ids=False) for c in (1, 2)]
    assert snpcore.read(tmp_path / "chr1.bgen").samples["IID"][20] == "sample_21"
    ids = [f"0{i}" for i in range(21)]
    sample = save("people.sample", sample_file(ids, sex=("D", "21"), age=("C", [50, 61]), ill=("B", "01")))
    elsewhere = save("other/list.txt", sample.read_text())
    for source, options in ((tmp_path, {}), (tmp_path / "chr*.bgen", {"sample": elsewhere})):
        cohort = snpcore.read(source, **options)
        assert_allclose(cohort.genotypes.dosages(), np.hstack(parts), atol=1e-6)
        assert cohort.samples.select("FID", "IID", "sex", "status").row(3) == ("f1", "03", 1, 1)


def test_a_sample_file_that_does_not_fit_is_refused(tmp_path, save):
    write_bgen(tmp_path / "g.bgen")
    ids = [f"id{i}" for i in range(21)]
    for content, message in (
        (sample_file(ids[1:]), "lists 20 samples"),
        (sample_file(ids[::-1]), "in another order"),
        (sample_file(ids).replace("0 0 0\n", ""), "second line"),
    ):
        save("g.sample", content)
        with pytest.raises(InputError, match=message):
            snpcore.read(tmp_path / "g.bgen")


def test_the_index_gives_the_same_cohort_and_spares_the_rest_of_the_file(tmp_path, caplog):
    path = tmp_path / "g.bgen"
    write_bgen(path, mixed=True)
    plain = snpcore.read(path)
    expected = write_bgen(path, mixed=True, index=True)
    assert snpcore.read(path).variants.equals(plain.variants)
    assert_allclose(dosages(path), expected, atol=1e-6)
    content = path.read_bytes()
    path.write_bytes(content[:-300] + bytes(300))
    assert_allclose(read_region(path, "chr3:2,000-3,000").genotypes.dosages(), expected[:, 1:6], atol=1e-6)
    assert not read_region(path, "4:1-3000").variants.height
    expected = write_bgen(path, p=9)
    assert_allclose(dosages(path), expected, atol=1e-6)
    assert "made from another file" in caplog.text


def test_a_block_travels_as_its_path_and_its_part_of_the_index(tmp_path):
    expected = write_bgen(tmp_path / "g.bgen", n=9, p=400)
    block = snpcore.read(tmp_path / "g.bgen", remove=["id0"]).genotypes.take([390, 7, 7, 200])
    pickled = pickle.dumps(block)
    assert len(pickled) < 1500 and b"g.bgen" in pickled
    assert_allclose(pickle.loads(pickled).dosages(), expected[1:, [390, 7, 7, 200]], atol=1e-6)


def test_convert_makes_hard_calls_by_its_threshold(tmp_path, caplog):
    expected = write_bgen(tmp_path / "g.bgen")
    for options, limit in (({}, 0.1), ({"hard_call_threshold": 0.3}, 0.3)):
        calls = np.where(np.abs(expected - np.rint(expected)) <= limit, np.rint(expected), -1)
        assert_array_equal(dosages(snpcore.convert(tmp_path / "g.bgen", tmp_path / "o", **options)[0]), calls)
        assert f"within {limit} of 0, 1 or 2" in caplog.text


@pytest.mark.parametrize("packing", [0, 1, 2])
def test_a_file_cut_anywhere_is_an_error_that_says_where(tmp_path, packing):
    write_bgen(path := tmp_path / "g.bgen", n=3, p=3, packing=packing)
    whole = path.read_bytes()
    for content in [*(whole[:size] for size in range(0, len(whole), 3)), whole[:-1], whole + whole]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"g\.bgen, (header|variant \d of 3|byte \d+)"):
            snpcore.read(path)


def test_damage_and_impossible_sizes_are_errors(tmp_path):
    write_bgen(path := tmp_path / "g.bgen", ids=False)
    whole = path.read_bytes()
    path.write_bytes(whole[:-9] + bytes([whole[-9] ^ 4]) + whole[-8:])
    with pytest.raises(InputError, match=r"position 12000 \(byte \d+\): .*do not unpack"):
        dosages(path)
    for at, count, message in (
        (12, 2**32 - 1, "samples"),
        (12, 16_000_000, "does not fit"),
        (8, 2**32 - 1, "cut off"),
    ):
        path.write_bytes(whole[:at] + struct.pack("<I", count) + whole[at + 4 :])
        with pytest.raises(InputError, match=message):
            snpcore.read(path)


@pytest.mark.parametrize("kind", ["1bits", "3bits", "8bits", "16bits", "16bits.zstd", "32bits", "v11"])
def test_the_formats_own_examples_give_their_text_twin(data, kind):
    rows = [
        line.split() for line in gzip.decompress((data / "bgen/example.gen.gz").read_bytes()).splitlines()
    ]
    chances = np.array([row[6:] for row in rows], float).reshape(len(rows), -1, 3)
    with np.errstate(invalid="ignore"):
        expected = (chances @ [0, 1, 2] / chances.sum(axis=2)).T
    cohort = snpcore.read(data / f"bgen/example.{kind}.bgen")
    bits = 15 if kind == "v11" else int(kind.split("bits")[0])
    assert_allclose(cohort.genotypes.dosages(), expected, atol=max(2 / (2**bits - 1), 2e-6))
    assert cohort.variants["variant_id"].to_list() == [row[2].decode() for row in rows]
    assert cohort.samples["IID"][0] == "sample_001"
    with pytest.importorskip("bgen").BgenReader(
        str(data / f"bgen/example.{kind}.bgen"), delay_parsing=True
    ) as peer:
        assert_allclose(cohort.genotypes.dosages().T, [variant.alt_dosage for variant in peer], atol=2e-4)


def test_the_examples_of_haplotypes_and_of_mixed_ploidy(data):
    haplotypes = np.loadtxt(data / "bgen/haplotypes.haps", str)[:, 6:].astype(int)
    assert_array_equal(dosages(data / "bgen/haplotypes.bgen").T, haplotypes[:, ::2] + haplotypes[:, 1::2])
    expected = []
    for line in (data / "bgen/complex.vcf").read_text().splitlines()[5:]:
        cells = line.split("\t")
        calls = [cell.split(":")[0].replace("|", "/").split("/") for cell in cells[9:]]
        alts = range(1, cells[4].count(",") + 2)
        expected += [[2 * call.count(str(alt)) / len(call) for call in calls] for alt in alts]
    assert_allclose(dosages(data / "bgen/complex.bgen").T, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("twin", "bed"),
    [("example.bgen", "example"), ("example.pgen", "example"), ("example_3chr_zstd.bgen", "example_3chr")],
)
def test_one_cohort_in_three_formats(data, tmp_path, twin, bed):
    shutil.copytree(data / "regenie", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    ours, theirs = snpcore.read(tmp_path / twin), snpcore.read(tmp_path / f"{bed}.bed")
    assert ours.variants.select("chrom", "pos", "variant_id").equals(theirs.variants[:, :3])
    same = (ours.variants["a1"] == theirs.variants["a1"]).to_numpy()
    calls = theirs.genotypes.dosages()
    assert_array_equal(ours.genotypes.dosages(), np.where(same, calls, 2 - calls))
