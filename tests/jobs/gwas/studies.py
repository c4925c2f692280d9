"""Studies for the report's tests: one real run, and others made from it."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import snpcore
from snpcore.biology import References, interpret
from snpcore.data.traits import Quantitative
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


def whole_genome(study, cohort, quantitative=False):
    """`study` with made-up signals, heritability and LD with the leads, and perhaps a measured trait."""
    random, copies = np.random.default_rng(1), cohort.genotypes.dosages().astype(float)
    variants, loci, samples = study.variants, study.loci, study.samples
    r, pip, sets = np.full(variants.height, np.nan), np.zeros(variants.height), []
    for lead, chrom, pos in loci.select("variant_id", "chrom", "pos").reverse().iter_rows():
        near = np.flatnonzero((variants["chrom"] == chrom) & ((variants["pos"] - pos).abs() < 6e6))
        r[near] = np.corrcoef(copies[:, [variants["variant_id"].index_of(lead), *near]].T)[0, 1:]
        members = near[r[near] ** 2 > 0.6]
        pip[members] = 1 / len(members)
        sets.insert(0, ",".join(variants["variant_id"].gather(members)))
    variants = variants.with_columns(
        pl.Series("r_lead", r, nan_to_null=True), log10p=-pl.col("p").log10(), pip=pip
    )
    signals = loci.select(
        *("variant_id", "chrom", "pos", "beta", "se", "p", pl.Series("credible_set", sets, pl.String)),
        locus="variant_id",
        probability=1 - pl.col("q"),
    )
    metrics = study.metrics | {"h2": 0.41, "h2_ci": [0.33, 0.5], "mixed_model": False, "auc_panel": 0.7}
    if quantitative:
        value = samples["score"] / 3 + 50 + random.normal(size=samples.height)
        samples = samples.drop("status").with_columns(value=value, prediction=pl.col("score") / 3 + 50)
        kept = samples.drop_nulls("prediction")
        metrics = {key.replace("auc", "r2"): entry for key, entry in metrics.items()} | {
            "kind": "quantitative",
            "trait": "HDL (mg/dL)",
            "n": kept.height,
            "baselines": {"covariates_and_ancestry": {"r2": 0.02}},
            "calibration": Quantitative(kept["value"].to_numpy()).calibration(kept["prediction"].to_numpy()),
        }
    return replace(study, variants=variants, signals=signals, samples=samples, metrics=metrics)


@cache
def _run():
    made = snpcore.simulate(800, 3000, causal=8, heritability=0.8, populations=3, spacing_bp=200_000)
    return made, with_biology(snpcore.run(made.cohort, folds=3), made.truth["variant_id"])


@cache
def strong():
    made, study = _run()
    return whole_genome(study, made.cohort)


@cache
def measured():
    made, study = _run()
    return whole_genome(study, made.cohort, quantitative=True)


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
    study, cohort = measured(), _run()[0].cohort
    longer = pl.col("^(variant_id|locus|credible_set|proxies)$").str.replace_all("sim", f"{LONG}_")
    frames = {name: getattr(study, name).with_columns(longer) for name in ("loci", "variants", "signals")}
    study = replace(study, **frames, metrics=study.metrics | {"trait": LONG, "mixed_model": True})
    return study, replace(cohort, variants=cohort.variants.with_columns(longer))
