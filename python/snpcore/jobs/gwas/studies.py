"""The result of a run on several traits: a folder for each, and an index of them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import polars as pl

from snpcore.charts import Page
from snpcore.io.output import PathLike
from snpcore.jobs.gwas.comparison import traits_page
from snpcore.jobs.gwas.study import INDEX_FILES, Study
from snpcore.results import Content, Format, Kind, Result, folder_names

_MEASURES = pl.Schema({"kind": pl.String, "n": pl.Int64, "h2": pl.Float64, "n_loci": pl.Int64})


class Studies(Result, Mapping[str, Study]):
    """A `Study` for each trait, by its name. `failures` says why each other trait has none."""

    KIND = Kind(command="run", format=Format("snpcore-traits"), record=INDEX_FILES[0], files=Study.KIND.names)

    def __init__(self, studies: Mapping[str, Study], failures: Mapping[str, str] | None = None) -> None:
        self._studies, self.failures = dict(studies), dict(failures or {})

    def __getitem__(self, trait: str) -> Study:
        return self._studies[trait]

    def __iter__(self) -> Iterator[str]:
        return iter(self._studies)

    def __len__(self) -> int:
        return len(self._studies)

    def __repr__(self) -> str:
        failed = {trait: f"Not analysed: {why}" for trait, why in self.failures.items()}
        return "\n\n".join(f"{trait}\n{told}" for trait, told in (self._studies | failed).items())

    @property
    def metrics(self) -> dict[str, Any]:
        return {"failures": self.failures}

    @classmethod
    def folders(cls, traits: Iterable[str]) -> dict[str, str]:
        """Each trait's folder: its name, wherever that is safe."""
        return folder_names(traits, taken=cls.KIND.names)

    @classmethod
    def check(cls, out: PathLike, traits: Iterable[str], inputs: list[Any], *, biology: bool) -> None:
        """Raises now what `save` would raise."""
        inner = [
            f"{folder}/{name}" for folder in cls.folders(traits).values() for name in Study.names(biology)
        ]
        cls.KIND.check(out, inputs, names=[cls.KIND.page, *INDEX_FILES, *inner])

    @property
    def table(self) -> pl.DataFrame:
        """`trait kind n h2 n_loci folder`."""
        measures = pl.DataFrame([study.metrics for study in self.values()], _MEASURES)
        folders = pl.Series("folder", list(self.folders(self).values()))
        return pl.DataFrame([pl.Series("trait", list(self)), *measures, folders])

    @property
    def input_paths(self) -> list[str]:
        return [path for study in self.values() for path in study.input_paths]

    @property
    def files(self) -> dict[str, Content]:
        studies = {folder: self[trait] for trait, folder in self.folders(self).items()}
        return {INDEX_FILES[1]: self.table, **studies}

    def page(self) -> Page:
        return traits_page(self, self.folders(self), self.failures)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """The studies in the folder of a run on several traits."""
        saved = cls.open(folder)
        rows = saved.table(INDEX_FILES[1]).select("trait", "folder").iter_rows()
        studies = {trait: Study.load(saved.folder / name) for trait, name in rows}
        return cls(studies, saved.metrics.get("failures"))
