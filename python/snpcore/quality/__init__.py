"""Quality control after Marees 2018, and kinship."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap, in_genome_order, unsort
from snpcore.io import read, write_plink
from snpcore.io.output import PathLike
from snpcore.quality.fates import SampleFate, VariantFate, describe, fate_column
from snpcore.quality.filters import Thresholds, apply_filters
from snpcore.quality.sex import is_inbred, recorded_sex
from snpcore.structure import relatives

TABLE_SUFFIXES = (".variants.tsv", ".samples.tsv")
_EXACT_SAMPLES = 20_000


@dataclass(frozen=True, repr=False)
class QualityControl:
    """What `qc` made of a cohort."""

    source: Cohort
    variant_fate: Array
    sample_fate: Array

    @property
    def cohort(self) -> Cohort:
        """The samples and variants that passed, in the order of the input."""
        return self.source.take(self.variant_fate == 0, self.sample_fate == 0)

    @property
    def variants(self) -> pl.DataFrame:
        """Every input variant with its `fate`: `kept`, or the filter that dropped it."""
        frame = self.source.variants.select("variant_id", "chrom", "pos", "a1", "a2")
        return frame.with_columns(fate_column(self.variant_fate, VariantFate))

    @property
    def samples(self) -> pl.DataFrame:
        """Every input sample with its `fate`."""
        return self.source.samples.select("FID", "IID").with_columns(
            fate_column(self.sample_fate, SampleFate)
        )

    def __repr__(self) -> str:
        samples = describe(self.sample_fate, SampleFate, "samples")
        return f"{samples}\n{describe(self.variant_fate, VariantFate, 'variants')}"

    def save(self, prefix: PathLike) -> None:
        """Writes what passed as .bed, .bim and .fam, and every fate in `.variants.tsv` and `.samples.tsv`."""
        write_plink(
            self.cohort, prefix, dict(zip(TABLE_SUFFIXES, (self.variants, self.samples), strict=True))
        )


def qc(
    cohort: Any,
    *,
    method: str = "stable",
    maf: float | None = None,
    geno: float | None = None,
    mind: float | None = None,
    hwe: float | None = None,
    het_sd: float | None = None,
    king_cutoff: float | None = None,
    sex_check: bool = True,
    threads: int | None = None,
) -> QualityControl:
    """Filter samples and variants, recording the reason for each. The status plays no part.

    Args:
        cohort: anything that `read` takes.
        method: whose defaults to use. `paper` has MAF 0.05, `geno` 0.01 and `het_sd` 3, and drops relatives.
        maf: the least minor allele frequency (0.01).
        geno: the most missing calls in a variant (0.1).
        mind: the most missing calls in a sample. By default 0.1, of the variants that 80% have a call for.
        hwe: the least exact Hardy-Weinberg p. By default 1e-6, and only for an excess of heterozygotes
            where structure or inbreeding makes more than 2% of variants fail.
        het_sd: how many standard deviations a sample's heterozygosity may lie from the mean (5; 0 is off).
        king_cutoff: one of each pair with a higher KING kinship is dropped. By default only duplicates
            are; 0.5 keeps those too.
        sex_check: drop samples whose X contradicts their recorded sex.
    """
    limits = Thresholds.of(
        method,
        maf=maf,
        geno=geno,
        mind=mind,
        hwe=hwe,
        het_sd=het_sd,
        king_cutoff=king_cutoff,
        sex_check=sex_check,
    )
    with compute.limits(threads):
        cohort = read(cohort)
        order, genome = in_genome_order(cohort.variants)
        filtered = apply_filters(cohort.genotypes.take(order), genome, recorded_sex(cohort.samples), limits)
        return QualityControl(cohort, unsort(filtered.variant_fate, order), filtered.sample_fate)


def kinship(
    cohort: Any, min_kinship: float = relatives.THIRD_DEGREE, *, threads: int | None = None
) -> pl.DataFrame:
    """The pairs of samples with a KING-robust kinship of at least `min_kinship`; `-inf` gives all.

    Kinship is ½ − Σ(gᵢ − gⱼ)² / (4 min(Hᵢ, Hⱼ)) over the autosomal variants called in both, H being a
    sample's heterozygous calls, as `plink2 --make-king-table` gives it. Inbred lines are scaled by the
    median distance between lines instead. No QC is applied.

    Returns:
        `FID1 IID1 FID2 IID2 n_variants kinship`.
    """
    if np.isnan(min_kinship):
        raise InputError("the kinship threshold must be a number")
    with compute.limits(threads):
        cohort = read(cohort)
        genome = GenomeMap(cohort.variants)
        genotypes = cohort.genotypes.take(genome.autosomal)
        n, p = genotypes.shape
        distance = relatives.typical_distance(genotypes) if is_inbred(cohort.genotypes, genome) else None
        large = p > relatives.SCREEN_VARIANTS and (n > _EXACT_SAMPLES or n * p > compute.memory_budget())
        screen = relatives.screen_variants(genotypes.counts()) if large else None
        pairs = relatives.close_pairs(genotypes, min_kinship, distance, screen)
    first = cohort.samples.select(FID1="FID", IID1="IID")[pairs.a]
    second = cohort.samples.select(FID2="FID", IID2="IID")[pairs.b]
    return first.hstack(second).with_columns(n_variants=pairs.n, kinship=pairs.kinship)
