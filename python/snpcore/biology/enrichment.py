"""Over-representation of gene sets among a list of genes, or among the genes at loci."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import polars as pl

from snpcore.base import compute
from snpcore.biology.lines import PathLike
from snpcore.biology.maps import Maps, paths_of
from snpcore.biology.names import ENRICHMENT
from snpcore.biology.pathways import PathwayNetwork, pathway_network
from snpcore.biology.queries import Query, Settings, gene_query, locus_query
from snpcore.biology.results import BiologyResult
from snpcore.biology.set_tests import Collections, collection_test, disease_test, gene_terms
from snpcore.biology.variants import is_study, read_loci
from snpcore.io.tables import Source

if TYPE_CHECKING:
    from snpcore.charts import Page


_COLUMNS = pl.Schema(
    {
        "set_id": pl.String,
        "name": pl.String,
        "overlap": pl.Int64,
        "size": pl.Int64,
        "p": pl.Float64,
        "q": pl.Float64,
        "genes": pl.String,
        "expected": pl.Float64,
        "fold": pl.Float64,
        "collection": pl.String,
    }
)


@dataclass(frozen=True)
class Enrichment(BiologyResult):
    """`table` has `set_id name overlap size p q genes expected fold collection` for each set that was hit.

    `overlap` counts loci under the `matched` null, and genes under the `plain` one. `collections` says how
    many sets, background genes and query genes or loci each collection's tests used. `disease` is the test
    against a list of disease genes.
    """

    KIND = ENRICHMENT

    table: pl.DataFrame
    null: Literal["matched", "plain"]
    settings: Settings = field(repr=False)
    of_loci: bool = field(repr=False)
    collections: pl.DataFrame = field(repr=False)
    genes: list[str] = field(repr=False)
    gene_terms: dict[str, set[str]] = field(repr=False)
    disease: pl.DataFrame | None = field(repr=False)
    pathway_collections: list[str] = field(repr=False)

    @property
    def significant(self) -> pl.DataFrame:
        return self.table.filter(pl.col("q") < self.settings.fdr)

    @cached_property
    def network(self) -> PathwayNetwork | None:
        """The network of the enriched pathways or, if there is none, of the enriched terms of ontologies."""
        hits = self.significant
        pathways = hits.filter(pl.col("collection").is_in(self.pathway_collections))
        nodes = (pathways if pathways.height else hits).drop("q")
        return pathway_network(nodes, self.gene_terms, seed=self.settings.seed) if hits.height else None

    @property
    def files(self) -> dict[str, pl.DataFrame | str]:
        disease = {} if self.disease is None else {"disease_overlap.tsv": self.disease}
        return {"enrichment.tsv": self.table, **disease, **(self.network.tables if self.network else {})}

    def page(self) -> Page:
        from snpcore.biology.report import enrichment_page

        return enrichment_page(self)


def enrich(
    source: Source,
    sets: Source | Sequence[Source] = None,
    *,
    genes: Source = None,
    tested: Source = None,
    background: Source | int = None,
    go: Source | Sequence[Source] = None,
    regulates: bool = False,
    ids: Source = None,
    disease_genes: Source = None,
    disease: str | None = None,
    null: Literal["matched", "plain"] | None = None,
    protein_coding: bool | None = None,
    keep_unannotated: bool = False,
    window_kb: float = 250,
    min_size: int = 10,
    max_size: int = 500,
    fdr: float = 0.05,
    build: str | None = None,
    chain: PathLike | None = None,
    out: PathLike | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> Enrichment:
    """Test gene sets for over-representation, with Benjamini-Hochberg within each collection.

    `source` is a list of genes, which gets the hypergeometric test. Its background is the genes in any
    set, cut to the list `background` (all of that list with `keep_unannotated`), or a number.

    Or it is a study, a results folder or, with `tested`, a list of variants. Each locus then takes the
    `genes` that hold it or lie nearest within `window_kb`, protein-coding ones unless `protein_coding` is
    false. It counts once, against tested variants like it. `null="plain"` tests those genes as a list.

    `sets` are GMT files, or annotations with their ontology in `go` (see `read_gene_sets`). `ids` pairs
    symbols with Entrez and Ensembl ids. `disease_genes` is a list, or a table with the rows that name
    `disease`, for Fisher's test. With `out`, the result is also saved in that folder.
    """
    inputs = paths_of(source, sets, genes, tested, background, go, ids, disease_genes, chain)
    settings = Settings(
        null, protein_coding, keep_unannotated, window_kb, min_size, max_size, fdr, regulates, seed
    )
    if out is not None:
        Enrichment.check(out, source, inputs)
    with compute.limits(threads):
        maps = Maps(genes, ids, chain_file=chain)
        collections = Collections(sets, go, regulates, background, disease_genes, disease, maps.ids)
        if is_study(source) or tested is not None or null == "matched":
            query = locus_query(read_loci(source, tested, build), maps, settings, background is not None)
        else:
            query = gene_query(source, maps, settings, build)
        result = enrich_query(query, collections, settings)
        if out is not None:
            result.save(out, inputs=inputs, source=source)
    return result


def enrich_query(query: Query, collections: Collections, settings: Settings) -> Enrichment:
    collections.check(query)
    results = [collection_test(query, sets, collections.background, settings) for sets in collections.tested]
    table = pl.concat(
        [pl.DataFrame(schema=_COLUMNS), *(rows.select(*_COLUMNS).cast(_COLUMNS) for rows, _ in results)]
    )
    table = table.sort("q", "p", "collection", "set_id")
    return Enrichment(
        table,
        "plain" if query.null is None else "matched",
        settings,
        query.of_loci,
        pl.DataFrame([counts for _, counts in results]),
        query.names.gather(query.chosen).to_list(),
        gene_terms(query, collections),
        disease_test(query, collections),
        [sets.name for sets in collections.tested if not sets.is_ontology],
    )
