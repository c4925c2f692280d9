"""Traits from the columns of a table: which columns, and of which kind each is."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from snpcore.base.errors import InputError
from snpcore.data.codes import far_values
from snpcore.data.cohort import Cohort
from snpcore.data.covariates import MOST_SLIPS
from snpcore.data.traits import Binary, Quantitative, Trait
from snpcore.io.measures import measurements
from snpcore.io.people import People, as_list
from snpcore.io.phenotypes import holds_any, is_measured, parse_status, status_column
from snpcore.io.tables import Table
from snpcore.options.reading import Traits

log = logging.getLogger("snpcore")


def trait_columns(people: People, samples: pl.DataFrame | None, options: Traits) -> list[str]:
    """The columns that the options name, which the table may lack, or else the one that is a trait."""
    if named := people.named(as_list(options.pheno_name)):
        if not any(column in people.table.frame for column in named):
            people.table.require(named[0])
        return named
    mapped = as_list(options.case) + as_list(options.control)
    return [status_column(people, None, samples, mapped, options.trait_kind)]


def with_traits(cohort: Cohort, rows: Table, columns: Sequence[str], options: Traits, whole: Table) -> Cohort:
    """The cohort with a trait from each of `columns`. `rows` are the samples' rows of the table `whole`.

    Of several traits, those that cannot be read go to `trait_problems`, unless none can.
    """
    if len(columns) == 1:
        trait = _trait(rows, columns[0], options, whole)
        return cohort.with_trait(replace(trait, name="trait") if columns[0] in rows.unnamed else trait)
    traits, problems = [], {}
    mapped = as_list(options.case) + as_list(options.control)
    for column in columns:
        try:
            cells = rows.frame[rows.require(column)]
            # --case and --control are for those of the traits that use their values.
            theirs = holds_any(cells, mapped) and not is_measured(rows, column)
            traits.append(
                _trait(rows, column, options if theirs else replace(options, case=None, control=None), whole)
            )
        except InputError as problem:
            problems[column] = str(problem)
    if not traits:
        raise InputError(problems[columns[0]])
    for column, cause in problems.items():
        log.warning(f"Trait {column} is left out: {cause}")
    return replace(cohort.with_trait(traits[0]), traits=tuple(traits), trait_problems=problems)


def _trait(rows: Table, column: str, options: Traits, whole: Table) -> Trait:
    where = f"{rows.name}, column {column.removeprefix('column_')}"
    mapped = options.case is not None or options.control is not None
    if mapped and options.trait_kind == Quantitative.kind:
        raise InputError("--case and --control are for a binary trait, and --trait-kind is quantitative")
    if options.trait_kind == Binary.kind or mapped or not (options.trait_kind or is_measured(rows, column)):
        status = parse_status(rows.frame[column], where, options.case, options.control, whole.frame[column])
        return Binary.of(status, column)

    numbers = measurements(rows, column)
    values = numbers.drop_nulls().to_numpy()
    if not len(values) or np.ptp(values) == 0:
        raise InputError(
            f"{where}: a trait must vary, and this has {'one value' if len(values) else 'no values'}"
        )
    log.info(
        f"{where}: a quantitative trait, {len(values):,} values from {values.min():.6g} to {values.max():.6g}"
        + f", {numbers.null_count():,} missing" * numbers.has_nulls()
    )
    if (far := values[far_values(values, MOST_SLIPS)]).size and not options.rint:
        log.warning(
            f"{where}: far from the other values, and used as given: {', '.join(f'{v:g}' for v in far)}"
        )
    return Quantitative.of(numbers, column)


def rank_normalized(cohort: Cohort) -> Cohort:
    """The cohort with normal scores in place of each quantitative trait."""
    traits = [trait if trait.rint else trait.normal_scores() for trait in cohort.traits or [cohort.trait]]
    if names := [trait.name for trait in traits if trait.rint]:
        log.info(f"Replaced by normal scores: {', '.join(names)}.")
    else:
        log.warning("--rint changes nothing: it is for a quantitative trait.")
    several = tuple(traits) if cohort.traits else ()
    return replace(cohort.with_trait(traits[0]), traits=several, trait_problems=cohort.trait_problems)
