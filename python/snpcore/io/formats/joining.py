"""Genotypes from several inputs as those of one set of people, who are matched by id."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes
from snpcore.io.formats.ploidy import HAPLOID
from snpcore.io.people import has_families, read_people
from snpcore.io.tables import shown

log = logging.getLogger("snpcore")

# A column that `joined` leaves for `require_everyone`: a file that lacks the sample.
LACKED_BY = "lacked_by"


def joined(parts: Sequence[Cohort]) -> Cohort:
    """The variants of all parts, for the samples of any, in the order of the first. Nothing is copied."""
    samples = parts[0].samples
    columns = ["FID", "IID"] if samples["IID"].is_duplicated().any() else ["IID"]
    for part in parts[1:]:
        added = part.samples.join(samples, on=columns, how="anti", maintain_order="left")
        if added.height:
            samples = pl.concat([samples, added], how="diagonal_relaxed")
    views = []
    for part in parts:
        order = _order(samples.select(columns), part)
        views.append(part.genotypes.with_samples(order))
        if (order < 0).any() and not GenomeMap(part.variants).on("Y").all():
            lacking = pl.when(pl.Series(order < 0)).then(pl.lit(str(part.sources[0])))
            samples = samples.with_columns(pl.coalesce(f"^{LACKED_BY}$", lacking).alias(LACKED_BY))
        if HAPLOID in part.samples:
            haploid = pl.Series(part.samples[HAPLOID].to_numpy()[order] & (order >= 0))
            samples = samples.with_columns(pl.any_horizontal(f"^{HAPLOID}$", haploid).alias(HAPLOID))
    variants = pl.concat([part.variants for part in parts], how="diagonal", rechunk=True)
    sources = tuple(dict.fromkeys(path for part in parts for path in part.sources))
    genotypes = Genotypes.concat(views)
    return replace(parts[0], genotypes=genotypes, variants=variants, samples=samples, sources=sources)


def _order(wanted: pl.DataFrame, part: Cohort) -> NDArray[np.int64]:
    found = part.samples.select(wanted.columns)
    if wanted.equals(found):
        return np.arange(wanted.height)
    if wanted.is_duplicated().any() or found.is_duplicated().any():
        raise InputError(
            f"{part.sources[0]}: its samples cannot be matched to the other files, as ids repeat"
        )
    rows = wanted.join(found.with_row_index(), on=wanted.columns, how="left", maintain_order="left")
    return rows["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def require_everyone(cohort: Cohort) -> Cohort:
    """Refuses a cohort of which a file lacks some of the samples that are left."""
    if LACKED_BY not in cohort.samples:
        return cohort
    odd = cohort.samples.drop_nulls(LACKED_BY)
    if odd.height:
        path = odd[LACKED_BY][0]
        ids = odd.filter(pl.col(LACKED_BY) == path)["IID"]
        raise InputError(
            f"{path}: it lacks {len(ids):,} samples ({shown(ids, 3)}) of the other files; the files of one "
            "cohort must hold the same samples, so choose those that are in all with --keep or --remove"
        )
    return replace(cohort, samples=cohort.samples.drop(LACKED_BY))


def on_same_people(cohort: Cohort, other: Cohort) -> tuple[Cohort, Cohort]:
    """Both cohorts with only the people who are in both, in the order of `cohort`. Nothing is copied.

    The second has the variants and genotypes of `other`, and the ids, traits and covariates of `cohort`.
    Each takes from the other the sex, families and parents that it does not record itself.
    """
    name = str(other.sources[0]) if other.sources else "genotypes"
    people = read_people(other.samples.select("FID", "IID"), cohort.samples, name=name)
    own, theirs = people.keys(cohort.samples)
    shared = own.is_in(theirs.implode()).to_numpy()
    if not shared.any():
        ids = f"({shown(other.samples['IID'], 3)}) is among the cohort's ({shown(cohort.samples['IID'], 3)})"
        raise InputError(f"{name}: none of its samples {ids}; give both the same ids")
    if (twice := theirs.is_duplicated() & theirs.is_in(own.implode())).any():
        repeated = shown(other.samples["IID"].filter(twice).unique(maintain_order=True))
        raise InputError(f"{name}: several samples have the id {repeated}; give them distinct ids")
    if not shared.all():
        lacking = shown(cohort.samples["IID"].filter(~shared), 3)
        log.warning(
            f"{name}: it lacks {(~shared).sum():,} of {len(shared):,} samples ({lacking}), who are left out"
        )
        cohort = cohort.take(samples=shared)
    order = own.filter(shared).replace_strict(theirs.unique(maintain_order=True), theirs.arg_unique())
    cohort = replace(cohort, samples=_completed(cohort.samples, other.samples[order]))
    genotypes = other.genotypes.with_samples(order.to_numpy())
    return cohort, replace(
        cohort, genotypes=genotypes, variants=other.variants, sources=other.sources, selection=None
    )


def _completed(samples: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    taken = [samples["sex"].fill_null(other["sex"])]
    if (samples["IID"] == other["IID"]).all() and not has_families(samples) and has_families(other):
        taken += [other[name] for name in ("FID", "father", "mother") if name in other]
    return samples.with_columns(taken)
