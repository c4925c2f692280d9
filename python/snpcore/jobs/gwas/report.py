"""A study's report, and its summary in a notebook."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from snpcore.biology.report import add_annotation, add_enrichment, enrichment_summary
from snpcore.charts import Page, Plot
from snpcore.charts.page import MOST_ROWS
from snpcore.charts.text import listed, number
from snpcore.data.traits import Binary, Quantitative
from snpcore.jobs.gwas.findings import Findings
from snpcore.jobs.gwas.paragraph import methods_paragraph
from snpcore.jobs.gwas.plots import association, prediction, quality
from snpcore.jobs.gwas.regions import TESTED
from snpcore.jobs.gwas.tables import ALLELES, LOG_P, add_table, effects, first_few
from snpcore.jobs.gwas.verdict import qc_remarks, tone, verdict
from snpcore.jobs.gwas.wording import Metrics, interval, kind_of, method_of, trait_name
from snpcore.results import provenance_facts, shown_inputs

REGIONAL_PLOTS = 5

type Draw = Callable[[Findings], Plot]


def study_report(study: Findings, shared: bool = False) -> str:
    """The text of `study_page`."""
    return study_page(study, shared).html()


def study_page(study: Findings, shared: bool = False) -> Page:
    """A study's report. A `note` in its provenance stands above the verdict.

    No page names a participant or a folder. A `shared` one has no mark for any one person, and names no file.
    """
    page = _opening(study, shared)
    _add_design(page, study)
    _add_quality(page, study, shared)
    _add_association(page, study)
    _add_loci(page, study, MOST_ROWS)
    _add_signals(page, study)
    _add_regions(page, study, REGIONAL_PLOTS)
    _add_prediction(page, study, shared)
    _add_paper(page, study)
    _add_biology(page, study)
    return page.section("Methods").copyable(methods_paragraph(study)).facts(_provenance(study, shared))


def study_summary(study: Findings) -> str:
    """The verdict, the Manhattan plot and the strongest loci, as HTML for a notebook."""
    page = _opening(study, shared=False).plots(association.manhattan(study))
    _add_loci(page, study, 100)
    _add_regions(page, study, 1)
    return page.notebook(860)


def _opening(study: Findings, shared: bool) -> Page:
    metrics, biology = study.metrics, study.biology
    files = [] if shared else list(shown_inputs(study.provenance, study.samples["IID"]))
    subtitle = " · ".join([*files[:1], f"{kind_of(metrics).trait.kind} trait", f"{metrics['method']} method"])
    page = Page(f"Genome-wide association study of {trait_name(metrics)}", subtitle)
    if note := study.provenance.get("note"):
        page.note(note)
    headline, *details = verdict(study)
    enrichment = biology.enrichment if biology is not None and study.loci.height else None
    enriched = enrichment_summary(enrichment) if enrichment else ""
    return page.verdict(headline, " ".join(details), enriched, tone=tone(study)).cards(_cards(study))


def _estimate(metrics: Metrics, key: str, write: str = "{:.3f}") -> tuple[str, str]:
    return write.format(metrics[key]), interval(metrics[f"{key}_ci"], write.format)


def _cards(study: Findings) -> dict[str, object]:
    metrics = study.metrics
    kind, method = kind_of(metrics), method_of(metrics)
    cards: dict[str, object] = {method.findings: (study.loci.height, method.error_control())}
    if metrics.get("h2") is not None:
        cards["Heritability h²"] = _estimate(metrics, "h2", "{:.2f}")
    if metrics[kind.trait.measure] is not None:
        cards[f"Held-out {kind.measure}"] = _estimate(metrics, kind.trait.measure)
    return cards | {
        "People": (int((study.samples["fate"] == "kept").sum()), f"of {study.samples.height:,} read"),
        "Variants tested": (study.variants.select(TESTED.sum()).item(), f"of {study.variants.height:,} read"),
        "Inflation λ": (metrics["lambda_gc"], method.inflation),
    }


def _add_design(page: Page, study: Findings) -> None:
    metrics = study.metrics
    kind, method = kind_of(metrics), method_of(metrics)
    values = study.samples.filter(pl.col("fate") == "kept")[kind.trait.column]
    summary = kind.summary.format(mean=number(values.mean()), sd=number(values.std()))
    page.section("Study").facts(
        {
            "Trait": f"{trait_name(metrics)}, in {kind.people}{summary}",
            "Effects": f"{kind.units}, for each copy of the effect allele",
            "Covariates": listed(metrics["covariates"]) or "none",
            "Ancestry": method.ancestry(),
            "Relatives": method.relatives(),
        }
    )


def _add_quality(page: Page, study: Findings, shared: bool) -> None:
    page.section("Quality control", "What was read, and what each step left.")
    if len(kind_of(study.metrics).groups) > 1:
        page.table(quality.sample_flow(study))
    for remark in qc_remarks(study):
        page.text(remark)
    funnels = [quality.variant_funnel(study), quality.sample_funnel(study)]
    if quality.has_components(study) and not shared:
        page.plots(funnels, quality.ancestry(study))
    else:
        page.plots(*funnels)


def _add_association(page: Page, study: Findings) -> None:
    page.section("Association")
    if caution := method_of(study.metrics).caution():
        page.note(caution)
    last = association.stability if study.loci["stability"].count() else association.p_values
    page.plots(association.manhattan(study), association.qq(study), last(study))


def _add_loci(page: Page, study: Findings, most_rows: int) -> None:
    loci, kind = association.own_tests(study, study.loci), kind_of(study.metrics)
    lead = (
        f"Strongest first; a click on a heading sorts. Effects are {kind.units}. They and the frequency are "
        "of the first allele."
    )
    page.section(method_of(study.metrics).findings, lead * bool(loci.height))
    table = loci.select(
        "variant_id",
        "chrom",
        "pos",
        ALLELES,
        "^genes$",
        "frequency",
        *effects(loci, kind),
        LOG_P,
        "q",
        "^n_signals$",
        "stability",
        first_few("proxies"),
    )
    if study.biology is not None:
        known = study.biology.annotation.loci
        table = table.hstack(
            known.select(name for name in ("region", "element_class", "traits") if name in known)
        )
    empty = "No locus was found. A cohort of this size may be too small for the effects that there are."
    add_table(page, table, {"effect": kind.effect}, most_rows=most_rows, empty=empty)


def add_signal_table(page: Page, signals: pl.DataFrame, metrics: Metrics) -> None:
    """The section of `signals`, which have `log10p` and `pip` too."""
    kind = kind_of(metrics)
    page.section(
        "Signals",
        "Independent signals, each with the probability that it is real. Its credible set is the fewest "
        "variants that hold its cause with 95% probability, and PIP that of the one variant.",
    )
    size = pl.col("credible_set").cast(pl.String).str.count_matches(",") + 1
    table = signals.select(
        "variant_id",
        "locus",
        "chrom",
        "pos",
        "probability",
        "pip",
        *effects(signals, kind),
        LOG_P,
        size.alias("set_size"),
        first_few("credible_set", 10),
    )
    add_table(page, table, {"effect": kind.effect})


def _add_signals(page: Page, study: Findings) -> None:
    if study.signals is not None and study.signals.height:
        add_signal_table(page, association.own_tests(study, study.signals), study.metrics)


def _add_regions(page: Page, study: Findings, most: int) -> None:
    placed = study.loci.filter(pl.col("pos") > 0, pl.col("beta").is_not_null())
    leads = association.own_tests(study, placed.head(most)).drop_nulls("log10p")["variant_id"]
    if len(leads):
        page.section("Regions", "The strongest findings. The locus command shows any other place.")
        page.plots(*(association.regional(study, lead) for lead in leads))


def _at_threshold(metrics: Metrics) -> dict[str, object]:
    return {
        "Matthews correlation": _estimate(metrics, "mcc"),
        "Diagnostic odds ratio": (metrics["dor"], interval(metrics["dor_ci"], number)),
        "Sensitivity": (f"{metrics['sensitivity']:.0%}", f"at a specificity of {metrics['specificity']:.0%}"),
    }


@dataclass(frozen=True)
class _HeldOut:
    """What one kind of trait adds to the section on prediction. Each person shows in the `personal` plots."""

    personal: tuple[Draw, ...]
    cards: Callable[[Metrics], dict[str, object]]


_HELD_OUT = {
    Binary.kind: _HeldOut((prediction.roc, prediction.scores), _at_threshold),
    Quantitative.kind: _HeldOut((prediction.predicted,), lambda _: {}),
}


def _add_prediction(page: Page, study: Findings, shared: bool) -> None:
    metrics, kind = study.metrics, kind_of(study.metrics)
    key, parts = kind.trait.measure, _HELD_OUT[kind.trait.kind]
    if metrics[key] is None:
        return
    cards: dict[str, object] = {
        f"{kind.measure} gained from genotypes": _estimate(metrics, f"{key}_gain", "{:+.3f}")
    }
    if (panel := metrics.get(f"{key}_panel")) is not None:
        cards[f"{kind.measure} of the panel"] = (f"{panel:.3f}", "a small model on the signals' variants")
    plots = (*(() if shared else parts.personal), prediction.calibration, prediction.baselines)
    page.section("Prediction", "Every figure here comes from people whose trait the model never saw.")
    page.cards(cards | parts.cards(metrics)).plots(*(draw(study) for draw in plots))


def _add_paper(page: Page, study: Findings) -> None:
    figures = {"mcc_curve": prediction.mcc_curve, "log_dor": prediction.odds_ratios}
    if plots := [draw(study) for key, draw in figures.items() if key in study.metrics.get("paper", {})]:
        lead = "Shown as Saha et al. show them. Judge the model by its held-out people."
        page.section("The paper's diagnostics", lead).plots(*plots)


def _add_biology(page: Page, study: Findings) -> None:
    if study.biology is None or study.loci.is_empty():
        return
    add_annotation(page, study.biology.annotation)
    if study.biology.enrichment is not None:
        lead = "Each locus counts once, against the tested variants that it could have been."
        add_enrichment(page, study.biology.enrichment, lead)


def _provenance(study: Findings, shared: bool) -> dict[str, object]:
    """A shared page names no file, and of the options only numbers and switches: text may be a path."""
    run = study.provenance
    if shared:
        options = {name: value for name, value in run["options"].items() if isinstance(value, int | float)}
        run = run | {"options": options, "inputs": []}
    return provenance_facts(run, study.samples["IID"])
