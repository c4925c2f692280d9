from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import flags
from snpcore.options.reading import Covariates, Traits
from snpcore.options.scoring import FusedInputs, Matching, Risk

EXAMPLES = """\
  snpcore predict results person.txt --prevalence 0.02 --out scores.tsv
  snpcore predict results replication.vcf.gz --pheno traits.tsv --covar covariates.tsv --out scores.tsv
  snpcore predict PGS000018_hmPOS_GRCh38.txt.gz cohort.bed --out scores.tsv
  snpcore predict fused --clinical clinical.csv --images photos --out scores.tsv
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="SOURCE", help="the results folder of run or fuse, or a PGS Catalog scoring file"
    )
    flags.add_genotypes(parser, optional=True)
    parser.add_argument(
        "--out",
        required=True,
        metavar="F",
        help="the table of scores; --pheno adds F.metrics.json and F.replication.tsv",
    )
    flags.add(parser, Risk, Traits, Covariates, Matching, FusedInputs)


def main(model: str, out: str, genotypes: list[str] | None = None, **given: Any) -> None:
    scores = snpcore.predict(model, genotypes or None, out=out, **given)
    print(f"Scores of {scores['score'].count():,} people are in {out}.")
    if scores.metrics is not None:
        from snpcore.jobs.predict.validation import summary

        print(*summary(scores.metrics), f"The measures are in {out}.metrics.json.", sep="\n")
