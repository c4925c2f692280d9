"""What `fuse` returns, and the folder that it is saved as."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from snpcore import _core
from snpcore.base.errors import InputError
from snpcore.io import output
from snpcore.jobs.fusion.model import FORMAT_VERSION, FusionModel
from snpcore.jobs.fusion.report import page
from snpcore.jobs.fusion.solver import Matrix
from snpcore.prediction.model import write_json

TABLES = ("comparison", "differences", "folds", "samples", "features", "clinical", "known")
FILES = (*(f"{name}.tsv" for name in TABLES), "model.json", "metrics.json", "report.html")


def check_destination(folder: str | os.PathLike[str], inputs: Sequence[str]) -> None:
    """Refuse a folder that the results cannot go in."""
    if Path(folder, "run.json").expanduser().exists():
        raise InputError(
            f"{folder}: it holds results of `snpcore run`, whose model would be lost; choose another --out"
        )
    output.check_folder(folder, FILES, inputs=inputs)


@dataclass(frozen=True, eq=False)
class FusionStudy:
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
        inputs: the files that were read, which saving never replaces.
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
    inputs: tuple[str, ...] = ()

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

    def _repr_html_(self) -> str:
        return page(self).notebook()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables, the model and the report, all or nothing."""
        check_destination(folder, self.inputs)
        record = {"format_version": FORMAT_VERSION, "snpcore_version": _core.__version__, **self.metrics}
        record |= {"settings": self.settings, "inputs": self.inputs}
        with output.folder(folder, inputs=self.inputs, stale=FILES) as stage:
            for name in TABLES:
                if (table := getattr(self, name)) is not None:
                    rounded = table.with_columns(pl.selectors.float().round_sig_figs(7))
                    output.write_table(rounded, stage / f"{name}.tsv", null="NA")
            (stage / "model.json").write_text(self.model.to_json(), "utf-8")
            write_json(record, stage / "metrics.json")
            (stage / "report.html").write_text(page(self).html(), "utf-8")
