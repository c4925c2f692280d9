"""The measures of a study, from the scores of held-out people."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr

from snpcore.base import metrics
from snpcore.base.arrays import Array
from snpcore.base.regression import orthonormal, residual
from snpcore.base.stats import Z_95
from snpcore.prediction.baselines import P_THRESHOLDS, baseline_log_odds
from snpcore.prediction.ensemble import Problem
from snpcore.prediction.plan import Plan

NOT_EVALUATED = dict.fromkeys(
    ["auc", "auc_ci", "p_value", "mcc", "mcc_ci", "dor", "dor_ci", "baselines", "calibration"]
)


@dataclass(frozen=True)
class Scores:
    """Everyone's `log_odds` under the model of one training set, and the part of them that is `genetic`."""

    log_odds: Array
    genetic: Array


def _overlap(plan: Plan) -> float:
    """What a standard error must be multiplied by, as each fold trains the models that score the others.

    That doubles the variance where there is no signal, and the rest allows for the skew that comes with it.
    """
    return 1.55 if len(plan.held_out) > 1 else 1.0


def signal_p_value(problem: Problem, plan: Plan, genetic: Array) -> float:
    """One-sided: do held-out scores go with the status, beyond covariates and ancestry?

    Within each fold, score and status lose what the fixed effects explain. Their products are summed, with
    the variance taken by family.
    """
    products = np.zeros(len(genetic))
    for held in plan.held_out:
        basis = orthonormal(problem.fixed[held])
        score, status = residual(genetic[held], basis), residual(problem.y[held].astype(float), basis)
        if score.std() > 1e-9 * np.abs(genetic[held]).max():
            products[held] = score / score.std() * status
    products, families = (
        products[plan.scored],
        None if problem.families is None else problem.families[plan.scored],
    )
    se = metrics.standard_error(products - products.mean(), families) * _overlap(plan)
    return float(max(ndtr(-products.sum() / se), np.finfo(float).tiny)) if se > 0 else 1.0


def evaluate(
    problem: Problem, chromosome: Array, plan: Plan, scores: list[Scores], growth: float
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The measures, and each person's held-out `score` and `probability` (NaN if never held out).

    A score is the log odds less those of the training people, so that folds compare and zero is the
    threshold. `growth` is the AUC that the final model is expected to gain by learning from everyone.
    """
    y, scored = problem.y, plan.scored
    trainings = [~held for held in plan.held_out]
    table = np.full((len(y), 4 + len(P_THRESHOLDS)), np.nan)
    for held, own, others in zip(
        plan.held_out, scores, baseline_log_odds(problem, chromosome, trainings), strict=True
    ):
        ratios = np.round(np.column_stack([own.log_odds, others]) - logit(y[~held].mean()), 6)
        table[held] = np.column_stack([expit(own.log_odds), own.genetic, ratios])[held]
    probability, genetic, score = table.T[:3]
    y, families = y[scored], None if problem.families is None else problem.families[scored]
    whole, plain, *clumped = table[scored].T[2:]
    auc, plain_auc, clumped_auc = (
        metrics.auc(y, whole),
        metrics.auc(y, plain),
        [metrics.auc(y, s) for s in clumped],
    )
    influence, classes = metrics.auc_influence(y, whole), np.bincount(y)[::-1]
    low, high = metrics.auc_interval(
        auc, _overlap(plan) * metrics.standard_error(influence, families), *classes
    )
    reach = (
        Z_95 * _overlap(plan) * metrics.standard_error(influence - metrics.auc_influence(y, plain), families)
    )
    # Pooled over folds, a model with nothing to learn from scores a little under chance.
    gain = auc - max(plain_auc, 0.5)
    best = int(np.argmax(clumped_auc))
    summary = {
        "auc": auc,
        "auc_ci": [low, min(1.0, high + max(growth, 0))],
        "auc_covariates": plain_auc,
        "auc_gain": gain,
        "auc_gain_ci": [gain - reach, gain + reach],
        "p_value": signal_p_value(problem, plan, genetic),
        **metrics.Confusion.of(y, whole > 0).summary(),
        "calibration": metrics.calibration(y, probability[scored]),
        "baselines": {
            "covariates_and_ancestry": {"auc": plain_auc},
            "clumping_thresholding": {
                "auc": clumped_auc[best],
                "p_threshold": P_THRESHOLDS[best],
                "by_threshold": {f"{p:g}": value for p, value in zip(P_THRESHOLDS, clumped_auc, strict=True)},
            },
        },
        "n_held_out": int(scored.sum()),
    }
    return summary, {"score": score, "probability": probability}
