"""The whole-genome fits of a run: of each trait, and of each trait without each fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snpcore.base import compute
from snpcore.base.arrays import Array, mask_of, spread_evenly
from snpcore.data.layout import Layout
from snpcore.data.products import Standardized
from snpcore.data.traits.nulls import Null
from snpcore.jobs.gwas.journal import Journal
from snpcore.jobs.gwas.preparation import Prepared
from snpcore.jobs.gwas.questions import Question
from snpcore.jobs.gwas.variants import Pool, PoolRows
from snpcore.posterior.sampling import FINAL_CHAINS, Task, fit_posteriors
from snpcore.posterior.summary import Posterior
from snpcore.prediction.ranking import strongest
from snpcore.quality.screens import barred

# Of more pruned variants than this, a fit takes so many evenly spread, and its own strongest.
MOST_VARIANTS, STRONGEST = 250_000, 3000


@dataclass(frozen=True, eq=False)
class Fit:
    """One training set's null model and posterior, and its screens' verdict on each variant of the pool."""

    null: Null
    posterior: Posterior
    fate: Array


@dataclass(frozen=True, eq=False)
class Fitted:
    """For each trait, the `fits` of its training sets on the variants `rows` of a pool, which `x` holds."""

    pool: Pool
    rows: PoolRows
    x: Standardized
    layout: Layout
    fits: list[list[Fit]]


@dataclass(frozen=True)
class _Posteriors:
    each: list[Posterior]


def _thinned(pool: Pool, nulls: list[Null]) -> tuple[PoolRows, Array]:
    """The variants to fit, and nulls × those: what multiplies each one's prior odds.

    An evenly spread variant stands for all those around it. One that came in for its own z stands for itself
    alone, and only in the fit whose people chose it.
    """
    rows = pool.representatives
    if len(rows) <= MOST_VARIANTS:
        return rows, np.ones((len(nulls), len(rows)), np.float32)
    spread = mask_of(spread_evenly(np.arange(len(rows)), MOST_VARIANTS), len(rows))
    targets = np.column_stack([null.target for null in nulls])
    top = strongest(pool.x.take(rows), targets, STRONGEST, label="ranking variants").index
    used = np.union1d(np.flatnonzero(spread), top)
    weights = np.tile(spread[used].astype(np.float32), (len(nulls), 1))
    for row, own in zip(weights, top, strict=True):
        row[np.searchsorted(used, own)] = MOST_VARIANTS / len(rows)
    return PoolRows(rows[used]), weights


def fit_pool(
    prepared: Prepared, pool: Pool, questions: Sequence[Question], folds: bool, seed: int, journal: Journal
) -> Fitted:
    """Fits each trait on all its people and, with `folds`, without each fold. Barred variants stay out."""
    trainings = [question.trainings[: None if folds else 1] for question in questions]
    with journal.timed("qc"):
        screens = [question.screen(prepared, own) for question, own in zip(questions, trainings, strict=True)]
        fates = np.concatenate(barred(pool.x.genotypes, pool.genome, pool.checks, screens))
    with journal.timed("posterior"):
        settings, numbers = zip(
            *((q.setting, k) for q, own in zip(questions, trainings, strict=True) for k in range(len(own))),
            strict=True,
        )
        masks = [mask for own in trainings for mask in own]
        nulls = [
            setting.trait.null_model(setting.fixed, mask)
            for setting, mask in zip(settings, masks, strict=True)
        ]
        rows, weights = _thinned(pool, nulls)
        x, layout = pool.x.take(rows).loaded(), pool.layout.take(rows)
    tasks = [
        Task(null, weight * (fate[rows] == 0), number, 1 if number else FINAL_CHAINS)
        for null, weight, fate, number in zip(nulls, weights, fates, numbers, strict=True)
    ]
    families = prepared.families if prepared.ancestry.related else None
    with compute.locally():
        posteriors = journal.step(
            "posterior",
            _Posteriors,
            lambda: _Posteriors(fit_posteriors(x, layout.group, families, tasks, seed, journal)),
        )
    fits = iter(map(Fit, nulls, posteriors.each, fates, strict=True))
    return Fitted(pool, rows, x, layout, [[next(fits) for _ in own] for own in trainings])
