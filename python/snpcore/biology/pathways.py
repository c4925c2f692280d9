"""The network of enriched pathways (Saha 2021, section 3.3.5): its edges, centrality, modules and genes."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import generator
from snpcore.base.errors import InputError
from snpcore.biology.findings import PathwayNetwork
from snpcore.biology.intervals import Ints
from snpcore.biology.matrices import incidence, numbered
from snpcore.biology.null_models import Floats
from snpcore.io.tables import read_table

log = logging.getLogger("snpcore")

MOST_PATHWAYS = 200


def pathway_network(
    pathways: Any,
    terms: Mapping[str, Iterable[str]] | None = None,
    *,
    fdr: float = 0.05,
    seed: int = 1,
    threads: int | None = None,
) -> PathwayNetwork:
    """Join pathways that share a gene, rank them by closeness, and group them into modules.

    `pathways` maps names to genes, or is an `Enrichment` or its table, of which the rows with q < `fdr`
    count. `terms` gives each gene's GO-BP terms. An edge's weight is the Jaccard index of the terms of the
    two pathways' genes or, without `terms`, of the genes themselves. A path's length is the sum of
    1 / weight, closeness is Wasserman and Faust's, and modules are Louvain's at resolution 1.
    """
    nodes = _nodes(pathways, fdr)
    terms = getattr(pathways, "gene_terms", None) if terms is None else terms
    pairs = nodes.select("genes", row=pl.int_range(pl.len())).explode("genes").drop_nulls()
    genes, column = numbered(pairs["genes"])
    has_gene = incidence(pairs["row"], column, (nodes.height, len(genes)))
    listed = pl.Series("term", [list((terms or {}).get(gene, ())) for gene in genes], pl.List(pl.String))
    known = listed.to_frame().with_row_index("gene").explode("term").drop_nulls()
    distinct, term = numbered(known["term"])
    by_function = len(distinct) > 0
    traits = (
        has_gene @ incidence(known["gene"], term, (len(genes), len(distinct))) if by_function else has_gene
    )
    shared, both = ((has.astype(np.int32) @ has.T).toarray() for has in (has_gene, traits))
    a, b = np.nonzero(np.triu(shared, 1))
    weight = both[a, b] / np.maximum(both[a, a] + both[b, b] - both[a, b], 1)
    edges = pl.DataFrame(
        {
            "set_a": nodes["set_id"].gather(a),
            "set_b": nodes["set_id"].gather(b),
            "weight": weight,
            "shared_genes": shared[a, b],
        }
    )
    weights = np.zeros(shared.shape)
    weights[a, b] = weights[b, a] = weight
    with compute.limits(threads):
        nodes = nodes.with_columns(module=_modules(weights, generator(seed)), centrality=_closeness(weights))
    nodes = nodes.sort(
        "module", pl.col("centrality").round(12), descending=[False, True], maintain_order=True
    )
    cluster = pl.col("genes").explode().drop_nulls().unique().sort()
    modules = nodes.group_by("module", maintain_order=True).agg(
        pathways=pl.len(),
        central_pathway=pl.col("name").first(),
        n_genes=cluster.len(),
        genes=cluster.str.join(","),
    )
    nodes = nodes.select("set_id", "name", "module", "centrality", pl.col("genes").list.join(","))
    return PathwayNetwork(nodes, edges, modules, by_function)


def _nodes(pathways: Any, fdr: float) -> pl.DataFrame:
    """`set_id name genes`, with the genes as a list."""
    if isinstance(pathways, Mapping):
        if len(pathways) > 10 * MOST_PATHWAYS:
            raise InputError(f"a network takes up to {10 * MOST_PATHWAYS:,} pathways, not {len(pathways):,}")
        names, genes = list(map(str, pathways)), [sorted(set(map(str, own))) for own in pathways.values()]
        return pl.DataFrame(
            [names, names, genes],
            {"set_id": pl.String, "name": pl.String, "genes": pl.List(pl.String)},
            orient="col",
        )
    table = read_table(
        getattr(pathways, "table", pathways), ["set_id", "name", "genes", "q"], name="the pathways"
    )
    set_id, genes_column = table.require("set_id"), table.require("genes")
    if q := table.find("q"):
        table = table.filter(table.numbers(q).fill_null(1) < fdr)
    rows = table.frame.select(
        set_id=set_id,
        name=pl.coalesce(table.find("name") or set_id, set_id),
        genes=pl.col(genes_column).fill_null("").str.extract_all("[^,]+"),
    ).unique("set_id", keep="first", maintain_order=True)
    if rows.height > MOST_PATHWAYS:
        log.info("the network takes the first %d of %d enriched sets", MOST_PATHWAYS, rows.height)
    return rows.head(MOST_PATHWAYS)


def _closeness(weights: Floats) -> Floats:
    import rustworkx

    graph = rustworkx.PyGraph.from_adjacency_matrix(weights)
    found = rustworkx.newman_weighted_closeness_centrality(graph, float, parallel_threshold=1 << 30)
    return np.array([found[node] for node in range(len(weights))])


def _modules(weights: Floats, random: np.random.Generator) -> Ints:
    """Each node's module by the Louvain method (Blondel 2008), numbered from 1 with the largest first."""
    module = np.arange(len(weights))
    while weights.any():
        distinct, group = np.unique(_local_moves(weights, random), return_inverse=True)
        if len(distinct) == len(weights):
            break
        merged = np.zeros((len(distinct), len(distinct)))
        np.add.at(merged, (group[:, None], group[None, :]), weights)
        module, weights = group[module], merged
    _, first, module, sizes = np.unique(module, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort([first, -sizes]))[module] + 1


def _local_moves(weights: Floats, random: np.random.Generator) -> Ints:
    """Groups in which no node can raise the modularity by joining a neighbour's."""
    n, degree = len(weights), weights.sum(axis=1)
    group, totals, share = np.arange(n), degree.copy(), degree / degree.sum()
    order, moved = random.permutation(n).tolist(), True
    while moved:
        moved = False
        for node in order:
            own = group[node]
            totals[own] -= degree[node]
            links = np.bincount(group, weights[node], n)
            links[own] -= weights[node, node]
            gain = links - share[node] * totals
            best = np.argmax(np.where(links > 0, gain, -np.inf))
            if links[best] > 0 and gain[best] > gain[own] + 1e-12:
                group[node], moved = best, True
            totals[group[node]] += degree[node]
    return group
