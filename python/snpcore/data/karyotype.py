"""Whether the chromosomes numbered 23 to 26 are X, Y, XY and MT, as in people, or autosomes."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl

from snpcore.base.arrays import Array, spread_evenly
from snpcore.data.cohort import Cohort
from snpcore.data.genome import AUTOSOMES, HUMAN_AUTOSOMES, GenomeMap, plain_names
from snpcore.data.genotypes import Genotypes, expected_heterozygous, frequency

log = logging.getLogger("snpcore")

UNKNOWN, MALE, FEMALE = 0, 1, 2
_PROBE_VARIANTS = 2048
# Fewer expected calls of a kind than this say nothing by their absence.
_LEAST_EXPECTED = 10


def recorded_sex(samples: pl.DataFrame) -> Array:
    return samples["sex"].fill_null(UNKNOWN).to_numpy()


def counts_among(genotypes: Genotypes, samples: Array) -> Array:
    """`Genotypes.counts` in the samples of a mask, which may be empty."""
    if not samples.any() or not genotypes.n_variants:
        return np.zeros((genotypes.n_variants, 4), np.uint32)
    return genotypes.take(samples=samples).counts()


def _probe(genotypes: Genotypes, variants: Array) -> Genotypes:
    return genotypes.take(spread_evenly(np.flatnonzero(variants), _PROBE_VARIANTS))


def _sure(genotypes: Genotypes) -> Genotypes:
    """Of dosages, the near-certain calls of the better variants: an uncertain man looks heterozygous."""
    if not genotypes.has_dosages or not genotypes.n_variants:
        return genotypes
    info = genotypes.moments().info
    return genotypes.take(info >= min(0.9, np.quantile(info, 0.75))).best_guess(0.1)


def is_inbred(genotypes: Genotypes, genome: GenomeMap) -> bool:
    """Whether the autosomes have under half the heterozygous calls that their frequencies imply."""
    counts = _probe(genotypes, genome.autosomal).counts()
    return bool(counts[:, 1].sum() < 0.5 * expected_heterozygous(counts).sum())


def _diploid(counts: Array) -> bool | None:
    """Whether each of the three genotypes is there, at half its expected number or more. None if unclear.

    Haploid calls lack the heterozygote or, where they are coded 0 and 1, one homozygote.
    """
    share, called = np.nan_to_num(frequency(counts)), counts[:, :3].sum(axis=1)
    expected = np.array([(1 - share) ** 2, 2 * share * (1 - share), share**2]) @ called
    enough, scarce = expected >= _LEAST_EXPECTED, counts[:, :3].sum(axis=0) < expected / 2
    return False if (enough & scarce).any() else True if enough.all() else None


def _not_human(cohort: Cohort) -> str | None:
    """What shows that the numbers after 22 are autosomes, if anything does."""
    genome, sex = GenomeMap(cohort.variants), recorded_sex(cohort.samples)
    if is_inbred(cohort.genotypes, genome):
        return "the samples are inbred lines"
    on_x = _sure(_probe(cohort.genotypes, genome.on("X")))
    males, females = (_diploid(counts_among(on_x, sex == code)) for code in (MALE, FEMALE))
    if males is False or (males and females is False):
        return None
    if males:
        return "recorded males are heterozygous on 23"
    for name, number in (("Y", 24), ("MT", 26)):
        if _diploid(_sure(_probe(cohort.genotypes, genome.on(name))).counts()):
            return f"samples are heterozygous on {number}"
    return None


def with_autosomes(cohort: Cohort, given: int | None) -> Cohort:
    """The cohort with its number of autosomes in `variants`, if that is `given` or the data ask for it.

    `GenomeMap` reads it there, so that every step agrees.
    """
    if given is None and AUTOSOMES not in cohort.variants:
        names = cohort.variants["chrom"].drop_nulls().unique().to_list()
        plain, spelled = plain_names(names), plain_names(names, autosomes=10**6)
        numbers = [int(spelled[name]) for name in names if plain[name] != spelled[name]]
        if numbers and (evidence := _not_human(cohort)):
            given = max(numbers)
            log.info(
                f"The chromosomes numbered after {HUMAN_AUTOSOMES} are read as autosomes, since {evidence}; "
                "--autosomes N settles it."
            )
    if given is None:
        return cohort
    return replace(cohort, variants=cohort.variants.with_columns(pl.lit(given, pl.Int16).alias(AUTOSOMES)))
