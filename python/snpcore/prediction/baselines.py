"""Simpler predictors, fitted on the same training people, for the model to be judged against."""

from statistics import NormalDist

import numpy as np

from snpcore.base.arrays import Array, mask_of, spread_evenly
from snpcore.data.products import Standardized
from snpcore.data.traits import Trait
from snpcore.prediction.ranking import strongest

P_THRESHOLDS = (5e-8, 1e-5, 1e-4, 1e-3, 1e-2)
MAX_VARIANTS = 1000
CLUMP_R2 = 0.1
# So many people measure r to about 0.02, against a threshold of 0.32.
_CLUMP_PEOPLE = 2048
# A prior of 5 log odds for each SD of a covariate: a small group of one class gets a finite effect.
COVARIATE_PENALTY = 0.04
# A component counts from about p = 0.05, so that dozens of idle ones add next to no noise.
_COMPONENT_CHI2 = 4


def fixed_coefficients(trait: Trait, fixed: Array, n_components: int, training: Array) -> Array:
    """The trait's regression on the fixed effects, among the people of the mask `training`.

    `fixed` is people × (an intercept, the covariates, and last `n_components` of ancestry). The components
    enter as one score, in which each is shrunk by how weakly it goes with the trait.
    """
    trait, fixed, first = trait.take(training), fixed[training], fixed.shape[1] - n_components
    inverse = np.linalg.pinv(fixed.T @ fixed, rtol=1e-10, hermitian=True)
    effect = inverse @ (fixed.T @ trait.values)
    noise = np.sum((trait.values - fixed @ effect) ** 2) / max(len(fixed) - len(effect), 1)
    chi2 = effect**2 / np.maximum(noise * inverse.diagonal(), np.finfo(float).tiny ** 0.25)
    excess = np.maximum(chi2 - _COMPONENT_CHI2, 0)
    blend = (effect * excess / (excess + 1))[first:]
    blend /= np.linalg.norm(blend) or 1
    columns = np.column_stack([fixed[:, :first], fixed[:, first:] @ blend])
    fitted = trait.regress(columns, np.append(0, np.full(first, COVARIATE_PENALTY)))
    return np.append(fitted[:-1], fitted[-1] * blend)


def covariates_alone(trait: Trait, fixed: Array, n_components: int, training: Array) -> Array:
    """Everyone's linear predictor from `fixed_coefficients`."""
    return fixed @ fixed_coefficients(trait, fixed, n_components, training)


def clumped_scores(
    trait: Trait, x: Standardized, chromosome: Array, trainings: list[Array], plain: list[Array]
) -> Array:
    """Training sets × people × thresholds: what clumping and thresholding adds to the `plain` predictors.

    A score sums the score-test effects of the clumps' leads under a p threshold, among the strongest 1,000
    variants of `x`, whose columns have unit variance.
    """
    n, folds = len(trait), list(zip(trainings, plain, strict=True))
    residuals = np.column_stack([t * (trait.values - trait.expected(linear)) for t, linear in folds])
    spread = np.linalg.norm(residuals, axis=0)
    residuals /= np.where(spread > 0, spread, 1)
    top = strongest(x, residuals, MAX_VARIANTS, label="baseline")
    limits = np.array([-NormalDist().inv_cdf(p / 2) for p in P_THRESHOLDS])
    ranked = [index[z >= limits[-1]] for index, z in zip(top.index, top.score, strict=True)]
    used = np.unique(np.concatenate(ranked))
    if len(used) == 0:
        return np.zeros((len(folds), n, len(limits)))
    x = x.take(used)
    lead = _leads(x, chromosome[used], [np.searchsorted(used, order) for order in ranked])
    x, lead = x.take(lead.any(axis=1)), lead[lead.any(axis=1)]
    z = x.transposed_dot(residuals) * lead
    information = [max(trait.slope(linear[t]).sum(), 1e-12) for t, linear in folds]
    weights = (z * spread / information)[:, :, None] * (np.abs(z)[:, :, None] >= limits)
    return x.dot(weights.reshape(len(z), -1)).reshape(n, len(folds), -1).transpose(1, 0, 2)


def _leads(x: Standardized, chromosome: Array, rankings: list[Array]) -> Array:
    """Variants × rankings: those in LD with no stronger lead of their chromosome."""
    n = x.shape[0]
    people = mask_of(spread_evenly(np.arange(n), _CLUMP_PEOPLE), n)
    rows = Standardized.unit(x.genotypes.take(samples=people)).transposed()
    lead = np.zeros((len(rows), len(rankings)), bool)
    for column, ranking in enumerate(rankings):
        for name in np.unique(chromosome[ranking]):
            order = ranking[chromosome[ranking] == name]
            own, free = rows[order], np.ones(len(order), bool)
            apart = (own @ own.T / np.float32(own.shape[1])) ** 2 <= CLUMP_R2
            for place, variant in enumerate(order):
                if free[place]:
                    lead[variant, column] = True
                    free &= apart[place]
    return lead
