"""Makes variant ids unique, so that every output names one variant."""

import logging
from collections.abc import Sequence
from pathlib import Path

from snpcore._core import formats
from snpcore.base.errors import InputError

log = logging.getLogger("snpcore")

# The names that a column of ids may have.
VARIANT_NAMES = ("variant id", "rsid", "SNP", "snp id", "ID", "marker", "marker name", "variant")
# Imputed chunks overlap by a few percent. A second copy of a file makes half of the variants duplicates.
MAX_SHARED = 0.2


def make_ids_unique(bim: Path, out: Path, n_variants: int, files: Sequence[Path]) -> None:
    """Copies a .bim, whose variants came from `files`, to `out`, with missing and repeated ids replaced."""
    renamed, duplicates = formats.make_ids_unique(bim, out)
    if len(files) > 1 and duplicates > MAX_SHARED * n_variants:
        names = ", ".join(map(str, files[:4])) + ", ..." * (len(files) > 4)
        raise InputError(
            f"{names}: {duplicates:,} variants occur twice; give each chromosome in one file only"
        )
    if renamed:
        log.info(f"{renamed:,} variants with no id or a repeated one are named [id@]chrom:pos:a2:a1")
