import gzip

import polars as pl
import pytest
from snpcore.base.errors import InputError
from snpcore.jobs.prioritize import read_network

PATH = {("A", "B"): 1.0, ("B", "C"): 0.5}
LINKS = (
    "protein1 protein2 textmining combined_score\n9606.ENSP1 9606.ENSP2 1 900\n9606.ENSP2 9606.ENSP1 1 900\n"
)
LINKS += "9606.ENSP2 9606.ENSP3 900 450\n9606.ENSP3 9606.ENSP4 1 399\n"
INFO = "#string_protein_id\tpreferred_name\tprotein_size\tannotation\n"
INFO += "".join(
    f"9606.ENSP{k}\t{name}\t9\tIt has 5' ends, and \"quotes; too\n" for k, name in enumerate("ABCD", 1)
)


def edges_of(network):
    names = network.genes.to_list()
    return {(names[a], names[b]): w for a, b, w in network.edges_among(list(range(network.n_genes)))}


@pytest.mark.parametrize(
    "text",
    [
        "A B 2\nB C 1\n",
        "A,B,2\r\nb,a,1\r\nC,B,1\r\nC,C,9\r\n\r\n",
        "My network\nsource;target;weight\nA;B;0,8\nB;C;0,4\nC;D;0\n",
        "score\tGene B\tGene A\n4\tA\tB\n2\tB\tC\n",
        "#node1\tnode2\tnode1_string_id\tnode2_string_id\tcombined_score\nA\tB\tx\ty\t0.8\nB\tC\ty\tz\t0.400\nC\tD\tz\tw\t0.2\n",
        '"","from","to","weight"\n"1","A","B",1\n"2","B","C",0.5\n',
    ],
)
def test_edge_lists_as_users_save_them(tmp_path, text):
    (tmp_path / "edges.txt").write_text(text, newline="")
    assert edges_of(read_network(tmp_path / "edges.txt")) == PATH


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.txt", "A B\nB C\n"),
        ("n.txt", "node1 node2\nA B\nB C\n"),
        ("n.txt", "first second pubmed\nA B 123\nB C 456\n"),
        ("n.txt", "bait_gene prey_gene\nA B\nB C\n"),
        ("n.sif", "B pp A C\n"),
        (
            "n.txt",
            "#BioGRID Interaction ID\tOfficial Symbol Interactor A\tOfficial Symbol Interactor B\tScore\n"
            "1\tA\tB\t-\n2\tB\tC\t7\n",
        ),
    ],
)
def test_unweighted_networks(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert edges_of(read_network(tmp_path / name)) == dict.fromkeys(PATH, 1)


@pytest.mark.parametrize(
    "text", ["gene1 gene2\ngene1 gene3\n", "A ID3\nID1 ID2\n", "x gene3 1\ngene3 gene2 1\n"]
)
def test_genes_named_like_a_header_are_genes(tmp_path, text):
    (tmp_path / "n.txt").write_text(text)
    assert read_network(tmp_path / "n.txt").n_edges == 2


def test_strings_files_with_the_names_beside_them(tmp_path):
    links = tmp_path / "9606.protein.links.detailed.v12.0.txt"
    links.write_text(LINKS)
    assert read_network(links).genes[0] == "9606.ENSP1"
    (tmp_path / "9606.protein.info.v12.0.txt.gz").write_bytes(gzip.compress(INFO.encode()))
    network = read_network(links)
    assert edges_of(network) == PATH
    assert network.find(["b", "9606.ENSP3", "ENSP1", "D"]) == [1, 2, 0, None]
    assert [read_network(links, min_score=s).n_edges for s in (0, 0.45, 451, 0.9)] == [3, 2, 1, 1]


def test_a_table_of_ids_joins_entrez_ids_symbols_and_aliases():
    ids = pl.DataFrame({"symbol": ["A", "B", "C"], "entrez": [1, 2, 3], "aliases": ["OLD", None, None]})
    network = read_network([(1, 2, 2), (2, 3, 1)], ids=ids)
    assert edges_of(network) == PATH and network.find(["old", "3", "B"]) == [0, 2, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\nB\n", "two genes on each line"),
        ("A,B,1\nB,,1\n", "line 2: .* one gene"),
        ("A B 1\nB C -0.3\n", "line 2: '-0.3' .* not a weight"),
        ("A B 1\nB C high\nC D 2\n", "line 2: 'high'"),
        ("A A\n", "no edge joins"),
        ("node1 node2\n", "no edge joins"),
        ("", "empty"),
    ],
)
def test_bad_networks_name_the_cause(tmp_path, text, message):
    (tmp_path / "n.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_network(tmp_path / "n.txt")


def test_real_files(data):
    folder = data / "network"
    symbols, links = (
        read_network(folder / name)
        for name in ("string_v11.5_gt700_symbols.tsv.gz", "rebuilt.9606.protein.links.txt.gz")
    )
    assert (symbols.n_genes, symbols.n_edges, links.n_genes, links.n_edges) == (
        16_660,
        249_816,
        15_759,
        233_688,
    )
    assert links.genes[links.find(["9606.ENSP00000356399"])[0]] == "CFH"
    detailed = folder / "9606.protein.links.detailed.v12.0.head5000.txt.gz"
    assert (
        read_network(detailed).n_edges
        == (pl.read_csv(detailed, separator=" ")["combined_score"] >= 400).sum()
    )
