"""Simulated cohorts with LD, missing calls, populations, families and planted loci."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array, generator
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes, frequency
from snpcore.data.products import Standardized
from snpcore.data.traits import Binary, Quantitative, Trait
from snpcore.io import write_plink
from snpcore.io.formats.plink import scratch_folder, start_bed
from snpcore.io.output import PathLike
from snpcore.options import keywords
from snpcore.options.running import Seed
from snpcore.options.simulation import SimulatedCohort, SimulatedTrait

TRUTH_SUFFIX = ".truth.tsv"
MAX_GENOTYPES = 10**12
FOUNDERS = 256
BLOCK_BP = 25_000
# The mean share of haplotypes that change founder from one block to the next.
SWITCH = 0.3
CROSSOVERS_A_BP = 1e-8
# The share of alleles that differ from their founder's, as through recurrent mutation.
NOISE = 0.002
_IN_MEMORY_BYTES = 1 << 28


@dataclass(frozen=True)
class Simulation:
    """A simulated `cohort`, and its `truth`: `variant_id chrom pos effect_allele other_allele effect`.

    `effect` is the change in the trait or its liability, of variance 1, for a copy of the effect allele.
    """

    cohort: Cohort
    truth: pl.DataFrame

    def save(self, prefix: PathLike) -> None:
        """Writes .bed, .bim, .fam and `.truth.tsv`."""
        write_plink(self.cohort, prefix, {TRUTH_SUFFIX: self.truth}, by="simulate")


def _pack(bits: Array) -> Array:
    """Rows of 4 × bytes zeros and ones, as the low bits of .bed codes."""
    return bits[:, 0] | bits[:, 1] * np.uint8(4) | bits[:, 2] * np.uint8(16) | bits[:, 3] * np.uint8(64)


class _SparseBits:
    """Random rows of low bits, each set with a given chance, cut from one long strip."""

    def __init__(self, rng: np.random.Generator, chance: float, row_bytes: int) -> None:
        strip = _pack((rng.random((1, 4, (1 << 20) + row_bytes), np.float32) < chance).view(np.uint8))[0]
        self.rng, self.rows = rng, np.lib.stride_tricks.sliding_window_view(strip, row_bytes)

    def draw(self, count: int) -> Array:
        return self.rows[self.rng.integers(len(self.rows), size=count)]


@dataclass
class _Genomes:
    """Mosaics of founder haplotypes.

    The founders stand in a ring, and a mutation is carried by an arc of it, as by a clade. Each population
    has its own founder frequencies, drawn so that allele frequencies follow Balding and Nichols's model.
    Siblings copy the four haplotypes of parents who are not in the cohort.
    """

    rng: np.random.Generator
    population: Array
    family: Array
    fst: float
    missing: float

    def __post_init__(self) -> None:
        self.row_bytes = -(-len(self.family) // 4)
        self.noise = _SparseBits(self.rng, NOISE, self.row_bytes)
        self.gaps = _SparseBits(self.rng, self.missing, self.row_bytes)
        # Sample 4b + phase sits at [phase, b], the layout that `_pack` takes.
        self.family_at = np.resize(self.family, 4 * self.row_bytes).reshape(-1, 4).T
        self.parent_population = np.repeat(self.population[np.unique(self.family, return_index=True)[1]], 4)

    def _founder_pools(self) -> Array:
        """For each population, founders in proportion to their frequencies there."""
        pools = []
        for _ in range(self.population.max() + 1):
            shares = np.full(FOUNDERS, 1 / FOUNDERS)
            if self.population.max() > 0:
                shares = self.rng.dirichlet(shares * (1 - self.fst) / self.fst)
            pools.append(self.rng.choice(FOUNDERS, 1 << 14, p=shares).astype(np.uint8))
        return np.array(pools)

    def chromosome(self, pos: Array) -> Iterator[Array]:
        """The .bed rows of the variants at `pos`, block by block."""
        rng, n_parental = self.rng, len(self.parent_population)
        founder = np.zeros(n_parental, np.uint8)
        copied = (
            4 * self.family_at
            + np.array([0, 2])[:, None, None]
            + rng.integers(2, size=(2, 4, self.row_bytes))
        )
        hotspots = np.sort(rng.integers(pos[-1] + 1, size=min(pos[-1] // BLOCK_BP, 4 * len(pos))))
        bounds = np.unique([0, *np.searchsorted(pos, hotspots), len(pos)])
        for number, (start, end) in enumerate(itertools.pairwise(bounds)):
            if number % 50 == 0:
                pools = self._founder_pools()
            share = rng.beta(1, 1 / SWITCH - 1) if number else 1
            moved = np.flatnonzero(rng.random(n_parental, np.float32) < share)
            founder[moved] = pools[
                self.parent_population[moved], rng.integers(pools.shape[1], size=len(moved))
            ]
            crossovers = rng.poisson(
                copied.size * min(0.5, CROSSOVERS_A_BP * (pos[end - 1] - pos[start - 1 if start else 0]))
            )
            copied.flat[rng.integers(copied.size, size=crossovers)] ^= 1
            yield self._rows(founder[copied], end - start)

    def _rows(self, founder: Array, count: int) -> Array:
        rng, arcs = self.rng, int(np.ceil(count**0.85))
        first = rng.integers(FOUNDERS, size=(arcs, 1, 1), dtype=np.uint8)
        length = (5 * 26 ** np.sqrt(rng.random((arcs, 1, 1)))).astype(np.uint8)
        arc = rng.permutation(np.append(np.arange(arcs), rng.integers(arcs, size=count - arcs)))
        a, b = (
            _pack((side - first < length).view(np.uint8))[arc] ^ self.noise.draw(count) for side in founder
        )
        rows = ~((a | b) | (a & b) * np.uint8(2))
        if self.missing:
            gaps = self.gaps.draw(count)
            rows = rows & ~(gaps * np.uint8(2)) | gaps
        return rows


def _variant_map(
    rng: np.random.Generator, n_variants: int, chromosomes: int, spacing_bp: float
) -> list[Array]:
    sizes = np.diff(np.linspace(0, n_variants, min(chromosomes, n_variants) + 1).astype(int))
    return [np.cumsum(rng.geometric(1 / spacing_bp, size)) for size in sizes]


def _variants(rng: np.random.Generator, positions: list[Array]) -> pl.DataFrame:
    sizes = [len(pos) for pos in positions]
    pair = rng.integers(4, size=sum(sizes), dtype=np.uint8)
    return pl.DataFrame(
        {
            "chrom": pl.Series([str(c + 1) for c in range(len(sizes))]).gather(
                np.repeat(np.arange(len(sizes)), sizes)
            ),
            "pos": np.concatenate(positions),
            "variant_id": pl.select(pl.format("sim{}", pl.int_range(1, sum(sizes) + 1))).to_series(),
            "a1": pl.Series(list("AGCT")).gather(pair),
            "a2": pl.Series(list("GATC")).gather(pair),
        }
    )


def _store(rows: Iterator[Array], n_samples: int, n_variants: int) -> Genotypes:
    """The rows in memory or, if they are many, in a temporary file."""
    if n_samples * n_variants // 4 <= _IN_MEMORY_BYTES:
        return Genotypes.from_packed(np.concatenate(list(rows)), n_samples)
    with scratch_folder() as scratch:
        with open(bed := start_bed(scratch / "bed"), "ab") as file:
            file.writelines(block.data for block in rows)
        return Genotypes.open_bed(bed, n_samples, n_variants)


def _plant(
    rng: np.random.Generator, genotypes: Genotypes, n_causal: int, heritability: float
) -> tuple[Array, ...]:
    """Causal variants, their effects per allele, and each person's liability."""
    pool = np.sort(rng.choice(genotypes.n_variants, min(genotypes.n_variants, 20 * n_causal), replace=False))
    rarity = np.nan_to_num(np.abs(frequency(genotypes.take(pool).counts()) - 0.5), nan=1)
    causal = np.sort(pool[np.lexsort((rng.random(len(pool)), rarity > 0.4))[:n_causal]])
    x = Standardized.unit(genotypes.take(causal))
    effect = rng.choice([-1, 1], n_causal) * rng.uniform(0.5, 1.5, n_causal)
    genetic = x.dot(effect[:, None])[:, 0]
    size = np.sqrt(heritability) / genetic.std() if genetic.std() > 0 else 0
    noise = np.sqrt(1 - heritability) * rng.normal(size=genotypes.n_samples)
    return causal, size * effect * x.scale, size * genetic + noise


def _check_sizes(size: SimulatedCohort, causal: int) -> None:
    for name, value, most in (
        ("variants", size.variants, MAX_GENOTYPES // size.samples),
        ("causal", causal, size.variants),
        ("populations", size.populations, size.samples),
        ("family_size", size.family_size, size.samples // size.populations),
    ):
        if value > most:
            raise InputError(f"{name} must be at most {most:,} in a cohort of this size, not {value}")


def _trait(liability: Array, options: SimulatedTrait) -> Trait:
    """The liability itself, to six decimals, or else who is in its top share."""
    cases = np.clip(round(options.case_share * len(liability)), 1, len(liability) - 1)
    status = np.argsort(np.argsort(-liability)) < cases
    traits = Binary(status.astype(np.float64)), Quantitative(liability.round(6))
    return next(trait for trait in traits if trait.kind == options.trait_kind)


@keywords
def simulate(
    samples: int | None = None,
    variants: int | None = None,
    *,
    size: SimulatedCohort,
    trait: SimulatedTrait,
    seeding: Seed,
    threads: int | None = None,
) -> Simulation:
    """A cohort of `samples` × `variants`, with haplotype blocks of about 25 kb, and a trait.

    The planted variants are common, and their effects lie within a factor of three. A quantitative trait
    is a liability of variance 1, and a binary trait's cases are the top `case_share` of that same liability.
    """
    given = {"samples": samples, "variants": variants}
    size = replace(size, **{name: count for name, count in given.items() if count is not None})
    _check_sizes(size, trait.causal)
    rng = generator(seeding.seed)
    family = np.arange(size.samples) // size.family_size
    genomes = _Genomes(rng, family * size.populations // (family[-1] + 1), family, size.fst, size.missing)
    positions = _variant_map(rng, size.variants, size.chromosomes, size.spacing_bp)
    rows = (
        rows
        for pos in compute.progress(positions, "simulating", len(positions))
        for rows in genomes.chromosome(pos)
    )
    with compute.limits(threads):
        genotypes = _store(rows, size.samples, size.variants)
        heritability = trait.heritability if trait.causal else 0
        planted, effect, liability = _plant(rng, genotypes, trait.causal, heritability)
    people = pl.DataFrame({"family": family + 1, "sex": rng.integers(1, 3, size.samples, np.int8)}).select(
        FID=pl.format("fam{}", "family"), IID=pl.format("id{}", pl.int_range(1, size.samples + 1)), sex="sex"
    )
    frame = _variants(rng, positions)
    truth = frame[planted].select(
        "variant_id", "chrom", "pos", effect_allele="a1", other_allele="a2", effect=effect
    )
    return Simulation(Cohort(genotypes, frame, people).with_trait(_trait(liability, trait)), truth)
