from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.biology import Biology
from snpcore.options.evaluation import Evaluation
from snpcore.options.gwas import Search
from snpcore.options.quality import Thresholds
from snpcore.options.reading import Covariates, Traits
from snpcore.options.running import Scale, Seed

EXAMPLES = """\
  snpcore run cohort.bed --out results
  snpcore run cohort.vcf.gz --pheno traits.tsv --pheno-name HDL --covar covariates.tsv --out results
  snpcore run chr*.bgen --fit-on array.bed --pheno traits.tsv --pheno-name HDL,LDL,diabetes --out results
  snpcore run cohort.bed --method paper --genes genes.gtf.gz --sets pathways.gmt --out results
"""


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_genotypes(parser)
    parser.add_argument("--out", required=True, metavar="DIR", help="the results folder")
    flags.add(parser, Search, Seed, Traits, Covariates, Evaluation, Biology, Thresholds, Scale)


def main(genotypes: list[str], **given: Any) -> None:
    show(snpcore.run(genotypes, **given), given["out"])


def show(result: Any, out: str) -> None:
    print(result)
    if (biology := getattr(result, "biology", None)) is not None and biology.enrichment is not None:
        print(biology.enrichment.summary())
    print(f"Results are in {out}; open report.html there.")
