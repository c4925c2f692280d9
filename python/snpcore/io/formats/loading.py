"""Loads genotypes of any kind, and joins the files of one cohort."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes
from snpcore.io import output
from snpcore.io.formats import plink, vcf
from snpcore.io.formats.joining import joined
from snpcore.io.formats.naming import make_ids_unique
from snpcore.io.formats.scratch import scratch_folder, start_bed
from snpcore.io.formats.sources import Fileset, find_filesets, names_files
from snpcore.io.tables import shown
from snpcore.options.reading import Selections

log = logging.getLogger("snpcore")


def load(source: Any, selections: Selections, pheno_name: Any = None) -> Cohort:
    """`source` as a cohort with no trait as yet. `pheno_name` names the traits among a frame's columns."""
    threshold, variants, samples = selections.hard_call_threshold, selections.variants, selections.samples
    vcf.check_threshold(threshold)
    if not isinstance(source, Cohort) and not names_files(source):
        from snpcore.io.formats.matrices import from_matrix

        return _with_unique_ids(from_matrix(source, threshold, pheno_name, variants, samples))

    filesets = [] if isinstance(source, Cohort) else find_filesets(source)
    kinds = {fileset.kind for fileset in filesets}
    if pheno_name is not None and kinds != {"pgen"}:
        raise InputError("--pheno-name is a column of a table: give the table with --pheno")
    if variants is not None or samples is not None:
        raise InputError(
            "variants= and samples= describe an array; choose from a cohort with extract= and keep="
        )
    if isinstance(source, Cohort):
        return source
    parts = [
        replace(_read(fileset, threshold, pheno_name), sources=fileset.paths)
        for fileset in compute.progress(filesets, "reading", len(filesets))
    ]
    cohort = parts[0] if len(parts) == 1 else joined(parts)
    if not cohort.variants.height:
        raise vcf.no_variants(cohort.sources[0])
    if (twice := cohort.samples.select("FID", "IID").is_duplicated()).any():
        repeated = shown(cohort.samples["IID"].filter(twice).unique(maintain_order=True))
        log.warning(f"{cohort.sources[0]}: several samples share the id {repeated}")
    return _with_unique_ids(cohort, [fileset.paths[0] for fileset in filesets])


def _read(fileset: Fileset, threshold: float, pheno_name: str | None) -> Cohort:
    match fileset.kind:
        case "bed":
            return plink.read_bed(*fileset.paths)
        case "ped":
            return plink.read_ped(*fileset.paths)
        case "vcf":
            return _read_vcf(fileset.paths[0], threshold)
        case "pgen":
            from snpcore.io.formats.pgen import read_pgen

            return read_pgen(fileset.paths, threshold, pheno_name)
        case _:
            from snpcore.io.formats.consumer import read_consumer_files

            return read_consumer_files(fileset.paths)


def _read_vcf(path: Path, threshold: float) -> Cohort:
    with scratch_folder() as scratch:
        bed, bim = start_bed(scratch / "bed"), scratch / "bim"
        names, n_variants = vcf.append_vcf(path, bed, bim, threshold)
        variants = plink.read_own_bim(bim)
        samples = plink.tidy_samples(pl.DataFrame({"IID": names}))
        return Cohort(Genotypes.open_bed(bed, len(names), n_variants), variants, samples)


def _with_unique_ids(cohort: Cohort, files: Sequence[Path] = ()) -> Cohort:
    ids = cohort.variants["variant_id"]
    hashes = np.sort(ids.hash().to_numpy())
    if not (hashes[1:] == hashes[:-1]).any() and not ((ids == ".") | (ids == "NA")).any():
        return cohort
    with scratch_folder() as scratch:
        output.write_table(plink.bim_frame(cohort.variants), scratch / "old", header=False, plink=True)
        make_ids_unique(scratch / "old", scratch / "new", len(ids), files)
        unique = plink.read_own_bim(scratch / "new")["variant_id"]
    return replace(cohort, variants=cohort.variants.with_columns(unique))
