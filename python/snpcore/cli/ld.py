from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.linkage import Window

EXAMPLES = """\
  snpcore ld cohort.bed --out pairs.tsv
  snpcore ld cohort.vcf.gz --chr 6 --window-kb 1000 --r2 0.5 --out pairs.tsv.gz
"""


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_genotypes(parser)
    parser.add_argument("--out", required=True, metavar="F", help="a table: chrom pos_a id_a pos_b id_b r2")
    flags.add(parser, Window)


def main(out: str, **given: Any) -> None:
    from snpcore.io import output

    output.check_files([out], by="ld")
    cohort = flags.read_cohort(given)
    pairs = snpcore.ld_edges(cohort, **given)
    output.save_table(pairs, out, inputs=cohort.sources, by="ld")
    print(f"{pairs.height:,} pairs are in {out}.")
