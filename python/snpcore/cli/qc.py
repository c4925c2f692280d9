from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import analysis, options

EXAMPLES = """\
  snpcore qc cohort.vcf.gz --out clean
  snpcore qc cohort.bed --maf 0.05 --geno 0.05 --hwe 1e-6 --king-cutoff 0.0884 --out clean
"""


def add_arguments(parser: ArgumentParser) -> None:
    options.add_genotypes(parser)
    parser.add_argument(
        "--out", required=True, metavar="P", help="writes P.bed, .bim, .fam, .variants.tsv and .samples.tsv"
    )
    analysis.add_method(parser, "whose thresholds are the defaults")
    options.add_status(parser)
    analysis.add_thresholds(parser)


def main(out: str, **given: Any) -> None:
    result = snpcore.qc(options.read_cohort(given), **given)
    result.save(out)
    print(result)
