"""Scoring files in the format of the PGS Catalog, version 2.0."""

import gzip
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap, plain_chrom
from snpcore.io import output
from snpcore.io.output import PathLike
from snpcore.io.tables import Table, read_table
from snpcore.options.scoring import Matching
from snpcore.prediction.scoring import BY_COPIES, Tally, shared_places

log = logging.getLogger("snpcore")

# The columns of a model's variants, under the Catalog's names.
COLUMNS = {
    "variant_id": "rsID",
    "chrom": "chr_name",
    "pos": "chr_position",
    "a1": "effect_allele",
    "a2": "other_allele",
    "weight": "effect_weight",
    "frequency": "allelefrequency_effect",
}
_AS_REPORTED = ("rsID", "chr_name", "chr_position")
_HARMONISED = ("hm_rsID", "hm_chr", "hm_pos")
_DOSAGE_WEIGHTS = tuple(f"dosage_{copies}_weight" for copies in range(3))
_SEVERAL_SITES = ("is_haplotype", "is_diplotype", "is_interaction")
_KNOWN = [*COLUMNS.values(), *_HARMONISED, *_DOSAGE_WEIGHTS, *_SEVERAL_SITES]
_KNOWN += ["hm_inferOtherAllele", "is_dominant", "is_recessive", "OR", "HR"]
_BUILDS = ("NCBI35", "NCBI36", "GRCh37", "GRCh38")
_TRUE, _FALSE = ["true", "t", "1", "yes"], ["false", "f", "0", "no"]


@dataclass(frozen=True, eq=False)
class ScoringFile:
    """A published score.

    Attributes:
        header: the `#key=value` lines.
        placings: its variants as `Tally` takes them: at their harmonised places if the file has those, and
            at the authors' own.
    """

    header: dict[str, str]
    placings: list[pl.DataFrame]

    @classmethod
    def read(cls, path: PathLike) -> Self:
        table = read_table(path, _KNOWN, only_known=True)
        remarks = (re.match(r'[\s"]*#(\w+)=([^\t"]*)', line) for line in table.preamble)
        header = {found[1]: found[2].strip(" ,;") for found in remarks if found}
        if not table.find("effect_allele"):
            raise InputError(
                f"{table.name}: it has no column effect_allele, so it is not a PGS Catalog scoring file; "
                "give one, or the --out folder of a run"
            )
        if (stated := header.get("variants_number", "")).isdecimal() and int(stated[:12]) > len(table):
            raise InputError(
                f"{table.name}: it has {len(table):,} variants, and its header says {stated[:12]}; "
                "download it again, or correct #variants_number if you took some out"
            )
        effects, several = _effects(table), _flag(table, *_SEVERAL_SITES)
        if several.any():
            log.warning(
                f"{table.name}: {several.sum():,} weights are of haplotypes or interactions, which single "
                "variants do not give; they count as absent."
            )
        layouts = [names for names in (_HARMONISED, _AS_REPORTED) if _places_variants(table, *names)]
        if not layouts:
            raise InputError(f"{table.name}: it needs the column rsID, or chr_name and chr_position")
        return cls(header, [_placed(table, effects, several, *names) for names in layouts])

    def predict(self, cohort: Cohort, matching: Matching) -> pl.DataFrame:
        """`FID IID score called` of each person, from the placing that is on the cohort's build."""
        variants = self.placings[0]
        if len(self.placings) > 1 and matching.chain is None:
            met = [shared_places(placing, cohort.variants) for placing in self.placings]
            # Rows that could not be harmonised make a small difference, and another build a large one.
            variants = self.placings[met[1] > 2 * met[0]]
        return Tally.of(variants, cohort, matching).frame(cohort)


def _places_variants(table: Table, name: str, chrom: str, pos: str) -> bool:
    return bool(table.find(name) or (table.find(chrom) and table.find(pos)))


def _text(table: Table, *names: str) -> pl.Series:
    """Each row's first value in the columns with these names, or null."""
    cells = [table.frame[column].replace(["NA", "."], None) for name in names if (column := table.find(name))]
    return pl.select(pl.coalesce(*cells, pl.repeat(None, len(table), dtype=pl.String))).to_series()


def _numbers(table: Table, name: str) -> pl.Series:
    column = table.find(name)
    return table.numbers(column) if column else pl.repeat(None, len(table), dtype=pl.Float64, eager=True)


def _flag(table: Table, *names: str) -> pl.Series:
    """Whether any of these columns says TRUE."""
    marked = pl.repeat(False, len(table), eager=True)
    for column in filter(None, map(table.find, names)):
        words = table.text(column).str.to_lowercase()
        table.check(~words.is_in(_TRUE + _FALSE), column, "is neither TRUE nor FALSE")
        marked |= words.is_in(_TRUE).fill_null(False)
    return marked


def _effects(table: Table) -> pl.DataFrame:
    """`a1 a2 frequency`, and what each number of copies adds."""
    allele, ratio = table.require("effect_allele"), table.find("OR", "HR")
    table.check(table.frame[allele].is_null(), allele, "is not an allele")
    column = table.require("effect_weight", _DOSAGE_WEIGHTS[1], "OR", "HR")
    weight = (
        _numbers(table, column).log() if column == ratio else _numbers(table, "effect_weight")
    ).to_numpy()
    dominant, recessive = (_flag(table, name).to_numpy() for name in ("is_dominant", "is_recessive"))
    values = weight * np.array([0 * weight, ~recessive, np.where(dominant | recessive, 1, 2)])
    if any(map(table.find, _DOSAGE_WEIGHTS)):
        listed = np.array([_numbers(table, name).to_numpy() for name in _DOSAGE_WEIGHTS])
        values = np.where(np.isnan(listed).any(axis=0), values, listed)
    table.check(pl.Series(~np.isfinite(values).all(axis=0)), column, "is not a usable weight")
    other, frequency = (
        _text(table, "other_allele", "hm_inferOtherAllele"),
        _numbers(table, COLUMNS["frequency"]),
    )
    return pl.DataFrame(
        {
            "a1": table.frame[allele],
            # A/G lists the alleles that the other one may be.
            "a2": other.set(other.str.contains("/", literal=True).fill_null(False), None),
            "frequency": frequency.set(~frequency.is_between(0, 1, "none").fill_null(True), None),
            **dict(zip(BY_COPIES, values, strict=True)),
        }
    )


def _placed(
    table: Table, effects: pl.DataFrame, several: pl.Series, name: str, chrom: str, pos: str
) -> pl.DataFrame:
    column = table.find(pos)
    frame = effects.with_columns(
        variant_id=_text(table, name, "rsID").set(several, None),
        chrom=_text(table, chrom).set(several, None).fill_null("0"),
        pos=table.integers(column).fill_null(0) if column else pl.lit(0, pl.Int64),
    )
    # A haploid call is read as two copies, and a published weight is for the one that the person has.
    haploid = plain_chrom(frame["chrom"]).is_in(["Y", "MT"])
    none, one, two = map(pl.col, BY_COPIES)
    return frame.with_columns(
        one=pl.when(haploid).then((none + one) / 2).otherwise(one),
        two=pl.when(haploid).then(one).otherwise(two),
    )


def write_scoring_file(variants: pl.DataFrame, path: Path, trait: str, build: str) -> None:
    """Writes a model's `variants` as a gzipped scoring file, at a `path` that `snpcore.io.output` gave."""
    name = " ".join(trait.replace("=", " ").split())  # the Catalog's reader splits a line at each =
    header = {
        "format_version": "2.0",
        "pgs_id": "snpcore_" + re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_"),
        "pgs_name": f"snpcore {name}",
        "trait_reported": name,
        "genome_build": build if build in _BUILDS else "NR",
        "variants_number": variants.height,
        "weight_type": "beta",
    }
    lines = ["###PGS CATALOG SCORING FILE", *(f"#{key}={value}" for key, value in header.items())]
    lines += [f"##Positions are on {build}"] * (build not in [*_BUILDS, "NR"])
    genome = GenomeMap(variants)
    placed = pl.Series(genome.placed)
    rows = variants.with_columns(
        chrom=pl.when(placed).then(pl.Series(genome.names, dtype=pl.String).gather(genome.chromosome)),
        pos=pl.when(placed).then("pos"),
    )
    output.write_table(rows.select(list(COLUMNS)).rename(COLUMNS), path)
    # Gzip members that follow each other are one file.
    path.write_bytes(gzip.compress("\n".join([*lines, ""]).encode(), mtime=0) + path.read_bytes())
