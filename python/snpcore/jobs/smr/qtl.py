"""An eQTL study, whichever files it came from."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray


class Effects(NamedTuple):
    """One probe's variants, as rows of `Qtl.variants`, and their effects per copy of `a1`."""

    variant: NDArray[np.integer]
    beta: NDArray[np.float32]
    se: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Qtl:
    """The effects of variants on probes: genes, transcripts or any other molecular trait.

    Attributes:
        variants: `chrom pos variant_id a1 a2 frequency`.
        probes: `probe_id chrom pos gene`.
        effects: gives the effects on some rows of `probes`, one probe at a time.
        standardised: effects are per standard deviation of the genotype, since only z-scores were given.
    """

    name: str
    variants: pl.DataFrame
    probes: pl.DataFrame
    effects: Callable[[Iterable[int]], Iterator[Effects]]
    sources: tuple[Path, ...] = ()
    standardised: bool = False
