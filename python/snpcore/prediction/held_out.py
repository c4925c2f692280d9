"""The measures of a study, from the scores of held-out people."""

from dataclasses import dataclass
from math import erfc, sqrt
from typing import Any

import numpy as np

from snpcore.base import metrics
from snpcore.base.arrays import Array
from snpcore.base.regression import residual
from snpcore.data.products import Standardized
from snpcore.data.traits import Trait
from snpcore.prediction.baselines import P_THRESHOLDS, clumped_scores, covariates_alone
from snpcore.prediction.plan import Plan

# What a standard error is multiplied by when folds are pooled. Each fold trains the models that score the
# others, so every pair of people enters the measure twice. Where there is no signal that doubles its
# variance (√2), and a tenth more allows for the skew that comes with it.
POOLED_FOLDS_ERROR = 1.55


@dataclass(frozen=True)
class Scores:
    """Everyone's `linear` predictor under the model of one training set.

    Attributes:
        genetic: the part of it beyond covariates and ancestry.
        panel: the linear predictor of that training set's panel, if it has one.
    """

    linear: Array
    genetic: Array
    panel: Array | None = None


def signal_p_value(trait: Trait, fixed: Array, plan: Plan, genetic: Array, error: metrics.Error) -> float:
    """One-sided: do held-out scores go with the trait, beyond covariates and ancestry?

    Within each fold, score and trait lose what the fixed effects explain, and their products are summed.
    """
    products = np.zeros(len(genetic))
    for held in plan.held_out:
        # From the Gram matrix: a decomposition of the columns themselves would take most of the evaluation.
        size, axes = np.linalg.eigh(fixed[held].T @ fixed[held])
        spanned = size > 1e-10 * size[-1]
        basis = fixed[held] @ (axes[:, spanned] / np.sqrt(size[spanned]))
        score, value = (residual(v[held] - v[held].mean(), basis) for v in (genetic, trait.values))
        if score.std() > 1e-6 * np.abs(genetic[held]).max():
            products[held] = score / score.std() * value
    products = products[plan.scored]
    se = error(products - products.mean())
    return max(erfc(products.sum() / se / sqrt(2)) / 2, float(np.finfo(float).tiny)) if se > 0 else 1.0


def evaluate(
    trait: Trait,
    fixed: Array,
    n_components: int,
    families: Array | None,
    plan: Plan,
    scores: list[Scores],
    x: Standardized,
    chromosome: Array,
    growth: float = 1.0,
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The measures, and each person's held-out `score` and `trait.output` (NaN if never held out).

    A score is the linear predictor less that of the training people's mean, so that folds compare and zero
    is the threshold. If nobody is held out, every measure is None.

    Args:
        fixed: people × (an intercept, the covariates, and last `n_components` of ancestry).
        scores: one for each fold of the `plan`.
        x: the pruned variants, with unit variance, and `chromosome` that of each.
        growth: the variance that the final model explains, having learned from everyone, over a fold's.
    """
    key, n = trait.measure, len(trait)
    if not plan.held_out:
        keys = [key + end for end in ("", "_ci", "_covariates", "_gain", "_gain_ci", "_panel")]
        keys += ["p_value", *trait.threshold_keys, "calibration", "baselines"]
        return dict.fromkeys(keys), {name: np.full(n, np.nan) for name in ("score", trait.output)}

    scored, trainings = plan.scored, [~held for held in plan.held_out]
    origins = [trait.link(trait.values[training].mean()) for training in trainings]

    def pooled(parts: Any) -> Array:
        """Each person's rows from the fold that held them out."""
        whole = np.full(np.shape(parts[0]), np.nan)
        for held, part in zip(plan.held_out, parts, strict=True):
            whole[held] = part[held]
        return whole

    def comparable(parts: Any) -> Array:
        """Rounded, so that folds whose models learned nothing tie."""
        return (np.round((pooled(parts).T - origin) / unit, 6) * unit).T

    def error(influence: Array) -> float:
        se = metrics.standard_error(influence, None if families is None else families[scored])
        return se * (POOLED_FOLDS_ERROR if len(trainings) > 1 else 1)

    origin = pooled([np.full(n, value) for value in origins])
    unit = pooled([np.full(n, trait.values[training].std() or 1) for training in trainings])
    plains = [covariates_alone(trait, fixed, n_components, training) for training in trainings]
    clumps = clumped_scores(trait, x, chromosome, trainings, plains) + np.array(plains)[:, :, None]
    linear, panels = [fold.linear for fold in scores], [fold.panel for fold in scores]
    score, expected, plain = comparable(linear), trait.expected(pooled(linear)), comparable(plains)[scored]
    truth = trait.take(scored)
    summary = truth.measures(score[scored], plain, error)
    further = max(summary[f"{key}_gain"], 0) * (growth**trait.growth_power - 1)
    summary[f"{key}_ci"][1] = min(1.0, summary[f"{key}_ci"][1] + further)
    clumped = [truth.accuracy(column) for column in comparable(clumps)[scored].T]
    best = int(np.argmax(clumped))
    summary |= {
        f"{key}_panel": None if panels[0] is None else truth.accuracy(comparable(panels)[scored]),
        "p_value": signal_p_value(trait, fixed, plan, pooled([fold.genetic for fold in scores]), error),
        **truth.at_threshold(score[scored]),
        "calibration": truth.calibration(expected[scored]),
        "baselines": {
            "covariates_and_ancestry": {key: summary[f"{key}_covariates"]},
            "clumping_thresholding": {
                key: clumped[best],
                "p_threshold": P_THRESHOLDS[best],
                "by_threshold": {f"{p:g}": value for p, value in zip(P_THRESHOLDS, clumped, strict=True)},
            },
        },
        "n_held_out": len(truth),
    }
    return summary, {"score": score, trait.output: expected}
