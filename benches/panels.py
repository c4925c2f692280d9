"""Genotypes from msprime and traits on them, so that no accuracy figure rests on our own simulator."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes
from snpcore.data.traits import Binary, Quantitative

CHROMOSOMES = 20
MIN_MAF = 0.01


def panel(work: Path, people: int, variants: int, populations: int = 1) -> tuple[np.ndarray, pl.DataFrame]:
    """Haplotypes × variants, two rows a person, and the variants. Kept in `work` between runs.

    One variant lies in about every 2 kb. Two populations parted 1,000 generations ago (Fst about 0.05),
    and each has one half of the people.
    """
    path = work / f"panel-{people}-{variants}-{populations}.npz"
    if not path.exists():
        parts = [_chromosome(people, variants // CHROMOSOMES, populations, c + 1) for c in range(CHROMOSOMES)]
        haplotypes, pos = (np.concatenate(column) for column in zip(*parts, strict=True))
        np.savez(path, haplotypes=np.packbits(haplotypes.T, axis=1), pos=pos)
    with np.load(path) as saved:
        frame = pl.DataFrame(
            {
                "chrom": np.repeat(np.arange(1, CHROMOSOMES + 1), variants // CHROMOSOMES).astype(str),
                "pos": saved["pos"],
            }
        ).with_columns(variant_id=pl.format("v{}", pl.int_range(variants)), a1=pl.lit("A"), a2=pl.lit("G"))
        return np.unpackbits(saved["haplotypes"], axis=1, count=variants).view(np.int8), frame


def _chromosome(people: int, variants: int, populations: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    import msprime

    demography = msprime.Demography.isolated_model([10_000] * (populations + 1))
    demography.add_population_split(1000, derived=list(range(populations)), ancestral=populations)
    ancestry = msprime.sim_ancestry(
        dict.fromkeys(range(populations), people // populations),
        demography=demography,
        sequence_length=2000 * variants,
        recombination_rate=1e-8,
        random_seed=seed,
    )
    trees = msprime.sim_mutations(ancestry, 1.25e-8, model=msprime.BinaryMutationModel(), random_seed=seed)
    rows = {int(v.site.position) + 1: v.genotypes.astype(np.uint8) for v in trees.variants(copy=False)}
    common = [pos for pos, row in rows.items() if MIN_MAF <= row.mean() <= 1 - MIN_MAF]
    chosen = np.sort(np.random.default_rng(seed).choice(common, variants, replace=False))
    return np.array([rows[pos] for pos in chosen]), chosen


def as_cohort(dosages: np.ndarray, variants: pl.DataFrame, values: np.ndarray) -> Cohort:
    """A cohort whose ids say nothing of families. True and false are a status."""
    samples = pl.DataFrame({"IID": [f"p{i}" for i in range(len(values))]})
    samples = samples.select(FID="IID", IID="IID", sex=pl.lit(None, pl.Int8))
    trait = (Binary if values.dtype == bool else Quantitative)(values.astype(float))
    return Cohort(Genotypes.from_dosages(dosages), variants, samples).with_trait(trait)


@dataclass(frozen=True)
class Trait:
    status: np.ndarray
    causal: np.ndarray


def liability_trait(dosages: np.ndarray, n_causal: int, heritability: float, seed: int) -> Trait:
    """Normal effects on standardised genotypes; the upper half of the liability are cases."""
    rng = np.random.default_rng([seed, n_causal])
    causal = rng.choice(dosages.shape[1], n_causal, replace=False)
    chosen = dosages[:, causal].astype(float)
    genetic = (chosen - chosen.mean(axis=0)) / chosen.std(axis=0) @ rng.normal(size=n_causal)
    noise = rng.normal(size=len(dosages))
    liability = np.sqrt(heritability) * genetic / genetic.std() + np.sqrt(1 - heritability) * noise
    return Trait(liability > 0, causal)


TRAINING = 1800
ARCHITECTURES = {20: 0.5, 100: 0.6, 1000: 0.7}


class PowerPanel:
    """1,800 training people and 3,000 new ones at 50,000 variants."""

    def __init__(self, work: Path) -> None:
        haplotypes, self.variants = panel(work, 4800, 50_000)
        self.dosages = haplotypes[0::2] + haplotypes[1::2]

    def study(self, n_causal: int, seed: int) -> tuple[Cohort, Trait]:
        """The training cohort, and the trait of all the people."""
        trait = liability_trait(self.dosages, n_causal, ARCHITECTURES[n_causal], seed)
        return as_cohort(self.dosages[:TRAINING], self.variants, trait.status[:TRAINING]), trait
