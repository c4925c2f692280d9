"""What `fuse` found, apart from how it is saved and shown."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from snpcore.jobs.fusion.model import FusionModel
from snpcore.jobs.fusion.solver import Matrix


@dataclass(frozen=True, eq=False)
class Findings:
    """The results of `fuse`. Each frame is saved as the table of its name.

    Attributes:
        comparison: a row for each combination of sources, with its held-out measures.
        differences: a row for each pair of combinations, with the corrected test of their AUCs.
        folds: a row for each combination in each round of validation.
        samples: everyone in the input, with their fate, their half in each repeat and their held-out score.
        clinical: each clinical variable's fate and test, if there were clinical data.
        known: what became of each known variant or gene, if there were any.
        curves: each combination's mean ROC curve, as sensitivities at false positive rates 0, 0.01, ... 1.
        model: fitted on everyone, with every source.
        settings: the options that shaped the result.
        sources: the files that were read, which saving never replaces.
    """

    comparison: pl.DataFrame
    differences: pl.DataFrame
    folds: pl.DataFrame
    samples: pl.DataFrame
    clinical: pl.DataFrame | None
    known: pl.DataFrame | None
    curves: dict[str, Matrix]
    model: FusionModel
    settings: dict[str, Any]
    sources: tuple[Path, ...] = ()

    @property
    def weights(self) -> dict[str, float]:
        """Each source's share of the model's kernel."""
        return self.model.weights

    @property
    def features(self) -> pl.DataFrame:
        """Each feature's weight in the model."""
        return self.model.coefficients()

    @property
    def metrics(self) -> dict[str, Any]:
        """The held-out measures of all the sources together, the people behind them, and the weights."""
        whole, status = self.comparison.row(-1, named=True), self.samples.filter(fate="used")["status"]
        return {
            "sources": whole["sources"],
            "auc": whole["auc_mean"],
            **{name: whole[name] for name in ("auc_sd", "p_value", "sensitivity", "balanced_accuracy")},
            "n_cases": int((status == 1).sum()),
            "n_controls": int((status == 0).sum()),
            "weights": self.weights,
            "settings": self.settings,
        }

    def summary(self) -> str:
        """The comparison as plain text."""
        metrics, width = self.metrics, max(len("sources"), *map(len, self.comparison["sources"]))
        lines = [
            f"{metrics['n_cases']:,} cases and {metrics['n_controls']:,} controls, held out "
            f"{self.settings['repeats']} × 2-fold; "
            f"sensitivity at specificity {self.settings['specificity']:g}",
            f"{'sources':{width}}  AUC ± SD       sensitivity  p (AUC > 0.5)",
            *(
                f"{row['sources']:{width}}  {row['auc_mean']:.3f} ± {row['auc_sd']:.3f}  "
                f"{row['sensitivity']:<11.3f}  {row['p_value']:.2g}"
                for row in self.comparison.iter_rows(named=True)
            ),
            "weights in the model: "
            + ", ".join(f"{name} {share:.2f}" for name, share in self.weights.items()),
        ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()
