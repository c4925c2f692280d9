"""The `stable` SVM ensemble: every choice is scored on people who had no part in it.

A member learns from nine tenths of a training set. It fits sparse SVMs along a path of penalties, and a
dense model to what a strict one leaves over. The members' predictions for their own left-out tenths set the
blend of these parts, and the model is the members' mean. All members of all training sets share each pass
over the genotypes, as columns of one product.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from snpcore.base import compute
from snpcore.base.arrays import Array, generator
from snpcore.base.krylov import conjugate_gradients
from snpcore.base.metrics import auc
from snpcore.base.regression import logistic_fit, orthonormal, residual
from snpcore.data.folds import family_folds
from snpcore.data.products import Matrix
from snpcore.prediction.margin import Member, SparseSVM
from snpcore.prediction.ranking import strongest
from snpcore.structure.ancestry import Structure

# Each penalty lets in about so many variants by chance alone, and among few variants still needs this z.
PATH = ((1, 2.5), (16, 1.2), (70, 0.6), (250, 0.2))
# The offset of the tests needs this z: a denser one inflates their tail.
STRICT_Z = 3.6
# The dense model's penalty, in units of a person's kinship with themselves. The blend rescales its fit.
RIDGE = 1.0
FINAL_ROUNDS = 2
# Beyond this many people a round has five members, which hardly differ.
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
    """The model of all the people: log odds = covariates·`covariate_weights` + X·`weights`.

    The covariates begin with the intercept, and ancestry is folded into `weights`. `strict` is the members'
    mean SVM at the strict penalty, and `dense_share` the dense model's part in the spread of the score.

    Column k of `log_odds` is everyone's prediction by the model that held out fold k, and of `genetic` the
    part of it beyond covariates and ancestry. `growth` is how much higher the out-of-bag AUC is with
    everyone than with a fold held out.
    """

    covariate_weights: Array
    weights: Array
    strict: Array
    dense_share: float
    log_odds: Array
    genetic: Array
    growth: float


@dataclass(frozen=True)
class _Sparse:
    """A member's SVMs: `weights` on its `variants`, one column each, and their `scores` for everyone."""

    variants: Array
    weights: Array
    scores: Array
    strict: Array
    leftover: Array


def members_a_round(n_samples: int) -> int:
    return 10 if n_samples <= LARGE_COHORT else 5


def penalties(n_variants: int) -> list[float]:
    """The path, as the z that a variant needs to enter."""
    return [max(least, float(-ndtri(min(chance / n_variants, 1) / 2))) for chance, least in PATH]


def strict_penalty(n_variants: int) -> float:
    return max(STRICT_Z, penalties(n_variants)[1])


def _first_fit(x: Matrix, member: Member, candidates: Array) -> tuple[Array, Array]:
    svm = SparseSVM(member, x.take(candidates).transposed())
    return candidates[svm.solve(strict_penalty(x.shape[1])).weights != 0], svm.solution.residual


def _path(x: Matrix, member: Member, candidates: Array) -> _Sparse:
    """Each penalty's SVM, and but for the first its adaptive twin, which shrinks clear effects less."""
    svm = SparseSVM(member, x.take(candidates).transposed())
    levels, strict_z = penalties(x.shape[1]), strict_penalty(x.shape[1])
    solved = {z: svm.solve(z) for z in sorted({*levels, strict_z}, reverse=True)}
    parts = [solved[z] for z in levels] + [svm.adapt(solved[z], z) for z in levels[1:]]
    weights, strict = np.column_stack([part.weights for part in parts]), solved[strict_z]
    used = weights.any(axis=1) | (strict.weights != 0)
    scores = np.column_stack([part.scores for part in parts])
    return _Sparse(candidates[used], weights[used], scores, strict.weights[used], strict.residual)


def _sparse_models(x: Matrix, members: list[Member]) -> list[_Sparse]:
    """Candidates come from two rankings: by the status, and by what the strongest of those leave over."""
    most = int(np.clip(x.shape[0] // 4, 400, 1500))
    each, numbers = 9 * x.shape[0] * most, range(len(members))

    def ranked(residuals: list[Array], count: int, run: int) -> Array:
        return np.sort(strongest(x, np.column_stack(residuals), count, run, "ranking variants").index, axis=1)

    first = ranked([member.gradient(member.sign) for member in members], most // 3, 4)
    fits = compute.thread_map(lambda m: _first_fit(x, members[m], first[m]), numbers, "first SVMs", each)
    second = ranked([leftover for _, leftover in fits], most, 1)
    return compute.thread_map(
        lambda m: _path(x, members[m], np.union1d(second[m], fits[m][0])), numbers, "fitting SVMs", each
    )


def _dense_duals(problem: Problem, training: Array, leftovers: Array) -> Array:
    """For each member, the α of a ridge fit K·α to its leftover, free of the fixed effects."""
    basis, structure = orthonormal(problem.fixed), problem.structure

    def times(vectors: Array) -> Array:
        image = residual(structure.times(problem.x, residual(vectors, basis)), basis)
        return training * image + RIDGE * vectors

    steps = 30 if structure.matrix.size else 12
    return residual(conjugate_gradients(times, leftovers, 0.05, steps, "dense model"), basis)


def _blend(problem: Problem, rows: Array, parts: Array) -> Array:
    """Logistic coefficients of the fixed effects and the parts, for the people of a mask.

    No part counts against its own direction. The dense part, which is last, keeps a small weight, so that
    a model always ranks people. A component of ancestry is shrunk by how weakly it goes with the status.
    """
    fixed, y, k = problem.fixed[rows], problem.y[rows], parts.shape[1]
    penalty = np.append(0, np.full(fixed.shape[1] - 1, 0.04))
    if components := problem.structure.components.shape[1]:
        information = len(y) * y.var()
        chi2 = information * logistic_fit(fixed, y, penalty)[-components:] ** 2
        penalty[-components:] = information / np.maximum(chi2 - 4, 1e-9)
    lower = np.concatenate([np.full(len(penalty), -np.inf), np.zeros(k - 1), [0.01]])
    return logistic_fit(np.hstack([fixed, parts]), y, np.append(penalty, np.ones(k)), lower=lower)


def _left_out(problem: Problem, training: Array, rounds: int, seed: int) -> list[Array]:
    """Whom each member of a training set leaves out. Only the status of that set has a say."""
    rows, rng, masks = np.flatnonzero(training), generator(seed, int(training.sum())), []
    families = None if problem.families is None else problem.families[rows]
    for _ in range(rounds):
        fold = np.full(len(training), -1)
        fold[rows] = family_folds(problem.y[rows], families, members_a_round(len(fold)), rng)
        masks += [fold == number for number in np.unique(fold[rows])]
    return masks


@dataclass(frozen=True)
class _Blended:
    """One training set's members, with their parts blended by their out-of-bag scores."""

    sparse: list[_Sparse]
    fixed: Array
    blend: Array
    dual: Array
    out_of_bag_auc: float
    dense_share: float

    @staticmethod
    def of(
        problem: Problem, left_out: list[Array], sparse: list[_Sparse], duals: Array, dense: Array
    ) -> _Blended:
        parts = np.zeros((len(problem.y), sparse[0].scores.shape[1] + 1))
        for out, model, own_dense in zip(left_out, sparse, dense.T, strict=True):
            parts[out] += np.column_stack([model.scores[out], own_dense[out]])
        times = np.sum(left_out, axis=0)
        fixed, parts, y = problem.fixed[times > 0], parts[times > 0] / times.max(), problem.y[times > 0]
        own, blend = np.split(_blend(problem, times > 0, parts), [fixed.shape[1]])
        spread = parts.std(axis=0) * blend
        share = float(spread[-1] / max(spread.sum(), 1e-12))
        return _Blended(
            sparse, own, blend, blend[-1] * duals.mean(axis=1), auc(y, fixed @ own + parts @ blend), share
        )

    def sparse_scores(self) -> Array:
        return np.mean([model.scores @ self.blend[:-1] for model in self.sparse], axis=0)


def fit_stable(problem: Problem, held_out: list[Array], seed: int, rounds: int = FINAL_ROUNDS) -> StableFit:
    """The model of all the people from so many `rounds`, and one without each mask of `held_out`."""
    x, y, structure = problem.x, problem.y, problem.structure
    trainings = [np.ones(len(y), bool), *(~held for held in held_out)]
    left_out = [_left_out(problem, t, 1 if number else rounds, seed) for number, t in enumerate(trainings)]
    members = [
        Member(y, t & ~out, problem.fixed)
        for t, outs in zip(trainings, left_out, strict=True)
        for out in outs
    ]
    sparse = _sparse_models(x, members)
    masks = np.column_stack([member.training for member in members])
    del members
    duals = _dense_duals(problem, masks, np.column_stack([model.leftover for model in sparse]))
    dense, ends = structure.times(x, duals), np.cumsum([len(outs) for outs in left_out])
    final, *outer = (
        _Blended.of(problem, outs, sparse[own], duals[:, own], dense[:, own])
        for outs, end in zip(left_out, ends, strict=True)
        for own in [slice(end - len(outs), end)]
    )

    covariate_weights, ancestry = np.split(final.fixed, [len(final.fixed) - structure.components.shape[1]])
    weights, strict = np.zeros((2, x.shape[1]))
    for model in final.sparse:
        weights[model.variants] += model.weights @ final.blend[:-1] / len(final.sparse)
        strict[model.variants] += model.strict / len(final.sparse)
    dual = (final.dual + structure.dual @ ancestry)[:, None] / len(structure.variants)
    weights[structure.variants] += x.take(structure.variants).transposed_dot(dual)[:, 0]

    log_odds = genetic = np.empty((len(y), 0))
    growth = 0.0
    if outer:
        genetic = structure.exact_times(x, np.column_stack([fit.dual for fit in outer]))
        genetic += np.column_stack([fit.sparse_scores() for fit in outer])
        log_odds = genetic + problem.fixed @ np.column_stack([fit.fixed for fit in outer])
        growth = final.out_of_bag_auc - float(np.mean([fit.out_of_bag_auc for fit in outer]))
    return StableFit(covariate_weights, weights, strict, final.dense_share, log_odds, genetic, growth)
