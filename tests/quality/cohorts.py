"""Cohorts with the shapes of real studies, and the screens run on them."""

import numpy as np
from snpcore.data.genome import GenomeMap
from snpcore.data.karyotype import recorded_sex
from snpcore.options.quality import Thresholds
from snpcore.quality.fates import VariantFate
from snpcore.quality.people import check_people
from snpcore.quality.screens import Screen, barred, probe_of
from snpcore.quality.variants import check_variants

from tests.oracles import cohort_of


def fates(frame):
    return {row: fate for row, fate in enumerate(frame["fate"]) if fate != "kept"}


def named(codes):
    return {int(row): VariantFate(codes[row]).name for row in np.flatnonzero(codes)}


def spread(dosages, last=(), **columns):
    """A cohort on 18 autosomes, whose last variants lie on the chromosomes `last`."""
    p = dosages.shape[1] - len(last)
    chrom = [str(1 + 18 * j // p) for j in range(p)] + list(last)
    return cohort_of(dosages, chrom, np.arange(1, len(chrom) + 1) * 150_000, **columns)


def unlinked(rng, n, p, least=0.1):
    return rng.binomial(2, rng.uniform(least, 0.5, p), (n, p)).astype(np.int8)


def populations(rng, sizes, p, fst):
    """Balding and Nichols's model, with a drift of `fst` for each population."""
    ancestral = rng.uniform(0.05, 0.5, p)
    shares = [rng.beta(ancestral * (1 / f - 1), (1 - ancestral) * (1 / f - 1)) for f in fst]
    return np.vstack([rng.binomial(2, share, (n, p)) for share, n in zip(shares, sizes, strict=True)])


def imputed(rng, haplotypes, share, noise):
    """The posterior mean of each allele, seen through normal `noise`."""
    seen = haplotypes + noise * rng.normal(size=haplotypes.shape)
    return 1 / (1 + (1 - share) / share * np.exp((0.5 - seen) / noise**2))


def checked(cohort):
    """The kept people's genotypes, the map, the checks of the variants, and a maker of screens."""
    genome, limits = GenomeMap(cohort.variants), Thresholds()
    people = check_people(cohort.genotypes, genome, recorded_sex(cohort.samples), limits)
    genotypes, context = cohort.genotypes.take(samples=people.kept), people.context(limits)
    checks = check_variants(genotypes, genome, context)

    def screen(trait, *trainings):
        masks = [mask[people.kept] for mask in trainings or [trait.known]]
        return Screen(trait.take(people.kept), masks, context, probe_of(genotypes, genome, checks))

    return genotypes, genome, checks, screen


def screened(cohort, trait=None, training=None):
    """The fate of each variant under the screens of a trait."""
    *block, screen = checked(cohort)
    trait = cohort.trait if trait is None else trait
    return barred(*block, [screen(trait, trait.known if training is None else training)])[0][0]


def with_sex_chromosomes(rng, n=300):
    male = rng.random(n) < 0.5
    dosages = rng.binomial(2, rng.uniform(0.02, 0.5, 1500), (n, 1500))
    dosages[male, 1200:] = 2 * rng.binomial(1, dosages[:, 1200:].mean(axis=0) / 2, (male.sum(), 300))
    dosages[~male, 1480:] = -1
    return (
        dosages,
        ["1"] * 1200 + ["X"] * 280 + ["Y"] * 20,
        np.arange(1, 1501) * 100_000,
        np.where(male, 1, 2),
    )
