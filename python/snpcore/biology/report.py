"""The parts of a page that show annotation and enrichment, and their findings and methods in words."""

import polars as pl

from snpcore.biology import plots
from snpcore.biology.findings import Annotated, Enriched
from snpcore.biology.known_traits import STRENGTH
from snpcore.biology.text_files import UNNAMED
from snpcore.charts.page import Page
from snpcore.charts.text import count, number

HEADERS = {
    "variant_id": "Variant",
    "lead_id": "Locus",
    "chrom": "Chr",
    "pos": "Position",
    "element_class": "Element",
    "element_distance": "To element (bp)",
    "distance": "Distance (bp)",
    "regulomedb_rank": "RegulomeDB",
    "consequence_gene": "Gene",
    "sift": "SIFT",
    "polyphen": "PolyPhen",
    "cadd_phred": "CADD",
    "revel": "REVEL",
    "pubmed": "PubMed",
    "set_id": "Set",
    "n_genes": "Count",
    "p_fisher": "Fisher's p",
    "p": "p",
    "log_p": "−log₁₀ p",
    "q": "q",
}


def show_table(page: Page, frame: pl.DataFrame, most_rows: int = 2000, empty: str = "None.") -> None:
    """A table without its empty columns, under readable names, with room to wrap after each comma."""
    kept = frame.select(name for name in frame.columns if frame[name].count())
    headers = {name: HEADERS.get(name, name.replace("_", " ").capitalize()) for name in kept.columns}
    lists = dict.fromkeys(["genes", "coding_genes", "proxies"], lambda cell: str(cell).replace(",", ", "))
    formats = {**lists, "stability": "{:.2f}".format}
    page.table(kept, headers=headers, formats=formats, most_rows=most_rows, empty=empty)


def annotation_summary(result: Annotated) -> str:
    loci, table = result.loci, result.table
    parts = [count(loci.height, "locus", "loci")]
    if "gene" in table:
        inside = (loci["distance"] == 0).sum()
        parts.append(
            f"{inside:,} inside a gene, and {count(table['gene'].drop_nulls().n_unique(), 'gene')} in all"
        )
    if "traits" in loci:
        parts.append(f"{loci['traits'].count():,} with a known trait")
    if "deleterious" in table:
        parts.append(count(table.filter("deleterious")["variant_id"].n_unique(), "deleterious variant"))
    return "; ".join(parts) + "."


def add_annotation(page: Page, result: Annotated) -> None:
    """Where the variants fall, their harmful ones, and the traits that they are known for."""
    table = result.table
    if table.is_empty():
        return
    page.section("Consequences", annotation_summary(result))
    known = {"region": plots.gene_regions, "consequence": plots.consequences}
    drawn = [draw for column, draw in known.items() if column in table and table[column].count()]
    page.plots(*(draw(result, wide=len(drawn) == 1) for draw in drawn))
    if "flagged_by" in table:
        harmful = table.drop_nulls("flagged_by").unique("variant_id", keep="first", maintain_order=True)
        page.heading("Variants predicted to be harmful")
        columns = [
            "variant_id", "lead_id", "consequence_gene", "consequence", "sift", "polyphen", "cadd_phred",
            "revel", "flagged_by",
        ]  # fmt: skip
        show_table(page, harmful.select(columns), 500)
    if result.traits is not None:
        page.heading("Known traits")
        strength = pl.when(pl.col("p").is_not_null()).then(-STRENGTH)  # as a number, so that it sorts
        reports = result.traits.with_columns(p=strength).rename({"p": "log_p"}).drop("source")
        show_table(page, reports, 500, "No trait has been reported for these variants or genes.")


def annotation_methods(result: Annotated) -> str:
    if "gene" not in result.table:
        return ""
    source = f" ({result.gene_file})" if result.gene_file else ""
    return f"The variants of each locus were assigned the genes that hold them or lie nearest{source}."


def annotation_page(result: Annotated) -> Page:
    page = Page("Annotation of loci", annotation_methods(result)).verdict(annotation_summary(result))
    show_table(
        page.section(
            "Loci",
            "Region and distance are the lead's; genes and traits include those of its other variants.",
        ),
        result.loci,
    )
    add_annotation(page, result)
    return page


def enrichment_summary(result: Enriched) -> str:
    hits, fdr, sentences = result.significant, result.settings.fdr, []
    if result.collections.height:
        tested = count(int(result.collections["sets"].sum()), "gene set")
        found = (
            f"{hits.height:,} of {tested} {'is' if hits.height == 1 else 'are'}"
            if hits.height
            else f"None of {tested} is"
        )
        first = f", led by “{hits['name'][0]:.100}” (q = {number(hits['q'][0], 2)})" if hits.height else ""
        sentences.append(f"{found} enriched at q < {fdr:g}{first}.")
    if result.disease is not None:
        row = result.disease.row(0, named=True)
        sentences.append(
            f"{row['overlap']:,} of {count(row['size'], 'gene')} of {row['name']} overlap (p = "
            f"{number(row['p'], 2)})."
        )
    return " ".join(sentences)


def enrichment_methods(result: Enriched) -> str:
    settings, sentences = result.settings, []
    if result.collections.height:
        names = ", ".join(name for name in result.collections["collection"] if name != UNNAMED)
        sentences.append(
            f"Gene sets{f' ({names})' if names else ''} of {settings.min_size} to {settings.max_size} "
            "genes were tested for "
            "over-representation"
        )
        sentences[0] += (
            f" by counting the loci with a member gene within {settings.window_kb:g} kb, each locus once, "
            "against "
            "the tested variants with as many genes and proxies, which allows for gene length and clustering."
            if result.null == "matched"
            else " with the hypergeometric test."
        )
        sentences.append("P-values were adjusted within each collection by the Benjamini-Hochberg method.")
    if result.disease is not None:
        total = result.disease["background"][0]
        sentences.append(
            f"The overlap with the disease genes was given Fisher's one-sided test, among {total:,} genes."
        )
    if result.network is not None and result.network.edges.height:
        basis = "their genes' GO biological process terms" if result.network.by_function else "their genes"
        sentences.append(
            f"Enriched sets that share a gene were joined, with the Jaccard index of {basis} as the weight, "
            "ranked by closeness centrality and grouped into modules by the Louvain method."
        )
    return " ".join(sentences)


def add_enrichment(page: Page, result: Enriched, lead: str = "") -> None:
    """Dot plots, the table of sets, the disease genes and the pathway network."""
    hits = result.significant
    page.section("Gene sets", lead)
    if result.of_loci and result.null == "plain":
        page.note(
            "These are plain tests of the genes at loci. Variants land in long genes by chance, so sets "
            "of long genes, such as those of the synapse, can come out without any signal."
        )
    page.plots(
        *(plots.enrichment(result, name) for name in hits["collection"].unique(maintain_order=True).head(8))
    )
    if result.collections.height:
        if hits.is_empty() and result.table.height:
            page.text("These came nearest, and chance alone could explain them.")
        rows = hits if hits.height else result.table.head(10)
        which = ["collection"] * (result.collections.height > 1)
        columns = ["name", "set_id", *which, "overlap", "expected", "size", "p", "q", "genes"]
        show_table(page, rows.select(columns), 500, "No set has any of the genes.")
    if result.disease is not None:
        show_table(page.heading("Disease genes"), result.disease)
    if result.network is not None and result.network.nodes.height > 1:
        network = result.network
        page.section(
            "Pathway network",
            f"{count(network.nodes.height, 'enriched set')} in {count(network.modules.height, 'module')}.",
        )
        show_table(page.plots(network.plot()).heading("Modules and their gene clusters"), network.modules)


def enrichment_page(result: Enriched) -> Page:
    subject = f"{count(len(result.genes), 'gene')}{' at loci' * result.of_loci}"
    page = Page("Gene set enrichment", subject)
    page.verdict(enrichment_summary(result), tone="good" if result.significant.height else "plain")
    add_enrichment(page, result)
    page.section("Methods").copyable(enrichment_methods(result))
    if result.collections.height:
        show_table(page, result.collections)
    return page
