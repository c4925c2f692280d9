"""A study's result in plain words."""

from typing import Literal

from snpcore.charts.text import count, listed
from snpcore.jobs.gwas.findings import Findings
from snpcore.jobs.gwas.wording import (
    Metrics,
    checked_ancestry,
    interval,
    kind_of,
    method_of,
    plain_predictors,
)

SIGNIFICANT = 0.05


def verdict(study: Findings) -> list[str]:
    """What was found, what stood in the way, the heritability, and how well the model predicts."""
    metrics = study.metrics
    lines = [
        method_of(metrics).headline(study.loci.height),
        _signals(study),
        *qc_remarks(study),
        "There are too few variants to estimate ancestry or kinship, so neither could be allowed for, and "
        "either may lie behind what is reported here." * (not checked_ancestry(metrics)),
        _heritability(metrics),
        *_prediction(metrics),
    ]
    return list(filter(None, lines))


def tone(study: Findings) -> Literal["good", "plain", "warn"]:
    """Whether there are findings, and whether error control or else held-out people vouch for them."""
    metrics = study.metrics
    if study.loci.is_empty():
        return "plain"
    return (
        "good"
        if checked_ancestry(metrics) and (method_of(metrics).controls_error or _predicts(metrics))
        else "warn"
    )


def qc_remarks(study: Findings) -> list[str]:
    """What QC noticed, and how many variants it barred. Format 1 has only the variants' fates."""
    uneven = int((study.variants["fate"] == "missing_by_status").sum())
    if (qc := study.metrics.get("qc")) is None:
        return [f"Missing calls depend on the trait at {count(uneven, 'barred variant')}."] * bool(uneven)
    # The notes count those that were barred for their missing calls.
    total = (
        f"Checks that use the trait barred {count(qc['n_barred'], 'variant')} from the loci and the model."
    )
    return [total] * (qc["n_barred"] > uneven) + qc["notes"]


def _signals(study: Findings) -> str:
    if study.signals is None or study.signals.is_empty():
        return ""
    with_sets = study.signals["credible_set"].count()
    return (
        f"Fine-mapping gives {count(study.signals.height, 'independent signal')}, "
        f"{with_sets:,} with a 95% credible set."
    )


def _heritability(metrics: Metrics) -> str:
    scales = {"h2": kind_of(metrics).heritability, "h2_liability": " on the liability scale"}
    two = "{:.2f}".format
    parts = [
        f"{two(metrics[key])}{scale} ({interval(metrics[f'{key}_ci'], two)})"
        for key, scale in scales.items()
        if metrics.get(key) is not None
    ]
    return f"The heritability h² is {', and '.join(parts)}." if parts else ""


def _predicts(metrics: Metrics) -> bool:
    """The test of held-out scores must agree with the measure that stands beside it."""
    kind = kind_of(metrics)
    key = kind.trait.measure
    if metrics[key] is None or metrics["p_value"] >= SIGNIFICANT:
        return False
    return bool(metrics[f"{key}_ci"][0] > kind.chance and metrics[key] > metrics[f"{key}_covariates"])


def _prediction(metrics: Metrics) -> list[str]:
    kind, others = kind_of(metrics), plain_predictors(metrics)
    key = kind.trait.measure
    if metrics[key] is None:
        return ["Prediction was not evaluated."]
    measured = f"Held-out {kind.measure} is {metrics[key]:.3f} ({interval(metrics[f'{key}_ci'])})"
    if others:
        verb = "gives" if others == ["ancestry"] else "give"
        measured += f"; {listed(others)} alone {verb} {metrics[f'{key}_covariates']:.3f}"
    beyond, p = f" beyond {listed(others)}" * bool(others), f"(p = {metrics['p_value']:.2g})"
    if _predicts(metrics):
        claim = f"The genotypes predict the trait{beyond} {p}."
    elif metrics["p_value"] < SIGNIFICANT:
        rival = "chance" if metrics[f"{key}_ci"][0] <= kind.chance else f"{listed(others) or 'chance'}"
        claim = (
            f"The scores go with the trait{beyond} {p}, but the model is not shown to do better than {rival}."
        )
    else:
        claim = f"The genotypes are not shown to predict the trait{beyond} {p}."
    return [f"{measured}.", claim]
