"""The methods as scikit-learn estimators and feature selectors."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from snpcore.association.loci import Scan, find_loci
from snpcore.association.responses import among_relatives, among_strangers
from snpcore.association.signals import Odds, fine_map, inclusion_probabilities
from snpcore.association.tests import test_variants
from snpcore.base import compute
from snpcore.base.arrays import Array, mask_of
from snpcore.base.regression import expit
from snpcore.base.stats import two_sided_p
from snpcore.data.genotypes import Genotypes, hard_calls
from snpcore.data.layout import UNKNOWN, Layout
from snpcore.data.products import Dense, Matrix, Standardized
from snpcore.data.traits import Binary, Quantitative, Trait
from snpcore.linkage.duplicates import first_copies
from snpcore.posterior.sampling import FINAL_CHAINS, Task, fit_posteriors
from snpcore.prediction.ensemble import ROUNDS, Ensemble
from snpcore.prediction.paper import Settings, fit_paper
from snpcore.prediction.predictors import Setting, whole_genome_predictor
from snpcore.structure.ancestry import find_ancestry
from snpcore.structure.relatives import Pairs


class _LinearSelector(SelectorMixin, BaseEstimator):
    """A linear model on samples × variants, with missing calls at the training mean."""

    random_state: Any
    threads: int | None
    coef_: Array
    intercept_: Array
    support_: Array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Genotypes | Array:
        if not isinstance(X, Genotypes):
            return validate_data(
                self, X, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=1 + reset
            )
        if reset:
            self.n_features_in_ = X.n_variants
        elif X.n_variants != self.n_features_in_:
            raise ValueError(f"X has {X.n_variants} variants, but the model has {self.n_features_in_}")
        return X

    def _trait(self, y: Array) -> Trait:
        raise NotImplementedError

    def _begin(self, X: Any, y: Any) -> tuple[Genotypes | Array, Trait, Array, int]:
        """The genotypes, packed if they are hard calls; the trait; each one's first copy; a seed."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        data, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(np.empty(data.shape[0]), y)
        trait = self._trait(y)
        calls = None if isinstance(data, Genotypes) else hard_calls(data)
        self.hard_calls_ = isinstance(data, Genotypes) or calls is not None
        data = data if calls is None else Genotypes.from_dosages(calls)
        packed = isinstance(data, Genotypes) and not data.has_dosages
        first = first_copies(data) if isinstance(data, Genotypes) and packed else np.arange(data.shape[1])
        state = self.random_state
        seed = int(state) if isinstance(state, Integral) else int(check_random_state(state).randint(2**31))
        return data, trait, first, seed

    def _finish(self, x: Matrix, variants: Array, weights: Array, intercept: float) -> None:
        """Stores `weights` on the columns `variants` of `x` as weights on the raw values."""
        self.mean_, coefficients = x.center.astype(np.float64), np.zeros(x.shape[1])
        coefficients[variants] = weights * x.scale[variants]
        self.intercept_ = np.array([intercept - coefficients @ self.mean_])
        self.coef_ = coefficients[None] if isinstance(self, ClassifierMixin) else coefficients

    def _linear(self, X: Any) -> Array:
        check_is_fitted(self)
        data, used = self._checked(X, reset=False), np.flatnonzero(self.coef_)
        mean, weights = self.mean_[used], self.coef_.ravel()[used]
        if isinstance(data, Genotypes):
            return Standardized(data.take(used), mean, np.ones(len(used))).dot(weights[:, None])[:, 0] + (
                self.intercept_[0] + mean @ weights
            )
        values = data[:, used]
        missing = np.isnan(values) | ((values < 0) & self.hard_calls_)
        return np.where(missing, mean, values) @ weights + self.intercept_[0]

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def transform(self, X: Any) -> Any:
        """The chosen variants of `X`; of `Genotypes`, a view."""
        return X.take(self.get_support()) if isinstance(X, Genotypes) else super().transform(X)


def _check_range(name: str, value: Any, kind: type, low: float, high: float) -> None:
    if not isinstance(value, kind) or not low <= value <= high:  # type: ignore[operator]
        raise ValueError(f"{name} must be from {low} to {high}, not {value!r}")


class _TwoClasses(ClassifierMixin, _LinearSelector):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _trait(self, y: Array) -> Trait:
        check_classification_targets(y)
        self.classes_, status = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                "Only binary classification is supported. "
                f"The target is {type_of_target(y)}, with {len(self.classes_)} class(es)."
            )
        return Binary(status.astype(float))

    def _classes(self, decision: Array) -> Array:
        return self.classes_[(decision > 0).astype(int)]


class _Stable(_LinearSelector):
    def __init__(
        self, fdr: float = 0.1, rounds: int = ROUNDS, random_state: Any = 1, threads: int | None = None
    ) -> None:
        self.fdr = fdr
        self.rounds = rounds
        self.random_state = random_state
        self.threads = threads

    def fit(
        self, X: Any, y: Any, groups: Any = None, covariates: Any = None, chromosomes: Any = None
    ) -> Self:
        """`groups` are the samples' families, `covariates` numbers, and `chromosomes` the variants'."""
        _check_range("fdr", self.fdr, Real, 1e-300, 0.999)
        _check_range("rounds", self.rounds, Integral, 1, 100)
        with compute.limits(self.threads), compute.serial_blas():
            data, trait, first, seed = self._begin(X, y)
            (n, p), distinct = data.shape, np.flatnonzero(first == np.arange(len(first)))
            given = np.empty((n, 0)) if covariates is None else check_array(covariates)
            check_consistent_length(trait.values, groups, given)
            check_consistent_length(np.empty(p), chromosomes)
            numbers = (
                np.full(p, UNKNOWN) if chromosomes is None else np.unique(chromosomes, return_inverse=True)[1]
            )
            x: Matrix = Standardized.unit(data) if isinstance(data, Genotypes) else Dense.unit(data)
            own, layout = x.take(distinct), Layout.unplaced(numbers[first])
            if isinstance(own, Standardized):
                own = Standardized.unit(own.genotypes.best_guess()).loaded()
            ancestry, group = find_ancestry(own, layout.take(distinct), Pairs.none()), layout.group[distinct]
            mean, spread = given.mean(axis=0), np.where(np.ptp(given, axis=0) > 0, given.std(axis=0), 1)
            fixed = np.column_stack([np.ones(n), (given - mean) / spread, ancestry.components])
            families = np.arange(n) if groups is None else np.asarray(groups)
            setting = Setting(trait, fixed, ancestry.components.shape[1], families)
            null = trait.null_model(fixed, np.ones(n, bool))
            task = Task(null, np.ones(len(distinct)), chains=FINAL_CHAINS)
            (posterior,) = fit_posteriors(own, group, families if ancestry.checked else None, [task], seed)
            # Nothing here looks for relatives, so a picture of the genome always gets the mixed model.
            responses = (
                among_relatives(null, posterior, own, group, families, np.unique(group))
                if ancestry.checked
                else among_strangers(null, posterior)
            )
            (tests,) = test_variants(x, layout.group, [responses])
            scan = Scan(x, layout, tests, null, mask_of(distinct, p), max(int(np.isfinite(tests.z).sum()), 1))
            loci, odds = find_loci(scan, self.fdr), Odds.of(posterior.prior, scan, p)
            self.pip_ = np.nan_to_num(
                inclusion_probabilities(scan, fine_map(scan, loci, first, odds, self.fdr, seed), odds)
            )
            self.loci_ = np.array([locus.leads[0] for locus in loci], int)
            self.stability_ = Ensemble.of(x.take(self.loci_), null, families, seed).stability(self.rounds)
            predictor = whole_genome_predictor(setting, null, posterior)
        per_copy = np.divide(
            own.scale, x.scale[distinct], out=np.zeros(len(distinct)), where=x.scale[distinct] > 0
        )
        self._finish(x, distinct, predictor.weights * per_copy, predictor.coefficients[0])
        self.covariate_mean_, self.covariate_coef_ = mean, predictor.coefficients[1 : 1 + len(mean)] / spread
        self.pvalues_, self.qvalues_ = (
            np.nan_to_num(two_sided_p(tests.z), nan=1),
            np.array([locus.q for locus in loci]),
        )
        self.support_, self.h2_ = mask_of(self.loci_, p), posterior.h2
        return self

    def _with_covariates(self, X: Any, covariates: Any) -> Array:
        linear = self._linear(X)
        if covariates is not None:
            linear += (check_array(covariates) - self.covariate_mean_) @ self.covariate_coef_
        return linear


class StableSVM(_TwoClasses, _Stable):
    """The default method for two classes: an additive predictor, and variants at a false discovery rate.

    X is `Genotypes`, or samples × variants of allele counts or dosages. NaN is a missing call, as is a
    negative number among hard calls. X has no positions, so duplicates are dropped but proxies are not:
    `prune` first. With 500 variants or more, ancestry and relatedness are allowed for.

    Args:
        fdr: the false discovery rate of the selected variants. The predictor uses weaker ones too.
        rounds: rounds of ten SVMs behind `stability_`.

    Attributes:
        coef_: the log odds of a copy of each variant, with `intercept_`.
        support_: the lead variant of each locus. With no signal there is none.
        pvalues_: the test of each variant, and `pip_` the probability that it has an effect.
        loci_: the leads from strongest to weakest, with `qvalues_` and `stability_`.
        h2_: the heritability, on the scale of 0 and 1.
    """

    def decision_function(self, X: Any, covariates: Any = None) -> Array:
        """The log odds of the second class. Without `covariates`, they are at their training means."""
        return self._with_covariates(X, covariates)

    def predict(self, X: Any, covariates: Any = None) -> Array:
        return self._classes(self.decision_function(X, covariates))

    def predict_proba(self, X: Any, covariates: Any = None) -> Array:
        log_odds = self.decision_function(X, covariates)
        return np.column_stack([expit(-log_odds), expit(log_odds)])


class StableSVR(RegressorMixin, _Stable):
    """`StableSVM` for a quantitative trait. `coef_` is in the trait's units, and has one dimension."""

    def _trait(self, y: Array) -> Trait:
        return Quantitative(check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"))

    def predict(self, X: Any, covariates: Any = None) -> Array:
        """Without `covariates`, they are at their training means."""
        return self._with_covariates(X, covariates)


class PaperSVM(_TwoClasses):
    """Algorithm 3 of Saha 2021, as published. It selects variants even where there is no signal.

    X is as for `StableSVM`.

    Args:
        bootstraps: bootstrap samples that vote.
        svms: SVMs for each, fitted to a `resample` share of it, drawn with replacement.
        folds: folds of the two scans by MCC.
        max_variants: the largest set that a scan tries.
        C: the cost of a hinge-loss SVM with balanced classes.

    Attributes:
        coef_: the weights of the SVM on the selected variants, with `intercept_`.
        support_: the selected variants.
        ranking_: their indices in the order of the vote, with each one's share of it in `votes_`.
        mcc_curve_: rows of set size and MCC. It is measured on the samples that ranked the variants.
    """

    def __init__(
        self,
        bootstraps: int = 20,
        svms: int = 20,
        resample: float = 0.9,
        folds: int = 10,
        max_variants: int = 1000,
        C: float = 1.0,
        random_state: Any = 1,
        threads: int | None = None,
    ) -> None:
        self.bootstraps = bootstraps
        self.svms = svms
        self.resample = resample
        self.folds = folds
        self.max_variants = max_variants
        self.C = C
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        for name in ("bootstraps", "svms", "folds", "max_variants"):
            _check_range(name, getattr(self, name), Integral, 1 + (name == "folds"), 10**6)
        _check_range("resample", self.resample, Real, 0.01, 1)
        _check_range("C", self.C, Real, 1e-12, 1e12)
        settings = Settings(self.bootstraps, self.svms, self.resample, self.folds, self.max_variants, self.C)
        with compute.limits(self.threads), compute.serial_blas():
            data, trait, first, seed = self._begin(X, y)
            status, distinct = trait.upper.astype(np.int64), np.flatnonzero(first == np.arange(len(first)))
            x: Matrix = Standardized.centered(data) if isinstance(data, Genotypes) else Dense.centered(data)
            fit = fit_paper(x.take(distinct), status, settings, seed)
        self.ranking_, self.votes_, self.mcc_curve_ = distinct[fit.variants], fit.votes, fit.curve
        self._finish(x, self.ranking_, fit.weights, fit.intercept)
        self.support_ = mask_of(self.ranking_, x.shape[1])
        return self

    def decision_function(self, X: Any) -> Array:
        """The SVM's decision value; positive means the second class."""
        return self._linear(X)

    def predict(self, X: Any) -> Array:
        return self._classes(self.decision_function(X))
