"""What the results of `annotate` and `enrich` share: saving their files, and showing in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from snpcore.biology.lines import PathLike
from snpcore.io import output

if TYPE_CHECKING:
    from snpcore.charts import Page


def write_files(files: Mapping[str, pl.DataFrame | str], folder: Path) -> None:
    for name, content in files.items():
        if isinstance(content, str):
            (folder / name).write_text(content, encoding="utf-8")
        else:
            output.write_table(content, folder / name)


class Result(ABC):
    """`NAMES` are all the files that a result of this kind may write, its page first."""

    NAMES: ClassVar[tuple[str, ...]]

    @property
    @abstractmethod
    def files(self) -> dict[str, pl.DataFrame | str]:
        """The tables and texts to write, by file name."""

    @abstractmethod
    def page(self) -> Page: ...

    def save(self, out: PathLike, *, inputs: Iterable[Any] = ()) -> None:
        """Write the tables and a page into the folder `out`, all or nothing."""
        with output.folder(out, inputs=inputs, stale=self.NAMES) as folder:
            write_files({**self.files, self.NAMES[0]: self.page().html()}, folder)

    def _repr_html_(self) -> str:
        return self.page().notebook()
