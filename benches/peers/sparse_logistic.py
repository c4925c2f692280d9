"""Usage: python sparse_logistic.py adelie|abess DATA.npz OUT

Fits a cross-validated sparse logistic regression to `x` and `y` of DATA. OUT gets the seconds of the fit,
then one weight a variant. It needs nothing of snpcore, so the peers may live in their own environment.
"""

import sys
import time

import numpy as np


def adelie(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    import adelie as ad

    glm = ad.glm.binomial(y.astype(x.dtype))
    path = {"min_ratio": 0.1, "lmda_path_size": 30, "n_threads": 2, "progress_bar": False}
    validated = ad.cv_grpnet(x, glm, n_folds=5, seed=1, **path)
    fit = ad.grpnet(
        x, glm, lmda_path=validated.lmdas[: validated.best_idx + 1], n_threads=2, progress_bar=False
    )
    return fit.betas[-1].toarray().ravel()


def abess(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from abess import LogisticRegression

    return (
        LogisticRegression(support_size=[1, 2, 5, 10, 15, 20, 30, 50, 75, 100], cv=5, thread=2)
        .fit(x, y)
        .coef_
    )


def main(peer: str, data: str, out: str) -> None:
    saved = np.load(data)
    x = np.asfortranarray(saved["x"], np.float32)
    spread = np.maximum(x.std(axis=0), 1e-6)
    x = np.asfortranarray((x - x.mean(axis=0)) / spread)
    start = time.perf_counter()
    weights = {"adelie": adelie, "abess": abess}[peer](x, saved["y"].astype(int))
    np.savetxt(out, np.append(time.perf_counter() - start, weights / spread))


if __name__ == "__main__":
    main(*sys.argv[1:])
