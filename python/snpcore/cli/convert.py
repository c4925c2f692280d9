"""`snpcore convert`."""

from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.reading import Traits

EXAMPLES = """\
  snpcore convert cohort.vcf.gz --out cohort
  snpcore convert chr*.bcf --keep people.txt --chr 1-22 --out autosomes
  snpcore convert raw_files/ --pheno answers.csv --case yes mild severe --control no --out cohort
"""


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_genotypes(parser)
    parser.add_argument("--out", required=True, metavar="P", help="writes P.bed, P.bim and P.fam")
    flags.add(parser, Traits)


def main(genotypes: list[str], **options: Any) -> None:
    snpcore.convert(genotypes, **options)
