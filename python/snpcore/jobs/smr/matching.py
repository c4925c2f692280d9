"""Brings a GWAS and an LD panel onto the variants and effect alleles of an eQTL study."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.data.alleles import FATES, Alignment, Policy, align, with_frequencies
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes
from snpcore.io.tables import shown
from snpcore.jobs.smr.gwas import Gwas
from snpcore.jobs.smr.qtl import Qtl
from snpcore.jobs.smr.sumstats import genotype_sd, variant_names
from snpcore.options.smr import Settings

# On one build, few variants at the same position differ in their alleles. Between builds, half do.
_MOST_MISMATCHES = 0.05
# Up to this share of variants on the other strand are stray errors, and are dropped as the SMR program drops
# them. Past it the file mixes strands, and its A/T and C/G variants cannot be taken as they are written.
_MOST_FLIPPED = 0.01


@dataclass(frozen=True, eq=False)
class Panel:
    """The LD reference. `found`, `frequency` and `variant_id` have an entry for each eQTL variant."""

    genotypes: Genotypes
    found: Alignment
    frequency: Array
    variant_id: pl.Series


@dataclass(frozen=True, eq=False)
class Matched:
    """One GWAS on the eQTL study's variants and effect alleles. Each array has an entry for each variant.

    Attributes:
        used: whether the variant passed every check.
        frequency: the panel's, or without a panel the eQTL study's.
        eqtl_scale: turns the stored eQTL effects into effects per allele.
        counts: how many variants were dropped at each step, and how many were used.
        failed: the variants that failed the frequency check, in the SMR program's columns.
    """

    used: Array
    beta: Array
    se: Array
    log_p: Array
    frequency: Array
    eqtl_scale: Array
    counts: dict[str, int]
    failed: pl.DataFrame


def match_panel(qtl: Qtl, cohort: Cohort, settings: Settings) -> Panel:
    name = str(cohort.sources[0]) if cohort.sources else "the LD panel"
    variants = with_frequencies(cohort, qtl.variants)
    found = _find(qtl.variants, variants, name, settings.match)
    _require_overlap(found, qtl, name, variants)
    ids = variants["variant_id"].gather(pl.Series(found.row).replace(-1, None))
    return Panel(cohort.genotypes, found, _frequency(variants, found), ids)


def match_gwas(qtl: Qtl, gwas: Gwas, panel: Panel | None, wanted: Array, settings: Settings) -> Matched:
    """Alleles, then the panel's minor allele frequency, then the agreement of frequencies, as in SMR."""
    found = _find(qtl.variants, gwas.variants, gwas.name, settings.match)
    if panel is not None and settings.match != "id" and 2 * found.matched.sum() < panel.found.matched.sum():
        # GTEx has no rsIDs and a .ma file no positions, but the panel has both.
        renamed = qtl.variants.with_columns(variant_id=panel.variant_id)
        bridged = _find(renamed, gwas.variants, gwas.name, settings.match)
        found = bridged if bridged.matched.sum() > 2 * found.matched.sum() else found
    _require_overlap(found, qtl, gwas.name, gwas.variants)

    used, counts = np.ones(qtl.variants.height, bool), {"eQTL variants": qtl.variants.height}

    def drop(lost: Array, reason: str) -> None:
        if n := int((used & lost).sum()):
            counts[reason] = n
            used[lost] = False

    drop(~wanted, "left out on request")
    for place, alignment in {"GWAS": found, **({"LD panel": panel.found} if panel else {})}.items():
        for code, words in list(enumerate(FATES.values()))[1:]:
            drop(alignment.fate == code, f"{place}: {words}")
    drop(_second_names(found, used), "another id of the same variant")
    in_eqtl, in_gwas = qtl.variants["frequency"].to_numpy(), _frequency(gwas.variants, found)
    in_panel = panel.frequency if panel else np.full(len(used), np.nan)
    seen = pl.DataFrame([in_panel, in_eqtl, in_gwas]).fill_nan(None)
    best_known = seen.select(pl.coalesce(pl.all())).to_series().to_numpy()
    if settings.maf:
        rare = np.minimum(best_known, 1 - best_known) <= settings.maf
        drop(rare, f"minor allele frequency at most {settings.maf:g}")

    gap = np.fmax(np.fmax(in_panel, in_gwas), in_eqtl) - np.fmin(np.fmin(in_panel, in_gwas), in_eqtl)
    differ = used & (gap > settings.diff_freq)
    failed = qtl.variants.select(
        SNP=variant_names(), Allele="a1", ReferencePanel=in_panel, GWAS=in_gwas, eQTL=in_eqtl
    ).filter(differ)
    if failed.height > settings.diff_freq_prop * used.sum():
        raise InputError(
            f"{gwas.name}: {failed.height:,} of {used.sum():,} variants ({failed.height / used.sum():.1%}), "
            f"such as {shown(failed['SNP'], 3)}, differ in allele frequency by over {settings.diff_freq:g} "
            "between the data sets; check that each gives the effect allele's frequency and that ancestries "
            f"agree, or raise --diff-freq-prop from {settings.diff_freq_prop:g}"
        )
    drop(differ, f"allele frequencies differ by over {settings.diff_freq:g}")

    beta, se, log_p = (gwas.variants[name].to_numpy()[found.row] for name in ("beta", "se", "log_p"))
    drop(np.isnan(se), "GWAS: no effect or standard error")
    frequency, scale = in_panel if panel else in_eqtl, np.ones(len(used))
    if gwas.standardised:
        spread = genotype_sd(np.where(np.isnan(in_gwas), best_known, in_gwas))
        beta, se = beta / spread, se / spread
        drop(np.isnan(spread), "no allele frequency to turn a GWAS z-score into an effect")
    if qtl.standardised:
        frequency, scale = best_known, 1 / genotype_sd(np.where(np.isnan(in_eqtl), best_known, in_eqtl))
        drop(np.isnan(scale), "no allele frequency to turn an eQTL z-score into an effect")
    counts["used"] = int(used.sum())
    if not used.any():
        raise InputError(f"{gwas.name}: no variant is left to test ({describe(counts)})")
    return Matched(
        used, np.where(found.swapped, -beta, beta), se, log_p, frequency, scale, counts, failed.fill_nan(None)
    )


def describe(counts: dict[str, int]) -> str:
    """`Matched.counts` in one line."""
    (_, total), *dropped, (_, used) = counts.items()
    reasons = ", ".join(f"{n:,} ({reason})" for reason, n in dropped)
    return f"{used:,} of {total:,} eQTL variants used" + (f"; dropped {reasons}" if dropped else "")


def _one_id(frame: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """Of the ids in a cell such as `rs1,rs2`, one that the other frame has, or else the first."""
    ids, marks = frame["variant_id"], [",rs", ";rs", "|rs", " rs"]
    if not len(rows := (ids.str.contains_any(marks) | ids.str.contains(";", literal=True)).arg_true()):
        return frame
    listed = ids.gather(rows).str.extract_all(r"[^,;| ]+").to_frame().with_row_index().explode("variant_id")
    theirs = other["variant_id"].str.extract_all(r"[^,;| ]+").explode().implode()
    ranked = listed.sort("index", ~pl.col("variant_id").is_in(theirs), maintain_order=True)
    chosen = ranked.filter(pl.col("index").is_first_distinct())["variant_id"]
    return frame.with_columns(ids.clone().scatter(rows, chosen))


def _find(variants: pl.DataFrame, target: pl.DataFrame, name: str, match: str) -> Alignment:
    """By id as the SMR program does. Under `auto`, by position and strand too where ids cannot do it."""
    variants = _one_id(variants, target)
    target = _one_id(target, variants)
    by_id = align(variants, target, Policy.SMR)
    smaller, named, lost = min(variants.height, target.height), by_id.counts["matched"], ~by_id.matched
    if match == "id" or (match == "auto" and named == smaller):
        return by_id
    if match == "auto" and 2 * named >= smaller and not by_id.counts["alleles"]:
        unclaimed = np.ones(target.height, bool)
        unclaimed[by_id.row[~lost]] = False
        if not variants["pos"].filter(lost).is_in(target["pos"].filter(unclaimed).implode()).any():
            return by_id
    by_place = align(variants, target, Policy.THOROUGH)
    placed, differing = by_place.counts["matched"], by_place.counts["alleles"]
    met = placed + differing
    if named < placed / 2 and met < smaller / 5 and differing > max(_MOST_MISMATCHES * met, 5):
        raise InputError(
            f"{name}: only {met:,} of its positions are the eQTL study's, and at {differing:,} of those the "
            "alleles differ, so they seem to be on different genome builds; lift one over, or give both rsIDs"
        )
    if match == "position" or placed > 2 * named or (lost & by_place.flipped).sum() > _MOST_FLIPPED * placed:
        return by_place
    fill = lost & by_place.matched & ~by_place.flipped
    for field in ("row", "swapped", "flipped", "fate"):
        getattr(by_id, field)[fill] = getattr(by_place, field)[fill]
    return by_id


def _require_overlap(found: Alignment, qtl: Qtl, name: str, target: pl.DataFrame) -> None:
    if not found.matched.any():
        words = pl.concat_str("variant_id", "chrom", "pos", "a1", "a2", separator=" ", ignore_nulls=True)
        ours, theirs = (shown(frame.head(2).select(words).to_series()) for frame in (qtl.variants, target))
        raise InputError(
            f"{name}: it shares no variant with {qtl.name} ({theirs} against {ours}); the two need the same "
            "ids, or positions on the same genome build"
        )


def _frequency(target: pl.DataFrame, found: Alignment) -> Array:
    """The target's frequency of each variant's own effect allele."""
    values = target["frequency"].to_numpy()[found.row]
    return np.where(found.matched, np.where(found.swapped, 1 - values, values), np.nan)


def _second_names(found: Alignment, used: Array) -> Array:
    """The variants whose GWAS row an earlier one has: the eQTL Catalogue repeats a row for each rsID."""
    return used & ~pl.Series(np.where(used, found.row, -1)).is_first_distinct().to_numpy()
