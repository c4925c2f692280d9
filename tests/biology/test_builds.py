"""Files on different genome builds are caught."""

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.base.errors import InputError
from snpcore.biology import builds, read_genes
from snpcore.biology.variants import read_loci

from tests.biology.oracles import variants_at, write

CFH_37 = pl.DataFrame({"variant_id": ["rs1061170"], "chrom": "1", "pos": 196659237})


@pytest.mark.parametrize(
    ("text", "build"),
    [
        ("glist-hg19", "GRCh37"),
        ("gencode.v33lift37.gtf", "GRCh37"),
        ("Homo_sapiens.GRCh38.99.gff3", "GRCh38"),
        ("ccre_hg38ToHg19.bed", "GRCh37"),
        ("evidence-based annotation (GRCh38), version 33, mapped to GRCh37", "GRCh37"),
        ("Mus_musculus.GRCm39.gtf", "GRCm39"),
        ("ukb37_hg190.bed", "an unknown build"),
    ],
)
def test_a_name_tells_the_build(text, build):
    assert str(builds.named_in(text, "")) == build


@pytest.mark.parametrize(
    ("name", "build"),
    [("hg18", "NCBI36"), ("hg19", "GRCh37"), ("hg19.smr_strand", "GRCh37"), ("hg38", "GRCh38")],
)
def test_genes_tell_the_build_whatever_the_file_is_called(data, tmp_path, name, build):
    (tmp_path / "glist-mm10.gz").symlink_to(data / f"genes/glist-{name}.gz")
    assert str(read_genes(tmp_path / "glist-mm10.gz").build) == build


def test_a_cohort_tells_its_build_by_ids_or_by_places_alone(data):
    hlc = read_loci(data / "cohorts/hlc.bim")
    assert str(hlc.build) == "NCBI35"
    variants = hlc.table.with_columns(variant_id=pl.lit("."))
    for chain, build in (("NCBI35_to_GRCh37", "GRCh37"), ("GRCh37_to_GRCh38", "GRCh38")):
        variants = snpcore.liftover(variants, data / f"liftover/{chain}.chain.gz")
        assert str(builds.of_places(variants)) == build
    assert not read_loci(data / "cohorts/mouse.bim").build


@pytest.mark.parametrize("length", [1e6, 2e7, 5e7, 1e8, 2.5e8])
def test_made_up_places_are_on_no_build(length):
    random = np.random.default_rng(0)
    chrom, pos = random.integers(1, 23, 50_000).astype(str), random.integers(1, length, 50_000)
    assert not builds.of_places(pl.DataFrame({"chrom": chrom, "pos": pos}))


def test_genes_on_another_build_are_refused_until_a_chain_is_given(data):
    genes, chain = data / "genes/glist-hg38.gz", data / "liftover/hg19ToHg38.over.chain.gz"
    with pytest.raises(
        InputError, match=r"on GRCh38 .* against GRCh37 for the variants \(by the place of rs1061170\)"
    ):
        snpcore.annotate(CFH_37, genes)
    result = snpcore.annotate(CFH_37, genes, chain=chain)
    assert result.table.select("pos", "lifted_pos", "gene").row(0) == (196659237, 196690107, "CFH")
    assert "1\t196690107\trs1061170" in result.vcf
    with pytest.raises(InputError, match="lifts from GRCh38"):
        snpcore.annotate(CFH_37, genes, chain=data / "liftover/hg38ToHg19.over.chain.gz")
    with pytest.raises(InputError, match="--build"):
        snpcore.annotate(CFH_37, genes, build="hg38")


def test_a_chain_lets_each_file_keep_its_build(data):
    genes, elements = data / "genes/glist-hg19.gz", data / "regulatory/encode_ccre_GRCh38_chr20_sample.bed.gz"
    variant = snpcore.liftover(
        variants_at(10_220_000, chrom="20"), data / "liftover/hg38ToHg19.over.chain.gz"
    )
    with pytest.raises(InputError, match=r"on GRCh38 .* against GRCh37"):
        snpcore.annotate(variant, genes, regulatory=elements)
    mixed = snpcore.annotate(
        variant, genes, regulatory=elements, chain=data / "liftover/hg19ToHg38.over.chain.gz"
    )
    on_38 = snpcore.annotate(variants_at(10_220_000, chrom="20"), regulatory=elements)
    assert mixed.table.select("gene", "element").row(0) == ("SNAP25", on_38.table["element"][0])


def test_enrichment_checks_the_tested_variants(data):
    with pytest.raises(InputError, match="against NCBI35"):
        snpcore.enrich(
            ["rs10838585", "rs3094315", "rs2980300", "rs4040617"],
            data / "genesets/ReactomePathways.gmt.gz",
            genes=data / "genes/glist-hg19.gz",
            tested=data / "cohorts/hlc.bim",
        )


def test_a_list_and_its_tested_variants_must_agree(tmp_path):
    with pytest.raises(InputError, match="lie elsewhere in --tested"):
        read_loci(variants_at(500), write(tmp_path / "c.bim", "1 v500 0 90500 A G\n"))


def test_an_unknown_build_is_said_to_be_assumed(tmp_path, caplog):
    genes = write(tmp_path / "glist-hg19", "1 100 200 A\n")
    assert snpcore.annotate(variants_at(150), genes).loci["genes"][0] == "A"
    assert "taken to be GRCh37" in caplog.text
    with pytest.raises(InputError, match="against GRCh38"):
        snpcore.annotate(variants_at(150), genes, build="GRCh38")
