"""What `fuse` returns, and the folder that it is saved as."""

from dataclasses import replace

import polars as pl

from snpcore.charts import Page
from snpcore.jobs.fusion.findings import Findings
from snpcore.jobs.fusion.report import page
from snpcore.results import Content, Format, Kind, Result, Saved

TABLES = ("comparison", "differences", "folds", "samples", "features", "clinical", "known")


def _from_format_1(saved: Saved) -> Saved:
    metrics = dict(saved.metrics)
    provenance = {
        "versions": {"snpcore": metrics.pop("snpcore_version")},
        "inputs": [{"path": path} for path in metrics.pop("inputs")],
    }
    return replace(saved, metrics=metrics, provenance=provenance)


class FusionStudy(Findings, Result):
    """The results of `fuse`: the parts of `Findings`, which `save` writes."""

    KIND = Kind(
        command="fuse",
        format=Format("snpcore-fuse", (_from_format_1,)),
        files=(*(f"{name}.tsv" for name in TABLES), "model.json"),
        headless=True,
    )

    @property
    def files(self) -> dict[str, Content]:
        return {f"{name}.tsv": getattr(self, name) for name in TABLES} | {"model.json": self.model.to_json()}

    def page(self) -> Page:
        return page(self)

    def _as_written(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(pl.selectors.float().round_sig_figs(7))
