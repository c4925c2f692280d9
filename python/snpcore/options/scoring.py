"""The options of `predict` and `export`."""

from dataclasses import dataclass
from typing import Any

from snpcore.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Matching(Options):
    TITLE = "matching variants"

    chain: Any = option(None, "a chain file between the cohort's build and the model's")
    other_build: bool = option(False, "match by id alone where positions disagree", kind=bool)
    min_weight: float = option(
        0.75,
        "the least share of the model's weight that a person must have calls for",
        "X",
        kind=float,
        within=(0, 1),
    )


@dataclass(frozen=True, kw_only=True)
class Risk(Options):
    prevalence: float | None = option(
        None, "the share of cases to expect (default: as in training)", "P", kind=float
    )


@dataclass(frozen=True, kw_only=True)
class FusedInputs(Options):
    TITLE = "for a model of fuse"

    clinical: Any = option(None, "the clinical table")
    images: Any = option(None, "the photographs", "DIR")
    image_table: Any = option(None, "a table of IID and file, if the names are not ids")
    skip_unreadable: bool = option(False, "go on without unreadable photographs", kind=bool)


@dataclass(frozen=True, kw_only=True)
class Sharing(Options):
    build: str | None = option(None, "the genome build, such as GRCh38 (default: as the variants show)", "B")
    full_weights: bool = option(
        False, "export the whole model, which can reveal its participants' traits", kind=bool
    )
