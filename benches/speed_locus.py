"""One locus of a study of 20,000 people, beside PLINK's LD matrix and its conditional tests."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl
import snpcore
from harness import THREADS, Result, time_call, time_process, time_snpcore

PEOPLE, VARIANTS, MANY = 20_000, 6000, 3_000_000


def padded(study: snpcore.Study, prefix: Path, n_variants: int) -> snpcore.Study:
    """The study and its files with more variants, on other chromosomes, as a hole in the .bed."""
    row, extra = pl.int_range(pl.len()), n_variants - study.variants.height
    more = study.variants.sample(extra, with_replacement=True, seed=1).with_columns(
        variant_id=pl.format("rs{}", row), chrom=(4 + row * 19 // extra).cast(pl.String), pos=100 * row + 1
    )
    bim = more.select("chrom", "variant_id", pl.lit(0), "pos", "effect_allele", "other_allele")
    with open(f"{prefix}.bim", "ab") as file:
        bim.write_csv(file, separator="\t", include_header=False)
    os.truncate(f"{prefix}.bed", 3 + n_variants * -(-study.samples.height // 4))
    return replace(study, variants=pl.concat([study.variants, more]))


def compare(work: Path, study: snpcore.Study, prefix: Path) -> Iterator[Result]:
    folder, out, lead = work / "locus_run", work / "locus_out", study.loci["variant_id"][0]
    study.save(folder)
    region = snpcore.locus(folder, lead).metrics
    size = f"{study.samples.height:,} people, {region['n_variants']:,} of {study.variants.height:,} variants"
    plink = [
        "plink1.9",
        "--allow-no-sex",
        "--bfile",
        prefix,
        "--threads",
        THREADS,
        "--out",
        work / "locus_plink",
    ]
    plink += ["--chr", region["chrom"], "--from-bp", region["start"], "--to-bp", region["end"]]
    plink += ["--r", "square", "gz"]
    for feature, given in (("locus", []), ("locus --condition", ["--condition", lead])):
        options = {"condition": given[1:], "out": out, "threads": THREADS}
        yield Result(
            feature,
            size,
            time_call(lambda options=options: snpcore.locus(folder, lead, **options)),
            time_snpcore("locus", folder, lead, *given, "--out", out, repeats=3),
            "plink1.9 --r" + " --logistic" * bool(given),
            time_process(*plink, *["--logistic", *given] * bool(given), repeats=3),
        )


def benchmarks(work: Path) -> Iterator[Result]:
    logging.disable(logging.WARNING)
    prefix = work / "locus_cohort"
    snpcore.simulate(PEOPLE, VARIANTS, chromosomes=3, spacing_bp=1000).save(prefix)
    study = snpcore.run(prefix, folds=0)
    yield from compare(work, study, prefix)
    yield from compare(work, padded(study, prefix, MANY), prefix)
