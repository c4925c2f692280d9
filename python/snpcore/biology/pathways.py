"""The network of enriched pathways (Saha 2021, section 3.3.5): its edges, centrality, modules and genes."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from snpcore import compute
from snpcore.biology.gene_sets import incidence, numbered
from snpcore.biology.names import NETWORK
from snpcore.errors import InputError
from snpcore.tables import read_table

if TYPE_CHECKING:
    from snpcore.reporting import Plot

log = logging.getLogger("snpcore")

MOST_PATHWAYS = 200


@dataclass(frozen=True)
class PathwayNetwork:
    """`nodes` has `set_id name module centrality genes`, by module and then by centrality.

    `edges` has `set_a set_b weight shared_genes`, and `modules` has `module pathways central_pathway
    n_genes genes`: each module's gene cluster. `by_function` says that weights come from GO terms.
    """

    nodes: pl.DataFrame
    edges: pl.DataFrame
    modules: pl.DataFrame
    by_function: bool

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return dict(zip(NETWORK, (self.nodes, self.edges, self.modules), strict=True))

    def plot(self) -> "Plot":
        from snpcore.plots import pathway_network

        return pathway_network(self)

    def _repr_svg_(self) -> str:
        return str(self.plot().svg)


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
    paths = [path for path in zip(a.tolist(), b.tolist(), weight.tolist(), strict=True) if path[2] > 0]
    with compute.limits(threads):
        nodes = nodes.with_columns(
            module=_modules(nodes.height, paths, seed), centrality=_closeness(nodes.height, paths)
        )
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


def _closeness(n: int, paths: list[tuple[int, int, float]]) -> pl.Series:
    import rustworkx

    graph = rustworkx.PyGraph()
    graph.add_nodes_from(range(n))
    graph.add_edges_from(paths)
    distance = rustworkx.floyd_warshall_numpy(
        graph, weight_fn=lambda weight: 1 / weight, parallel_threshold=1 << 30
    )
    reached = np.isfinite(distance)
    others, total = reached.sum(axis=1) - 1, distance.sum(axis=1, where=reached)
    return pl.Series(np.divide(others**2, total * (n - 1), out=np.zeros(n), where=others > 0))


def _modules(n: int, paths: list[tuple[int, int, float]], seed: int) -> pl.Series:
    """Each node's module, numbered from 1 with the largest first."""
    groups = [{node} for node in range(n)]
    if paths:
        import networkx

        graph = networkx.empty_graph(n)
        graph.add_weighted_edges_from(paths)
        groups = networkx.community.louvain_communities(graph, seed=seed)
    module = np.zeros(n, np.int64)
    for number, group in enumerate(sorted(groups, key=lambda group: (-len(group), min(group))), 1):
        module[list(group)] = number
    return pl.Series(module)
