"""Decimal marks and thousands marks: which is which, as a column or else its file shows."""

from collections.abc import Iterable

import polars as pl

# One mark, which could be of either kind: 1,234 or 1.234.
EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
# What was meant as a number, whether or not it can be read as one.
DIGITS = r"^[-+−]?\d[\d\s.,']*%?$"
# The minus sign, and the full-width forms of the digits and marks.
_PLAIN = {"−": "-", **{chr(ord(plain) + 0xFEE0): plain for plain in "0123456789+-.,"}}
_OTHER = {".": ",", ",": "."}
_SPACES = r"[ '\u2019\u00a0\u202f]"


def _numeral(decimal: str) -> str:
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(([{_OTHER[decimal]}]|{_SPACES})[0-9]{{3}})+"
    return rf"^[+-]?({whole})([{decimal}][0-9]*)?([eE][+-]?[0-9]+)?$"


def decimal_marks(cells: pl.Series) -> list[str]:
    """The marks that some cell can only be read with as its decimal mark, the commoner first."""
    point, comma = (cells.str.contains(_numeral(mark)) & cells.str.contains("[0-9]") for mark in ".,")
    proofs = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    return sorted((mark for mark in proofs if proofs[mark]), key=lambda mark: -proofs[mark])


def file_mark(rows: Iterable[list[str]]) -> str | None:
    """The decimal mark of a file's first rows, if they show one and only one."""
    cells = pl.Series([cell for row in rows for cell in row if "," in cell or "." in cell], dtype=pl.String)
    marks = decimal_marks(cells)
    return marks[0] if len(marks) == 1 else None


def parse(cells: pl.Series, usual_mark: str | None) -> pl.Series:
    """Floats, and null for other text. An accountant's (5) and 5- are -5.

    Where neither the cells nor `usual_mark` tell its marks, 1,234 is no number.
    """
    cells = cells.str.replace_many(_PLAIN).str.replace(r"^\(([0-9.,]+)\)$|^([0-9.,]+)-$", "-$1$2")
    mark = next(iter(decimal_marks(cells)), usual_mark)
    if mark is None:
        return cells.str.replace_all(rf"{_SPACES}([0-9]{{3}})\b", "$1").cast(pl.Float64, strict=False)
    plain = cells.str.replace_all(rf"[{_OTHER[mark]}]|{_SPACES}", "").str.replace(mark, ".", literal=True)
    fits = cells.str.contains(_numeral(mark)) | ~cells.str.contains("[0-9]")
    return plain.set(~fits.fill_null(True), None).cast(pl.Float64, strict=False)
