"""`read`: any genotype input, with its status, covariates and selections, as one cohort."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.io.covariates import read_covariates
from snpcore.io.formats.loading import load
from snpcore.io.formats.sources import names_files
from snpcore.io.formats.vcf import HARD_CALL_THRESHOLD
from snpcore.io.people import as_list, has_families
from snpcore.io.phenotypes import parse_status, read_pheno, status_column, status_of
from snpcore.io.selection import select
from snpcore.io.tables import Source, is_table, rereadable

log = logging.getLogger("snpcore")


def read(
    source: Any,
    pheno: Source = None,
    covar: Source = None,
    *,
    pheno_name: str | None = None,
    case: object = None,
    control: object = None,
    covar_name: object = None,
    keep: Source = None,
    remove: Source = None,
    extract: Source = None,
    exclude: Source = None,
    chr: object = None,
    hard_call_threshold: float = HARD_CALL_THRESHOLD,
    variants: Source = None,
    samples: Source = None,
    threads: int | None = None,
) -> Cohort:
    """Reads genotypes, and matches tables to their samples by id.

    Args:
        source: a VCF, BCF, .bed, .ped or .pgen by name or prefix; a list, glob or folder of them, one a
            chromosome; a folder of consumer raw files; an array or frame of samples × variants; or a cohort.
        pheno: a table with each person's status, which otherwise comes from the .fam, .ped or .psam. With an
            array or a frame as `source`, it may be one value for each row.
        covar: a table of covariates. With `covar_name` alone, they come from `pheno`.
        pheno_name: the status column.
        case, control: the values that mean each, where they are not 1/2, 0/1, case/control, yes/no or
            true/false. "*" is every other value, and a value in neither is left out.
        covar_name: the covariate columns, or a range of them such as "PC1-PC10" (default: all).
        keep, remove: samples, as a file, a table or a list of ids.
        extract, exclude: variants, as a file, a table or a list of ids.
        chr: chromosomes, such as "1-22,X".
        hard_call_threshold: a dosage farther than this from 0, 1 and 2 becomes a missing call.
        variants, samples: for an array, the ids of its columns and rows, or tables that describe them.

    A variant whose id is missing is named `chrom:pos:a2:a1`, and each copy of a repeated id is named
    `id@chrom:pos:a2:a1`, so that ids are unique.
    """
    with compute.limits(threads):
        pheno = rereadable(_by_index(pheno, source))  # it may hold the covariates too
        own_column = pheno_name if pheno is None else None
        cohort = load(source, hard_call_threshold, own_column, variants, samples)
        status_names = []
        if pheno is not None and not is_table(pheno):
            cohort = _with_listed_status(cohort, source, pheno, case, control)
        elif pheno is not None:
            cohort, column = _with_table_status(cohort, pheno, pheno_name, case, control)
            # A column that is known only by its place is another column in another table.
            if not column.startswith("column_") or str(covar) == str(pheno):
                status_names.append(column)
        elif not isinstance(source, Cohort) or case is not None or control is not None:
            cohort = _with_own_status(cohort, case, control)
        cohort = select(cohort, keep, remove, extract, exclude, chr)
        if covar is None and covar_name is not None:
            if pheno is None:
                raise InputError("--covar-name needs a table: give --covar")
            covar = pheno
        if covar is not None:
            covariates = read_covariates(covar, cohort.samples, covar_name, status_names=status_names)
            cohort = replace(cohort, covariates=covariates)
    tables = (pheno, covar, keep, remove, extract, exclude, variants, samples)
    paths = [Path(table).expanduser() for table in tables if isinstance(table, str | os.PathLike)]
    return replace(cohort, sources=tuple(dict.fromkeys([*cohort.sources, *paths])))


def _by_index(pheno: Source, source: Any) -> Source:
    """A pandas Series as a table, unless its index only numbers the rows of `source`."""
    if not hasattr(pheno, "rename_axis") or is_table(pheno):
        return pheno
    index, rows = pheno.index, source.index if hasattr(source, "rename_axis") else pheno.index
    numbers = index.dtype.kind in "iu" and not index.name and not names_files(source) and index.equals(rows)
    return pheno if numbers else pheno.rename_axis("IID").reset_index(name="status")


def _with_status(cohort: Cohort, status: pl.Series) -> Cohort:
    samples = cohort.samples.with_columns(status).drop("phenotype", strict=False)
    return replace(cohort, samples=samples, status_problem=None)


def _with_listed_status(cohort: Cohort, source: Any, pheno: Any, case: object, control: object) -> Cohort:
    if names_files(source):
        raise InputError("pheno must be a table with an IID column, since samples in files are matched by id")
    values = pheno.tolist() if hasattr(pheno, "tolist") else list(pheno)
    if len(values) != cohort.samples.height:
        raise InputError(f"pheno has {len(values):,} values, for {cohort.samples.height:,} samples")
    return _with_status(cohort, parse_status(pl.Series(map(str, values)), "pheno", case, control))


def _with_table_status(
    cohort: Cohort, pheno: Source, name: str | None, case: object, control: object
) -> tuple[Cohort, str]:
    people = read_pheno(pheno, cohort.samples, name)
    column = status_column(people, name, cohort.samples, as_list(case) + as_list(control))
    status, rows = status_of(people, cohort.samples, column, case, control)
    if people.family_column and has_families(people.ids()) and cohort.samples["FID"].n_unique() == 1:
        # A VCF has no families, and folds must keep whole those that the table knows.
        families = rows.frame[people.family_column].fill_null(cohort.samples["FID"])
        cohort = replace(cohort, samples=cohort.samples.with_columns(FID=families))
    return _with_status(cohort, status), column


def _with_own_status(cohort: Cohort, case: object, control: object) -> Cohort:
    """The status that came with the genotypes. Many steps need none, so a problem is kept for later."""
    ending = (".fam", ".fam.gz", ".ped", ".ped.gz", ".psam")
    path = next((path for path in cohort.sources if path.name.lower().endswith(ending)), None)
    where = f"{path}, phenotype column" if path else str(cohort.sources[0]) if cohort.sources else "genotypes"
    cells = cohort.samples.get_column("phenotype", default=pl.Series(dtype=pl.String))
    try:
        return _with_status(cohort, parse_status(cells, where, case, control))
    except InputError as problem:
        if case is not None or control is not None:
            raise
        return replace(cohort, status_problem=cohort.status_problem or str(problem))
