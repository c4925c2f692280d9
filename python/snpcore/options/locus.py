"""Options of `locus`."""

from dataclasses import dataclass
from typing import Any

from snpcore.options import Options, option


@dataclass(frozen=True, kw_only=True)
class View(Options):
    condition: Any = option(None, "test each variant given these variants", "ID,ID", many=True)
    window_kb: float | None = option(
        None,
        "the flank on each side (default: 250, or more to hold the whole locus or on a sparse map)",
        "KB",
        kind=float,
        within=(0, 1_000_000),
    )
    sample: Any = option(None, "the .sample of BGEN files (default: the run's, or the one beside them)")
