"""The result of a run, and its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from snpcore.biology.names import FILE_NAMES as BIOLOGY_FILES, STORED as STORED_BIOLOGY
from snpcore.io import output
from snpcore.io.tables import read_table
from snpcore.prediction.model import (
    FILES as MODEL_FILES,
    Model,
    check_format,
    read_json,
    results_folder,
    write_json,
)

FORMAT = "snpcore-results"
FORMAT_VERSION = 1
TABLES = {"loci": "loci.tsv", "variants": "variants.tsv.gz", "samples": "samples.tsv"}
FILES = (*TABLES.values(), *MODEL_FILES, "metrics.json", "run.json", "report.html")
_TEXT = {
    "variant_id",
    "chrom",
    "effect_allele",
    "other_allele",
    "fate",
    "tag_id",
    "proxies",
    "genes",
    "FID",
    "IID",
    "fold",
}
_WHOLE = {"pos", "n", "start", "end", "n_variants", "status", "sex", "family"}


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `run` found.

    Attributes:
        loci: one row a finding, strongest first: `variant_id chrom pos effect_allele other_allele weight
            stability p q proxies beta se`, and for `stable` the clump's `start end n_variants`.
        variants: every input variant: `variant_id chrom pos effect_allele other_allele fate tag_id frequency
            beta se p n`. The test is null for those that failed QC.
        samples: every input sample: `FID IID status fate fold score probability family PC1 PC2`. `score` and
            `probability` come from the model that held the person out.
        metrics: the contents of `metrics.json`.
        model: scores a new cohort.
        provenance: the contents of `run.json`: versions, options, input checksums and seconds a step.
        biology: the genes and gene sets of the loci, if the run was given any.
    """

    loci: pl.DataFrame
    variants: pl.DataFrame
    samples: pl.DataFrame
    metrics: dict[str, Any]
    model: Model
    provenance: dict[str, Any]
    biology: Any = None

    def __repr__(self) -> str:
        return "\n".join(self.verdict())

    def verdict(self) -> list[str]:
        """The result in plain words: what was found, then how well the model predicts."""
        metrics, found = self.metrics, self.loci.height
        people = f"{metrics['n_cases']:,} cases and {metrics['n_controls']:,} controls"
        if metrics["method"] == "paper":
            lines = [
                f"The published method chose {found:,} variants from {people}. It has no error control, "
                "and chooses some even for random labels."
            ]
        elif found:
            loci = "1 locus" if found == 1 else f"{found:,} loci"
            lines = [f"Found {loci} at a false discovery rate of {metrics['fdr']:g}, in {people}."]
        else:
            lines = [
                f"Nothing found: no locus passes a false discovery rate of {metrics['fdr']:g} in {people}."
            ]
        if metrics["auc"] is None:
            return [*lines, "Prediction was not evaluated."]
        low, high = metrics["auc_ci"]
        evidence = "predict" if metrics["p_value"] < 0.05 else "are not shown to predict"
        return [
            *lines,
            f"Held-out AUC is {metrics['auc']:.3f} (95% interval {low:.3f} to {high:.3f}); "
            f"covariates and ancestry alone give {metrics['auc_covariates']:.3f}.",
            f"The genotypes {evidence} the trait beyond those (p = {metrics['p_value']:.2g}).",
        ]

    def _repr_html_(self) -> str:
        from snpcore.jobs.gwas.report import study_summary

        return study_summary(self)

    def save(self, folder: output.PathLike) -> None:
        """Writes the results folder, whole or not at all."""
        with output.folder(folder, inputs=self.input_paths, stale=BIOLOGY_FILES) as new:
            self.write(new)

    @property
    def input_paths(self) -> list[str]:
        return [entry["path"] for entry in self.provenance["inputs"]]

    def write(self, folder: Path) -> None:
        """Writes every file into a folder that `snpcore.io.output` gave."""
        from snpcore.jobs.gwas.report import study_report

        for name, file in TABLES.items():
            output.write_table(getattr(self, name), folder / file, null="NA")
        self.model.write(folder)
        write_json(self.metrics, folder / "metrics.json")
        write_json(
            {"format": FORMAT, "format_version": FORMAT_VERSION, **self.provenance}, folder / "run.json"
        )
        if self.biology is not None:
            self.biology.write(folder)
        (folder / "report.html").write_text(study_report(self), encoding="utf-8")

    @classmethod
    def load(cls, folder: output.PathLike) -> Self:
        """The study in a results folder."""
        place = results_folder(folder)
        provenance = read_json(place / "run.json")
        check_format(provenance, place / "run.json", FORMAT, FORMAT_VERSION)
        del provenance["format"], provenance["format_version"]
        tables = {name: _read_result(place / file) for name, file in TABLES.items()}
        biology = None
        if (place / STORED_BIOLOGY).is_file():
            from snpcore.biology import Interpretation

            biology = Interpretation.load(place, tables["loci"])
        metrics = read_json(place / "metrics.json")
        return cls(**tables, metrics=metrics, model=Model.load(place), provenance=provenance, biology=biology)


def _read_result(path: Path) -> pl.DataFrame:
    table = read_table(path, known=[*_TEXT, *_WHOLE], header=True, separator="\t")

    def typed(name: str) -> pl.Series:
        if name in _TEXT:
            return (
                table.frame[name]
                if name in ("FID", "IID", "variant_id")
                else table.frame[name].replace("NA", None)
            )
        return table.integers(name) if name in _WHOLE else table.numbers(name)

    return pl.DataFrame({name: typed(name) for name in table.columns})
