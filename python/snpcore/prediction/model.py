"""The additive model of a study: what is stored, and how it scores a new cohort."""

import hashlib
import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.data.alleles import align_model, places
from snpcore.data.cohort import Cohort
from snpcore.data.covariates import Encoder, Term
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import frequency
from snpcore.data.products import Standardized
from snpcore.data.traits import KINDS, Binary, Summary
from snpcore.io import output, read
from snpcore.io.tables import read_table
from snpcore.quality.sex import SEX_COVARIATE, sex_of, with_sex_covariate
from snpcore.results.stored import Format, results_folder, write_json

log = logging.getLogger("snpcore")

FILES = ("model.json", "weights.tsv")
PANEL_FILES = ("panel.json", "panel.tsv")
# As in plink2, a cohort of this size gives its own allele frequencies for filling missing calls.
OWN_FREQUENCIES = 50
_PGS_COLUMNS = {
    "variant_id": "rsID",
    "chrom": "chr_name",
    "pos": "chr_position",
    "a1": "effect_allele",
    "a2": "other_allele",
    "weight": "effect_weight",
    "frequency": "allelefrequency_effect",
}


def _name_the_trait(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only a status, and checked its weights by their norm."""
    return stored | {
        "trait": {"name": "trait", "kind": Binary.kind, "mean": stored["case_share"], "rint": False}
    }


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

    def predict(
        self,
        cohort: Any,
        *,
        covar: Any = None,
        prevalence: float | None = None,
        chain: output.PathLike | None = None,
        other_build: bool = False,
        min_weight: float = 0.75,
        threads: int | None = None,
    ) -> pl.DataFrame:
        """`FID IID score probability` of each person of `cohort`, which is anything that `read` takes.

        `score` is the genetic part alone, as `plink2 --score` sums it. `probability` adds the covariates,
        and holds where cases are as common as in training, or at `prevalence` if given. Alleles may be
        swapped or on the other strand.

        Args:
            chain: a chain file between the two genome builds, if they differ.
            other_build: match by id alone where positions disagree.
            min_weight: the least share of the model's weight that the cohort must hold.
        """
        shift = self.trait.kind.prevalence_shift(self.trait.mean, prevalence)
        with compute.limits(threads):
            cohort = read(cohort, covar=covar)
            variants, lifted = on_one_build(self.variants, cohort, chain)
            score, absent = _scores(variants, lifted, other_build, min_weight)
            linear = self.intercept + self.slope * (score + absent) + self._covariate_part(cohort)
        columns = {"score": score, self.trait.kind.output: self.trait.kind.expected(linear + shift)}
        return cohort.samples.select("FID", "IID").with_columns(**columns)

    def _covariate_part(self, cohort: Cohort) -> Array:
        table, wanted = cohort.covariates, [name for name in self.covariates.names if name != SEX_COVARIATE]
        if table is None and wanted:
            log.warning(f"Without --covar, probabilities are for a person of average {', '.join(wanted)}.")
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
        return self.covariates.transform(table) @ np.array(self.covariate_weights)

    def write(self, folder: Path, files: tuple[str, str] = FILES) -> None:
        """Writes the two `files` into a folder that `snpcore.io.output` gave."""
        path, weights = (folder / name for name in files)
        output.write_table(self.variants.select(list(_PGS_COLUMNS)).rename(_PGS_COLUMNS), weights)
        terms = zip(self.covariates.terms, self.covariate_weights, strict=True)
        content = {
            **FORMAT.header,
            "method": self.method,
            "trait": asdict(self.trait) | {"kind": self.trait.kind.kind},
            "intercept": self.intercept,
            "slope": self.slope,
            "covariates": [asdict(term) | {"weight": weight} for term, weight in terms],
            "n_variants": self.variants.height,
            "weights_sha256": _checksum(weights),
        }
        write_json(content, path)

    def save(self, folder: output.PathLike) -> None:
        """Writes `model.json` and `weights.tsv`."""
        with output.folder(folder) as new:
            self.write(new)

    @classmethod
    def load(cls, folder: output.PathLike, files: tuple[str, str] = FILES) -> Self:
        """The model in a results folder, or with `PANEL_FILES` its panel."""
        path, weights = (results_folder(folder) / name for name in files)
        stored = FORMAT.read(path)
        table = read_table(weights, known=list(_PGS_COLUMNS.values()), header=True, separator="\t")
        column = {name: table.require(title) for name, title in _PGS_COLUMNS.items()}
        variants = table.frame.select(**column).with_columns(
            pos=table.integers(column["pos"]),
            **{name: table.numbers(column[name]).cast(pl.Float32) for name in ("weight", "frequency")},
        )
        try:
            about = stored["trait"]
            trait = Summary(about["name"], KINDS[about["kind"]], float(about["mean"]), about["rint"])
            whole = variants.height == stored["n_variants"] and not variants["frequency"].has_nulls()
            if "weight_norm" in stored:
                whole &= bool(np.isclose(_norm(variants), stored["weight_norm"], 1e-6, 0))
            else:
                whole &= _checksum(weights) == stored["weights_sha256"]
            effects = tuple(float(term.pop("weight")) for term in stored["covariates"])
            encoder = Encoder(tuple(map(_term, stored["covariates"])))
            intercept, slope = float(stored["intercept"]), float(stored["slope"])
            model = cls(stored["method"], variants, intercept, slope, trait, encoder, effects)
        except (AttributeError, KeyError, TypeError, ValueError) as cause:
            raise InputError(f"{path}: this file is damaged ({cause!r})") from None
        if not whole:
            raise InputError(f"{weights}: it is cut off or edited, or belongs to another {path.name}")
        return model


def _term(stored: dict[str, Any]) -> Term:
    fields: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
    fields |= {key: float(stored[key]) for key in ("mean", "sd")}
    return Term(**fields)


def _checksum(path: Path) -> str:
    """Of the file with Unix line ends, which a copy between systems may change."""
    return hashlib.sha256(path.read_bytes().replace(b"\r", b"")).hexdigest()


def on_one_build(
    variants: pl.DataFrame, cohort: Cohort, chain: output.PathLike | None
) -> tuple[pl.DataFrame, Cohort]:
    """A model's variants and a cohort, one of them lifted by `chain`: whichever makes more positions meet."""
    if chain is None:
        return variants, cohort
    from snpcore.biology.chains import liftover, read_chain

    blocks, lifted, refusals = read_chain(chain), [], []
    for side in (0, 1):
        pair = [variants, cohort.variants]
        try:
            pair[side] = liftover(pair[side], blocks).with_columns(
                pl.col("chrom").fill_null("0"), pl.col("pos").fill_null(0)
            )
        except InputError as refusal:
            refusals.append(refusal)
            continue
        own, other = places(*pair)
        lifted.append((own.is_in(other.drop_nulls().implode()).sum(), pair))
    if not lifted:
        raise refusals[-1]
    own_variants, cohort_variants = max(lifted, key=lambda option: option[0])[1]
    return own_variants, replace(cohort, variants=cohort_variants)


def _scores(
    variants: pl.DataFrame, cohort: Cohort, other_build: bool, min_weight: float
) -> tuple[Array, float]:
    """Each person's score, and the mean score of the variants that the cohort lacks."""
    if variants.is_empty():
        return np.zeros(cohort.samples.height), 0.0
    weight, share = (variants[name].cast(pl.Float64).to_numpy() for name in ("weight", "frequency"))
    importance = weight * np.sqrt(share * (1 - share))
    found = align_model(variants, importance, cohort, min_weight=min_weight, other_build=other_build)
    absent = float(2 * share[~found.matched] @ weight[~found.matched])
    used = np.flatnonzero(found.matched)
    genotypes, swapped, weight = cohort.genotypes.take(found.row[used]), found.swapped[used], weight[used]
    filler = np.where(swapped, 1 - share[used], share[used])
    if genotypes.n_samples >= OWN_FREQUENCIES:
        own = frequency(genotypes.counts())
        filler = np.where(np.isnan(own), filler, own)
    signed = np.where(swapped, -weight, weight)
    deviation = Standardized(genotypes, 2 * filler, np.ones(len(used))).dot(signed[:, None])[:, 0]
    return deviation + 2 * (filler @ signed + weight[swapped].sum()), absent


def _norm(variants: pl.DataFrame) -> float:
    return float(np.sqrt(np.sum(variants["weight"].cast(pl.Float64).to_numpy() ** 2)))
