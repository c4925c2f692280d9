"""Who is analysed, why the others are not, and who must share a fold."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from snpcore import _core
from snpcore.base.errors import InputError
from snpcore.jobs.fusion.gallery import without_eye
from snpcore.jobs.fusion.protocol import LEAST_PER_HALF
from snpcore.structure import relatives

log = logging.getLogger("snpcore")

USED = "used"


class Roster:
    """Everyone in `samples` (`FID IID status`), of whom fewer are `used` as each source is matched."""

    def __init__(self, samples: pl.DataFrame) -> None:
        self.samples = samples.select("FID", "IID", "status")
        self.fate = np.full(samples.height, USED, object)
        self.relatives = relatives.Pairs(*np.zeros((4, 0), np.uint32))
        self._links: list[tuple[int, int]] = []
        self.drop(samples["status"].is_null(), "no status")

    @property
    def used(self) -> NDArray[np.bool_]:
        return self.fate == USED

    @property
    def is_case(self) -> NDArray[np.bool_]:
        """The status of those used."""
        return self.samples["status"].filter(self.used).to_numpy() == 1

    def drop(self, unfit: ArrayLike, reason: str) -> None:
        """Leave out those of the used whom the mask marks. Too few cases or controls left is an error."""
        self.fate[np.flatnonzero(self.used)[np.asarray(unfit, bool)]] = reason
        cases, controls = self.is_case.sum(), (~self.is_case).sum()
        if min(cases, controls) < 2 * LEAST_PER_HALF:
            raise InputError(
                f"{cases:,} cases and {controls:,} controls are left{self._losses()}, and validation needs "
                f"{2 * LEAST_PER_HALF} of each"
            )

    def link(self, groups: Iterable[Sequence[int]]) -> None:
        """Keep each group, given as rows of `samples`, in one fold."""
        self._links += [(group[0], member) for group in groups for member in group[1:]]

    def families(self) -> NDArray[np.uint32]:
        """A number for each of the used, shared by relatives, by linked people and by the eyes of a person.

        Eyes have rows of their own where the ids are such as `13_left` and `13_right`.
        """
        size, fid = self.samples.height, self.samples["FID"]
        # Person 1 of one family is not person 1 of another.
        names = [without_eye(name) for name in self.samples["IID"]]
        owners = pl.Series(names) + " " + fid if self.samples["IID"].is_duplicated().any() else names
        pairs = [np.array(self._links, int).reshape(-1, 2)]
        for labels in (relatives.families(fid, self.relatives), np.asarray(owners)):
            _, first, group = np.unique(labels, return_index=True, return_inverse=True)
            pairs.append(np.column_stack([np.arange(size), first[group]]))
        return _core.components(size, *np.vstack(pairs).T.astype(np.uint32, order="C"))[self.used]

    def report(self) -> None:
        log.info(
            f"analysing {self.is_case.sum():,} cases and {(~self.is_case).sum():,} controls{self._losses()}"
        )

    def table(self, **columns: NDArray) -> pl.DataFrame:
        """`FID IID status fate`, and `columns`, which hold a value for each of the used."""
        row = pl.Series(np.cumsum(self.used) - 1).set(pl.Series(~self.used), None)
        spread = {name: pl.Series(values).gather(row) for name, values in columns.items()}
        return self.samples.with_columns(fate=pl.Series(self.fate.tolist()), **spread)

    def _losses(self) -> str:
        reasons, counts = np.unique(self.fate[~self.used], return_counts=True)
        losses = ", ".join(f"{count:,} with {reason}" for reason, count in zip(reasons, counts, strict=True))
        return f" (left out: {losses})" if losses else ""
