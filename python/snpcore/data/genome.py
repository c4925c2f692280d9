"""Chromosome names, their kinds and their order."""

import copy
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from snpcore.base.arrays import Array

UNPLACED = {"0", "", ".", "NA", "UN", "-9"}
_SEX_OR_ORGANELLE = {"X", "Y", "XY", "MT", "PAR1", "PAR2"}
# PLINK numbers these on from the last autosome.
_NUMBERED = ("X", "Y", "XY", "MT")
HUMAN_AUTOSOMES = 22
# A frame of variants has this column where the names of its chromosomes alone would mislead.
AUTOSOMES = "autosomes"


def plain_names(names: list[str], autosomes: int | None = None) -> dict[str, str]:
    """Each name in one spelling: upper case, no `chr`, MT for M, and X for the number after the autosomes.

    Without `autosomes`, 23 to 26 are X, Y, XY and MT in a human-shaped set: one in which no number passes
    26 and X is not also spelled out.
    """
    plain = {name: re.sub(r"^CHR(?=.)", "", name.strip().upper()) for name in names}
    seen = set(plain.values())
    numbers = {int(name) for name in seen if name.isdecimal()}
    if autosomes is None and max(numbers, default=0) <= HUMAN_AUTOSOMES + len(_NUMBERED) and "X" not in seen:
        autosomes = HUMAN_AUTOSOMES
    codes = {"M": "MT"}
    if autosomes is not None:
        codes |= {str(number): name for number, name in enumerate(_NUMBERED, autosomes + 1)}
    return {name: codes.get(short, short) for name, short in plain.items()}


def plain_chrom(chrom: pl.Series) -> pl.Series:
    """A column of chromosome names in the spelling of `plain_names`, for joining two files."""
    text = chrom.cast(pl.String).fill_null("0")
    return text.replace(plain_names(text.unique().to_list()))


def autosomes_of(variants: pl.DataFrame) -> int | None:
    """The number of autosomes that a frame of variants states, if it does."""
    return int(variants[AUTOSOMES][0]) if AUTOSOMES in variants and variants.height else None


def _natural(name: str) -> list[tuple[int, int | str]]:
    return [(0, int(part)) if part.isdecimal() else (1, part) for part in re.findall(r"\d+|\D+", name)]


class GenomeMap:
    """Where each variant of a frame with `chrom`, `pos` and perhaps `autosomes` lies.

    `names` are the plain chromosome names in natural order, and `chromosome` indexes them. A variant
    is `placed` if it has a chromosome and a position above 0.
    """

    def __init__(self, variants: pl.DataFrame) -> None:
        runs = variants["chrom"].fill_null("0").rle().struct.unnest()
        plain = plain_names(runs["value"].unique().to_list(), autosomes_of(variants))
        self.names = sorted(set(plain.values()), key=lambda name: (name in UNPLACED, _natural(name)))
        rank = {name: index for index, name in enumerate(self.names)}
        ranks = runs["value"].replace_strict({k: rank[v] for k, v in plain.items()}, return_dtype=pl.Int32)
        self.chromosome: NDArray[np.int32] = np.repeat(
            ranks.to_numpy().astype(np.int32), runs["len"].to_numpy()
        )
        self.pos: NDArray[np.int64] = variants["pos"].fill_null(0).to_numpy()
        self.placed = ~self.on(*UNPLACED) & (self.pos > 0)

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_] | slice) -> GenomeMap:
        """The map of these variants alone. Their chromosomes keep the meaning that they have here."""
        part = copy.copy(self)
        part.chromosome, part.pos, part.placed = self.chromosome[rows], self.pos[rows], self.placed[rows]
        return part

    def on(self, *names: str) -> NDArray[np.bool_]:
        """Which variants lie on the chromosomes with these plain names."""
        return np.array([name in names for name in self.names], dtype=bool)[self.chromosome]

    @property
    def autosomal(self) -> NDArray[np.bool_]:
        """Variants off the sex chromosomes and mitochondria."""
        return ~self.on(*_SEX_OR_ORGANELLE)

    def coordinate(self) -> NDArray[np.int64]:
        """One number that grows along the genome. Chromosomes lie far apart, and unplaced variants last."""
        along = (self.chromosome.astype(np.int64) << 40) + self.pos
        return np.where(self.placed, along, len(self.names) << 40)


def in_genome_order(variants: pl.DataFrame) -> tuple[NDArray[np.intp], GenomeMap]:
    """The rows in order along the genome, and their map in that order.

    Ids and alleles settle ties, so the order of a file is immaterial.
    """
    genome = GenomeMap(variants)
    coordinate = genome.coordinate()
    order = np.argsort(coordinate, kind="stable")
    coordinate = coordinate[order]
    same = coordinate[1:] == coordinate[:-1]
    if same.any():
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        rows = variants[order[tied]].with_columns(coordinate=coordinate[tied], row=order[tied])
        order[tied] = rows.sort("coordinate", "variant_id", "a1", "a2", "row")["row"].to_numpy()
    return order, genome.take(order)


def unsort(values: Array, order: NDArray[np.intp]) -> Array:
    """Values that are in the `order` of `in_genome_order`, back in the order of the rows."""
    restored = np.empty_like(values)
    restored[order] = values
    return restored
