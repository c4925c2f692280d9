"""What the results of `annotate` and `enrich` share: they may join the folder of the run that they are of."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from snpcore.biology.text_files import PathLike, is_path
from snpcore.io import output
from snpcore.results import Result


class BiologyResult(Result):
    @classmethod
    def check(cls, out: PathLike, source: Any, inputs: Iterable[Any]) -> None:
        """Raises now what `save` would raise."""
        cls.KIND.check(out, inputs, by=cls._owners(out, source))

    def save(self, out: PathLike, *, inputs: Iterable[Any] = (), source: Any = None) -> None:
        """Writes the tables and a page into the folder `out`, all or nothing.

        If `source` is the run in that folder, they become part of it: they replace its earlier biology, and
        go when it is run again.
        """
        with self.staged(out, inputs, self._owners(out, source)):
            pass

    @classmethod
    def _owners(cls, out: PathLike, source: Any) -> str:
        loci = Path(out).expanduser().resolve() / "loci.tsv"
        joins = is_path(source) and Path(source).expanduser().resolve() in (loci, loci.parent)
        return " ".join([*(output.owners(loci) if joins else ()), cls.KIND.command])
