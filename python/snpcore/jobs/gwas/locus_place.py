"""The parts of a study that `locus` needs, and the place in it that a user means."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.gene_track import GeneTrack
from snpcore.biology.interpretation import Interpretation
from snpcore.io.output import PathLike
from snpcore.io.tables import shown
from snpcore.jobs.gwas import regions
from snpcore.jobs.gwas.findings import Findings
from snpcore.jobs.gwas.study import OPTIONAL_TABLES, TABLES, Study, scan_variants

# Their LD is 25 million numbers, about as many as susieR works with in comfort.
MOST_VARIANTS = 5000
COLUMNS: tuple[str, ...] = ("variant_id", "chrom", "pos", "beta", "se", "p", "pip")
COLUMNS += ("effect_allele", "other_allele", "frequency", "n", "log10p")

_POSITION = r"(\d[\d,_]{0,20}(?:\.\d{1,9})?)\s*([km]b?)?"
_PLACE = re.compile(rf"(.+?)\s*:\s*{_POSITION}(?:\s*(?:[-–:]|\.\.)\s*{_POSITION})?", re.IGNORECASE)
_UNITS = {"": 1, "k": 10**3, "m": 10**6}
_LAST_POSITION = 2**40


@dataclass(frozen=True, eq=False)
class Parts:
    """A study whose `variants` are read only where they are asked for. The rest is as in `Findings`."""

    variants: pl.LazyFrame
    loci: pl.DataFrame
    samples: pl.DataFrame
    signals: pl.DataFrame | None
    design: pl.DataFrame | None
    metrics: dict[str, Any]
    provenance: dict[str, Any]
    biology: Interpretation | None

    @classmethod
    def of(cls, study: Findings | PathLike) -> Self:
        if isinstance(study, Findings):
            tables = (study.loci, study.samples, study.signals, study.design)
            return cls(study.variants.lazy(), *tables, study.metrics, study.provenance, study.biology)
        saved = Study.open(study)
        loci = saved.table(TABLES["loci"])
        return cls(
            scan_variants(saved),
            loci,
            saved.table(TABLES["samples"]),
            saved.optional(OPTIONAL_TABLES["signals"]),
            saved.optional(OPTIONAL_TABLES["design"]),
            saved.metrics,
            saved.provenance,
            Interpretation.load(saved.folder, loci),
        )

    def tested(self, rule: pl.Expr) -> pl.DataFrame:
        """The `COLUMNS` of the variants that meet `rule` and have an estimate, by position."""
        usable = regions.tested(self.variants.filter(rule)).filter(
            pl.col("beta").is_finite(), pl.col("se") > 0
        )
        return usable.select(COLUMNS).sort("pos", maintain_order=True).collect()

    def named(self, ids: list[str]) -> pl.DataFrame:
        """`variant_id chrom pos fate` of those of `ids` that the study read."""
        return (
            self.variants.filter(pl.col("variant_id").is_in(ids))
            .select("variant_id", "chrom", "pos", "fate")
            .collect()
        )


@dataclass(frozen=True, eq=False)
class Place:
    """A stretch of one chromosome and its tested variants, with the one that was `asked` for, if any."""

    chrom: str
    span: tuple[int, int]
    variants: pl.DataFrame
    asked: str | None
    remark: str


def find_place(study: Parts, where: str, window_kb: float | None, genes: GeneTrack | None) -> Place:
    """`where` is tried as a variant's id, as a position or a range, and then as a gene."""
    named, typed = study.named([where]), _PLACE.fullmatch(where)
    if named.height:
        _, chrom, start, _ = named.row(0)
        if not start or start <= 0:
            raise InputError(f"{where} has no position, so there is no region around it")
        end = start
    elif typed:
        chrom, (start, end) = regions.chromosome(typed[1], study.variants), _ends(typed)
    else:
        chrom, start, end = _gene(study, where, genes)
        chrom = regions.chromosome(chrom, study.variants)
    on_chromosome = (pl.col("chrom") == chrom) & (pl.col("pos") > 0)
    positions = (
        regions.tested(study.variants.filter(on_chromosome))
        .select(pl.col("pos").sort())
        .collect()
        .to_series()
    )
    if window_kb is not None:
        span = max(start - round(1000 * window_kb), 1), end + round(1000 * window_kb)
    elif (typed and typed[4] and named.is_empty()) or positions.is_empty():
        span = start, end
    else:
        span = _default_span(positions.to_numpy(), start, end, study.loci.filter(on_chromosome))
    stretch = f"{chrom}:{span[0]:,}-{span[1]:,}"
    if (n := positions.is_between(*span).sum()) > MOST_VARIANTS:
        raise InputError(
            f"{stretch} holds {n:,} tested variants, and a locus at most {MOST_VARIANTS:,}; give a shorter "
            "range or a smaller --window-kb"
        )
    variants = study.tested(on_chromosome & pl.col("pos").is_between(*span))
    if variants.is_empty():
        raise InputError(f"no variant was tested in {stretch}; is that on the study's genome build?")
    exact = pl.col("variant_id") == where if named.height else (pl.col("pos") == start) & (start == end)
    asked = strongest(variants.filter(exact))
    remark = (
        f"{where} has no test (its fate is {named['fate'][0]}), so another leads."
        if named.height and not asked
        else ""
    )
    return Place(chrom, span, variants, asked, remark)


def strongest(variants: pl.DataFrame) -> str | None:
    """The id of the variant with the smallest p. Among perfect proxies it is the likeliest cause."""
    ranked = variants.sort("log10p", "pip", descending=True, nulls_last=True, maintain_order=True)
    return ranked["variant_id"][0] if ranked.height else None


def _ends(typed: re.Match[str]) -> tuple[int, int]:
    """In "32-33Mb" the unit is that of both ends."""
    _, first, first_unit, last, last_unit = typed.groups("")
    if not first_unit and last_unit and float(re.sub("[,_]", "", first)) <= float(re.sub("[,_]", "", last)):
        first_unit = last_unit
    start, end = (
        min(round(float(re.sub("[,_]", "", digits)) * _UNITS[unit[:1].lower()]), _LAST_POSITION)
        for digits, unit in ((first, first_unit), (last, last_unit) if last else (first, first_unit))
    )
    if end < start:
        raise InputError(f"{typed[0]}: the range ends before it starts; write it as chrom:start-end")
    return start, end


def _gene(study: Parts, name: str, genes: GeneTrack | None) -> tuple[str, int, int]:
    if (track := genes or (study.biology.genes if study.biology else None)) is not None:
        with suppress(InputError):
            return track.place_of(name)
    copies = (
        study.variants.filter(pl.col("variant_id").str.starts_with(f"{name}@")).select("variant_id").collect()
    )
    if copies.height:
        raise InputError(f"several variants have the id {name}; give one of {shown(copies['variant_id'])}")
    fix = "; for a gene, give --genes" if genes is None else f", nor a gene of {genes.name}"
    raise InputError(f"{name!r} is not a variant of the study, nor chrom:pos or chrom:start-end{fix}")


def _default_span(positions: np.ndarray, start: int, end: int, loci: pl.DataFrame) -> tuple[int, int]:
    """The place, the loci that touch it and their flanks, cut to the nearest `MOST_VARIANTS` if need be."""
    touching = regions.spans(loci).filter(pl.col("start") <= end, pl.col("end") >= start)
    low, high = regions.around(positions, min([start, *touching["start"]]), max([end, *touching["end"]]))
    inside = positions[(positions >= low) & (positions <= high)]
    if len(inside) <= MOST_VARIANTS:
        return low, high
    distance = np.maximum(start - inside, inside - end)
    reach = max(int(np.partition(distance, MOST_VARIANTS)[MOST_VARIANTS]) - 1, 0)
    return max(low, start - reach), min(high, end + reach)
