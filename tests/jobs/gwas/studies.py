"""Studies for the report's tests: real runs, and others made from them."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import snpcore
from snpcore.biology import References, interpret
from snpcore.options.biology import Biology
from snpcore.simulation.references import simulate_biology

LONG = "chr12_111803962_GGAGTTCGAGACCAGCCTGGCCAACATGGTGAAACCCCGTCTCTACTAAAAATACAAAAATTAGCCGGGCGTGGTGGCGC_G"
MARKUP = '<img src=x onerror="document.title=1"></td></text><script>document.title=2</script>'


def with_biology(study, causal, rename=lambda column: column):
    made_up = simulate_biology(study.variants, causal)
    genes = made_up.genes.with_columns(rename(pl.col("symbol")))
    sets = made_up.sets.with_columns(rename(pl.col("set_id", "name", "gene")))
    biology = interpret(study.loci, study.variants, References(Biology(genes=genes, sets=sets)))
    return replace(study, loci=biology.loci, biology=biology)


@cache
def _run(kind, name):
    made = snpcore.simulate(
        800, 3000, causal=8, heritability=0.8, populations=3, spacing_bp=200_000, trait_kind=kind
    )
    cohort = replace(made.cohort, trait_name=name)
    return cohort, with_biology(snpcore.run(cohort, folds=3), made.truth["variant_id"])


def strong():
    return _run("binary", "asthma")[1]


def measured():
    return _run("quantitative", "HDL (mg/dL)")[1]


@cache
def empty():
    study = snpcore.run(snpcore.simulate(200, 2000, causal=0).cohort, fdr=1e-4, folds=3)
    return with_biology(study, study.variants["variant_id"].head(3))


@cache
def marked_up():
    """Markup in every variant id, allele, gene, set and file name."""
    study = strong()
    loci, variants, signals = (
        frame.with_columns(pl.col("^(variant_id|tag_id|proxies|effect_allele|locus|credible_set)$") + MARKUP)
        for frame in (study.loci, study.variants, study.signals)
    )
    provenance = {**study.provenance, "note": MARKUP, "inputs": [{"path": "<b>a.bed", "sha256": MARKUP}]}
    study = replace(study, loci=loci, variants=variants, signals=signals, provenance=provenance)
    study = replace(study, metrics=study.metrics | {"trait": MARKUP, "covariates": [MARKUP]})
    return with_biology(study, loci["variant_id"], lambda column: column + MARKUP)


def large(n_variants, n_loci):
    """The strong study's people and metrics, with any number of variants and loci."""
    study, random = strong(), np.random.default_rng(0)
    p = random.random(n_variants)
    leads = random.choice(n_variants, n_loci, replace=False)
    p[leads] = np.sort(10 ** -(6 + random.exponential(6, n_loci)))
    row = pl.int_range(pl.len())
    variants = study.variants[random.integers(study.variants.height, size=n_variants)].with_columns(
        variant_id=pl.format("v{}", row),
        chrom=(row * 22 // n_variants + 1).cast(pl.String),
        pos=(row * 22 % n_variants) * 120_000_000 // n_variants + 1,
        fate=pl.lit("kept"),
        tag_id=pl.lit(None, pl.String),
        p=p,
        log10p=-np.log10(p),
    )
    loci = study.loci[random.integers(study.loci.height, size=n_loci)].with_columns(
        *variants[leads].select("variant_id", "chrom", "pos", "p"),
        start=variants["pos"].gather(leads),
        end=variants["pos"].gather(leads),
        stability=random.integers(0, 21, n_loci) / 20,
        proxies=pl.Series(
            [",".join(f"v{lead - step}" for step in range(1, lead % 9)) or None for lead in leads]
        ),
    )
    return with_biology(
        replace(study, loci=loci, variants=variants, signals=None), loci["variant_id"].head(40)
    )


def long_named():
    """The measured study with a long name for its trait and for every variant, and its cohort."""
    cohort, study = _run("quantitative", "HDL (mg/dL)")
    longer = pl.col("^(variant_id|locus|credible_set|proxies)$").str.replace_all("sim", f"{LONG}_")
    frames = {name: getattr(study, name).with_columns(longer) for name in ("loci", "variants", "signals")}
    study = replace(study, **frames, metrics=study.metrics | {"trait": LONG, "mixed_model": True})
    return study, replace(cohort, variants=cohort.variants.with_columns(longer))
