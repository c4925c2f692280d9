"""Known traits, VEP and RegulomeDB."""

import polars as pl
import pytest
import snpcore
from snpcore.base.errors import InputError

from tests.biology.oracles import write

VARIANTS = pl.DataFrame(
    {
        "variant_id": ["rs10", "rs20", "mine"],
        "chrom": "1",
        "pos": [100, 200, 300],
        "a1": ["A", "C", "T"],
        "a2": ["G", "T", "G"],
    }
)
GENES = {"symbol": ["ALPHA"], "chrom": ["1"], "start": [50], "end": [250]}
CATALOG = (
    "PUBMEDID\tDISEASE/TRAIT\tCHR_ID\tCHR_POS\tSNPS\tP-VALUE\n"
    "1\tHeight\t1\t100\trs10\t2E-9\n"
    "1\tHeight\t1\t100\trs10\t2E-9\n"
    "2\tAMD\t1\t100\trs10\t1E-540\n"
    "3\tMyopia\t1;1\t7;200\trs7; rs20\t1E-8\n"
    "4\tGout\t1\t300\trs30\t1E-8\n"
    "5\tAcne\t1\t1200\trs40\t1E-8\n"
)
VEP_HEAD = "#Uploaded_variation\tLocation\tAllele\tGene\tConsequence"
VEP = {
    "default": f"## assembly version GRCh38.p14\n{VEP_HEAD}\tExtra\n"
    "rs10\t1:100\tA\tENSG1\tintron_variant\tIMPACT=MODIFIER;SYMBOL=OTHER\n"
    "rs10\t1:100\tA\tENSG2\tsplice_region_variant,missense_variant\tIMPACT=MODERATE;SYMBOL=ALPHA;SIFT=deleterious(0.05);CADD_PHRED=24.1\n"
    "rs10\t1:100\tC\tENSG2\tstop_gained\tIMPACT=HIGH;SYMBOL=ALPHA\n"
    "1_300_G/T\t1:300\tT\t-\tintergenic_variant\tIMPACT=MODIFIER\n",
    "tab": f"## assembly version GRCh38.p14\n{VEP_HEAD}\tIMPACT\tSYMBOL\tSIFT\tCADD_PHRED\n"
    "rs10\t1:100\tA\tENSG2\tmissense_variant\tMODERATE\tALPHA\t0.4\t24.1\n"
    "rs10\t1:100\tA\tENSG2\tmissense_variant\tMODERATE\tALPHA\t0.05\t24.1\n"
    "mine\t1:300\tT\t-\tintergenic_variant\tMODIFIER\t-\t-\t-\n",
    "vcf": '##fileformat=VCFv4.2\n##VEP="v115" assembly="GRCh38.p14"\n##INFO=<ID=CSQ,Number=.,Type=String,'
    'Description="Consequence annotations from Ensembl VEP. '
    'Format: Allele|Consequence|IMPACT|SYMBOL|SIFT|CADD_PHRED">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    "1\t100\trs10\tG\tA\t.\t.\tPR;CSQ=A|intron_variant|MODIFIER|OTHER||,A|splice_region_variant&missense_variant|MODERATE|ALPHA|deleterious(0.05)|24.1\n"
    "chr1\t300\t.\tG\tT\t.\t.\tCSQ=T|intergenic_variant|MODIFIER|||\n",
}


def test_the_catalog_is_matched_by_id_and_by_position(tmp_path):
    catalog = write(tmp_path / "catalog.tsv", CATALOG)
    result = snpcore.annotate(VARIANTS, traits=catalog)
    assert result.table["traits"].to_list() == ["AMD; Height", "Myopia", "Gout"]
    assert result.traits.select("matched_by", "p").rows() == [
        ("id", "1E-540"),
        ("id", "2E-9"),
        ("id", "1E-8"),
        ("position", "1E-8"),
    ]
    near = snpcore.annotate(VARIANTS, traits=catalog, trait_window_kb=0.9).traits
    assert near.filter(trait="Acne").select("variant_id", "distance").rows() == [("mine", 900)]


def test_a_catalog_on_another_build_is_never_matched_by_position(tmp_path, caplog):
    catalog = write(tmp_path / "catalog.tsv", CATALOG)
    elsewhere = VARIANTS.with_columns(pos=pl.Series([5100, 5200, 300]))
    assert snpcore.annotate(elsewhere, traits=catalog).table["traits"].to_list() == [
        "AMD; Height",
        "Myopia",
        None,
    ]
    assert "only rsIDs are matched" in caplog.text
    with pytest.raises(InputError, match="cannot be matched by position"):
        snpcore.annotate(elsewhere.tail(1), traits=catalog, build="hg19")
    with pytest.raises(InputError, match="by the places of their rsIDs"):
        snpcore.annotate(elsewhere, write(tmp_path / "glist-hg38", "1 5 9 A\n"), traits=catalog)


def test_disgenet_variants_and_genes(tmp_path):
    variants = write(
        tmp_path / "v.tsv", "snpId\tchromosome\tposition\tdiseaseName\tscore\nrs20\t1\t200\tAlopecia\t0.7\n"
    )
    genes = write(
        tmp_path / "g.tsv",
        "geneId\tgeneSymbol\tdiseaseName\tscore\n1\tALPHA\tGout\t0.1\n1\tALPHA\tMyopia\t0.9\n",
    )
    table = snpcore.annotate(VARIANTS, GENES, traits=[variants, genes]).table
    assert table.select("traits", "gene_diseases").row(1) == ("Alopecia", "Myopia; Gout")


@pytest.mark.parametrize("catalog", ["v1.0.1_2015-06-08", "2020-03-08_5col"])
def test_cfh_is_known_for_macular_degeneration(data, catalog):
    variant = pl.DataFrame({"variant_id": ["rs1061170"], "chrom": "1", "pos": 196690107})
    files = [data / f"gwas_catalog/gwas_catalog_{catalog}.tsv.gz", *data.glob("disease_genes/disgenet*")]
    result = snpcore.annotate(variant, data / "genes/glist-hg38.gz", traits=files)
    assert "macular degeneration" in result.table["traits"][0]
    assert "Macular Degeneration" in result.table["gene_diseases"][0]
    assert not result.traits.is_duplicated().any()


@pytest.mark.parametrize("form", VEP)
def test_vep_gives_the_worst_of_the_variants_own_allele(tmp_path, form):
    result = snpcore.annotate(VARIANTS, GENES, vep=write(tmp_path / "vep.txt", VEP[form]))
    columns = ["consequence", "impact", "consequence_gene", "sift", "cadd_phred", "deleterious", "flagged_by"]
    assert result.table.select(columns).rows() == [
        ("missense_variant", "MODERATE", "ALPHA", 0.05, 24.1, True, "SIFT,CADD"),
        (None,) * 7,
        ("intergenic_variant", "MODIFIER", None, None, None, None, None),
    ]
    assert "missense" in snpcore.plots.consequences(result).svg
    assert "predicted to be harmful" in result.page().html()


# REF, ALT, VEP's place and allele, and the consequence, of six variants that a VCF puts at 2:700.
ONE_PLACE = [
    ("C", "T", "700", "T", "intron_variant"),
    ("C", "A", "700", "A", "stop_gained"),
    ("C", "CT", "700-701", "T", "frameshift_variant"),
    ("CG", "C", "701", "-", "stop_lost"),
    ("CGAA", "C", "701-703", "-", "inframe_deletion"),
    ("CG", "TA", "700-701", "TA", "missense_variant"),
]


@pytest.mark.parametrize("form", ["vcf", "joined", "text"])
@pytest.mark.parametrize("swap", [False, True])
def test_variants_at_one_place_keep_their_own_consequences(tmp_path, form, swap):
    head = '##INFO=<ID=CSQ,Description="VEP. Format: Allele|Consequence">\n#CHROM\tPOS\tID\tREF\tALT\n'
    rows = [f"2\t700\t.\t{r}\t{a}\t.\t.\tCSQ={allele}|{what}" for r, a, _, allele, what in ONE_PLACE]
    if form == "joined":
        rows[0] = "2\t700\t.\tC\tT,CT\t.\t.\tCSQ=T|intron_variant,CT|frameshift_variant"
        rows[2:5] = ["2\t700\t.\tCGAA\tCAA,C\t.\t.\tCSQ=AA|stop_lost,-|inframe_deletion"]
    if form == "text":
        head, rows = (
            VEP_HEAD + "\n",
            [f"x\t2:{at}\t{allele}\t-\t{what}" for *_, at, allele, what in ONE_PLACE],
        )
    ref, alt, _, _, expected = zip(*ONE_PLACE, strict=True)
    variants = pl.DataFrame({"a1": ref if swap else alt, "a2": alt if swap else ref}).with_columns(
        variant_id=pl.format("v{}", pl.int_range(6)), chrom=pl.lit("2"), pos=pl.lit(700, pl.Int64)
    )
    vep = write(tmp_path / "vep.txt", head + "\n".join(rows))
    assert tuple(snpcore.annotate(variants, vep=vep).table["consequence"]) == expected
    assert snpcore.annotate(["2:700"], vep=vep).table["consequence"].to_list() == ["stop_gained"]


@pytest.mark.parametrize("form", VEP)
def test_vep_on_another_build_is_refused(tmp_path, form):
    vep = write(tmp_path / "vep.txt", VEP[form])
    with pytest.raises(InputError, match=r"on GRCh38 \(by its header\)"):
        snpcore.annotate(VARIANTS, vep=vep, build="GRCh37")
    with pytest.raises(InputError, match="another build"):
        snpcore.annotate(VARIANTS.with_columns(pl.col("pos") + 5000), vep=vep)


def test_what_is_not_vep_output_is_refused(tmp_path):
    with pytest.raises(InputError, match="not VEP output"):
        snpcore.annotate(VARIANTS, vep=write(tmp_path / "vep.txt", CATALOG))
    with pytest.raises(InputError, match="line 6: a row needs"):
        snpcore.annotate(VARIANTS, vep=write(tmp_path / "vep.txt", VEP["default"][:-25]))


def test_regulomedb_counts_from_zero(tmp_path):
    text = "chrom\tstart\tend\trsid\tranking\tprobability_score\n"
    text += "chr1\t99\t100\trs10\t1f\t0.55\nchr1\t299\t300\trs30\t7\t0.1\n"
    path = write(tmp_path / "regulome.tsv", text)
    table = snpcore.annotate(VARIANTS, regulomedb=path).table
    assert table.select("regulomedb_rank", "regulomedb_score").rows() == [
        ("1f", 0.55),
        (None, None),
        ("7", 0.1),
    ]
    with pytest.raises(InputError, match="another build"):
        snpcore.annotate(VARIANTS.with_columns(pl.col("pos") + 200), regulomedb=path)
