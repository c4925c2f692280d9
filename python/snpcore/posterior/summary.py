"""What the chains say: mean effects, how much is still in doubt, and the heritability."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from snpcore.base.arrays import Array
from snpcore.base.stats import Z_95
from snpcore.data.layout import MAX_GROUPS
from snpcore.data.products import Matrix
from snpcore.posterior.chains import Regression, State
from snpcore.posterior.prior import Prior


@dataclass(frozen=True, eq=False)
class Posterior:
    """The whole-genome model of one target, in units of that target's standard deviation, `unit`.

    Attributes:
        effects: each variant's mean effect, and `large` the part that the components above the first give.
        fitted: people × groups of chromosomes, X·`effects` of each for everyone.
        residual: the target less the fixed, genetic and family effects, for the people who were fitted.
        doubt: t of each group. Their sum is κ/(1 − κ), with κ the posterior variance of a fitted value over
            the `noise`. A person's own value gives their fitted one t × their residual.
        small_variance: the variance that the effects of the first component give.
        large_doubt: the variance that the `large` effects leave unknown. Zero among strangers.
        family_ratio: the variance of a family's effect over the `noise`.
        h2: the variants' share of the variance that the fixed effects leave, and `h2_se` its error.
    """

    effects: Array
    large: Array
    fitted: Array
    residual: Array
    doubt: Array
    prior: Prior
    noise: float
    small_variance: float
    large_doubt: float
    family_ratio: float
    h2: float
    h2_se: float
    unit: float = 1.0

    @property
    def score(self) -> Array:
        """Everyone's genetic value, in the target's units."""
        return self.unit * self.fitted.sum(axis=1, dtype=np.float64)

    @property
    def unseen_score(self) -> Array:
        """The `score` that each fitted person would have had, had they been left out."""
        return self.score - self.unit * self.doubt.sum() * self.residual

    @property
    def h2_interval(self) -> tuple[float, float]:
        return max(self.h2 - Z_95 * self.h2_se, 0.0), min(self.h2 + Z_95 * self.h2_se, 1.0)


def by_group(x: Matrix, group: Array, weights: Array) -> Array:
    """Columns × people × groups: X·`weights` over each group's variants."""
    fitted = np.zeros((weights.shape[1], x.shape[0], MAX_GROUPS + 1), np.float32)
    for name in np.unique(group):
        rows = np.flatnonzero(group == name)
        fitted[:, :, name] = x.take(rows).dot(weights[rows]).T
    return fitted


def summarise(
    x: Matrix, group: Array, state: State, owner: Array, regressions: Sequence[Regression], independent: float
) -> list[Posterior]:
    """The posterior of each regression, from the chains whose `owner` it is."""
    p, passes = x.shape[1], len(state.chains[0].draws)
    means = np.array([state.sums[owner == task].mean(axis=0) / passes for task in range(len(regressions))])
    fitted, posteriors = by_group(x, group, means[:, :p].T), []
    for task, regression in enumerate(regressions):
        rows = np.flatnonzero(owner == task)
        chains, effects = [state.chains[c] for c in rows], means[task, :p]
        draws = np.array([draw for chain in chains for draw in chain.draws])
        total, genetic, noises, ratios = draws.T[:4]
        noise, ratio = float(noises.mean()), float(ratios.mean())
        mean = sum(np.asarray(chain.genetic_sum) for chain in chains) / len(draws)
        kappa = np.clip((genetic.mean() - np.sum(mean**2) / regression.degrees) / noise, 0, 0.9)
        shares = np.bincount(group, np.sum((state.effects[rows] - effects) ** 2, axis=0), MAX_GROUPS + 1)
        residual = regression.free(regression.target - fitted[task].sum(axis=1))
        if (family := regression.family) is not None:
            shrink = ratio / (1 + ratio * np.bincount(family, regression.people))
            residual = regression.free(residual - (shrink * np.bincount(family, residual))[family])
        prior = replace(chains[0].prior, counts=draws[:, 4:].mean(axis=0))
        h2 = total / (total + noises * (1 + ratios))
        # A chain is slow to cross a wide posterior, so the error is at least what the information allows.
        se = max(h2.std(), np.sqrt(2 * independent) / regression.degrees)
        small = min(prior.counts[0], prior.variants) * prior.variances[0]
        doubt = kappa / (1 - kappa) * shares / max(shares.sum(), 1e-300)
        large_doubt = 0.0
        if family is not None:
            d = x.dot((state.effects[rows] * (state.components[rows] > 0) - means[task, p:]).T)
            large_doubt = float(np.mean(np.sum(regression.free(d) ** 2, axis=0)) / regression.degrees)
        posteriors.append(
            Posterior(
                effects,
                means[task, p:],
                fitted[task],
                residual,
                doubt,
                prior,
                noise,
                float(small),
                large_doubt,
                ratio,
                float(h2.mean()),
                float(se),
            )
        )
    return posteriors
