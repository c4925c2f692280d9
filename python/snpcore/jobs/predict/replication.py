"""Each signal of a study, tested again in a new cohort."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtr

from snpcore.association.scanning import variant_tests
from snpcore.base.arrays import Array
from snpcore.base.regression import orthonormal, residual
from snpcore.base.stats import Z_95, two_sided_p
from snpcore.data.alleles import FATES, align, with_frequencies
from snpcore.data.products import Standardized
from snpcore.jobs.gwas.study import OPTIONAL_TABLES, TABLES, Study, scan_variants
from snpcore.jobs.predict.newcomers import Newcomers
from snpcore.options.scoring import Matching
from snpcore.prediction.model import Model
from snpcore.prediction.scoring import on_one_build

_NAMES = ["variant_id", "chrom", "pos", "effect_allele", "other_allele"]
_BATCH = 64  # signals that are unpacked at a time


def signals_of(folder: Path) -> pl.DataFrame | None:
    """The signals in a results folder with their alleles, or else its loci. None for a bare model."""
    if not (folder / Study.KIND.record).exists():
        return None
    saved = Study.open(folder)
    signals = saved.optional(OPTIONAL_TABLES["signals"])
    if signals is None:
        signals = saved.table(TABLES["loci"])
    if lacking := [name for name in _NAMES if name not in signals]:
        alleles = scan_variants(saved).select("variant_id", *lacking).collect()
        signals = signals.join(alleles, on="variant_id", how="left", maintain_order="left")
    return signals


def replicate(signals: pl.DataFrame, model: Model, people: Newcomers, matching: Matching) -> pl.DataFrame:
    """One row a signal: its effect in the study, and its test among `people`, for the study's effect allele.

    `replicated` is the same direction at p < 0.05, and `power` the chance of that if the study's effect is
    the true one. It is null where the two traits are of different kinds.
    """
    own = signals.select(*_NAMES[:3], a1="effect_allele", a2="other_allele")
    own = own.with_columns(frequency=signals.get_column("frequency", default=None))
    # A few signals do not show a file's strand, and the model's other variants do.
    others = model.variants.select(own.columns).join(own, on="variant_id", how="anti")
    variants, cohort = on_one_build(
        pl.concat([own, others], how="vertical_relaxed"), people.cohort, matching.chain
    )
    found = align(variants, with_frequencies(cohort, variants))
    matched, swapped, rows = (values[: own.height] for values in (found.matched, found.swapped, found.row))
    tests = np.full((4, own.height), np.nan)
    if matched.any():
        tests[:, matched] = _tests(people, rows[matched])
    frequency, n, beta, se = tests
    beta, before = np.where(swapped, -beta, beta), signals["beta"].cast(pl.Float64).to_numpy()
    comparable = model.trait.kind.kind == people.trait.kind
    table = pl.DataFrame(
        {
            "match": pl.Series(list(FATES)).gather(found.fate[: own.height]),
            "frequency": np.where(swapped, 1 - frequency, frequency),
            "n": pl.Series(n, nan_to_null=True).cast(pl.Int64),
            "beta": beta,
            "se": se,
            "p": two_sided_p(beta / se),
            "power": ndtr(np.abs(before) / se - Z_95) * (1 if comparable else np.nan),
        },
        nan_to_null=True,
    )
    same = pl.col("beta") * pl.col("beta_study") > 0
    study = signals.select(*_NAMES, pl.col("beta", "se", "p").cast(pl.Float64).name.suffix("_study"))
    return study.hstack(table).with_columns(same_direction=same, replicated=same & (pl.col("p") < 0.05))


def _tests(people: Newcomers, rows: Array) -> Array:
    """The frequency, n, effect and standard error of these variants. Families widen the error."""
    trait, fixed = people.trait, people.fixed
    genotypes = people.cohort.take(rows).genotypes
    estimates, moments = variant_tests(genotypes, trait, fixed)
    tests = np.array([moments.mean / 2, moments.called, *estimates.T[:2]], np.float64)
    left, basis = trait.values - trait.expected(fixed @ trait.regress(fixed)), orthonormal(fixed)
    x = Standardized.centered(genotypes)
    for start in range(0, len(rows), _BATCH):
        batch = slice(start, start + _BATCH)
        parts = residual(x.take(batch).transposed().T, basis).T * left
        tests[3, batch] *= people.inflation(parts - parts.mean(axis=1, keepdims=True))
    return tests
