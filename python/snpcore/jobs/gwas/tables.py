"""Tests and effects in a page's tables."""

from typing import Any

import polars as pl

from snpcore.base.stats import Z_95
from snpcore.charts.page import MOST_ROWS, Page
from snpcore.charts.text import number, p_value
from snpcore.jobs.gwas.wording import Kind

SMALLEST_P = 1e-300  # below this a float may have underflowed
MOST_LISTED = 3

_HEADERS = {
    "variant_id": "Variant",
    "chrom": "Chr",
    "pos": "Position",
    "interval": "95% interval",
    "log_p": "p",
    "q": "q",
    "r": "r with lead",
    "pip": "PIP",
    "h2": "h²",
    "n_signals": "Signals",
    "n_loci": "Loci",
    "n": "People",
    "element_class": "Element",
}
_FORMATS: dict[str, Any] = {
    "log_p": lambda log_p: p_value(-log_p),
    "q": lambda q: number(q, 2) if q > SMALLEST_P else f"< {SMALLEST_P:g}",
    **dict.fromkeys(["stability", "probability", "pip", "r"], "{:z.2f}".format),
    **dict.fromkeys(["genes", "proxies", "credible_set"], lambda cell: cell.replace(",", ", ")),
}

ALLELES = pl.format("{}/{}", "effect_allele", "other_allele").alias("alleles")
# The log of `p`, which sorts as p does. Where p underflows it is that of the variant's own test.
LOG_P = (
    pl.when(pl.col("p") > SMALLEST_P).then(pl.col("p").log10()).otherwise(-pl.col("log10p")).alias("log_p")
)


def span_text(low: pl.Series, high: pl.Series) -> pl.Series:
    """Such as "1.20 to 1.45", which a table does not break."""
    ends = zip(low, high, strict=True)
    texts = [
        None if None in pair else "\N{NO-BREAK SPACE}".join([number(pair[0]), "to", number(pair[1])])
        for pair in ends
    ]
    return pl.Series("interval", texts, pl.String)


def effects(rows: pl.DataFrame, kind: Kind) -> list[pl.Series]:
    """The `effect` of rows with `beta` and `se`, on its kind's scale, and its `interval`."""
    beta, reach = pl.col("beta"), Z_95 * pl.col("se")
    effect, low, high = rows.select(
        effect=kind.scale(beta),
        low=kind.scale(pl.col("beta_low") if "beta_low" in rows else beta - reach),
        high=kind.scale(pl.col("beta_high") if "beta_high" in rows else beta + reach),
    )
    return [effect, span_text(low, high)]


def first_few(column: str, most: int = MOST_LISTED) -> pl.Expr:
    """The start of a list between commas, and how many more it has."""
    items = pl.col(column).cast(pl.String).str.split(",")
    more = pl.when(items.list.len() > most).then(pl.format(" and {} more", items.list.len() - most))
    return items.list.head(most).list.join(",") + more.otherwise(pl.lit(""))


def add_table(
    page: Page,
    frame: pl.DataFrame,
    headers: dict[str, str] | None = None,
    *,
    most_rows: int = MOST_ROWS,
    empty: str = "None.",
    **formats: Any,
) -> None:
    """A table without its empty columns, under readable names."""
    kept = frame.select(column.name for column in frame if column.count())
    plain = {name: name[0].upper() + name[1:].replace("_", " ") for name in kept.columns}
    page.table(
        kept,
        headers=plain | _HEADERS | (headers or {}),
        formats=_FORMATS | formats,
        most_rows=most_rows,
        empty=empty,
    )
