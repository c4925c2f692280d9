"""Algorithm 2 of Saha 2021: representatives of an LD graph, chosen by PageRank."""

import numpy as np
from numpy.typing import NDArray

from snpcore import _core
from snpcore.base.arrays import Array
from snpcore.linkage.edges import Edges

# Scores this close are tied, and the earlier variant wins.
TIE = 1e-9


def _pagerank(n: int, a: NDArray[np.uint32], b: NDArray[np.uint32]) -> NDArray[np.float64]:
    import rustworkx

    graph = rustworkx.PyDiGraph(node_count_hint=n, edge_count_hint=2 * len(a))
    graph.extend_from_edge_list(zip(np.append(a, b).tolist(), np.append(b, a).tolist(), strict=True))
    # rustworkx stops at an error of n × tol, so its default leaves a large graph's scores all equal.
    scores = rustworkx.pagerank(graph, tol=1e-10 / n, max_iter=1000)
    return np.fromiter(scores.values(), np.float64, n)


def _renumber(n: int, a: NDArray[np.uint32], b: NDArray[np.uint32]) -> tuple[Array, Array, Array]:
    """The nodes that have an edge, in order, and the edges in terms of their ranks."""
    present = np.zeros(n, bool)
    present[a] = present[b] = True
    rank = np.cumsum(present, dtype=np.uint32) - np.uint32(1)
    return np.flatnonzero(present), rank[a], rank[b]


def _top_nodes(n: int, a: NDArray[np.uint32], b: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """The node of highest PageRank in each component of a graph with no isolated node."""
    component = _core.components(n, a, b)
    degree = np.bincount(a, minlength=n) + np.bincount(b, minlength=n)
    # A node joined to all the others outranks them, so such a component needs no iteration.
    score = (degree == np.bincount(component)[component] - 1).astype(np.float64)
    open_edges = np.bincount(component, score)[component[a]] == 0
    if open_edges.any():
        nodes, left, right = _renumber(n, a[open_edges], b[open_edges])
        score[nodes] = _pagerank(len(nodes), left, right)
    best = np.zeros(n)
    np.maximum.at(best, component, score)
    tied = np.flatnonzero(score >= best[component] * (1 - TIE))
    first = np.full(n, n)
    np.minimum.at(first, component[tied], tied)
    return first[component] == np.arange(n)


def assign_tags(edges: Edges, tag: NDArray[np.uint32], tag_r2: NDArray[np.float64]) -> None:
    """Writes into `tag` and `tag_r2` the representative of each variant that Algorithm 2 drops.

    The algorithm keeps the node of highest PageRank, drops its neighbours, and repeats. Components do
    not affect each other's ranking, so each round takes the top node of all of them.
    """
    a, b, r2 = edges
    if len(a) == 0:
        return
    offset = a.min()
    a, b, variant = a - offset, b - offset, np.arange(offset, b.max() + 1)
    while len(a):
        nodes, a, b = _renumber(len(variant), a, b)
        variant = variant[nodes]
        gone = _top_nodes(len(variant), a, b)
        touching = [(top[hit], other[hit], r2[hit]) for top, other in ((a, b), (b, a)) for hit in [gone[top]]]
        for top, other, strength in touching:
            tag[variant[other]], tag_r2[variant[other]] = variant[top], strength
            gone[other] = True
        a, b, r2 = Edges(a, b, r2).take(~(gone[a] | gone[b]))
