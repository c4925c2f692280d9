"""Slow and obvious versions of the fusion algorithms, and drawn images. They share no code with snpcore."""

import numpy as np
from scipy import ndimage, optimize
from sklearn.svm import SVC


def unit_kernels(blocks):
    """A linear kernel for each block, centred and with mean diagonal 1."""
    centred = [block - block.mean(axis=0) for block in blocks]
    return np.array([block @ block.T / np.mean(np.sum(block**2, axis=1)) for block in centred])


def mkl_by_slsqp(kernels, y, C, p):
    """The weights and the objective that SLSQP finds for J(d), on the weights with Σ dᵖ = 1."""

    def objective(weights):
        svm = SVC(kernel="precomputed", C=C, tol=1e-8).fit(np.tensordot(weights, kernels, 1), y)
        dual = np.zeros(len(y))
        dual[svm.support_] = svm.dual_coef_[0]
        norms = np.array([dual @ kernel @ dual for kernel in kernels])
        return (np.abs(dual).sum() - weights @ norms / 2) / len(y), -norms / 2 / len(y)

    count = len(kernels)
    found = optimize.minimize(
        objective,
        np.full(count, count ** (-1 / p)),
        jac=True,
        method="SLSQP",
        bounds=[(1e-9, 1)] * (count - 1) + [(1e-9 if C < 1e6 else 0.02, 1)],
        constraints={"type": "eq", "fun": lambda weights: np.sum(weights**p) - 1},
        options={"ftol": 1e-12},
    )
    return found.x, found.fun * len(y)


def group_lasso_by_slsqp(blocks, y, C):
    """The optimum of ½ (Σ |w_m|)² + C Σ hinge, by SLSQP on the primal problem, with no SVM solver."""
    signs, x = np.where(y, 1, -1), np.hstack(blocks)
    width, cuts = x.shape[1], np.cumsum([block.shape[1] for block in blocks])[:-1]

    def objective(z):
        norms = [np.sqrt(part @ part + 1e-14) for part in np.split(z[:width], cuts)]
        return sum(norms) ** 2 / 2 + C * z[width + 1 :].sum()

    margins = np.column_stack([signs[:, None] * x, signs, np.eye(len(y))])
    return optimize.minimize(
        objective,
        np.r_[np.full(width, 0.1), 0, np.full(len(y), 2.0)],
        method="SLSQP",
        bounds=[(None, None)] * (width + 1) + [(0, None)] * len(y),
        constraints={"type": "ineq", "fun": lambda z: margins @ z - 1, "jac": lambda z: margins},
        options={"ftol": 1e-10, "maxiter": 500},
    ).fun


def detect_at_full_size(image, detector, scales):
    """Rows of x, y, scale and response, from exact Gaussian derivatives and with no pyramid."""

    def derivative(scale, dy, dx):
        width = np.sqrt(scale**2 - 0.25)
        return ndimage.gaussian_filter(image, width, (dy, dx), mode="mirror", truncate=6) * scale ** (dy + dx)

    def response(scale):
        if detector == "hessian":
            return derivative(scale, 0, 2) * derivative(scale, 2, 0) - derivative(scale, 1, 1) ** 2
        dx, dy = derivative(scale / np.sqrt(2), 0, 1), derivative(scale / np.sqrt(2), 1, 0)
        xx, xy, yy = (ndimage.gaussian_filter(m, scale, mode="mirror") for m in (dx * dx, dx * dy, dy * dy))
        return xx * yy - xy**2 - 0.04 * (xx + yy) ** 2

    laplacians = np.array([np.abs(derivative(scale, 0, 2) + derivative(scale, 2, 0)) for scale in scales])
    rows, (step, finer) = [], (2, 3) if detector == "harris" else (1, 1)
    for n in range(step + 1, len(scales) - 1, step):
        strength = response(scales[n])
        for y, x in np.argwhere((strength == ndimage.maximum_filter(strength, 3)) & (strength > 0)):
            best = n - finer + np.argmax(laplacians[n - finer : n + 2, y, x])
            if n - finer < best <= n:
                rows.append((x, y, scales[best], strength[y, x]))
    return np.array(sorted(rows, key=lambda row: -row[3]))


def word_shares(descriptors, codebook):
    """Each word's share of the descriptors, each of which goes to its nearest word."""
    nearest = [np.argmin(((codebook.astype(int) - row) ** 2).sum(axis=1)) for row in descriptors.astype(int)]
    return np.bincount(nearest, minlength=len(codebook)) / len(descriptors)


def blob(x, y, width, size=256):
    """A Gaussian of height 1."""
    rows, columns = np.mgrid[:size, :size]
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * width**2)).astype(np.float32)


def texture(seed, size=256, grain=3.0):
    """Smooth noise in [0.2, 0.8]."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(size, size)), grain)
    return (0.2 + 0.6 * (noise - noise.min()) / np.ptp(noise)).astype(np.float32)


def retina(seed, spotted, size=256):
    """A drawn colour photograph: a grainy disc on black, with dark lines or, if `spotted`, bright spots."""
    rng = np.random.default_rng(seed)
    marks = np.zeros((size, size))
    for row, column in rng.integers(20, size - 40, (40, 2)):
        if spotted:
            marks[row : row + 4, column : column + 4] = 1
        else:
            marks[row : row + 2, column : column + 25] = -0.6
    green = 90 + 40 * texture(seed, size, 2) + 90 * ndimage.gaussian_filter(marks, 1)
    green *= np.hypot(*(np.mgrid[:size, :size] - size / 2)) < 0.48 * size
    return np.dstack([green / 3, green, green * 1.2]).clip(0, 255).astype(np.uint8)
