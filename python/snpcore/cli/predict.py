from argparse import ArgumentParser
from typing import Any

import snpcore
from snpcore.cli import options

EXAMPLES = """\
  snpcore predict results replication.vcf.gz --covar covariates.tsv --out scores.tsv
  snpcore predict results person.txt --prevalence 0.02 --out scores.tsv
  snpcore predict fused --clinical clinical.csv --images photos --out scores.tsv
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="DIR", help="the results folder of run or fuse")
    options.add_genotypes(parser, optional=True)
    parser.add_argument("--out", required=True, metavar="F", help="a table: FID IID score probability")
    parser.add_argument("--covar", metavar="F", help="the covariates of a model from run")
    parser.add_argument("--clinical", metavar="F", help="the clinical table of a model from fuse")
    parser.add_argument("--images", metavar="DIR", help="the photographs of a model from fuse")
    parser.add_argument(
        "--image-table", metavar="F", help="a table of IID and file, if the names are not ids"
    )
    parser.add_argument("--skip-unreadable", action="store_true", help="go on without unreadable photographs")
    parser.add_argument(
        "--prevalence", type=float, metavar="P", help="the share of cases to expect (default: as in training)"
    )
    group = parser.add_argument_group("matching variants")
    group.add_argument("--chain", metavar="F", help="a chain file between the cohort's build and the model's")
    group.add_argument(
        "--other-build", action="store_true", help="match by id alone where positions disagree"
    )
    group.add_argument(
        "--min-weight",
        type=float,
        metavar="X",
        help="least share of the model's weight present (default: 0.75)",
    )


def main(model: str, out: str, **given: Any) -> None:
    from snpcore.io import output
    from snpcore.prediction.model import FILES
    from snpcore.results import results_folder

    inputs = [given.get(name) for name in ("covar", "clinical", "images", "image_table", "chain")]
    inputs += [results_folder(model) / name for name in FILES]
    output.check_files([out], inputs=inputs)
    cohort = options.read_cohort(given) if given.get("genotypes") else None
    given.pop("genotypes", None)
    if unused := options.pop_read_options({k: v for k, v in given.items() if k != "covar"}):
        raise snpcore.InputError(
            f"--{next(iter(unused)).replace('_', '-')} applies to genotypes, and none were given"
        )
    scores = snpcore.predict(model, cohort, **given)
    output.save_table(scores, out, inputs=[*inputs, *(cohort.sources if cohort else ())])
    print(f"Scores of {scores.height:,} people are in {out}.")
