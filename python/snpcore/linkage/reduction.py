"""Dedup and pruning together: which variant stands for which."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from snpcore import _core
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap, unsort
from snpcore.data.genotypes import Genotypes
from snpcore.io import output
from snpcore.linkage import edges
from snpcore.linkage.duplicates import first_copies
from snpcore.linkage.edges import Edges
from snpcore.linkage.pagerank import assign_tags

PRUNE_SUFFIXES = (".prune.in", ".prune.out", ".tags.tsv")


@dataclass(frozen=True)
class Tags:
    """For each variant, the kept one that stands for it (itself if kept), their r², and its first copy."""

    tag: NDArray[np.uint32]
    r2: NDArray[np.float64]
    first_copy: NDArray[np.uint32]

    @property
    def kept(self) -> NDArray[np.bool_]:
        return self.tag == np.arange(len(self.tag), dtype=np.uint32)

    @property
    def duplicate(self) -> NDArray[np.bool_]:
        return self.first_copy != np.arange(len(self.tag), dtype=np.uint32)

    def unsorted(self, order: NDArray[np.intp]) -> Tags:
        """The same tags for the rows of a file, where `order` had sorted them."""
        rows = order.astype(np.uint32)
        return Tags(*(unsort(values, order) for values in (rows[self.tag], self.r2, rows[self.first_copy])))


def duplicate_tags(genotypes: Genotypes) -> Tags:
    first = first_copies(genotypes)
    return Tags(first, np.ones(len(first)), first)


def pruning_tags(genotypes: Genotypes, genome: GenomeMap, window_kb: float, min_r2: float) -> Tags:
    """Algorithms 1 and 2 on variants in genome order. Only the unfinished components are ever held."""
    first = first_copies(genotypes)
    linked = np.flatnonzero((first == np.arange(len(first), dtype=np.uint32)) & genome.placed)
    starts = edges.window_starts(genome.coordinate()[linked], window_kb)
    crowded = np.flatnonzero(edges.on_placeholder_map(genome)[linked])
    starts[crowded] = np.maximum(starts[crowded], crowded - edges.PLACEHOLDER_WINDOW)
    tag, r2 = np.arange(len(linked), dtype=np.uint32), np.ones(len(linked))
    waiting: list[Edges] = []
    for found, reach in edges.edges_by_block(genotypes.take(linked), starts, min_r2):
        graph = Edges.join([*waiting, found])
        if len(graph.a) > edges.most_edges():
            raise InputError(edges.TOO_MANY)
        unfinished = _reaching(graph, reach)
        assign_tags(graph.take(~unfinished), tag, r2)
        waiting = [graph.take(unfinished)]
    all_tags, all_r2 = first.copy(), np.ones(len(first))
    all_tags[linked], all_r2[linked] = linked[tag], r2
    return Tags(all_tags[first], all_r2[first], first)


def _reaching(graph: Edges, reach: int) -> NDArray[np.bool_]:
    """The edges of the components that have a variant at or past `reach`."""
    late = graph.b >= reach
    if not late.any():
        return late
    offset = graph.a.min()
    a, b = graph.a - offset, graph.b - offset
    component = _core.components(int(b.max()) + 1, a, b)[a]
    return np.isin(component, component[late])


@dataclass(frozen=True, repr=False)
class Reduction:
    """What `dedup` or `prune` made of a cohort."""

    source: Cohort
    links: Tags

    @property
    def kept(self) -> NDArray[np.bool_]:
        """Which variants of the source are kept."""
        return self.links.kept

    @property
    def cohort(self) -> Cohort:
        """The cohort with only the kept variants."""
        return self.source.take(self.kept)

    @property
    def tags(self) -> pl.DataFrame:
        """`variant_id tag_id r2`: each dropped variant, and the kept one that stands for it."""
        ids, dropped = self.source.variants["variant_id"], np.flatnonzero(~self.kept)
        tag, r2 = self.links.tag[dropped], self.links.r2[dropped]
        return pl.DataFrame({"variant_id": ids.gather(dropped), "tag_id": ids.gather(tag), "r2": r2})

    def __repr__(self) -> str:
        total, kept, copies = len(self.kept), self.kept.sum(), self.links.duplicate.sum()
        dropped = f"{copies:,} duplicates, {total - kept - copies:,} LD proxies"
        return f"Kept {kept:,} of {total:,} variants: {dropped}"

    def save(self, prefix: output.PathLike) -> None:
        """Writes `.prune.in` and `.prune.out`, as PLINK does, and `.tags.tsv`."""
        ids = self.source.variants.select("variant_id")
        paths = output.with_suffixes(prefix, *PRUNE_SUFFIXES)
        with output.files(paths, inputs=self.source.sources, by="prune") as (kept, dropped, tags):
            output.write_table(ids.filter(self.kept), kept, header=False, plink=True)
            output.write_table(ids.filter(~self.kept), dropped, header=False, plink=True)
            output.write_table(self.tags, tags, float_precision=6)
