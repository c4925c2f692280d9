"""`fuse`: from a user's files to the comparison of sources, and a model."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.io import read, read_people, read_status
from snpcore.io.people import as_list
from snpcore.io.phenotypes import read_pheno, status_column
from snpcore.io.tables import Source, shown
from snpcore.jobs.fusion import protocol, screening
from snpcore.jobs.fusion.classifier import FusionClassifier
from snpcore.jobs.fusion.clinical import MAX_MISSING, ClinicalEncoder
from snpcore.jobs.fusion.gallery import describe_files, find_images
from snpcore.jobs.fusion.genetics import prepare
from snpcore.jobs.fusion.known import Prior
from snpcore.jobs.fusion.mkl import check_kernel_size, check_penalties
from snpcore.jobs.fusion.model import VARIANT_COLUMNS, FusionModel
from snpcore.jobs.fusion.roster import Roster
from snpcore.jobs.fusion.sources import Sources
from snpcore.jobs.fusion.study import FusionStudy
from snpcore.jobs.fusion.words import POINTS, Described, VisualWords, points_of

log = logging.getLogger("snpcore")

MOST_REPEATS = 1000
MOST_WORDS = 5000
READ_KEYWORDS = {"keep", "remove", "extract", "exclude", "chr", "hard_call_threshold", "variants", "samples"}


def fuse(
    pheno: Source = None,
    genotypes: Any = None,
    *,
    clinical: Source = None,
    images: Any = None,
    known: Any = None,
    out: str | os.PathLike[str] | None = None,
    pheno_name: str | None = None,
    case: object = None,
    control: object = None,
    trait: object = None,
    genes: Source = None,
    reference: Any = None,
    tag_kb: float = 3.0,
    tag_r2: float = 0.8,
    clinical_name: object = None,
    categorical: object = None,
    max_missing: float = MAX_MISSING,
    image_table: Source = None,
    detectors: Sequence[str] = tuple(POINTS),
    words: int = 100,
    skip_unreadable: bool = False,
    C: float | str = "auto",
    norm: float = 1.0,
    repeats: int = 10,
    specificity: float = 0.85,
    seed: int = 1,
    threads: int | None = None,
    **reading: Any,
) -> FusionStudy:
    """Predicts a status from any of genotypes, clinical data and images, alone and fused (Zhang et al. 2013).

    People are matched by id, and only those with a status and every source are analysed.

    Args:
        pheno, pheno_name, case, control: the status, as in `snpcore.read`. Without `pheno`, the genotypes'.
        genotypes: a `Cohort`, or anything that `snpcore.read` takes. Its selections, such as `keep`, pass on.
        clinical: a table of ids and variables. `clinical_name` picks columns, and `categorical` names those
            whose numbers are codes. Variables, then people, with over `max_missing` missing are dropped.
        images: a folder of files named by IID, a table of IID and file, or a dict of IID to files. With
            `image_table`, the folder that holds that table's files.
        known: ids, positions, ranges or genes, as a list or in files; or an OMIM or GWAS Catalog file, of
            which `trait` picks rows. Without it, `StableSVM` selects variants in each training fold.
        genes: a gene file, to place the known genes.
        reference: a panel of genotypes. A known variant that is not genotyped is replaced by its best tag
            there, within `tag_kb` and at r² of `tag_r2` or more.
        detectors, words: as in `VisualWords`. An unreadable image is an error, unless `skip_unreadable`.
        C, norm: `C` and `p` of `GroupLassoMKL`.
        repeats, specificity: how often the 2-fold validation is repeated, and where sensitivity is measured.
        out: a folder to save the results in.
    """
    settings = {
        **{"seed": seed, "repeats": repeats, "specificity": specificity, "C": C, "norm": norm},
        **{"max_missing": max_missing, "words": words, "detectors": list(points_of(detectors))},
        **{"trait": as_list(trait), "tag_kb": tag_kb, "tag_r2": tag_r2},
        "selection": genotypes is not None and known is None,
    }
    settings = {name: np.asarray(value).tolist() for name, value in settings.items()}
    _check_settings(settings)
    if unknown := sorted(set(reading) - READ_KEYWORDS):
        raise TypeError(f"fuse() got an unexpected keyword argument {unknown[0]!r}")
    if genotypes is None and clinical is None and images is None and image_table is None:
        raise InputError("give at least one source: --genotypes, --clinical or --images")
    _check_needs("genotypes", genotypes, known=known, **reading)
    _check_needs("known", known, trait=trait, genes=genes, reference=reference)
    _check_needs("clinical", clinical, clinical_name=clinical_name, categorical=categorical)
    inputs = _paths(pheno, genotypes, clinical, images, image_table, known, genes, reference)
    if out is not None:
        FusionStudy.KIND.check(out, inputs)

    with compute.limits(threads):
        status = {"pheno_name": pheno_name, "case": case, "control": control}
        cohort, roster = _read_people(pheno, genotypes, status, reading)
        if images is not None or image_table is not None:
            files = find_images(images, image_table, roster.samples).files_of(roster.samples)
            roster.drop([not own for own, used in zip(files, roster.used, strict=True) if used], "no image")
        else:
            files = None
        screened = None
        if clinical is not None:
            names, coded = as_list(clinical_name), as_list(categorical)
            status_name = _status_name(pheno, cohort, status)
            screened = _read_clinical(clinical, roster, status_name, names, coded, max_missing)
        if C != "auto":
            check_kernel_size(roster.used.sum())
        genetics = None
        if cohort is not None:
            prior = Prior(known, as_list(trait), genes, reference, tag_kb, tag_r2)
            genetics = prepare(cohort, roster, prior, seed)
        described = None if files is None else _describe(files, roster, detectors, skip_unreadable)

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
            encoders["images"] = VisualWords(words, detectors=detectors, random_state=seed)
        people, splits = Sources(data), protocol.draw_splits(is_case, families, repeats, seed)
        classifier = FusionClassifier(encoders, C=C, p=norm, random_state=seed)
        held_out = protocol.validate(
            people, is_case, splits, encoders, families=families, C=C, p=norm, specificity=specificity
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
        settings=settings,
        sources=tuple(dict.fromkeys([*inputs, *map(str, cohort.sources if cohort else ())])),
    )
    if out is not None:
        study.save(out)
    return study


def _check_settings(settings: dict[str, Any]) -> None:
    check_penalties(settings["C"], settings["norm"])
    ranges = {
        "seed": (0, 2**32 - 1),
        "repeats": (1, MOST_REPEATS),
        "words": (2, MOST_WORDS),
        "tag_kb": (0, 1000),
        **dict.fromkeys(["specificity", "max_missing", "tag_r2"], (0, 1)),
    }
    for name, (low, high) in ranges.items():
        if not low <= settings[name] <= high:
            raise InputError(f"{_flag(name)} must be from {low} to {high:,}, not {settings[name]}")


def _check_needs(needed: str, value: Any, /, **options: Any) -> None:
    """Refuse options that would silently do nothing."""
    if value is None and (idle := [name for name, given in options.items() if given is not None]):
        raise InputError(f"{_flag(idle[0])} needs {_flag(needed)}")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _paths(*options: Any) -> list[str]:
    items = [
        item for option in options for item in (option if isinstance(option, list | tuple) else [option])
    ]
    paths = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
    return [path for path in paths if os.path.exists(os.path.expanduser(path))]


def _read_people(
    pheno: Source, genotypes: Any, status: dict[str, Any], reading: dict[str, Any]
) -> tuple[Cohort | None, Roster]:
    """The genotyped people if there are genotypes, and otherwise those of the status table."""
    if genotypes is None:
        if pheno is None:
            raise InputError("give --pheno, a table of who is a case and who a control")
        # Sorted, so that the folds do not change with the order of the table's rows.
        return None, Roster(read_status(pheno, **status).sort("FID", "IID"))
    cohort = read(genotypes, pheno, **status, **reading)
    if cohort.status_problem:
        raise InputError(cohort.status_problem)
    return cohort, Roster(cohort.samples)


def _status_name(pheno: Source, cohort: Cohort | None, status: dict[str, Any]) -> str:
    """The name of the status column, which the clinical table may hold as well."""
    is_table = isinstance(pheno, str | os.PathLike | dict) or hasattr(pheno, "columns")
    if status["pheno_name"] is not None or not is_table:
        return status["pheno_name"] or "status"
    samples = cohort.samples if cohort else None
    return status_column(
        read_pheno(pheno, samples, None), None, samples, as_list(status["case"]) + as_list(status["control"])
    )


def _read_clinical(
    source: Source, roster: Roster, status_name: str, names: list[str], coded: list[str], max_missing: float
) -> screening.Screened:
    known = ["age", "sex", "gender", status_name, *names, *coded, *",".join(names + coded).split(",")]
    people = read_people(source, roster.samples, filter(None, known), name="clinical")
    names, coded = (screening.columns_named(people.table, given) for given in (names, coded))
    columns, left_out = screening.columns_of(people, names, status_name)
    rows = people.align(roster.samples, columns)
    roster.drop(rows.lines.is_null().filter(roster.used), "no clinical data")
    screened = screening.screen(
        rows, columns, left_out, roster, categorical=coded, max_missing=max_missing, named=bool(names)
    )
    roster.drop(~screened.complete, f"over {100 * max_missing:g}% of their clinical data missing")
    return screened


def _describe(
    files: list[list[Path]], roster: Roster, detectors: Sequence[str], skip_unreadable: bool
) -> list[Described | None]:
    wanted = [own if used else [] for own, used in zip(files, roster.used, strict=True)]
    log.info(f"describing {sum(map(len, wanted)):,} images")
    described, shared = describe_files(wanted, detectors, skip_unreadable)
    roster.drop([described[row] is None for row in np.flatnonzero(roster.used)], "no readable image")
    if shared:
        examples = shown((" and ".join(roster.samples["IID"].gather(group)) for group in shared), 3)
        log.warning(f"some people have the very same image ({examples}), so they are kept in one fold")
        roster.link(shared)
    return described
