from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import analysis, flags, options
from snpcore.options.biology import Biology
from snpcore.options.quality import Thresholds

EXAMPLES = """\
  snpcore run cohort.bed --out results
  snpcore run cohort.vcf.gz --pheno status.tsv --covar covariates.tsv --out results
  snpcore run cohort.bed --method paper --genes genes.gtf.gz --sets pathways.gmt --out results
"""


def add_arguments(parser: ArgumentParser) -> None:
    options.add_genotypes(parser)
    parser.add_argument("--out", required=True, metavar="DIR", help="the results folder")
    analysis.add_method(parser, "stable has error control; paper is Saha 2021 as published")
    parser.add_argument(
        "--fdr", type=float, metavar="Q", help="false discovery rate of the loci (default: 0.1)"
    )
    analysis.add_window(parser, "r2")
    options.add_seed(parser)
    options.add_status(parser)
    options.add_covariates(parser)
    group = parser.add_argument_group("evaluation (one of these)")
    group.add_argument(
        "--folds", type=int, metavar="K", help="outer folds; 0 fits without evaluating (default: 5)"
    )
    group.add_argument("--holdout", type=float, metavar="P", help="hold out this share instead (paper: 0.4)")
    group.add_argument("--split", metavar="F", help="a table that gives each IID its fold, or train or test")
    flags.add(parser, Biology)
    flags.add(parser, Thresholds)
    group = parser.add_argument_group("large cohorts")
    group.add_argument(
        "--memory", metavar="SIZE", help="the memory budget, such as 4G (default: all there is)"
    )
    group.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers see the genotypes"
    )


def main(genotypes: list[str], **given: Any) -> None:
    show(snpcore.run(genotypes, **given), given["out"])


def show(study: Any, out: str) -> None:
    print(study)
    if study.biology is not None and study.biology.enrichment is not None:
        print(study.biology.enrichment.summary())
    print(f"Results are in {out}; open report.html there.")
