"""Plots of a study's tests, over the genome and at a locus."""

import math
from typing import Any

import polars as pl

from snpcore import charts
from snpcore.base.errors import InputError
from snpcore.charts import COLOURS, Plot, Series, count, number
from snpcore.charts.text import p_value
from snpcore.data.genome import AUTOSOMES
from snpcore.jobs.gwas import regions
from snpcore.jobs.gwas.findings import Findings
from snpcore.jobs.gwas.wording import method_of

GENOME_WIDE = (-math.log10(5e-8), "p = 5e-8")


def own_tests(study: Findings, rows: pl.DataFrame) -> pl.DataFrame:
    """`rows`, which name variants, with the `log10p`, `pip` and `frequency` of each variant's own test."""
    wanted = pl.col("variant_id").is_in(rows["variant_id"].implode())
    own = regions.tested(study.variants.filter(wanted)).select("variant_id", "log10p", "pip", "frequency")
    rows = rows.drop("log10p", "pip", "frequency", strict=False)
    return rows.join(own.unique("variant_id").collect(), on="variant_id", how="left", maintain_order="left")


def _named_loci(study: Findings) -> pl.DataFrame:
    """The loci with a `label`, a `tip`, and the `log10p` of the lead's own test."""
    loci = own_tests(study, study.loci)
    genes = loci["genes"] if "genes" in loci else pl.Series([None] * loci.height, dtype=pl.String)
    if study.biology is not None and "coding_genes" in study.biology.annotation.loci:
        genes = study.biology.annotation.loci["coding_genes"].fill_null(genes)
    tips = [
        f"{_tip(row, f', {listed:.80}' if listed else '')}, q = {number(row['q'], 2)}"
        for row, listed in zip(loci.iter_rows(named=True), genes, strict=True)
    ]
    label = pl.coalesce(genes.str.extract(f"^([^,]{{1,{regions.LONGEST_NAME}}})(?:,|$)"), regions.SHORT_NAME)
    return loci.with_columns(label=label, tip=pl.Series(tips, dtype=pl.String))


def _tip(row: dict[str, Any], more: str = "") -> str:
    p = "–" if row["log10p"] is None else p_value(row["log10p"])
    return f"{row['variant_id']} at {row['chrom']}:{number(row['pos'])}{more}\np = {p}"


def manhattan(study: Findings, chrom: str | int | None = None) -> Plot:
    """Each variant's test along the genome, or along one chromosome, with the loci marked."""
    tested = regions.tested(study.variants).select("chrom", "pos", "log10p", f"^{AUTOSOMES}$").collect()
    loci = _named_loci(study)
    if chrom is not None:
        wanted = pl.col("chrom") == regions.chromosome(str(chrom), tested.lazy())
        tested, loci = tested.filter(wanted), loci.filter(wanted)
    marks = f" Orange marks {method_of(study.metrics).one_finding}." * bool(loci.height)
    caption = f"The single-variant test of {count(tested.height, 'variant')}.{marks}"
    return charts.manhattan(tested, loci, caption=caption)


def _column(study: Findings, name: str) -> pl.Series:
    return regions.tested(study.variants).select(name).collect().to_series()


def qq(study: Findings) -> Plot:
    """The p-values against those of pure chance, with the loci marked."""
    caption = "A late rise above the grey band is signal. An early one is many small effects, or confounding."
    marked = own_tests(study, study.loci)["log10p"].drop_nulls()
    return charts.qq(_column(study, "log10p"), marked, logged=True, caption=caption)


def p_values(study: Findings) -> Plot:
    """A histogram of the variants' p-values."""
    return charts.histogram(
        _column(study, "p"),
        bins=20,
        title="P-values",
        caption="Chance alone gives bars of equal height.",
        x_label="p",
        y_label="Variants",
        x_limits=(0, 1),
    )


def stability(study: Findings) -> Plot:
    """How often each locus is chosen again when the people change, against the strength of its test."""
    loci = _named_loci(study)
    return charts.scatter(
        Series(
            loci["log10p"],
            loci["stability"],
            tips=loci["tip"].to_list(),
            labels=loci["label"].head(12).to_list(),
            colour=COLOURS[1],
        ),
        title="Stability",
        caption=f"The share of {method_of(study.metrics).trials}.",
        x_label="−log₁₀ p",
        y_label="Stability",
        y_limits=(-0.04, 1.08),
    )


def region_plot(
    variants: pl.DataFrame, lead: str, span: tuple[int, int], genes: regions.Genes | None, title: str
) -> Plot:
    """The regional plot of `variant_id chrom pos log10p pip r set`, where `r` is with the variant `lead`."""
    tips = [
        _tip(row)
        + (f", r² = {row['r'] ** 2:.2f}" if row["r"] is not None else "")
        + (f", pip = {row['pip']:.2f}" if row["pip"] is not None else "")
        for row in variants.iter_rows(named=True)
    ]
    is_lead = pl.col("variant_id") == lead
    best_of_set = pl.col("set").is_not_null() & (
        pl.col("pip").rank("ordinal", descending=True).over("set") == 1
    )
    points = variants.with_columns(
        lead=is_lead, label=pl.when(is_lead | best_of_set).then(regions.SHORT_NAME), tip=pl.Series(tips)
    )
    others = points.filter(~is_lead)["r"]
    caption = (
        "Colour is the LD with the lead, in the study's people." * (others.count() > 0)
        + " Grey variants lie outside this locus." * (0 < others.count() < len(others))
        + " Outlines mark the 95% credible sets." * (points["set"].count() > 0)
        + (f" {genes.remark}" if genes else "")
    )
    chrom = variants["chrom"][0]
    return charts.regional(
        points,
        genes.table if genes else None,
        chrom=chrom,
        span=span,
        h_lines=[GENOME_WIDE],
        title=title,
        caption=caption.strip(),
    )


def regional(study: Findings, locus: str | int = 1) -> Plot:
    """The tests around a locus, coloured by LD with its lead, with its credible sets and its genes.

    `locus` is the id of a lead, or its rank from 1. `snpcore.locus` shows any other place.
    """
    loci = regions.spans(study.loci).with_row_index("rank", 1)
    chosen = loci.filter(pl.col("variant_id" if isinstance(locus, str) else "rank") == locus)
    if chosen.is_empty():
        raise InputError(
            f"{locus} is neither the lead nor the rank of one of this study's {loci.height:,} loci"
        )
    lead, chrom, start, end = chosen.select("variant_id", "chrom", "start", "end").row(0)
    placed = (pl.col("chrom") == chrom) & (pl.col("pos") > 0)
    columns = ("variant_id", "chrom", "pos", "log10p", "pip", "r_lead")
    near = regions.tested(study.variants).filter(placed).select(columns).sort("pos").collect()
    if not (near["variant_id"] == lead).any():
        raise InputError(f"{lead} has no position or no test, so it has no region to plot")
    span = regions.around(near["pos"].to_numpy(), start, end)
    near, loci = near.filter(pl.col("pos").is_between(*span)), loci.filter(placed)
    own = loci["variant_id"].gather(regions.nearest_locus(near["pos"].to_numpy(), loci)) == lead
    near = regions.with_credible_sets(near.with_columns(r=pl.when(own).then("r_lead")), study.signals)
    genes = regions.kept_genes(study.biology, chrom, span)
    return region_plot(
        near, lead, span, genes, f"Locus {chosen['rank'][0]:,}: {chosen.select(regions.SHORT_NAME).item()}"
    )
