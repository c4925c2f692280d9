"""Reads who is a case and who a control."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Sequence

import polars as pl

from snpcore.base.errors import InputError
from snpcore.io.people import People, as_list, read_people
from snpcore.io.tables import MISSING_WORDS, Source, Table, name_key, rereadable, shown

log = logging.getLogger("snpcore")

STATUS_NAMES = (
    *("status", "phenotype", "pheno", "case", "case control", "case control status", "case status"),
    *(
        "affection",
        "affection status",
        "affected",
        "disease",
        "disease status",
        "diagnosis",
        "outcome",
        "trait",
    ),
)
_STATUS_KEYS = set(map(name_key, STATUS_NAMES))
_NOT_STATUS = {"age", "sex", "gender", "pat", "mat", "father", "mother", "sid"}
_CASE_WORDS = {"case", "cases", "yes", "y", "true", "t", "affected"}
_CONTROL_WORDS = {"control", "controls", "ctrl", "no", "n", "false", "f", "unaffected"}
_STATUS_WORDS = {"case", "cases", "affected"}
_MISSING = {"", "-9", *MISSING_WORDS}
_EVERY_OTHER = "*"


def _value(cell: str | None) -> str:
    """A cell without case, extra spaces, a full stop or a spreadsheet's `.0`."""
    text = " ".join(unicodedata.normalize("NFKC", cell or "").casefold().split()).removesuffix(".")
    whole, mark, decimals = text.replace(",", ".").partition(".")
    return whole if mark and whole.lstrip("-").isdecimal() and not decimals.strip("0") else text


def _usual_coding(seen: set[str], whole_column: set[str]) -> dict[str, int] | None:
    """The status of each value, if the values are one of the usual codings and both classes occur."""
    present = seen - _MISSING
    if present in ({"1", "2"}, {"0", "1", "2"}):
        return {"2": 1, "1": 0}
    if present == {"0", "1"} and "2" not in whole_column:
        return {"1": 1, "0": 0}
    words = present - {"0"}  # beside words, as beside 1 and 2, 0 is PLINK's mark for no status
    if words <= _CASE_WORDS | _CONTROL_WORDS and words & _CASE_WORDS and words & _CONTROL_WORDS:
        return {word: int(word in _CASE_WORDS) for word in sorted(words)}
    return None


def _given_coding(seen: set[str], case: Sequence[str], control: Sequence[str], where: str) -> dict[str, int]:
    """The coding that the options give. If they name one class, and one value is left, that is the other."""

    def values(option: Sequence[str]) -> set[str]:
        parts = ([text] if _value(text) in seen else text.split(",") for text in option)
        return {_value(text) for texts in parts for text in texts}

    cases, controls = values(case), values(control)
    if both := cases & controls:
        raise InputError(f"{shown(sorted(both))} cannot be in both --case and --control")
    rest = seen - _MISSING - cases - controls
    if unseen := (cases | controls) - seen - {_EVERY_OTHER}:
        log.warning(f"{where}: no sample has the value {shown(sorted(unseen))}")
    for group in (cases, controls):
        if _EVERY_OTHER in group or (not group and len(rest) == 1):
            group |= rest
    return {value: int(value in cases) for value in sorted((cases | controls) & seen)}


def parse_status(
    cells: pl.Series,
    where: str,
    case: object = None,
    control: object = None,
    whole_column: pl.Series | None = None,
) -> pl.Series:
    """1 for a case, 0 for a control and null for neither, from text. The reading chosen is logged.

    `case` and `control` list the values of each class; "*" is every other value. `where` names the column
    in messages. If `cells` are some of a column's rows, `whole_column` tells 0/1 from 0/1/2.
    """
    value_of = {cell: _value(cell) for cell in cells.drop_nulls().unique()}
    counts = Counter[str]()
    for cell, count in cells.alias("cell").value_counts().iter_rows():
        counts[value_of.get(cell, "")] += count
    if mapped := as_list(case) + as_list(control):
        coding = _given_coding(set(counts), as_list(case), as_list(control), where)
    else:
        everywhere = set() if whole_column is None else set(map(_value, whole_column.unique()))
        coding = _usual_coding(set(counts), everywhere) or {}
    if set(coding.values()) != {0, 1}:
        raise InputError(f"{where}: {_why_no_status(counts, bool(mapped))}")

    def described(status: int) -> str:
        values = [value for value in coding if coding[value] == status]
        return f"{sum(counts[value] for value in values):,} {('controls', 'cases')[status]} ({shown(values)})"

    left_out = sum(count for value, count in counts.items() if value not in coding)
    log.info(f"{where}: {described(1)}, {described(0)}" + f", {left_out:,} without a status" * (left_out > 0))
    if mapped and (unmapped := set(counts) - _MISSING - set(coding)):
        log.warning(f"{where}: in neither --case nor --control, so left out: {shown(sorted(unmapped), 12)}")
    codes = {cell: coding.get(value) for cell, value in value_of.items()}
    return cells.replace_strict(codes, default=None, return_dtype=pl.Int8).alias("status")


def _why_no_status(counts: Counter[str], mapped: bool) -> str:
    present = [(value, count) for value, count in sorted(counts.items()) if value not in _MISSING]
    present.sort(key=lambda seen: -seen[1])
    if not present:
        return "no sample has a status; give a table with --pheno, or choose its column with --pheno-name"
    seen = ", ".join(f"{shown([value])} ({count:,})" for value, count in present[:12])
    seen += f" and {len(present) - 12:,} more" * (len(present) > 12)
    numbers = pl.Series([value.replace(",", ".") for value, _ in present]).cast(pl.Float64, strict=False)
    if mapped:
        cause = "--case and --control do not give both cases and controls"
    elif len(present) > 3 and not numbers.null_count():
        cause = "this is a quantitative trait, and cases and controls are needed"
    elif {value for value, _ in present} == {"0", "1"}:
        cause = "there is one class only: other rows have 2, so 0 means missing"
    elif len(present) == 1:
        cause = "there is one class only, and cases and controls are needed"
    else:
        cause = "it is not clear who is a case"
    return (
        f"{cause}. The values are {seen}. Name them with --case and --control, "
        "or choose another column with --pheno and --pheno-name"
    )


def read_pheno(pheno: Source, samples: pl.DataFrame | None, pheno_name: str | None) -> People:
    """A phenotype table. Given the status column's name, it reads no more columns than it must."""
    pheno = rereadable(pheno)
    known = [*(set(STATUS_NAMES) - _CASE_WORDS), *as_list(pheno_name)]  # "case" may be a value
    people = read_people(pheno, samples, known, name="pheno", only_known=pheno_name is not None)
    if pheno_name is None or people.table.find(str(pheno_name)):
        return people
    return read_people(pheno, samples, known, name="pheno")  # the message lists every column


def status_column(
    people: People, name: str | None, samples: pl.DataFrame | None = None, mapped: Sequence[str] = ()
) -> str:
    """The column `name`, or else the one that plainly holds the status of `samples`.

    `mapped` are the values that --case and --control name.
    """
    table, columns = people.table, people.value_columns
    if name is not None:
        return table.require(str(name))
    if not columns:
        raise InputError(f"{table.name}: it has ids but no status column; are its columns separated?")
    if not table.has_header and (table.name.lower().endswith(".fam") and len(columns) >= 4):
        return columns[3]

    named = [column for column in columns if name_key(column) in _STATUS_KEYS]
    likely = named or [column for column in columns if name_key(column) not in _NOT_STATUS]
    if len(likely) == 1:
        return likely[0]
    rows = table.frame
    if samples is not None:
        own, other = people.keys(samples)
        if (rows := rows.filter(other.is_in(own.implode()))).is_empty():
            raise people.no_overlap(samples)
    values = {column: set(map(_value, rows[column].unique())) for column in likely}
    telling = set(map(_value, mapped)) or _STATUS_WORDS
    fitting = [c for c in likely if (values[c] & telling if mapped else _usual_coding(values[c], set()))]
    # A yes or no after other columns may be a covariate, beside a status that could not be read.
    if len(fitting) == 1 and (fitting[0] == likely[0] or values[fitting[0]] & telling):
        return fitting[0]
    if likely and not fitting:
        return likely[0]  # reading it fails with a list of its values
    raise InputError(f"{table.name}: choose the status among {shown(columns, 12)} with --pheno-name")


def status_of(
    people: People, samples: pl.DataFrame, column: str, case: object = None, control: object = None
) -> tuple[pl.Series, Table]:
    """The status of each of `samples`, and their rows of the table."""
    rows = people.align(samples, [column])
    where = f"{people.table.name}, column {column.removeprefix('column_')}"
    return parse_status(rows.frame[column], where, case, control, people.table.frame[column]), rows


def read_status(
    pheno: Source,
    samples: pl.DataFrame | None = None,
    *,
    pheno_name: str | None = None,
    case: object = None,
    control: object = None,
) -> pl.DataFrame:
    """`FID IID status` from a phenotype table: for `samples` in their order, or for everyone in the table."""
    people = read_pheno(pheno, samples, pheno_name)
    samples = people.samples() if samples is None else samples
    column = status_column(people, pheno_name, samples, as_list(case) + as_list(control))
    return samples.select("FID", "IID", status_of(people, samples, column, case, control)[0])
