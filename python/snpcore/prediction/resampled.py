"""The resampled log odds ratios of section 3.2.1 of Saha 2021."""

from typing import Any

import numpy as np

from snpcore.base import compute
from snpcore.base.arrays import Array, generator, mask_of
from snpcore.base.metrics import Confusion
from snpcore.prediction.paper import Settings, fit_svm

RESAMPLES = 100


def resampled_log_dor(xt: Array, y: Array, held: Array, settings: Settings, seed: int) -> dict[str, Any]:
    """Refits the SVM on the chosen variants `xt` for subsamples of the training people, and scores `held`.

    Every value reuses the one validation set, so the paper's t-test rejects most true nulls. It is a
    diagnostic, not evidence.
    """
    from scipy import stats

    rng, rows, kernel = generator(seed, 1), np.flatnonzero(~held), xt.T @ xt
    subsamples = [
        rng.choice(rows, round(settings.resample * len(rows)), replace=False) for _ in range(RESAMPLES)
    ]

    def log_dor(subsample: Array) -> float:
        alpha, intercept = fit_svm(kernel, y, mask_of(subsample, len(y)).astype(float), settings.C)
        return Confusion.of(y[held], (kernel @ alpha + intercept)[held] > 0).log_dor()[0]

    values = np.array(compute.thread_map(log_dor, subsamples, "resampling odds ratios", 2 * kernel.nbytes))
    mean, sd = float(values.mean()), float(values.std(ddof=1))
    summary: dict[str, Any] = {"values": values.tolist(), "mean": mean, "sd": sd}
    if sd < 1e-12:
        return summary | {"mean_ci": [mean, mean], "t": None, "t_p_value": None, "fits": {}, "best_fit": None}
    test, fits = stats.ttest_1samp(values, 0), {}
    for name, family in (("normal", stats.norm), ("logistic", stats.logistic), ("laplace", stats.laplace)):
        location, scale = map(float, family.fit(values))
        fits[name] = {
            "location": location,
            "scale": scale,
            "log_likelihood": float(family.logpdf(values, location, scale).sum()),
        }
    return summary | {
        "mean_ci": list(map(float, test.confidence_interval())),
        "t": float(test.statistic),
        "t_p_value": float(test.pvalue),
        "fits": fits,
        "best_fit": max(fits, key=lambda name: fits[name]["log_likelihood"]),
    }
