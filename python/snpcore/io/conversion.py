"""`convert`: any genotype input as PLINK .bed, .bim and .fam."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from snpcore.base import compute
from snpcore.io import output
from snpcore.io.formats import vcf
from snpcore.io.formats.naming import make_ids_unique
from snpcore.io.formats.scratch import start_bed
from snpcore.io.formats.sources import find_filesets, names_files, plink_paths

log = logging.getLogger("snpcore")


class _NeedsMatching(Exception):
    """The files' samples cannot be copied as they stand."""


def convert(
    source: Any,
    out: output.PathLike,
    *,
    hard_call_threshold: float = vcf.HARD_CALL_THRESHOLD,
    threads: int | None = None,
    **options: Any,
) -> list[Path]:
    """Writes `source` as `out`.bed, .bim and .fam, all or nothing, and returns the three paths.

    Samples and variants keep their order, ALT is A1, and nothing is filtered. `source` and `options`, such
    as `keep`, `chr` and `pheno`, are those of `snpcore.read`.
    """
    vcf.check_threshold(hard_call_threshold)
    paths = plink_paths(out)
    filesets = find_filesets(source) if names_files(source) else []
    inputs = [path for fileset in filesets for path in fileset.paths]
    output.check_files(paths, inputs=[*inputs, *options.values()])
    plain = all(value is None for value in options.values())
    with compute.limits(threads):
        shape = None
        if plain and {fileset.kind for fileset in filesets} == {"vcf"}:
            shape = _straight_through(inputs, paths, hard_call_threshold)
        if shape is None:
            from snpcore.io import read, write_plink

            cohort = read(source, hard_call_threshold=hard_call_threshold, **options)
            write_plink(cohort, out)
            shape = cohort.genotypes.shape
    log.info(f"wrote {shape[0]:,} samples and {shape[1]:,} variants to {paths[0]}, .bim and .fam")
    return paths


def _straight_through(
    inputs: Sequence[Path], paths: Sequence[Path], threshold: float
) -> tuple[int, int] | None:
    """Streams VCFs to their place with no copy in between. None if their samples are not all in one order."""
    try:
        with output.files(paths, inputs=inputs) as (bed, bim, fam):
            start_bed(bed)
            samples: list[str] = []
            n_variants = 0
            for path in inputs:
                # The .fam's stand-in holds the .bim until its ids are unique.
                names, count = vcf.append_vcf(path, bed, fam, threshold)
                if samples and names != samples:
                    raise _NeedsMatching
                samples, n_variants = names, n_variants + count
            if not n_variants:
                raise vcf.no_variants(inputs[0])
            make_ids_unique(fam, bim, n_variants, inputs)
            ids = ["_".join(name.split()) for name in samples]
            if ids != samples:
                log.warning("PLINK files cannot hold spaces, so those in IID are written as _")
            fam.write_bytes("".join(f"0\t{name}\t0\t0\t0\t-9\n" for name in ids).encode())
    except _NeedsMatching:
        return None
    return len(samples), n_variants
