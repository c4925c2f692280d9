"""Fitting the whole-genome model. Traits, folds and repeats are chains of the same passes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from snpcore import _core
from snpcore.base import compute
from snpcore.base.arrays import Array, generator, spread_evenly
from snpcore.base.checkpoints import Checkpoints
from snpcore.base.regression import orthonormal
from snpcore.data.products import Matrix
from snpcore.data.traits.nulls import Null
from snpcore.posterior.chains import Chain, Regression, State
from snpcore.posterior.prior import Prior, spread_of
from snpcore.posterior.summary import Posterior, summarise

# Passes are as many as fit this much work, which is variants × (people + what a variant costs anyway).
PASSES, WORK, VARIANT_WORK = (30, 150), 1e10, 2500
BURN_IN_SHARE = 1 / 3
# The fit behind the tests averages so many chains. A fold has one.
FINAL_CHAINS = 2
# From this many people, Xᵀr costs more than a sweep, so blocks are longer and are swept twice.
MANY_PEOPLE = 5000


@dataclass(frozen=True, eq=False)
class Task:
    """One regression: of the residual of `null`, on the variants whose prior odds `inclusion` multiplies.

    `key` sets its random numbers, so that its result is the same in any company.
    """

    null: Null
    inclusion: Array
    key: int = 0
    chains: int = 1


@dataclass(frozen=True, eq=False)
class _Given:
    """What every pass reads. `weights`, `norms` and `inclusion` have a row for each chain."""

    weights: Array
    norms: Array
    inclusion: Array
    band: Array
    spread: Array
    sweeps: int


def _independent_variants(band: Array, n: int) -> float:
    """The number of variants over their mean LD score."""
    r2 = band[spread_evenly(np.arange(len(band)), 4096)].astype(np.float64) ** 2
    return len(band) / max(1 + 2 * np.mean(np.sum(r2 - (r2 > 0) / n, axis=1)), 1)


def _regression(null: Null, families: Array | None) -> tuple[Regression, float]:
    """The regression with a target of variance 1, and the standard deviation that the target had."""
    target = null.target
    unit = max(float(np.sqrt(target @ target / null.degrees)), 1e-300)
    family = None if families is None else np.unique(families, return_inverse=True)[1]
    if family is not None and np.bincount(family, null.people).max() < 2:
        family = None
    basis = orthonormal(null.basis / np.linalg.norm(null.basis, axis=0))
    return Regression(target / unit, null.people, basis, family), unit


def fit_posteriors(
    x: Matrix,
    group: Array,
    families: Array | None,
    tasks: Sequence[Task],
    seed: int,
    checkpoints: Checkpoints | None = None,
) -> list[Posterior]:
    """The posterior of each task.

    Args:
        x: hard calls or plain numbers in genome order, with unit variance and missing calls at the mean.
        group: each variant's group of chromosomes.
        families: each person's family, if families are to have an effect.
    """
    (n, p), checkpoints = x.shape, checkpoints or Checkpoints()
    regressions, units = zip(*(_regression(task.null, families) for task in tasks), strict=True)
    owner = np.repeat(np.arange(len(tasks)), [task.chains for task in tasks])
    masks = np.array([task.null.people for task in tasks], np.float32)
    squares = np.full((len(tasks), p), n, np.float32)
    if (some := ~masks.all(axis=1)).any():
        squares[some] = x.weighted_squares(masks[some].T).T
    # A variant that hardly varies among a task's people can have no effect there.
    inclusion = np.array([task.inclusion for task in tasks], np.float32) * ((squares > 1) & (x.scale > 0))
    many, spread = n >= MANY_PEOPLE, spread_of(x)
    band = x.band(127 if many else 63)
    given = _Given(
        masks[owner], np.sqrt(np.maximum(squares, 1))[owner], inclusion[owner], band, spread, 1 + many
    )
    independent = _independent_variants(band, n)

    def fresh() -> State:
        chains = [
            Chain.start(
                regressions[t],
                Prior.start(regressions[t].degrees, float(inclusion[t].sum()), float(spread.mean())),
                generator(seed, tasks[t].key, c - int(np.searchsorted(owner, t))),
            )
            for c, t in enumerate(owner.tolist())
        ]
        shape, residuals = (len(owner), p), np.array([regressions[t].target for t in owner], np.float32)
        sums = np.zeros((len(owner), 2 * p), np.float32)
        return State(0, chains, np.zeros(shape, np.float32), np.zeros(shape, np.uint8), residuals, sums)

    state = checkpoints.load("sampler", State) or fresh()
    passes = int(np.clip(WORK / (p * (n + VARIANT_WORK)), *PASSES))
    offsets = generator(seed).integers(band.shape[1] + 1, size=passes)
    design, means = x.design, np.empty_like(state.sums)
    for number in compute.progress(range(state.passes, passes), "whole-genome model", passes - state.passes):
        settings = [
            (*chain.prior.mixture(), np.sqrt(chain.noise), int(chain.rng.integers(1 << 63)))
            for chain in state.chains
        ]
        expected = _core.gibbs_pass(design, given, state, settings, int(offsets[number]), means)
        kept = number >= BURN_IN_SHARE * passes
        for c, chain in enumerate(state.chains):
            prior, regression = chain.prior, regressions[owner[c]]
            counts = (
                prior.drawn(expected[c], chain.rng)
                if kept
                else prior.hastened(expected[c], regression.degrees, independent)
            )
            chain.advance(regression, state.residuals[c], counts, kept)
        if kept:
            state.sums += means
        state.passes = number + 1
        checkpoints.progress("sampler", state)
    del given, band, means
    posteriors = summarise(x, group, state, owner, regressions, independent)
    return [replace(posterior, unit=unit) for posterior, unit in zip(posteriors, units, strict=True)]
