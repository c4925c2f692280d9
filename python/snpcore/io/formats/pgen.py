"""PLINK 2 files. The core decodes the .pgen where it lies; the .pvar and .psam are tables."""

import shutil
from compression import zstd
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from snpcore import _core
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes
from snpcore.io.formats import plink
from snpcore.io.formats.scratch import scratch_folder
from snpcore.io.formats.splitting import split_sites
from snpcore.io.tables import read_table

_PVAR = {"chrom": "CHROM", "variant_id": "ID", "a1": "ALT", "a2": "REF"}
_PSAM = {"FID": "FID", "IID": "IID", "father": "PAT", "mother": "MAT", "sex": "SEX"}
_MAX_ALLELES = np.iinfo(np.uint16).max


def read_pgen(pgen: Path, pvar: Path, psam: Path) -> Cohort:
    """A1 is ALT, and a multiallelic site is split."""
    sites, samples = _read_pvar(pvar), _read_psam(psam)
    alleles = sites["a1"].str.count_matches(",", literal=True).to_numpy() + 2
    if alleles.max() > _MAX_ALLELES:
        raise InputError(f"{pvar}, variant {alleles.argmax() + 1}: it has more than {_MAX_ALLELES:,} alleles")
    store = _core.Store.open_pgen(pgen.absolute(), samples.height, alleles.astype(np.uint16))
    return Cohort(Genotypes(store), plink.tidy_variants(split_sites(pgen, sites)), samples)


def _read_pvar(path: Path) -> pl.DataFrame:
    if path.suffix.lower() == ".bim":
        return plink.read_bim(path)
    if path.suffix.lower() != ".zst":
        return _sites(path, path)
    with scratch_folder() as scratch:
        try:
            with zstd.open(path) as packed, open(scratch / "pvar", "wb") as text:
                shutil.copyfileobj(packed, text)
        except (zstd.ZstdError, EOFError) as cause:
            raise InputError(f"{path}: the file is cut off or damaged ({cause}); copy it again") from None
        return _sites(scratch / "pvar", path)


def _sites(text: Path, path: Path) -> pl.DataFrame:
    table = replace(read_table(text, [*_PVAR.values(), "POS", "CM"], only_known=True), name=str(path))
    if not table.find("CHROM"):
        return plink.read_bim(text)
    if not len(table):
        raise InputError(f"{path}: it has a header, but no variants")
    columns = {ours: table.require(theirs) for ours, theirs in _PVAR.items()}
    for column in columns.values():
        table.check(table.frame[column].is_null(), column, "is not allowed; is the file cut off?")
    cm = table.numbers(cm_name).fill_null(0) if (cm_name := table.find("CM")) else pl.lit(0.0)
    pos = table.integers(table.require("POS")).fill_null(0)
    return plink.tidy_variants(table.frame.select(**columns, pos=pos, cm=cm))


def _read_psam(path: Path) -> pl.DataFrame:
    """Fields past the header's are ignored, as PLINK has it."""
    table = read_table(path, _PSAM.values(), ragged=True) if path.suffix.lower() != ".fam" else None
    if table is None or not table.find("IID"):
        return plink.read_fam(path)
    columns = {ours: found for ours, theirs in _PSAM.items() if (found := table.find(theirs))}
    table.check(table.frame[columns["IID"]].is_null(), columns["IID"], "is not allowed")
    traits = table.frame.drop(*columns.values(), "SID", strict=False)
    return plink.tidy_samples(table.frame.select(**columns), traits)
