"""`predict` with a model and with a scoring file, beside `plink2 --score`; its measures; and `export`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import snpcore
from harness import THREADS, Result, time_call, time_process, time_snpcore
from snpcore.data.covariates import Encoder
from snpcore.prediction.catalog import write_scoring_file

COHORTS = ((414, 218_000), (20_000, 88_000))
EXPORTED = 10_000_000


def _scoring(work: Path, people: int, variants: int) -> Iterator[Result]:
    """A weight on four variants in five, as after pruning."""
    size, prefix = f"{people:,} × {variants:,}", work / f"scoring-{people}"
    folder, published, out = (Path(f"{prefix}-{name}") for name in ("model", "score.txt.gz", "scores"))
    if not published.exists():
        snpcore.simulate(people, variants, missing=0.01).save(prefix)
        cohort, rng = snpcore.read(prefix), np.random.default_rng(0)
        table = cohort.variants.with_columns(
            weight=rng.normal(0, variants**-0.5, variants).astype(np.float32),
            frequency=(cohort.genotypes.moments().mean / 2).astype(np.float32),
        ).filter(rng.random(variants) < 0.8)
        snpcore.Model("stable", table, 0.0, 1.0, cohort.trait.summary(), Encoder(), ()).save(folder)
        cohort.samples.select("IID", "status").write_csv(f"{prefix}.csv")
        write_scoring_file(table, published, "status", "NR")
    plink = ["plink2", "--bfile", prefix, "--score", folder / "weights.tsv", 1, 4, 6, "header"]
    peer = time_process(*plink, "--out", out, "--threads", THREADS, repeats=3)
    for feature, source in (("predict", folder), ("predict, PGS Catalog file (gzip)", published)):
        python = time_call(lambda source=source: snpcore.predict(source, prefix, threads=THREADS))
        command = time_snpcore("predict", source, prefix, "--out", out, repeats=2)
        yield Result(feature, size, python, command, "`plink2 --score`", peer)
    yield Result(
        "predict `--pheno`",
        size,
        time_call(lambda: snpcore.predict(folder, prefix, pheno=f"{prefix}.csv", threads=THREADS), 1),
        time_snpcore("predict", folder, prefix, "--pheno", f"{prefix}.csv", "--out", out),
    )


def _export(work: Path, variants: int) -> Result:
    """A small study, with its untested stretches filled up by variants of no effect."""
    folder, out = work / f"scoring-study-{variants}", work / "scoring-shared"
    if not folder.exists():
        study = snpcore.run(snpcore.simulate(1000, 5000, causal=5).cohort, folds=0)
        rng, row = np.random.default_rng(0), pl.int_range(pl.len())
        pool = study.variants.filter(pl.col("p") > 1e-3, pl.col("fate") == "kept")
        jitter = pl.Series(rng.uniform(0.95, 1, variants), dtype=pl.Float32)
        more = pool[np.sort(rng.integers(pool.height, size=variants))].with_columns(
            pl.col("frequency", "beta", "se", "p") * jitter,
            pos=pl.col("pos").max() + 1 + 250 * row.over("chrom"),
            variant_id="rs" + (row + 2_000_000_000).cast(pl.String),
        )
        table = pl.concat([study.variants, more], how="vertical_relaxed")
        replace(study, variants=table.sort(pl.col("chrom").cast(int), "pos")).save(folder)
    return Result(
        "export",
        f"{variants:,} variants",
        time_call(lambda: snpcore.export(folder, out, threads=THREADS), 1),
        time_snpcore("export", folder, "--out", out),
    )


def benchmarks(work: Path) -> Iterator[Result]:
    for people, variants in COHORTS:
        yield from _scoring(work, people, variants)
    yield _export(work, EXPORTED)
