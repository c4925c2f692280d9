"""Reading gene sets, propagating them, and gene ids."""

import numpy as np
import pytest
from snpcore.base.errors import InputError
from snpcore.biology import GeneIds, read_gene_list, read_gene_sets

from tests.biology.oracles import naive_propagation, read_gmt, write

OBO = """format-version: 1.2

[Term]
id: GO:1
name: root
namespace: biological_process

[Term]
id: GO:2
name: part: the first ! a remark
namespace: biological_process
alt_id: GO:20
relationship: part_of GO:1 {source="x"} ! root

[Term]
id: GO:3
name: regulator
namespace: biological_process
relationship: negatively_regulates GO:2 ! part
relationship: has_part GO:1

[Term]
id: GO:4
name: binding
namespace: molecular_function

[Term]
id: GO:5
is_obsolete: true
replaced_by: GO:4

[Term]
id: GO:6
is_obsolete: true

[Typedef]
id: part_of
is_a: GO:3
"""


def gaf(*rows):
    lines = (
        ["DB", "id", gene, qualifier, term, "ref", "IEA", "", "P", *[""] * 8]
        for gene, qualifier, term in rows
    )
    return "!gaf-version: 2.2\n" + "".join("\t".join(line) + "\n" for line in lines)


def test_only_the_genes_of_a_gaf_count(tmp_path):
    kinds = {
        ("UniProtKB", "protein"): "TP53",
        ("MGI", "miRNA"): "Mir21a",
        ("RNAcentral", "lnc_RNA"): "URS000075C808_10090",
        ("ComplexPortal", ""): "ap1_mouse",
        ("SGD", "protein_complex"): "ribosome",
    }
    text = "".join(
        f"{source}\tid\t{name}\tin\tGO:4\tref\tIEA\t\tF\t\t\t{kind}\ttaxon:1\t1\tx\n"
        for (source, kind), name in kinds.items()
    )
    (sets,) = read_gene_sets(write(tmp_path / "a.gaf", text), write(tmp_path / "go.obo", OBO))
    assert sets.as_dict() == {"GO:4": {"TP53", "Mir21a"}}


def test_propagation_follows_the_right_relations(tmp_path):
    obo = write(tmp_path / "go.obo", OBO)
    rows = [
        ("A", "in", "GO:20"),
        ("B", "in", "GO:3"),
        ("C", "NOT|in", "GO:2"),
        ("D", "in", "GO:5"),
        ("E", "in", "GO:6"),
    ]
    annotations = write(tmp_path / "a.gaf", gaf(*rows))
    process, function = read_gene_sets(annotations, obo)
    assert (process.name, function.name) == ("GO-BP", "GO-MF")
    assert process.as_dict() == {"GO:1": {"A"}, "GO:2": {"A"}, "GO:3": {"B"}}
    assert function.as_dict() == {"GO:4": {"D"}}
    assert process.sets["name"][1] == "part: the first"
    for sets, go in (([obo, annotations], None), (obo, annotations)):
        assert read_gene_sets(sets, go, regulates=True)[0].as_dict()["GO:1"] == {"A", "B"}
    with pytest.raises(InputError, match="need their ontology"):
        read_gene_sets(annotations)
    with pytest.raises(InputError, match="names no genes"):
        read_gene_sets(obo)


@pytest.mark.parametrize("seed", range(5))
def test_propagation_equals_walking_up(tmp_path, seed):
    random = np.random.default_rng(seed)
    parents = {
        f"X:{n}": [f"X:{up}" for up in random.integers(0, 60 if seed == 0 else max(n, 1), 2)]
        for n in range(60)
    }
    direct = {
        f"X:{n}": {f"G{gene}" for gene in random.integers(0, 99, 3)} for n in random.integers(0, 60, 30)
    }
    stanzas = (
        f"[Term]\nid: {term}\n" + "".join(f"is_a: {up}\n" for up in ups) for term, ups in parents.items()
    )
    (found,) = read_gene_sets(direct, write(tmp_path / "x.obo", "\n".join(stanzas)))
    assert found.as_dict() == naive_propagation(parents, direct)


def test_propagation_with_regulates_gives_bioconductors_sets(data):
    folder = data / "genesets"
    collections = read_gene_sets(
        folder / "go_direct_annotations.tsv.gz", folder / "go_2022-07-01.obo.gz", regulates=True
    )
    assert [collection.name for collection in collections] == ["GO-BP", "GO-CC", "GO-MF"]
    for collection in collections:
        ours = {term: genes for term, genes in collection.as_dict().items() if 5 <= len(genes) <= 500}
        assert ours == read_gmt(folder / f"go_{collection.name[3:].lower()}_propagated_5to500.gmt.gz")


def test_sets_that_are_propagated_already_stay_as_they_are(data):
    path = data / "genesets/go_cc_propagated_5to500.gmt.gz"
    (found,) = read_gene_sets(path, data / "genesets/go_2022-07-01.obo.gz")
    assert found.as_dict() == read_gmt(path)


@pytest.mark.parametrize(
    ("files", "set_id", "name", "least"),
    [
        (["genesets/ReactomePathways.gmt.gz"], "R-HSA-166658", "Complement-cascade", 50),
        (
            ["genesets/wikipathways-20201010-gmt-Homo_sapiens.gmt.gz"],
            "WP23",
            "B Cell Receptor Signaling Pathway",
            90,
        ),
        (["genesets/genes_to_phenotype.txt.gz", "genesets/hp.obo.gz"], "HP:0000483", "Astigmatism", 204),
        (
            ["genesets/dose_DO2EG_entrez.gmt.gz", "genesets/HumanDO.obo.gz"],
            "DOID:10871",
            "age related macular degeneration",
            77,
        ),
        (
            ["disease_genes/human_disease_knowledge_full.tsv.gz", "genesets/HumanDO.obo.gz"],
            "DOID:10871",
            "age related macular degeneration",
            3,
        ),
        (
            ["disease_genes/disgenet_v3_curated_gene_disease_associations.txt.gz"],
            "umls:C0027092",
            "Myopia",
            14,
        ),
        (["disease_genes/Guney2016_GenesDisease.tsv.gz"], "macular degeneration", "macular degeneration", 55),
        (
            ["genesets/goa_human_sample.gaf.gz", "genesets/go_2022-07-01.obo.gz"],
            "GO:0008150",
            "biological_process",
            300,
        ),
    ],
)
def test_real_collections(data, files, set_id, name, least):
    collection = read_gene_sets([data / file for file in files])[0]
    assert dict(collection.sets.rows())[set_id] == name
    assert len(collection.as_dict()[set_id]) >= least


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gmt", "one\tfirst\tA\tB\tB\t\t\r\n\r\ntwo\t\tC,1.0\r\n"),
        ("a.txt", "\ufeffone\thttp://x\tA\t B\ntwo\tna\tC"),
        ("a.csv", "Set ID,Gene\none,A\none,B\ntwo,C\n"),
        (
            "cpdb.tab",
            "pathway\texternal_id\tsource\thgnc_symbol_ids\nFirst\tone\tKEGG\tA,B\nSecond\ttwo\tKEGG\tC\n",
        ),
    ],
)
def test_forms_of_a_collection(tmp_path, name, text):
    assert read_gene_sets(write(tmp_path / name, text))[0].as_dict() == {"one": {"A", "B"}, "two": {"C"}}


def test_a_header_alone_is_no_collection(tmp_path):
    with pytest.raises(InputError, match="no gene sets"):
        read_gene_sets(write(tmp_path / "a.tsv", "set_id\tgene\n"))


def test_any_id_becomes_the_symbol():
    table = {
        "GeneID": ["3075", "7", "8"],
        "Symbol": ["CFH", "C9orf72", "HF1"],
        "dbXrefs": ["MIM:1|Ensembl:ENSG00000000971", "-", "-"],
        "Synonyms": ["HF1|ARMD4|BOTH", "BOTH", "-"],
    }
    given = ["3075", "ENSG00000000971.17", "cfh", "armd4", "C9ORF72", "HF1", "BOTH", "new"]
    assert GeneIds(table).symbols(given).to_list() == [
        "CFH",
        "CFH",
        "CFH",
        "CFH",
        "C9orf72",
        "HF1",
        "BOTH",
        "new",
    ]


def test_a_gene_column_may_hold_several(tmp_path):
    assert read_gene_list(write(tmp_path / "loci.tsv", "variant_id\tgenes\nrs1\tA,B\nrs2\t\nrs3\tB\n")) == [
        "A",
        "B",
    ]
