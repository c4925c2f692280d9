"""General charts. Each takes arrays or lists and returns a `Plot`; NaN and None are skipped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from snpcore.charts.canvas import COLOURS, HALO, INK, MUTED, Axis, Chart, Plot, colour, fit_axis, floats
from snpcore.charts.text import number

MOST_SINGLE_POINTS = 1500  # beyond this, points are merged pixel by pixel and lose their tips
ROW = 24

Guides = Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Series:
    """Points, a line or both. Errors are each point's (low, high) ends; `labels` show where they fit."""

    x: ArrayLike
    y: ArrayLike
    name: str = ""
    line: bool = False
    points: bool = True
    y_error: tuple[ArrayLike, ArrayLike] | None = None
    x_error: tuple[ArrayLike, ArrayLike] | None = None
    tips: Sequence[object] | None = None
    labels: Sequence[object] | None = None
    colour: str | None = None
    dashed: bool = False


def scatter(
    *series: Series,
    title: str = "",
    caption: str = "",
    x_label: str = "",
    y_label: str = "",
    x_limits: tuple[float, float] | None = None,
    y_limits: tuple[float, float] | None = None,
    x_log: bool = False,
    y_log: bool = False,
    diagonal: bool = False,
    h_lines: Guides = (),
    v_lines: Guides = (),
    wide: bool = False,
) -> Plot:
    """Points and lines with error bars. `h_lines` and `v_lines` are (value, name) reference lines."""
    xs = [part for one in series for part in (one.x, *(one.x_error or ()))]
    ys = [part for one in series for part in (one.y, *(one.y_error or ()))]
    fills = [one.colour or colour(index) for index, one in enumerate(series)]
    chart = Chart(
        title,
        fit_axis([*xs, [value for value, _ in v_lines]], x_label, limits=x_limits, log=x_log),
        fit_axis([*ys, [value for value, _ in h_lines]], y_label, limits=y_limits, log=y_log),
        wide=wide,
        legend=[(one.name, fill) for one, fill in zip(series, fills, strict=True)],
    )
    if diagonal:
        chart.diagonal()
    chart.guides(h_lines, v_lines)
    crowded = sum(np.size(one.x) for one in series if one.points) > 300
    for one, fill in zip(series, fills, strict=True):
        _draw(chart, one, fill, 2.4 if crowded else 4.0)
    for one in series:
        for x, y, label in zip(chart.x(one.x), chart.y(one.y), _listed(one.labels)[:200], strict=False):
            if label and np.isfinite(x + y):
                chart.label(x, y, label)
    return chart.finish(caption)


def _listed(values: Sequence[object] | None) -> list[object]:
    return [] if values is None else list(values)


def _draw(chart: Chart, series: Series, fill: str, radius: float) -> None:
    x, y = chart.x(series.x), chart.y(series.y)
    whiskers = []
    if series.y_error is not None:
        whiskers.append(np.column_stack([x, chart.y(series.y_error[0]), x, chart.y(series.y_error[1])]))
    if series.x_error is not None:
        whiskers.append(np.column_stack([chart.x(series.x_error[0]), y, chart.x(series.x_error[1]), y]))
    for ends in whiskers:
        steps = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*end) for end in ends[np.isfinite(ends).all(1)])
        chart.add("path", d=steps, stroke=fill, stroke_width=1.3, opacity=0.5)
    if series.line:
        chart.path(x, y, stroke=fill, stroke_width=2, stroke_dasharray="5 4" if series.dashed else None)
    if not series.points:
        return
    if len(x) > MOST_SINGLE_POINTS or (radius < 3 and series.tips is None):
        chart.cloud(x, y, radius - 0.4, fill, 0.7)
        return
    tips = _listed(series.tips)
    for index in np.flatnonzero(np.isfinite(x + y)):
        chart.dot(x[index], y[index], radius, fill, tips[index] if tips else None)
        if series.labels is not None:
            chart.reserve(x[index] - 3, y[index] - 3, x[index] + 3, y[index] + 3)


def roc(
    curves: Mapping[str, tuple[ArrayLike, ArrayLike]], *, title: str = "ROC curve", caption: str = ""
) -> Plot:
    """ROC curves, given as name → (false positive rate, true positive rate)."""
    return scatter(
        *(Series(fpr, tpr, name, line=True, points=False) for name, (fpr, tpr) in curves.items()),
        title=title,
        caption=caption,
        x_label="1 − specificity",
        y_label="Sensitivity",
        x_limits=(0, 1),
        y_limits=(0, 1),
        diagonal=True,
    )


def rows_axis(names: Sequence[object], grid: bool = False) -> Axis:
    """An axis that lists `names` from the top down, the first at 0."""
    ticks = [(float(row), str(name)) for row, name in enumerate(names)]
    return Axis(max(len(ticks), 1) - 0.4, -0.6, ticks, grid=grid)


def box_plot(
    groups: Mapping[str, ArrayLike],
    *,
    title: str = "",
    caption: str = "",
    x_label: str = "",
    v_lines: Guides = (),
    wide: bool = False,
) -> Plot:
    """A box (quartiles and median) for each group, with whiskers to the last value within 1.5 IQR."""
    values = [part[np.isfinite(part)] for part in map(floats, groups.values())]
    x_axis = fit_axis([*values, [value for value, _ in v_lines]], x_label)
    chart = Chart(title, x_axis, rows_axis(list(groups)), height=max(110 + 36 * len(values), 220), wide=wide)
    chart.guides((), v_lines)
    for row, part in enumerate(values):
        if not len(part):
            continue
        y, fill = float(chart.y(row)), colour(row)
        first, median, third = np.percentile(part, [25, 50, 75])
        near = np.abs(part - (first + third) / 2) <= 2 * (third - first)
        low, left, middle, right, high = chart.x([part[near].min(), first, median, third, part[near].max()])
        tip = f"median {number(median)}, quartiles {number(first)} to {number(third)}, n = {len(part):,}"
        chart.rule(low, y, left, y, fill, stroke_width=1.4)
        chart.rule(right, y, high, y, fill, stroke_width=1.4)
        box = {"x": left, "y": y - 10, "width": right - left, "height": 20, "rx": 2}
        chart.add("rect", tip, "", **box, fill=fill, fill_opacity=0.22, stroke=fill)
        chart.rule(middle, y - 10, middle, y + 10, fill, stroke_width=2.5)
        chart.cloud(chart.x(part[~near]), np.full((~near).sum(), y), 2, fill)
    return chart.finish(caption)


def histogram(
    values: ArrayLike | Mapping[str, ArrayLike],
    *,
    bins: int = 30,
    title: str = "",
    caption: str = "",
    x_label: str = "",
    y_label: str = "Count",
    x_limits: tuple[float, float] | None = None,
    v_lines: Guides = (),
    wide: bool = False,
) -> Plot:
    """A histogram, or several over one another when `values` maps names to arrays."""
    groups = values if isinstance(values, Mapping) else {"": values}
    parts = [part[np.isfinite(part)] for part in map(floats, groups.values())]
    edges = np.histogram_bin_edges(np.concatenate(parts), bins, x_limits)
    counts = [np.histogram(part, edges)[0] for part in parts]
    chart = Chart(
        title,
        fit_axis([edges, [value for value, _ in v_lines]], x_label, limits=x_limits),
        fit_axis(counts, y_label, zero=True, whole=True),
        wide=wide,
        legend=[(name, colour(index)) for index, name in enumerate(groups)],
    )
    sides = chart.x(edges)
    for index, heights in enumerate(counts):
        style = {"fill": colour(index), "opacity": 0.55 if len(counts) > 1 else 0.9}
        for at in np.flatnonzero(heights):
            top, tip = float(chart.y(heights[at])), f"{number(edges[at])} to {number(edges[at + 1])}"
            box = {"x": sides[at], "width": max(sides[at + 1] - sides[at] - 1, 0.5), "y": top}
            chart.add("rect", f"{tip}: {heights[at]:,}", "", **box, height=chart.bottom - top, **style)
    chart.guides((), v_lines)
    return chart.finish(caption)


def bars(
    names: Sequence[object],
    values: ArrayLike,
    *,
    notes: Sequence[str] | None = None,
    colours: Sequence[str] | None = None,
    title: str = "",
    caption: str = "",
    x_label: str = "",
    x_limits: tuple[float, float] | None = None,
    v_lines: Guides = (),
    wide: bool = False,
) -> Plot:
    """Horizontal bars from zero. Each ends in its value, or in its entry of `notes`."""
    lengths = floats(values)
    whole = bool(np.all(lengths == np.round(lengths)))
    shown = notes if notes is not None else [number(int(v) if whole else v) for v in lengths.tolist()]
    x_axis = fit_axis([lengths, [v for v, _ in v_lines]], x_label, limits=x_limits, zero=True, whole=whole)
    room = 14 + 6.3 * max(map(len, shown), default=0)
    chart = Chart(title, x_axis, rows_axis(names), height=90 + ROW * len(lengths), wide=wide, right=room)
    chart.guides((), v_lines)
    base = float(chart.x(max(x_axis.low, 0)))
    for row in np.flatnonzero(np.isfinite(lengths)).tolist():
        y, (left, right) = float(chart.y(row)), sorted([base, float(chart.x(lengths[row]))])
        fill = colours[row] if colours is not None else COLOURS[0]
        chart.add("rect", x=left, y=y - 8, width=right - left, height=16, rx=2, fill=fill)
        chart.text(right + 6, y + 4, shown[row], size=11, fill=INK, **HALO)
    return chart.finish(caption)


def estimates(
    names: Sequence[object],
    values: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    *,
    title: str = "",
    caption: str = "",
    x_label: str = "",
    zero: bool = False,
    wide: bool = False,
) -> Plot:
    """A forest plot: for each name, a dot at its value on a line from `low` to `high`. `zero` shows 0."""
    height = 100 + 1.5 * ROW * len(names)
    x_axis = fit_axis([values, low, high], x_label, zero=zero)
    chart = Chart(title, x_axis, rows_axis(names, grid=True), height=height, wide=wide)
    for row, (x, left, right) in enumerate(zip(chart.x(values), chart.x(low), chart.x(high), strict=True)):
        y = float(chart.y(row))
        if np.isfinite(left + right):
            chart.rule(left, y, right, y, COLOURS[0], stroke_width=2)
        if np.isfinite(x):
            chart.dot(x, y, 5.5, COLOURS[0], number(floats(values)[row]))
    return chart.finish(caption)


def dot_plot(
    names: Sequence[object],
    values: ArrayLike,
    sizes: ArrayLike,
    shades: ArrayLike,
    *,
    tips: Sequence[object] | None = None,
    title: str = "",
    caption: str = "",
    x_label: str = "",
    size_label: str = "",
    shade_label: str = "",
    wide: bool = True,
) -> Plot:
    """A dot for each name at its value, with area by `sizes` and darkness by `shades`."""
    x, area, shade = floats(values), floats(sizes), floats(shades)
    height = max(90 + ROW * len(x), 250)
    x_axis = fit_axis([x], x_label, zero=True)
    chart = Chart(title, x_axis, rows_axis(names, grid=True), height=height, wide=wide, right=110)
    drawn = np.flatnonzero(np.isfinite(x + area + shade))
    if not len(drawn):
        return chart.finish(caption)
    largest, lightest, darkest = area[drawn].max() or 1.0, shade[drawn].min(), shade[drawn].max()

    def radius(size: float) -> float:
        return max(10 * float(np.sqrt(size / largest)), 2.5)

    def fill(value: float) -> str:
        depth = (value - lightest) / (darkest - lightest) if darkest > lightest else 1.0
        ramp = zip((140, 190, 232), (18, 52, 120), strict=True)
        return "#" + "".join(f"{round(pale + depth * (deep - pale)):02x}" for pale, deep in ramp)

    for row in drawn.tolist():
        tip = tips[row] if tips is not None else None
        chart.dot(float(chart.x(x[row])), float(chart.y(row)), radius(area[row]), fill(shade[row]), tip)
    keys: dict[str, list[tuple[float, float, str]]] = {
        size_label: [(v, radius(v), MUTED) for v in dict.fromkeys([area[drawn].min(), largest])],
        shade_label: [(v, 6.0, fill(v)) for v in dict.fromkeys([lightest, darkest])],
    }
    for block, (label, entries) in enumerate(keys.items()):
        y = chart.top + 10 + 80 * block
        chart.text(chart.right + 24, y, label, fill=INK)
        for step, (value, size, tone) in enumerate(entries, 1):
            chart.dot(chart.right + 34, y + 23 * step - 4, size, tone)
            chart.text(chart.right + 50, y + 23 * step, f"{value:.3g}")
    return chart.finish(caption)
