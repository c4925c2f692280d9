"""Which genome build a file is on, so that files on different builds are never joined.

`landmarks.tsv` gives, for each human build, the places of some well-known genes and variants, and the long
stretches that hold no variant: gaps in the assembly, and all that lies past a chromosome's end.
"""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.intervals import coordinates, holding

_SPELLINGS = {
    "NCBI35": "ncbi35|hg17",
    "NCBI36": "ncbi36|grch36|hg18|b36",
    "GRCh37": r"grch37|hg19|b37|hs37d5|(?:v\d+)?lift37",
    "GRCh38": "grch38|hg38|b38",
    "CHM13": "chm13|hs1",
    "NCBIM37": "ncbim37|mm9",
    "GRCm38": "grcm38|mm10",
    "GRCm39": "grcm39|mm39",
}
_CHROMOSOME_1 = {245522847: "NCBI35", 247249719: "NCBI36", 249250621: "GRCh37", 248956422: "GRCh38"}
HUMAN = tuple(_CHROMOSOME_1.values())


@dataclass(frozen=True)
class Build:
    """The builds that something may be on, and how that is known. None at all means that it is not known."""

    names: frozenset[str] = frozenset()
    reason: str = ""

    def __bool__(self) -> bool:
        return bool(self.names)

    def __str__(self) -> str:
        return " or ".join(sorted(self.names)) or "an unknown build"

    def fits(self, other: Build) -> bool:
        return not self or not other or bool(self.names & other.names)


def known(name: str, reason: str) -> Build:
    return Build(frozenset([name]), reason)


def named_in(text: str, reason: str) -> Build:
    """The last build that `text` names: of `hg19_to_hg38`, that is the one it ends on."""
    found = [
        (match.start(), name)
        for name, spellings in _SPELLINGS.items()
        for match in re.finditer(rf"(?:(?<![a-z0-9])|(?<=to))(?:{spellings})(?![0-9])", text.lower())
    ]
    return known(max(found)[1], reason) if found else Build()


def stated(build: str | int | None) -> Build:
    """The build that the user gave, as in `GRCh38`, `hg19` or `37`."""
    if build is None:
        return Build()
    if not (found := named_in(re.sub(r"^(?=3[678]$)", "b", str(build)), "as --build says")):
        raise InputError(f"--build is one of {', '.join(_SPELLINGS)} or its UCSC name, not {build!r}")
    return found


def of_length(chromosome_1: int) -> Build:
    name = _CHROMOSOME_1.get(chromosome_1)
    return known(name, "by the length of chromosome 1") if name else Build()


def declared(source: object, header: Iterable[str] = ()) -> Build:
    """The build that a file's remarks name or, failing that, its own name."""
    remarks = "\n".join(line for line in header if re.match(r"#|track", line))
    length = re.search(r"contig=<ID=(?:chr)?1,.*?length=(\d+)", remarks)
    telling = re.findall(r"(?im)^(?:track|#+[! ]*(?:genome|description|assembly|reference|build)).*", remarks)
    name = Path(source).name if isinstance(source, str | os.PathLike) else ""
    return (
        of_length(int(length[1]) if length else 0)
        or named_in(" ".join(telling), "by its header")
        or named_in(name, "by its name")
    )


@cache
def _landmarks(kind: str) -> pl.DataFrame:
    table = pl.read_csv(
        Path(__file__).with_name("landmarks.tsv"), separator="\t", comment_prefix="#", infer_schema=False
    )
    rows = table.filter(pl.col("kind") == kind).unpivot(
        list(HUMAN), index=["name", "chrom"], variable_name="build"
    )
    ends = pl.col("value").str.split("-").cast(pl.List(pl.Int64))
    return rows.drop_nulls("value").select(
        "name", "chrom", "build", start=ends.list.first(), end=ends.list.last()
    )


def _voted(rows: pl.DataFrame, kind: str, slack: int, least: int) -> Build:
    """The builds on which the most landmarks among `rows` (name, pos) lie within `slack` of their place."""
    marks = _landmarks(kind)
    pairs = rows.filter(pl.col("name").is_in(marks["name"].implode()), pl.col("pos") > 0).join(
        marks, on="name"
    )
    right = pairs.filter((pl.col("pos") - pl.col("start")).abs() <= slack).unique(["name", "build"])
    votes = dict(right["build"].value_counts().iter_rows())
    most = max(votes.values(), default=0)
    if most < max(least, pairs["name"].n_unique() / 2):
        return Build()
    names = frozenset(build for build, n in votes.items() if n == most)
    example = right.filter(pl.col("build").is_in(list(names)))["name"].min()
    return Build(names, f"by the place of {example!s}{' and others' * (most > 1)}")


def landmark_ids() -> pl.Series:
    return _landmarks("variant")["name"].unique()


def of_genes(genes: pl.DataFrame) -> Build:
    """The build on which the landmark genes lie where this table has them."""
    return _voted(genes.select(name="symbol", pos="start"), "gene", 10_000, 2)


def of_ids(variants: pl.DataFrame) -> Build:
    """The build on which the landmark rsIDs lie where this frame has them, counting from 0 or from 1."""
    return _voted(variants.select("pos", name="variant_id"), "variant", 1, 1)


def of_places(variants: pl.DataFrame) -> Build:
    """The human builds whose empty stretches the variants avoid, when they fall into those of others."""
    sample = variants.gather_every(variants.height // 100_000 + 1)
    real = "variant_id" in sample and (sample["variant_id"].str.starts_with("rs").sum() > sample.height / 2)
    if not real and sample["chrom"].n_unique() < 20:
        return Build()  # made-up positions on a few chromosomes can miss one build's gaps by chance
    gaps = _landmarks("gap")
    fallen = gaps["build"].gather(holding(sample, gaps).feature)
    counts = {build: int((fallen == build).sum()) for build in HUMAN}
    fewest = min(counts.values())
    possible = frozenset(build for build, n in counts.items() if n < 10 * (fewest + 1))
    if fewest > 0.001 * sample.height or len(possible) == len(HUMAN):
        return Build()
    return Build(possible, "by the gaps in the assembly")


def moved(ours: pl.DataFrame, theirs: pl.DataFrame) -> bool | None:
    """Whether most ids that both frames place lie elsewhere in each. None if they share none."""
    columns = ["variant_id", "chrom", "pos"]
    left, right = (frame.select(columns).drop_nulls().filter(pl.col("pos") > 0) for frame in (ours, theirs))
    pairs = left.join(right.unique("variant_id"), on="variant_id")
    if pairs.is_empty():
        return None
    point, start, _ = coordinates(
        pairs, pairs.select(chrom="chrom_right", start="pos_right", end="pos_right")
    )
    return bool(np.mean(np.abs(point - start) > 1) > 0.5)


def require_one(things: Sequence[tuple[str, Build]], advice: str) -> None:
    """Refuse named things, the variants first, unless they could all be on one build."""
    for (name, build), (other_name, other) in combinations(things, 2):
        if not build.fits(other):
            raise InputError(
                f"{other_name}: it is on {other} ({other.reason}), against {build} for {name} "
                f"({build.reason}); {advice}"
            )
