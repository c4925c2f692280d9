"""The test behind `p`: a logistic mixed model on whole-genome kinship, corrected by saddlepoint.

Each person's risk μ comes from the fixed effects. With s = √(μ(1 − μ)), the working response (y − μ)/s has
a covariance proportional to V = I + τ·sKs, off the span of the fixed effects, and a variant x has the score
(sx)ᵀV⁻¹r. Here r is that response less the sparse model's prediction from the other chromosomes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.special import expit, log_ndtr, ndtri_exp

from snpcore import _core
from snpcore.base import compute
from snpcore.base.arrays import Array, generator, spread_evenly
from snpcore.base.krylov import conjugate_gradients, quadrature
from snpcore.base.regression import logistic_fit, orthonormal, residual
from snpcore.base.stats import genomic_inflation
from snpcore.data.products import Matrix
from snpcore.prediction.ensemble import Problem

MAX_GROUPS = 26
# Variants beyond this z get their own variance, where that is affordable, and the saddlepoint.
REFINED_Z = 2.5
# λ strays this far above 1 by chance, and through LD with real signals.
TOLERATED_INFLATION = 1.03
_EXACT_WORK = 3e10
_RATIOS = np.append(0, np.geomspace(0.01, 30, 80))
_BATCH_CELLS = 1 << 23


def batches(indices: Array, n: int) -> list[Array]:
    """`indices` in runs whose genotypes are small when unpacked."""
    step = max(1, min(1024, _BATCH_CELLS // n))
    return [indices[start : start + step] for start in range(0, len(indices), step)]


class MixedModel:
    """The null model, with one response for each column of `offsets`."""

    def __init__(self, problem: Problem, offsets: Array) -> None:
        self.problem, y = problem, problem.y
        self.risk = np.clip(expit(problem.fixed @ logistic_fit(problem.fixed, y)), 1e-6, 1 - 1e-6)
        self.root = np.sqrt(self.risk * (1 - self.risk))
        self.basis = orthonormal(problem.fixed * self.root[:, None])
        response = residual((y - self.risk) / self.root, self.basis)
        offsets = residual(offsets * self.root[:, None], self.basis)
        slopes = np.maximum(response @ offsets, 0) / np.maximum(np.sum(offsets**2, axis=0), 1e-12)
        self.responses = response[:, None] - offsets * slopes
        self.degrees = max(len(y) - self.basis.shape[1], 1)
        self.ratio = self._estimate_ratio() if problem.structure.genome_wide else 0.0
        self.factor = self._factor() if self.ratio and problem.structure.matrix.size else None

    def _kinship_times(self, vectors: Array) -> Array:
        scale = (self.root / np.sqrt(np.mean(self.root**2)))[:, None]
        return residual(scale * self.problem.structure.times(self.problem.x, scale * vectors), self.basis)

    def _estimate_ratio(self) -> float:
        """τ by restricted maximum likelihood. Random probes give the determinant."""
        responses = self.responses[:, spread_evenly(np.arange(self.responses.shape[1]), 4)]
        probes = residual(generator(0).choice([-1.0, 1.0], (len(responses), 12)), self.basis)
        steps = min(24 if self.problem.structure.matrix.size else 12, self.degrees)
        nodes, weights = quadrature(self._kinship_times, np.hstack([probes, responses]), steps, "mixed model")
        spectrum = 1 + _RATIOS[:, None, None] * np.maximum(nodes, 0)
        weights[:12] *= self.degrees / weights[:12].sum(axis=1, keepdims=True)
        determinant = np.sum(weights * np.log(spectrum), axis=2)[:, :12].mean(axis=1)
        misfit = np.log(np.sum(weights / spectrum, axis=2)[:, 12:] + 1e-300).mean(axis=1)
        return float(_RATIOS[np.argmin(determinant + self.degrees * misfit)])

    def _factor(self) -> Array:
        """The Cholesky factor of V."""
        scale = (self.root / np.sqrt(np.mean(self.root**2))).astype(np.float32)
        kinship, basis = self.problem.structure.matrix * scale, self.basis.astype(np.float32)
        kinship *= scale[:, None]
        side = kinship @ basis
        side -= 0.5 * basis @ (basis.T @ side)
        kinship -= np.hstack([side, basis]) @ np.hstack([basis, side]).T
        while True:
            covariance = np.float32(self.ratio) * kinship
            covariance.flat[:: len(covariance) + 1] += 1
            try:
                return cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
            except np.linalg.LinAlgError:
                # Missing calls can leave K a little short of positive definite.
                self.ratio /= 2

    def solve(self, vectors: Array) -> Array:
        """V⁻¹·`vectors`, which lie off the fixed effects."""
        if self.factor is not None:
            solved = cho_solve((self.factor, True), vectors.astype(np.float32), check_finite=False)
            return residual(solved.astype(np.float64), self.basis)
        if not self.ratio:
            return vectors
        return conjugate_gradients(
            lambda v: v + self.ratio * self._kinship_times(v), vectors, 0.005, 60, "mixed model"
        )

    def adjusted(self, x: Matrix) -> Array:
        """Variants × people: each sx, off the fixed effects."""
        rows = x.transposed().astype(np.float32, copy=False)
        rows *= self.root.astype(np.float32)
        basis = self.basis.astype(np.float32)
        rows -= rows @ basis @ basis.T
        return rows

    def whitened(self, adjusted: Array) -> Array:
        """Rows whose products are those of V⁻¹; for a large cohort, in proportion to them."""
        if self.factor is None:
            return adjusted
        return solve_triangular(self.factor, adjusted.T, lower=True, check_finite=False).T


@dataclass(frozen=True)
class Tests:
    """For each variant: the effect on the log odds of one unit of x, its z, and that z before the
    saddlepoint. Every variance has been multiplied by `control`."""

    effect: Array
    z: Array
    raw_z: Array
    control: float


def chromosome_offsets(x: Matrix, weights: Array, group: Array, n_groups: int) -> Array:
    """People × groups: the prediction of `weights` from the variants outside each group."""
    used = np.flatnonzero(weights)
    return (
        x.take(used).dot(weights[used, None] * (group[used, None] != np.arange(n_groups))).astype(np.float64)
    )


def _score_block(x: Matrix, group: Array, solved: Array, basis: Array, weight: Array) -> Array:
    """Each variant's score, and its variance were people unrelated."""
    present, own = np.unique(group, return_inverse=True)
    products = x.transposed_dot(np.hstack([solved[:, present], basis])).astype(np.float64)
    whole = x.weighted_squares(weight)
    plain = whole - np.sum(products[:, len(present) :] ** 2, axis=1)
    return np.array([products[np.arange(len(own)), own], np.where(plain > 1e-4 * whole, plain, np.nan)])


def _saddlepoint_z(model: MixedModel, adjusted: Array, z: Array) -> Array:
    """The |z| with the two-sided p that the score has when each status is a draw at its own risk."""
    rows = adjusted / model.root
    # Offsets can push z past what any statuses could give; the most extreme of them then stands in.
    centre = rows @ model.risk
    reach = np.maximum(np.maximum(rows, 0).sum(axis=1) - centre, centre - np.minimum(rows, 0).sum(axis=1))
    scores = np.minimum(np.abs(z) * np.linalg.norm(adjusted, axis=1), 0.98 * reach)
    deviates = _core.saddlepoint(rows, model.risk, scores)
    log_p = np.logaddexp(*log_ndtr(-deviates).T)
    return np.fmin(np.abs(z), np.maximum(-ndtri_exp(log_p - np.log(2)), 0))


def test_variants(model: MixedModel, x: Matrix, group: Array) -> Tests:
    """Tests each variant of `x` against the response of its `group`."""
    n, root, n_groups = x.shape[0], model.root[:, None], model.responses.shape[1]
    calibration = model.adjusted(
        model.problem.x.take(spread_evenly(np.arange(model.problem.x.shape[1]), 48 - n_groups))
    ).T
    solved, images = np.hsplit(model.solve(np.hstack([model.responses, calibration])), [n_groups])
    shrinkage = np.sum(images * calibration) / max(np.sum(calibration**2), 1e-12)
    noise = np.maximum(np.sum(solved * model.responses, axis=0) / model.degrees, 1e-12)
    tasks = [(x.take(b), group[b], root * solved, root * model.basis, model.root**2) for b in x.blocks()]
    score, variance = np.hstack(list(compute.distribute(_score_block, tasks, "testing variants")))
    variance *= shrinkage
    with np.errstate(invalid="ignore", divide="ignore"):
        z = score / np.sqrt(variance * noise[group])
    # An offset also fits some of what relatives share, so τ is a little small for the chromosome that it
    # leaves out. Genomic control takes up the rest.
    inflation = genomic_inflation(z) if model.problem.structure.genome_wide else None
    control = max((inflation or 1) / TOLERATED_INFLATION, 1.0)
    noise *= control
    z /= np.sqrt(control)
    strong = np.flatnonzero(np.abs(z) > REFINED_Z)
    strong = strong[np.argsort(-np.abs(z[strong]), kind="stable")]
    exact = (
        np.abs(z[strong[: int(_EXACT_WORK / n**2)]]).min(initial=np.inf)
        if model.factor is not None
        else np.inf
    )
    raw_z = z.copy()

    def refine(rows: Array) -> None:
        adjusted, own = model.adjusted(x.take(rows)), np.abs(z[rows]) >= exact
        if own.any():
            variance[rows[own]] = np.sum(model.whitened(adjusted[own]) ** 2, axis=1)
        raw_z[rows] = score[rows] / np.sqrt(variance[rows] * noise[group[rows]])
        z[rows] = np.sign(raw_z[rows]) * _saddlepoint_z(model, adjusted, raw_z[rows])

    compute.thread_map(refine, batches(np.sort(strong), 4 * n), "correcting tails", 8 * _BATCH_CELLS)
    return Tests(score / variance, z, raw_z, control)
