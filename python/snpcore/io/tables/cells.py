"""What the text of a cell means: a column's name, a missing value, a number or a formula."""

import re

import polars as pl

MISSING_WORDS = ("na", "n/a", "#na", "#n/a", "<na>", "nan", "null", "none", "missing", "unknown", ".", "?")

NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?"

# A spreadsheet runs a cell that starts like this. Apostrophes count, so that the guard can be undone.
_FORMULA = r"^'*\s*[-+=@]."
_HARMLESS = rf"^'*(?:[+-]+|{NUMBER}|-[/,][ACGT]+)$"


def name_key(name: str) -> str:
    """A column name without case, spaces or punctuation: `#Sample ID` and `sample_id` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def bare_key(name: str) -> str:
    """`name_key` without the units or the legend in brackets: `HDL (mmol/L)` is `HDL`."""
    return name_key(re.sub(r"(?<=.)[(\[\uff08].*[)\]\uff09]$", "", name))


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(f"(?s){_FORMULA}") & ~text.str.contains(_HARMLESS)


def guard_formulas(text: pl.Series) -> pl.Series:
    """`text`, with an apostrophe before each cell that a spreadsheet would run."""
    # Every such cell sorts outside the letters or among the punctuation, so ids and alleles pass at once.
    odd = (text < "0") | ((text > "<") & (text < "A")) | (text > "~")
    if not odd.any():
        return text
    cell = pl.first()
    guarded = pl.when(_is_formula(cell)).then("'" + cell).otherwise(cell)
    return text.to_frame().select(guarded.alias(text.name)).to_series()


def unguard_formulas(text: pl.Expr) -> pl.Expr:
    """Undoes `guard_formulas`."""
    return pl.when(text.str.starts_with("'") & _is_formula(text)).then(text.str.slice(1)).otherwise(text)
