"""`read`: any genotype input, with its traits, covariates and selections, as one cohort."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.karyotype import with_autosomes
from snpcore.io.covariates import covariates_and_rows
from snpcore.io.formats.loading import load
from snpcore.io.formats.ploidy import with_haploid_men
from snpcore.io.formats.sources import names_files
from snpcore.io.people import People, has_families
from snpcore.io.phenotypes import read_pheno
from snpcore.io.selection import select
from snpcore.io.sex import with_table_sex
from snpcore.io.tables import Source, Table, is_table, read_table, rereadable
from snpcore.io.traits import rank_normalized, trait_columns, with_traits
from snpcore.options import keywords
from snpcore.options.reading import Reading

_SAMPLE_FILES = (".fam", ".fam.gz", ".ped", ".ped.gz", ".psam", ".sample")


@keywords
def read(
    source: Any, pheno: Source = None, covar: Source = None, *, reading: Reading, threads: int | None = None
) -> Cohort:
    """Reads genotypes, and matches tables to their samples by id.

    Args:
        source: a VCF, BCF, BGEN, .bed, .ped or .pgen by name or prefix; a list, glob or folder of them, one a
            chromosome; a folder of consumer raw files; an array or frame of samples × variants; or a cohort.
        pheno: with an array or a frame as `source`, it may be a value for each row, or a column of
            them for each trait.
        covar: with `covar_name` alone, the covariates come from `pheno`.

    A selection is a file, a table or a list of ids. A variant whose id is missing is named `chrom:pos:a2:a1`,
    and each copy of a repeated id is named `id@chrom:pos:a2:a1`, so that ids are unique.
    """
    tables = {"pheno": pheno, "covar": covar}
    reading = replace(reading, **{name: table for name, table in tables.items() if table is not None})
    with compute.limits(threads):
        pheno = rereadable(_by_index(reading.pheno, source))  # it may hold the covariates too
        own_column = reading.pheno_name if pheno is None else None
        cohort = load(source, reading, own_column)
        trait_names = [cohort.trait_name, *(trait.name for trait in cohort.traits), *cohort.trait_problems]
        if pheno is None:
            cohort, columns = _with_own_traits(cohort, reading, fresh=not isinstance(source, Cohort))
        elif is_table(pheno):
            cohort, columns = _with_table_traits(cohort, pheno, reading)
        else:
            cohort, columns = _with_listed_traits(cohort, source, pheno, reading)
        cohort = with_autosomes(with_haploid_men(cohort, last=False), reading.autosomes)
        cohort = select(cohort, reading)
        if reading.rint:
            cohort = rank_normalized(cohort)
        cohort = _with_covariates(cohort, pheno, reading, trait_names + columns)
        cohort = with_haploid_men(cohort)  # the covariates may have told the sex
    sources = tuple(dict.fromkeys([*cohort.sources, *reading.paths]))
    return replace(cohort, sources=sources)


def _by_index(pheno: Source, source: Any) -> Source:
    """A pandas Series as a table, unless its index only numbers the rows of `source`."""
    if not hasattr(pheno, "rename_axis") or is_table(pheno):
        return pheno
    index, rows = pheno.index, source.index if hasattr(source, "rename_axis") else pheno.index
    numbers = index.dtype.kind in "iu" and not index.name and not names_files(source) and index.equals(rows)
    return pheno if numbers else pheno.rename_axis("IID").reset_index(name=_name_of(pheno))


def _name_of(values: Any) -> str:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) and name else "trait"


def _without_own(cohort: Cohort) -> Cohort:
    return replace(cohort, samples=cohort.samples.drop("phenotypes", strict=False))


def _with_listed_traits(
    cohort: Cohort, source: Any, pheno: Any, reading: Reading
) -> tuple[Cohort, list[str]]:
    if names_files(source):
        raise InputError("pheno must be a table with an IID column, since samples in files are matched by id")
    values = np.array(pheno.tolist() if hasattr(pheno, "tolist") else list(pheno), dtype=object)
    if len(values) != cohort.samples.height:
        raise InputError(f"pheno has {len(values):,} values, for {cohort.samples.height:,} samples")
    columns = values.reshape(len(values), -1).T
    names = [f"trait_{n + 1}" for n in range(len(columns))] if len(columns) > 1 else [_name_of(pheno)]
    rows = read_table({n: list(map(str, c)) for n, c in zip(names, columns, strict=True)}, name="pheno")
    return with_traits(_without_own(cohort), rows, names, reading, rows), names


def _with_table_traits(cohort: Cohort, pheno: Source, reading: Reading) -> tuple[Cohort, list[str]]:
    people = read_pheno(pheno, cohort.samples, reading.pheno_name)
    columns = trait_columns(people, cohort.samples, reading)
    rows = people.align(cohort.samples, [column for column in columns if column in people.table.frame])
    if people.family_column and has_families(people.ids()) and cohort.samples["FID"].n_unique() == 1:
        # A VCF has no families, and folds must keep whole those that the table knows.
        families = rows.frame[people.family_column].fill_null(cohort.samples["FID"])
        cohort = replace(cohort, samples=cohort.samples.with_columns(FID=families))
    cohort = with_table_sex(with_traits(_without_own(cohort), rows, columns, reading, people.table), rows)
    return cohort, columns


def _with_own_traits(cohort: Cohort, reading: Reading, fresh: bool) -> tuple[Cohort, list[str]]:
    """The traits that came with the genotypes. Many steps need none, so a problem is kept for later."""
    samples, cohort = cohort.samples, _without_own(cohort)
    asked = any(value is not None for value in (reading.pheno_name, reading.case, reading.control))
    if "phenotypes" in samples:
        cells = samples["phenotypes"].struct.unnest()
    elif fresh or asked or (reading.trait_kind and "phenotype" in samples):
        cells = samples.get_column("phenotype", default=pl.Series("phenotype", dtype=pl.String)).to_frame()
    elif reading.trait_kind and reading.trait_kind != cohort.trait.kind:
        cells = cohort.trait.series().cast(pl.String).to_frame(cohort.trait_name)
    else:
        return cohort, []
    path = next((path for path in cohort.sources if path.name.lower().endswith(_SAMPLE_FILES)), None)
    name = str(path or next(iter(cohort.sources), "genotypes"))
    single = "phenotypes" not in samples
    if single and reading.pheno_name is not None:
        raise InputError(f"{name} has no named traits: give the table that --pheno-name is of as --pheno")
    rows = Table(name, cells, pl.int_range(1, cells.height + 1, eager=True), unnamed=("phenotype",) * single)
    try:
        columns = cells.columns if single else trait_columns(People(rows, "", None), None, reading)
        return with_traits(cohort, rows, columns, reading, rows), columns
    except InputError as problem:
        if asked:
            raise
        return replace(cohort, status_problem=cohort.status_problem or str(problem)), []


def _with_covariates(cohort: Cohort, pheno: Source, reading: Reading, traits: list[str]) -> Cohort:
    covar = reading.covar
    if covar is None:
        if reading.covar_name is None and reading.covar_groups is None:
            return cohort
        if not is_table(pheno):
            raise InputError("--covar-name and --covar-groups need a table: give --covar")
        covar = pheno
    if covar is not pheno and str(covar) != str(pheno):
        # A column that is known only by its place is another column in another table.
        traits = [name for name in traits if not name.startswith("column_")]
    # The phenotype table gives only the columns that are named.
    names = (
        reading.covar_groups if reading.covar is None and reading.covar_name is None else reading.covar_name
    )
    covariates, rows = covariates_and_rows(covar, cohort.samples, names, reading.covar_groups, traits)
    return with_table_sex(replace(cohort, covariates=covariates), rows)
