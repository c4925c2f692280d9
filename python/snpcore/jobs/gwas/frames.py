"""The tables of a study, with rows for every input variant and sample."""

import numpy as np
import polars as pl

from snpcore.association.scanning import test_columns
from snpcore.base.arrays import Array
from snpcore.data.genome import GenomeMap
from snpcore.jobs.gwas.methods import Outcome
from snpcore.jobs.gwas.preparation import Prepared
from snpcore.quality.fates import SampleFate, VariantFate, fate_column
from snpcore.quality.flow import Flow


def _places(rows: Array, length: int) -> pl.Series:
    """For each of `length` rows, where it stands in `rows`, or null."""
    place = np.full(length, -1, np.int32)
    place[rows] = np.arange(len(rows), dtype=np.int32)
    return pl.Series(place).replace(-1, None).cast(pl.UInt32)


def variant_table(prepared: Prepared, outcome: Outcome) -> pl.DataFrame:
    named, rows, tags = prepared.cohort.named_variants(), prepared.rows, prepared.tags
    fate = prepared.variant_fate.copy()
    fate[rows] = np.where(outcome.barred, outcome.barred, fate[rows])
    tag_row = pl.Series(rows[tags.tag[~tags.kept]], dtype=pl.UInt32).gather(
        _places(rows[~tags.kept], named.height)
    )
    place = _places(rows, named.height)
    tests = {
        name: column.gather(place) for name, column in test_columns(prepared.counts, outcome.beta, outcome.se)
    }
    return named.with_columns(
        fate_column(fate, VariantFate), tag_id=named["variant_id"].gather(tag_row), **tests
    ).hstack(prepared.checks.numbers().drop(*tests, strict=False))


def quality_flow(prepared: Prepared, outcome: Outcome) -> Flow:
    fate, cohort = prepared.checks.fate.copy(), prepared.cohort
    fate[prepared.rows] = outcome.barred
    people = prepared.context, prepared.sample_fate, cohort.trait.groups()
    imputed, n_barred = cohort.genotypes.has_dosages, int(np.count_nonzero(outcome.barred))
    return Flow.of(*people, GenomeMap(cohort.variants), fate, imputed=imputed, n_barred=n_barred)


def locus_table(prepared: Prepared, outcome: Outcome, variants: pl.DataFrame) -> pl.DataFrame:
    """Each finding, with its duplicates and LD proxies added back."""
    leads, tags = outcome.findings["variant"].to_numpy(), prepared.tags
    stand_ins = np.flatnonzero(np.isin(tags.tag, leads) & ~tags.kept)
    proxies = pl.DataFrame(
        {"variant": tags.tag[stand_ins], "proxies": variants["variant_id"].gather(prepared.rows[stand_ins])}
    )
    proxies = proxies.group_by(pl.col("variant").cast(pl.Int64), maintain_order=True).agg(
        pl.col("proxies").str.join(",")
    )
    findings = outcome.findings.cast({"variant": pl.Int64}).join(
        proxies, on="variant", how="left", maintain_order="left"
    )
    lead = variants[prepared.rows[leads]]
    first = ["weight", "stability", "p", "q", "proxies"]
    return pl.DataFrame(
        [*lead[:, :5], *findings.select(first), *lead.select("beta", "se"), *findings.drop("variant", *first)]
    )


def sample_table(prepared: Prepared, fold: pl.Series, held_out: dict[str, Array]) -> pl.DataFrame:
    n, ancestry = len(fold), prepared.problem.structure.picture
    columns = {
        "fold": fold,
        **{name: held_out.get(name, np.full(n, np.nan)) for name in ("score", "probability")},
        "family": np.unique(prepared.families, return_inverse=True)[1] + 1,
        "PC1": ancestry[:, 0],
        "PC2": ancestry[:, 1],
    }
    people = prepared.cohort.samples.select("FID", "IID", "status").with_columns(
        fate_column(prepared.sample_fate, SampleFate)
    )
    place = _places(np.flatnonzero(prepared.kept), people.height)
    return people.hstack(pl.DataFrame(columns, nan_to_null=True).select(pl.all().gather(place))).hstack(
        prepared.people.numbers()
    )
