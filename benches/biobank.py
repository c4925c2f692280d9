"""A cohort of 20,000 × 88,000 from msprime, 4,000 more people to score, and five traits on them.

Each of 22 chromosomes is ten independent stretches of 2 Mb, with 400 variants of frequency over 2% in each.
Causal variants lie on the odd chromosomes, so the even ones measure calibration. The `structured` cohort has
three populations that differ in mean, and a third of its people in sibships of four that share an
environment. No id tells of either.

    bank = Biobank(work)                  # `bank.prefix` and `bank.later` are PLINK files, with no trait
    trait = bank.trait("binary-2000")  # `.values` of all 24,000, `.causal`, `.effect`, and `.table`, a file
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import snpcore
from scipy.special import ndtri

PEOPLE, LATER = 20_000, 4000
CHROMOSOMES, STRETCHES, STRETCH_BP, STRETCH_VARIANTS = 22, 10, 2_000_000, 400
VARIANTS = CHROMOSOMES * STRETCHES * STRETCH_VARIANTS
MIN_MAF = 0.02
SIBSHIP = 4
# The chance that a child's haplotype changes from one stretch to the next, for 1.5 Morgans a chromosome.
CROSSOVER = 0.13
# The shares of the liability's variance in the structured cohort.
POPULATION_SHARE, HOME_SHARE = 0.05, 0.15
# Nothing was tuned on this seed of the traits.
SEED = 1
# Causal variants, heritability, and the share of cases.
TRAITS = {
    "binary-2000": (2000, 0.5, 0.3),
    "binary-200": (200, 0.4, 0.3),
    "rare-200": (200, 0.5, 0.03),
    "quantitative-2000": (2000, 0.5, None),
    "quantitative-200": (200, 0.4, None),
}
EVERYONE = np.arange(PEOPLE + LATER)
POPULATION = EVERYONE // SIBSHIP % 3
IN_SIBSHIP = EVERYONE // (3 * SIBSHIP) % 3 == 0


def _stretch(populations: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Variants × haplotypes, population by population, and the positions."""
    import msprime

    demography = msprime.Demography.isolated_model([10_000] * (populations + 1))
    demography.add_population_split(500, derived=list(range(populations)), ancestral=populations)
    ancestry = msprime.sim_ancestry(
        dict.fromkeys(range(populations), len(EVERYONE) // populations),
        demography=demography,
        sequence_length=STRETCH_BP,
        recombination_rate=1e-8,
        random_seed=seed,
    )
    trees = msprime.sim_mutations(ancestry, 2e-9, model=msprime.BinaryMutationModel(), random_seed=seed)
    rows = {
        int(v.site.position) + 1: v.genotypes.astype(np.uint8)
        for v in trees.variants(copy=False)
        if abs(np.count_nonzero(v.genotypes) / trees.num_samples - 0.5) < 0.5 - MIN_MAF
    }
    chosen = np.sort(np.random.default_rng(seed).choice(list(rows), STRETCH_VARIANTS, replace=False))
    return np.array([rows[pos] for pos in chosen]), chosen


def _simulate(structured: bool, beds: list[Path]) -> np.ndarray:
    """Writes the two .bed files, and returns the positions."""
    rng, positions = np.random.default_rng(0), []
    place = np.argsort(np.argsort(POPULATION, kind="stable")) if structured else EVERYONE
    child = IN_SIBSHIP & structured
    parents = np.where(child, place[EVERYONE // SIBSHIP * SIBSHIP + np.arange(2)[:, None]], place)
    with open(beds[0], "wb") as first, open(beds[1], "wb") as second:
        for number in range(CHROMOSOMES * STRETCHES):
            if number % STRETCHES == 0:
                side = rng.integers(2, size=parents.shape)
            side ^= rng.random(parents.shape) < CROSSOVER
            haplotypes, pos = _stretch(3 if structured else 1, number + 1)
            a, b = 2 * parents + np.where(child, side, np.arange(2)[:, None])
            codes = np.uint8([3, 2, 0])[haplotypes.take(a, axis=1) + haplotypes.take(b, axis=1)]
            rows = codes[:, 0::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6
            for file, part in zip((first, second), np.hsplit(rows, [PEOPLE // 4]), strict=True):
                file.write(b"\x6c\x1b\x01" * (number == 0) + part.tobytes())
            positions.append(pos + number % STRETCHES * STRETCH_BP)
    return np.concatenate(positions)


@dataclass(frozen=True)
class Planted:
    """A trait. `effect` is on the liability, for a copy of allele A of each `causal` variant."""

    values: np.ndarray
    causal: np.ndarray
    effect: np.ndarray
    heritability: float
    table: Path


class Biobank:
    """The cohort, which is kept in `work` between runs."""

    def __init__(self, work: Path, structured: bool = False) -> None:
        self.structured = structured
        self.prefix = work / ("structured" if structured else "biobank")
        self.later = work / f"{self.prefix.name}-later"
        self.chrom = np.arange(VARIANTS) // (STRETCHES * STRETCH_VARIANTS) + 1
        if self.later.with_suffix(".fam").exists():
            return
        work.mkdir(parents=True, exist_ok=True)
        pos = _simulate(structured, [prefix.with_suffix(".bed") for prefix in (self.prefix, self.later)])
        bim = "".join(f"{self.chrom[j]}\tv{j}\t0\t{pos[j]}\tA\tG\n" for j in range(VARIANTS))
        for prefix, people in ((self.prefix, EVERYONE[:PEOPLE]), (self.later, EVERYONE[PEOPLE:])):
            prefix.with_suffix(".bim").write_text(bim)
            prefix.with_suffix(".fam").write_text("".join(f"p{i} p{i} 0 0 0 -9\n" for i in people))

    def dosages(self, variants: np.ndarray, later: bool = False) -> np.ndarray:
        """People × the given variants."""
        return snpcore.read(self.later if later else self.prefix).genotypes.take(variants).dosages()

    def trait(self, name: str, seed: int = SEED) -> Planted:
        """Normal effects on standardised genotypes. `table` has FID, IID and `y`, with cases as 1."""
        n_causal, heritability, case_share = TRAITS[name]
        rng = np.random.default_rng([seed, list(TRAITS).index(name)])
        causal = np.sort(rng.choice(np.flatnonzero(self.chrom % 2), n_causal, replace=False))
        x = np.vstack([self.dosages(causal), self.dosages(causal, later=True)]).astype(np.float32)
        effect = rng.normal(size=n_causal) / x.std(axis=0)
        genetic = (x @ effect.astype(np.float32)).astype(float)
        size = np.sqrt(heritability) / genetic.std()
        noise = rng.normal(size=len(x)) * np.sqrt(1 - heritability)
        if self.structured:
            home = rng.normal(size=len(x))[np.where(IN_SIBSHIP, EVERYONE // SIBSHIP * SIBSHIP, EVERYONE)]
            noise *= np.sqrt(1 - (POPULATION_SHARE + HOME_SHARE) / (1 - heritability))
            noise += np.sqrt(HOME_SHARE) * home + np.sqrt(1.5 * POPULATION_SHARE) * (POPULATION - 1)
        liability = size * (genetic - genetic.mean()) + noise
        values = liability if case_share is None else (liability > -ndtri(case_share)).astype(np.int8)
        table = self.prefix.with_name(f"{self.prefix.name}-{name}-{seed}.tsv")
        if not table.exists():
            ids = [f"p{i}" for i in range(PEOPLE)]
            pl.DataFrame({"FID": ids, "IID": ids, "y": values[:PEOPLE]}).write_csv(table, separator="\t")
        return Planted(values, causal, size * effect, heritability, table)
