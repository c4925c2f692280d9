"""The pathway network."""

from itertools import combinations

import numpy as np
import pytest
import snpcore

networkx = pytest.importorskip("networkx")


def test_a_network_worked_by_hand():
    pathways = {"a": ["A", "B"], "b": ["B", "C"], "c": ["C"], "alone": ["D"]}
    terms = {"A": ["t1"], "B": ["t2", "t3"], "C": ["t4"], "D": ["t1"]}
    network = snpcore.pathway_network(pathways, terms)
    assert network.edges.rows() == [("a", "b", 2 / 4, 1), ("b", "c", 1 / 3, 1)]
    centrality = dict(network.nodes.select("set_id", "centrality").rows())
    assert centrality == pytest.approx(
        {"a": 2 / 7 * 2 / 3, "b": 2 / 5 * 2 / 3, "c": 2 / 8 * 2 / 3, "alone": 0}
    )
    assert network.modules.rows() == [(1, 3, "b", 3, "A,B,C"), (2, 1, "alone", 1, "D")]
    assert snpcore.pathway_network(pathways).edges["weight"].to_list() == [1 / 3, 1 / 2]


@pytest.mark.parametrize("seed", range(5))
def test_centrality_equals_networkx_and_modules_are_the_planted_ones(seed):
    random = np.random.default_rng(seed)
    pathways = {
        f"p{n}": {f"G{20 * (n % 3) + gene}" for gene in random.integers(0, 22, 14)} for n in range(18)
    }
    graph = networkx.empty_graph(pathways)
    for a, b in combinations(pathways, 2):
        if shared := pathways[a] & pathways[b]:
            graph.add_edge(a, b, length=len(pathways[a] | pathways[b]) / len(shared))
    nodes = snpcore.pathway_network(pathways).nodes
    assert dict(nodes.select("set_id", "centrality").rows()) == pytest.approx(
        networkx.closeness_centrality(graph, distance="length")
    )
    modules = {frozenset(names) for names in nodes.group_by("module").agg("set_id")["set_id"].to_list()}
    assert modules == {frozenset(list(pathways)[start::3]) for start in range(3)}


def test_a_saved_table_gives_the_same_network(tmp_path):
    genes = [f"G{index}" for index in range(300)]
    sets = {f"set{index}": genes[4 * index : 4 * index + 12] for index in range(70)}
    result = snpcore.enrich(genes[:16], sets, out=tmp_path)
    assert result.network.edges.height
    assert snpcore.pathway_network(tmp_path / "enrichment.tsv").nodes.equals(result.network.nodes)
    assert snpcore.pathway_network(result).edges.equals(result.network.edges)


def test_no_pathways_and_edges_without_weight():
    assert snpcore.pathway_network({}).nodes.is_empty()
    network = snpcore.pathway_network({"a": ["A", "X"], "b": ["A", "Y"]}, {"X": ["t1"], "Y": ["t2"]})
    assert network.edges["weight"].to_list() == [0]
    assert network.nodes.select("module", "centrality").rows() == [(1, 0), (2, 0)]


def test_modules_are_as_good_as_networkxs():
    shortfalls = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        pathways = {f"p{n}": random.integers(0, 150, 4).astype(str) for n in range(60)}
        network = snpcore.pathway_network(pathways, seed=seed)
        graph = networkx.empty_graph(pathways)
        graph.add_weighted_edges_from(network.edges.drop("shared_genes").rows())
        ours = network.nodes.group_by("module").agg("set_id")["set_id"].to_list()
        theirs = networkx.community.louvain_communities(graph, seed=seed)
        shortfalls.append(
            np.subtract(*(networkx.community.modularity(graph, groups) for groups in (theirs, ours)))
        )
    assert np.mean(shortfalls) < 0.005
    assert max(shortfalls) < 0.03
