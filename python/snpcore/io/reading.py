"""`read`: any genotype input, with its status, covariates and selections, as one cohort."""

import logging
from dataclasses import replace
from typing import Any

import polars as pl

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.io.covariates import read_covariates
from snpcore.io.formats.loading import load
from snpcore.io.formats.ploidy import with_haploid_men
from snpcore.io.formats.sources import names_files
from snpcore.io.people import as_list, has_families
from snpcore.io.phenotypes import parse_status, read_pheno, status_column, status_of
from snpcore.io.selection import select
from snpcore.io.tables import Source, is_table, rereadable
from snpcore.options import keywords
from snpcore.options.reading import Reading

log = logging.getLogger("snpcore")


@keywords
def read(
    source: Any, pheno: Source = None, covar: Source = None, *, reading: Reading, threads: int | None = None
) -> Cohort:
    """Reads genotypes, and matches tables to their samples by id.

    Args:
        source: a VCF, BCF, .bed, .ped or .pgen by name or prefix; a list, glob or folder of them, one a
            chromosome; a folder of consumer raw files; an array or frame of samples × variants; or a cohort.
        pheno: with an array or a frame as `source`, it may be one value for each row.
        covar: with `covar_name` alone, the covariates come from `pheno`.

    A selection is a file, a table or a list of ids. A variant whose id is missing is named `chrom:pos:a2:a1`,
    and each copy of a repeated id is named `id@chrom:pos:a2:a1`, so that ids are unique.
    """
    tables = {"pheno": pheno, "covar": covar}
    reading = replace(reading, **{name: table for name, table in tables.items() if table is not None})
    pheno, covar, pheno_name, covar_name = (
        reading.pheno,
        reading.covar,
        reading.pheno_name,
        reading.covar_name,
    )
    case, control = reading.case, reading.control
    with compute.limits(threads):
        pheno = rereadable(_by_index(pheno, source))  # it may hold the covariates too
        own_column = pheno_name if pheno is None else None
        cohort = load(source, reading, own_column)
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
        cohort = select(cohort, reading.keep, reading.remove, reading.extract, reading.exclude, reading.chr)
        if covar is None and covar_name is not None:
            if pheno is None:
                raise InputError("--covar-name needs a table: give --covar")
            covar = pheno
        if covar is not None:
            covariates = read_covariates(covar, cohort.samples, covar_name, status_names=status_names)
            cohort = replace(cohort, covariates=covariates)
        cohort = with_haploid_men(cohort)
    sources = tuple(dict.fromkeys([*cohort.sources, *reading.paths]))
    return replace(cohort, sources=sources, autosomes=reading.autosomes or cohort.autosomes)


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
