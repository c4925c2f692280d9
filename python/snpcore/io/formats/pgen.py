"""PLINK 2 files. pgenlib, from PLINK's makers, decodes the .pgen; the .pvar and .psam are tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from os import fsencode
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.io.formats import plink
from snpcore.io.formats.dosages import HardCaller
from snpcore.io.formats.scratch import scratch_folder
from snpcore.io.formats.vcf import report_split
from snpcore.io.people import People
from snpcore.io.phenotypes import status_column
from snpcore.io.tables import read_table

_PVAR = {"chrom": "CHROM", "variant_id": "ID", "a1": "ALT", "a2": "REF"}
_PSAM = {"FID": "FID", "IID": "IID", "father": "PAT", "mother": "MAT", "sex": "SEX"}


def read_pgen(paths: Sequence[Path], threshold: float, pheno_name: str | None) -> Cohort:
    """A1 is ALT, a multiallelic site is split, and dosages become hard calls."""
    pgen, pvar, psam = paths
    try:
        import pgenlib
    except ImportError:
        raise InputError(f"{pgen}: reading .pgen needs one more package: pip install pgenlib") from None
    sites, (samples, problem) = _read_pvar(pvar), _read_psam(psam, pheno_name)
    n_alts = sites["a1"].str.count_matches(",", literal=True).to_numpy() + 1
    has_dosages = _check_header(pgen, samples.height, sites.height)
    offsets = np.concatenate([[0], np.cumsum(n_alts + 1)]).astype(np.uintp) if n_alts.max() > 1 else None
    caller = HardCaller(threshold)
    with _decoding(pgen, "header"):
        reader = pgenlib.PgenReader(fsencode(pgen), samples.height, sites.height, None, offsets)
    with reader:
        genotypes = plink.spilled(
            _blocks(pgen, reader, n_alts, caller if has_dosages else None), samples.height
        )
    report_split(pgen, int((n_alts > 1).sum()))
    caller.report(pgen)
    variants = sites.with_columns(pl.col("a1").str.split(",")).explode("a1") if offsets is not None else sites
    return Cohort(genotypes, variants, samples, status_problem=problem)


def _check_header(pgen: Path, n_samples: int, n_variants: int) -> bool:
    """Checks the file's shape against its companions, and says whether it may hold dosages."""
    with open(pgen, "rb") as file:
        header = file.read(12)
    if not header.startswith(b"\x6c\x1b") or len(header) < 3:
        raise InputError(f"{pgen}: not a .pgen file: it does not start with bytes 6c 1b")
    mode = header[2]
    if mode == 1:  # a .bed under another name
        return False
    if len(header) < 12:
        raise InputError(f"{pgen}, header: the file is cut off; copy it again")
    variants, samples = (int.from_bytes(header[at : at + 4], "little") for at in (3, 7))
    if (samples, variants) != (n_samples, n_variants):
        raise InputError(
            f"{pgen}: it has {samples:,} samples and {variants:,} variants, but the .psam has "
            f"{n_samples:,} and the .pvar {n_variants:,}; one is cut off, or the three do not belong together"
        )
    # Dosages need a fixed-width mode of their own, or record types of eight bits.
    return mode in (3, 4) or (mode >= 0x10 and 4 <= header[11] & 15 <= 7)


@contextmanager
def _decoding(pgen: Path, place: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as cause:
        detail = " ".join(str(cause).split())
        raise InputError(
            f"{pgen}, {place}: the file is cut off or damaged ({detail}); copy it again"
        ) from None


def _blocks(
    pgen: Path, reader: Any, n_alts: NDArray[Any], caller: HardCaller | None
) -> Iterator[NDArray[np.int8]]:
    """Samples × variants, for each run of biallelic sites and for each multiallelic one."""
    n_samples, multi = reader.get_raw_sample_ct(), np.flatnonzero(n_alts > 1)
    steps = np.arange(0, len(n_alts), plink.BLOCK_CALLS // n_samples + 1)
    edges = np.unique(np.concatenate([steps, multi, multi + 1, [len(n_alts)]])).tolist()
    for start, stop in pairwise(edges):
        with _decoding(pgen, f"variants {start + 1:,} to {stop:,}"):
            if n_alts[start] > 1:
                reader.read_alleles(start, alleles := np.empty(2 * n_samples, np.int32))
                pairs = alleles.reshape(-1, 2)
                copies = (pairs == np.arange(1, n_alts[start] + 1)[:, None, None]).sum(axis=2, dtype=np.int8)
                calls = np.where(pairs[:, 0] < 0, np.int8(-1), copies)
            elif caller is None:
                reader.read_range(start, stop, calls := np.empty((stop - start, n_samples), np.int8))
            else:
                reader.read_dosages_range(
                    start, stop, dosages := np.empty((stop - start, n_samples), np.float32)
                )
                calls = caller(dosages)
        yield calls.T


def _read_pvar(path: Path) -> pl.DataFrame:
    if path.suffix.lower() == ".bim":
        return plink.read_bim(path)
    known = [*_PVAR.values(), "POS", "CM"]
    if path.suffix.lower() == ".zst":
        with scratch_folder() as scratch:
            try:
                lines = pl.scan_lines(path, glob=False)
                lines.sink_csv(scratch / "pvar", include_header=False, quote_style="never")
                table = replace(read_table(scratch / "pvar", known, only_known=True), name=str(path))
            except (pl.exceptions.PolarsError, OSError) as cause:
                raise InputError(f"{path}: the file is cut off or damaged ({cause}); copy it again") from None
    else:
        table = read_table(path, known, only_known=True)
    if not table.find("CHROM"):
        return plink.read_bim(path)
    if not len(table):
        raise InputError(f"{path}: it has a header, but no variants")
    columns = {ours: table.require(theirs) for ours, theirs in _PVAR.items()}
    for column in columns.values():
        table.check(table.frame[column].is_null(), column, "is not allowed; is the file cut off?")
    cm = table.numbers(cm_name).fill_null(0) if (cm_name := table.find("CM")) else pl.lit(0.0)
    pos = table.integers(table.require("POS")).fill_null(0)
    return plink.tidy_variants(table.frame.select(**columns, pos=pos, cm=cm))


def _read_psam(path: Path, pheno_name: str | None) -> tuple[pl.DataFrame, str | None]:
    """The samples, and why none of the phenotypes was taken, if it was unclear which."""
    table = read_table(path, _PSAM.values()) if path.suffix.lower() != ".fam" else None
    if table is None or not table.find("IID"):
        return plink.read_fam(path), None
    columns = {ours: found for ours, theirs in _PSAM.items() if (found := table.find(theirs))}
    table.check(table.frame[columns["IID"]].is_null(), columns["IID"], "is not allowed")
    problem = None
    if pheno_name is not None or set(table.columns) - {*columns.values(), "SID"}:
        try:
            columns["phenotype"] = status_column(
                People(table, columns["IID"], columns.get("FID")), pheno_name
            )
        except InputError as unclear:
            if pheno_name is not None:
                raise
            problem = str(unclear)
    return plink.tidy_samples(table.frame.select(**columns)), problem
