"""The `stable` SVM ensemble: every choice is scored on people who had no part in it.

A member learns from nine tenths of a training set. It fits sparse SVMs along a path of penalties, and a
dense model to what a strict one leaves over. The members' predictions for their own left-out tenths set the
blend of these parts, and the model is the members' mean. All members of all training sets share each pass
over the genotypes, as columns of one product.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from snpcore import compute
from snpcore.arrays import Array, generator
from snpcore.evaluation.metrics import auc
from snpcore.folds import family_folds
from snpcore.products import Matrix
from snpcore.selection.krylov import conjugate_gradients
from snpcore.selection.margin import Member, SparseSVM
from snpcore.selection.ranking import strongest
from snpcore.selection.structure import Structure
from snpcore.stats import logistic_fit, orthonormal, residual

# Each penalty of the path lets in about so many variants by chance alone, and needs at least this z.
PATH = ((0.3, 3.0), (3, 2.0), (16, 1.2), (70, 0.6), (250, 0.2))
# The offset of the tests needs this z: a denser one inflates their tail.
STRICT_Z = 3.6
RIDGE = 2.0
FINAL_ROUNDS = 2
LARGE_COHORT = 20_000


@dataclass(frozen=True)
class Problem:
    """What every fit shares. `fixed` is an intercept, the covariates, and then the structure's components."""

    x: Matrix
    y: Array
    fixed: Array
    families: Array | None
    structure: Structure


@dataclass(frozen=True)
class StableFit:
    """One training set's model: log odds = covariates·`covariate_weights` + X·`weights`.

    The covariates begin with the intercept, and ancestry is folded into `weights`. `beyond_ancestry` is each
    person's score without it. `strict` is the members' mean SVM at the strict penalty.
    """

    covariate_weights: Array
    weights: Array
    log_odds: Array
    beyond_ancestry: Array
    strict: Array
    out_of_bag_auc: float
    dense_share: float


@dataclass(frozen=True)
class _Sparse:
    """A member's candidates, their weights (one column a part), and what its strict SVM leaves over."""

    variants: Array
    weights: Array
    strict: Array
    left_out_scores: Array
    leftover: Array


def penalties(n_variants: int) -> list[float]:
    return [max(least, float(-ndtri(min(chance / n_variants, 1) / 2))) for chance, least in PATH]


def strict_penalty(n_variants: int) -> float:
    return max(STRICT_Z, penalties(n_variants)[2])


def _first_fit(x: Matrix, member: Member, candidates: Array) -> tuple[Array, Array]:
    svm = SparseSVM(member, x.take(candidates).transposed())
    weights = svm.solve(strict_penalty(x.shape[1]))
    return candidates[weights != 0], svm.residual


def _path(x: Matrix, member: Member, candidates: Array, left_out: Array) -> _Sparse:
    xt = x.take(candidates).transposed()
    svm, strict_z, levels = SparseSVM(member, xt), strict_penalty(x.shape[1]), penalties(x.shape[1])
    solved = {z: (svm.solve(z), svm.residual) for z in sorted({*levels, strict_z}, reverse=True)}
    parts = [solved[z][0] for z in levels]
    for z in ADAPT:
        z = levels[z]
        base, r = solved[z]
        size = np.abs(base) * np.diag(svm.gram) / max(np.linalg.norm(r), 1e-9)
        svm.weights = base
        parts.append(svm.solve(z, 1 + size / RELIEF))
    weights = np.column_stack(parts)
    strict, leftover = solved[strict_z]
    return _Sparse(candidates, weights, strict, xt[:, left_out].T @ weights, leftover)


ADAPT = (2, 3)
RELIEF = 1.0
CAND = 600


def _sparse_models(problem: Problem, members: list[Member], left_out: list[Array]) -> list[_Sparse]:
    """Candidates come from two rankings: by the status, and by what the strongest of those leave unexplained."""
    x, (n, _) = problem.x, problem.x.shape
    most = int(np.clip(n // 3, CAND, 1500))
    each = 12 * n * most

    def ranked(residuals: list[Array], count: int, run: int) -> Array:
        return np.sort(strongest(x, np.column_stack(residuals), count, run, "ranking variants").index, axis=1)

    first = ranked([member.gradient(member.sign) for member in members], most // 4, 4)
    fits = compute.thread_map(
        lambda m: _first_fit(x, members[m], first[m]), range(len(members)), "first SVMs", each
    )
    second = ranked([leftover for _, leftover in fits], most, 1)

    def fit(m: int) -> _Sparse:
        return _path(x, members[m], np.union1d(second[m], fits[m][0]), left_out[m])

    return compute.thread_map(fit, range(len(members)), "fitting SVMs", each)


def _dense_duals(problem: Problem, training: Array, leftovers: Array) -> Array:
    """For each member, the α of a ridge fit K·α to its leftover, free of the fixed effects."""
    basis = orthonormal(problem.fixed)

    def times(vectors: Array) -> Array:
        return (
            training * residual(problem.structure.times(problem.x, residual(vectors, basis)), basis)
            + RIDGE * vectors
        )

    steps = 30 if problem.structure.matrix.size else 12
    return residual(conjugate_gradients(times, leftovers, 0.03, steps, "dense model"), basis)


def _blend(fixed: Array, parts: Array, y: Array) -> Array:
    """Logistic coefficients of the fixed effects and the parts. No part counts against its own direction.

    The dense part, which is last, keeps a small weight, so that a model always ranks people.
    """
    q, k = fixed.shape[1], parts.shape[1]
    penalty = np.concatenate([[0], np.full(q - 1, 0.04), np.full(k, PEN)])
    lower = np.concatenate([np.full(q, -np.inf), np.zeros(k - 1), [0.01]])
    return logistic_fit(np.hstack([fixed, parts]), y, penalty, lower=lower)


PEN = 1.0


def covariates_alone(fixed: Array, y: Array, training: Array) -> Array:
    """Everyone's log odds from the fixed effects alone, fitted as the blend fits them."""
    return fixed @ _blend(fixed[training], np.zeros((training.sum(), 1)), y[training])[:-1]


def fit_stable(problem: Problem, trainings: list[Array], rounds: list[int], seed: int) -> list[StableFit]:
    """A model for each mask of training people, from so many rounds of folds. It sees their status alone."""
    x, y, structure = problem.x, problem.y, problem.structure
    owner, left_out = [], []
    for index, (training, count) in enumerate(zip(trainings, rounds, strict=True)):
        rows, rng, k = (
            np.flatnonzero(training),
            generator(seed, int(training.sum())),
            10 if len(y) <= LARGE_COHORT else 5,
        )
        for _ in range(count):
            fold = np.full(len(y), -1)
            fold[rows] = family_folds(
                y[rows], None if problem.families is None else problem.families[rows], k, rng
            )
            left_out += [fold == f for f in np.unique(fold[rows])]
        owner += [index] * (len(left_out) - len(owner))
    members = [
        Member(y, trainings[index] & ~out, problem.fixed) for index, out in zip(owner, left_out, strict=True)
    ]
    sparse = _sparse_models(problem, members, left_out)
    masks = np.column_stack([member.training for member in members])
    duals = _dense_duals(problem, masks, np.column_stack([model.leftover for model in sparse]))
    dense = structure.times(x, duals)
    fits = []
    for index, (training, count) in enumerate(zip(trainings, rounds, strict=True)):
        own = np.flatnonzero(np.equal(owner, index))
        parts = np.zeros((len(y), sparse[0].weights.shape[1] + 1))
        for m in own:
            parts[left_out[m]] += np.column_stack([sparse[m].left_out_scores, dense[left_out[m], m]]) / count
        fits.append(
            _combine(problem, training, parts[training], [sparse[m] for m in own], duals[:, own].mean(axis=1))
        )
    return fits


def _combine(
    problem: Problem, training: Array, parts: Array, sparse: list[_Sparse], dual: Array
) -> StableFit:
    """The mean of the members, with its parts blended by their out-of-bag scores."""
    x, structure, fixed = problem.x, problem.structure, problem.fixed
    coefficients = _blend(fixed[training], parts, problem.y[training])
    q, n_components = fixed.shape[1], structure.components.shape[1]
    covariate_weights, ancestry, blend = np.split(coefficients, [q - n_components, q])
    weights, strict = np.zeros((2, x.shape[1]))
    for model in sparse:
        weights[model.variants] += model.weights @ blend[:-1] / len(sparse)
        strict[model.variants] += model.strict / len(sparse)
    dual = blend[-1] * dual + structure.dual @ ancestry
    weights[structure.variants] += x.take(structure.variants).transposed_dot(dual[:, None])[:, 0] / len(
        structure.variants
    )
    genetic = x.dot(weights[:, None])[:, 0]
    spread = parts.std(axis=0) * blend
    global LAST
    LAST = blend
    return StableFit(
        covariate_weights,
        weights,
        fixed[:, : q - n_components] @ covariate_weights + genetic,
        genetic - structure.components @ ancestry,
        strict,
        auc(problem.y[training], np.hstack([fixed[training], parts]) @ coefficients),
        float(spread[-1] / max(spread.sum(), 1e-12)),
    )
