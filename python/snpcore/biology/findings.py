"""What annotation and enrichment found, apart from how it is found, shown and saved."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import polars as pl

from snpcore.biology import plots
from snpcore.biology.builds import Build
from snpcore.charts import Plot
from snpcore.options.biology import SetTests

_OF_LEAD = ("region", "distance", "element_class", "element_distance", "consequence", "regulomedb_rank")
_OF_ALL = {"gene": ("genes", ","), "coding_gene": ("coding_genes", ","), "traits": ("traits", "; ")}


def listed(table: pl.DataFrame, by: list[str], column: str, name: str, separator: str = ",") -> pl.DataFrame:
    """For each group, the distinct values of `column` in their order, as one cell called `name`."""
    rows = table.select(*by, pl.col(column).alias(name)).drop_nulls(name).unique(maintain_order=True)
    return rows.group_by(by).agg(name).with_columns(pl.col(name).list.join(separator))


@dataclass(frozen=True)
class Annotated:
    """`table` has a row for each variant and gene. Its `locus` counts the loci from 1.

    `traits` has a row for each report, and is None unless a file of traits was given. `variants` are those
    of `table` on `build`, which is the chain's target if there was one.
    """

    table: pl.DataFrame
    traits: pl.DataFrame | None = field(repr=False)
    variants: pl.DataFrame = field(repr=False)
    build: Build
    gene_file: str | None

    @cached_property
    def loci(self) -> pl.DataFrame:
        """A row for each locus: the lead's own facts, and the genes and traits of all its variants."""
        table = self.table
        first, last = (pl.col("locus").ne_missing(pl.col("locus").shift(step)) for step in (1, -1))
        own = (name for name in _OF_LEAD if name in table)
        of_all = (pl.col(column).alias(name) for column, (name, _) in _OF_ALL.items() if column in table)
        rows = table.select("locus", "variant_id", "chrom", "pos", *own, *of_all)
        found = rows.filter(first)
        for name, separator in _OF_ALL.values():
            if name in rows:
                cells = rows.filter(~(first & last)).select("locus", pl.col(name).str.split(separator))
                cells = listed(cells.explode(name), ["locus"], name, name, separator)
                at = found["locus"].search_sorted(cells["locus"])
                found = found.with_columns(found[name].scatter(at, cells[name]))
        front = ("variant_id", "chrom", "pos", "^genes$")
        return found.select(*front, pl.exclude("locus", *front))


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

    def plot(self) -> Plot:
        return plots.pathway_network(self)

    def _repr_svg_(self) -> str:
        return str(self.plot().svg)


@dataclass(frozen=True)
class Enriched:
    """`table` has `set_id name overlap size p q genes expected fold collection` for each set that was hit.

    `overlap` counts loci under the `matched` null, and genes under the `plain` one. `collections` says how
    many sets, background genes and query genes or loci each collection's tests used. `disease` is the test
    against a list of disease genes.
    """

    table: pl.DataFrame
    null: Literal["matched", "plain"]
    settings: SetTests = field(repr=False)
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
        raise NotImplementedError
