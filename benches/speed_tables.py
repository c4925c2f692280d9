"""Traits and covariates of a biobank's size, from one table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import snpcore
from harness import THREADS, Result, time_call
from snpcore.data.adjustment import adjustment

PEOPLE, TRAITS, COMPONENTS = 500_000, 16, 10


def benchmarks(work: Path, people: int = PEOPLE) -> Iterator[Result]:
    random, path = np.random.default_rng(1), work / f"table-{people}.tsv"
    cohort = snpcore.simulate(people, 10, causal=0, chromosomes=1).cohort
    if not path.exists():
        names = [*(f"Y{n + 1}" for n in range(TRAITS)), *(f"PC{n + 1}" for n in range(COMPONENTS))]
        numbers = pl.DataFrame(random.normal(size=(people, len(names))).round(4), names)
        age, batch = random.integers(40, 70, people), random.integers(1, 21, people)
        table = cohort.samples.select("FID", "IID", "sex").with_columns(*numbers, age=age, batch=batch)
        table.write_csv(path, separator="\t")

    def read() -> snpcore.Cohort:
        names = {"pheno_name": f"Y1-Y{TRAITS}", "covar_name": f"age,sex,batch,PC1-PC{COMPONENTS}"}
        return snpcore.read(cohort, path, **names, threads=THREADS)

    size, whole = f"{people:,} people, {TRAITS} traits, {COMPONENTS + 3} covariates", read()
    yield Result("read traits and covariates", size, time_call(read, 1))
    yield Result(
        "encode and check covariates", size, time_call(lambda: adjustment(whole.covariates, whole.trait), 1)
    )
