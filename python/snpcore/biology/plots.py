"""Plots of annotation and enrichment. Each takes that result, or a study that was run with genes and sets."""

from typing import Any

import polars as pl

from snpcore import charts as reporting
from snpcore.base.errors import InputError
from snpcore.biology.text_files import UNNAMED
from snpcore.charts import Plot, count, number
from snpcore.charts.genomic import minus_log10

MOST_NODES = 40


def _part(result: Any, name: str, needs: str) -> Any:
    """The annotation, enrichment or network in a study or its biology. Any other result is itself."""
    found = getattr(result, "biology", result)
    found = getattr(found, name, found)
    if found is None:
        raise InputError(f"this result has no {name}; it needs {needs}")
    return found


def _tally(annotation: Any, column: str, needs: str, title: str, caption: str, wide: bool) -> Plot:
    table = _part(annotation, "annotation", needs).table
    if column not in table:
        raise InputError(f"this annotation has no {column}; it needs {needs}")
    variants = table.select(
        pl.col(column).filter(pl.struct("variant_id", "pos").hash().is_first_distinct())
    ).drop_nulls()
    tally = variants[column].value_counts().sort("count", column, descending=[True, False]).head(15)
    names = tally[column].str.strip_suffix("_variant").str.replace_all("_", " ").to_list()
    notes = [f"{n:,} ({n / variants.height:.0%})" for n in tally["count"]]
    return reporting.bars(
        names, tally["count"], notes=notes, title=title, caption=caption, x_label="Variants", wide=wide
    )


def gene_regions(annotation: Any, *, wide: bool = False) -> Plot:
    """Where the variants of the loci fall in their genes."""
    caption = "Each variant by its first gene. Upstream and downstream are within 5 kb."
    return _tally(annotation, "region", "genes", "Place in the gene", caption, wide)


def consequences(annotation: Any, *, wide: bool = False) -> Plot:
    """The most severe consequence that VEP gives each variant (Saha 2021, figure 3)."""
    caption = "The most severe of each variant, from VEP."
    return _tally(annotation, "consequence", "VEP's output", "Consequences", caption, wide)


def enrichment(result: Any, collection: str | None = None, top: int = 20) -> Plot:
    """A dot plot of the `top` enriched sets (Saha 2021, figures 4 to 7), of one collection or of all."""
    found = _part(result, "enrichment", "genes and sets")
    rows = found.significant
    if collection is not None:
        if collection not in (known := found.collections["collection"].to_list()):
            raise InputError(f"no collection is named {collection!r}; there are {', '.join(known)}")
        rows = rows.filter(pl.col("collection") == collection)
    shown = rows.head(top)
    tips = [
        f"{row['set_id']}: {row['overlap']} found, {number(row['expected'], 2)} expected, q = "
        f"{number(row['q'], 2)}\n{row['genes']:.300}"
        for row in shown.iter_rows(named=True)
    ]
    which = f"The {shown.height} strongest of " if shown.height < rows.height else ""
    return reporting.dot_plot(
        shown["name"].to_list(),
        shown["fold"],
        shown["overlap"],
        minus_log10(shown["q"]),
        tips=tips,
        title=f"Enriched sets: {collection}" if collection not in (None, UNNAMED) else "Enriched sets",
        caption=f"{which}{count(rows.height, 'set')} with q < {found.settings.fdr:g}, strongest first.",
        x_label="Times as many as expected",
        size_label="Loci" if found.null == "matched" else "Genes",
        shade_label="−log₁₀ q",
    )


def pathway_network(result: Any) -> Plot:
    """The network of enriched pathways, coloured by module (Saha 2021, figure 8)."""
    network = _part(getattr(result, "biology", result), "network", "an enriched set")
    nodes = network.nodes.filter(pl.col("centrality").rank("ordinal", descending=True) <= MOST_NODES)
    place = {set_id: index for index, set_id in enumerate(nodes["set_id"])}
    links = network.edges.select("set_a", "set_b", "weight").iter_rows()
    edges = [(place[a], place[b], weight) for a, b, weight in links if a in place and b in place]
    basis = "their genes' GO-BP terms" if network.by_function else "their genes"
    which = (
        f"The {nodes.height} most central of {network.nodes.height} sets. "
        if nodes.height < network.nodes.height
        else ""
    )
    return reporting.network(
        nodes["name"].to_list(),
        edges,
        sizes=nodes["centrality"],
        groups=[f"Module {module}" for module in nodes["module"]],
        tips=[f"{name}\n{genes:.300}" for name, genes in nodes.select("name", "genes").iter_rows()],
        layout="ring",
        title="Pathway network",
        caption=f"{which}Sets that share a gene are joined, more thickly the more alike {basis} are. "
        "Larger dots are more central.",
    )
