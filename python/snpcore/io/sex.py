"""Sex from a table of phenotypes or covariates."""

import logging
import re
from dataclasses import replace

import numpy as np
import polars as pl

from snpcore.base.arrays import spread_evenly
from snpcore.data.codes import SEX_NAME, SEX_WORDS
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap
from snpcore.io.tables import Table, name_key

log = logging.getLogger("snpcore")

SEX_NAMES = ("sex", "gender", "male", "female", "is male", "is female", "genetic sex", "reported sex")
_CODES = {"male": 1, "female": 2}
_YES, _NO = ("1", "yes", "y", "true", "t"), ("0", "no", "n", "false", "f")
# Enough of X, and enough calls of one kind there, to compare two groups by.
_X_VARIANTS, _LEAST_CALLS = 2000, 30


def is_sex(column: str) -> bool:
    return bool(SEX_NAME.fullmatch(column)) or name_key(column) in map(name_key, SEX_NAMES)


def with_table_sex(cohort: Cohort, rows: Table) -> Cohort:
    """The cohort with the sex that `rows`, one for each sample, give to those who have none recorded."""
    column, recorded = next(filter(is_sex, rows.columns), None), cohort.samples["sex"]
    if column is None or not recorded.has_nulls():
        return cohort
    cells = rows.text(column).str.to_lowercase().str.replace(r"[.,]0*$", "")
    where, coding = f"{rows.name}, column {column}", _coding(column, cells, cohort)
    if not coding:
        if cells.count():
            log.info(f"{where}: not taken as sex, since it is unclear who is male; write M and F")
        return cohort
    sex = cells.replace_strict(coding, default=None, return_dtype=pl.Int8)
    men, women = ("/".join(value for value in coding if coding[value] == code) for code in _CODES.values())
    log.info(f"{where}: {(sex == 1).sum():,} male ({men}), {(sex == 2).sum():,} female ({women})")
    if differ := (sex != recorded).sum():
        log.warning(f"{where}: {differ:,} people have another sex beside their genotypes, which is kept")
    return replace(cohort, samples=cohort.samples.with_columns(recorded.fill_null(sex)))


def _coding(name: str, cells: pl.Series, cohort: Cohort) -> dict[str, int]:
    """1 or 2 for each value whose meaning is sure: from the header, as a word, from X, or as PLINK has it."""
    seen = sorted(set(cells.drop_nulls().unique()))
    if asked := _CODES.get(name_key(name).removeprefix("is")):
        return {value: asked if value in _YES else 3 - asked for value in seen if value in _YES + _NO}
    pairs = re.findall(r"(\w+)\s*[=:]\s*(\w+)", name.lower())
    legend = {a: SEX_WORDS[b] for pair in pairs for a, b in (pair, pair[::-1]) if b in SEX_WORDS}
    meanings = SEX_WORDS | legend
    # Beside H (hombre, homem), M is a woman.
    if "h" not in seen and (words := {v: _CODES[meanings[v]] for v in seen if v in meanings}):
        if len(legend) == 1 and len(rest := set(seen) - {*words, "-9"}) == 1:
            words[rest.pop()] = 3 - next(iter(words.values()))
        return words
    two = ["1", "2"] if "2" in seen else [value for value in seen if value not in ("-9", "9")]
    if len(two) == 2 and (first := _sex_of_first(cohort, [cells == value for value in two])):
        return {two[0]: first, two[1]: 3 - first}
    return {"1": 1, "2": 2} if "2" in seen else {}


def _sex_of_first(cohort: Cohort, groups: list[pl.Series]) -> int | None:
    """The sex of the first of two groups, if X shows it: men lack two copies, or else heterozygous calls."""
    on_x = spread_evenly(np.flatnonzero(GenomeMap(cohort.variants).on("X")), _X_VARIANTS)
    masks = [group.fill_null(False).to_numpy() for group in groups]
    if not len(on_x) or not all(mask.any() for mask in masks):
        return None
    counts = np.array([cohort.genotypes.take(on_x, mask).counts()[:, :3].sum(axis=0) for mask in masks])
    called = np.maximum(counts.sum(axis=1), 1)
    for copies, factor in ((2, 10), (1, 2)):
        rate = counts[:, copies] / called
        if rate.max() > factor * rate.min() and rate.max() * called.min() >= _LEAST_CALLS:
            return 1 + int(rate.argmin())
    return None
