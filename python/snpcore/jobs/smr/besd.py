"""Reads the SMR program's binary eQTL files: .besd, with its variants in .esi and its probes in .epi."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from snpcore.base.errors import InputError
from snpcore.biology.variants import chromosomes
from snpcore.io.tables import Table, read_table
from snpcore.jobs.smr.qtl import Effects, Qtl

SUFFIXES = (".besd", ".esi", ".epi")

# The first word of a file gives whether it is sparse, and the bytes of its header.
_LAYOUTS = {5: (False, 64), 3: (True, 64), 0: (False, 4), 0x40400000: (True, 4)}
_RETIRED = (0x40000000, 0x3F800000)
_MISSING = -9


def besd_prefix(source: object) -> str | None:
    """The prefix of the three files, if `source` is that prefix or one of them."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = os.path.expanduser(source)
    stem, suffix = os.path.splitext(path)
    if any(os.path.exists(path + ending) for ending in SUFFIXES):
        return path
    return stem if suffix in SUFFIXES else None


def read_besd(prefix: str) -> Qtl:
    """The study in `prefix`.besd, whose effects stay on disk until a probe is asked for."""
    besd, esi, epi = (Path(prefix + suffix) for suffix in SUFFIXES)
    if not besd.is_file():
        raise InputError(f"{besd}: no such file; a BESD study is three files, .besd, .esi and .epi")
    variants, probes = _variants(esi), _probes(epi)
    size = besd.stat().st_size
    with open(besd, "rb") as file:
        header = np.frombuffer(file.read(16).ljust(16, b"\xff"), "<i4").tolist()
        if header[0] in _RETIRED:
            raise InputError(f"{besd}: this is an early BESD layout; rewrite it with `smr --make-besd`")
        if header[0] not in _LAYOUTS:
            raise InputError(f"{besd}: this is not a BESD file")
        sparse, start = _LAYOUTS[header[0]]
        if start == 64 and header[2:] != [variants.height, probes.height]:
            raise InputError(
                f"{besd}: it holds {header[2]:,} variants and {header[3]:,} probes, but {esi.name} lists "
                f"{variants.height:,} and {epi.name} {probes.height:,}; "
                "use the three files that were made together"
            )
        if sparse:
            body = start + 8 * (2 * probes.height + 2)
            _require(besd, size >= body)
            total, *_ = words = _read(file, start, 2 * probes.height + 2, "<i8")
            offsets, counts = words[1:], np.diff(words[1:])
            _require(besd, size == body + 8 * int(total) and offsets[0] == 0 and offsets[-1] == total)
            _require(besd, (counts >= 0).all() and (counts[::2] == counts[1::2]).all())
            effects = partial(_sparse_effects, besd, body, offsets.tolist(), variants.height)
        else:
            _require(besd, size == start + 8 * variants.height * probes.height)
            effects = partial(_dense_effects, besd, start, variants.height)
    return Qtl(prefix, variants, probes, effects, (besd, esi, epi))


def _require(besd: Path, sound: object) -> None:
    if not sound:
        raise InputError(f"{besd}: it is cut off or damaged, or does not belong with its .esi and .epi files")


def _read(file: BinaryIO, offset: int, count: int, dtype: str) -> NDArray:
    values = np.empty(count, dtype)
    file.seek(offset)
    _require(Path(file.name), file.readinto(values.data) == values.nbytes)  # type: ignore[attr-defined]
    return values


def _sparse_effects(
    path: Path, body: int, offsets: list[int], n_variants: int, probes: Iterable[int]
) -> Iterator[Effects]:
    values = body + 4 * offsets[-1]
    with open(path, "rb") as file:
        for probe in probes:
            first, n = offsets[2 * probe], offsets[2 * probe + 1] - offsets[2 * probe]
            variant = _read(file, body + 4 * first, n, "<u4")
            _require(path, n == 0 or variant.max() < n_variants)
            both = _read(file, values + 4 * first, 2 * n, "<f4")
            yield Effects(variant, both[:n], both[n:])


def _dense_effects(path: Path, body: int, n: int, probes: Iterable[int]) -> Iterator[Effects]:
    with open(path, "rb") as file:
        for probe in probes:
            beta, se = _read(file, body + 8 * n * int(probe), 2 * n, "<f4").reshape(2, n)
            variant = np.flatnonzero(se != _MISSING)
            yield Effects(variant, beta[variant], se[variant])


def _index(path: Path, least: int, layout: str) -> tuple[Table, list[str]]:
    table = read_table(path, header=False, ragged=True)
    if len(table.columns) < least:
        raise InputError(f"{path}: it has {len(table.columns)} columns, and needs these: {layout}")
    last = table.columns[least - 1]
    table.check(table.frame[last].is_null(), last, f"leaves the row short of these columns: {layout}")
    return table, table.columns


def _variants(path: Path) -> pl.DataFrame:
    table, (chrom, variant_id, _, pos, a1, a2, *rest) = _index(path, 6, "chr SNP cM bp A1 A2 [freq]")
    frame = table.frame.select(
        chrom=chromosomes(table, chrom),
        pos=table.integers(pos),
        variant_id=variant_id,
        a1=pl.col(a1).str.to_uppercase(),
        a2=pl.col(a2).str.to_uppercase(),
        frequency=table.numbers(rest[0]) if rest else pl.lit(None, pl.Float64),
    )
    return frame.with_columns(pl.when(pl.col("frequency") != _MISSING).then("frequency"))


def _probes(path: Path) -> pl.DataFrame:
    table, (chrom, probe_id, _, pos, *rest) = _index(path, 4, "chr probe cM bp gene strand")
    gene = table.text(rest[0]) if rest else pl.lit(None, pl.String)
    return table.frame.select(
        probe_id=probe_id, chrom=chromosomes(table, chrom), pos=table.integers(pos), gene=gene
    )
