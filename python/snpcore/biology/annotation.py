"""What is known at each locus: its genes, regulatory elements, traits and predicted effects."""

import logging
from functools import cached_property

import polars as pl

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.biology import builds, known_traits as known, predicted_effects
from snpcore.biology.findings import Annotated, listed
from snpcore.biology.genes import Genes
from snpcore.biology.intervals import closest
from snpcore.biology.names import ANNOTATION
from snpcore.biology.placement import Placement
from snpcore.biology.reference_files import ReferenceFiles, paths_of
from snpcore.biology.report import annotation_page, annotation_summary
from snpcore.biology.results import BiologyResult
from snpcore.biology.text_files import PathLike
from snpcore.biology.variants import Loci, read_loci
from snpcore.charts import Page
from snpcore.io.tables import Source, shown
from snpcore.options import keywords
from snpcore.options.biology import Biology, Genome, Knowledge, Tested
from snpcore.options.running import Threads

log = logging.getLogger("snpcore")


class Annotation(Annotated, BiologyResult):
    """What `annotate` found: `table` by variant and gene, `loci` by locus, and `traits` by report."""

    KIND = ANNOTATION

    @cached_property
    def vcf(self) -> str:
        """The text of a VCF of the variants, for VEP."""
        return predicted_effects.vcf_text(self.variants, self.build)

    @property
    def files(self) -> dict[str, pl.DataFrame | str]:
        contents = zip(self.KIND.files, (self.table, self.loci, self.traits, self.vcf), strict=True)
        return {name: content for name, content in contents if content is not None}

    def summary(self) -> str:
        """The findings in a sentence."""
        return annotation_summary(self)

    def page(self) -> Page:
        return annotation_page(self)


@keywords
def annotate(
    source: Source,
    genes: Source = None,
    *,
    out: PathLike | None = None,
    genome: Genome,
    knowledge: Knowledge,
    pool: Tested,
    running: Threads,
) -> Annotation:
    """The genes that hold, or lie nearest to, the variants of each locus, and what else is known there.

    `source` is a study, a results folder or a list of variants, and `genes` a gene file. Files on another
    build than the variants' are refused, unless `chain` lifts the variants to it. With `out`, the result is
    also saved in that folder.
    """
    options = Biology(genes=genes, **vars(genome), **vars(knowledge))
    if not options.names_files(but="ids"):
        raise InputError("nothing to annotate with: give a gene file (--genes)")
    inputs = paths_of(source, pool.tested, *vars(options).values())
    if out is not None:
        Annotation.check(out, source, inputs)
    with compute.limits(running.threads):
        result = annotate_loci(read_loci(source, pool.tested, genome.build), ReferenceFiles(options))
        if out is not None:
            result.save(out, inputs=inputs, source=source)
    return result


def annotate_loci(loci: Loci, files: ReferenceFiles) -> Annotation:
    variants = loci.members
    lifted = files.chain.lift(variants) if files.chain else variants
    predictions = files.predictions(pl.concat([variants, lifted]))
    placement = files.placement(
        loci.everything, loci.build, *((file.name, file.build) for file, _ in predictions)
    )

    table = variants.select(
        "variant_id",
        "chrom",
        "pos",
        lead_id=loci.table["variant_id"].gather(variants["locus"]),
        role="role",
        locus="locus",
        row=pl.int_range(pl.len()),
    )
    if files.chain:
        table = table.with_columns(lifted_chrom=lifted["chrom"], lifted_pos=lifted["pos"])
    if files.chain and (lost := variants["pos"].count() - lifted["pos"].count()):
        log.warning("%s does not lift %d of the %d variants", files.chain.name, lost, variants.height)
    found = []
    if files.genes:
        found += _genes(placement.on(files.genes.build, variants), files.genes)
    if files.elements:
        found.append(files.elements.nearest(placement.on(files.elements.build, variants)))
    found += [summarise(file.pairs(variants, placement)) for file, summarise in predictions]
    for columns in found:
        table = table.join(columns, on="row", how="left", maintain_order="left_right")
    reports = None
    if files.traits:
        table, reports = _with_traits(table, variants, files, placement)
    table = table.sort("locus", maintain_order=True).select(pl.exclude("locus", "row"), pl.col("locus") + 1)
    own = placement.build or (files.genes.build if files.genes else builds.Build())
    build = files.chain.target if files.chain else own
    return Annotation(table, reports, lifted, build, files.genes.label if files.genes else None)


def _genes(variants: pl.DataFrame, genes: Genes) -> list[pl.DataFrame]:
    """The genes at each variant's `row` and, if there are other kinds too, the nearest coding gene."""
    near = genes.near(variants)
    bare = variants["pos"].fill_null(0).to_numpy() > 0
    bare[near["row"]] = False
    if bare.any():
        chromosomes = shown(variants["chrom"].filter(bare).unique(maintain_order=True))
        log.warning(
            "%s has no genes on %s, where %d of the variants lie", genes.name, chromosomes, bare.sum()
        )
    found = [near.drop(name for name in ("gene_id", "entrez", "biotype") if not genes.table[name].count())]
    coding = genes.coding()
    if coding is not None and coding.height < genes.table.height:
        hits = closest(variants, coding)
        pairs = (
            coding[hits.feature].with_columns(row=hits.variant, distance=hits.distance).sort("start", "key")
        )
        distances = pairs.select("row", coding_distance="distance").unique("row")
        found += [listed(pairs, ["row"], "gene", "coding_gene"), distances]
    return found


def _with_traits(
    table: pl.DataFrame, variants: pl.DataFrame, files: ReferenceFiles, placement: Placement
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`table` with the columns `traits` and `gene_diseases`, and the reports behind them, strongest first."""
    found, window = [], round(1000 * files.options.trait_window_kb)
    for file in files.traits:
        if file.by_gene and "gene" not in table:
            raise InputError(f"{file.name}: it lists the diseases of genes, so it needs --genes")
        found.append(
            file.of_genes(table.drop_nulls("gene"), files.ids)
            if file.by_gene
            else file.of_variants(variants, placement, window)
        )
    reports = pl.concat(found).sort(
        "row", known.STRENGTH, "trait", "reported", "pubmed", "source", nulls_last=True
    )
    of_gene = pl.col("matched_by") == "gene"
    if not all(file.by_gene for file in files.traits):
        cells = listed(reports.filter(~of_gene), ["row"], "trait", "traits", "; ")
        table = table.join(cells, on="row", how="left", maintain_order="left")
    if any(file.by_gene for file in files.traits):
        rows = reports.filter(of_gene).rename({"reported": "gene"})
        cells = listed(rows, ["row", "gene"], "trait", "gene_diseases", "; ")
        table = table.join(cells, on=["row", "gene"], how="left", maintain_order="left")
    owners = table.select("row", "locus", "lead_id", "variant_id").unique("row")
    reports = reports.join(owners, on="row", maintain_order="left").sort("locus", maintain_order=True)
    # A gene's diseases are listed once for a locus, however many of its proxies lie in the gene.
    first = pl.struct("locus", "reported", "trait", "pubmed", "source").is_first_distinct()
    return table, reports.filter(~of_gene | first).select("lead_id", "variant_id", *list(known.COLUMNS)[1:])
