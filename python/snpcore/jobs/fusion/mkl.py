"""Group-lasso multiple kernel learning (Xu, Jin, Yang, King and Lyu 2010)."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from snpcore.base.errors import InputError
from snpcore.jobs.fusion.solver import Matrix, dual_svm, learn_weights, primal_svm

KERNELS = ("linear", "rbf", "precomputed")
# Above this, and above the number of features, linear sources with a learnt C need no n × n matrix.
MOST_PEOPLE_FOR_LINEAR_KERNELS = 500
MOST_PEOPLE_FOR_KERNELS = 10_000


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """What the classifiers here share: two classes, of which the later in sorted order is the case."""

    def _cases(self, y: Any) -> NDArray[np.bool_]:
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            found = "one class" if len(self.classes_) == 1 else f"{len(self.classes_)} classes"
            raise InputError(f"Only binary classification is supported. y has {found}")
        return y == self.classes_[1]

    def predict(self, X: Any) -> NDArray:
        """The class on whose side of the boundary each person lies."""
        is_case = self.decision_function(X) > 0
        return self.classes_[is_case.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class GroupLassoMKL(BinaryClassifier):
    """An SVM on a weighted sum of kernels, one for each source, which learns the weights too.

    `X` is a list or dict with a people × features array for each source, or one array whose columns
    `groups` divides. With `kernel="precomputed"` each array is a kernel against the training people.

    Parameters
    ----------
    groups
        The source of each column, when `X` is one array. By default all columns are one source.
    kernel
        "linear", "rbf" or "precomputed", or a list with one of these for each source.
    C
        The penalty of the hinge loss, as in `SVC`. "auto" learns the penalty instead (Lanckriet et al.
        2004): the identity matrix joins the kernels of a hard-margin SVM, which makes the loss the squared
        hinge. The identity is the kernel of pure noise, so a source gets weight only if it beats noise.
        For n people it is multiplied by max(1, √(ln n / 4)).
    p
        The weights d satisfy Σ dᵖ = 1. At 1 they are sparse, and as p grows they become equal.
    normalize
        Scale each kernel to variance 1 over the training people (mean diagonal 1, once centred).
    class_weight
        None, "balanced" or a dict, as in `SVC`.
    tol, max_iter
        Stop once the duality gap is below `tol` times the objective, or after `max_iter` SVMs.

    Attributes
    ----------
    weights_
        Each source's share of the kernel, summing to 1, in the order of `sources_`.
    kernel_weights_, noise_weight_
        The weights d of the sources' kernels and of the identity (0 unless `C="auto"`).
    objective_, gap_, n_iter_
        The SVM's dual objective at these weights, a bound on its distance from the optimum, the SVMs fitted.
    coef_, intercept_
        If all kernels are linear, the decision function is `X @ coef_[0] + intercept_[0]`.
    """

    sources_: list[Any]
    _columns: list[NDArray[np.intp]]

    def __init__(
        self,
        groups: Sequence[Any] | None = None,
        *,
        kernel: str | Sequence[str] = "linear",
        C: float | str = "auto",
        p: float = 1.0,
        normalize: bool = True,
        class_weight: str | dict | None = None,
        tol: float = 1e-4,
        max_iter: int = 500,
    ) -> None:
        self.groups = groups
        self.kernel = kernel
        self.C = C
        self.p = p
        self.normalize = normalize
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the kernel weights and the SVM."""
        check_penalties(self.C, self.p)
        if self.max_iter < 1:
            raise InputError(f"max_iter must be 1 or more, not {self.max_iter}")
        blocks = self._blocks(X, reset=True)
        is_case = self._cases(y)
        check_consistent_length(*blocks, is_case)
        self._kinds = self._kernel_names(blocks)
        # Centring changes no kernel's SVM, but keeps large offsets from swamping its sums.
        self._centres = [
            block.mean(axis=0) * (kind != "precomputed")
            for block, kind in zip(blocks, self._kinds, strict=True)
        ]
        blocks = [block - centre for block, centre in zip(blocks, self._centres, strict=True)]
        signs = np.where(is_case, 1.0, -1.0)
        costs = compute_sample_weight(self.class_weight, self.classes_[is_case.astype(int)])
        learn_C, linear = self.C == "auto", set(self._kinds) == {"linear"}

        few = max(MOST_PEOPLE_FOR_LINEAR_KERNELS, min(self.n_features_in_, MOST_PEOPLE_FOR_KERNELS))
        if learn_C and linear and len(signs) > few:
            scales = self._scales([block.var(axis=0).sum() for block in blocks])
            svm = primal_svm([b / np.sqrt(s) for b, s in zip(blocks, scales, strict=True)], signs, costs)
        else:
            kernels = self._training_kernels(blocks)
            scales = self._scales([np.diagonal(kernel).mean() - kernel.mean() for kernel in kernels])
            kernels /= scales[:, None, None]
            svm = dual_svm(kernels, signs, costs, None if learn_C else float(self.C))
        best, self.gap_, self.n_iter_ = learn_weights(
            svm, len(blocks) + learn_C, self.p, self.tol, self.max_iter
        )

        self.kernel_weights_ = best.weights[: len(blocks)]
        self.noise_weight_ = float(best.weights[len(blocks) :].sum())
        self.weights_ = self.kernel_weights_ / self.kernel_weights_.sum()
        self.objective_ = best.objective
        self.intercept_ = np.array([best.intercept])
        factors = self.kernel_weights_ / scales
        self._training = None if linear else blocks
        self._dual = np.outer(factors, best.dual)
        if linear:
            coef = np.concatenate([dual @ block for dual, block in zip(self._dual, blocks, strict=True)])
            self.intercept_ -= coef @ np.concatenate(self._centres)
            self.coef_ = coef[np.argsort(np.concatenate(self._columns))].reshape(1, -1)
        return self

    def decision_function(self, X: Any) -> Matrix:
        """Each person's score, positive on the side of `classes_[1]`."""
        check_is_fitted(self)
        blocks = self._blocks(X, reset=False)
        if self._training is None:
            parts = [block @ self.coef_[0, at] for block, at in zip(blocks, self._columns, strict=True)]
        else:
            terms = zip(self._kinds, blocks, self._centres, self._training, self._dual, strict=True)
            parts = [_kernel(kind, new - centre, old) @ dual for kind, new, centre, old, dual in terms]
        return np.sum(parts, axis=0) + self.intercept_[0]

    def _blocks(self, X: Any, reset: bool) -> list[Matrix]:
        """One array for each source."""
        if is_named(X):
            names, arrays = list(X), [X[name] for name in (X if reset else self.sources_) if name in X]
        elif (isinstance(X, list | tuple) and X and np.ndim(X[0]) == 2) or getattr(X, "ndim", 0) == 3:
            names, arrays = list(range(len(X))), list(X)
        else:
            X = validate_data(self, X, dtype=np.float64, reset=reset)
            if reset:
                groups = np.zeros(X.shape[1], int) if self.groups is None else np.asarray(self.groups)
                if groups.shape != X.shape[1:]:
                    raise InputError(f"groups must name the source of each of the {X.shape[1]} columns")
                self.sources_ = list(dict.fromkeys(groups.tolist()))
                self._columns = [np.flatnonzero(groups == name) for name in self.sources_]
            return [X[:, at] for at in self._columns]
        blocks = [check_array(array, dtype=np.float64) for array in arrays]
        widths = [block.shape[1] for block in blocks]
        if reset:
            self.sources_, self.n_features_in_ = names, sum(widths)
            self._columns = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
        elif widths != (fitted := [len(at) for at in self._columns]):
            raise InputError(f"the model has sources {self.sources_} with {fitted} columns, not {widths}")
        return blocks

    def _kernel_names(self, blocks: list[Matrix]) -> list[str]:
        kinds = [self.kernel] * len(blocks) if isinstance(self.kernel, str) else list(self.kernel)
        if len(kinds) != len(blocks) or not set(kinds) <= set(KERNELS):
            raise InputError(f"kernel must be one of {KERNELS}, or one for each source, not {self.kernel!r}")
        for kind, block in zip(kinds, blocks, strict=True):
            if kind == "precomputed" and block.shape[0] != block.shape[1]:
                raise InputError(f"a precomputed training kernel must be square, not {block.shape}")
        return kinds

    def _training_kernels(self, blocks: list[Matrix]) -> Matrix:
        check_kernel_size(len(blocks[0]))
        return np.array([_kernel(kind, x, x) for kind, x in zip(self._kinds, blocks, strict=True)])

    def _scales(self, variances: list[float]) -> Matrix:
        """What to divide each kernel by. A constant source, whose variance is rounding error, is left."""
        return np.array([variance if self.normalize and variance > 1e-20 else 1.0 for variance in variances])


def is_named(X: Any) -> bool:
    """Whether `X` maps names to sources. A sparse matrix can be a dict too."""
    return isinstance(X, Mapping) and not issparse(X)


def check_penalties(C: float | str, p: float) -> None:
    """Refuse settings of `GroupLassoMKL` that define no model."""
    if C != "auto" and not (isinstance(C, Real) and 0 < C < np.inf):
        raise InputError(f'C must be a number above 0, or "auto", not {C!r}')
    if not 1 <= p <= 100:
        raise InputError(f"the norm p of the kernel weights must be from 1 to 100, not {p}")


def check_kernel_size(people: int) -> None:
    if people > MOST_PEOPLE_FOR_KERNELS:
        raise InputError(
            f"{people:,} people are too many for kernel matrices (at most {MOST_PEOPLE_FOR_KERNELS:,}); "
            "use linear kernels, and leave C at auto"
        )


def _kernel(kind: str, new: Matrix, training: Matrix) -> Matrix:
    if kind == "rbf":
        return rbf_kernel(new, training, gamma=1 / (training.var(axis=0).sum() or 1))
    return new @ training.T if kind == "linear" else new
