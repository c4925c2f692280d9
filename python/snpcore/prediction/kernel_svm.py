"""scikit-learn's SVM on a kernel matrix, for callers that fit thousands of small ones."""

import numpy as np

from snpcore.base.arrays import Array

# The solver draws nothing at random here, and making a generator for each fit takes longer than some fits.
_UNUSED = np.random.RandomState(0)


def fit_kernel_svm(kernel: Array, y: Array, costs: Array, c: float, tol: float = 1e-3) -> tuple[Array, float]:
    """The signed dual coefficient of each person, and the intercept, of the hinge-loss SVM.

    `kernel` is people × people, `y` has two values of which the greater is the positive class, and person i
    has the penalty `c` × `costs[i]`, which must be above 0.
    """
    from sklearn import config_context
    from sklearn.svm import SVC

    # With a function in place of "precomputed", SVC does not check the matrix, which halves its overhead.
    svm = SVC(C=c, kernel=lambda matrix, _: matrix, tol=tol, random_state=_UNUSED)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm.fit(kernel, y, sample_weight=costs)
    dual = np.zeros(len(y))
    dual[svm.support_] = svm.dual_coef_[0]
    return dual, float(svm.intercept_[0])
