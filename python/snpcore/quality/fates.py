"""What can become of a variant or a sample."""

from enum import IntEnum

import numpy as np
import polars as pl

from snpcore.base.arrays import Array


class VariantFate(IntEnum):
    kept = 0
    missing = 1
    hardy_weinberg = 2
    frequency = 3
    duplicate = 4
    proxy = 5
    missing_by_status = 6
    info = 7
    sex_unknown = 8


class SampleFate(IntEnum):
    kept = 0
    no_status = 1
    missing = 2
    sex_mismatch = 3
    heterozygosity = 4
    duplicate = 5
    relative = 6
    status_conflict = 7


def fate_column(codes: Array, kind: type[IntEnum]) -> pl.Series:
    names = [fate.name for fate in kind]
    return pl.Series("fate", names, pl.Enum(names)).gather(codes)


def describe(codes: Array, kind: type[IntEnum], noun: str) -> str:
    """Such as "Kept 98 of 100 samples (2 duplicate)"."""
    counts = np.bincount(codes, minlength=len(kind))
    dropped = ", ".join(
        f"{counts[fate]:,} {fate.name.replace('_', ' ')}" for fate in kind if fate and counts[fate]
    )
    return f"Kept {counts[0]:,} of {len(codes):,} {noun}" + (f" (dropped: {dropped})" if dropped else "")
