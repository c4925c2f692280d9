"""A stretch of one chromosome: each variant's test, coloured by its LD with a lead, over the genes there."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from snpcore.charts.canvas import COLOURS, GREY, INK, MUTED, Chart, Floats, Key, Plot, fit_axis, floats
from snpcore.charts.text import count, shorten, width

# The five bands of r² that the field knows, from weak to strong. Lightness tells neighbours apart too.
LD_BANDS = {
    "< 0.2": "#3b4a9e",
    "0.2–0.4": "#55b7e0",
    "0.4–0.6": "#2f9e62",
    "0.6–0.8": "#f5b335",
    "r² ≥ 0.8": "#d93425",
}
LEAD = "#8a2fc0"
# The corners of the outline around each credible set; 0 is a circle. Further sets share the last.
OUTLINES = (0, 4, 3, 5, 6)
MOST_TIPS = 300  # weaker points than these are merged pixel by pixel
MOST_GENE_ROWS, GENE_ROW = 8, 27


def regional(
    variants: pl.DataFrame,
    genes: pl.DataFrame | None = None,
    *,
    chrom: str,
    span: tuple[int, int],
    h_lines: Sequence[tuple[float, str]] = (),
    title: str = "",
    caption: str = "",
) -> Plot:
    """−log10 p over `span`, in base pairs. `h_lines` are (−log10 p, name).

    Args:
        variants: `pos log10p r lead set label tip`. `r` is the correlation with the row where `lead` is true,
            and `set` numbers the credible sets from 1. They, `label` and `tip` may be null.
        genes: `gene start end strand`, and perhaps `exons`, a list of [start, end]. The first get room first.
    """
    variants = variants.sort("log10p", descending=True, nulls_last=True, maintain_order=True)
    heights, r = floats(variants["log10p"]), floats(variants["r"])
    top = np.nanmax(heights, initial=1.0)
    margin = max(span[1] - span[0], 100) / 100
    limits = ((span[0] - margin) / 1e6, (span[1] + margin) / 1e6)
    chart = Chart(
        title,
        fit_axis([], f"Chromosome {chrom} (Mb)", limits=limits),
        fit_axis([[1.1 * top], [1.05 * height for height, _ in h_lines]], "−log₁₀ p", zero=True),
        wide=True,
        legend=_legend(variants),
    )
    chart.guides(h_lines)
    x, y = chart.x(variants["pos"] / 1e6), chart.y(heights)
    band = np.where(np.isnan(r), 0, 1 + np.digitize(r**2, [0.2, 0.4, 0.6, 0.8]))
    _points(chart, variants, x, y, band)
    if genes is not None:
        _gene_track(chart, genes, span)
    return chart.finish(caption)


def _outline(number: int) -> int:
    return OUTLINES[min(number, len(OUTLINES)) - 1]


def _legend(variants: pl.DataFrame) -> list[Key]:
    keys = [Key("Lead", LEAD)] * variants["lead"].any()
    if variants.filter(~pl.col("lead"))["r"].count():
        keys += [Key(name, fill) for name, fill in reversed(LD_BANDS.items())]
    numbers = variants["set"].drop_nulls().unique().sort().to_list()
    for number in sorted({min(number, len(OUTLINES)) for number in numbers}):
        later = " and later" * (number == len(OUTLINES) < numbers[-1])
        keys.append(Key(f"Credible set {number}{later}", INK, _outline(number)))
    return keys


def _points(chart: Chart, variants: pl.DataFrame, x: Floats, y: Floats, band: np.ndarray) -> None:
    """Draws the rows, which come strongest first, so that the strong and the correlated lie on top."""
    fills, rows = [GREY, *LD_BANDS.values()], np.arange(variants.height)
    lead, sets = variants["lead"].to_numpy(), variants["set"].fill_null(0).to_numpy()
    single = ((rows < MOST_TIPS) | lead | (sets > 0)) & np.isfinite(x + y)
    for index, fill in enumerate(fills):
        merged = ~single & (band == index)
        chart.cloud(x[merged], y[merged], 3.2, fill)
    tips = variants["tip"].to_list()
    for row in sorted(rows[single].tolist(), key=lambda row: (lead[row], band[row], -row)):
        if sets[row]:
            chart.outline(x[row], y[row], 8.5 if lead[row] else 6.5, _outline(sets[row]), INK)
        chart.dot(x[row], y[row], 6 if lead[row] else 4, LEAD if lead[row] else fills[band[row]], tips[row])
        chart.reserve(x[row] - 3, y[row] - 3, x[row] + 3, y[row] + 3)
    named = variants.with_row_index().drop_nulls("label").sort("lead", descending=True, maintain_order=True)
    for row, label in named.select("index", "label").iter_rows():
        chart.label(x[row], y[row], label, gap=13)


def _gene_track(chart: Chart, genes: pl.DataFrame, span: tuple[int, int]) -> None:
    """Each gene in the first row that has room for it and its name, beneath the chart, which grows."""
    rows: list[list[tuple[float, float]]] = [[] for _ in range(MOST_GENE_ROWS)]
    top, left_out = chart.height + 16, 0
    for gene in genes.filter(pl.col("end") >= span[0], pl.col("start") <= span[1]).iter_rows(named=True):
        arrow = {"+": "{} →", "-": "← {}"}.get(gene["strand"], "{}")
        name = arrow.format(shorten(gene["gene"], 260, 11))
        left, right = _across(chart, gene["start"], gene["end"])
        half = width(name, 11) / 2 + 5
        middle = min(max((left + right) / 2, half), chart.width - half)
        low, high = min(left - 5, middle - half), max(right + 5, middle + half)
        free = next((i for i, row in enumerate(rows) if all(b < low or high < a for a, b in row)), None)
        if free is None:
            left_out += 1
            continue
        rows[free].append((low, high))
        y = top + GENE_ROW * free
        chart.text(middle, y, name, "middle", 11, INK, gene["gene"], font_style="italic")
        _gene(chart, gene, y + 8)
    chart.height += GENE_ROW * sum(map(bool, rows)) + 8
    if left_out or not rows[0]:
        remark = f"No room for {count(left_out, 'more gene')}" if left_out else "No gene lies here"
        chart.text(chart.right, chart.height + 6, remark, "end", 11, MUTED)
        chart.height += 14


def _across(chart: Chart, start: int, end: int) -> tuple[float, float]:
    """The pixels of a stretch, within the axis and at least one apart."""
    left, right = np.clip(chart.x([start / 1e6, end / 1e6]), chart.left, chart.right).tolist()
    return left, max(right, left + 1)


def _gene(chart: Chart, gene: dict[str, Any], y: float) -> None:
    left, right = _across(chart, gene["start"], gene["end"])
    exons = [_across(chart, *exon) for exon in gene.get("exons") or ()]
    chart.rule(left, y, right, y, COLOURS[0], stroke_width=1.4 if exons else 5)
    inside = [(a, b) for a, b in exons if b > chart.left + 1 and a < chart.right]
    if inside:
        steps = "".join(f"M{a:.1f} {y:g}H{b:.1f}" for a, b in inside)
        chart.add("path", d=steps, stroke=COLOURS[0], stroke_width=8)
