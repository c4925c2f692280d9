"""`snpcore fuse`."""

from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.fusion import Clinic, Imaging, Learning, Prior
from snpcore.options.reading import Traits
from snpcore.options.running import Seed

EXAMPLES = """\
  snpcore fuse --pheno status.tsv --clinical clinic.xlsx --images photos --out fused
  snpcore fuse --pheno status.tsv --genotypes cohort.bed --known snps.txt --clinical clinic.tsv --out fused
  snpcore fuse --pheno status.tsv --genotypes cohort.bed --known catalog.tsv --trait myopia \\
      --reference panel.vcf.gz --images photos --out fused
  snpcore predict fused --clinical new.xlsx --images new_photos --out risks.tsv"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="the results folder")
    flags.add(parser, Traits, without=["trait_kind", "rint"])
    flags.add_genotypes(parser, "--genotypes")
    flags.add(parser, Prior, Clinic, Imaging, Learning, Seed)


def main(**given: Any) -> None:
    print(snpcore.fuse(**given))
    print(f"Results are in {given['out']}; open report.html there.")
