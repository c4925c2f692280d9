"""What the pages say of each kind of trait and of each method, chosen by a study's `metrics`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.stats import Z_95
from snpcore.charts.text import count, listed, number
from snpcore.data.traits import Binary, Quantitative, Trait

type Metrics = dict[str, Any]

SAHA = "Saha et al. (2021, doi 10.1101/2021.10.22.21265388)"


@dataclass(frozen=True)
class Kind:
    """The words for one kind of trait. In each, {trait} stands for the trait's name.

    Attributes:
        measure: the name of how well it is predicted, and `chance` that of a score that knows nothing.
        effect: the name of an effect as tables show it, `scale` makes one of a `beta`; see `units`.
        regression: its plain test, and `tails` how the `stable` method's tests are made exact.
        mean_interval: the 95% intervals of means, from them, their sizes and the spread of one value.
        groups: the people whom a plot tells apart, each with the rule that finds them in `samples`.
    """

    trait: type[Trait]
    measure: str
    chance: float
    effect: str
    scale: Callable[[pl.Expr], pl.Expr]
    units: str
    regression: str
    tails: str
    people: str
    summary: str
    observed: str
    predicted: str
    heritability: str
    mean_interval: Callable[[Array, Array, Any], tuple[Array, Array]]
    groups: dict[str, pl.Expr]


def _wilson(share: Array, n: Array, _spread: object) -> tuple[Array, Array]:
    z2 = Z_95**2
    centre, reach = n * share + z2 / 2, np.sqrt(z2 * n * share * (1 - share) + z2**2 / 4)
    return (centre - reach) / (n + z2), (centre + reach) / (n + z2)


def _normal(mean: Array, n: Array, spread: Any) -> tuple[Array, Array]:
    reach = Z_95 * spread / np.sqrt(n)
    return mean - reach, mean + reach


_BINARY = Kind(
    Binary,
    measure="AUC",
    chance=0.5,
    effect="Odds ratio",
    scale=pl.Expr.exp,
    units="odds ratios of {trait}",
    regression="logistic regression",
    tails="P-values used the saddlepoint approximation, and associated variants' effects Firth's method",
    people="{n_cases:,} cases and {n_controls:,} controls",
    summary="",
    observed="Share who are cases",
    predicted="Predicted probability",
    heritability=" on the observed scale",
    mean_interval=_wilson,
    groups={"Controls": pl.col("status") == 0, "Cases": pl.col("status") == 1},
)
_QUANTITATIVE = Kind(
    Quantitative,
    measure="R²",
    chance=0.0,
    effect="Effect",
    scale=lambda beta: beta,
    units="in the units of {trait}",
    regression="linear regression",
    tails="P-values used the saddlepoint approximation, which holds for skewed residuals",
    people="{n:,} people",
    summary=": mean {mean}, standard deviation {sd}",
    observed="Mean {trait}",
    predicted="Predicted {trait}",
    heritability="",
    mean_interval=_normal,
    groups={"People": pl.col("value").is_not_null()},
)
_NORMAL_SCORES = replace(
    _QUANTITATIVE,
    units="in standard deviations of the normal scores of {trait}",
    observed="Mean normal score of {trait}",
    predicted="Predicted normal score of {trait}",
)
_KINDS = {
    (Binary.kind, False): _BINARY,
    (Binary.kind, True): _BINARY,
    (Quantitative.kind, False): _QUANTITATIVE,
    (Quantitative.kind, True): _NORMAL_SCORES,
}


def trait_name(metrics: Metrics) -> str:
    return "the trait" if metrics["trait"] == Trait.name else str(metrics["trait"])


def kind_of(metrics: Metrics) -> Kind:
    """The words for a study's trait, with its name and its numbers of people filled in."""
    kind = _KINDS[metrics["kind"], bool(metrics.get("rint"))]
    words = {**metrics, "trait": trait_name(metrics)}
    filled = {
        name: getattr(kind, name).format_map(words) for name in ("units", "people", "observed", "predicted")
    }
    return replace(kind, **filled)


def interval(ends: list[float], write: Callable[[float], str] = "{:.3f}".format) -> str:
    return f"95% interval {write(ends[0])} to {write(ends[1])}"


def checked_ancestry(metrics: Metrics) -> bool:
    return metrics.get("ancestry_checked") is not False


def plain_predictors(metrics: Metrics) -> list[str]:
    """What the held-out people were also scored by, without the genotypes' own effects."""
    return ["covariates"] * bool(metrics["covariates"]) + ["ancestry"] * checked_ancestry(metrics)


class Method:
    """The words for the `stable` method. Each other method changes some."""

    findings, one_finding = "Loci", "the lead of each locus"
    trials = "random halves of the people in which the SVM keeps each lead"
    inflation = "1 without signal; many small effects raise it"
    controls_error = True

    def __init__(self, metrics: Metrics) -> None:
        self.metrics, self.kind = metrics, kind_of(metrics)

    def headline(self, found: int) -> str:
        rate, people = f"a false discovery rate of {self.metrics['fdr']:g}", self.kind.people
        if not found:
            return f"Nothing found: no locus passes {rate} in {people}."
        return f"Found {count(found, 'locus', 'loci')} at {rate}, in {people}."

    def error_control(self) -> str:
        return f"false discovery rate {self.metrics['fdr']:g}"

    def caution(self) -> str:
        """What a reader must know of the single-variant tests, if anything."""
        return ""

    def ancestry(self) -> str:
        if not checked_ancestry(self.metrics):
            return "not allowed for: too few variants to estimate it"
        used = self.metrics["n_components"]
        return count(used, "principal component") if used else "no component stands out from noise"

    def relatives(self) -> str:
        if not checked_ancestry(self.metrics):
            return self.ancestry()
        mixed = self.metrics.get("mixed_model")
        return "a mixed model, with an effect of family" if mixed else "too few to need a mixed model"

    def adjusted(self) -> str:
        """Such as ", adjusted for age and 2 principal components"."""
        used = self.metrics["n_components"]
        terms = [*self.metrics["covariates"], *[count(used, "principal component")] * bool(used)]
        return f", adjusted for {listed(terms)}" if terms else ""

    def description(self) -> str:
        metrics = self.metrics
        ancestry = (
            "Principal components of ancestry were used where both halves of the genome showed them."
            if checked_ancestry(metrics)
            else "There were too few variants to estimate ancestry, so it was not allowed for."
        )
        test = (
            "in a mixed model with the kinship of the other chromosomes and an effect of family"
            if metrics.get("mixed_model")
            else "against what that fit of the other chromosomes left over"
        )
        return (
            f"{ancestry} One Bayesian regression on the pruned variants{self.adjusted()}, with a point mass "
            "at zero and a mixture of normals as the prior of each effect, was fitted by Gibbs sampling, and "
            f"gave the predictor and the heritability. Each variant was tested {test}. {self.kind.tails}; no "
            f"genomic control was applied. Loci were called at a false discovery rate of {metrics['fdr']:g}"
        ) + (
            ", and each was fitted again with all its variants, for independent signals and their 95% "
            f"credible sets. An ensemble of linear support vector machines, after {SAHA}, was fitted to the "
            "signals' variants, and gave their stability and a small panel."
            if metrics["n_loci"]
            else "."
        )


class _Ensemble(Method):
    """The `stable` method of format 1, whose folders must still be described as they were made."""

    trials = "random halves of the people that keep each lead"

    def caution(self) -> str:
        control = self.metrics.get("genomic_control") or 1
        return _inflated(control * (self.metrics["lambda_gc"] or 0), scaled=control > 1)

    def relatives(self) -> str:
        return "a mixed model on genome-wide kinship"

    def description(self) -> str:
        control = self.metrics.get("genomic_control") or 1
        scaled = f", genomic control by a factor of {control:.3f}," if control > 1 else ""
        return (
            f"An ensemble of sparse linear support vector machines, after {SAHA}, was fitted to subsamples "
            "and blended with a dense model on out-of-bag people. Each variant was tested in a mixed model "
            f"on genome-wide kinship{self.adjusted()}, with the ensemble's prediction from the other "
            f"chromosomes as an offset{scaled} and a saddlepoint correction. Variants were clumped at r² "
            "0.1, each lead was conditioned on stronger ones, and loci were called at a Benjamini-Hochberg "
            f"false discovery rate of {self.metrics['fdr']:g}."
        )


class _Paper(Method):
    findings, one_finding = "Chosen variants", "the chosen variants"
    trials = "bootstraps that chose each variant"
    controls_error = False

    def headline(self, found: int) -> str:
        return (
            f"The published method chose {count(found, 'variant')} from {self.kind.people}. It has no error "
            "control, so the choice alone is no finding."
        )

    def error_control(self) -> str:
        return "no error control"

    def caution(self) -> str:
        return _inflated(self.metrics["lambda_gc"] or 0, scaled=False)

    def ancestry(self) -> str:
        return "not allowed for by the published method"

    relatives = ancestry

    def description(self) -> str:
        terms = self.metrics["covariates"]
        return (
            f"Variants were ranked by bootstrapped linear support vector machines as in {SAHA}, and the "
            f"{self.metrics['n_loci']:,} that gave the best cross-validated Matthews correlation on the "
            "training people were kept. This selection does not control the rate of false findings, and "
            f"allows for no covariate, ancestry or kinship. P-values are from {self.kind.regression} on each "
            f"variant{f', adjusted for {listed(terms)}' if terms else ''}."
        )


INFLATED = 1.2  # the λ above which confounding is worth a word


def _inflated(inflation: float, scaled: bool) -> str:
    state = "were inflated, and have been scaled down" if scaled else "are inflated"
    return (inflation > INFLATED) * (
        f"The tests {state} (λ = {number(inflation)}). Many small effects can do that, and so can ancestry, "
        "relatives or batches that differ between cases and controls."
    )


# By the method's name, and whether it fitted the whole genome, which gives a heritability.
_METHODS = {("stable", True): Method, ("stable", False): _Ensemble, ("paper", False): _Paper}


def method_of(metrics: Metrics) -> Method:
    return _METHODS[metrics["method"], metrics.get("h2") is not None](metrics)
