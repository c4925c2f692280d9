"""The options of `fuse`."""

from dataclasses import dataclass
from typing import Any

from snpcore.options import Options, option

DETECTORS = ("harris", "hessian")


def penalty(text: str) -> float | str:
    return "auto" if text.lower() == "auto" else float(text)


@dataclass(frozen=True, kw_only=True)
class Prior(Options):
    TITLE = "known variants (without them, each training fold selects its own)"

    known: Any = option(None, "ids, positions, ranges or genes; or an OMIM or GWAS Catalog file", many=True)
    trait: Any = option(None, "the traits to take from a GWAS Catalog or OMIM file", "TEXT", many=True)
    genes: Any = option(None, "a gene file (GTF, GFF3, BED or a table), to place the known genes")
    reference: Any = option(None, "a panel in which to find tags for variants not genotyped", "G", many=True)
    tag_kb: float = option(
        3.0, "how far a tag or a gene's variant may lie", "KB", kind=float, within=(0, 1000)
    )
    tag_r2: float = option(0.8, "the least r2 of a tag", "R2", kind=float, within=(0, 1))

    @property
    def reach(self) -> int:
        """`tag_kb` in base pairs."""
        return round(1000 * self.tag_kb)


@dataclass(frozen=True, kw_only=True)
class Clinic(Options):
    TITLE = "clinical data"

    clinical: Any = option(None, "a table of ids and variables, numbers or text")
    clinical_name: Any = option(None, "the columns to use (default: all but the status)", "C", many=True)
    categorical: Any = option(None, "columns whose numbers are codes for categories", "C", many=True)
    max_missing: float = option(
        0.05, "drop variables, then people, with over this share missing", "P", kind=float, within=(0, 1)
    )


@dataclass(frozen=True, kw_only=True)
class Imaging(Options):
    TITLE = "images"

    images: Any = option(None, "a folder of IID.jpg or IID_left.jpg, or a table of IID and file", "DIR")
    image_table: Any = option(None, "a table of IID and file, for a folder with other names")
    detectors: Any = option(DETECTORS, "harris finds corners, and hessian blobs", "NAME", many=True)
    words: int = option(100, "the size of the codebook", "N", kind=int, within=(2, 5000))
    skip_unreadable: bool = option(False, "name unreadable images and go on without them", kind=bool)

    @property
    def given(self) -> bool:
        return self.images is not None or self.image_table is not None


@dataclass(frozen=True, kw_only=True)
class Learning(Options):
    TITLE = "learning and validation"

    C: float | str = option("auto", "the SVM's penalty; auto learns it with the weights", "C", kind=penalty)
    norm: float = option(1.0, "1 gives sparse source weights, 2 evener ones", "P", kind=float)
    repeats: int = option(10, "repeats of the 2-fold validation", "N", kind=int, within=(1, 1000))
    specificity: float = option(0.85, "where sensitivity is measured", "P", kind=float, within=(0, 1))
