import pickle
import struct
from compression import zstd

import numpy as np
import pytest
import snpcore
from numpy.testing import assert_allclose, assert_array_equal
from snpcore import InputError

from tests.io.oracles import vcf

pgenlib = pytest.importorskip("pgenlib")


def describe(path, n, alts):
    path.with_suffix(".psam").write_text("#IID\n" + "".join(f"s{i}\n" for i in range(n)))
    rows = (f"1\t{at + 1}\tv{at}\tA\t{alt}\n" for at, alt in enumerate(alts))
    path.with_suffix(".pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + "".join(rows))
    return path


def record_types(path, p):
    content = path.read_bytes()
    kinds = np.frombuffer(content, np.uint8, offset=20)
    return set((kinds if content[11] & 4 else np.stack([kinds & 15, kinds >> 4], 1).ravel())[:p].tolist())


def varied_calls(n, rng):
    """Variants × samples, which PLINK's writer packs in each of its ways."""

    def drawn(*shares):
        return rng.choice([0, 1, 2, -9], n, p=np.array(shares) / sum(shares)).astype(np.int8)

    def near(calls):
        return np.where(rng.random(n) < 0.01, drawn(1, 1, 1, 1), calls)

    base = drawn(3, 3, 3, 1)
    rows = [base, near(base), near(np.where(base < 0, base, 2 - base)), near(base)]
    rows += [drawn(*np.where(np.arange(4) == common, 200, 1)) for common in (0, 2, 3)]
    rows += [drawn(*np.where(np.isin(range(4), (a, b)), 90, 1)) for b in range(4) for a in range(b)]
    return np.array([*rows, near(rows[-1]), np.zeros(n)], np.int8)


def write_calls(path, calls):
    with pgenlib.PgenWriter(bytes(path), calls.shape[1], len(calls), False) as writer:
        writer.append_biallelic_batch(calls)
    return describe(path, calls.shape[1], "C" * len(calls))


@pytest.mark.parametrize("n", [1, 255, 256, 257, 65_535, 65_536, 65_537])
def test_each_type_of_record_in_any_order(tmp_path, n):
    rng = np.random.default_rng(n)
    calls = varied_calls(n, rng)
    genotypes = snpcore.read(write_calls(tmp_path / "g.pgen", calls)).genotypes
    assert n == 1 or record_types(tmp_path / "g.pgen", len(calls)) == {0, 1, 2, 3, 4, 6, 7}
    assert not genotypes.has_dosages
    assert_array_equal(genotypes.dosages().T, np.maximum(calls, -1))
    for order in (rng.permutation(len(calls)), [13, 3]):
        view = genotypes.take(order)
        assert_array_equal(view.dosages().T, np.maximum(calls[order], -1))
        assert_array_equal(pickle.loads(pickle.dumps(view)).dosages(), view.dosages())


def test_more_than_one_block_of_variants(tmp_path):
    calls = np.tile(varied_calls(70, np.random.default_rng(0)), (4400, 1))
    assert len(calls) > 65_536
    genotypes = snpcore.read(write_calls(tmp_path / "g.pgen", calls)).genotypes
    assert_array_equal(genotypes.dosages().T, np.maximum(calls, -1))
    assert len(pickle.dumps(genotypes.take(slice(65_530, 65_540)))) < 2000


def oracle_dosages(path):
    with pgenlib.PgenReader(bytes(path)) as reader:
        values = np.empty((reader.get_variant_ct(), reader.get_raw_sample_ct()), np.float32)
        reader.read_dosages_range(0, len(values), values)
    return np.where(values < 0, np.nan, values).T


@pytest.mark.parametrize("n", [255, 256, 257, 65_536])
def test_sparse_dense_and_whole_tracks_of_dosages(tmp_path, n):
    rng = np.random.default_rng(n)
    calls = varied_calls(n, rng)
    shares = np.resize([0.02, 0.5, 1, 0], len(calls))[:, None]
    values = np.where(rng.random(calls.shape) < shares, 2 * rng.random(calls.shape), calls)
    with pgenlib.PgenWriter(
        bytes(path := tmp_path / "g.pgen"), n, len(calls), False, dosage_present=True
    ) as out:
        out.append_dosages_batch(values)
    genotypes = snpcore.read(describe(path, n, "C" * len(calls))).genotypes
    assert {kind >> 5 for kind in record_types(path, len(calls))} >= {0, 1, 3}
    assert_array_equal(genotypes.dosages(), oracle_dosages(path))
    assert_allclose(genotypes.in_memory().dosages(), oracle_dosages(path), atol=0.5001 / 127)
    assert_array_equal(genotypes.counts()[:, 3], (values < 0).sum(axis=1))


def test_dosages_behind_a_track_of_phases(tmp_path, save, peer):
    rng, records = np.random.default_rng(3), []
    for at in range(12):
        halves = np.round(rng.beta(0.05, 0.05, (300, 2)), 3)
        phased = rng.random(300) < (1, 0.6)[at % 2]
        cells = (
            f"{round(a)}|{round(b)}:{a + b:g}:{a},{b}" if known else f"{round(a)}/{round(b)}:{a + b:g}"
            for (a, b), known in zip(halves, phased, strict=True)
        )
        records.append(f"1 {at + 1} v{at} A C GT:DS:HDS {' '.join(cells)}")
    header = "##FORMAT=<ID=DS,Number=1,Type=Float>\n##FORMAT=<ID=HDS,Number=2,Type=Float>\n#CHROM"
    source = save("g.vcf", vcf([f"s{i}" for i in range(300)], *records).replace("#CHROM", header))
    peer("plink2", "--vcf", source, "dosage=HDS", "--make-pgen", "--out", tmp_path / "g")
    assert any(kind & 0x90 == 0x90 for kind in record_types(tmp_path / "g.pgen", 12))
    assert_array_equal(
        snpcore.read(tmp_path / "g.pgen").genotypes.dosages(), oracle_dosages(tmp_path / "g.pgen")
    )


@pytest.mark.parametrize("n", [40, 256, 3000])
def test_sites_with_many_alleles(tmp_path, n):
    rng, sites = np.random.default_rng(n), []
    for count in (3, 4, 5, 6, 7, 18, 19, 40):
        for later in (0, 0.003, 0.5):
            alleles = np.where(
                rng.random((n, 2)) < later, rng.integers(0, count, (n, 2)), rng.integers(0, 2, (n, 2))
            )
            sites.append((count, np.where(rng.random((n, 1)) < 0.05, -9, np.sort(alleles)).astype(np.int32)))
    with pgenlib.PgenWriter(
        bytes(path := tmp_path / "g.pgen"), n, len(sites), False, allele_ct_limit=40
    ) as out:
        for count, alleles in sites:
            out.append_alleles(alleles.ravel(), False, count)
    describe(path, n, [",".join("A" + "T" * alt for alt in range(1, count)) for count, _ in sites])
    expected = [
        np.where(alleles[:, 0] < 0, -1, (alleles == alt).sum(axis=1))
        for count, alleles in sites
        for alt in range(1, count)
    ]
    assert_array_equal(snpcore.read(path).genotypes.dosages().T, expected)


@pytest.mark.parametrize("mode", [2, 3, 4])
def test_records_of_fixed_width(tmp_path, mode):
    stored = [0, 16384, 65535, 32768, 1000] if mode > 2 else []
    record = bytes([0b10_11_01_00, 0]) + struct.pack(f"<{len(stored)}H", *stored) + bytes(10 * (mode == 4))
    (path := tmp_path / "g.pgen").write_bytes(
        struct.pack("<3BIIB", 0x6C, 0x1B, mode, 2, 5, 0xC0) + b"\1" + 2 * record
    )
    values = snpcore.read(describe(path, 5, "CC")).genotypes.dosages()
    assert_array_equal(values[:, 1], [0, 1, np.nan, 2, 1000 / 16384] if mode > 2 else [0, 1, -1, 2, 0])


def test_an_outside_index_a_packed_pvar_and_surplus_fields(tmp_path):
    calls = varied_calls(300, np.random.default_rng(1))
    content = (path := write_calls(tmp_path / "g.pgen", calls)).read_bytes()
    (first,) = struct.unpack_from("<Q", content, 12)
    path.write_bytes(b"\x6c\x1b\x20" + content[first:])
    with pytest.raises(InputError, match=r"g\.pgen\.pgi must be beside it"):
        snpcore.read(path)
    (tmp_path / "g.pgen.pgi").write_bytes(
        b"\x6c\x1b\x30" + content[3:12] + struct.pack("<Q", 3) + content[20:first]
    )
    pvar, psam = tmp_path / "g.pvar", tmp_path / "g.psam"
    (tmp_path / "g.pvar.zst").write_bytes(zstd.compress(pvar.read_bytes()))
    pvar.unlink()
    psam.write_text(psam.read_text().replace("s7\n", "s7\tsent twice\n"))
    cohort = snpcore.read(tmp_path / "g.p*")
    assert_array_equal(cohort.genotypes.dosages().T, np.maximum(calls, -1))
    assert cohort.samples["IID"][7] == "s7"


def test_a_cut_or_damaged_file_says_where(tmp_path):
    whole = (
        path := write_calls(tmp_path / "g.pgen", varied_calls(300, np.random.default_rng(2)))
    ).read_bytes()
    for size in range(0, len(whole), 19):
        path.write_bytes(whole[:size])
        with pytest.raises(
            InputError, match=r"not a \.pgen|(header|variant \d+ \(byte \d+\)): the file is cut off"
        ):
            snpcore.read(path)
    path.write_bytes(whole[:-1] + b"\x7f")
    with pytest.raises(InputError, match=r"variant 15 \(byte \d+\): the record is damaged"):
        snpcore.read(path).genotypes.counts()
