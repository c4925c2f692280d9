"""Over-representation of gene sets among a list of genes, or among the genes at loci."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from snpcore.base import compute
from snpcore.biology.findings import Enriched, PathwayNetwork
from snpcore.biology.names import ENRICHMENT, NETWORK
from snpcore.biology.pathways import pathway_network
from snpcore.biology.queries import Query, gene_query, locus_query
from snpcore.biology.reference_files import ReferenceFiles, paths_of
from snpcore.biology.report import enrichment_page, enrichment_summary
from snpcore.biology.results import BiologyResult
from snpcore.biology.set_tests import Collections, collection_test, disease_test, gene_terms
from snpcore.biology.text_files import PathLike
from snpcore.biology.variants import is_study, read_loci
from snpcore.charts import Page
from snpcore.io.tables import Source
from snpcore.options import keywords
from snpcore.options.biology import Biology, GeneFile, GeneLists, Ontologies, SetTests, Tested
from snpcore.options.running import Threads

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


class Enrichment(Enriched, BiologyResult):
    """What `enrich` found: `table`, its `significant` rows, their `network`, and the `disease` test."""

    KIND = ENRICHMENT

    @cached_property
    def network(self) -> PathwayNetwork | None:
        hits = self.significant
        pathways = hits.filter(pl.col("collection").is_in(self.pathway_collections))
        nodes = (pathways if pathways.height else hits).drop("q")
        return pathway_network(nodes, self.gene_terms, seed=self.settings.seed) if hits.height else None

    @property
    def files(self) -> dict[str, pl.DataFrame | str]:
        disease = {} if self.disease is None else {"disease_overlap.tsv": self.disease}
        network = self.network
        tables = zip(NETWORK, (network.nodes, network.edges, network.modules), strict=True) if network else ()
        return {"enrichment.tsv": self.table, **disease, **dict(tables)}

    def summary(self) -> str:
        """The findings in a sentence."""
        return enrichment_summary(self)

    def page(self) -> Page:
        return enrichment_page(self)


@keywords
def enrich(
    source: Source,
    sets: Source | Sequence[Source] = None,
    *,
    out: PathLike | None = None,
    ontologies: Ontologies,
    genome: GeneFile,
    pool: Tested,
    lists: GeneLists,
    settings: SetTests,
    running: Threads,
) -> Enrichment:
    """Test gene sets for over-representation, with Benjamini-Hochberg within each collection.

    `source` is a list of genes, which gets the hypergeometric test. Its background is the genes in any
    set, cut to the list `background` (all of that list with `keep_unannotated`), or a number.

    Or it is a study, a results folder or, with `tested`, a list of variants. Each locus then takes the
    `genes` that hold it or lie nearest within `window_kb`, protein-coding ones unless `protein_coding` is
    false. It counts once, against tested variants like it. `null="plain"` tests those genes as a list.

    `sets` are GMT files, or annotations with their ontology in `go` (see `read_gene_sets`). With `out`, the
    result is also saved in that folder.
    """
    options = Biology(sets=sets, **vars(ontologies), **vars(genome))
    inputs = paths_of(source, pool.tested, lists.background, lists.disease_genes, *vars(options).values())
    if out is not None:
        Enrichment.check(out, source, inputs)
    with compute.limits(running.threads):
        files = ReferenceFiles(options)
        collections = Collections(options, lists, files.ids)
        if is_study(source) or pool.tested is not None or settings.null == "matched":
            loci = read_loci(source, pool.tested, genome.build)
            query = locus_query(loci, files, settings, collections.background)
        else:
            query = gene_query(source, files, settings)
        result = enrich_query(query, collections, settings)
        if out is not None:
            result.save(out, inputs=inputs, source=source)
    return result


def enrich_query(query: Query, collections: Collections, settings: SetTests) -> Enrichment:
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
