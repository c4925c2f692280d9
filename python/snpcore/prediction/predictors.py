"""From genetic scores to predictors on the trait's own scale: log odds, or its units."""

from dataclasses import dataclass

import numpy as np

from snpcore.base.arrays import Array
from snpcore.data.traits import Trait
from snpcore.data.traits.nulls import Null
from snpcore.posterior.summary import Posterior
from snpcore.prediction.baselines import fixed_coefficients
from snpcore.prediction.ensemble import Ensemble

# A variant whose weight is under this share of the typical one adds nothing that single precision holds.
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True, eq=False)
class Setting:
    """A trait, and what is `fixed`: an intercept, covariates, then `n_components` of ancestry."""

    trait: Trait
    fixed: Array
    n_components: int
    families: Array | None


@dataclass(frozen=True, eq=False)
class Predictor:
    """`linear` = fixed effects·`coefficients` + `genetic`, for everyone, where `genetic` = X·`weights`.

    `reach` is the variance that `genetic` will have in new people.
    """

    weights: Array
    coefficients: Array
    genetic: Array
    linear: Array
    reach: float = 0.0


def whole_genome_predictor(setting: Setting, null: Null, posterior: Posterior) -> Predictor:
    """The posterior mean, calibrated without a fit to the people whom it has already seen."""
    fixed, people, score = setting.fixed, null.people, posterior.score
    plain = fixed_coefficients(setting.trait, fixed, setting.n_components, people)
    # The fixed effects had their say first, so they give back what they share with the score.
    shared = np.linalg.lstsq(fixed[people], score[people])[0]
    unseen = (posterior.unseen_score - fixed @ shared)[people]
    a, b, c = null.scales((fixed @ plain)[people], unseen, float(posterior.doubt.sum()))
    coefficients = a * plain - c * shared
    coefficients[0] += b
    weights = c * posterior.unit * posterior.effects
    weights[np.abs(weights) < _NEGLIGIBLE * np.sqrt(np.mean(weights.astype(float) ** 2))] = 0
    return Predictor(
        weights, coefficients, c * score, fixed @ coefficients + c * score, float(c * c * unseen.var())
    )


def panel_predictor(setting: Setting, ensemble: Ensemble) -> Predictor:
    """The ensemble's mean SVM scaled by the trait's regression on it."""
    fixed, people, x, weights = setting.fixed, ensemble.null.people, ensemble.x, ensemble.panel()
    score = x.dot(weights[:, None])[:, 0].astype(float) if weights.any() else np.zeros(len(fixed))
    columns = np.insert(fixed, 1, score, axis=1)
    coefficients = fixed_coefficients(setting.trait, columns, setting.n_components, people)
    slope, coefficients = coefficients[1], np.delete(coefficients, 1)
    return Predictor(slope * weights, coefficients, slope * score, fixed @ coefficients + slope * score)
