"""Enrichment of a list of genes."""

import numpy as np
import polars as pl
import pytest
import snpcore
from scipy import stats
from snpcore.base.errors import InputError
from snpcore.biology import read_gene_list
from snpcore.biology.null_models import hypergeometric_tail

from tests.biology.oracles import read_gmt, write

GENES = [f"G{index}" for index in range(400)]
SETS = {f"set{index}": GENES[15 * index : 15 * index + 12 + index] for index in range(20)}
QUERY = [*GENES[:8], *GENES[100:103], *GENES[390:]]


@pytest.fixture(scope="module")
def amd(data):
    return read_gene_list(data / "disease_genes/amd_iamdgc_34_loci.tsv")


@pytest.mark.parametrize(("total", "drawn"), [(1, 1), (30, 25), (500, 40), (49_000, 266), (20_000, 6000)])
def test_the_tail_equals_scipys(total, drawn):
    random = np.random.default_rng(total)
    size = random.integers(0, min(total, 500) + 1, 300)
    k = random.integers(0, np.minimum(size, drawn) + 1)
    expected = stats.hypergeom.sf(k - 1, total, size, drawn)
    np.testing.assert_allclose(hypergeometric_tail(k, size, drawn, total), expected, rtol=1e-9, atol=1e-300)


@pytest.mark.parametrize("case", ["annotated", "number", "list", "whole list"])
def test_each_background(case):
    annotated, listed = set().union(*SETS.values()), set(GENES[2:200] + GENES[380:])
    options, universe = {
        "annotated": ({}, annotated),
        "number": ({"background": "21,500"}, set(GENES)),
        "list": ({"background": sorted(listed)}, annotated & listed),
        "whole list": ({"background": sorted(listed), "keep_unannotated": True}, listed),
    }[case]
    total, drawn = 21_500 if case == "number" else len(universe), set(QUERY) & universe
    table = snpcore.enrich(QUERY, SETS, **options).table
    sets = {name: set(genes) & universe for name, genes in SETS.items()}
    assert set(table["set_id"]) == {
        name for name, genes in sets.items() if genes & drawn and len(genes) >= 10
    }
    for row in table.iter_rows(named=True):
        own = sets[row["set_id"]]
        assert (row["size"], row["genes"]) == (len(own), ",".join(sorted(own & drawn)))
        assert row["p"] == pytest.approx(
            stats.hypergeom.sf(len(own & drawn) - 1, total, len(own), len(drawn)), rel=1e-9
        )
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))


@pytest.mark.parametrize("background", [None, 21_500])
def test_p_and_q_equal_gseapys(data, amd, background):
    gseapy = pytest.importorskip("gseapy")
    path = data / "genesets/go_bp_propagated_5to500.gmt.gz"
    sets = {name: sorted(genes) for name, genes in read_gmt(path).items()}
    theirs = gseapy.enrich(amd, sets, background=background, outdir=None).results.set_index("Term")
    ours = snpcore.enrich(amd, path, background=background, min_size=1).table
    assert set(ours["set_id"]) == set(theirs.index)
    for column, name in (("p", "P-value"), ("q", "Adjusted P-value")):
        np.testing.assert_allclose(ours[column], theirs.loc[ours["set_id"].to_list(), name], rtol=1e-9)


def test_the_amd_genes_give_complement_activation(data, amd):
    folder = data / "genesets"
    result = snpcore.enrich(amd, folder / "go_direct_annotations.tsv.gz", go=folder / "go_2022-07-01.obo.gz")
    row = result.significant.filter(set_id="GO:0006956").row(0, named=True)
    assert (row["name"], row["genes"], row["collection"]) == (
        "complement activation",
        "C3,C9,CFB,CFH,CFI",
        "GO-BP",
    )
    for _, rows in result.table.group_by("collection"):
        np.testing.assert_allclose(rows["q"], stats.false_discovery_control(rows["p"]))
    assert result.network.by_function


def test_symbols_entrez_and_ensembl_ids_give_one_result(data):
    sets, ids = (
        data / "genesets/wikipathways-20201010-gmt-Homo_sapiens.gmt.gz",
        data / "genes/gene_ids_aliases.tsv.gz",
    )
    lists = (
        ["CFH", "c3", "CFI"],
        ["3075", "718", "3426"],
        ["ENSG00000000971.15", "ENSG00000125730", "3426", "CFI"],
    )
    first, *others = (snpcore.enrich(genes, sets, ids=ids).table for genes in lists)
    assert first["genes"][0] == "C3,CFH,CFI"
    assert all(other.equals(first) for other in others)
    with pytest.raises(InputError, match=r"Entrez ids .* symbols .*--ids"):
        snpcore.enrich(lists[0], sets)


def test_the_protein_coding_filter():
    biotypes = ["lncRNA" if index % 4 == 0 else "protein_coding" for index in range(400)]
    genes = {"symbol": GENES, "chrom": ["1"] * 400, "start": [1] * 400, "end": [2] * 400, "biotype": biotypes}
    result = snpcore.enrich(QUERY, SETS, genes=genes, protein_coding=True, background=21_500)
    assert result.collections["query"][0] == sum(int(gene[1:]) % 4 > 0 for gene in QUERY)
    assert result.table["genes"][0] == "G1,G2,G3,G5,G6,G7"
    with pytest.raises(InputError, match="biotype"):
        snpcore.enrich(QUERY, SETS, protein_coding=True)


def test_the_papers_overlap_with_disease_genes(tmp_path, cli):
    ours = write(tmp_path / "ours.txt", "\n".join(f"G{n}" for n in range(266)))
    rows = [f"G{n}\tRegular astigmatism" for n in range(261, 442)] + ["G1\tGout"]
    table = write(tmp_path / "diseases.tsv", "geneSymbol\tdiseaseName\n" + "\n".join(rows))
    command = ["enrich", ours, "--disease-genes", table, "--background", 49_000, "--out", tmp_path / "out"]
    assert "choose with --disease" in cli(*command)[2]
    assert cli(*command, "--disease", "Astigmatism")[0] == 0
    row = pl.read_csv(tmp_path / "out/disease_overlap.tsv", separator="\t").row(0, named=True)
    expected = stats.fisher_exact([[5, 261], [176, 49_000 - 442]], alternative="greater")
    assert (row["odds_ratio"], row["p"]) == pytest.approx(expected, rel=1e-9)
    assert round(row["p"], 5) == 0.00320


def test_the_command_writes_its_tables(tmp_path, cli):
    sets = {**SETS, "=cmd|x": GENES[:11]}
    gmt = write(
        tmp_path / "s.gmt", "".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items())
    )
    out = tmp_path / "out"
    assert (
        cli("enrich", write(tmp_path / "g.txt", ", ".join(QUERY).lower()), "--sets", gmt, "--out", out)[0]
        == 0
    )
    header, first = (out / "enrichment.tsv").read_text().splitlines()[:2]
    assert header.startswith("set_id\tname\toverlap\tsize\tp\tq\tgenes")
    assert first.startswith("'=cmd|x\t'=cmd|x\t8\t11\t")
    assert (out / "pathway_edges.tsv").exists()
    status, printed, _ = cli("enrich", write(tmp_path / "g.txt", "G399\n"), "--sets", gmt, "--out", out)
    assert (status, printed.splitlines()[0]) == (0, "None of 21 gene sets is enriched at q < 0.05.")
    assert not (out / "pathway_edges.tsv").exists()


@pytest.mark.parametrize(
    ("genes", "options", "message"),
    [
        ([], {}, "empty"),
        (["rs123", "rs456"], {}, "these are variants"),
        (QUERY, {"background": 20}, "too small"),
        (QUERY, {"background": 0}, "--background is a file"),
        (QUERY, {"min_size": 100}, "no set has 100 to 500"),
        (QUERY, {"min_size": 0}, "--min-size"),
        (QUERY, {"fdr": 5}, "fdr must be"),
        (QUERY, {"disease": "gout"}, "--disease-genes"),
        (QUERY, {"disease_genes": ["G1"]}, "number of genes"),
    ],
)
def test_bad_input(genes, options, message):
    with pytest.raises(InputError, match=message):
        snpcore.enrich(genes, SETS, **options)


def test_a_gene_may_have_the_name_of_a_resource():
    assert snpcore.enrich([*QUERY, "go"], SETS).table.equals(snpcore.enrich(QUERY, SETS).table)
