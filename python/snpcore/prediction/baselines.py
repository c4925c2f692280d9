"""Simpler predictors, fitted on the same training people, for the model to be judged against."""

import numpy as np
from scipy.special import expit, ndtri

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.prediction.ensemble import Problem, covariates_alone
from snpcore.prediction.loci import Clumper
from snpcore.prediction.mixed import batches
from snpcore.prediction.ranking import strongest

P_THRESHOLDS = (5e-8, 1e-5, 1e-4, 1e-3, 1e-2)
MAX_VARIANTS = 1000


def baseline_log_odds(problem: Problem, chromosome: Array, trainings: list[Array]) -> list[Array]:
    """For each training set, people × (1 + thresholds): the fixed effects, then with each clumped score.

    A clumped score sums the score-test effects of the leads under a p threshold, among the strongest 1,000
    variants.
    """
    x, y = problem.x, problem.y
    plain = [covariates_alone(problem, training) for training in trainings]
    residuals = np.column_stack(
        [t * (y - expit(log_odds)) for t, log_odds in zip(trainings, plain, strict=True)]
    )
    top = strongest(x, residuals, MAX_VARIANTS, label="baseline")
    limits = -ndtri(np.array(P_THRESHOLDS) / 2)

    def scores(fold: int) -> Array:
        residual, clumper = residuals[:, fold], Clumper(len(y))
        information = max(residual @ residual, 1e-12)
        total = np.tile(plain[fold][:, None], 1 + len(limits))
        for part in batches(
            top.index[fold][top.score[fold] >= limits[-1] * np.sqrt(information)], 32 * len(y)
        ):
            rows, known = x.take(part).transposed(), len(clumper.rows)
            clumps, first = np.unique(clumper.add(rows, chromosome[part]), return_index=True)
            rows = rows[first[clumps >= known]]
            score = rows @ residual
            total[:, 1:] += rows.T @ (
                score[:, None] / information * (np.abs(score)[:, None] >= limits * np.sqrt(information))
            )
        return total

    return compute.thread_map(scores, range(len(trainings)), "baseline", 1 << 27)
