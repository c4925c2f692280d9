"""Gene files, lists of variants, and what `annotate` writes."""

import gzip

import polars as pl
import pytest
import snpcore
from snpcore.base.errors import InputError
from snpcore.biology import read_genes

from tests.biology.oracles import variants_at, write

# ALPHA is on the + strand at 10001-12000 and BETA on the - strand at 30001-32000. Each has exons at
# 1-500 and 1501-2000 from its start, and codes from 301 to 1700.
SPANS = (("ALPHA", 10_000, "+"), ("BETA", 30_000, "-"))
PIECES = (("exon", 1, 500), ("exon", 1501, 2000), ("CDS", 301, 500), ("CDS", 1501, 1700))


def gtf(gene_rows=True):
    rows = (("gene", 1, 2000),) * gene_rows + PIECES
    return "".join(
        f"chr1\t.\t{kind}\t{at + a}\t{at + b}\t.\t{strand}\t.\t"
        f'gene_id "{name}.1"; transcript_id "t{name}"; gene_name "{name}";\n'
        for name, at, strand in SPANS
        for kind, a, b in rows
    )


def gff3():
    lines = ["##gff-version 3\n"]
    for name, at, strand in SPANS:
        rows = [
            ("gene", 1, 2000, f"ID=gene:{name};Name={name}"),
            ("mRNA", 1, 2000, f"ID=t{name};Parent=gene:{name}"),
        ]
        for kind, a, b, attributes in rows + [(*piece, f"Parent=t{name}") for piece in PIECES]:
            lines.append(f"NC_000001.11\t.\t{kind}\t{at + a}\t{at + b}\t.\t{strand}\t.\t{attributes}\n")
    return "".join(lines) + "##FASTA\n>1\nACGT\n"


BED12 = "".join(
    f"chr1\t{at}\t{at + 2000}\t{name}\t0\t{strand}\t{at + 300}\t{at + 1700}\t0\t2\t500,500,\t0,1500,\n"
    for name, at, strand in SPANS
)
STRUCTURED = {"g.gtf": gtf(), "exons.gtf": gtf(gene_rows=False), "g.gff3": gff3(), "g.bed": BED12}
PLAIN = {
    "glist-test": "1 10001 12000 ALPHA\n1 30001 32000 BETA\n",
    "strands.txt": "1\t10001\t11500\tALPHA\t+\n1\t11000\t12000\tALPHA\t+\n1\t30001\t32000\tBETA\t-\n",
    "four.bed": "track name=genes\n1\t10000\t12000\tALPHA\n1\t30000\t32000\tBETA\n",
    "bed.txt": "chr1\t10000\t12000\tALPHA\nchr1\t30000\t32000\tBETA\n",
    "ucsc.txt": "#name\tchrom\ttxStart\ttxEnd\tname2\n"
    "NM_1\tchr1\t10000\t12000\tALPHA\nNM_2\tchr1\t30000\t32000\tBETA\n",
    "mart.csv": "Gene stable ID,Gene name,Chromosome/scaffold name,Gene start (bp),Gene end (bp),Strand\r\n"
    "ENSG1,ALPHA,1,10001,12000,1\r\nENSG2,BETA,1,30001,32000,-1\r\n",
}


@pytest.fixture
def genes(tmp_path):
    return write(tmp_path / "genes.gtf", gtf())


@pytest.mark.parametrize("name", [*STRUCTURED, *PLAIN])
def test_every_format_gives_the_same_genes(tmp_path, name):
    path = write(tmp_path / name, {**STRUCTURED, **PLAIN}[name])
    table = snpcore.annotate(variants_at(10_000, 10_001, 12_000, 12_001, 29_000), path).table
    assert table.select("gene", "distance").rows() == [
        ("ALPHA", 1),
        ("ALPHA", 0),
        ("ALPHA", 0),
        ("ALPHA", 1),
        ("BETA", 1001),
    ]


@pytest.mark.parametrize("name", STRUCTURED)
def test_where_in_the_gene(tmp_path, name):
    expected = {
        5000: "intergenic",
        5001: "upstream",
        10_300: "5' UTR",
        10_301: "coding",
        10_302: "coding",
        10_502: "splice site",
        10_503: "intron",
        11_499: "splice site",
        11_700: "coding",
        11_701: "3' UTR",
        12_001: "downstream",
        30_000: "downstream",
        30_300: "3' UTR",
        31_701: "5' UTR",
        32_001: "upstream",
    }
    table = snpcore.annotate(variants_at(*expected), write(tmp_path / name, STRUCTURED[name])).table
    assert dict(table.select("pos", "region").rows()) == expected


def test_regions_agree_with_the_files_own_features(data):
    path = data / "genes/Homo_sapiens.GRCh38.99.ensembl.chr22.gff3.gz"
    with gzip.open(path, "rt") as file:
        rows = [line.split("\t") for line in file if not line.startswith("#")]
    allowed = {"CDS": 2, "five_prime_UTR": 3, "three_prime_UTR": 4}
    order = ["splice site", "coding", "5' UTR", "3' UTR"]
    for kind, depth in allowed.items():
        places = sorted({(int(row[3]) + int(row[4])) // 2 for row in rows if row[2] == kind})
        table = snpcore.annotate(variants_at(*places, chrom="22"), path, build="38").table
        regions = table.group_by("pos").agg("region")["region"].to_list()
        assert all(set(own) & set(order[:depth]) for own in regions)
        assert sum(order[depth - 1] in own for own in regions) > 0.5 * len(places)


@pytest.mark.parametrize(
    ("name", "n_genes", "coding", "build"),
    [
        ("gencode.v33lift37.basic.annotation.chr22.gtf.gz", 1391, 446, "GRCh37"),
        ("gencode.v33.basic.annotation.chr22.gtf.gz", 1388, 443, "GRCh38"),
        ("Homo_sapiens.GRCh38.99.ensembl.chr22.gff3.gz", 1388, 443, "GRCh38"),
        ("ensembl_genes_GRCh37.tsv.gz", 63_677, 22_810, "GRCh37"),
    ],
)
def test_real_gene_files(data, tmp_path, name, n_genes, coding, build):
    nameless = tmp_path / "genes.gz"
    nameless.symlink_to(data / "genes" / name)
    genes = read_genes(nameless)
    assert (genes.table.height, genes.coding().height, str(genes.build)) == (n_genes, coding, build)


def test_the_nearest_coding_gene_stands_beside_a_noncoding_one():
    genes = {
        "symbol": ["LNC", "COD"],
        "chr": ["1", "1"],
        "start": [100, 900],
        "end": [200, 950],
        "biotype": ["lncRNA", "protein_coding"],
    }
    result = snpcore.annotate(variants_at(150), genes)
    assert result.table.select("gene", "coding_gene", "coding_distance").row(0) == ("LNC", "COD", 750)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.bim", "1\ta\t0\t10400\tA\tG\n1\tb\t0\t31000\tC\tT\n"),
        ("a.map", "1 a 0 10400\n1 b 0 31000\n"),
        (
            "a.vcf",
            "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\nchr1\t10400\t.\tG\tA\t.\t.\t.\nchr1\t31000\tb\tT\tC\t.\t.\t.\n",
        ),
        ("a.csv", "Top hits\n\nSNP;CHR;BP;P\na;1;10400;1e-9\nb;1;31000;1e-8\n"),
        ("a.bed", "chr1\t10399\t10400\ta\nchr1\t30999\t31000\tb\n"),
        ("pandas.csv", "chr,pos\n1.0,10400.0\n1.0,31000.0\n"),
        ("places.txt", "1 10400\n1 31000\n"),
        ("named.txt", "a\t1\t10400\nb\t1\t31000\n"),
        ("ids.txt", "chr1:10400:G:A\nchr1_31000_T_C_b38\n"),
    ],
)
def test_lists_of_variants(tmp_path, genes, name, text):
    loci = snpcore.annotate(write(tmp_path / name, text), genes).loci
    assert loci.select("pos", "genes").rows() == [(10_400, "ALPHA"), (31_000, "BETA")]


def test_bare_ids_take_their_places_from_the_tested_variants(tmp_path, genes, caplog):
    bim = write(
        tmp_path / "c.bim", "1 rs11 0 10400 A G\n1 rs22 0 31000 C T\n1 rs33 0 5 C T\n1 rs33 0 9 C T\n"
    )
    loci = snpcore.annotate(["rs22", "rs99", "rs11"], genes, tested=tmp_path / "c").loci
    assert loci["genes"].to_list() == ["BETA", None, "ALPHA"]
    assert "rs99" in caplog.text
    with pytest.raises(InputError, match="--tested"):
        snpcore.annotate(["rs22"], genes)
    with pytest.raises(InputError, match="'rs33' names several places"):
        snpcore.annotate(["rs33"], genes, tested=bim)


def results_folder(path, loci):
    path.mkdir()
    write(
        path / "loci.tsv", "variant_id\tchrom\tpos\teffect_allele\tother_allele\tweight\tp\tproxies\n" + loci
    )
    rows = [
        "a\t1\t10400\tA\tG\tkept\t",
        "far\t1\t31000\tC\tT\tduplicate\ta",
        "lost\t0\t0\tC\tT\tduplicate\ta",
    ]
    header = "variant_id\tchrom\tpos\teffect_allele\tother_allele\tfate\ttag_id"
    (path / "variants.tsv.gz").write_bytes(gzip.compress("\n".join([header, *rows]).encode()))
    return path


def test_a_results_folder_with_its_proxies(tmp_path, genes, cli, peer):
    folder = results_folder(tmp_path / "results", "a\t1\t10400\tG\tA\t0.3\t1e-9\tfar,lost\n")
    status, out, _ = cli("annotate", folder, "--genes", genes, "--out", folder)
    assert (status, out.splitlines()[0]) == (0, "1 locus; 1 inside a gene, and 2 genes in all.")
    table = pl.read_csv(folder / "annotation.tsv", separator="\t")
    assert table.select("variant_id", "lead_id", "role", "gene").rows() == [
        ("a", "a", "lead", "ALPHA"),
        ("far", "a", "proxy", "BETA"),
        ("lost", "a", "proxy", None),
    ]
    assert pl.read_csv(folder / "locus_genes.tsv", separator="\t")["genes"].to_list() == ["ALPHA,BETA"]
    records = peer("bcftools", "view", "-H", folder / "loci.vcf").splitlines()
    assert [record.split("\t")[:5] for record in records] == [
        ["1", "10400", "a", "G", "A"],
        ["1", "31000", "far", "T", "C"],
    ]


def test_no_loci_is_a_result(tmp_path, genes, cli):
    folder = results_folder(tmp_path / "results", "")
    assert cli("annotate", folder, "--genes", genes, "--out", tmp_path / "out")[0] == 0
    assert (tmp_path / "out/annotation.tsv").read_text().count("\n") == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.gtf", gtf() + "chr1\t.\texon\t5", "line 11: a row needs nine"),
        ("g.bed", "1\t50\t20\tA\n", "line 1: '20' in column column_3"),
        ("g.bed", "1\t5\t20\n", "the genes have no names"),
        ("g.txt", "ALPHA\nBETA\n", "need a chromosome, a start and an end"),
        ("g.txt", "scaffold_9 5 20 A\n", "include none of the variants'"),
        ("g.txt", "\n", "empty"),
    ],
)
def test_a_bad_gene_file_is_named_and_nothing_is_written(tmp_path, cli, name, text, message):
    hits = write(tmp_path / "hits.txt", "1:100\n")
    status, _, error = cli(
        "annotate", hits, "--genes", write(tmp_path / name, text), "--out", tmp_path / "out"
    )
    assert status == 1
    assert message in error
    assert not (tmp_path / "out").exists()
