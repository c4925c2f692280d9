"""Measures of prediction. A higher score means a higher `y`, which for a status is 1 in a case."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from snpcore.base.arrays import Array
from snpcore.base.regression import expit, logistic_fit
from snpcore.base.stats import Z_95

# Gives the standard error of a measure from each person's influence on it.
type Error = Callable[[Array], float]


def logit(share: Array | float) -> Array:
    return np.asarray(np.log(share) - np.log1p(-share))[()]


def _share_below(values: Array, others: Array) -> Array:
    ordered = np.sort(others)
    below = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return below / (2 * len(others))


def auc(y: ArrayLike, score: ArrayLike) -> float:
    """The chance that a case outscores a control, ties counting half."""
    case, values = np.asarray(y, bool), np.asarray(score)
    return float(_share_below(values[case], values[~case]).mean())


def auc_influence(y: ArrayLike, score: ArrayLike) -> Array:
    """Each person's part in the error of the AUC (DeLong 1988). Differences of these compare two scores."""
    case, values = np.asarray(y, bool), np.asarray(score)
    influence = np.empty(len(case))
    for side, sign in ((case, 1), (~case, -1)):
        placement = _share_below(values[side], values[~side])
        influence[side] = sign * (placement - placement.mean()) / side.sum()
    return influence


def standard_error(influence: Array, families: Array | None = None) -> float:
    """The standard error of a sum of influences, with the members of a family taken together."""
    if families is not None:
        influence = np.bincount(np.unique(families, return_inverse=True)[1], influence)
    units = len(influence)
    return float(np.sqrt(np.sum(influence**2) * units / max(units - 1, 1)))


def auc_interval(value: float, se: float, n_cases: int, n_controls: int) -> tuple[float, float]:
    """The 95% interval of an AUC, on the logit scale.

    A perfect ranking has no measurable error, so it gets the bound that its smaller class allows.
    """
    if se == 0 and value in (0, 1):
        bound = 0.025 ** (1 / min(n_cases, n_controls))
        return (bound, 1.0) if value == 1 else (0.0, 1 - bound)
    reach = Z_95 * se / (value * (1 - value))
    return float(expit(logit(value) - reach)), float(expit(logit(value) + reach))


def correlation(y: Array, score: Array) -> tuple[float, Array]:
    """Pearson's r, and each person's part in its error. It is 0 if either does not vary."""
    if np.ptp(y) == 0 or np.ptp(score) == 0:
        return 0.0, np.zeros(len(y))
    u, v = ((values - values.mean()) / values.std() for values in (y, score))
    r = float(np.clip(np.mean(u * v), -1, 1))
    return r, (u * v - r * (u**2 + v**2) / 2) / len(y)


def correlation_interval(r: float, se: float, n: int) -> tuple[float, float]:
    """The 95% interval of a correlation among `n` people, on Fisher's scale."""
    if n <= 3:
        return -1.0, 1.0
    r = float(np.clip(r, -1 + 1e-12, 1 - 1e-12))
    reach = Z_95 * se / (1 - r**2) * np.sqrt(n / (n - 3))
    return float(np.tanh(np.arctanh(r) - reach)), float(np.tanh(np.arctanh(r) + reach))


def roc(y: ArrayLike, score: ArrayLike) -> tuple[Array, Array, Array]:
    """False and true positive rates from (0, 0) to (1, 1), and the threshold that gives each."""
    values = np.asarray(score, float)
    order = np.argsort(-values, kind="stable")
    case, values = np.asarray(y, bool)[order], values[order]
    last = np.append(values[1:] != values[:-1], True)
    false, true = (np.append(0, np.cumsum(side)[last] / side.sum()) for side in (~case, case))
    return false, true, np.append(np.inf, values[last])


def sensitivity_at(y: ArrayLike, score: ArrayLike, specificity: float) -> float:
    """The best sensitivity of any threshold that has at least this specificity."""
    false, true, _ = roc(y, score)
    return float(true[false <= 1 - specificity + 1e-12].max())


def matthews(tp: ArrayLike, fn: ArrayLike, fp: ArrayLike, tn: ArrayLike) -> Array:
    """Matthews correlation of confusion counts; 0 where a margin is empty."""
    a, b, c, d = (np.asarray(count, float) for count in (tp, fn, fp, tn))
    margins = np.maximum((a + b) * (c + d) * (a + c) * (b + d), 1)
    return (a * d - b * c) / np.sqrt(margins)


@dataclass(frozen=True)
class Confusion:
    tp: int
    fn: int
    fp: int
    tn: int

    @classmethod
    def of(cls, y: ArrayLike, called_case: ArrayLike) -> Self:
        tn, fp, fn, tp = np.bincount(
            2 * np.asarray(y, int) + np.asarray(called_case, int), minlength=4
        ).tolist()
        return cls(tp, fn, fp, tn)

    @property
    def mcc(self) -> float:
        return float(matthews(self.tp, self.fn, self.fp, self.tn))

    def mcc_interval(self) -> tuple[float, float]:
        """The central 95% of the MCC over tables drawn from the Jeffreys posterior of the four cells."""
        cells = np.array([self.tp, self.fn, self.fp, self.tn])
        tables = np.random.default_rng(0).dirichlet(cells + 0.5, 4000) * cells.sum()
        low, high = np.quantile(matthews(*tables.T), [0.025, 0.975])
        return min(float(low), self.mcc), max(float(high), self.mcc)

    def log_dor(self) -> tuple[float, float]:
        """The log diagnostic odds ratio and its standard error. With an empty cell, each gains a half."""
        cells = np.array([self.tp, self.tn, self.fp, self.fn], float)
        cells += 0.5 * (cells.min() == 0)
        return float(np.log(cells) @ [1, 1, -1, -1]), float(np.sqrt(np.sum(1 / cells)))

    def summary(self) -> dict[str, Any]:
        log_dor, se = self.log_dor()
        return {
            "mcc": self.mcc,
            "mcc_ci": list(self.mcc_interval()),
            "dor": float(np.exp(log_dor)),
            "dor_ci": np.exp([log_dor - Z_95 * se, log_dor + Z_95 * se]).tolist(),
            "sensitivity": self.tp / (self.tp + self.fn),
            "specificity": self.tn / (self.tn + self.fp),
            "confusion": asdict(self),
        }


def calibration(y: Array, probability: Array) -> dict[str, Any]:
    """The Brier score, the slope and intercept of status on the log odds (ideally 1 and 0), and bins."""
    log_odds = logit(np.clip(probability, 1e-9, 1 - 1e-9))
    intercept, slope = logistic_fit(np.column_stack([np.ones(len(y)), log_odds]), y)
    return {
        "brier": float(np.mean((probability - y) ** 2)),
        "slope": float(slope),
        "intercept": float(intercept),
        "bins": calibration_bins(y, probability),
    }


def calibration_bins(y: Array, predicted: Array) -> list[dict[str, float]]:
    """The mean prediction and outcome in each tenth of the people by prediction; in fewer bins below 100."""
    parts = np.array_split(np.argsort(predicted, kind="stable"), min(10, max(1, len(y) // 10)))
    return [
        {"predicted": float(predicted[part].mean()), "observed": float(y[part].mean()), "n": len(part)}
        for part in parts
    ]
