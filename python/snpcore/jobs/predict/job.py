"""Scoring new people with a saved model or a published score, and measuring it where they have the trait."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.io import output, read
from snpcore.io.tables import is_table, read_table, rereadable
from snpcore.options import keywords
from snpcore.options.reading import Reading
from snpcore.options.scoring import FusedInputs, Matching, Risk
from snpcore.prediction.catalog import ScoringFile
from snpcore.prediction.model import FILES, PANEL_FILES, Model
from snpcore.results.stored import read_json, results_folder, write_json

# What `--pheno` adds to the name of the table of scores.
ENDINGS = (".metrics.json", ".replication.tsv")


class Prediction(pl.DataFrame):
    """The frame of scores. Where the people's trait was given, it also carries:

    Attributes:
        metrics: how well the score predicts it.
        replication: each signal of the study, tested in these people.
    """

    metrics: dict[str, Any] | None = None
    replication: pl.DataFrame | None = None


@keywords
def predict(
    model: output.PathLike,
    cohort: Any = None,
    *,
    risk: Risk,
    matching: Matching,
    fused: FusedInputs,
    reading: Reading,
    out: output.PathLike | None = None,
    threads: int | None = None,
) -> Prediction:
    """`FID IID score probability called` of each person; see `Model.predict`.

    With `pheno`, the frame also has `.metrics` and, for the folder of a run, `.replication`.

    Args:
        model: the results folder of `run` or `fuse`, the `panel.tsv` in it, or a PGS Catalog scoring file,
            which gives no probability.
        cohort: anything that `read` takes.
        out: a file for the scores. `.metrics.json` and `.replication.tsv` are added to its name for the rest.
    """
    source = Path(model).expanduser()
    folder, inputs = results_folder(source), [source, matching.chain, fused.clinical, fused.image_table]
    inputs += [*reading.paths, *(folder / name for name in FILES + PANEL_FILES)]
    paths = [] if out is None else [f"{out}{ending}" for ending in ("", *ENDINGS)]
    if paths:
        output.check_files(paths, inputs=inputs, by="predict")
    with compute.limits(threads):
        scorer = _scorer(source, risk, fused, reading)
        # Only a model of `run` has a trait and covariates of its own.
        own = scorer if isinstance(scorer, Model) else None
        people = _people(cohort, reading, own, optional=not isinstance(scorer, Model | ScoringFile))
        if isinstance(scorer, Model):
            scores = scorer.predict(people, risk=risk, matching=matching)
        elif isinstance(scorer, ScoringFile):
            assert people is not None
            scores = scorer.predict(people, matching)
        else:
            tables = {name: getattr(fused, name) for name, _, _ in fused.declared()}
            scores = scorer.predict(people, prevalence=risk.prevalence, matching=matching, **tables)
        result = Prediction(scores)
        if people is not None and _asks_for_trait(reading):
            from snpcore.jobs.predict.validation import validate  # it loads SciPy

            study = None if isinstance(scorer, ScoringFile) else folder
            result.metrics, result.replication = validate(scores, people, study, own, matching)
        if paths:
            _save(result, paths, [*inputs, *(people.sources if people else ())])
    return result


def _scorer(source: Path, risk: Risk, fused: FusedInputs, reading: Reading) -> Any:
    """The `Model`, `FusionModel` or `ScoringFile` at `source`, if it has use for the options."""
    folder = results_folder(source)
    if not source.exists():
        raise InputError(
            f"{source}: no such file or folder; give a results folder or a PGS Catalog scoring file"
        )
    in_folder = source.name in FILES + PANEL_FILES or source.suffix in (".json", ".html")
    stored = source.is_dir() or (in_folder and (folder / FILES[0]).exists())
    if stored and (folder / "traits.json").exists():
        raise InputError(f"{folder}: it holds several traits; give one's folder, as traits.tsv lists")
    if stored and read_json(folder / FILES[0]).get("format") == "snpcore-fusion":
        from snpcore.jobs.fusion import FusionModel

        if reading.covar is not None:
            raise InputError(
                f"{folder}: this is a model of `fuse`, which takes --clinical in place of --covar"
            )
        return FusionModel.load(folder)
    if any(getattr(fused, name) is not default for name, default, _ in fused.declared()):
        raise InputError(f"{source}: this is not a model of `fuse`, so it takes genotypes and --covar alone")
    if stored:
        return Model.load(folder, PANEL_FILES if source.name in PANEL_FILES else FILES)
    if risk.prevalence is not None:
        raise InputError(f"{source}: a scoring file gives no probability, so leave out --prevalence")
    return ScoringFile.read(source)


def _asks_for_trait(reading: Reading) -> bool:
    return any(
        given is not None for given in (reading.pheno, reading.pheno_name, reading.case, reading.control)
    )


def _people(cohort: Any, reading: Reading, model: Model | None, *, optional: bool) -> Cohort | None:
    """The cohort. Unless a column of `pheno` is chosen, it is the one with the name of the model's trait."""
    if cohort is None:
        if not optional:
            raise InputError("give the genotypes of the people to score")
        for name, default, _ in reading.declared():
            if getattr(reading, name) is not default:
                raise InputError(f"--{name.replace('_', '-')} applies to genotypes, and none were given")
        return None
    if model is not None and reading.pheno_name is None and is_table(reading.pheno):
        pheno, name = rereadable(reading.pheno), model.trait.name
        column = read_table(pheno, [name, "IID"], only_known=True, name="pheno").find(name)
        reading = replace(reading, pheno=pheno, pheno_name=column)
    people = read(cohort, reading=reading)
    if _asks_for_trait(reading) and len(people.traits) + len(people.trait_problems) > 1:
        raise InputError("a score is measured against one trait at a time; give one column with --pheno-name")
    return people


def _save(result: Prediction, paths: list[str], inputs: list[Any]) -> None:
    with output.files(paths, inputs=inputs, by="predict") as (scores, metrics, replication):
        output.write_table(result, scores, null="NA")
        if result.metrics is not None:
            write_json(result.metrics, metrics)
        if result.replication is not None:
            output.write_table(result.replication, replication, null="NA")
