"""The saved model: plain numbers in `model.json`, and how they score new people."""

import json
import logging
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from snpcore import _core
from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.io import output, read, read_people
from snpcore.io.people import People
from snpcore.io.tables import Source, shown
from snpcore.jobs.fusion.classifier import Fused, FusionClassifier
from snpcore.jobs.fusion.clinical import ClinicalEncoder, Variable, as_levels
from snpcore.jobs.fusion.gallery import describe_files, find_images
from snpcore.jobs.fusion.solver import Matrix
from snpcore.jobs.fusion.sources import Features, GeneticScore, VariantEncoder
from snpcore.jobs.fusion.words import VisualWords, points_of
from snpcore.options import keywords
from snpcore.options.scoring import Matching
from snpcore.prediction.scoring import Tally
from snpcore.results import Format, results_folder

log = logging.getLogger("snpcore")

# The version covers how images become descriptors too, since a codebook is only valid for those.
FORMAT = Format("snpcore-fusion")
VARIANT_COLUMNS = pl.Schema(
    {"chrom": pl.String, "pos": pl.Int64, **dict.fromkeys(["variant_id", "a1", "a2"], pl.String)}
)
# New people whose median lies this many training ranges outside that range were measured in other units.
FARTHEST_MEDIAN = 1.5
_OPTIONS = {"clinical": "--clinical", "genotypes": "genotypes", "images": "--images"}


@dataclass(frozen=True, eq=False)
class FusionModel:
    """A fitted `FusionClassifier`, and the `variants` behind its genotype features, in their order."""

    classifier: FusionClassifier
    variants: pl.DataFrame | None = None

    @property
    def weights(self) -> dict[str, float]:
        """Each source's share of the kernel."""
        return self.classifier.weights_

    @property
    def sources(self) -> list[str]:
        """The sources that new people must have. One in which no feature was found is not among them."""
        return [name for name, coef in self.classifier.fused_.coef.items() if len(coef)]

    def __repr__(self) -> str:
        return f"FusionModel({', '.join(f'{name} {weight:.2f}' for name, weight in self.weights.items())})"

    def coefficients(self) -> pl.DataFrame:
        """`source feature weight`: what each feature adds to the score, over its training range."""
        rows = []
        for source, features in self.classifier.features_.items():
            if isinstance(features.encoder, VariantEncoder) and self.variants is not None:
                names = self.variants["variant_id"] + "=" + self.variants["a1"]
            else:
                names = features.encoder.get_feature_names_out()
            rows += [(source, *pair) for pair in zip(names, self.classifier.fused_.coef[source], strict=True)]
        return pl.DataFrame(
            rows, {"source": pl.String, "feature": pl.String, "weight": pl.Float64}, orient="row"
        )

    @keywords
    def predict(
        self,
        cohort: Any = None,
        clinical: Source = None,
        images: Any = None,
        prevalence: float | None = None,
        *,
        image_table: Source = None,
        skip_unreadable: bool = False,
        matching: Matching,
        threads: int | None = None,
    ) -> pl.DataFrame:
        """`FID IID score probability` for new people, who need each of `sources`.

        The rows are the people of the genotypes, or else of the clinical table, or else of the images. One
        who lacks another source has no score, nor has one whose `called`, the share of the genotypes' weight
        that they have calls for, is under `min_weight`. `probability` assumes the share of cases in
        training, unless `prevalence` is given.
        """
        self.classifier.risk(np.zeros(0), prevalence)
        given = {
            "genotypes": cohort,
            "clinical": clinical,
            "images": image_table if images is None else images,
        }
        if absent := [_OPTIONS[name] for name in self.sources if given[name] is None]:
            raise InputError(
                f"this model was fitted on {' + '.join(self.sources)}; give {' and '.join(absent)}"
            )
        if unused := [name for name, data in given.items() if data is not None and name not in self.sources]:
            log.warning(f"this model does not use {' or '.join(unused)}")
        with compute.limits(threads):
            samples, blocks, shares = None, {}, {}
            if cohort is not None:
                cohort = cohort if isinstance(cohort, Cohort) else read(cohort)
                samples = cohort.samples.select("FID", "IID")
                if "genotypes" in self.sources:
                    blocks["genotypes"], shares["called"] = self._genotype_values(cohort, matching)
            if "clinical" in self.sources:
                names = [variable.name for variable in self._encoder("clinical").variables_]
                people = read_people(clinical, samples, names, name="clinical")
                samples = people.samples() if samples is None else samples
                blocks["clinical"] = self._clinical_values(people, samples)
            if "images" in self.sources:
                gallery = find_images(images, image_table, samples)
                samples = gallery.people.samples() if samples is None else samples
                blocks["images"] = self._image_values(gallery.files_of(samples), skip_unreadable)
        if samples is None:
            raise InputError("give the genotypes of the people to score")
        empty = {name: np.zeros((len(samples), 0)) for name in self.weights}
        score = self.classifier.fused_.score(empty | blocks)
        others = [np.isnan(values).any(axis=1) for name, values in blocks.items() if name != "genotypes"]
        if (lacking := np.any(others, axis=0)).any():
            examples = shown(samples["IID"].filter(lacking), 3)
            log.warning(
                f"{lacking.sum():,} of {len(samples):,} people lack a source, and have no score ({examples})"
            )
        return samples.with_columns(
            score=score, probability=self.classifier.risk(score, prevalence), **shares
        ).fill_nan(None)

    def _encoder(self, source: str) -> Any:
        return self.classifier.features_[source].encoder

    def _genotype_values(self, cohort: Cohort, matching: Matching) -> tuple[Matrix, Matrix]:
        """People × features, and each person's share of the weight that is called."""
        assert self.variants is not None
        features = self.classifier.features_["genotypes"]
        means, scored = features.encoder.means_, isinstance(features.encoder, GeneticScore)
        per_copy = (
            features.encoder.weights_
            if scored
            else self.classifier.fused_.coef["genotypes"] / np.maximum(features.high - features.low, 1)
        )
        variants = self.variants.with_columns(weight=per_copy, frequency=means / 2)
        tally = Tally.of(variants, cohort, matching, own_fill=False)
        if scored:
            values = (tally.score + tally.absent - per_copy @ means)[:, None]
        else:
            present = tally.alignment.matched
            counts = cohort.genotypes.take(tally.alignment.row[present]).dosages()
            values, swapped = np.tile(means, (len(counts), 1)), tally.alignment.swapped[present]
            values[:, present] = np.where(counts >= 0, np.where(swapped, 2 - counts, counts), means[present])
        values[np.isnan(tally.score)] = np.nan
        return features.scale(values), tally.called

    def _clinical_values(self, people: People, samples: pl.DataFrame) -> Matrix:
        variables = self._encoder("clinical").variables_
        rows = people.align(samples, [people.table.require(variable.name) for variable in variables])
        frame = pl.DataFrame([variable.read(rows) for variable in variables])
        listed, gaps = rows.lines.is_not_null().to_numpy(), np.zeros(len(frame), int)
        for variable, column in zip(variables, frame, strict=True):
            known = as_levels(column).is_in(variable.levels) if variable.levels else column.is_not_null()
            if len(new := column.filter(~known).drop_nulls().unique(maintain_order=True)):
                raise InputError(
                    f"{rows.name}: {variable.name} has {shown(new)}, and the model knows only "
                    f"{shown(variable.levels)}; write one of those, or NA"
                )
            if not variable.levels and column.count():
                _check_scale(rows.name, variable, float(np.median(column.drop_nulls().to_numpy())))
            gaps += ~known.fill_null(False).to_numpy()
        if partial := np.sum(listed & (gaps > 0) & (gaps < len(variables))):
            log.warning(f"{rows.name}: {partial:,} people have missing values, which take the training mean")
        values = self.classifier.features_["clinical"].of(frame)
        values[gaps == len(variables)] = np.nan
        return values

    def _image_values(self, files: list[list[Path]], skip_unreadable: bool) -> Matrix:
        words = self._encoder("images")
        people, _ = describe_files(files, words.detectors, skip_unreadable)
        seen = [index for index, person in enumerate(people) if person is not None]
        values = np.full((len(people), len(words.codebook_)), np.nan)
        values[seen] = self.classifier.features_["images"].of([people[index] for index in seen])
        return values

    def to_json(self) -> str:
        """The content of `model.json`."""
        fitted, sources = self.classifier, {}
        for name, features in fitted.features_.items():
            own: dict[str, Any]
            if name == "clinical":
                own = {"variables": [asdict(variable) for variable in features.encoder.variables_]}
            elif name == "images":
                own = {"detectors": list(features.encoder.detectors), "codebook": features.encoder.codebook_}
            else:
                assert self.variants is not None
                own = {"variants": self.variants.to_dict(as_series=False), "means": features.encoder.means_}
                if isinstance(features.encoder, GeneticScore):
                    own["score_weights"] = features.encoder.weights_
            ranges = {"low": features.low, "high": features.high}
            sources[name] = {"weight": self.weights[name], "coef": fitted.fused_.coef[name], **ranges, **own}
        content = {
            **FORMAT.header,
            "snpcore_version": _core.__version__,
            "intercept": fitted.fused_.intercept,
            "calibration": fitted.calibration_,
            "case_share": fitted.case_share_,
            "sources": sources,
        }
        return json.dumps(content, default=np.ndarray.tolist, allow_nan=False) + "\n"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `model.json` in `folder`."""
        with output.folder(folder, by="FusionModel.save") as stage:
            (stage / "model.json").write_text(self.to_json(), "utf-8")

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """The model in a folder that `snpcore fuse` wrote, or in that `model.json`."""
        path = results_folder(folder) / "model.json"
        content = FORMAT.read(path)
        try:
            return cls._restored(content)
        except ValueError, LookupError, TypeError, AttributeError, OverflowError, pl.exceptions.PolarsError:
            raise InputError(f"{path}: this model is damaged; copy it again, or fit it again") from None

    @classmethod
    def _restored(cls, content: dict[str, Any]) -> Self:
        fitted, variants = FusionClassifier(), None
        fitted.classes_, fitted.features_ = np.array([0, 1]), {}
        coef, weights = {}, {}
        for name, saved in content["sources"].items():
            encoder: Any = {"clinical": _clinical, "genotypes": _genotypes, "images": _images}[name](saved)
            count = len(
                encoder.means_ if isinstance(encoder, VariantEncoder) else encoder.get_feature_names_out()
            )
            coef[name], low, high = _numbers([saved["coef"], saved["low"], saved["high"]], 3, count)
            fitted.features_[name], weights[name] = Features(encoder, low, high), float(saved["weight"])
            if name == "genotypes":
                variants = pl.DataFrame(saved["variants"], VARIANT_COLUMNS)
                _numbers(saved["means"], variants.height)
        fitted.fused_ = Fused(coef, float(_numbers(content["intercept"])), weights)
        fitted.calibration_ = _numbers(content["calibration"], 2)
        fitted.case_share_ = float(content["case_share"])
        if not coef or not 0 < fitted.case_share_ < 1:
            raise ValueError
        return cls(fitted, variants)


def _check_scale(table: str, variable: Variable, median: float) -> None:
    margin = FARTHEST_MEDIAN * (variable.high - variable.low)
    if not variable.low - margin <= median <= variable.high + margin:
        raise InputError(
            f"{table}: {variable.name} is about {median:g} here, and was from {variable.low:g} to "
            f"{variable.high:g} in training; give it in the same units"
        )


def _numbers(values: Any, *shape: int) -> Matrix:
    array = np.array(values, float)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError
    return array


def _clinical(saved: dict[str, Any]) -> ClinicalEncoder:
    encoder = ClinicalEncoder()
    encoder.variables_ = [Variable(**fields) for fields in saved["variables"]]
    for variable in encoder.variables_:
        _numbers([variable.high - variable.low, *variable.means], 1 + len(variable.features))
    return encoder


def _genotypes(saved: dict[str, Any]) -> VariantEncoder | GeneticScore:
    encoder, count = GeneticScore() if "score_weights" in saved else VariantEncoder(), len(saved["means"])
    encoder.means_, encoder.support_ = _numbers(saved["means"], count), np.arange(count)
    encoder.n_features_in_ = count
    if isinstance(encoder, GeneticScore):
        encoder.weights_ = _numbers(saved["score_weights"], count)
    return encoder


def _images(saved: dict[str, Any]) -> VisualWords:
    encoder = VisualWords(len(saved["codebook"]), detectors=tuple(points_of(saved["detectors"])))
    encoder.codebook_ = _numbers(saved["codebook"], encoder.n_words, 128).astype(np.uint8)
    return encoder
