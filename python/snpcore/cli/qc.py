from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.quality import Defaults, Thresholds
from snpcore.options.reading import Traits

EXAMPLES = """\
  snpcore qc cohort.vcf.gz --out clean
  snpcore qc cohort.bed --maf 0.05 --geno 0.05 --hwe 1e-6 --king-cutoff 0.0884 --out clean
"""


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_genotypes(parser)
    meaning = "writes P.bed, .bim, .fam, .variants.tsv, .samples.tsv and .related.tsv"
    parser.add_argument("--out", required=True, metavar="P", help=meaning)
    flags.add(parser, Defaults, Traits, Thresholds)


def main(genotypes: list[str], out: str, **given: Any) -> None:
    result = snpcore.qc(genotypes, **given)
    result.save(out)
    print(result)
