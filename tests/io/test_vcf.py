import gzip
import re

import numpy as np
import pytest
import snpcore
from snpcore import InputError

from tests.io.oracles import assert_same, bcf_of, bgzip, read_vcf, sites_of, study, vcf, vcf_of

IDS = ["a", "b", "c"]
FORMATS = "".join(
    f'##FORMAT=<ID={key},Number=1,Type={kind},Description="">\n'
    for key, kind in [("GT", "String"), ("DP", "Integer")]
)


@pytest.fixture
def calls(save):
    """The calls of three samples in these records, variants × samples."""
    return lambda *records, **options: (
        snpcore.read(save("c.vcf", vcf(IDS, *records)), **options).genotypes.dosages().T.tolist()
    )


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("GT 0/1 1|1 0/0", [1, 2, 0]),
        ("GT 1 0 0/1", [2, 0, 1]),
        ("GT ./1 0|. .", [-1, -1, -1]),
        ("GT:DP:AD ./.:0:0,0 1/1:3:0,3 0/1", [-1, 2, 1]),
        ("DP:GT 7:1/1 12:0/1 3", [2, 1, -1]),
        ("GT |0|1 /1/1 ./././.", [1, 2, -1]),
        ("GT:DS 0/0:1 0/1:2 ./.:0", [1, 2, 0]),
    ],
)
def test_calls(calls, fields, expected):
    assert calls(f"1 5 v A G {fields}") == [expected]


def test_multiallelic_sites_are_split(save):
    cohort = snpcore.read(save("c.vcf", vcf(IDS, "1 5 rs1 A G,T GT 1/2 2|2 0/1", "1 9 . C . GT 0/0 0/0 ./.")))
    assert cohort.genotypes.dosages().T.tolist() == [[1, 0, 1], [1, 2, 0], [0, 0, -1]]
    assert sites_of(cohort) == [
        ("1", 5, "rs1@1:5:A:G", "A", "G"),
        ("1", 5, "rs1@1:5:A:T", "A", "T"),
        ("1", 9, "1:9:C:.", "C", "."),
    ]


def test_dosages_become_calls_by_a_stated_rule(calls, caplog):
    records = ["1 5 v A G DS 0.1 0.9 1.11", "1 6 w A G,T DS 2,0 0.5,1 ."]
    assert calls(*records, hard_call_threshold=0.1) == [[0, 1, -1], [2, -1, -1], [0, 1, -1]]
    assert "within 0.1 of 0, 1 or 2" in caplog.text and "28.57% (2 of 7)" in caplog.text
    assert calls("1 5 v A G GT:DS ./.:0.05 ./.:1.9 ./.:0.5", hard_call_threshold=0.1) == [[0, 2, -1]]
    assert calls(records[0], hard_call_threshold=0.2) == [[0, 1, 1]]


def test_ids_are_made_unique_whatever_the_order(save, tmp_path):
    long = "x" * 20_000
    heads = ["1 5 . A G", "1 5 . A G", "1 7 rs1 A G", "2 7 rs1 A G", f"1 8 {long} A G", "1 9 1:5:A:G_2 C T"]
    names = ["1:5:A:G", "1:5:A:G_3", "rs1@1:7:A:G", "rs1@2:7:A:G", long, "1:5:A:G_2"]
    for order in (heads, heads[::-1]):
        path = save("c.vcf", vcf(IDS, *(f"{head} GT 0/0 0/1 1/1" for head in order)))
        for source in (path, snpcore.convert(path, tmp_path / "out")[0]):
            assert sorted(snpcore.read(source).variants["variant_id"]) == sorted(names)
            assert snpcore.read(source, extract=["rs1"]).variants["pos"].to_list() == [7, 7]


def test_chromosomes_are_text_and_unplaced_variants_stay(save):
    heads = ["chr1H 9 a", "scaffold_12 0 b", "29 -9 c", "chr1H 1e+05 d", "01 3 e"]
    cohort = snpcore.read(save("c.vcf", vcf(IDS, *(f"{head} A G GT 0/0 0/1 1/1" for head in heads))))
    assert cohort.variants.select("chrom", "pos").rows() == [
        ("chr1H", 9),
        ("scaffold_12", 0),
        ("29", -9),
        ("chr1H", 100_000),
        ("01", 3),
    ]


ODD_HEADER = '##INFO=<ID=AF,Number=1,Type=String>\n##contig=<ID=1,x>\n#remark\n##x="two\nlines"\n\n#CHROM'
PACKED = {
    "plain": lambda data: data,
    "gzip": gzip.compress,
    "many members": lambda data: b"".join(
        gzip.compress(data[at : at + 999]) for at in range(0, len(data), 999)
    ),
    "bgzip": lambda data: bgzip(data, 777),
    "two bgzip files": lambda data: bgzip(data[:999]) + bgzip(data[999:]),
    "bgzip, then gzip": lambda data: bgzip(data[:999]) + gzip.compress(data[999:]),
    "CRLF and a BOM": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n",
    "no last line end": bytes.strip,
    "trailing tabs": lambda data: data.replace(b"\n", b"\t\n"),
    "odd header lines": lambda data: data.replace(b"#CHROM", ODD_HEADER.encode()),
}


@pytest.mark.parametrize("how", PACKED)
def test_every_way_of_saving(small, save, how):
    assert_same(snpcore.read(save("c.VCF.gz", PACKED[how](vcf_of(small).encode()))), small)


@pytest.mark.parametrize(
    "shape", [(601, 1500), (300_000, 3)], ids=["many pieces", "lines longer than a piece"]
)
def test_large_files_at_any_thread_count(save, shape):
    cohort = study(*shape)
    for path in (save("c.vcf.gz", bgzip(vcf_of(cohort).encode())), save("c.bcf", bcf_of(cohort))):
        for threads in (1, 5):
            assert_same(snpcore.read(path, threads=threads), cohort)


def random_records(seed, n_samples):
    random = np.random.default_rng(seed)
    for pos in range(1, 200):
        n_alts, depth = random.choice([1, 1, 1, 2, 11, 70]), random.random() < 0.5
        alleles = [".", *map(str, range(n_alts + 1))]
        ploidy = random.choice([1, 2], n_samples, p=[[0, 1], [0.3, 0.7], [1, 0]][pos % 3])
        fields = [
            random.choice(["/", "|"]).join(random.choice(alleles, n)) + f":{pos}" * depth for n in ploidy
        ]
        alts = ",".join("C" * (alt + 1) for alt in range(n_alts))
        yield f"1 {pos} . A {alts} {'GT:DP' if depth else 'GT'} {' '.join(fields)}"


def assert_reads_as(path, text):
    cohort, (sites, expected) = snpcore.read(path), read_vcf(text)
    assert cohort.variants.select("chrom", "pos", "a2", "a1").rows() == sites
    np.testing.assert_array_equal(cohort.genotypes.dosages(), expected)


@pytest.mark.parametrize("n_samples", [1, 4, 67])
def test_random_records_equal_the_plain_reader(save, n_samples):
    text = vcf([f"s{at}" for at in range(n_samples)], *random_records(n_samples, n_samples))
    assert_reads_as(save("c.vcf", text), text)


def test_random_records_as_bcftools_encodes_them(save, peer, tmp_path):
    text = vcf([f"s{at}" for at in range(37)], *random_records(1, 37)).replace(
        "#CHROM", f"{FORMATS}##contig=<ID=1>\n#CHROM"
    )
    for kind in "bu":
        peer("bcftools", "view", save("c.vcf", text), f"-O{kind}", "-o", tmp_path / "c.bcf")
        assert_reads_as(tmp_path / "c.bcf", text)


def test_bcf_dosages(save, peer, tmp_path):
    header = '##contig=<ID=1>\n##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n#CHROM'
    text = vcf(IDS, "1 5 v A G DS 0.1 0.9 1.11", "1 6 w A G,T DS 2,0 0.5,1 .").replace("#CHROM", header)
    peer("bcftools", "view", save("c.vcf", text), "-Ob", "-o", tmp_path / "c.bcf")
    assert snpcore.read(tmp_path / "c.bcf", hard_call_threshold=0.1).genotypes.dosages().T.tolist() == [
        [0, 1, -1],
        [2, -1, -1],
        [0, 1, -1],
    ]


def test_bcf_padding_is_not_missing(save):
    data = bcf_of(study(6, 1), gt=[b"\4\x81\2\x81\0\x81\2\4\0\4\x80\x81"])
    assert snpcore.read(save("c.bcf", data)).genotypes.dosages().T.tolist() == [[2, 0, -1, 1, -1, -1]]


@pytest.mark.parametrize("name", ["eur_eagle.vcf.gz", "eur_shapeit.vcf.gz", "eur_shapeit.bcf"])
def test_real_files_agree_with_bcftools(data, peer, name):
    path = data / "cohorts" / name
    lines = peer("bcftools", "query", "-f", "%CHROM %POS %REF %ALT;[%GT ]\n", path).splitlines()
    cohort = snpcore.read(path)
    copies = {f"{a}{mark}{b}": a + b for a in (0, 1) for b in (0, 1) for mark in "/|"} | {"./.": -1}
    sites, fields = zip(*(line.split(";") for line in lines), strict=True)
    assert [
        " ".join(map(str, row)) for row in cohort.variants.select("chrom", "pos", "a2", "a1").rows()
    ] == list(sites)
    assert cohort.samples["IID"].to_list() == peer("bcftools", "query", "-l", path).split()
    np.testing.assert_array_equal(
        cohort.genotypes.dosages().T, [[copies[gt] for gt in row.split()] for row in fields]
    )


GOOD = "1 5 v A G GT 0/0 0/1 1/1"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (vcf(IDS, GOOD, "1 6 w A G GT 0/0 0/1"), "line 4: found 2 genotypes, but the header names 3 samples"),
        (vcf(IDS, GOOD + " 0/0"), "line 3: found 4 genotypes"),
        (vcf(IDS, "1 6 w A G GT 0/0 0/2 0/0"), "line 3: sample 'b' has allele 2"),
        (vcf(IDS, "1 6 w A G GT 0/0 A/G 0/0"), "line 3: sample 'b' has 'A/G', which is not a genotype"),
        (vcf(IDS, "1 6 w A G GT 0/0/1/1 0/0 0/0"), "line 3: sample 'a' has more than two alleles"),
        (vcf(IDS, "1 x w A G GT 0/0 0/1 0/0"), "line 3: the position 'x'"),
        (vcf(IDS, "1 6 w A G DS 0 3 1"), "line 3: the dosage 3 is not between"),
        (vcf(IDS, "1 6 w A G DP 0 3 1"), "no record has genotypes"),
        (vcf(IDS, GOOD)[:-3], "line 3: the file is cut off"),
        (vcf(IDS, GOOD) + vcf(IDS[::-1], GOOD), "line 5: a second #CHROM line"),
        (vcf(IDS, GOOD).replace("\t", " "), "line 2: the columns must be separated by tabs"),
        (vcf([], "1 5 v A G"), "line 2: the file lists sites, but has no samples"),
        (vcf(IDS), "no variants"),
        ("<html>Not found</html>\n", "line 1: found '<html>"),
        ("", "empty"),
    ],
)
def test_a_damaged_vcf_gets_one_line_and_no_output(cli, save, tmp_path, content, message):
    status, _, errors = cli("convert", save("c.vcf", content), "--out", tmp_path / "new" / "out")
    assert status == 1 and re.fullmatch(f"snpcore: error: .*c.vcf.*{message}.*\n", errors)
    assert [path.name for path in tmp_path.iterdir()] == ["c.vcf"]


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: bgzip(data, 150)], ids=["gzip", "bgzip"])
@pytest.mark.parametrize("write", [lambda cohort: vcf_of(cohort).encode(), bcf_of], ids=["vcf", "bcf"])
def test_a_cut_or_a_flipped_bit_is_never_a_smaller_cohort(save, pack, write):
    cohort = study(7, 9)
    data = pack(write(cohort))
    for at in range(len(data)):
        with pytest.raises(InputError, match=r"c.bcf"):
            snpcore.read(save("c.bcf", data[:at]))
    for at in range(0, len(data), 3):
        try:
            found = snpcore.read(save("c.bcf", data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]))
        except InputError:
            continue
        assert_same(found, cohort)  # the bit lay in a time stamp, say


def test_the_first_fault_is_reported_at_any_thread_count(save):
    lines = vcf_of(study(500, 2000)).splitlines()
    lines[1200], lines[1700] = lines[1200][:-4], "junk"
    for threads in (1, 4):
        with pytest.raises(InputError, match="line 1201: found 499 genotypes"):
            snpcore.read(save("c.vcf", "\n".join(lines)), threads=threads)
