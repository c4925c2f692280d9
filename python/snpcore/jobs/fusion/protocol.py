"""The paper's validation: repeated 2-fold splits, balanced training sets, every combination of sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from snpcore.base import metrics
from snpcore.base.errors import InputError
from snpcore.data.folds import family_folds
from snpcore.jobs.fusion.classifier import Fused, encode, over_folds, values_of
from snpcore.jobs.fusion.solver import Matrix
from snpcore.jobs.fusion.sources import Sources

Mask = NDArray[np.bool_]

LEAST_PER_HALF = 3
ROC_GRID = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class Split:
    """One round. `test` is one half. Features are learnt on the other, and the SVM on its `balanced` part."""

    repeat: int
    half: int
    test: Mask
    balanced: Mask


@dataclass(frozen=True, eq=False)
class Validation:
    """`folds` has a row for each round and combination. `scores` are held out, and averaged over the repeats.

    `curves` holds each combination's mean sensitivity at the false positive rates of `ROC_GRID`.
    """

    splits: list[Split]
    folds: pl.DataFrame
    scores: dict[str, Matrix]
    curves: dict[str, Matrix]


def draw_splits(is_case: Mask, families: NDArray[Any] | None, repeats: int, seed: int) -> list[Split]:
    """Two rounds a repeat. A balanced set is all of the rarer class in a half, and as many of the other."""
    rng, splits = np.random.default_rng(seed), []
    for repeat in range(repeats):
        fold = family_folds(is_case, families, 2, rng)
        for half in (0, 1):
            classes = [np.flatnonzero((fold != half) & (is_case == side)) for side in (False, True)]
            if (size := min(map(len, classes))) < LEAST_PER_HALF:
                raise InputError(
                    f"{is_case.sum():,} cases and {(~is_case).sum():,} controls are too few to "
                    f"put {LEAST_PER_HALF} of each in both halves, with families whole"
                )
            balanced = np.zeros(len(fold), bool)
            balanced[np.concatenate([rng.choice(rows, size, replace=False) for rows in classes])] = True
            splits.append(Split(repeat + 1, half + 1, fold == half, balanced))
    return splits


def subsets(names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Every combination of the sources, by a name such as `clinical+images`, the whole set last."""
    sizes = range(1, len(names) + 1)
    return {"+".join(subset): subset for size in sizes for subset in combinations(names, size)}


def validate(
    people: Sources,
    is_case: Mask,
    splits: list[Split],
    encoders: Mapping[str, Any],
    *,
    families: NDArray[Any] | None = None,
    C: float | str = "auto",
    p: float = 1.0,
    specificity: float = 0.85,
) -> Validation:
    """Fit and score every combination in every round. The test half's labels are used only to measure."""
    names = list(people.data)

    def run(split: Split) -> dict[str, tuple[Matrix, dict[str, Any]]]:
        training = ~split.test
        features, blocks = encode(encoders, people, is_case, families, training)
        tested, truth = values_of(features, people[split.test]), is_case[split.test]
        results = {}
        for label, subset in subsets(names).items():
            chosen = {name: blocks[name] for name in subset}
            fused = Fused.learn(chosen, is_case[training], C, p, split.balanced[training])
            score = fused.score(tested)
            sensitivity = metrics.sensitivity_at(truth, score, specificity)
            results[label] = (
                score,
                {
                    "sources": label,
                    "repeat": split.repeat,
                    "half": split.half,
                    "auc": metrics.auc(truth, score),
                    "sensitivity": sensitivity,
                    "balanced_accuracy": (sensitivity + specificity) / 2,
                    "features": sum(block.shape[1] for block in chosen.values()),
                    **{f"weight_{name}": fused.weights.get(name) for name in names},
                },
            )
        return results

    rounds = over_folds(run, splits, encoders, "cross-validating")
    rows, scores, curves = [], {}, {}
    for label in subsets(names):
        scores[label], curves[label] = np.zeros(len(people)), np.zeros(len(ROC_GRID))
        for split, results in zip(splits, rounds, strict=True):
            score, row = results[label]
            rows.append(row)
            scores[label][split.test] += 2 * score / len(splits)
            curves[label] += np.interp(ROC_GRID, *metrics.roc(is_case[split.test], score)[:2]) / len(splits)
    return Validation(splits, pl.DataFrame(rows, infer_schema_length=None), scores, curves)


def corrected_t_test(differences: Matrix, least_variance: float = 1e-12) -> tuple[float, float, float]:
    """The two-sided p and 95% interval of a mean over 2-fold rounds (Nadeau and Bengio 2003).

    The rounds share their people, so more of them cannot shrink the error to nothing. The variance of the
    mean is the rounds' variance times 1/rounds + test size/training size, and the last term is 1 here.
    """
    rounds, mean = len(differences), differences.mean()
    error = np.sqrt(max(differences.var(ddof=1), least_variance) * (1 / rounds + 1))
    reach = stdtrit(rounds - 1, 0.975) * error
    return float(2 * stdtr(rounds - 1, -abs(mean) / error)), float(mean - reach), float(mean + reach)


def holm(p: Matrix) -> Matrix:
    """p-values adjusted for their number (Holm 1979)."""
    order, adjusted = np.argsort(p, kind="stable"), np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


def aucs_of(folds: pl.DataFrame) -> dict[str, Matrix]:
    """Each combination's AUC in every round."""
    groups = folds.group_by("sources", maintain_order=True)
    return {str(label): rows["auc"].to_numpy() for (label,), rows in groups}


def summarise(folds: pl.DataFrame, is_case: Mask) -> pl.DataFrame:
    """A row for each combination. `p_value` is one-sided, against an AUC of 0.5."""
    # Rounds that all score 1 have no variance, which would make a handful of people look like proof.
    chance_variance = (len(is_case) + 1) / (12 * is_case.sum() * (~is_case).sum())
    p_values = []
    for aucs in aucs_of(folds).values():
        p = corrected_t_test(aucs - 0.5, chance_variance)[0] / 2
        p_values.append(p if aucs.mean() > 0.5 else 1 - p)
    return (
        folds.group_by("sources", maintain_order=True)
        .agg(
            pl.col("auc").mean().alias("auc_mean"),
            pl.col("auc").std().alias("auc_sd"),
            pl.col("sensitivity", "balanced_accuracy", "^weight_.*$").mean(),
        )
        .insert_column(5, pl.Series("p_value", p_values))
    )


def compare(folds: pl.DataFrame) -> pl.DataFrame:
    """A row for each pair of combinations: the difference in AUC, and its corrected test."""
    aucs, rows = aucs_of(folds), []
    for first, second in combinations(reversed(aucs), 2):
        differences = aucs[first] - aucs[second]
        p, low, high = corrected_t_test(differences)
        rows.append((first, second, differences.mean(), low, high, p))
    numbers = dict.fromkeys(["difference", "ci_low", "ci_high", "p"], pl.Float64)
    table = pl.DataFrame(rows, {"sources": pl.String, "against": pl.String, **numbers}, orient="row")
    return table.with_columns(p_holm=holm(table["p"].to_numpy()))
