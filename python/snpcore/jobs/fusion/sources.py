"""Several kinds of data on the same people, and the features that each kind becomes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from snpcore.base.arrays import mask_of
from snpcore.base.errors import InputError
from snpcore.data.folds import family_folds
from snpcore.data.genotypes import Genotypes
from snpcore.data.products import Standardized
from snpcore.jobs.fusion.solver import Matrix

SCORE_FOLDS = 3


def _height(data: Any) -> int:
    return data.shape[0] if hasattr(data, "shape") else len(data)


class Sources:
    """Named data with a row for each person, in one order. scikit-learn's splitters can cut it by rows.

    >>> X = Sources(clinical=frame, genotypes=dosages, images=paths)
    """

    def __init__(self, data: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        self.data = {**(data or {}), **named}
        heights = {name: _height(source) for name, source in self.data.items()}
        if len(set(heights.values())) != 1:
            raise InputError(f"the sources need one row for each person, and their rows number {heights}")
        self.shape = (next(iter(heights.values())),)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Sources({len(self):,} people: {', '.join(self.data)})"

    def __getitem__(self, people: Any) -> Sources:
        rows = np.atleast_1d(np.arange(len(self))[people])
        return Sources({name: _take(source, rows) for name, source in self.data.items()})


def _take(source: Any, rows: NDArray[np.intp]) -> Any:
    if isinstance(source, Genotypes):
        ascending = np.all(np.diff(rows) > 0)
        return (
            source.take(samples=mask_of(rows, source.n_samples)) if ascending else source.with_samples(rows)
        )
    return (
        getattr(source, "iloc", source)[rows] if hasattr(source, "shape") else [source[row] for row in rows]
    )


class VariantEncoder(TransformerMixin, BaseEstimator):
    """Allele counts or dosages, with a missing call (NaN or negative) at the training mean.

    With a `selector`, such as `StableSVM()`, only the variants that it picks on the training people are kept.
    """

    def __init__(self, selector: Any = None) -> None:
        self.selector = selector

    def fit(self, X: Any, y: Any = None) -> Self:
        self.n_features_in_ = np.shape(X)[1]
        self.support_ = np.arange(self.n_features_in_)
        if self.selector is not None:
            self.support_ = np.flatnonzero(clone(self.selector).fit(X, y).get_support())
        counts = self._counts(X)
        called = counts >= 0
        self.means_ = np.where(called, counts, 0).sum(axis=0) / np.maximum(called.sum(axis=0), 1)
        return self

    def transform(self, X: Any) -> Matrix:
        check_is_fitted(self)
        if np.shape(X)[1] != self.n_features_in_:
            raise InputError(f"the genotypes have {np.shape(X)[1]} variants, not {self.n_features_in_}")
        counts = self._counts(X)
        return np.where(counts >= 0, counts, self.means_)

    def _counts(self, X: Any) -> NDArray[Any]:
        if isinstance(X, Genotypes):
            return X.take(self.support_).dosages().astype(float)
        return np.asarray(X)[:, self.support_].astype(float)


class GeneticScore(TransformerMixin, BaseEstimator):
    """All variants as one feature: the centred log odds of `StableSVM`s, which pick and weigh them.

    Variants that were picked for fitting the training people look better in them than they are, and would
    win too much weight against other sources. So three ensembles are fitted, each without a third of the
    families. `fit_transform` gives a training person the score of the one that never saw them, and
    `transform` gives new people the mean of the three. `chromosomes` names each variant's.
    """

    def __init__(self, selector: Any = None, chromosomes: Any = None) -> None:
        self.selector = selector
        self.chromosomes = chromosomes

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self.fit_transform(X, y, groups)
        return self

    def fit_transform(self, X: Any, y: Any, groups: Any = None) -> Matrix:
        genotypes, y = _packed(X), np.asarray(y)
        families = np.arange(len(y)) if groups is None else np.asarray(groups)
        fold = family_folds(y == y.max(), families, SCORE_FOLDS, np.random.default_rng(0))
        means = np.nan_to_num(genotypes.moments().mean)
        scores, total = np.zeros((len(y), 1)), np.zeros(len(means))
        for held in (fold == k for k in np.unique(fold) if len(np.unique(y[fold != k])) == 2):
            fitted = clone(self.selector).fit(
                genotypes.take(samples=~held), y[~held], groups=families[~held], chromosomes=self.chromosomes
            )
            scores[held] = centred_score(genotypes.take(samples=held), means, fitted.coef_[0])
            total += fitted.coef_[0]
        self.support_ = np.flatnonzero(total)
        self.weights_, self.means_ = total[self.support_] / SCORE_FOLDS, means[self.support_]
        return scores

    def transform(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return centred_score(_packed(X).take(self.support_), self.means_, self.weights_)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array(["genetic score"], object)


def _packed(X: Any) -> Genotypes:
    return X if isinstance(X, Genotypes) else Genotypes.from_dosages(X)


def centred_score(genotypes: Genotypes, means: Matrix, weights: Matrix) -> Matrix:
    """People × 1: Σ weight × (copies − mean), to which a missing call adds nothing."""
    if not len(weights):
        return np.zeros((genotypes.n_samples, 1))
    return Standardized(genotypes, means, np.ones(len(means))).dot(weights[:, None])


@dataclass(frozen=True, eq=False)
class Features:
    """A source's fitted encoder, and the training range of each feature, which maps it to [0, 1]."""

    encoder: Any
    low: Matrix
    high: Matrix

    @classmethod
    def learn(
        cls, encoder: Any, data: Any, is_case: NDArray[np.bool_], families: NDArray[Any] | None
    ) -> tuple[Self, Matrix]:
        """The features as learnt from these people, and these people's values."""
        encoder = clone(encoder)
        groups = {"groups": families} if has_fit_parameter(encoder, "groups") else {}
        values = np.asarray(encoder.fit_transform(data, is_case.astype(int), **groups), float)
        features = cls(encoder, values.min(axis=0), values.max(axis=0))
        return features, features.scale(values)

    def of(self, data: Any) -> Matrix:
        """People × features. A value beyond the training range counts as the end of that range."""
        return self.scale(np.asarray(self.encoder.transform(data), float))

    def scale(self, values: Matrix) -> Matrix:
        span = self.high - self.low
        return (values.clip(self.low, self.high) - self.low) / np.where(span > 0, span, 1)
