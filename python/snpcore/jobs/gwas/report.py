"""A study's report, and its summary in a notebook."""

from typing import TYPE_CHECKING, Literal

import polars as pl

from snpcore.biology.report import add_annotation, add_enrichment, enrichment_summary, show_table
from snpcore.charts.page import Page
from snpcore.charts.text import count, number
from snpcore.jobs.gwas import plots
from snpcore.jobs.gwas.paragraph import methods_paragraph
from snpcore.results import provenance_facts, shown_inputs

if TYPE_CHECKING:
    from snpcore.jobs.gwas.study import Study

INFLATED = 1.2
MOST_PROXIES = 3


def study_report(study: Study) -> str:
    """The text of report.html. A `note` in the study's provenance stands above the verdict."""
    metrics, biology = study.metrics, study.biology
    page = _opening(study)
    page.section("Quality control", "What was read, what each step left, and how ancestry varies.")
    page.plots(
        [plots.variant_funnel(study), plots.sample_funnel(study)],
        plots.ancestry(study) if study.samples["PC2"].count() else None,
    )
    page.section("Association")
    control = metrics.get("genomic_control", 1)
    if (inflation := (metrics["lambda_gc"] or 0) * control) > INFLATED:
        state = "were inflated, and have been scaled down" if control > 1 else "are inflated"
        page.note(
            f"The tests {state} (λ = {inflation:.2f}). Many small effects can do that, and "
            "so can ancestry, relatives or batches that differ between cases and controls."
        )
    page.plots(
        plots.manhattan(study),
        plots.qq(study),
        plots.stability(study) if study.loci.height else plots.p_values(study),
    )
    if metrics["auc"] is not None:
        _add_prediction(page, study)
    if "paper" in metrics:
        page.section(
            "The paper's diagnostics",
            "Shown as Saha et al. show them. Judge the model by its held-out people.",
        )
        page.plots(
            plots.mcc_curve(study), plots.odds_ratios(study) if "log_dor" in metrics["paper"] else None
        )
    _add_loci(page, study, 2000)
    if biology is not None and study.loci.height:
        add_annotation(page, biology.annotation)
        if biology.enrichment is not None:
            add_enrichment(
                page,
                biology.enrichment,
                "Each locus counts once, against the tested variants that it could have been.",
            )
    facts = provenance_facts(study.provenance, study.samples["IID"])
    page.section("Methods").copyable(methods_paragraph(study)).facts(facts)
    return page.html()


def study_summary(study: Study) -> str:
    """The verdict, the Manhattan plot and the strongest loci, as HTML for a notebook."""
    page = _opening(study).plots(plots.manhattan(study))
    _add_loci(page, study, 100)
    return page.notebook(860)


def _opening(study: Study) -> Page:
    metrics, found = study.metrics, study.loci.height
    files = list(shown_inputs(study.provenance, study.samples["IID"]))
    page = Page("Genome-wide association study", " · ".join([*files[:1], f"{metrics['method']} method"]))
    if note := study.provenance.get("note"):
        page.note(note)
    headline, *details = study.verdict()
    paper, predicts = metrics["method"] == "paper", (metrics["p_value"] or 1) < 0.05
    tone: Literal["good", "plain", "warn"] = (
        "warn" if paper and not predicts else "good" if found else "plain"
    )
    enrichment = study.biology.enrichment if study.biology is not None and found else None
    page.verdict(headline, " ".join(details), enrichment_summary(enrichment) if enrichment else "", tone=tone)
    cards: dict[str, object] = {
        "Variants chosen" if paper else "Loci": (
            found,
            "no error control" if paper else f"false discovery rate {metrics['fdr']:g}",
        )
    }
    if metrics["auc"] is not None:
        cards["Held-out AUC"] = (f"{metrics['auc']:.3f}", _interval(metrics["auc_ci"]))
    cards["Samples"] = (metrics["n_cases"] + metrics["n_controls"], count(metrics["n_cases"], "case"))
    cards["Variants tested"] = (metrics["n_variants"], f"of {study.variants.height:,} read")
    cards["Inflation λ"] = (metrics["lambda_gc"], "near 1 if tests are sound")
    return page.cards(cards)


def _interval(ends: list[float]) -> str:
    return f"95% interval {number(ends[0])} to {number(ends[1])}"


def _add_prediction(page: Page, study: Study) -> None:
    metrics = study.metrics
    page.section("Prediction", "Every figure here comes from people whom the model never saw.")
    page.cards(
        {
            "AUC gained from genotypes": (f"{metrics['auc_gain']:+.3f}", _interval(metrics["auc_gain_ci"])),
            "Matthews correlation": (metrics["mcc"], _interval(metrics["mcc_ci"])),
            "Diagnostic odds ratio": (metrics["dor"], _interval(metrics["dor_ci"])),
            "Sensitivity": (
                f"{metrics['sensitivity']:.0%}",
                f"at a specificity of {metrics['specificity']:.0%}",
            ),
        }
    )
    page.plots(plots.roc(study), plots.calibration(study), plots.scores(study), plots.baselines(study))


def _add_loci(page: Page, study: Study, most_rows: int) -> None:
    loci, paper = study.loci, study.metrics["method"] == "paper"
    page.section(
        "Chosen variants" if paper else "Loci",
        "Strongest first; a click on a heading sorts. The odds ratio and the model's weight are for each "
        "copy of the first allele." * bool(loci.height),
    )
    proxies = pl.col("proxies").str.split(",")
    more = pl.when(proxies.list.len() > MOST_PROXIES).then(
        pl.format(" and {} more", proxies.list.len() - MOST_PROXIES)
    )
    table = loci.select(
        "variant_id",
        "chrom",
        "pos",
        pl.format("{}/{}", "effect_allele", "other_allele").alias("alleles"),
        pl.col("^genes$"),
        pl.col("beta").exp().alias("odds_ratio"),
        "weight",
        "stability",
        "p",
        "q",
        proxies.list.head(MOST_PROXIES).list.join(",") + more.otherwise(pl.lit("")),
    )
    if study.biology is not None:
        known = study.biology.annotation.loci
        table = table.hstack(
            known.select(name for name in ("region", "element_class", "traits") if name in known)
        )
    show_table(
        page,
        table,
        most_rows,
        "No locus was found. A cohort of this size may be too small for the effects that there are.",
    )
