"""Options that say how work runs, and the seed."""

from dataclasses import dataclass
from typing import Any

from snpcore.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Threads(Options):
    threads: int | None = option(None, "threads (default: all cores)", "N", kind=int)


@dataclass(frozen=True, kw_only=True)
class Seed(Options):
    seed: int = option(1, "the seed of every random choice", "N", kind=int)


@dataclass(frozen=True, kw_only=True)
class Scale(Options):
    TITLE = "large cohorts"

    memory: str | int | None = option(None, "the memory budget, such as 4G (default: all there is)", "SIZE")
    scheduler: Any = option(None, "a Dask scheduler whose workers see the genotypes", "ADDRESS")
