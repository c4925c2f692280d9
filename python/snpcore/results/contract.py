"""What a result is, and the one way in which it is saved and opened."""

import glob
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from snpcore import _core
from snpcore.base.errors import InputError
from snpcore.charts.page import Page
from snpcore.io import output
from snpcore.io.output import PathLike
from snpcore.results.columns import Column, column_types, read_typed
from snpcore.results.provenance import plain_provenance
from snpcore.results.stored import Format, read_json, results_folder, write_json

# A table, a JSON object, text, another result (in a folder of its own), or None where there is nothing.
type Content = pl.DataFrame | dict[str, Any] | str | Result | None

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # Windows' devices
_LONGEST_NAME_BYTES = 100


@dataclass(frozen=True, kw_only=True)
class Kind:
    """The files of one command's results.

    Attributes:
        command: whose they are. No other command replaces them.
        format: that of `record`. Its migrations take and give a `Saved`.
        record: the JSON file with the version, the provenance and the types of the tables' columns.
        measures: the JSON file of the measures, if they do not stand in `record`.
        files: all others that a result may have. An earlier result's are removed if the new one lacks them.
        null: how the tables write a missing value.
        by_prefix: the names are endings, and the user gives their start instead of a folder.
        headless: format 1 had no record, or one that did not name its format.
    """

    command: str
    format: Format
    record: str = "metrics.json"
    measures: str | None = None
    page: str = "report.html"
    files: tuple[str, ...] = ()
    null: str = "NA"
    by_prefix: bool = False
    headless: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.page, self.record, self.measures, *self.files)))

    def locate(self, out: PathLike) -> tuple[Path, str]:
        """The folder, and the start of each file's name."""
        if not self.by_prefix:
            return Path(out).expanduser(), ""
        page = output.with_suffixes(out, *self.names)[0]
        return page.parent, page.name.removesuffix(self.page)

    def check(
        self, out: PathLike, inputs: Iterable[Any] = (), *, names: Iterable[str] = (), by: str | None = None
    ) -> None:
        """Raises now what saving `names` (default: all of this kind) would raise, before long work."""
        folder, prefix = self.locate(out)
        paths = [prefix + name for name in list(names) or self.names]
        output.check_folder(folder, paths, inputs=inputs, by=by or self.command)

    def open(self, path: PathLike) -> Saved:
        """Results of this or any earlier version, as this version would have saved them."""
        folder, prefix = self.locate(path) if self.by_prefix else (results_folder(path), "")
        record = folder / (prefix + self.record)
        content = {"format": self.format.name, "format_version": 1} if self.headless else {}
        if record.exists() or not (content and (folder / self.files[0]).exists()):
            content |= read_json(record)
        version = self.format.take_header(content, record)
        types = content.pop(
            "tables", {name: {} for name in self.files if (folder / (prefix + name)).exists()}
        )
        if not isinstance(types, dict) or not all(isinstance(columns, dict) for columns in types.values()):
            raise InputError(f"{record}: this file is damaged")
        provenance: Any
        if self.measures:
            metrics, provenance = read_json(folder / (prefix + self.measures)), content
        else:
            least = {"versions": {"snpcore": content.pop("snpcore", None)}}
            metrics, provenance = content, content.pop("provenance", least)
        saved: Saved = self.format.upgraded(
            Saved(folder, metrics, provenance, types, self.null, prefix), version, record
        )
        return saved


@dataclass(frozen=True, eq=False)
class Saved:
    """A saved result. Its tables are read when asked for."""

    folder: Path
    metrics: dict[str, Any]
    provenance: dict[str, Any]
    types: dict[str, dict[str, Column]] = field(repr=False)
    null: str = field(repr=False)
    prefix: str = ""

    def path(self, file: str) -> Path:
        return self.folder / (self.prefix + file)

    def table(self, file: str) -> pl.DataFrame:
        """A table, such as `loci.tsv`, with the types that it was saved with."""
        return read_typed(self.path(file), self.types.get(file, {}), self.null)

    def optional(self, file: str) -> pl.DataFrame | None:
        """As `table`, or None if this result never had it."""
        return self.table(file) if file in self.types else None


class Result:
    """A command's result. A subclass gives its `KIND`, its `files` and its `page`.

    It may also have `metrics` and `provenance`, both JSON objects, and `sources`, the files that it read.
    """

    KIND: ClassVar[Kind]

    @property
    def files(self) -> Mapping[str, Content]:
        """Everything but the record, the measures and the page, by file name."""
        raise NotImplementedError

    def page(self) -> Page:
        raise NotImplementedError

    def html(self) -> str:
        """The text of the page."""
        return self.page().html()

    def _repr_html_(self) -> str:
        return self.page().notebook()

    @property
    def input_paths(self) -> Iterable[Any]:
        """The files that it was made from, which saving never replaces."""
        return getattr(self, "sources", ())

    def _as_written(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table with its numbers as the file shows them."""
        return table

    @classmethod
    def open(cls, path: PathLike) -> Saved:
        """The tables, measures and provenance that `save` wrote, in this or any earlier release."""
        return cls.KIND.open(path)

    def save(self, folder: PathLike, *, inputs: Iterable[Any] = ()) -> None:
        """Writes everything or nothing. Neither `inputs` nor another command's files are replaced."""
        with self.staged(folder, inputs):
            pass

    @contextmanager
    def staged(self, out: PathLike, inputs: Iterable[Any] = (), by: str | None = None) -> Iterator[Path]:
        """`save`, as command `by`. Files that the block adds to its folder arrive with the rest."""
        folder, prefix = self.KIND.locate(out)
        stale = [glob.escape(prefix + name) for name in self._names()]
        protected = [*inputs, *self.input_paths]
        with output.folder(folder, inputs=protected, stale=stale, by=by or self.KIND.command) as new:
            self.write(new, prefix)
            yield new

    def _names(self) -> Iterator[str]:
        yield from self.KIND.names
        for name, content in self.files.items():
            yield from (
                (f"{name}/{part}" for part in content._names()) if isinstance(content, Result) else [name]
            )

    def write(self, folder: Path, prefix: str = "") -> None:
        """Writes every file into a folder that `snpcore.io.output` gave."""
        kind, files = self.KIND, self.files
        metrics = getattr(self, "metrics", {})
        provenance = getattr(self, "provenance", None) or plain_provenance(self.input_paths)
        types = {name: column_types(one) for name, one in files.items() if isinstance(one, pl.DataFrame)}
        record = (
            provenance
            if kind.measures
            else {"snpcore": _core.__version__, **metrics, "provenance": provenance}
        )
        own: dict[str, Content] = {kind.record: {**kind.format.header, **record, "tables": types}}
        own |= {kind.page: self.html()} | ({kind.measures: metrics} if kind.measures else {})
        for name, content in {**files, **own}.items():
            shown = self._as_written(content) if isinstance(content, pl.DataFrame) else content
            write_file(shown, folder / (prefix + name), kind.null)


def write_file(content: Content, path: Path, null: str) -> None:
    match content:
        case pl.DataFrame():
            output.write_table(content, path, null=null)
        case dict():
            write_json(content, path)
        case str():
            path.write_text(content, encoding="utf-8")
        case Result():
            path.mkdir()
            content.write(path)


def folder_names(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """A folder name for each of `names` that is safe on any system, and its own in any letter case."""
    used, found = {name.casefold() for name in taken}, {}
    # Names that need no change choose first, so that they keep theirs.
    for name in sorted(listed := list(names), key=lambda name: _plain(name) != name):
        option, number = _plain(name), 1
        while option.casefold() in used:
            option = f"{_plain(name)}_{(number := number + 1)}"
        used.add(option.casefold())
        found[name] = option
    return {name: found[name] for name in listed}


def _plain(name: str) -> str:
    text = re.sub(r"[^\w.+-]+", "_", unicodedata.normalize("NFC", name))
    text = text.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").lstrip(".+-").rstrip(".") or "_"
    return f"_{text}" if _RESERVED.fullmatch(text) else text
