import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore import InputError
from snpcore.jobs.fusion.known import match_known
from snpcore.options.fusion import Prior

# rs100 is not on the chip. rs101 lies nearest, rs102 is the better tag, and rs103 is perfect but too far.
PLACES = {
    "rs100": ("1", 50_000),
    "rs101": ("1", 50_400),
    "rs102": ("1", 47_000),
    "rs103": ("1", 53_001),
    "rs200": ("2", 50_000),
    "rs201": ("2", 51_000),
    "rs300": ("3", 10_000),
    "rs301": ("3", 22_500),
    "rs302": ("3", 30_000),
}
PANEL_VARIANTS = pl.DataFrame(
    [(chrom, pos, name, "A", "G") for name, (chrom, pos) in PLACES.items()],
    ["chrom", "pos", "variant_id", "a1", "a2"],
    orient="row",
)
CHIP = PANEL_VARIANTS.filter(~pl.col("variant_id").is_in(["rs100", "rs200"]))
GENES = pl.DataFrame(
    {
        "symbol": ["GJD2", "PAX6"],
        "entrez": [57369, 5080],
        "chrom": "3",
        "start": [9000, 90_000],
        "end": [20_000, 95_000],
    }
)


@pytest.fixture(scope="module")
def calls():
    calls = np.random.default_rng(0).binomial(2, 0.4, (400, len(PLACES)))
    for column, differing in ((1, 50), (2, 15), (3, 0)):
        calls[differing:, column] = calls[differing:, 0]
    return calls


def matched(known, variants=CHIP, **options):
    rows, table = match_known(Prior(known=known, **options), variants)
    assert set(variants["variant_id"][rows]) == set(table["variant_id"].drop_nulls())
    return table


def ids(known, **options):
    return matched(known, **options)["variant_id"].drop_nulls().to_list()


def test_ids_positions_ranges_and_genes_mix_in_one_list(tmp_path):
    items = ["RS101", "chr2:51000", "3:29000-31000", "gjd2", "PAX6", "rs999", "MYP2"]
    (tmp_path / "known.txt").write_text("\n".join(items))
    for known in (items, tmp_path / "known.txt"):
        assert matched(known, genes=GENES).select("known", "fate", "variant_id").rows() == [
            ("RS101", "genotyped", "rs101"),
            ("chr2:51000", "genotyped", "rs201"),
            ("3:29000-31000", "in the range", "rs302"),
            ("gjd2", "in the gene", "rs300"),
            ("gjd2", "in the gene", "rs301"),
            ("PAX6", "no genotyped variant in the gene", None),
            ("rs999", "not genotyped", None),
            ("MYP2", "not genotyped", None),
        ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "rs300, rs301\n"),
        ("a.csv", "Myopia SNPs\n\nSNP;Gene;P\nrs300;X;0,1\nrs301;Y;0,2\n"),
        ("a.tsv", "CHR\tBP\nchr3\t10000\nchr3\t22500\n"),
        ("a.txt", "3 10000\n3 22500\n"),
        ("a.bed", "chr3\t9999\t29999\n"),
        ("a.tsv", "chrom\tstart\tend\n3\t10000\t22500\n"),
        ("a.tsv", "Gene symbol\tSource\nGJD2\tlinkage\n"),
        ("a.txt", "57369\n"),
    ],
)
def test_lists_as_people_write_them(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert ids(tmp_path / name, genes=GENES) == ["rs300", "rs301"]


OMIM_SEARCH = (
    "Gene Map Search - 'myopia'\nDownloaded: today\n\n"
    "Cytogenetic location\tGene/Locus\tGene/Locus MIM number\tApproved Symbol\tPhenotype\n"
    "15q14\tCX36, GJA9\t607058\tGJD2\tMyopia, high\n18p11.31\tMYP2, MYP\t160700\t\tMyopia 2\n"
    "\nPhenotype Mapping Key\n1 - The disorder is placed on the map\n"
)
OMIM_GENEMAP = (
    "# Generated: today\n# Chromosome\tGenomic Position Start\tGenomic Position End\t"
    "Gene/Locus And Other Related Symbols\tApproved Gene Symbol\tPhenotypes\n"
    "chr15\t1\t2\tGJD2, CX36\tGJD2\t{Myopia}, 1 (3)\nchr18\t3\t4\tMYP2\t\tMyopia 2 (2)\n"
    "chr11\t5\t6\tPAX6, AN\tPAX6\tAniridia, 106210 (3)\n#\n# Phenotypes:\n"
)


@pytest.mark.parametrize(("text", "traits"), [(OMIM_SEARCH, []), (OMIM_GENEMAP, ["myopia"])])
def test_omim_gene_maps(tmp_path, text, traits):
    (tmp_path / "omim.txt").write_text(text)
    table = matched(tmp_path / "omim.txt", genes=GENES, trait=traits)
    assert table.select("known", "variant_id").rows() == [
        ("GJD2", "rs300"),
        ("GJD2", "rs301"),
        ("MYP2", None),
    ]


def catalog(shift=0):
    rows = [
        ("Myopia (pathological)", "myopia", "rs101", "1", 50_400 + shift),
        ("Myopia (pathological)", "myopia", "rs888", "3", 30_000),
        ("Refraction", "pathological myopia", "rs300 x rs301", "", None),
        ("Pathological pseudomyopia", "spasm", "rs201", "2", 51_000 + shift),
        *((f"Trait {k}", "other", "rs103", "1", 53_001 + shift) for k in range(40)),
    ]
    return pl.DataFrame(rows, ["DISEASE/TRAIT", "MAPPED_TRAIT", "SNPS", "CHR_ID", "CHR_POS"], orient="row")


def test_a_catalog_gives_the_variants_of_a_trait():
    assert ids(catalog(), trait=["pathological MYOPIA"]) == ["rs101", "rs302", "rs300", "rs301"]
    with pytest.raises(InputError, match="43 traits; choose with --trait"):
        ids(catalog())
    with pytest.raises(InputError, match=r"no trait has the words 'myopias'.*Myopia \(pathological\)"):
        ids(catalog(), trait=["myopias"])
    with pytest.raises(InputError, match="no trait column"):
        ids(["rs101"], trait=["myopia"])


def test_positions_on_another_build_are_not_trusted():
    assert ids(catalog(shift=700), trait=["myopia"]) == ["rs101", "rs300", "rs301"]


def test_an_untyped_variant_is_replaced_by_its_best_tag_within_3_kb(calls):
    panel = snpcore.read(calls, variants=PANEL_VARIANTS)
    table = matched(["rs100", "rs200", "rs999", "rs300"], reference=panel)
    assert table.select("fate", "variant_id").rows() == [
        ("tagged", "rs102"),
        ("not genotyped, and no tag", None),
        ("not genotyped, nor in the reference", None),
        ("genotyped", "rs300"),
    ]
    assert table["r2"][0] == pytest.approx(np.corrcoef(calls[:, 0], calls[:, 2])[0, 1] ** 2)
    assert ids(["1:50000"], reference=panel) == ["rs102"]
    assert ids(["rs100"], reference=panel, tag_kb=2, tag_r2=0.7) == ["rs101"]
    assert ids(["rs100"], reference=panel, tag_kb=4) == ["rs103"]
    assert ids(["rs100", "rs300"], reference=panel, tag_r2=0.99) == ["rs300"]


def test_a_panel_bridges_other_ids_and_other_builds(calls):
    panel = snpcore.read(calls, variants=PANEL_VARIANTS)
    renamed = CHIP.with_columns(variant_id="chip_" + pl.col("variant_id"))
    table = matched(["rs100", "rs300"], renamed, reference=panel)
    assert table.select("fate", "variant_id").rows() == [
        ("tagged", "chip_rs102"),
        ("genotyped", "chip_rs300"),
    ]
    assert ids(["rs100"], variants=CHIP.with_columns(pl.col("pos") + 12_345), reference=panel) == ["rs102"]


def test_knowledge_that_matches_nothing_says_what_to_do(tmp_path):
    with pytest.raises(InputError, match=r"'GJD2'.*'rs101'.*genes need --genes"):
        ids(["GJD2"])
    with pytest.raises(InputError, match=r"knwon\.txt: no such file"):
        ids(str(tmp_path / "knwon.txt"))
    with pytest.raises(InputError, match="lists nothing"):
        ids([])


@pytest.mark.parametrize(
    "name", ["gwas_catalog_v1.0.1_2015-06-08.tsv.gz", "gwas_catalog_2020-03-08_5col.tsv.gz"]
)
def test_the_real_catalog_against_a_real_chip(data, name):
    path, chip = data / "gwas_catalog" / name, snpcore.read(data / "cohorts" / "hlc.bed").variants
    rows = pl.read_csv(path, separator="\t", infer_schema=False, quote_char=None, encoding="utf8-lossy")
    trait, snp = ("DISEASE/TRAIT", "SNPS") if "SNPS" in rows else ("DISEASE.TRAIT", "SNP")
    expected = set(rows.filter(pl.col(trait).str.contains(r"(?i)\bmyopia"))[snp]) & set(chip["variant_id"])
    found = set(ids(path, variants=chip, trait=["myopia"]))
    assert len(expected) >= 20 and expected <= found and len(found) < 1.3 * len(expected)


def test_real_tags_are_plinks(data, peer, tmp_path):
    path = data / "cohorts" / "eur_shapeit.vcf.gz"
    panel = snpcore.read(path)
    panel = panel.take(np.flatnonzero(panel.variants["pos"].is_unique().to_numpy())[:3000])
    snpcore.io.write_plink(panel, tmp_path / "panel")
    limits = ["--ld-window", 99999, "--ld-window-kb", 3, "--ld-window-r2", 0.8]
    peer("plink1.9", "--bfile", tmp_path / "panel", "--r2", *limits, "--out", tmp_path / "pairs")
    chip, untyped = panel.variants.gather_every(2), panel.variants.gather_every(2, 1)["variant_id"].to_list()
    typed, best = set(chip["variant_id"]), {}
    for words in map(str.split, (tmp_path / "pairs.ld").read_text().splitlines()[1:]):
        for target, tag in ((words[2], words[5]), (words[5], words[2])):
            if tag in typed and target not in typed:
                best[target] = max(best.get(target, 0), float(words[6]))
    tagged = matched(untyped, chip, reference=panel).filter(fate="tagged")
    assert len(best) > 100 and dict(tagged.select("known", "r2").rows()) == pytest.approx(best, abs=1e-5)
