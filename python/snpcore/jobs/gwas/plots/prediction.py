"""Plots of how well a study's model predicts held-out people."""

from typing import Any

import numpy as np
import polars as pl

from snpcore import charts
from snpcore.base import metrics
from snpcore.base.errors import InputError
from snpcore.charts import COLOURS, GREY, Plot, Series, number
from snpcore.charts.text import listed
from snpcore.jobs.gwas.findings import Findings
from snpcore.jobs.gwas.plots.quality import some_of
from snpcore.jobs.gwas.wording import kind_of, plain_predictors


def _held_out(study: Findings, needed: str | None = None) -> pl.DataFrame:
    """The held-out people of a study, which must have the measure `needed`."""
    kind = kind_of(study.metrics)
    if study.metrics[kind.trait.measure] is None:
        raise InputError("this study held nobody out, so its prediction was not evaluated")
    if needed not in (None, kind.trait.measure):
        raise InputError(f"this plot is not for a {kind.trait.kind} trait; see `calibration` and `baselines`")
    return study.samples.drop_nulls("score")


def _measured(study: Findings) -> str:
    kind = kind_of(study.metrics)
    value, (low, high) = (study.metrics[kind.trait.measure + end] for end in ("", "_ci"))
    return f"{kind.measure} {value:.3f} ({low:.3f} to {high:.3f})"


def _unseen(people: pl.DataFrame) -> str:
    return f"{people.height:,} people, each scored by a model that never saw their trait."


def roc(study: Findings) -> Plot:
    """The ROC curve of the held-out scores of cases and controls."""
    people = _held_out(study, "auc")
    curve = metrics.roc(people["status"].to_numpy(), people["score"].to_numpy())[:2]
    return charts.roc({_measured(study): curve}, caption=_unseen(people))


def scores(study: Findings) -> Plot:
    """The held-out scores of cases and of controls."""
    people = _held_out(study, "auc")
    return charts.histogram(
        {name: people.filter(rule)["score"] for name, rule in kind_of(study.metrics).groups.items()},
        bins=min(30, 8 + people.height // 20),
        title="Held-out scores",
        x_label="Score (log odds)",
        y_label="People",
        v_lines=[(0, "threshold")],
    )


def predicted(study: Findings) -> Plot:
    """Each held-out person's value of a quantitative trait, against its prediction."""
    people, label = _held_out(study, "r2"), kind_of(study.metrics).predicted
    shown, remark = some_of(people)
    return charts.scatter(
        Series(shown["prediction"], shown["value"], _measured(study)),
        title="Predicted against observed",
        caption=_unseen(people) + remark,
        x_label=label,
        y_label=label.replace("Predicted", "Observed", 1),
        diagonal=True,
    )


def calibration(study: Findings) -> Plot:
    """What was observed in held-out people with about the same prediction."""
    _held_out(study)
    found, kind = study.metrics["calibration"], kind_of(study.metrics)
    expected, observed, n = (
        np.array([b[key] for b in found["bins"]]) for key in ("predicted", "observed", "n")
    )
    errors = {"brier": "Brier score", "rmse": "root mean squared error"}
    fit = [
        f"Slope {number(found['slope'], 2)}",
        *(f"{errors[k]} {number(found[k])}" for k in errors if k in found),
    ]
    return charts.scatter(
        Series(
            expected,
            observed,
            ", ".join(fit),
            line=True,
            y_error=kind.mean_interval(observed, n, found.get("rmse")),
        ),
        title="Calibration",
        caption="Equal groups of held-out people, with 95% intervals. The diagonal is ideal.",
        x_label=kind.predicted,
        y_label=kind.observed,
        diagonal=True,
    )


def baselines(study: Findings) -> Plot:
    """The model's held-out AUC or R² beside that of the panel and of simpler predictors."""
    _held_out(study)
    found, kind = study.metrics, kind_of(study.metrics)
    key = kind.trait.measure
    known = {
        "covariates_and_ancestry": (listed(plain_predictors(found)) or "the mean alone").capitalize(),
        "clumping_thresholding": "Clumping and thresholding",
    }
    own = {"This model": found[key], "Its panel": found.get(f"{key}_panel")}
    own = {name: value for name, value in own.items() if value is not None}
    values = own | {known.get(name, name): entry[key] for name, entry in found["baselines"].items()}
    return charts.bars(
        list(values),
        list(values.values()),
        notes=[f"{value:.3f}" for value in values.values()],
        colours=[COLOURS[0]] * len(own) + [GREY] * len(found["baselines"]),
        title="Beside simpler predictors",
        caption=f"All are scored on the same held-out people, and {kind.chance:g} is chance. Clumping is "
        "shown at its best threshold, which flatters it.",
        x_label=kind.measure,
        x_limits=(0, 1),
        v_lines=[(kind.chance, "")] * bool(kind.chance),
    )


def _paper(study: Findings, key: str) -> dict[str, Any]:
    if key not in study.metrics.get("paper", {}):
        raise InputError(f"this study has no {key}; that needs method='paper', and people held out")
    return dict(study.metrics["paper"][key])


def mcc_curve(study: Findings) -> Plot:
    """The paper's cross-validated MCC by the number of variants."""
    curve = _paper(study, "mcc_curve")
    held_out = study.metrics["mcc"]
    return charts.scatter(
        Series(curve["size"], curve["mcc"], line=True, points=len(curve["size"]) < 40),
        title="MCC by number of variants",
        caption="Cross-validated on the people who ranked the variants, so it rises even for random labels.",
        x_label="Variants",
        y_label="Matthews correlation",
        h_lines=[] if held_out is None else [(held_out, "on held-out people")],
    )


def odds_ratios(study: Findings) -> Plot:
    """Log diagnostic odds ratios over subsamples of the training people (Saha 2021, figure 2)."""
    found = _paper(study, "log_dor")
    return charts.histogram(
        found["values"],
        bins=20,
        title="Resampled odds ratios",
        caption=f"Mean {number(found['mean'], 2)}; the paper's t-test gives p = "
        f"{number(found['t_p_value'], 2)}. Every value reuses one validation set, so that p is no evidence.",
        x_label="Log diagnostic odds ratio",
        y_label="Subsamples",
        v_lines=[(0, "no prediction")],
    )
