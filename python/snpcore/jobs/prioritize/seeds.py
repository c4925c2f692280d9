"""The known genes, from a list or from the loci of a study."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.gene_ids import kind_of, read_gene_list
from snpcore.biology.network import Network
from snpcore.io.tables import Source, read_table, shown

log = logging.getLogger("snpcore")

MAX_SEEDS = 5000
LEAST_CANDIDATES = 5

_LOCUS_FILES = ("loci.tsv", "annotation.tsv")


@dataclass(frozen=True)
class Seeds:
    """`locus` has each known gene's node, in order, and a number that the genes of one locus share.

    `others` are the nodes of other diseases' genes, which only the cross-validation looks at.
    """

    locus: dict[int, int]
    absent: list[str]
    others: list[int] = field(default_factory=list)


def read_seeds(source: Source) -> tuple[list[list[str]], list[Path]]:
    """The genes of each locus, and the files that gave them. In a plain list, each gene is its own locus."""
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if path is not None and (path.is_dir() or path.name in _LOCUS_FILES):
        loci, sources = _loci_of_results(path)
    elif hasattr(source, "loci") and not hasattr(source, "columns"):
        loci, sources = _listed(source.loci, "the study"), []
    else:
        loci, sources = [[gene] for gene in read_gene_list(source)], [path] if path else []
    if not any(loci):
        raise InputError(f"{path or 'the known genes'}: there are no genes to start from")
    return loci, sources


def _loci_of_results(place: Path) -> tuple[list[list[str]], list[Path]]:
    """The genes at the loci of a results folder, or of one of its tables."""
    files = [path for name in _LOCUS_FILES if (path := place / name).is_file()] if place.is_dir() else [place]
    if not files:
        raise InputError(
            f"{place}: no loci.tsv here; give a folder that `snpcore run` wrote, or a list of genes"
        )
    tables = [read_table(path, ["variant_id", "genes", "gene"], header=True).frame for path in files]
    named = (frame for frame in tables if {"genes", "gene"} & set(frame.columns))
    return _listed(next(named, tables[0]), str(place)), files


def _listed(loci: pl.DataFrame, name: str) -> list[list[str]]:
    column = next((column for column in ("genes", "gene") if column in loci), None)
    if column is None and loci.height:
        raise InputError(
            f"{name}: its loci have no genes yet; add them with `snpcore annotate`, or `run --genes`"
        )
    if column is None:
        return []
    lead = next((column for column in ("lead_id", "variant_id") if column in loci), loci.columns[0])
    cells = loci.group_by(lead, maintain_order=True).agg(pl.col(column).str.join(","))[column]
    return cells.str.extract_all(r"[^\s,;]+").to_list()


def place_seeds(loci: list[list[str]], network: Network, other_genes: Source = None) -> Seeds:
    """Finds the known genes in the network. Loci that share a gene become one."""
    names = list(dict.fromkeys(gene for genes in loci for gene in genes))
    node_of = dict(zip(names, network.find(names), strict=True))
    absent = [name for name in names if node_of[name] is None]
    locus: dict[int, set[int]] = {}
    for genes in loci:
        nodes = {node for gene in genes if (node := node_of[gene]) is not None}
        joined = nodes.union(*(locus.get(node, ()) for node in nodes))
        locus.update(dict.fromkeys(joined, joined))
    if not locus:
        raise InputError(
            f"{network.name}: none of the known genes ({shown(names, 3)}) is among its genes "
            f"({shown(network.genes, 3)}){_advice(names, network)}"
        )
    if len(locus) > MAX_SEEDS:
        raise InputError(f"there are {len(locus):,} known genes, and the limit is {MAX_SEEDS:,}")
    if network.n_genes - len(locus) < LEAST_CANDIDATES:
        raise InputError(
            f"{network.name}: only {network.n_genes - len(locus)} of its genes are not already known, so "
            "there is nothing to rank; give the whole network, not the part among the known genes"
        )
    if absent:
        log.warning(
            "%d of %d known genes are not in the network: %s", len(absent), len(names), shown(absent, 10)
        )
    listed = [] if other_genes is None else network.find(read_gene_list(other_genes))
    others = sorted({node for node in listed if node is not None} - set(locus))
    if other_genes is not None and not others:
        raise InputError("--other-genes names no gene of the network but the known ones")
    return Seeds({node: min(locus[node]) for node in sorted(locus)}, absent, others)


def _advice(names: list[str], network: Network) -> str:
    if network.genes.str.contains(r"^\d+\.\w+$").all():
        return "; give STRING's protein.info file with --protein-info"
    ours, theirs = kind_of(pl.Series(names)), kind_of(network.genes)
    if ours == "variant ids":
        return "; these are variants, and `snpcore annotate` finds their genes"
    return (
        f"; these are {ours} and it has {theirs}, so give a table of both with --ids"
        if ours != theirs
        else ""
    )
