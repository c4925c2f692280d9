"""Charts of p-values across a genome. They stay small and quick at any number of variants."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from snpcore.charts.canvas import COLOURS, GRID, Axis, Chart, Floats, Plot, fit_axis, floats
from snpcore.charts.general import MOST_SINGLE_POINTS, ROW, rows_axis
from snpcore.charts.text import shorten
from snpcore.data.genome import AUTOSOMES, GenomeMap

SHADES = ("#5d7fb0", "#a9bcd8")
MOST_LABELS = 40


def minus_log10(p: ArrayLike) -> Floats:
    """−log10 p, with a p of 0 at the smallest number that a float holds."""
    return -np.log10(np.maximum(floats(p), 5e-324))


def _heights(frame: pl.DataFrame) -> Floats:
    logged = next((name for name in ("log10p", "neg_log10_p") if name in frame.columns), None)
    return floats(frame[logged]) if logged else minus_log10(frame["p"])


class _Track:
    """The chromosomes end to end, each from its first variant to its last, then the unplaced."""

    def __init__(self, *frames: pl.DataFrame) -> None:
        place = pl.col("chrom").cast(pl.String), pl.col("pos").cast(pl.Int64), pl.col(f"^{AUTOSOMES}$")
        genome = GenomeMap(pl.concat((frame.select(place) for frame in frames), how="diagonal"))
        self.names = [*genome.names, "unplaced"]
        self.block = np.where(genome.placed, genome.chromosome, len(genome.names))
        pos = genome.pos.astype(np.float64)
        loose = np.flatnonzero(~genome.placed)
        pos[loose] = 0
        first, last = np.full(len(self.names), np.inf), np.full(len(self.names), -np.inf)
        np.minimum.at(first, self.block, pos)
        np.maximum.at(last, self.block, pos)
        self.used = np.flatnonzero(last >= first)
        spans = np.maximum(last - first, 0)
        if len(loose):
            spans[-1] = max(0.06 * spans.sum(), 1.0)
            pos[loose] = np.linspace(0, spans[-1], len(loose))
        gap = max(spans.sum(), 1.0) * min(0.006, 0.2 / max(len(self.used), 1))
        steps = np.where(last >= first, spans + gap, 0)
        starts = np.cumsum(steps) - steps + gap
        self.along = pos + (starts - first)[self.block]
        ticks = [(starts[i] + spans[i] / 2, shorten(self.names[i], 80, 12)) for i in self.used[:500]]
        self.axis = Axis(0, steps.sum() + gap, ticks, "Chromosome", grid=False)
        if len(self.used) == 1 and not len(loose):
            self.along = pos / 1e6
            ends = [first[self.used] / 1e6, last[self.used] / 1e6]
            self.axis = fit_axis(ends, f"Chromosome {ticks[0][1]} (Mb)")


def manhattan(
    variants: pl.DataFrame,
    marked: pl.DataFrame | None = None,
    *,
    h_lines: Sequence[tuple[float, str]] = ((5e-8, "p = 5e-8"),),
    title: str = "Manhattan plot",
    caption: str = "",
    y_label: str = "−log₁₀ p",
) -> Plot:
    """−log10 p along the genome. `h_lines` are (p, name).

    Both frames have `chrom`, `pos`, and `p` or its −log10 as `log10p`. The rows of `marked` stand out; its
    optional `label` is written beside the strongest of them, and its `tip` shows on hover.
    """
    frames = [variants] if marked is None else [variants, marked]
    track, n = _Track(*frames), variants.height
    heights = np.concatenate([_heights(frame) for frame in frames])
    guides = [(float(minus_log10(p)), name) for p, name in h_lines]
    top = max([np.max(heights, initial=1.0, where=np.isfinite(heights)), *(value for value, _ in guides)])
    chart = Chart(title, track.axis, fit_axis([[1.05 * top]], y_label, zero=True), height=360, wide=True)
    x, y = chart.x(track.along), chart.y(heights)
    shade = np.zeros(len(track.names), dtype=bool)
    shade[track.used[1::2]] = True
    odd = shade[track.block[:n]]
    radius = 1.7 if n > 5000 else 2.6
    chart.cloud(x[:n][~odd], y[:n][~odd], radius, SHADES[0])
    chart.cloud(x[:n][odd], y[:n][odd], radius, SHADES[1])
    chart.guides(guides)
    if marked is not None:
        _mark(chart, marked, x[n:], y[n:])
    return chart.finish(caption)


def _mark(chart: Chart, marked: pl.DataFrame, x: Floats, y: Floats) -> None:
    strongest = [row for row in np.argsort(y, kind="stable").tolist() if np.isfinite(x[row] + y[row])]
    labels = marked["label"].to_list() if "label" in marked.columns else [None] * marked.height
    tips = marked["tip"].to_list() if "tip" in marked.columns else labels
    radius, rest = 4.2 if len(strongest) < 200 else 3.0, strongest[MOST_SINGLE_POINTS:]
    chart.cloud(x[rest], y[rest], radius, COLOURS[1])
    for row in reversed(strongest[:MOST_SINGLE_POINTS]):
        chart.dot(x[row], y[row], radius, COLOURS[1], tips[row])
        chart.reserve(x[row] - 3, y[row] - 3, x[row] + 3, y[row] + 3)
    for row in strongest[:MOST_LABELS]:
        if labels[row]:
            chart.label(x[row], y[row], labels[row])


def genome_rows(
    genome: pl.DataFrame, marks: pl.DataFrame, names: Sequence[str], *, title: str = "", caption: str = ""
) -> Plot:
    """A row of dots along the genome for each of `names`.

    `genome` has the `chrom` and `pos` of the chromosomes' ends, and `marks` has `chrom pos row marked tip`,
    where `row` is one of the names.
    """
    marks = marks.filter(pl.col("row").is_in(names)).sort("marked", maintain_order=True)
    track = _Track(genome, marks)
    chart = Chart(title, track.axis, rows_axis(names, grid=True), height=90 + ROW * len(names), wide=True)
    x, y = chart.x(track.along[genome.height :]), chart.y([names.index(name) for name in marks["row"]])
    tips = marks["tip"].to_list() if marks.height <= MOST_SINGLE_POINTS else [None] * marks.height
    for across, down, marked, tip in zip(x, y, marks["marked"], tips, strict=True):
        chart.dot(across, down, 4, COLOURS[1] if marked else SHADES[0], tip)
    return chart.finish(caption)


def qq(
    p: ArrayLike, marked: ArrayLike = (), *, logged: bool = False, title: str = "QQ plot", caption: str = ""
) -> Plot:
    """Observed against expected −log10 p, with the 95% band of independent null tests.

    The p-values in `marked` stand out, each at its rank among `p`. With `logged`, both are −log10 p.
    """
    heights = floats if logged else minus_log10
    ordered = np.sort(-heights(p))
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    n = max(len(ordered), 1)
    ranks = np.unique(np.geomspace(1, n, 4000).round().astype(np.int64))[: len(ordered)]
    expected, observed = minus_log10((ranks - 0.5) / n), -ordered[ranks - 1]
    special = heights(marked)
    low, high = (minus_log10(_order_quantile(ranks, n, z)) for z in (1.96, -1.96))
    x_axis = fit_axis([expected], "Expected −log₁₀ p", zero=True)
    chart = Chart(title, x_axis, fit_axis([observed, high, special], "Observed −log₁₀ p", zero=True))
    chart.path(chart.x(np.r_[expected, expected[::-1]]), chart.y(np.r_[low, high[::-1]]), fill=GRID)
    chart.diagonal()
    chart.cloud(chart.x(expected), chart.y(observed), 2.2, SHADES[0])
    at = minus_log10(np.minimum((np.searchsorted(ordered, -special) + 0.5) / n, 1))
    chart.cloud(chart.x(at), chart.y(special), 3.2, COLOURS[1])
    return chart.finish(caption)


def _order_quantile(ranks: np.ndarray, n: int, z: float) -> Floats:
    """About a quantile of the k-th smallest of n uniforms, as a ratio of Wilson-Hilferty gammas."""
    k, rest = ranks.astype(np.float64), n + 1.0 - ranks
    share = np.sqrt(rest / (n + 1))
    below = k * (1 - 1 / (9 * k) + z * share / (3 * np.sqrt(k))).clip(0) ** 3
    above = rest * (1 - 1 / (9 * rest) - z * np.sqrt(1 - share**2) / (3 * np.sqrt(rest))).clip(0) ** 3
    return below / (below + above)
