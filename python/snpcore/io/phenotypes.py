"""Phenotype tables: which column is the trait, and who is a case and who a control."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import polars as pl

from snpcore.base.errors import InputError
from snpcore.data.codes import USUAL_CODES, missing_codes
from snpcore.data.traits import Quantitative
from snpcore.io.people import People, as_list, read_people, split_names
from snpcore.io.sex import SEX_NAMES
from snpcore.io.tables import MISSING_WORDS, Source, Table, bare_key, name_key, rereadable, shown
from snpcore.io.tables.numerals import DIGITS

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
_NOT_TRAITS = re.compile(r"age|sex|gender|pat|mat|father|mother|sid|pc\d+|batch|(remark|note|comment)s?")
_CASE_WORDS = {"case", "cases", "yes", "y", "true", "t", "affected"}
_CONTROL_WORDS = {"control", "controls", "ctrl", "no", "n", "false", "f", "unaffected"}
_STATUS_WORDS = {"case", "cases", "affected"}
_MISSING = {"", "-9", *MISSING_WORDS}
_EVERY_OTHER = "*"
# Up to this many distinct numbers may be a status with slips, if two of them cover this share of people.
_FEW_VALUES, _NEARLY_ALL = 6, 0.97


def _value(cell: str | None) -> str:
    """A cell without case, extra spaces, a full stop or a spreadsheet's `.0`."""
    text = " ".join(unicodedata.normalize("NFKC", cell or "").casefold().split()).removesuffix(".")
    whole, mark, decimals = text.replace(",", ".").partition(".")
    return whole if mark and whole.lstrip("-").isdecimal() and not decimals.strip("0") else text


def _missing(seen: set[str]) -> set[str]:
    """The values that mean no status: the usual words, and codes such as 9 or -99 beside 0, 1 and 2."""
    whole = [float(value) for value in seen if re.fullmatch(r"-?[0-9]{1,9}", value)]
    codes = (9, 99, *USUAL_CODES) if {1} < {0, 1, 2} & set(whole) else USUAL_CODES
    return _MISSING | {f"{value:.0f}" for value in whole if value in codes}


def _usual_coding(seen: set[str], whole_column: set[str]) -> dict[str, int] | None:
    """The status of each value, if the values are one of the usual codings and both classes occur."""
    present = seen - _missing(seen)
    if present in ({"1", "2"}, {"0", "1", "2"}):
        return {"2": 1, "1": 0}
    if present == {"0", "1"} and "2" not in whole_column:
        return {"1": 1, "0": 0}
    words = present - {"0"}  # beside words, as beside 1 and 2, 0 is PLINK's mark for no status
    if words <= _CASE_WORDS | _CONTROL_WORDS and words & _CASE_WORDS and words & _CONTROL_WORDS:
        return {word: int(word in _CASE_WORDS) for word in sorted(words)}
    return None


def _are_amounts(counts: Sequence[int]) -> bool:
    """Whether numbers that occur this often are more than a coding of cases and controls, with its slips."""
    return len(counts) > _FEW_VALUES or (
        len(counts) > 3 and sum(sorted(counts)[-2:]) < _NEARLY_ALL * sum(counts)
    )


def is_measured(table: Table, column: str) -> bool:
    """Whether a column holds a quantitative trait: mostly numbers, and not those of a status."""
    numbers = table.numbers(column, strict=False)
    if numbers.drop_nulls().head(1000).n_unique() > 100:  # the usual case, at no cost
        return True
    cells = table.text(column)
    if numbers.count() < cells.count() / 2:  # words, or numbers whose marks are unclear
        meant = cells.filter(cells.str.contains(DIGITS))
        return len(meant) >= cells.count() / 2 and _are_amounts(meant.unique_counts().to_list())
    numbers = numbers.drop_nulls()
    return _are_amounts(
        numbers.filter(~numbers.is_in(missing_codes(numbers.to_numpy()))).unique_counts().to_list()
    )


def holds_any(cells: pl.Series, mapped: Sequence[str]) -> bool:
    """Whether a column has one of the values that --case and --control name."""
    values = {_value(part) for text in mapped for part in [text, *text.split(",")]}
    return bool(values) and not values.isdisjoint(map(_value, cells.drop_nulls().unique()))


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
    amounts = not numbers.null_count()
    if mapped:
        cause = "--case and --control do not give both cases and controls"
    elif amounts and _are_amounts([count for _, count in present]):
        cause = "this is a quantitative trait, and cases and controls are needed"
    elif {value for value, _ in present} == {"0", "1"}:
        cause = "there is one class only: other rows have 2, so 0 means missing"
    elif len(present) == 1:
        cause = "there is one class only, and cases and controls are needed"
    else:
        cause = "it is not clear who is a case" + " (for amounts, give --trait-kind quantitative)" * amounts
    return (
        f"{cause}. The values are {seen}. Name them with --case and --control, "
        "or choose another column with --pheno and --pheno-name"
    )


def read_pheno(pheno: Source, samples: pl.DataFrame | None, pheno_name: object) -> People:
    """A phenotype table. Given the names of the traits, it reads no more columns than it must."""
    pheno, names = rereadable(pheno), as_list(pheno_name)
    # "case" may be a value.
    known = [*(set(STATUS_NAMES) - _CASE_WORDS), *SEX_NAMES, *names, *split_names(names)]
    people = read_people(pheno, samples, known, name="pheno", only_known=bool(names))
    found = {key(column) for column in people.table.columns for key in (name_key, bare_key)}
    if found.issuperset(map(name_key, split_names(names))):
        return people
    return read_people(pheno, samples, known, name="pheno")  # a range, or a message, takes every column


def status_column(
    people: People,
    name: str | None,
    samples: pl.DataFrame | None = None,
    mapped: Sequence[str] = (),
    kind: str | None = None,
) -> str:
    """The column `name`, or else the one that plainly holds the trait of `samples`.

    `mapped` are the values that --case and --control name, and `kind` is --trait-kind.
    """
    table, columns = people.table, people.value_columns
    if name is not None:
        return table.require(*people.named([str(name)])[:1] or [""])
    if not columns:
        raise InputError(f"{table.name}: it has ids but no column for a trait; are its columns separated?")
    if not table.has_header and (table.name.lower().endswith(".fam") and len(columns) >= 4):
        return columns[3]

    named = [column for column in columns if bare_key(column) in _STATUS_KEYS]
    likely = named or [column for column in columns if not _NOT_TRAITS.fullmatch(bare_key(column))]
    if len(likely) == 1:
        return likely[0]
    if samples is not None:
        own, other = people.keys(samples)
        if not len(table := table.filter(other.is_in(own.implode()))):
            raise people.no_overlap(samples)
    measured = [column for column in likely if is_measured(table, column)]
    if kind == Quantitative.kind and len(measured) == 1:
        return measured[0]
    values = {c: set(map(_value, table.frame[c].unique())) for c in likely if c not in measured}
    telling = set(map(_value, mapped)) or _STATUS_WORDS
    fitting = [c for c in values if (values[c] & telling if mapped else _usual_coding(values[c], set()))]
    # A yes or no after other columns may be a covariate, beside the trait or a status that could not be read.
    plain = len(fitting) == 1 and (fitting[0] == likely[0] or values[fitting[0]] & telling)
    if plain and kind != Quantitative.kind:
        return fitting[0]
    if likely and not fitting and likely[0] not in measured:
        return likely[0]  # reading it fails with a list of its values
    raise InputError(f"{table.name}: choose the trait among {shown(columns, 12)} with --pheno-name")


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
    cells = people.align(samples, [column]).frame[column]
    where = f"{people.table.name}, column {column.removeprefix('column_')}"
    return samples.select("FID", "IID", parse_status(cells, where, case, control, people.table.frame[column]))
