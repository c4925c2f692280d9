"""Options that say which variants are in LD."""

from dataclasses import dataclass

from snpcore.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Window(Options):
    TITLE = "linkage disequilibrium"

    window_kb: float = option(400, "the LD window", "KB", kind=float)
    min_r2: float = option(0.9, "the least r2 of a pair in LD", "R2", kind=float, flag="--r2")
