"""Tests of a locus's variants given some others."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from snpcore.association.scanning import fixed_effects, logistic_scan
from snpcore.base.arrays import Array
from snpcore.base.regression import orthonormal
from snpcore.base.stats import log_two_sided_p, two_sided_p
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
            beta, se, n = _refit(matched, trait, given, basis)
            limit, method = REFIT_R2, f"by {kind.regression} with the run's covariates and components"
        else:
            beta, se = _from_z(variants, np.sqrt(np.diag(products)), given, weights, left)
            limit, method, n = (
                FROM_Z_R2,
                "from the study's own z statistics and the LD of its people",
                variants["n"].to_numpy(),
            )
        z = beta / se
    tests = {"beta": beta, "se": se, "p": two_sided_p(z), "log10p": -log_two_sided_p(z) / np.log(10), "n": n}
    rows = np.flatnonzero((left > 1 - limit) & np.isfinite(z))
    variants = variants.with_columns(p_unconditioned="p", **tests)[rows]
    return Conditioned(variants, rows, partial[np.ix_(rows, rows)], method)


def _refit(matched: Matched, trait: Trait, given: list[int], basis: Array) -> tuple[Array, Array, Array]:
    """Beta, its error and the people in each test. Those with no call at a given variant are left out."""
    copies = matched.copies(given)
    called = ~np.isnan(copies).any(axis=1)
    n, genotypes = int(called.sum()), matched.genotypes.take(samples=called)
    fixed = fixed_effects(n, np.sqrt(n) * _basis(np.column_stack([basis, copies])[called]))
    beta, se = logistic_scan(genotypes, trait.take(called).values, fixed).T
    return matched.sign * beta, se, genotypes.moments().called


def _from_z(
    variants: pl.DataFrame, spread: Array, given: list[int], weights: Array, left: Array
) -> tuple[Array, Array]:
    """(z − R z_given) / √(1 − R²), as in Yang 2012. z comes from p, which holds where beta / se does not."""
    from scipy.special import ndtri_exp

    beta, se, log10p = variants.select("beta", "se", "log10p").cast(pl.Float64).to_numpy().T
    score = -np.sign(beta) * ndtri_exp(-log10p * np.log(10) - np.log(2)) * spread
    z, se = (score - weights @ score[given]) / spread / np.sqrt(left), se / np.sqrt(left)
    return z * se, se
