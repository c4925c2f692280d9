"""`snpcore fuse`."""

from argparse import ArgumentParser
from typing import Any

from snpcore.cli.options import add_genotypes, add_seed, add_status

EXAMPLES = """\
  snpcore fuse --pheno status.tsv --clinical clinic.xlsx --images photos --out fused
  snpcore fuse --pheno status.tsv --genotypes cohort.bed --known snps.txt --clinical clinic.tsv --out fused
  snpcore fuse --pheno status.tsv --genotypes cohort.bed --known catalog.tsv --trait myopia \\
      --reference panel.vcf.gz --images photos --out fused
  snpcore predict fused --clinical new.xlsx --images new_photos --out risks.tsv"""


def penalty(text: str) -> float | str:
    return "auto" if text.lower() == "auto" else float(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="the results folder")
    add_status(parser)
    add_genotypes(parser, "--genotypes")
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}

    add = parser.add_argument_group(
        "known variants (without them, each training fold selects its own)"
    ).add_argument
    add(
        "--known",
        metavar="F",
        **several,
        help="ids, positions, ranges or genes; or an OMIM or GWAS Catalog file",
    )
    add("--trait", metavar="TEXT", **several, help="the traits to take from a GWAS Catalog or OMIM file")
    add("--genes", metavar="F", help="a gene file (GTF, GFF3, BED or a table), to place the known genes")
    add(
        "--reference", metavar="G", nargs="+", help="a panel in which to find tags for variants not genotyped"
    )
    add("--tag-kb", type=float, metavar="KB", help="how far a tag, or a gene's variant, may lie (default: 3)")
    add("--tag-r2", type=float, metavar="R2", help="the least r² of a tag (default: 0.8)")

    add = parser.add_argument_group("clinical data").add_argument
    add("--clinical", metavar="F", help="a table of ids and variables, numbers or text")
    add("--clinical-name", metavar="C", **several, help="the columns to use (default: all but the status)")
    add("--categorical", metavar="C", **several, help="columns whose numbers are codes for categories")
    add(
        "--max-missing",
        type=float,
        metavar="P",
        help="drop variables and people over this share (default: 0.05)",
    )

    add = parser.add_argument_group("images").add_argument
    add("--images", metavar="DIR", help="a folder of IID.jpg or IID_left.jpg, or a table of IID and file")
    add("--image-table", metavar="F", help="a table of IID and file, for a folder with other names")
    add("--detectors", **several, choices=["harris", "hessian"], help="corners, blobs, or both (the default)")
    add("--words", type=int, metavar="N", help="the size of the codebook (default: 100)")
    add("--skip-unreadable", action="store_true", help="name unreadable images and go on without them")

    add = parser.add_argument_group("learning and validation").add_argument
    add("--C", type=penalty, metavar="C", help="the SVM's penalty (default: auto, learnt with the weights)")
    add("--norm", type=float, metavar="P", help="1 (the default) gives sparse source weights, 2 evener ones")
    add("--repeats", type=int, metavar="N", help="repeats of the 2-fold validation (default: 10)")
    add("--specificity", type=float, metavar="P", help="where sensitivity is measured (default: 0.85)")
    add_seed(parser)


def main(**options: Any) -> None:
    from snpcore.jobs.fusion import fuse

    print(fuse(**options).summary())
    print(f"results: {options['out']} (start with report.html)")
