"""Reads a gene network: STRING's files, BioGRID's, or any list of edges."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import scipy

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.biology.downloads import locate
from snpcore.biology.gene_ids import GeneIds, keys
from snpcore.biology.matrices import Sparse
from snpcore.io.tables import Source, Table, read_chunks, read_table
from snpcore.options import keywords
from snpcore.options.prioritize import NetworkReading

log = logging.getLogger("snpcore")

MAX_GENES = 500_000
STRING_MIN_SCORE = 400  # what STRING calls medium confidence, and applies by default

_BIOGRID = ("Official Symbol Interactor A", "Official Symbol Interactor B")
_ENDS = [
    _BIOGRID,
    *(
        (stem + first, stem + second)
        for stem in ("preferredName", "symbol", "gene", "node", "protein", "interactor")
        for first, second in ("12", "AB")
    ),
    ("source", "target"),
    ("from", "to"),
]
_WEIGHTS = ["combined_score", "weight", "score", "confidence"]
_HEADER_WORDS = r"(?i)gene|protein|node|symbol|interactor|entrez|uniprot"
_KNOWN = [*(name for pair in _ENDS for name in pair), *_WEIGHTS]


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """An undirected, weighted network whose genes are in alphabetical order, whatever the file's order.

    Attributes:
        adjacency: genes × genes, symmetric, with no self-loops and a largest weight of 1.
        spellings: each `key` that names a gene, and its `node`.
    """

    name: str
    genes: pl.Series
    adjacency: Sparse
    spellings: pl.DataFrame
    ids: GeneIds
    sources: tuple[Path, ...] = ()

    @property
    def n_genes(self) -> int:
        return len(self.genes)

    @property
    def n_edges(self) -> int:
        return self.adjacency.nnz // 2

    @property
    def degree(self) -> Array:
        """Each gene's number of neighbours."""
        return np.diff(self.adjacency.indptr)

    def __repr__(self) -> str:
        return f"Network({self.n_genes:,} genes, {self.n_edges:,} edges)"

    def find(self, names: Iterable[str]) -> list[int | None]:
        """The node of each gene, in any letter case and under any id that the network knows."""
        given = pl.Series(list(names), dtype=pl.String)
        written, translated = (
            key.to_frame("key").join(self.spellings, on="key", how="left", maintain_order="left")["node"]
            for key in (keys(given), self.ids.keys(given))
        )
        return written.fill_null(translated).to_list()

    def edges_among(self, nodes: Array) -> list[tuple[int, int, float]]:
        """The edges within `nodes`, as two places in it and a weight."""
        inner = scipy.sparse.triu(self.adjacency[nodes][:, nodes], format="coo")
        return list(zip(inner.row.tolist(), inner.col.tolist(), inner.data.tolist(), strict=True))


@keywords
def read_network(source: Source, *, reading: NetworkReading) -> Network:
    """A network from a table of edges, a frame, or a list of (gene, gene) or (gene, gene, weight).

    "string" is the copy that `snpcore resources string` keeps. An edge listed twice, in either direction,
    keeps its largest weight.
    """
    protein_info, ids, min_score = reading.protein_info, reading.ids, reading.min_score
    if isinstance(source, Network):
        return source
    if isinstance(source, list | tuple):
        width = {len(edge) for edge in source}
        if width not in ({2}, {3}):
            raise InputError("a list of edges must hold (gene, gene) or (gene, gene, weight) throughout")
        source = dict(zip(("gene1", "gene2", "weight"), map(list, zip(*source, strict=True)), strict=False))
    if on_disk := isinstance(source, str | os.PathLike):
        source, *info = locate(source)
        if protein_info is None:
            protein_info = info[0] if info else _info_beside(Path(source).expanduser())
    name = os.fspath(source) if on_disk else "the network"
    if on_disk and ".sif" in Path(source).suffixes:
        edges = _sif_edges(read_table(source, header=False, ragged=True))
    else:
        parts = [(_edges(table, min_score), len(table)) for table in _tables(source, name)]
        edges = pl.concat(kept for kept, _ in parts)
        if weak := sum(rows for _, rows in parts) - edges.height:
            log.info("%s: %s rows are left out for their low weight (--min-score)", name, f"{weak:,}")
    paths = tuple(Path(item) for item in (source, protein_info, ids) if isinstance(item, str | os.PathLike))
    network = _assembled(name, edges, protein_info, GeneIds(ids), paths)
    kind = "weighted" if network.adjacency.data.min() < 1 else "unweighted"
    log.info("%s: %s genes and %s %s edges", name, f"{network.n_genes:,}", f"{network.n_edges:,}", kind)
    return network


def _tables(source: Source, name: str) -> Iterator[Table]:
    """The file in pieces. Names of genes can look like a header, and the other way round: genes recur."""
    tables = read_chunks(source, _KNOWN, only_known=False, name=name)
    first = next(tables)
    cells = first.frame.select(_ends(first))
    top = cells.columns if first.has_header else [cell or "" for cell in cells.row(0)]
    recurs = any(column.slice(0 if first.has_header else 1).is_in(top).any() for column in cells)
    if first.has_header and first.separator and (recurs or re.fullmatch(r"[\d.]+", first.columns[-1])):
        yield read_table(source, header=False)
        return
    if not (first.has_header or recurs) and all(re.search(_HEADER_WORDS, cell) for cell in top):
        first = first.filter(pl.int_range(pl.len()) > 0)
    yield first
    yield from tables


def _ends(table: Table) -> list[str]:
    """The two columns of genes: those with a usual pair of names, or else the first two."""
    named = ([table.find(name) for name in pair] for pair in _ENDS)
    plain = [column for column in table.columns if not table.has_header or column not in table.unnamed]
    if len(plain) < 2:
        raise InputError(f"{table.name}: a network needs two genes on each line, and this has one column")
    return [str(column) for column in next((pair for pair in named if all(pair)), plain[:2])]


def _edges(table: Table, min_score: float | None) -> pl.DataFrame:
    """`a b weight` of each row that is strong enough."""
    ends, others = _ends(table), table.columns[2:]
    for end in ends:
        table.check(table.frame[end].is_null(), end, "leaves an edge with one gene")
    column = None if table.find(*_BIOGRID) else table.find(*_WEIGHTS)  # BioGRID's scores share no scale
    if not table.has_header and len(others) == 1 and table.numbers(others[0], strict=False).count():
        column = others[0]
    edges = table.frame.select(a=ends[0], b=ends[1], weight=pl.lit(1.0))
    if column is None:
        if min_score is not None:
            raise InputError(f"{table.name}: --min-score needs a column of weights, named weight or score")
        return edges
    weight = table.numbers(column)
    table.check(
        ~(weight.is_finite() & (weight >= 0)).fill_null(False), column, "is not a weight of 0 or more"
    )
    if column == table.find("combined_score"):
        # STRING's downloads score from 0 to 1000, and its web exports from 0 to 1.
        weight = weight if (weight > 1).any() else (weight * 1000).round(6)
        min_score = STRING_MIN_SCORE if min_score is None else min_score
        min_score = min_score if min_score > 1 else round(min_score * 1000, 6)
    return edges.with_columns(weight=weight).filter((weight > 0) & (weight >= (min_score or 0)))


def _sif_edges(table: Table) -> pl.DataFrame:
    """Cytoscape's rows are a gene, the kind of interaction, and any number of partners."""
    if len(table.columns) < 3:
        raise InputError(
            f"{table.name}: a .sif file needs a gene, an interaction type and a gene on each line"
        )
    rows = table.frame.select(a=table.columns[0], b=pl.concat_list(table.columns[2:]), weight=pl.lit(1.0))
    return rows.explode("b").drop_nulls()


def _info_beside(links: Path) -> Path | None:
    name = re.sub(r"protein\.(physical\.)?links(\.detailed|\.full)?", "protein.info", links.name)
    options = (links.with_name(name.removesuffix(".gz") + ending) for ending in ("", ".gz"))
    return next((path for path in options if name != links.name and path.is_file()), None)


def _assembled(
    name: str, edges: pl.DataFrame, protein_info: Source, ids: GeneIds, sources: tuple[Path, ...]
) -> Network:
    written = pl.concat([edges["a"].unique(), edges["b"].unique()]).unique().sort()
    if len(written) > MAX_GENES:
        raise InputError(f"{name}: it has {len(written):,} genes, and the limit is {MAX_GENES:,}")
    preferred = written
    if protein_info is not None:
        info = read_table(protein_info, ["string_protein_id", "preferred_name"], only_known=True, ragged=True)
        protein = info.require("string_protein_id", "protein_external_id")
        pairs = (
            info.frame.select(protein, info.require("preferred_name"))
            .drop_nulls()
            .unique(protein, keep="first")
        )
        preferred = written.replace(*pairs)
    genes = pl.DataFrame({"gene": ids.symbols(preferred)})
    genes = genes.with_columns(node=keys(genes["gene"]).rank("dense").cast(pl.Int32) - 1)
    node, n = genes["node"].to_numpy(), genes["node"].n_unique()
    a, b = (node[edges[end].cast(pl.Enum(written)).to_physical().to_numpy()] for end in "ab")
    unique = (
        pl.DataFrame(
            {"pair": np.minimum(a, b).astype(np.int64) * n + np.maximum(a, b), "weight": edges["weight"]}
        )
        .filter(a != b)
        .group_by("pair")
        .max()
    )
    if unique.is_empty():
        raise InputError(f"{name}: no edge joins two different genes; check the file, or lower --min-score")
    weight = unique["weight"].to_numpy()
    ends = tuple(end.astype(np.int32) for end in np.divmod(unique["pair"].to_numpy(), n))
    upper = scipy.sparse.csr_array((np.maximum(weight / weight.max(), 1e-12), ends), shape=(n, n))
    adjacency = scipy.sparse.csr_array(upper + upper.T)
    adjacency.sort_indices()
    forms = (genes["gene"], preferred, written, written.str.replace(r"^\d+\.(ENS)", "${1}"))
    spellings = pl.concat(pl.DataFrame({"key": keys(form), "node": node}) for form in forms)
    symbols = genes.group_by("node").min().sort("node")["gene"]
    return Network(name, symbols, adjacency, spellings.unique("key", keep="first"), ids, sources)
