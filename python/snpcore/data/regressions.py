"""A regression of a trait on the covariates and each variant in turn, over the people called there.

Each model is built once from the trait's values and `fixed`, people × covariates with an intercept among
them. Its `estimates` of a block of genotypes are variants × 3: the effect of a copy of `a1`, its standard
error, and the degrees of freedom of their ratio. The first two are NaN where there is no finite estimate.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from snpcore import _core
from snpcore.base.arrays import Array
from snpcore.base.regression import expit, logistic_fit, residual
from snpcore.data.genotypes import Genotypes, Moments

# A value this many typical deviations from its covariate's median is far. Newton's method would crawl on it.
FAR = 50
# People whose residuals add up to less than this, in cases, carry no information about any variant.
SETTLED = 1e-4


class VariantModel(Protocol):
    def estimates(self, genotypes: Genotypes, moments: Moments) -> Array: ...


def _standard(fixed: Array) -> Array:
    """An intercept, and each column that varies in typical deviations from its median."""
    shifted = fixed - np.median(fixed, axis=0)
    varying = [column / np.median(np.abs(column[column != 0])) for column in shifted.T if column.any()]
    return np.column_stack([np.ones(len(fixed)), *varying])


def _whitened(columns: Array, weight: Array) -> Array:
    """A basis of the span of `columns` that is orthonormal under `weight`."""
    weighted = np.sqrt(weight)[:, None] * columns
    norms = np.maximum(np.linalg.norm(weighted, axis=0), 1e-100)
    _, size, axes = np.linalg.svd(weighted / norms, full_matrices=False)
    kept = size > 1e-7 * size[0]
    return columns / norms @ (axes[kept].T / size[kept])


@dataclass(frozen=True, eq=False)
class Linear:
    """Least squares. `design` is an orthonormal basis of the covariates, and what they leave of the trait."""

    design: Array

    @classmethod
    def of(cls, values: Array, fixed: Array) -> Self:
        basis = _whitened(_standard(fixed), np.ones(len(values)))
        centered = values - values.mean()
        left = residual(centered, basis)
        # A trait that follows from its covariates leaves only rounding, in which there is nothing to test.
        explained = left @ left <= 1e-20 * (centered @ centered)
        return cls(np.column_stack([basis, left * np.nan if explained else left]))

    def estimates(self, genotypes: Genotypes, moments: Moments) -> Array:
        known = np.nan_to_num(np.column_stack([moments.called, moments.mean, moments.variance]))
        return _core.linear_scan(genotypes.store, np.ascontiguousarray(self.design), known)


@dataclass(frozen=True, eq=False)
class Logistic:
    """Maximum likelihood, with the standard errors of Wald tests.

    It leaves out the people whose status the covariates make certain, such as a site with cases only.
    """

    people: Array
    status: Array
    covariates: Array
    predictor: Array

    @classmethod
    def of(cls, values: Array, fixed: Array) -> Self:
        status, columns = values.astype(np.float64), _standard(fixed)
        near = (np.abs(columns) < FAR).all(axis=1)
        predictor = columns @ logistic_fit(columns[near], status[near])
        error = np.abs(status - expit(predictor))
        order = np.argsort(error, kind="stable")
        people = np.ones(len(status), bool)
        people[order[np.cumsum(error[order]) < SETTLED]] = False
        if not 0 < status[people].sum() < people.sum():
            return cls(np.zeros_like(people), status, columns, predictor)
        status, columns = status[people], columns[people]
        predictor = predictor if (people & near).all() else columns @ logistic_fit(columns, status)
        weight = expit(predictor) * expit(-predictor)
        return cls(people, status, np.ascontiguousarray(_whitened(columns, weight).T), predictor)

    def estimates(self, genotypes: Genotypes, moments: Moments) -> Array:
        found = np.full((genotypes.n_variants, 3), (np.nan, np.nan, np.inf))
        if self.people.any():
            store = genotypes.take(samples=self.people).store
            found[:, :2] = _core.logistic_scan(store, self.status, self.covariates, self.predictor)
        return found
