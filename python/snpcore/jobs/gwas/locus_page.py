"""What `locus` returns, and its page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from snpcore import charts
from snpcore.base.arrays import Array
from snpcore.charts import Page, Plot, count, number
from snpcore.charts.text import listed, p_value
from snpcore.io import output
from snpcore.jobs.gwas import regions
from snpcore.jobs.gwas.locus_genotypes import as_written
from snpcore.jobs.gwas.plots.association import region_plot
from snpcore.jobs.gwas.report import add_signal_table
from snpcore.jobs.gwas.tables import ALLELES, LOG_P, add_table, effects, span_text
from snpcore.jobs.gwas.wording import kind_of, trait_name
from snpcore.results import Content, Format, Kind, Result

TABLE, LD = ".tsv", ".ld.tsv.gz"
MOST_ROWS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Locus(Result):
    """One region of a study.

    Attributes:
        table: its variants by position: `variant_id chrom pos beta se p pip r effect_allele other_allele
            frequency n log10p`. `r` is the correlation with the lead, of copies of each one's effect allele.
        ld: that correlation of every pair, in the order of `table`. Given others, it is the partial one.
        by_genotype: the trait by copies of the lead's effect allele: `genotype copies n mean low high`.
        metrics: `trait chrom start end lead condition method n n_variants remarks`.
        unconditioned: given other variants, the study's own table and its lead.
        signals: the study's signals that lie here.
        study_metrics: the study's `metrics`.
    """

    KIND = Kind(
        command="locus",
        format=Format("snpcore-locus"),
        record=".json",
        page=".html",
        files=(TABLE, LD),
        by_prefix=True,
    )

    table: pl.DataFrame
    ld: Array
    by_genotype: pl.DataFrame
    metrics: dict[str, Any]
    unconditioned: tuple[pl.DataFrame, str] | None
    signals: pl.DataFrame | None
    genes: regions.Genes | None
    study_metrics: dict[str, Any]
    sources: tuple[Any, ...]

    @property
    def lead(self) -> str:
        return str(self.metrics["lead"])

    @property
    def files(self) -> dict[str, Content]:
        return {TABLE: self.table}

    def write(self, folder: Path, prefix: str = "") -> None:
        super().write(folder, prefix)
        ids = self.table["variant_id"]
        matrix = pl.DataFrame(as_written(self.ld), ids.to_list(), orient="col")
        output.write_table(matrix.insert_column(0, ids), folder / (prefix + LD))

    def __repr__(self) -> str:
        return "\n".join([*self.verdict(), *self.metrics["remarks"]])

    def _given(self) -> str:
        return f"iven {listed(self.metrics['condition'])}"

    def verdict(self) -> list[str]:
        """The lead's test, and what the region holds."""
        about, kind = self.metrics, kind_of(self.study_metrics)
        lead = self.table.filter(pl.col("variant_id") == self.lead)
        effect, interval = (column[0] for column in effects(lead, kind))
        opening = f"G{self._given()}, {self.lead}" if about["condition"] else self.lead
        return [
            f"{opening} has p = {p_value(lead['log10p'][0])} for {trait_name(self.study_metrics)}.",
            f"{kind.effect} {number(effect)} (95% interval {' '.join(interval.split())}) for each copy of "
            f"{lead['effect_allele'][0]}, whose frequency is {number(lead['frequency'][0], 2)}.",
            f"The region, {self._stretch()}, has {count(about['n_variants'], 'tested variant')}, with LD "
            f"from {about['n']:,} people.",
        ]

    def _stretch(self) -> str:
        return "{chrom}:{start:,}-{end:,}".format_map(self.metrics)

    def _plot(self, table: pl.DataFrame, lead: str, title: str, genes: regions.Genes | None) -> Plot:
        span = self.metrics["start"], self.metrics["end"]
        return region_plot(regions.with_credible_sets(table, self.signals), lead, span, genes, title)

    def plot(self) -> Plot:
        """The regional plot of `table`."""
        title = f"G{self._given()}" if self.metrics["condition"] else self._stretch()
        return self._plot(self.table, self.lead, title, self.genes)

    def genotype_plot(self) -> Plot:
        """The trait in the people with each genotype of the lead."""
        groups = self.by_genotype
        return charts.estimates(
            [f"{genotype} (n = {n:,})" for genotype, n in groups.select("genotype", "n").iter_rows()],
            *groups.select("mean", "low", "high"),
            title="The trait by the lead's genotype",
            caption="With 95% intervals, and no adjustment. A dosage counts as its nearest genotype.",
            x_label=kind_of(self.study_metrics).observed,
        )

    def page(self) -> Page:
        about, kind = self.metrics, kind_of(self.study_metrics)
        headline, *details = self.verdict()
        page = Page(f"A locus of {trait_name(self.study_metrics)}", self._stretch()).verdict(
            headline, " ".join(details)
        )
        for remark in about["remarks"]:
            page.note(remark)
        tests = f"The tests g{self._given()} were made {about['method']}." if about["condition"] else ""
        before = self.unconditioned and self._plot(*self.unconditioned, "The study's own tests", None)
        page.section("Region", tests).plots(before, self.plot())
        groups = self.by_genotype
        page.section("By genotype").plots(self.genotype_plot())
        shown = groups.select("genotype", "copies", "n", "mean", span_text(groups["low"], groups["high"]))
        add_table(page, shown, {"mean": kind.observed})
        if self.signals is not None and self.signals.height:
            add_signal_table(page, self.signals, self.study_metrics)
        ranked = self.table.sort("log10p", descending=True, maintain_order=True)
        page.section("Variants", f"Effects are {kind.units}. They and the frequency are of the first allele.")
        table = ranked.select(
            "variant_id", "pos", ALLELES, "frequency", *effects(ranked, kind), LOG_P, "pip", "r"
        )
        add_table(page, table, {"effect": kind.effect}, most_rows=MOST_ROWS)
        return page
