"""`convert`: any genotype input as PLINK .bed, .bim and .fam."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import snpcore.io
from snpcore._core import formats
from snpcore.base import compute
from snpcore.io import output
from snpcore.io.formats import vcf
from snpcore.io.formats.naming import make_ids_unique
from snpcore.io.formats.scratch import start_bed
from snpcore.io.formats.sources import find_filesets, names_files, plink_paths
from snpcore.options import keywords
from snpcore.options.reading import CONVERT_THRESHOLD, Reading

log = logging.getLogger("snpcore")


class _NeedsCohort(Exception):
    """The files cannot be copied as they stand."""


@keywords
def convert(source: Any, out: output.PathLike, *, reading: Reading, threads: int | None = None) -> list[Path]:
    """Writes `source` as `out`.bed, .bim and .fam, all or nothing, and returns the three paths.

    Samples and variants keep their order, ALT is A1, and nothing is filtered. A .bed holds hard calls only:
    a record's GT, or else the whole number within `hard_call_threshold` of its dosage, which here is 0.1.
    """
    paths = plink_paths(out)
    filesets = find_filesets(source) if names_files(source) else []
    inputs = [path for fileset in filesets for path in fileset.paths]
    output.check_files(paths, inputs=[*inputs, *reading.paths], by="convert")
    changed = {name for name, default, _ in reading.declared() if getattr(reading, name) is not default}
    threshold = CONVERT_THRESHOLD if reading.hard_call_threshold is None else reading.hard_call_threshold
    with compute.limits(threads):
        shape = None
        if changed <= {"hard_call_threshold"} and {fileset.kind for fileset in filesets} == {"vcf"}:
            shape = _straight_through(inputs, paths, threshold)
        if shape is None:
            cohort = snpcore.io.read(source, reading=replace(reading, hard_call_threshold=threshold))
            snpcore.io.write_plink(cohort, out, by="convert")
            shape = cohort.genotypes.shape
    log.info(f"wrote {shape[0]:,} samples and {shape[1]:,} variants to {paths[0]}, .bim and .fam")
    return paths


def _straight_through(
    inputs: Sequence[Path], paths: Sequence[Path], threshold: float
) -> tuple[int, int] | None:
    """Streams VCFs to their place with no copy in between.

    None if their samples are not all in one order, or if men's dosages on X may need doubling. As they
    are then read again, it is None for a pipe too.
    """
    if not all(path.is_file() for path in inputs):
        return None
    try:
        with output.files(paths, inputs=inputs, by="convert") as (bed, bim, fam):
            start_bed(bed)
            samples: list[str] = []
            flags = b""
            for path in inputs:
                # The .fam's stand-in holds the .bim until its ids are unique.
                streamed = vcf.append_vcf(path, bed, fam, Path(os.devnull), threshold)
                if samples and streamed.samples != samples:
                    raise _NeedsCohort
                samples, flags = streamed.samples, flags + streamed.flags
            if not flags:
                raise vcf.no_variants(inputs[0])
            if formats.UNSCALED in flags and _has_unscaled_x(fam, flags):
                raise _NeedsCohort
            make_ids_unique(fam, bim, len(flags), inputs)
            ids = ["_".join(name.split()) for name in samples]
            if ids != samples:
                log.warning("PLINK files cannot hold spaces, so those in IID are written as _")
            fam.write_bytes("".join(f"0\t{name}\t0\t0\t0\t-9\n" for name in ids).encode())
    except _NeedsCohort:
        return None
    return len(samples), len(flags)


def _has_unscaled_x(bim: Path, flags: bytes) -> bool:
    on_x = re.compile(rb"(chr)?(x|23)\t", re.IGNORECASE)
    with open(bim, "rb") as lines:
        return any(
            flag == formats.UNSCALED and on_x.match(line) for flag, line in zip(flags, lines, strict=True)
        )
