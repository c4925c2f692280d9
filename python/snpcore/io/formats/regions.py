"""A stretch of one chromosome, as users write it."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from snpcore.base.errors import InputError
from snpcore.data.genome import plain_names


@dataclass(frozen=True)
class Region:
    """Positions from `start` to `end`, both included."""

    chrom: str
    start: int
    end: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"\s*(\S+):(\d[\d,_]{0,15})(?:-(\d[\d,_]{0,15}))?\s*", str(text))
        if found:
            start, end = (int(re.sub("[,_]", "", number)) for number in (found[2], found[3] or found[2]))
            if start <= end:
                return cls(found[1], start, end)
        raise InputError(f"--region must be like 6:29000000-34000000, not {text!r}")

    def among(self, names: list[str]) -> list[str]:
        """The ways in which `names` spell this chromosome."""
        plain = plain_names([unpadded(name) for name in names])
        own = {plain_names([self.chrom])[self.chrom], plain.get(self.chrom)}
        return [name for name in names if plain[unpadded(name)] in own]

    def holds(self, variants: pl.DataFrame) -> NDArray[np.bool_]:
        names = self.among(variants["chrom"].unique().to_list())
        return (variants["chrom"].is_in(names) & variants["pos"].is_between(self.start, self.end)).to_numpy()


def unpadded(chrom: str) -> str:
    """1 for 01, and X for 0X, as Oxford's programs write them."""
    return re.sub(r"^0(?=[1-9XY]$)", "", chrom)
