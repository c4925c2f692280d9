"""`snpcore smr`."""

from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.smr import Inputs, Settings, Subsets

EXAMPLES = """\
  snpcore smr --bfile 1000G_EUR --gwas-summary amd.ma --beqtl-summary blood --out amd
  snpcore smr --bfile 1000G_EUR --gwas-summary results/ other.vcf.gz --beqtl-summary eQTLGen.txt.gz --out both
  snpcore smr --heidi-off --gwas-summary GCST90000123.tsv.gz --beqtl-summary allpairs.txt.gz --out quick
"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--bfile", metavar="G", help="genotypes for LD: a PLINK prefix, or any other genotype input")
    add(
        "--gwas-summary",
        required=True,
        nargs="+",
        action="extend",
        metavar="F",
        help="GWAS results: any usual table, GWAS-VCF or a results folder; one or several",
    )
    add(
        "--beqtl-summary",
        "--qfile",
        required=True,
        metavar="P",
        help="eQTLs: a BESD prefix, or a query, eQTLGen, GTEx or eQTL Catalogue table",
    )
    add("--out", required=True, metavar="P", help="write P.smr, P.report.html and P.summary.json")
    flags.add(parser, Inputs, Settings, Subsets)
    add = parser.add_argument_group("other spellings of the SMR program").add_argument
    add("--disable-freq-ck", dest="diff_freq", action="store_const", const=1.0, help="--diff-freq 1")
    add("--genes", dest="extract_probe", metavar="F", help="--extract-probe")
    add("--probe", "--gene", dest="extract_probe", nargs="+", metavar="NAME", help="test only these, by name")
    add("--thread-num", dest="threads", type=int, metavar="N", help="--threads")


def main(**options: Any) -> None:
    print(snpcore.smr(**options))
