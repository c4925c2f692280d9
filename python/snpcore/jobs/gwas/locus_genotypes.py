"""A locus's genotypes and LD, for the study's own people and effect alleles, from any file."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.charts.text import count
from snpcore.data.alleles import align, with_frequencies
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes
from snpcore.io.formats.loading import read_region
from snpcore.io.formats.sources import names_files
from snpcore.io.people import read_people
from snpcore.io.reading import read
from snpcore.io.tables import shown

# LD from fewer of the study's people than this share is no longer that of its tests. Some may have withdrawn.
LEAST_SHARE = 0.9
# In the same people, a frequency that differs by more belongs to another variant or to the other allele.
FREQUENCY_GAP = 0.1
CHUNK_CALLS = 1 << 22
DECIMALS = 6
_GENOTYPE_FILES = (
    ".bed",
    ".pgen",
    ".bgen",
    ".ped",
    ".ped.gz",
    ".vcf",
    ".vcf.gz",
    ".vcf.bgz",
    ".bcf",
    ".bcf.gz",
)
_COMPANIONS = (".bim", ".fam", ".pvar", ".psam", ".map", ".sample")


@dataclass(frozen=True, eq=False)
class Matched:
    """Genotypes of a study's `variants` and `people`, in their order.

    `sign` is -1 where the genotypes count the other allele, and `remarks` say what they lacked.
    """

    genotypes: Genotypes
    sign: Array
    variants: pl.DataFrame
    people: pl.DataFrame
    sources: tuple[Any, ...]
    remarks: list[str]

    def rows(self, ids: list[str]) -> list[int]:
        return [self.variants["variant_id"].index_of(name) for name in ids]  # type: ignore[misc]

    def copies(self, rows: list[int]) -> Array:
        """People × `rows`: copies of the effect allele, NaN for a missing call."""
        copies = self.genotypes.take(np.array(rows)).dosages().astype(np.float64)
        return np.where(copies >= 0, 1 + self.sign[rows] * (copies - 1), np.nan)

    def covariance(self, basis: Array) -> tuple[Array, Array]:
        """The variants' sums of products, and their products with the columns of `basis`, people × k.

        Dosages are centred, and a missing call is at its variant's mean.
        """
        n, size = self.genotypes.shape
        compute.require_memory(n * size + 40 * size**2, f"the LD of {size:,} variants")
        genotypes, step = self.genotypes.in_memory(), max(CHUNK_CALLS // size, 2048)
        mean = genotypes.moments().mean.astype(np.float32)[:, None]
        products, along = np.zeros((size, size)), np.zeros((size, basis.shape[1]))
        for start in range(0, n, step):
            copies = genotypes.with_samples(np.arange(start, min(start + step, n))).dosages().T
            x = copies - mean
            x[~(copies >= 0)] = 0
            products += x @ x.T
            along += x @ basis[start : start + step].astype(np.float32)
        return products * self.sign * self.sign[:, None], along * self.sign[:, None]


def genotype_files(paths: Iterable[str]) -> list[str]:
    """The files of genotypes at the start of a list of inputs."""
    found = []
    for path in paths:
        if (name := path.lower()).endswith(_GENOTYPE_FILES):
            found.append(path)
        elif not name.removesuffix(".gz").removesuffix(".zst").endswith(_COMPANIONS):
            break
    return found


def run_input(provenance: dict[str, Any]) -> list[str]:
    """The genotype files of a run. Format 1 lists them first among its inputs, and says no more."""
    paths = provenance.get("genotypes")
    if paths is None:
        paths = genotype_files(entry["path"] for entry in provenance["inputs"])
    if not paths:
        raise InputError("the study does not say which files held its genotypes; give them after WHERE")
    if absent := [path for path in paths if not os.path.exists(path)]:
        raise InputError(f"{absent[0]}: the run's genotypes are no longer here; give them after WHERE")
    return list(paths)


def read_around(source: Any, variants: pl.DataFrame, sample: Any) -> Cohort:
    """A cohort that has `variants`. X is read whole, as it takes all of it to tell how men are coded."""
    if not names_files(source) or variants["chrom"].n_unique() > 1 or not GenomeMap(variants).autosomal.all():
        return read(source, sample=sample)
    start, end = variants["pos"].clip(0).sort()[[0, -1]]
    return read_region(source, f"{variants['chrom'][0]}:{start}-{end}", sample)


def match_genotypes(
    cohort: Cohort, variants: pl.DataFrame, samples: pl.DataFrame, needed: list[str]
) -> Matched:
    """Finds `variants` and the kept `samples` of a study in a cohort. The ids `needed` must be there."""
    name = str(cohort.sources[0]) if cohort.sources else "the genotypes"
    people, order = _people(cohort, samples, name)
    rows, swapped = _variants(cohort, variants)
    if not (found := rows >= 0).any():
        raise InputError(
            f"{name}: it has none of this region's variants ({shown(variants['variant_id'], 3)})"
        )
    genotypes, held = cohort.genotypes.take(rows[found]).with_samples(order), variants.filter(found)
    sign, moments = np.where(swapped[found], -1.0, 1.0), genotypes.moments()
    gap = np.abs(0.5 + sign * (moments.mean - 1) / 2 - held["frequency"].to_numpy())
    differs = (gap > FREQUENCY_GAP) & GenomeMap(held).autosomal
    if differs.mean() > 1 - LEAST_SHARE:
        raise InputError(
            f"{name}: {differs.sum():,} of {len(differs):,} variants have other frequencies than in "
            f"the study ({shown(held['variant_id'].filter(differs), 3)}); give the genotypes that it analysed"
        )
    usable = ~differs & (moments.variance > 0)
    held = held.filter(usable)
    if lacking := [one for one in needed if one not in held["variant_id"]]:
        raise InputError(
            f"{name}: it lacks {shown(lacking)}, or has other alleles or calls there than the study"
        )
    n_kept, n_lost = (samples["fate"] == "kept").sum(), variants.height - held.height
    remarks = [
        f"The genotypes have {people.height:,} of the study's {n_kept:,} people." * (people.height < n_kept),
        f"Left out: {count(n_lost, 'variant')} that the genotypes lack or hold otherwise." * bool(n_lost),
    ]
    return Matched(
        genotypes.take(usable), sign[usable], held, people, cohort.sources, list(filter(None, remarks))
    )


def _people(cohort: Cohort, samples: pl.DataFrame, name: str) -> tuple[pl.DataFrame, Array]:
    """The kept people whom the cohort has, each with their place `among_kept`, and their rows there."""
    kept = samples.with_row_index("row").filter(pl.col("fate") == "kept").with_row_index("among_kept")
    theirs = cohort.samples
    same_families = theirs["FID"].equals(samples["FID"]) or not samples["IID"].is_duplicated().any()
    if theirs["IID"].equals(samples["IID"]) and same_families:
        return kept, kept["row"].to_numpy()
    in_cohort, in_study = read_people(kept.select("FID", "IID"), theirs, name=name, ids_only=True).keys(
        theirs
    )
    places = in_cohort.to_frame("key").with_row_index("row")
    found = kept.drop("row").with_columns(key=in_study).join(places, on="key", maintain_order="left")
    if found.height < LEAST_SHARE * kept.height:
        raise InputError(
            f"{name}: it has {found.height:,} of the study's {kept.height:,} people, and LD must come from "
            "those who were tested; give the genotypes that the study analysed"
        )
    return found, found["row"].to_numpy()


def _variants(cohort: Cohort, variants: pl.DataFrame) -> tuple[Array, Array]:
    """Each variant's row in the cohort, or -1, and whether its alleles are swapped there."""
    wanted = variants.select("variant_id", "chrom", "pos", "frequency", a1="effect_allele", a2="other_allele")
    near = pl.col("pos").is_in(wanted["pos"].implode())
    keys = ["variant_id", "chrom", "pos", "a1", "a2"]
    same = wanted.join(
        cohort.variants.with_row_index().filter(near), on=keys, how="left", maintain_order="left"
    )["index"]
    if not same.has_nulls():
        return same.to_numpy().astype(np.int64), np.zeros(len(same), bool)
    found = align(wanted.with_columns(n_alleles=2 * variants["n"]), with_frequencies(cohort, wanted))
    return found.row, found.swapped


def correlations(products: Array) -> Array:
    scale = 1 / np.sqrt(np.diag(products))
    return np.clip(products * scale * scale[:, None], -1, 1)


def as_written(ld: Array) -> Array:
    """Correlations to `DECIMALS` places that are still positive definite.

    Perfect proxies leave eigenvalues of zero, which rounding makes negative. Those off the diagonal are then
    shrunk by the least power of ten that mends it.
    """
    for shrinkage in (0, *np.logspace(-DECIMALS, 0, DECIMALS + 1)):
        rounded = np.round((ld + ld.T) * ((1 - shrinkage) / 2), DECIMALS) + 0.0  # no negative zero
        np.fill_diagonal(rounded, 1 - 10.0 ** -(DECIMALS + 2))  # so that it passes with a margin
        with suppress(np.linalg.LinAlgError):
            np.linalg.cholesky(rounded)
            break
    np.fill_diagonal(rounded, 1)
    return rounded
