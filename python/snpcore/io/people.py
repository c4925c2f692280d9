"""Tables with a row for each person, and how their rows are matched to samples: by id, never by place."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import polars as pl

from snpcore.base.errors import InputError
from snpcore.io.tables import Source, Table, bare_key, name_key, read_table, rereadable, shown

log = logging.getLogger("snpcore")

FAMILY_NAMES = ("FID", "family id", "fam id", "family")
_PERSON_WORDS = ("sample", "individual", "subject", "participant", "patient", "person", "user", "ind")
ID_NAMES = ("IID", *(f"{word} id" for word in _PERSON_WORDS), "id", "eid", "sample name", *_PERSON_WORDS)

FILE_ENDING = r"(?i)(\.(txt|csv|tsv|zip|gz))+$"


@dataclass(frozen=True)
class People:
    """A table, and which of its columns hold each row's id and, if it has one, family id.

    `groups` are the columns that the table itself declares to be groups.
    """

    table: Table
    id_column: str
    family_column: str | None
    groups: tuple[str, ...] = ()

    @property
    def value_columns(self) -> list[str]:
        """The columns other than ids. One with no name under a header is the row index of R or pandas."""
        index = self.table.unnamed if self.table.has_header else ()
        return [
            name for name in self.table.columns if name not in (self.id_column, self.family_column, *index)
        ]

    def named(self, names: Sequence[str]) -> list[str]:
        """The columns that `names` ask for, each a name, names between commas, or a range such as PC1-PC10.

        A name may leave out a column's units. One that fits no column is returned as it is.
        """
        columns, chosen = self.table.columns, []

        def exact(name: str) -> str | None:
            if found := self.table.find(name):
                return found
            bare = [column for column in columns if bare_key(column) == name_key(name)]
            return bare[0] if len(bare) == 1 else None

        parts = (part.strip() for text in names for part in ([text] if exact(text) else split_names([text])))
        for name in filter(None, parts):
            ranges = ((exact(name[:at]), exact(name[at + 1 :])) for at, c in enumerate(name) if c == "-")
            ends = None if exact(name) else next(filter(all, ranges), None)
            if ends:
                first, last = sorted(columns.index(str(end)) for end in ends)
                chosen += [
                    c for c in columns[first : last + 1] if c not in (self.id_column, self.family_column)
                ]
            else:
                chosen.append(exact(name) or name)
        return list(dict.fromkeys(chosen))

    def ids(self) -> pl.DataFrame:
        """`FID IID` of each row. FID is "0" where the table has none."""
        family = pl.col(self.family_column).fill_null("0") if self.family_column else pl.lit("0")
        return self.table.frame.select(FID=family, IID=pl.col(self.id_column))

    def samples(self) -> pl.DataFrame:
        """`FID IID` of each person, once, in the table's order."""
        return self.ids().unique(maintain_order=True)

    def keys(self, samples: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        """A key for each of `samples` and for each row. The two are equal where they are one person."""
        ours, theirs = _plain_ids(samples), _plain_ids(self.ids())
        pairs = ours["FID"] + " " + ours["IID"], theirs["FID"] + " " + theirs["IID"]
        # With families on both sides, person 1 of one family is not person 1 of another.
        by_family = all(map(has_families, (ours, theirs))) or any(
            has_families(ids) and ids["IID"].is_duplicated().any() for ids in (ours, theirs)
        )
        options = chain([pairs] * by_family, _spellings(ours, theirs))
        own, other = next((keys for keys in options if keys[0].is_in(keys[1].implode()).any()), pairs)
        # Two samples may share a key only if their own ids differ, as an openSNP user's files do.
        clash = pl.DataFrame({"key": own, "id": ours["IID"]}).is_duplicated() & own.is_in(other.implode())
        if clash.any():
            fix = (
                "give them distinct ids"
                if self.family_column
                else "add an FID column, or give them distinct ids"
            )
            repeated = shown(samples["IID"].filter(clash).unique(maintain_order=True))
            raise InputError(f"{self.table.name}: several samples have the id {repeated}; {fix}")
        return own, other

    def align(self, samples: pl.DataFrame, columns: Sequence[str] | None = None) -> Table:
        """The table with one row for each of `samples` (`FID IID`), in their order, empty for those it lacks.

        `.lines` is null in the empty rows. Rows that repeat a person must agree in `columns` (default: all).
        The unmatched on both sides are counted in the log, and no overlap is an error.
        """
        own, other = self.keys(samples)
        wanted = other.is_in(own.implode())
        if not wanted.any():
            raise self.no_overlap(samples)
        self._check_repeats(other, wanted, self.value_columns if columns is None else columns)
        first = other.to_frame("key").with_row_index("row").unique("key", keep="first")
        rows = own.to_frame("key").join(first, on="key", how="left", maintain_order="left")["row"]
        if absent := rows.null_count():
            examples = shown(samples["IID"].filter(rows.is_null()), 3)
            log.warning(f"{self.table.name}: no row for {absent:,} of {len(rows):,} samples ({examples})")
        if extra := (~wanted).sum():
            examples = shown(self.ids()["IID"].filter(~wanted), 3)
            log.info(f"{self.table.name}: {extra:,} of {len(wanted):,} rows match no sample ({examples})")
        frame = self.table.frame.select(pl.all().gather(rows))
        return replace(self.table, frame=frame, lines=self.table.lines.gather(rows))

    def no_overlap(self, samples: pl.DataFrame) -> InputError:
        return InputError(
            f"{self.table.name}: none of its ids ({shown(self.ids()['IID'], 3)}) is among the samples "
            f"({shown(samples['IID'], 3)}); it needs a column IID with the same ids"
        )

    def _check_repeats(self, keys: pl.Series, wanted: pl.Series, columns: Sequence[str]) -> None:
        if not columns or not (keys.is_duplicated() & wanted).any():
            return
        distinct = self.table.frame.select(pl.struct(keys.alias("\0key"), *columns).is_first_distinct())
        conflict = wanted & distinct.to_series() & ~keys.is_first_distinct()
        if conflict.any():
            row = conflict.arg_true()[0]
            earlier = self.table.lines[(keys == keys[row]).arg_true()[0]]
            person = shown([self.table.frame[self.id_column][row]])
            raise self.table.error(
                row, f"{person} is also on line {earlier}, with other values; keep one row"
            )


def _plain_ids(ids: pl.DataFrame) -> pl.DataFrame:
    """Ids with `_` for white space, as a .fam must have them, and accents in one Unicode form."""
    family = pl.col("FID") if "FID" in ids else pl.lit("0")
    both = ids.select(FID=family.cast(pl.String).fill_null("0"), IID=pl.col("IID").cast(pl.String))
    if not any(column.str.contains("[^!-~]").any() for column in both):
        return both
    return both.select(pl.all().str.replace_all(r"\s+", "_").str.normalize("NFC"))


def has_families(ids: pl.DataFrame) -> bool:
    """Whether FID says anything: it is neither one value for all nor a copy of IID."""
    return ids["FID"].n_unique() > 1 and not (ids["FID"] == ids["IID"]).all()


def _spellings(ours: pl.DataFrame, theirs: pl.DataFrame) -> Iterator[tuple[pl.Series, pl.Series]]:
    """The ways in which two files may spell one person, the plainest first."""
    yield ours["IID"], theirs["IID"]
    yield ours["IID"], theirs["FID"] + "_" + theirs["IID"]  # as PLINK names the samples of a VCF
    yield ours["FID"] + "_" + ours["IID"], theirs["IID"]
    yield ours["IID"], theirs["IID"].str.replace(FILE_ENDING, "")  # consumer files, listed by name
    yield ours["IID"].str.replace(r"^user(\d+)_file\d+.*", "$1"), theirs["IID"]  # openSNP's file names


def read_people(
    source: Source,
    samples: pl.DataFrame | None = None,
    known: Iterable[str] = (),
    *,
    name: str = "table",
    ids_only: bool = False,
    only_known: bool = False,
) -> People:
    """Reads a table of people, and finds its id columns by name or else by their overlap with `samples`.

    `known` are other column names that it may have. Rows without an id, such as a row of units, are dropped.
    `ids_only` says that it is a list of people, which may have no other column. `only_known` allows other
    columns to be skipped, of which a biobank's table has thousands.
    """
    source, names = rereadable(source), [*ID_NAMES, *FAMILY_NAMES, "ID_1", "ID_2", *known]
    table = (
        source if isinstance(source, Table) else read_table(source, names, only_known=only_known, name=name)
    )
    if (
        only_known
        and not isinstance(source, Table)
        and not (table.find(*ID_NAMES) and len(table.columns) > 1)
    ):
        table = read_table(source, names, name=name)
    guessed = table.has_header and not table.find(*ID_NAMES) and isinstance(source, str | os.PathLike)
    if guessed and samples is not None and samples["IID"].is_in(table.columns).any():
        table = read_table(source, header=False)  # what looked like a header is a person
    if not len(table) or not table.columns:
        raise InputError(f"{table.name}: it has no rows")
    if table.columns[0] == "ID_1" and set(table.frame.row(0)) <= set("0DCPB"):
        return _oxford_people(table)
    person, family = _id_columns(table, samples, ids_only)
    return People(table.filter(pl.col(person).is_not_null()), person, family)


def _oxford_people(table: Table) -> People:
    """An Oxford .sample file, whose first row gives each column's type: D for groups, 0 for ids."""
    types = table.frame.row(0, named=True)
    rows = replace(table, frame=table.frame.drop("missing", strict=False)[1:], lines=table.lines[1:])
    groups = tuple(column for column, kind in types.items() if kind == "D")
    return People(rows, "ID_2", "ID_1", groups) if "ID_2" in types else People(rows, "ID_1", None, groups)


def _id_columns(table: Table, samples: pl.DataFrame | None, ids_only: bool) -> tuple[str, str | None]:
    def overlap(column: str) -> int:
        cells = table.frame[column].drop_nulls().unique()
        return (
            len(cells)
            if samples is None
            else int(cells.is_in(samples["IID"].cast(pl.String).implode()).sum())
        )

    if table.has_header:
        family = table.find(*FAMILY_NAMES)
        if person := table.find("IID"):
            return person, family
        named = [column for alias in ID_NAMES if (column := table.find(alias))]
        # A column with no name may merely count the rows, so it loses a tie.
        others = sorted(table.columns, key=lambda column: column in table.unnamed or column == family)
        person = (named or table.columns)[0] if samples is None else max(named or others, key=overlap)
        return person, None if family == person else family

    first, *rest = table.columns
    if len(rest) < (1 if ids_only else 2):
        return first, None
    cells = table.frame
    if samples is None:
        paired = (cells[first] == cells[rest[0]]).all() or cells[first].n_unique() < 0.9 * len(table)
    else:
        joined = (cells[first] + "_" + cells[rest[0]]).is_in(samples["IID"].implode()).any()
        paired = joined or overlap(rest[0]) >= overlap(first)
    return (rest[0], first) if paired else (first, None)


def split_names(names: Iterable[str]) -> list[str]:
    """Names between commas. A comma in brackets is part of a name."""
    return [part.strip() for text in names for part in re.split(r",(?![^(]*\))", text) if part.strip()]


def as_list(values: object) -> list[str]:
    """An option that takes one value or several, as a list of text."""
    if values is None:
        return []
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [str(value) for value in (values if several else [values])]  # type: ignore[attr-defined]
