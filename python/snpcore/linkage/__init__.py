"""Duplicate variants, LD and pruning. None of these steps applies QC or looks at the status."""

from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.genome import in_genome_order
from snpcore.io import read
from snpcore.linkage import edges
from snpcore.linkage.reduction import Reduction, duplicate_tags, pruning_tags
from snpcore.options.linkage import Window


def dedup(cohort: Any, *, threads: int | None = None) -> Reduction:
    """Keep one of each set of variants with the same calls (Algorithm 1 of Saha 2021).

    A missing call is a fourth value, and a variant with its alleles swapped is a duplicate too. The
    one kept is the first placed one in genome order. `cohort` is anything that `read` takes.
    """
    with compute.limits(threads):
        cohort = read(cohort)
        order, _ = in_genome_order(cohort.variants)
        return Reduction(cohort, duplicate_tags(cohort.genotypes.take(order)).unsorted(order))


def prune(
    cohort: Any,
    window_kb: float = Window.window_kb,
    min_r2: float = Window.min_r2,
    *,
    threads: int | None = None,
) -> Reduction:
    """Drop duplicates, then LD proxies by PageRank (Algorithms 1 and 2 of Saha 2021).

    No two kept variants within `window_kb` have an r² of `min_r2` or more, and every dropped one has a
    kept tag. Unplaced variants have no proxies. Where positions only number the variants, the window is
    500 variants.
    """
    edges.check_settings(window_kb, min_r2)
    with compute.limits(threads):
        cohort = read(cohort)
        order, genome = in_genome_order(cohort.variants)
        tags = pruning_tags(cohort.genotypes.take(order), genome, window_kb, min_r2)
        return Reduction(cohort, tags.unsorted(order))


def ld_edges(
    cohort: Any,
    window_kb: float = Window.window_kb,
    min_r2: float = Window.min_r2,
    *,
    threads: int | None = None,
) -> pl.DataFrame:
    """The pairs of variants within `window_kb` of each other whose r² is at least `min_r2`.

    r² is the squared correlation of allele counts over the samples called at both variants, as
    `plink1.9 --r2` gives it. Unplaced and monomorphic variants are in no pair.

    Returns:
        `chrom pos_a id_a pos_b id_b r2`, in genome order.
    """
    edges.check_settings(window_kb, min_r2)
    with compute.limits(threads):
        cohort = read(cohort)
        order, genome = in_genome_order(cohort.variants)
        order = order[genome.placed]
        starts = edges.window_starts(genome.coordinate()[genome.placed], window_kb)
        parts, room = [], edges.most_edges()
        for found, _ in edges.edges_by_block(cohort.genotypes.take(order), starts, min_r2):
            parts.append(found)
            if (room := room - len(found.a)) < 0:
                raise InputError(edges.TOO_MANY)
    pairs = edges.Edges.join(parts)
    pairs = pairs.take(np.argsort(pairs.a.astype(np.int64) << 32 | pairs.b, kind="stable"))
    a = cohort.variants.select("chrom", pos_a="pos", id_a="variant_id")[order[pairs.a]]
    b = cohort.variants.select(pos_b="pos", id_b="variant_id")[order[pairs.b]]
    return a.hstack(b).with_columns(r2=pairs.r2)
