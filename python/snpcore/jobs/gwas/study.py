"""The result of a run, and its folder."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.interpretation import Interpretation
from snpcore.biology.names import FILE_NAMES as BIOLOGY_FILES
from snpcore.charts import Page
from snpcore.io.output import PathLike
from snpcore.jobs.gwas.findings import Findings
from snpcore.jobs.gwas.report import study_page, study_summary
from snpcore.jobs.gwas.verdict import verdict
from snpcore.prediction.model import FILES as MODEL_FILES, Model
from snpcore.results import Content, Format, Kind, Result, Saved, results_folder

TABLES = {"loci": "loci.tsv", "variants": "variants.tsv.gz", "samples": "samples.tsv"}
OPTIONAL_TABLES = {"signals": "signals.tsv", "related": "related.tsv", "design": "design.tsv.gz"}
# A large study's variants once more, in a file of which one region can be read without the rest.
BY_REGION, LARGE = "variants.parquet", 100_000
PANEL_FILES = ("panel.json", "panel.tsv")
# What only a run on several traits writes, at the top of its folder.
INDEX_FILES = ("traits.json", "traits.tsv")


def _from_format_1(saved: Saved) -> Saved:
    """Its trait was binary and had no name, and nothing was known of signals or heritability."""
    old = saved.metrics
    added = {"trait": "trait", "kind": "binary", "n": old["n_cases"] + old["n_controls"]}
    metrics = added | dict.fromkeys(["h2", "h2_ci", "n_signals"]) | old
    return replace(saved, metrics=metrics, types={TABLES["samples"]: {"fold": "String?"}})


def scan_variants(saved: Saved) -> pl.LazyFrame:
    """A saved study's variants. Of a large one, a query reads only the columns and regions that it needs."""
    if (path := saved.path(BY_REGION)).is_file():
        return pl.scan_parquet(path, glob=False)
    return saved.table(TABLES["variants"]).lazy()


@dataclass(frozen=True, eq=False, repr=False)
class Study(Findings, Result):
    """What `run` found for one trait: the parts of `Findings`, which `save` writes and `load` reads back."""

    KIND = Kind(
        command="run",
        format=Format("snpcore-results", (_from_format_1,)),
        record="run.json",
        measures="metrics.json",
        files=(
            *(TABLES | OPTIONAL_TABLES).values(),
            BY_REGION,
            *MODEL_FILES,
            *PANEL_FILES,
            *BIOLOGY_FILES,
            *INDEX_FILES,
        ),
    )

    def __repr__(self) -> str:
        return "\n".join(self.verdict())

    def verdict(self) -> list[str]:
        """The result in plain words: what was found, then how well the model predicts."""
        return verdict(self)

    def page(self) -> Page:
        return study_page(self)

    def _repr_html_(self) -> str:
        return study_summary(self)

    @classmethod
    def names(cls, biology: bool) -> list[str]:
        """The files that a study with or without `biology` may write."""
        return [
            name for name in cls.KIND.names if name not in INDEX_FILES + (() if biology else BIOLOGY_FILES)
        ]

    @classmethod
    def check(cls, out: PathLike, inputs: list[Any], *, biology: bool) -> None:
        """Raises now what `save` would raise."""
        cls.KIND.check(out, inputs, names=cls.names(biology))

    @property
    def input_paths(self) -> list[str]:
        return [entry["path"] for entry in self.provenance["inputs"]]

    @property
    def files(self) -> dict[str, Content]:
        return {file: getattr(self, name) for name, file in (TABLES | OPTIONAL_TABLES).items()}

    def write(self, folder: Path, prefix: str = "") -> None:
        super().write(folder)
        if self.variants.height > LARGE:
            self.variants.write_parquet(folder / BY_REGION, compression="lz4", row_group_size=LARGE)
        self.model.write(folder)
        if self.panel is not None:
            self.panel.write(folder, PANEL_FILES)
        if self.biology is not None:
            self.biology.write(folder)

    @classmethod
    def open(cls, path: PathLike) -> Saved:
        if ((folder := results_folder(path)) / INDEX_FILES[0]).exists():
            raise InputError(
                f"{folder}: it holds several traits; give one's folder, as {INDEX_FILES[1]} lists"
            )
        return super().open(path)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """The study in a results folder of this or any earlier release."""
        saved = cls.open(folder)
        tables: dict[str, Any] = {name: saved.table(TABLES[name]) for name in ("loci", "samples")}
        tables["variants"] = scan_variants(saved).collect()
        tables |= {name: saved.optional(file) for name, file in OPTIONAL_TABLES.items()}
        return cls(
            **tables,
            metrics=saved.metrics,
            model=Model.load(saved.folder),
            provenance=saved.provenance,
            biology=Interpretation.load(saved.folder, tables["loci"]),
            panel=Model.load(saved.folder, PANEL_FILES) if saved.path(PANEL_FILES[0]).exists() else None,
        )
