"""The whole method as one estimator: features for each source, multiple kernel learning, and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.base.regression import logistic_fit
from snpcore.data.folds import family_folds
from snpcore.jobs.fusion.clinical import ClinicalEncoder
from snpcore.jobs.fusion.mkl import BinaryClassifier, GroupLassoMKL, check_penalties, is_named
from snpcore.jobs.fusion.solver import Matrix
from snpcore.jobs.fusion.sources import Features, Sources, VariantEncoder
from snpcore.jobs.fusion.words import VisualWords
from snpcore.prediction.risk import probability

# Near the boundary, the log odds of a balanced SVM are about twice its score. This weak prior on the slope
# keeps it finite when held-out scores separate the classes.
SLOPE_PRIOR, SLOPE_PRECISION = 2.0, 0.05
# In [0, 1] a yes/no answer has some ten times the variance of a measurement, and would drown it.
# So features are divided by their spread. The added variance keeps very rare ones from being blown up.
ADDED_VARIANCE = 0.01
EVERYONE = slice(None)


@dataclass(frozen=True, eq=False)
class Fused:
    """A linear score over the features of several sources, and each source's weight in the kernel."""

    coef: dict[str, Matrix]
    intercept: float
    weights: dict[str, float]

    @classmethod
    def learn(
        cls,
        blocks: Mapping[str, Matrix],
        is_case: NDArray[np.bool_],
        C: float | str,
        p: float,
        sample: NDArray[np.bool_] | slice = EVERYONE,
    ) -> Self:
        """Group-lasso MKL on a `sample` of the people, with the classes weighted equally.

        Features come in [0, 1], and are evened out by their spread in everyone. A source with no feature gets
        no weight.
        """
        coef = {name: np.zeros(0) for name in blocks}
        weights = dict.fromkeys(blocks, 0.0)
        if not (filled := {name: block for name, block in blocks.items() if block.shape[1]}):
            return cls(coef, 0.0, weights)
        # The rarer class has weight 1, so that C means the same here as on a balanced sample.
        sizes = np.bincount(is_case[sample])
        spreads = {name: np.sqrt(block.var(axis=0) + ADDED_VARIANCE) for name, block in filled.items()}
        mkl = GroupLassoMKL(C=C, p=p, class_weight=dict(enumerate(sizes.min() / sizes)))
        mkl.fit(
            [block[sample] / spreads[name] for name, block in filled.items()], is_case[sample].astype(int)
        )
        parts = np.split(mkl.coef_[0], np.cumsum([block.shape[1] for block in filled.values()])[:-1])
        coef |= {name: part / spreads[name] for name, part in zip(filled, parts, strict=True)}
        weights |= zip(filled, mkl.weights_.tolist(), strict=True)
        return cls(coef, float(mkl.intercept_[0]), weights)

    def score(self, blocks: Mapping[str, Matrix]) -> Matrix:
        # A row's sum, unlike a matrix product, does not depend on the rows beside it.
        parts = [np.multiply(blocks[name], coef, order="C").sum(axis=1) for name, coef in self.coef.items()]
        return np.sum(parts, axis=0) + self.intercept


def encode(
    encoders: Mapping[str, Any],
    people: Sources,
    is_case: NDArray[np.bool_],
    families: NDArray[Any] | None,
    training: NDArray[np.bool_],
) -> tuple[dict[str, Features], dict[str, Matrix]]:
    """Each source's features as learnt from the `training` people alone, and their values in those people."""
    own = is_case[training], None if families is None else families[training]
    learnt = {
        name: Features.learn(encoders[name], data, *own) for name, data in people[training].data.items()
    }
    return {name: pair[0] for name, pair in learnt.items()}, {name: pair[1] for name, pair in learnt.items()}


def values_of(features: Mapping[str, Features], people: Sources) -> dict[str, Matrix]:
    if absent := [name for name in features if name not in people.data]:
        raise InputError(f"the model was fitted with {' and '.join(absent)}, which X lacks")
    return {name: learnt.of(people.data[name]) for name, learnt in features.items()}


def over_folds(work: Any, folds: Sequence[Any], encoders: Mapping[str, Any], label: str) -> list[Any]:
    """`work` of each fold. Folds share the threads, unless each runs a selector, which uses them itself."""
    with compute.serial_blas():
        if any(getattr(encoder, "selector", None) is not None for encoder in encoders.values()):
            return [work(fold) for fold in compute.progress(folds, label, len(folds))]
        return compute.thread_map(work, folds, label)


class FusionClassifier(BinaryClassifier):
    """PM-BMII (Zhang et al. 2013): a linear kernel for each source, joined by `GroupLassoMKL`.

    `X` is a dict or a `Sources` of any of these, with a row for each person, in one order:

    - "clinical": a frame of numbers and categories, for `ClinicalEncoder`;
    - "genotypes" (or "snps"): allele counts as an array or a `Genotypes`, with NaN or -1 for a missing call;
    - "images": a path or an array for each person, or a list of them, for `VisualWords`;
    - any other name: a frame or an array, treated as clinical data are.

    A plain array is one source. Every feature is scaled to [0, 1] by its training range and then
    evened out by its spread, and the two classes count equally.
    Images are read once in a call.

    Parameters
    ----------
    encoders
        Transformers by source name, in place of the default ones.
    selector
        Picks variants on the training people, such as `StableSVM()`. By default all are used.
    C, p
        As in `GroupLassoMKL`.
    calibration_folds
        `predict_proba` is a logistic curve, fitted to held-out scores from this many folds (Platt 1999).

    Attributes
    ----------
    weights_
        Each source's share of the kernel.
    calibration_, case_share_
        The intercept and slope that turn a score into log odds, and the share of cases that they assume.
    """

    def __init__(
        self,
        encoders: Mapping[str, Any] | None = None,
        *,
        selector: Any = None,
        C: float | str = "auto",
        p: float = 1.0,
        calibration_folds: int = 5,
        random_state: Any = 1,
    ) -> None:
        self.encoders = encoders
        self.selector = selector
        self.C = C
        self.p = p
        self.calibration_folds = calibration_folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: ArrayLike | None = None) -> Self:
        """Fit on everyone. People who share a value of `groups` stay in one calibration fold."""
        check_penalties(self.C, self.p)
        if self.calibration_folds < 2:
            raise InputError(f"calibration needs 2 folds or more, not {self.calibration_folds}")
        people, is_case = self._sources(X, reset=True), self._cases(y)
        check_consistent_length(people, is_case, groups)
        seed = int(check_random_state(self.random_state).randint(2**31))
        encoders = self.encoders_for(people, seed)
        people = Sources(
            {
                name: encoders[name].describe(data) if isinstance(encoders[name], VisualWords) else data
                for name, data in people.data.items()
            }
        )
        families = None if groups is None else np.asarray(groups)
        fold = family_folds(is_case, families, self.calibration_folds, np.random.default_rng(seed))
        held_out = [fold == k for k in np.unique(fold) if len(np.unique(is_case[fold != k])) == 2]

        def learn(held: NDArray[np.bool_]) -> tuple[dict[str, Features], Fused, Matrix]:
            features, blocks = encode(encoders, people, is_case, families, ~held)
            fused = Fused.learn(blocks, is_case[~held], self.C, self.p)
            return (
                features,
                fused,
                fused.score(values_of(features, people[held])) if held.any() else np.zeros(0),
            )

        fits = over_folds(learn, [np.zeros(len(people), bool), *held_out], encoders, "fitting the model")
        self.features_, self.fused_, _ = fits[0]
        self.case_share_ = float(is_case.mean())
        scores = np.concatenate([fit[2] for fit in fits])
        self.calibration_ = logistic_fit(
            np.column_stack([np.ones(len(scores)), scores]),
            np.concatenate([[], *(is_case[held] for held in held_out)]),
            penalty=[0, SLOPE_PRECISION],
            prior=[logit(self.case_share_), SLOPE_PRIOR],
            lower=[-np.inf, 0],
        )
        return self

    def encoders_for(self, people: Sources, seed: int) -> dict[str, Any]:
        """The transformer of each source, unfitted."""
        variants = VariantEncoder(self.selector)
        chosen = {"images": VisualWords(random_state=seed), "genotypes": variants, "snps": variants}
        chosen |= {"features": FunctionTransformer(), **(self.encoders or {})}
        return {name: chosen.get(name, ClinicalEncoder()) for name in people.data}

    @property
    def weights_(self) -> dict[str, float]:
        return self.fused_.weights

    def decision_function(self, X: Any) -> Matrix:
        """Each person's score. 0 is the boundary where both classes count equally, as `predict` has it."""
        check_is_fitted(self)
        return self.fused_.score(values_of(self.features_, self._sources(X, reset=False)))

    def predict_proba(self, X: Any, prevalence: float | None = None) -> Matrix:
        """People × 2, for people as often ill as the training people were, or as `prevalence` says."""
        risk = self.risk(self.decision_function(X), prevalence)
        return np.column_stack([1 - risk, risk])

    def risk(self, scores: Matrix, prevalence: float | None = None) -> Matrix:
        """The probability of being a case at each score."""
        return probability(self.calibration_[0] + self.calibration_[1] * scores, self.case_share_, prevalence)

    def _sources(self, X: Any, reset: bool) -> Sources:
        if isinstance(X, Sources):
            return X
        if is_named(X):
            return Sources(X)
        return Sources(features=validate_data(self, X, dtype=np.float64, reset=reset))
