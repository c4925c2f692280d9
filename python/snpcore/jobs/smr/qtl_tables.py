"""Reads eQTL studies from tables: SMR's query text, eQTLGen, GTEx and the eQTL Catalogue."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.biology.variants import chromosomes
from snpcore.data.genome import GenomeMap
from snpcore.io.tables import Source, Table
from snpcore.jobs.smr import sumstats
from snpcore.jobs.smr.besd import besd_prefix, read_besd
from snpcore.jobs.smr.qtl import Effects, Qtl

log = logging.getLogger("snpcore")

_PROBE = ["Probe", "probeID", "molecular_trait_id", "phenotype_id", "gene_id", "Gene"]
_GENE = ["GeneSymbol", "gene_name", "Gene", "gene_id", "group_id"]
_PROBE_CHROM = ["Probe_Chr", "GeneChr"]
_PROBE_POS = ["Probe_bp", "GenePos"]
_DISTANCE = ["tss_distance", "start_distance"]
_UNUSED = {name for role in ("ratio", "test") for name in sumstats.ALIASES[role]}
_KNOWN = [
    *(name for name in sumstats.KNOWN if name not in _UNUSED),
    *_PROBE, *_GENE, *_PROBE_CHROM, *_PROBE_POS, *_DISTANCE, "ac", "an",
]  # fmt: skip


def read_qtl(source: Source) -> Qtl:
    """An eQTL study from BESD files, or from a table with a row for each variant and probe."""
    if (prefix := besd_prefix(source)) is not None:
        return read_besd(prefix)
    on_disk = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if on_disk else "eQTL table"
    if on_disk and not Path(source).expanduser().exists():
        raise InputError(f"{name}: no such file, and no {Path(name).name}.besd")
    # A study may have 100 million rows, so each is kept as four numbers, and each variant and probe once.
    variants = probes = None
    parts, standardised = list[pl.DataFrame](), False
    for table in sumstats.pieces(source, _KNOWN, name):
        effect = sumstats.effect_column(table)
        if not parts:
            log.info("%s: the effect allele is %s", name, f"column {effect}" if effect else "the id's second")
        listed, standardised = sumstats.variants_of(table, effect), sumstats.only_z_scores(table)
        beta, se = sumstats.effects_of(table)
        probes, probe = _number(probes, _probes_of(table, listed), [pl.col("probe_id")])
        alleles = [pl.min_horizontal("a1", "a2").alias("low"), pl.max_horizontal("a1", "a2").alias("high")]
        variants, variant = _number(
            variants, listed, [pl.col("variant_id"), pl.col("chrom"), pl.col("pos"), *alleles]
        )
        # A variant's first row fixes its effect allele.
        sign = np.where((variants["a1"].gather(variant) != listed["a1"]).fill_null(False), -1, 1)
        parts.append(
            pl.DataFrame({"probe": probe, "variant": variant, "beta": sign * beta, "se": se})
            .cast({"beta": pl.Float32, "se": pl.Float32})
            .filter(np.isfinite(se))
        )
    if variants is None or probes is None or not any(map(len, parts)):
        raise InputError(f"{name}: no row has both an effect and a standard error")
    rows = pl.concat(parts)
    del parts
    return _assembled(name, variants, probes, rows, (Path(source),) if on_disk else (), standardised)


def _probes_of(table: Table, variants: pl.DataFrame) -> pl.DataFrame:
    """Each row's probe. GTEx gives a probe's position as the variant's distance from it."""
    column = table.require(*_PROBE)
    table.check(table.frame[column].is_null(), column, "names no probe")
    chrom, pos, distance, gene = (
        table.find(*names) for names in (_PROBE_CHROM, _PROBE_POS, _DISTANCE, _GENE)
    )
    place = variants["pos"] - table.integers(distance) if distance else pl.lit(None, pl.Int64)
    return table.frame.select(
        probe_id=column,
        chrom=chromosomes(table, chrom) if chrom else variants["chrom"],
        pos=table.integers(pos) if pos else place,
        gene=gene or pl.lit(None, pl.String),
    )


def _number(
    seen: pl.DataFrame | None, rows: pl.DataFrame, keys: list[pl.Expr]
) -> tuple[pl.DataFrame, pl.Series]:
    """`seen` with the new `rows` added, once each, and where in it each row now is.

    Rows are told apart by a 64-bit hash of `keys`, as comparing the text would take most of the time.
    """
    keyed = rows.with_columns(key=pl.struct(keys).hash())
    fresh = keyed.filter(pl.col("key").is_first_distinct())
    if seen is not None:
        known = seen.filter(pl.col("key").is_in(fresh["key"].implode()))["key"]
        fresh = pl.concat([seen, fresh.filter(~pl.col("key").is_in(known.implode()))], rechunk=True)
    places = keyed.select("key").join(fresh.select("key").with_row_index(), on="key", maintain_order="left")
    return fresh, places["index"]


def _assembled(
    name: str,
    variants: pl.DataFrame,
    probes: pl.DataFrame,
    rows: pl.DataFrame,
    sources: tuple[Path, ...],
    standardised: bool,
) -> Qtl:
    """The study with its variants and probes in genome order, as the SMR program stores them."""
    if variants["pos"].null_count() == variants.height:
        raise InputError(f"{name}: no column places the variants; add chr and pos")
    if probes["pos"].null_count() == probes.height:
        # The eQTL Catalogue places no probes, but lists the variants in a window that is centred on each.
        pos = pl.col("variant").map_batches(
            lambda at: variants["pos"].gather(at), pl.Int64, is_elementwise=True
        )
        spans = (
            rows.lazy()
            .with_columns(pos=pos)
            .group_by("probe")
            .agg((pl.min("pos") + pl.max("pos")) // 2)
            .collect()
        )
        probes = probes.with_columns(probes["pos"].scatter(spans["probe"], spans["pos"]))
    variant_order, probe_order = (
        np.argsort(GenomeMap(f).coordinate(), kind="stable") for f in (variants, probes)
    )
    variants, probes = variants.drop("key")[variant_order], probes.drop("key")[probe_order]
    probes = probes.with_columns(pl.col("gene").replace("NA", None))
    rank = np.argsort(variant_order).astype(np.uint32)
    probe = np.argsort(probe_order).astype(np.uint32)[rows["probe"].to_numpy()]
    order = pl.Series(probe).arg_sort().to_numpy()
    bounds = np.r_[0, np.bincount(probe, minlength=probes.height).cumsum()]
    variant, beta, se = (rows[column].to_numpy() for column in ("variant", "beta", "se"))

    def effects(chosen: Iterable[int]) -> Iterator[Effects]:
        for index in chosen:
            own = order[bounds[index] : bounds[index + 1]]
            its: Array = variant[own]
            ranks: Array = rank[its]
            listed, first, which = np.unique(ranks, return_index=True, return_inverse=True)
            if len(clash := np.flatnonzero(beta[own] != beta[own[first]][which])):
                twice = variants[int(listed[which[clash[0]]])].select(sumstats.variant_names()).item()
                raise InputError(
                    f"{name}: variant {twice} has two effects on probe {probes['probe_id'][int(index)]}; "
                    "give one tissue or condition at a time"
                )
            yield Effects(listed, beta[own[first]], se[own[first]])

    return Qtl(name, variants, probes, effects, sources, standardised)
