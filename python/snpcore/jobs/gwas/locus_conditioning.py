"""Tests of a locus's variants given some others."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from snpcore.association.scanning import log_p, variant_tests
from snpcore.base.arrays import Array
from snpcore.base.regression import orthonormal
from snpcore.data.traits import Trait
from snpcore.jobs.gwas.locus_genotypes import Matched
from snpcore.jobs.gwas.locus_place import Parts
from snpcore.jobs.gwas.wording import kind_of

# A variant has no test where the given ones explain more than this share of its variance. A refit stays
# exact almost to the end; z statistics do not, since their small errors are divided by what is left.
REFIT_R2, FROM_Z_R2 = 0.99, 0.9


@dataclass(frozen=True, eq=False)
class Conditioned:
    """The variants that have a test, their rows among all, their partial sums of products, and how."""

    variants: pl.DataFrame
    rows: Array
    products: Array
    method: str


def _basis(columns: Array) -> Array:
    """Orthonormal columns that span `columns` beyond their means."""
    centred = columns - columns.mean(axis=0)
    spread = centred.std(axis=0)
    return orthonormal(centred[:, spread > 0] / spread[spread > 0])


def adjustments(study: Parts, people: pl.DataFrame) -> Array:
    """An orthonormal basis of the run's covariates and components, as far as the study has them."""
    names = (f"PC{number + 1}" for number in range(study.metrics["n_components"]))
    parts = [people[name] for name in names if name in people]
    if study.design is not None:
        parts += study.design.drop("FID", "IID")[people["among_kept"]].get_columns()
    return _basis(np.column_stack([np.zeros(people.height), *parts]))


def _can_refit(study: Parts) -> bool:
    """Not among relatives, where it would be inflated; nor for format 1, which kept no covariates."""
    metrics = study.metrics
    return not metrics.get("mixed_model", True) and (study.design is not None or not metrics["covariates"])


def condition(study: Parts, matched: Matched, given: list[int], basis: Array, products: Array) -> Conditioned:
    """Tests each variant given those in the rows `given`. `products` are those left by `basis`."""
    weights = products[:, given] @ np.linalg.pinv(products[np.ix_(given, given)], 1e-6, hermitian=True)
    partial, variants = products - weights @ products[given], matched.variants
    with np.errstate(invalid="ignore", divide="ignore"):
        left = np.diag(partial) / np.diag(products)
        if _can_refit(study):
            kind = kind_of(study.metrics)
            trait = kind.trait.of(matched.people[kind.trait.column], Trait.name)
            beta, se, freedom, n = _refit(matched, trait, given, basis)
            limit, method = REFIT_R2, f"by {kind.regression} with the run's covariates and components"
        else:
            beta, se = _from_z(variants, np.sqrt(np.diag(products)), given, weights, left)
            freedom, n = np.full(len(beta), np.inf), variants["n"].to_numpy()
            limit, method = FROM_Z_R2, "from the study's own z statistics and the LD of its people"
        rows = np.flatnonzero((left > 1 - limit) & np.isfinite(beta / se))
        logs = np.minimum(log_p(beta[rows] / se[rows], freedom[rows]), 0)
    variants = variants[rows].with_columns(
        beta=beta[rows],
        se=se[rows],
        p=np.maximum(np.exp(logs), np.finfo(float).tiny),
        log10p=np.abs(logs) / np.log(10),
        n=n[rows],
        p_unconditioned="p",
    )
    return Conditioned(variants, rows, partial[np.ix_(rows, rows)], method)


def _refit(matched: Matched, trait: Trait, given: list[int], basis: Array) -> tuple[Array, ...]:
    """Each test's beta, error, degrees of freedom and people. One who lacks a given call is left out."""
    copies = matched.copies(given)
    called = ~np.isnan(copies).any(axis=1)
    fixed = np.sqrt(called.sum()) * _basis(np.column_stack([basis, copies])[called])
    estimates, moments = variant_tests(matched.genotypes.take(samples=called), trait.take(called), fixed)
    beta, se, freedom = estimates.T
    return matched.sign * beta, se, freedom, moments.called


def _from_z(
    variants: pl.DataFrame, spread: Array, given: list[int], weights: Array, left: Array
) -> tuple[Array, Array]:
    """(z − R z_given) / √(1 − R²), as in Yang 2012. z comes from p, which holds where beta / se does not."""
    from scipy.special import ndtri_exp

    beta, se, log10p = variants.select("beta", "se", "log10p").cast(pl.Float64).to_numpy().T
    score = -np.sign(beta) * ndtri_exp(-log10p * np.log(10) - np.log(2)) * spread
    z, se = (score - weights @ score[given]) / spread / np.sqrt(left), se / np.sqrt(left)
    return z * se, se
