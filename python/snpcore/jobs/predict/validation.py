"""How well a score predicts the trait of a new cohort."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute, metrics
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.base.stats import two_sided_p
from snpcore.data.cohort import Cohort
from snpcore.data.traits import KINDS
from snpcore.jobs.predict.newcomers import Newcomers, took_part
from snpcore.jobs.predict.replication import replicate, signals_of
from snpcore.options.scoring import Matching
from snpcore.prediction.baselines import COVARIATE_PENALTY
from snpcore.prediction.model import Model

log = logging.getLogger("snpcore")


def validate(
    scores: pl.DataFrame, cohort: Cohort, study: Path | None, model: Model | None, matching: Matching
) -> tuple[dict[str, Any], pl.DataFrame | None]:
    """The measures of `scores` in `cohort`, and the replication of the signals in the folder `study`.

    Both are of the people who have a score and the trait, and were not in that study.
    """
    trait = cohort.trait
    predicted = scores[trait.output if trait.output in scores else "score"].to_numpy()
    inside = took_part(cohort.samples, study)
    new = trait.known & ~inside
    counted = new & ~np.isnan(predicted)
    found: dict[str, Any] = {"trait": trait.name, "kind": trait.kind, **trait.take(counted).counts()}
    found |= {"n_in_study": int((trait.known & inside).sum()), "n_unscored": int((new & ~counted).sum())}
    if found["n_in_study"]:
        log.warning(f"{found['n_in_study']:,} people were in the study, and are left out of the measures.")
    try:
        trait.take(counted).check("the cohort's new people with a score are")
    except InputError as shortage:
        log.warning(f"Nothing is measured: {shortage}.")
        return found | dict.fromkeys([trait.measure, f"{trait.measure}_ci"]), None

    with compute.serial_blas():
        people = Newcomers.of(cohort.take(samples=counted), rint=model is not None and model.trait.rint)
        found |= {"covariates": people.covariates, "n_components": people.n_components}
        found |= _measures(people, scores["score"].to_numpy()[counted], predicted[counted])
        found["calibration"] = (
            people.trait.calibration(predicted[counted]) if trait.output in scores else None
        )
        signals = None if study is None or model is None else signals_of(study)
        if model is None or signals is None:
            return found, None
        table = replicate(signals, model, people, matching)
    tested = table.filter(pl.col("p").is_not_null())
    found["replication"] = {
        "n_signals": table.height,
        "n_tested": tested.height,
        "n_same_direction": tested["same_direction"].sum(),
        "n_replicated": tested["replicated"].sum(),
        "n_expected": None if tested["power"].has_nulls() else tested["power"].sum(),
    }
    return found, table


def _measures(people: Newcomers, score: Array, predicted: Array) -> dict[str, Any]:
    """The accuracy of the prediction as it was made, and what the score adds in a regression fitted here."""
    trait, key = people.trait, people.trait.measure
    error = partial(metrics.standard_error, families=people.families)
    standard = (score - score.mean()) / score.std() if np.ptp(score) else np.zeros(len(score))
    plain, _ = _regression(people, np.empty((len(score), 0)))
    combined, [(beta, se)] = _regression(people, standard[:, None])
    return trait.measures(combined, plain, error) | {
        key: trait.accuracy(predicted),
        f"{key}_ci": list(trait.interval(predicted, error)),
        f"{key}_score": trait.accuracy(score),
        f"{key}_combined": trait.accuracy(combined),
        "per_sd": trait.effect(beta, se) | {"p": float(two_sided_p(beta / se))}
        if standard.any() and se
        else None,
        "deciles": _deciles(people, score),
    }


def _deciles(people: Newcomers, score: Array) -> list[dict[str, Any]]:
    """The trait in each tenth by score, and its effect against the median's tenth. Ties stay together."""
    decile = np.ceil(10 * pl.Series(score).rank().to_numpy() / len(score)).astype(int)
    present, middle = np.unique(decile), np.sort(decile)[(len(decile) - 1) // 2]
    others = present[present != middle]
    effects = dict(zip(others, _regression(people, decile[:, None] == others)[1], strict=True))
    return [
        {
            "decile": int(number),
            "n": int(np.sum(decile == number)),
            "score": float(score[decile == number].mean()),
            "observed": float(people.trait.values[decile == number].mean()),
            **people.trait.effect(*effects.get(number, (0.0, 0.0))),
        }
        for number in present
    ]


def _regression(people: Newcomers, columns: Array) -> tuple[Array, list[tuple[float, float]]]:
    """The linear predictor from the fixed effects and `columns`, and each column's effect and error."""
    trait, first = people.trait, people.fixed.shape[1]
    design = np.hstack([people.fixed, columns])
    penalty = np.append(0, np.full(design.shape[1] - 1, COVARIATE_PENALTY))
    beta = trait.regress(design, penalty)
    linear = design @ beta
    left = trait.values - trait.expected(linear)
    inverse = np.linalg.inv((design.T * trait.slope(linear)) @ design + np.diag(penalty))
    se = np.sqrt(trait.dispersion(left, len(beta)) * inverse.diagonal()[first:])
    se *= people.inflation((design @ inverse[:, first:]).T * left)
    return linear, list(zip(beta[first:].tolist(), se.tolist(), strict=True))


def summary(found: dict[str, Any]) -> list[str]:
    """The measures in plain words."""
    kind = KINDS[found["kind"]]
    key = kind.measure
    if found[key] is None:
        return [f"Nothing was measured: {found['n']:,} people are new and have both a score and the trait."]

    def shown(name: str) -> str:
        low, high = found[f"{name}_ci"]
        return f"{found[name]:.3f} (95% interval {low:.3f} to {high:.3f})"

    lines = [
        f"In {found['n']:,} new people, {kind.measure_name} for {found['trait']} is {shown(key)}.",
        f"The score adds {shown(f'{key}_gain')} to covariates and ancestry.",
    ]
    if (counts := found.get("replication")) and counts["n_tested"]:
        expected = (
            "" if counts["n_expected"] is None else f", where their power gives {counts['n_expected']:.1f}"
        )
        lines.append(
            f"Of {counts['n_tested']:,} signals tested, {counts['n_same_direction']:,} have the same "
            f"direction, and {counts['n_replicated']:,} of those p < 0.05{expected}."
        )
    return lines
