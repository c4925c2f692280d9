"""What is known at each locus: its genes, regulatory elements, traits and predicted effects."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.biology import builds, effects, traits as known
from snpcore.biology.genes import Genes
from snpcore.biology.intervals import closest, kilobases
from snpcore.biology.lines import PathLike
from snpcore.biology.maps import Maps, paths_of
from snpcore.biology.names import ANNOTATION
from snpcore.biology.placement import Placement
from snpcore.biology.results import BiologyResult
from snpcore.biology.variants import Loci, read_loci
from snpcore.io.tables import Source, shown

if TYPE_CHECKING:
    from snpcore.charts import Page

log = logging.getLogger("snpcore")

MAX_TRAIT_WINDOW_KB = 5000


@dataclass(frozen=True)
class Annotation(BiologyResult):
    """`table` has a row for each variant and gene. Its `locus` counts the loci from 1.

    `traits` has a row for each report, and is None unless a file of traits was given. `variants` are the
    leads and proxies on `build`, which is the chain's target if there was one.
    """

    KIND = ANNOTATION

    table: pl.DataFrame
    traits: pl.DataFrame | None = field(repr=False)
    variants: pl.DataFrame = field(repr=False)
    build: builds.Build
    gene_file: str | None

    @cached_property
    def loci(self) -> pl.DataFrame:
        """A row for each locus."""
        return _by_locus(self.table)

    @property
    def vcf(self) -> str:
        """The text of a VCF of the variants, for VEP."""
        return effects.vcf_text(self.variants, self.build)

    @property
    def files(self) -> dict[str, pl.DataFrame | str]:
        contents = zip(self.KIND.files, (self.table, self.loci, self.traits, self.vcf), strict=True)
        return {name: content for name, content in contents if content is not None}

    def page(self) -> Page:
        from snpcore.biology.report import annotation_page

        return annotation_page(self)


def annotate(
    source: Source,
    genes: Source = None,
    *,
    regulatory: Source = None,
    traits: Source | Sequence[Source] = None,
    trait_window_kb: float = 0,
    vep: PathLike | None = None,
    regulomedb: PathLike | None = None,
    tested: Source = None,
    ids: Source = None,
    build: str | None = None,
    chain: PathLike | None = None,
    out: PathLike | None = None,
    threads: int | None = None,
) -> Annotation:
    """The genes that hold, or lie nearest to, each locus and its proxies, and what else is known there.

    `source` is a study, a results folder or a list of variants; `tested` (a .bim) places bare ids.
    `genes` is GTF, GFF3, BED, a PLINK gene list or an Ensembl table, and `regulatory` a BED of elements.
    `traits` are GWAS Catalog or DisGeNET files, matched at the variant or within `trait_window_kb`.
    `vep` and `regulomedb` are those tools' output. Files on another build than the variants' (`build`,
    or else what their ids and places show) are refused, unless `chain` lifts the variants to it.
    With `out`, the result is also saved in that folder.
    """
    inputs = paths_of(source, genes, regulatory, traits, vep, regulomedb, tested, ids, chain)
    if all(file is None for file in (genes, regulatory, traits, vep, regulomedb, chain)):
        raise InputError("nothing to annotate with: give a gene file (--genes)")
    if out is not None:
        Annotation.check(out, source, inputs)
    window = kilobases(trait_window_kb, "--trait-window-kb")
    if trait_window_kb > MAX_TRAIT_WINDOW_KB:
        raise InputError(f"--trait-window-kb is at most {MAX_TRAIT_WINDOW_KB:,}, not {trait_window_kb:g}")
    with compute.limits(threads):
        maps = Maps(genes, ids, regulatory, traits, chain, vep, regulomedb)
        result = annotate_loci(read_loci(source, tested, build), maps, window)
        if out is not None:
            result.save(out, inputs=inputs, source=source)
    return result


def annotate_loci(loci: Loci, maps: Maps, trait_window: int = 0) -> Annotation:
    variants = loci.members
    lifted = maps.chain.lift(variants) if maps.chain else variants
    predictions = maps.predictions(pl.concat([variants, lifted]))
    placement = maps.placement(
        loci.everything, loci.build, *((file.name, file.build) for file, _ in predictions)
    )

    table = variants.select(
        "variant_id",
        "chrom",
        "pos",
        lead_id=loci.table["variant_id"].gather(variants["locus"]),
        role=pl.when("lead").then(pl.lit("lead")).otherwise(pl.lit("proxy")),
        locus="locus",
        row=pl.int_range(pl.len()),
    )
    if maps.chain:
        table = table.with_columns(lifted_chrom=lifted["chrom"], lifted_pos=lifted["pos"])
    if maps.chain and (lost := variants["pos"].count() - lifted["pos"].count()):
        log.warning("%s does not lift %d of the %d variants", maps.chain.name, lost, variants.height)
    found = []
    if maps.genes:
        found += _genes(placement.on(maps.genes.build, variants), maps.genes)
    if maps.elements:
        found.append(maps.elements.nearest(placement.on(maps.elements.build, variants)))
    found += [summarise(file.pairs(variants, placement)) for file, summarise in predictions]
    for columns in found:
        table = table.join(columns, on="row", how="left", maintain_order="left_right")
    reports = None
    if maps.traits:
        table, reports = _with_traits(table, variants, maps, placement, trait_window)
    table = table.sort("locus", maintain_order=True).select(pl.exclude("locus", "row"), pl.col("locus") + 1)
    build = (
        maps.chain.target
        if maps.chain
        else placement.build or (maps.genes.build if maps.genes else builds.Build())
    )
    return Annotation(table, reports, lifted, build, maps.genes.label if maps.genes else None)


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
        found.append(
            pairs.group_by("row").agg(coding_gene=_listed("gene"), coding_distance=pl.col("distance").first())
        )
    return found


def _listed(column: str | pl.Expr, separator: str = ",") -> pl.Expr:
    """The distinct values of a group in their order, as one cell."""
    values = pl.col(column) if isinstance(column, str) else column
    return values.drop_nulls().unique(maintain_order=True).str.join(separator).replace("", None)


def _with_traits(
    table: pl.DataFrame, variants: pl.DataFrame, maps: Maps, placement: Placement, window: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`table` with the columns `traits` and `gene_diseases`, and the reports behind them, strongest first."""
    found = []
    for file in maps.traits:
        if file.by_gene and "gene" not in table:
            raise InputError(f"{file.name}: it lists the diseases of genes, so it needs --genes")
        found.append(
            file.of_genes(table.drop_nulls("gene"), maps.ids)
            if file.by_gene
            else file.of_variants(variants, placement, window)
        )
    reports = pl.concat(found).sort(
        "row", known.STRENGTH, "trait", "reported", "pubmed", "source", nulls_last=True
    )
    of_gene = pl.col("matched_by") == "gene"
    if not all(file.by_gene for file in maps.traits):
        listed = reports.filter(~of_gene).group_by("row").agg(traits=_listed("trait", "; "))
        table = table.join(listed, on="row", how="left", maintain_order="left")
    if any(file.by_gene for file in maps.traits):
        listed = (
            reports.filter(of_gene).group_by("row", gene="reported").agg(gene_diseases=_listed("trait", "; "))
        )
        table = table.join(listed, on=["row", "gene"], how="left", maintain_order="left")
    owners = table.select("row", "locus", "lead_id", "variant_id").unique("row")
    reports = reports.join(owners, on="row", maintain_order="left").sort("locus", maintain_order=True)
    # A gene's diseases are listed once for a locus, however many of its proxies lie in the gene.
    first = pl.struct("locus", "reported", "trait", "pubmed", "source").is_first_distinct()
    return table, reports.filter(~of_gene | first).select("lead_id", "variant_id", *list(known.COLUMNS)[1:])


def _by_locus(table: pl.DataFrame) -> pl.DataFrame:
    """A row for each locus: the lead's own facts, and the genes and traits of all its variants."""
    own = ["region", "distance", "element_class", "element_distance", "consequence", "regulomedb_rank"]
    leads = table.filter(pl.col("locus").is_first_distinct())
    found = leads.select("locus", "variant_id", "chrom", "pos", *(name for name in own if name in table))
    for column, name, separator in (
        ("gene", "genes", ","),
        ("coding_gene", "coding_genes", ","),
        ("traits", "traits", "; "),
    ):
        if column in table:
            cells = table.select("locus", pl.col(column).str.split(separator).alias(name)).explode(name)
            listed = cells.drop_nulls().unique(maintain_order=True).group_by("locus").agg(name)
            found = found.join(
                listed.with_columns(pl.col(name).list.join(separator)),
                on="locus",
                how="left",
                maintain_order="left",
            )
    return found.select(
        pl.col("variant_id", "chrom", "pos"),
        pl.col("^genes$"),
        pl.exclude("locus", "variant_id", "chrom", "pos", "genes"),
    )
