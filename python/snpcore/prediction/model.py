"""The additive model of a study: what is stored, and how it scores a new cohort."""

import hashlib
import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.covariates import Encoder, Term
from snpcore.data.genome import GenomeMap
from snpcore.data.traits import KINDS, Binary, Summary
from snpcore.io import output, read
from snpcore.io.tables import read_bytes
from snpcore.io.tables.cells import unguard_formulas
from snpcore.options import keywords
from snpcore.options.reading import Reading
from snpcore.options.scoring import Matching, Risk
from snpcore.prediction.catalog import COLUMNS
from snpcore.prediction.scoring import Tally
from snpcore.quality.sex import SEX_COVARIATE, sex_of, with_sex_covariate
from snpcore.results.stored import Format, results_folder, write_json

log = logging.getLogger("snpcore")

FILES = ("model.json", "weights.tsv")
PANEL_FILES = ("panel.json", "panel.tsv")
_SCHEMA = dict.fromkeys(COLUMNS, pl.String) | {"pos": pl.Int64, "weight": pl.Float32, "frequency": pl.Float32}


def _name_the_trait(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only a status."""
    trait = {"name": "status", "kind": Binary.kind, "mean": stored["case_share"], "rint": False}
    return stored | {"trait": trait}


FORMAT = Format("snpcore-model", (_name_the_trait,))


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Linear predictor = `intercept` + `slope` × score + covariates, where score = Σ weight × copies of `a1`.

    Attributes:
        variants: `variant_id chrom pos a1 a2 weight frequency`, the frequency of `a1` in the study.
        trait: the trait's name and kind, which turns the linear predictor into a probability or a value.
    """

    method: str
    variants: pl.DataFrame
    intercept: float
    slope: float
    trait: Summary
    covariates: Encoder
    covariate_weights: tuple[float, ...]

    def __repr__(self) -> str:
        return f"Model({self.method}: {self.variants.height:,} variants, covariates {self.covariates.names})"

    @keywords
    def predict(
        self, cohort: Any, *, risk: Risk, matching: Matching, reading: Reading, threads: int | None = None
    ) -> pl.DataFrame:
        """`FID IID score probability called` of each person of `cohort`, which is anything that `read` takes.

        `score` is the genetic part alone, as `plink2 --score` sums it. `probability` adds the covariates,
        and holds where cases are as common as in training, or at `prevalence`; a quantitative trait has
        `prediction` in its place. `called` is the person's share of the model's weight, and under
        `min_weight` they get nulls. Alleles may be swapped or on the other strand.
        """
        kind = self.trait.kind
        shift = kind.prevalence_shift(self.trait.mean, risk.prevalence)
        with compute.limits(threads):
            cohort = read(cohort, reading=reading)
            linear = self.intercept + shift + self._covariate_part(cohort)
            tally = Tally.of(self.variants, cohort, matching)
        linear += self.slope * (tally.score + tally.absent)
        return tally.frame(cohort, **{kind.output: kind.expected(linear)})

    def _covariate_part(self, cohort: Cohort) -> Array:
        table, wanted = cohort.covariates, [name for name in self.covariates.names if name != SEX_COVARIATE]
        if table is None and wanted:
            log.warning(f"Without --covar, predictions are for a person of average {', '.join(wanted)}.")
        elif table is not None and (
            lacking := [n for n in wanted if n.lower() not in map(str.lower, table.columns)]
        ):
            raise InputError(
                f"the model needs the covariates {', '.join(lacking)}; "
                f"the table has {', '.join(table.columns)}"
            )
        if SEX_COVARIATE in self.covariates.names:
            table = with_sex_covariate(
                table, sex_of(cohort.genotypes, GenomeMap(cohort.variants), cohort.samples)
            )
        if table is None:
            return np.zeros(cohort.samples.height)
        part = self.covariates.transform(table) @ np.array(self.covariate_weights)
        return np.where(self.covariates.usable(table), part, np.nan)

    def write(self, folder: Path, files: tuple[str, str] = FILES) -> None:
        """Writes the two `files` into a folder that `snpcore.io.output` gave."""
        path, weights = (folder / name for name in files)
        output.write_table(self.variants.select(list(COLUMNS)).rename(COLUMNS), weights)
        terms = zip(self.covariates.terms, self.covariate_weights, strict=True)
        content = {
            **FORMAT.header,
            "method": self.method,
            "trait": asdict(self.trait) | {"kind": self.trait.kind.kind},
            "intercept": self.intercept,
            "slope": self.slope,
            "covariates": [asdict(term) | {"weight": weight} for term, weight in terms],
            "n_variants": self.variants.height,
            "weights_sha256": _checksum(weights.read_bytes()),
        }
        write_json(content, path)

    def save(self, folder: output.PathLike) -> None:
        """Writes `model.json` and `weights.tsv`."""
        with output.folder(folder, by="model") as new:
            self.write(new)

    @classmethod
    def load(cls, folder: output.PathLike, files: tuple[str, str] = FILES) -> Self:
        """The model in a results folder, or with `PANEL_FILES` its panel."""
        path, weights = (results_folder(folder) / name for name in files)
        stored = FORMAT.read(path)
        text = read_bytes(weights)
        edited = InputError(f"{weights}: it is cut off or edited, or belongs to another {path.name}")
        try:
            variants = _parse_weights(text)
        except pl.exceptions.PolarsError:
            raise edited from None
        try:
            about = stored["trait"]
            trait = Summary(about["name"], KINDS[about["kind"]], float(about["mean"]), about["rint"])
            whole = variants.height == stored["n_variants"] and not variants["frequency"].has_nulls()
            if "weight_norm" in stored:  # format 1 had no checksum
                whole &= bool(np.isclose(_norm(variants), stored["weight_norm"], 1e-6, 0))
            else:
                whole &= _checksum(text) == stored["weights_sha256"]
            effects = tuple(float(term.pop("weight")) for term in stored["covariates"])
            encoder = Encoder(tuple(map(_term, stored["covariates"])))
            intercept, slope = float(stored["intercept"]), float(stored["slope"])
            model = cls(stored["method"], variants, intercept, slope, trait, encoder, effects)
        except (AttributeError, KeyError, TypeError, ValueError) as cause:
            raise InputError(f"{path}: this file is damaged ({cause!r})") from None
        if not whole:
            raise edited
        return model


def _term(stored: dict[str, Any]) -> Term:
    fields: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
    fields |= {key: float(stored[key]) for key in ("mean", "sd")}
    return Term(**fields)


def _parse_weights(text: bytes) -> pl.DataFrame:
    """Only what `Model.write` wrote gets past its checks, so this goes straight to the types."""
    variants = pl.read_csv(
        text, separator="\t", schema=dict(zip(COLUMNS.values(), _SCHEMA.values(), strict=True))
    )
    variants.columns = list(COLUMNS)
    if b"'" not in text:
        return variants
    names = [name for name, kind in _SCHEMA.items() if kind == pl.String]
    return variants.with_columns(unguard_formulas(pl.col(name)).alias(name) for name in names)


def _checksum(text: bytes) -> str:
    """Of a file with Unix line ends, which a copy between systems may change."""
    return hashlib.sha256(text.replace(b"\r", b"")).hexdigest()


def _norm(variants: pl.DataFrame) -> float:
    return float(np.sqrt(np.sum(variants["weight"].cast(pl.Float64).to_numpy() ** 2)))
