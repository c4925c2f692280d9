"""Overlaps, distances and liftover."""

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.base.errors import InputError
from snpcore.biology.intervals import closest, holding

from tests.biology.oracles import naive_closest, variants_at, write

REVERSED = "chain 1 chr1 1000 + 100 160 chr2 500 - 20 85 1\n20 10 15\n30\n\n"


@pytest.mark.parametrize("seed", range(20))
def test_closest_equals_measuring_every_pair(seed):
    random = np.random.default_rng(seed)
    n, m = random.integers(0, 40, 2)
    start = random.integers(1, 60, m)
    features = pl.DataFrame(
        {"chrom": random.choice(["1", "2", "X"], m), "start": start, "end": start + random.integers(0, 8, m)}
    )
    variants = pl.DataFrame(
        {"chrom": random.choice(["1", "2", "3", "X"], n), "pos": random.integers(-2, 80, n)}
    )
    expected = naive_closest(variants, features)
    assert sorted(zip(*closest(variants, features), strict=True)) == sorted(expected)
    assert set(zip(*holding(variants, features), strict=True)) == {hit for hit in expected if hit[2] == 0}


def bedtools_closest(peer, tmp_path, variants, features):
    """{(variant id, feature name, distance)} for features given as `chrom start end name`, counted from 0."""
    points = variants.select("chrom", start=pl.col("pos") - 1, end="pos", name="variant_id")
    for name, frame in (("a", points), ("b", features)):
        frame.sort("chrom", "start").write_csv(tmp_path / f"{name}.bed", separator="\t", include_header=False)
    rows = peer("bedtools", "closest", "-d", "-a", tmp_path / "a.bed", "-b", tmp_path / "b.bed").splitlines()
    return {(row[3], row[7], int(row[8])) for row in map(str.split, rows)}


def around(features, n, seed):
    """Random places among the features, and the places at and beside some of their ends."""
    random = np.random.default_rng(seed)
    some = features.sample(n, seed=seed, with_replacement=True)
    shifts = [random.integers(-2, 3, n), random.integers(-2, 3, n), random.integers(-50_000, 50_000, n)]
    ends = zip(("start", "end", "start"), shifts, strict=True)
    places = pl.concat(some.select("chrom", pos=(pl.col(side) + shift).clip(1)) for side, shift in ends)
    return places.with_columns(variant_id=pl.format("v{}", pl.int_range(pl.len())))


def test_genes_equal_bedtools(data, peer, tmp_path):
    path = data / "genes/ensembl_genes_GRCh38.tsv.gz"
    table = pl.read_csv(path, separator="\t", infer_schema=False, quote_char=None)
    genes = table.filter(pl.col("chr").str.len_chars() <= 2).select(
        chrom="chr", start=pl.col("start").cast(int) - 1, end=pl.col("end").cast(int), name="ensgene"
    )
    variants = around(genes, 3000, 1)
    ours = snpcore.annotate(variants, path, build="GRCh38").table.select("variant_id", "gene_id", "distance")
    assert sorted(ours.rows()) == sorted(bedtools_closest(peer, tmp_path, variants, genes))


def test_elements_equal_bedtools(data, peer, tmp_path):
    path = data / "regulatory/encode_ccre_GRCh38_chr20_sample.bed.gz"
    elements = pl.read_csv(path, separator="\t", has_header=False)[:, :4]
    elements.columns = ["chrom", "start", "end", "name"]
    variants = around(elements, 2000, 2)
    table = snpcore.annotate(variants, regulatory=path, build="hg38").table
    ours = table.select("variant_id", pl.col("element").str.split(","), "element_distance").explode("element")
    assert set(ours.rows()) == bedtools_closest(peer, tmp_path, variants, elements)
    assert {"dELS", "pELS", "PLS", "CA"} <= set(table["element_class"])


@pytest.mark.parametrize(
    ("chain", "before", "after"),
    [
        ("hg19ToHg38.over", 196659237, 196690107),
        ("hg38ToHg19.over", 196690107, 196659237),
        ("GRCh37_to_GRCh38", 196659237, 196690107),
        ("NCBI36_to_GRCh37", 194925860, 196659237),
    ],
)
@pytest.mark.parametrize("chrom", ["1", "chr1"])
def test_rs1061170_lifts(data, chain, before, after, chrom):
    variant = pl.DataFrame({"variant_id": "rs1061170", "chrom": chrom, "pos": [before]})
    assert snpcore.liftover(variant, data / f"liftover/{chain}.chain.gz").row(0) == (
        "rs1061170",
        chrom,
        after,
    )


def test_hlc_lifts_to_the_eqtl_positions(data):
    bim = pl.read_csv(data / "cohorts/hlc.bim", separator="\t", has_header=False, infer_schema=False)
    hlc = bim.select(variant_id=pl.nth(1), chrom=pl.nth(0), pos=pl.nth(3).cast(int) + 1)
    esi = pl.concat(
        pl.read_csv(data / f"smr/xQTL{n}.esi", separator="\t", has_header=False, infer_schema=False)
        for n in (1, 2)
    ).select(variant_id=pl.nth(1), truth=pl.nth(3).cast(int))
    shared = hlc.join(esi.unique(), on="variant_id")
    lifted = snpcore.liftover(shared, data / "liftover/NCBI35_to_GRCh37.chain.gz")
    assert (lifted["pos"] == lifted["truth"]).sum() == lifted.height == 359
    with pytest.raises(InputError, match="lifts from NCBI36, but the variants are on NCBI35"):
        snpcore.liftover(hlc, data / "liftover/NCBI36_to_GRCh37.chain.gz")


def test_liftover_equals_pyliftover(data):
    chain = data / "liftover/hg19ToHg38.over.chain.gz"
    peer = pytest.importorskip("pyliftover").LiftOver(str(chain))
    random = np.random.default_rng(3)
    places = pl.DataFrame(
        {
            "chrom": random.choice(["chr1", "chr9", "chr10", "chrX"], 20_000),
            "pos": random.integers(1, 150_000_000, 20_000),
        }
    )
    theirs = [peer.convert_coordinate(chrom, pos - 1) for chrom, pos in places.iter_rows()]
    assert any(hits and hits[0][2] == "-" for hits in theirs)
    expected = [(hits[0][0], hits[0][1] + 1) if hits else (None, None) for hits in theirs]
    assert snpcore.liftover(places, chain).rows() == expected


def test_the_other_strand_complements_alleles_and_drops_indels(tmp_path):
    variants = variants_at(101, 131, 126, 102).with_columns(
        a1=pl.Series(["A", "c", "A", "AT"]), a2=pl.lit("G")
    )
    assert snpcore.liftover(variants, write(tmp_path / "x.chain", REVERSED)).drop("variant_id").rows() == [
        ("2", 480, "T", "C"),
        ("2", 445, "g", "C"),
        (None, None, "A", "G"),
        (None, None, "AT", "G"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (REVERSED.replace("\n30\n", "\n"), "line 1: this chain's blocks do not add up"),
        (REVERSED.replace("20 10 15", "20 x 15"), "line 2: a block is"),
        ("chain 1 chr1 1000\n5\n", "line 1: a chain's first line"),
        ("1\t2\t3\n", "not a chain file"),
        ("", "empty"),
    ],
)
def test_a_damaged_chain_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        snpcore.liftover(variants_at(101), write(tmp_path / "x.chain", text))
