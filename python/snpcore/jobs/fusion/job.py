"""`fuse`: from a user's files to the comparison of sources, and a model."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.traits import Binary
from snpcore.io import read, read_people, read_status
from snpcore.io.output import PathLike
from snpcore.io.people import as_list
from snpcore.io.phenotypes import read_pheno, status_column
from snpcore.io.tables import Source, is_table, shown
from snpcore.jobs.fusion import protocol, screening
from snpcore.jobs.fusion.classifier import FusionClassifier
from snpcore.jobs.fusion.clinical import ClinicalEncoder
from snpcore.jobs.fusion.gallery import describe_files, find_images
from snpcore.jobs.fusion.genetics import prepare
from snpcore.jobs.fusion.mkl import check_kernel_size, check_penalties
from snpcore.jobs.fusion.model import VARIANT_COLUMNS, FusionModel
from snpcore.jobs.fusion.roster import Roster
from snpcore.jobs.fusion.sources import Sources
from snpcore.jobs.fusion.study import FusionStudy
from snpcore.jobs.fusion.words import Described, VisualWords, points_of
from snpcore.options import keywords
from snpcore.options.fusion import Clinic, Imaging, Learning, Prior
from snpcore.options.reading import Selections, Traits
from snpcore.options.running import Seed
from snpcore.results.provenance import files_among

log = logging.getLogger("snpcore")

ONLY_STATUS = (
    "`fuse` predicts one case-control status; for a quantitative trait, or several, use `snpcore run`"
)
MOST_SEED = 2**32 - 1  # scikit-learn's


@keywords
def fuse(
    pheno: Source = None,
    genotypes: Any = None,
    *,
    out: PathLike | None = None,
    status: Traits,
    selections: Selections,
    prior: Prior,
    clinic: Clinic,
    imaging: Imaging,
    learning: Learning,
    seed: int = Seed.seed,
    threads: int | None = None,
) -> FusionStudy:
    """Predicts a status from any of genotypes, clinical data and images, alone and fused (Zhang et al. 2013).

    People are matched by id, and only those with a status and every source are analysed. `known` may be a
    list, and `images` a dict of IID to files. Without `known`, `StableSVM` selects in each training fold.

    Args:
        pheno: who is a case and who a control, as in `snpcore.read`. Without it, the genotypes' own status.
        genotypes: a `Cohort`, or anything that `snpcore.read` takes.
        out: a folder to save the results in.
    """
    status = status if pheno is None else replace(status, pheno=pheno)
    _check(genotypes, status, selections, prior, clinic, imaging)
    check_penalties(learning.C, learning.norm)
    if not 0 <= seed <= MOST_SEED:
        raise InputError(f"--seed must be from 0 to {MOST_SEED:,}, not {seed}")
    settings = {
        **{"seed": seed, **vars(learning), "max_missing": clinic.max_missing},
        **{"words": imaging.words, "detectors": list(points_of(imaging.detectors))},
        **{"trait": as_list(prior.trait), "tag_kb": prior.tag_kb, "tag_r2": prior.tag_r2},
        "selection": genotypes is not None and prior.known is None,
    }
    tables = (status.pheno, clinic.clinical, imaging.image_table, prior.known, prior.genes)
    inputs = list(files_among([genotypes, imaging.images, prior.reference, *tables]))
    if out is not None:
        FusionStudy.KIND.check(out, inputs)

    with compute.limits(threads):
        cohort, roster = _read_people(genotypes, status, selections)
        files = _find_images(imaging, roster) if imaging.given else None
        screened = None
        if clinic.clinical is not None:
            screened = _read_clinical(clinic, roster, _status_name(status, cohort))
        if learning.C != "auto":
            check_kernel_size(int(roster.used.sum()))
        genetics = None if cohort is None else prepare(cohort, roster, prior, seed)
        described = None if files is None else _describe(files, roster, imaging)

        used, is_case, families = roster.used, roster.is_case, roster.families()
        roster.report()
        data: dict[str, Any] = {}
        encoders: dict[str, Any] = {}
        if screened is not None:
            data["clinical"] = screened.frame.filter(used)
            encoders["clinical"] = ClinicalEncoder(max_missing=1)
        if genetics is not None:
            data["genotypes"] = genetics.cohort.genotypes.take(samples=used)
            encoders["genotypes"] = genetics.encoder
        if described is not None:
            data["images"] = [described[row] for row in np.flatnonzero(used)]
            encoders["images"] = VisualWords(imaging.words, detectors=imaging.detectors, random_state=seed)
        people, splits = Sources(data), protocol.draw_splits(is_case, families, learning.repeats, seed)
        penalties: dict[str, Any] = {"C": learning.C, "p": learning.norm}
        classifier = FusionClassifier(encoders, **penalties, random_state=seed)
        held_out = protocol.validate(
            people,
            is_case,
            splits,
            encoders,
            families=families,
            specificity=learning.specificity,
            **penalties,
        )
        classifier.fit(people, is_case.astype(int), families)

    variants = None
    if genetics is not None:
        support = classifier.features_["genotypes"].encoder.support_
        variants = genetics.cohort.variants[support].select(*VARIANT_COLUMNS).cast(VARIANT_COLUMNS)
    scores = {f"score_{label}": score for label, score in held_out.scores.items() if label in data}
    halves = {f"fold_{split.repeat}": 1 + split.test for split in splits if split.half == 2}
    study = FusionStudy(
        comparison=protocol.summarise(held_out.folds, is_case),
        differences=protocol.compare(held_out.folds),
        folds=held_out.folds,
        samples=roster.table(
            score=held_out.scores["+".join(data)], **scores if len(data) > 1 else {}, **halves
        ),
        clinical=screened.table(data["clinical"], is_case) if screened else None,
        known=genetics.known if genetics else None,
        curves=held_out.curves,
        model=FusionModel(classifier, variants),
        settings={name: np.asarray(value).tolist() for name, value in settings.items()},
        sources=(*inputs, *(cohort.sources if cohort else ())),
    )
    if out is not None:
        study.save(out)
    return study


def _check(
    genotypes: Any, status: Traits, selections: Selections, prior: Prior, clinic: Clinic, imaging: Imaging
) -> None:
    """Refuses options that cannot apply, or would silently do nothing."""
    if status.rint or status.trait_kind not in (None, Binary.kind):
        raise InputError(ONLY_STATUS)
    if genotypes is None and clinic.clinical is None and not imaging.given:
        raise InputError("give at least one source: --genotypes, --clinical or --images")
    if genotypes is None and status.pheno is None:
        raise InputError("give --pheno, a table of who is a case and who a control")
    for needed, value, idle in (
        ("genotypes", genotypes, [*selections.changed(), *prior.changed("known")]),
        ("known", prior.known, prior.changed("trait", "genes", "reference")),
        ("clinical", clinic.clinical, clinic.changed("clinical_name", "categorical")),
    ):
        if value is None and idle:
            raise InputError(f"{idle[0]} needs --{needed}")


def _read_people(genotypes: Any, status: Traits, selections: Selections) -> tuple[Cohort | None, Roster]:
    """The genotyped people if there are genotypes, and otherwise those of the status table."""
    if genotypes is None:
        people = read_status(
            status.pheno, pheno_name=status.pheno_name, case=status.case, control=status.control
        )
        # Sorted, so that the folds do not change with the order of the table's rows.
        return None, Roster(people.sort("FID", "IID"))
    cohort = read(genotypes, **vars(status) | {"trait_kind": Binary.kind}, **vars(selections))
    if cohort.status_problem:
        raise InputError(cohort.status_problem)
    if len(cohort.traits) > 1 or "value" in cohort.samples:
        raise InputError(ONLY_STATUS)
    return cohort, Roster(cohort.samples)


def _status_name(status: Traits, cohort: Cohort | None) -> str:
    """The name of the status column, which the clinical table may hold as well."""
    if status.pheno_name is not None or not is_table(status.pheno):
        return status.pheno_name or "status"
    samples, named = cohort.samples if cohort else None, as_list(status.case) + as_list(status.control)
    return status_column(read_pheno(status.pheno, samples, None), None, samples, named)


def _find_images(imaging: Imaging, roster: Roster) -> list[list[Path]]:
    files = find_images(imaging.images, imaging.image_table, roster.samples).files_of(roster.samples)
    roster.drop([not own for own, used in zip(files, roster.used, strict=True) if used], "no image")
    return files


def _read_clinical(clinic: Clinic, roster: Roster, status_name: str) -> screening.Screened:
    names, coded, max_missing = as_list(clinic.clinical_name), as_list(clinic.categorical), clinic.max_missing
    known = ["age", "sex", "gender", status_name, *names, *coded, *",".join(names + coded).split(",")]
    people = read_people(clinic.clinical, roster.samples, filter(None, known), name="clinical")
    names, coded = (screening.columns_named(people.table, given) for given in (names, coded))
    columns, left_out = screening.columns_of(people, names, status_name)
    rows = people.align(roster.samples, columns)
    roster.drop(rows.lines.is_null().filter(roster.used), "no clinical data")
    screened = screening.screen(
        rows, columns, left_out, roster, categorical=coded, max_missing=max_missing, named=bool(names)
    )
    roster.drop(~screened.complete, f"over {100 * max_missing:g}% of their clinical data missing")
    return screened


def _describe(files: list[list[Path]], roster: Roster, imaging: Imaging) -> list[Described | None]:
    wanted = [own if used else [] for own, used in zip(files, roster.used, strict=True)]
    log.info(f"describing {sum(map(len, wanted)):,} images")
    described, shared = describe_files(wanted, imaging.detectors, imaging.skip_unreadable)
    roster.drop([described[row] is None for row in np.flatnonzero(roster.used)], "no readable image")
    if shared:
        examples = shown((" and ".join(roster.samples["IID"].gather(group)) for group in shared), 3)
        log.warning(f"some people have the very same image ({examples}), so they are kept in one fold")
        roster.link(shared)
    return described
