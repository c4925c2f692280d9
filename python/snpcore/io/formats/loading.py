"""Loads genotypes of any kind, and joins the files of one cohort."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from snpcore._core import Store, formats
from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes
from snpcore.io import output
from snpcore.io.formats import plink, vcf
from snpcore.io.formats.bgen import read_bgen
from snpcore.io.formats.consumer import read_consumer_files
from snpcore.io.formats.joining import LACKED_BY, joined
from snpcore.io.formats.matrices import from_matrix
from snpcore.io.formats.naming import make_ids_unique
from snpcore.io.formats.pgen import read_pgen
from snpcore.io.formats.ploidy import HAPLOID, unscaled, with_haploid_men
from snpcore.io.formats.regions import Region
from snpcore.io.formats.scratch import scratch_folder, start_bed
from snpcore.io.formats.sources import Fileset, find_filesets, names_files
from snpcore.io.tables import shown
from snpcore.options.reading import Selections

log = logging.getLogger("snpcore")

# Enough to state the share of dosages that a threshold loses, without decoding a whole file for it.
_COUNTED_VARIANTS = 2000


def load(source: Any, selections: Selections, pheno_name: Any = None, region: Region | None = None) -> Cohort:
    """`source` as a cohort with no trait as yet. `pheno_name` names the traits among a frame's columns.

    With `region`, it has only the variants there. `select` and `with_haploid_men` complete it.
    """
    threshold, variants, samples = selections.hard_call_threshold, selections.variants, selections.samples
    if not isinstance(source, Cohort) and not names_files(source):
        return _with_unique_ids(from_matrix(source, threshold, pheno_name, variants, samples))
    if variants is not None or samples is not None:
        raise InputError(
            "variants= and samples= describe an array; choose from a cohort with extract= and keep="
        )
    if isinstance(source, Cohort):
        return _called(source, threshold)
    filesets = find_filesets(source, selections.sample)
    if selections.bgen_ref is None and any(fileset.kind == "bgen" for fileset in filesets):
        log.info("BGEN does not say which allele is the reference: taking the first (--bgen-ref)")
    parts = []
    for fileset in compute.progress(filesets, "reading", len(filesets)):
        part = _read(fileset, selections, pheno_name is not None, region)
        part = replace(part, sources=part.sources or fileset.paths)
        if region is not None:
            part = part.take(region.holds(part.variants))
        if part.genotypes.has_dosages and fileset.kind != "vcf":
            part = _called(replace(part, variants=unscaled(part.variants)), threshold)
        parts.append(part)
    cohort = parts[0] if len(parts) == 1 else joined(parts)
    if not cohort.variants.height and region is None:
        raise vcf.no_variants(cohort.sources[0])
    if (twice := cohort.samples.select("FID", "IID").is_duplicated()).any():
        repeated = shown(cohort.samples["IID"].filter(twice).unique(maintain_order=True))
        log.warning(f"{cohort.sources[0]}: several samples share the id {repeated}")
    return _with_unique_ids(cohort, [fileset.paths[0] for fileset in filesets])


def read_region(source: Any, region: str, sample: Any = None) -> Cohort:
    """The variants of `source` in a region such as "6:29000000-34000000", with no trait and no background.

    A BGEN's .bgi spares reading the rest of the file. People that a file lacks have missing calls.
    """
    stretch = Region.parse(region)
    cohort = with_haploid_men(load(source, Selections(sample=sample), region=stretch))
    cohort = replace(cohort, samples=cohort.samples.drop("phenotypes", LACKED_BY, strict=False))
    return cohort.take(stretch.holds(cohort.variants))


def _read(fileset: Fileset, selections: Selections, named_pheno: bool, region: Region | None) -> Cohort:
    match fileset.kind:
        case "bed":
            return plink.read_bed(fileset.paths[0], fileset.paths[1], fileset.paths[2], region)
        case "ped":
            return plink.read_ped(*fileset.paths)
        case "vcf":
            return _read_vcf(fileset.paths[0], selections.hard_call_threshold)
        case "pgen":
            return read_pgen(*fileset.paths)
        case "bgen":
            return read_bgen(fileset.paths, selections.bgen_ref or "first", named_pheno, region)
        case _:
            return read_consumer_files(fileset.paths)


def _read_vcf(path: Path, threshold: float | None) -> Cohort:
    with scratch_folder() as scratch:
        bed, bim, dosages = start_bed(scratch / "bed"), scratch / "bim", scratch / "dosages"
        streamed = vcf.append_vcf(path, bed, bim, dosages, threshold)
        variants, flags = plink.read_own_bim(bim), np.frombuffer(streamed.flags, np.uint8)
        samples = plink.tidy_samples(pl.DataFrame({"IID": streamed.samples}))
        soft = flags & formats.IN_DOSAGES > 0
        genotypes = Genotypes.open_bed(bed, samples.height, int((~soft).sum()))
        if soft.any():
            parts = [genotypes, Genotypes(Store.open_dosage_bytes(dosages, samples.height))]
            genotypes = Genotypes.concat(parts).take(np.argsort(np.argsort(soft, kind="stable")))
    if streamed.haploid:
        samples = samples.with_columns(pl.Series(HAPLOID, streamed.haploid))
    if (unknown := flags & formats.UNSCALED > 0).any():
        variants = unscaled(variants, unknown)
    return Cohort(genotypes, variants, samples)


def _called(cohort: Cohort, threshold: float | None) -> Cohort:
    """The cohort with hard calls by `threshold`, if it is given. The share lost is that of some variants."""
    if threshold is None or not cohort.genotypes.has_dosages:
        return cohort
    some = cohort.genotypes.take(slice(None, None, cohort.variants.height // _COUNTED_VARIANTS + 1))
    before, after = (int(some.best_guess(rule).counts()[:, :3].sum()) for rule in (None, threshold))
    name = cohort.sources[0] if cohort.sources else "genotypes"
    counted = f", in {some.n_variants:,} of its variants" * (some.n_variants < cohort.variants.height)
    vcf.report_calls(f"{name}{counted}", threshold, before - after, before)
    return replace(cohort, genotypes=cohort.genotypes.best_guess(threshold))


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
