"""`snpcore smr`."""

from argparse import ArgumentParser
from typing import Any

import snpcore

EXAMPLES = """\
  snpcore smr --bfile 1000G_EUR --gwas-summary amd.ma --beqtl-summary blood --out amd
  snpcore smr --bfile 1000G_EUR --gwas-summary results/ other.vcf.gz --beqtl-summary eQTLGen.txt.gz --out both
  snpcore smr --heidi-off --gwas-summary GCST90000123.tsv.gz --beqtl-summary allpairs.txt.gz --out quick
"""

_NUMBERS = [
    ("--cis-wind", float, "KB", "how far from its probe a variant may lie (default: 2000)"),
    ("--peqtl-smr", float, "P", "test a probe if its top eQTL has at most this p (default: 5e-8)"),
    ("--peqtl-heidi", float, "P", "HEIDI considers the eQTLs under this p (default: 1.5654e-3)"),
    ("--ld-lower-limit", float, "R2", "HEIDI's variants pass this r² with the top eQTL (default: 0.05)"),
    ("--ld-upper-limit", float, "R2", "and stay under this, also with each other (default: 0.9)"),
    ("--heidi-min-m", int, "N", "the fewest variants in HEIDI (default: 3)"),
    ("--heidi-max-m", int, "N", "the most variants in HEIDI (default: 20)"),
    ("--heidi-mtd", int, "0|1", "0 is the original HEIDI, with no lower limit or pruning (default: 1)"),
    ("--maf", float, "F", "keep variants above this minor allele frequency in the panel"),
    ("--diff-freq", float, "F", "drop a variant whose frequencies differ by more (default: 0.2)"),
    ("--diff-freq-prop", float, "F", "stop if a larger share is dropped so (default: 0.05)"),
]
_LISTS = {
    "--keep": "use only these samples of the panel",
    "--remove": "leave out these samples of the panel",
    "--extract-snp": "use only these variants",
    "--exclude-snp": "leave out these variants",
    "--extract-probe": "test only these probes or genes",
    "--exclude-probe": "leave out these probes or genes",
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--bfile", metavar="G", help="genotypes for LD: a PLINK prefix, or any other genotype input")
    add(
        "--gwas-summary",
        required=True,
        nargs="+",
        action="extend",
        metavar="F",
        help="GWAS results: .ma, GWAS-SSF, GWAS-VCF, PLINK's, or a results folder; one or several",
    )
    add(
        "--beqtl-summary",
        "--qfile",
        required=True,
        metavar="P",
        help="eQTLs: a BESD prefix, or a query, eQTLGen, GTEx or eQTL Catalogue table",
    )
    add("--out", required=True, metavar="P", help="write P.smr, P.report.html and P.summary.json")
    add("--heidi-off", action="store_true", help="the SMR test alone, with no need for --bfile")
    add(
        "--match",
        choices=["auto", "id", "position"],
        help="id: as the SMR program; position: on either strand; auto (default): id where there are ids",
    )
    add("--network", metavar="F", help="a gene network, to draw the significant genes in")
    add(
        "--ids",
        metavar="F",
        help="a table of gene ids and symbols, if the network's differ from the probes'",
    )

    add = parser.add_argument_group("thresholds").add_argument
    for flag, kind, metavar, words in _NUMBERS:
        add(flag, type=kind, metavar=metavar, help=words)
    add(
        "--disable-freq-ck",
        dest="diff_freq",
        action="store_const",
        const=1.0,
        help="the same as --diff-freq 1",
    )
    add("--smr-arithmetic", action="store_true", help="keep the SMR program's approximations in HEIDI's p")

    add = parser.add_argument_group("subsets").add_argument
    for flag, words in _LISTS.items():
        add(flag, metavar="F", help=words)
    add("--genes", dest="extract_probe", metavar="F", help="the same as --extract-probe")
    add("--probe", "--gene", dest="extract_probe", nargs="+", metavar="NAME", help="test only these, by name")
    parser.add_argument("--thread-num", dest="threads", type=int, metavar="N", help="the same as --threads")


def main(**options: Any) -> None:
    print(snpcore.smr(**options))
