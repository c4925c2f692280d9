"""Scales, axes and marks: what every chart is drawn with."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray

from snpcore.base.errors import InputError
from snpcore.charts.text import safe, shorten, width, wrap

# Distinct under the common kinds of colour blindness.
COLOURS = ("#2563b8", "#d9541e", "#12927a", "#9355b8", "#d69a00", "#3aa6d8", "#c2457c", "#6b7a2a")
INK, MUTED, GREY, GRID = "#1c2433", "#5b6678", "#a3adbd", "#e8ecf2"
FONT = "Inter, Helvetica, Arial, 'Liberation Sans', sans-serif"
HALF, FULL = 520, 1080
LABEL, SMALLEST = 12, 9  # sizes of type
LONGEST_LABEL = 190  # pixels, for the name of a point
HALO: dict[str, Any] = {
    "stroke": "#fff",
    "stroke_width": 3,
    "stroke_linejoin": "round",
    "paint_order": "stroke",
}

Floats = NDArray[np.float64]


def floats(values: ArrayLike) -> Floats:
    """`values` as an array of floats, with NaN for None."""
    return np.asarray(values, dtype=np.float64)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


@dataclass(frozen=True, repr=False)
class Plot:
    """A finished chart. It shows in a notebook, goes into a `Page`, and saves to a file."""

    svg: Markup
    title: str = ""
    caption: str = ""
    wide: bool = False

    def _repr_svg_(self) -> str:
        return str(self.svg)

    def __repr__(self) -> str:
        return f"Plot({self.title!r})"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the chart as .svg, or as .png or .pdf with the `figures` extra."""
        from snpcore.io import output

        kind = Path(path).suffix.lower()
        if kind not in (".svg", ".png", ".pdf"):
            raise InputError(f"{path}: a plot is saved as .svg, .png or .pdf")
        content = self.svg.encode() if kind == ".svg" else _convert(str(self.svg), kind)
        with output.files([path]) as (staged,):
            staged.write_bytes(content)


def _convert(svg: str, kind: str) -> bytes:
    try:
        import vl_convert
    except ImportError:
        raise InputError(f"saving {kind} needs `pip install vl-convert-python`; .svg does not") from None
    return vl_convert.svg_to_png(svg, scale=3) if kind == ".png" else vl_convert.svg_to_pdf(svg)


@dataclass(frozen=True)
class Axis:
    """A range of data, with its ticks as (value, text)."""

    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()
    label: str = ""
    log: bool = False
    grid: bool = True

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies, from 0 to 1."""
        data = floats(values)
        if not self.log:
            return (data - self.low) / (self.high - self.low)
        return np.log(np.where(data > 0, data, np.nan) / self.low) / math.log(self.high / self.low)


def fit_axis(
    values: Iterable[ArrayLike],
    label: str = "",
    *,
    limits: tuple[float, float] | None = None,
    log: bool = False,
    zero: bool = False,
    whole: bool = False,
) -> Axis:
    """An axis with round ticks that holds all `values`. `zero` starts it at 0; `whole` ticks integers."""
    every = np.concatenate([np.empty(0), *(floats(part).ravel() for part in values)])
    every = every[np.isfinite(every) & (every > 0 if log else True)]
    low, high = limits or ((float(every.min()), float(every.max())) if len(every) else (1.0, 1.0))
    if log:
        low, high = low / 1.15, high * 1.15
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        steps = (1, 2, 5) if len(powers) <= 4 else (1,)
        marks = [step * 10.0**power for power in powers[:: len(powers) // 9 + 1] for step in steps]
        return Axis(low, high, [(m, _tick(m)) for m in marks if low <= m <= high], label, log=True)
    if limits is None:
        low, high = (min(low, 0.0), max(high, 0.0)) if zero else (low, high)
        pad = 0.05 * (high - low) if high - low > 1e-9 * abs(high) else 0.5 * abs(high) or 1.0
        low, high = (low if zero and low == 0 else low - pad), high + pad
    rough = (high - low) / 6.5
    power = 10.0 ** math.floor(math.log10(rough))
    step = max(next(m * power for m in (1, 2, 5, 10) if m * power >= rough), float(whole))
    marks = [i * step for i in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
    return Axis(low, high, [(mark, _tick(mark)) for mark in marks], label)


def _tick(value: float) -> str:
    return f"{value:,.10g}".replace("-", "−")


class Key(NamedTuple):
    """An entry of a legend: a dot, or an outline with this many corners."""

    name: str
    fill: str
    corners: int | None = None


type Legend = Sequence[tuple[str, str] | Key]


class Canvas:
    """An SVG drawing in pixels, under a title and a legend."""

    def __init__(self, title: str, height: float, *, wide: bool = False, legend: Legend = ()) -> None:
        self.title, self.wide, self.width = title, wide, FULL if wide else HALF
        self._parts: list[str] = []
        self._taken: list[tuple[float, float, float, float]] = []
        self.top = 32.0 if title else 10.0
        for line, text in enumerate(wrap(title, 0.93 * self.width, 14)):  # bold type is wider
            self.text(2, 16 + 18 * line, text, size=14, fill=INK, font_weight=600)
            self.top += 18 * bool(line)
        self._legend([Key(*entry) for entry in legend if entry[0]])
        self.height = max(height, self.top + height - 70)

    def _legend(self, entries: Sequence[Key]) -> None:
        x = 2.0
        for name, fill, corners in entries:
            shown = shorten(name, self.width - 20, LABEL)
            if x + width(shown, LABEL) + 14 > self.width:
                x, self.top = 2.0, self.top + 17
            if corners is None:
                self.add("circle", cx=x + 5, cy=self.top + 1, r=4.5, fill=fill)
            else:
                self.outline(x + 5, self.top + 1, 4.5, corners, fill)
            self.text(x + 14, self.top + 5, shown)
            x += width(shown, LABEL) + 30
        self.top += 20 if entries else 0

    def add(self, tag: str, tip: object = None, content: object = "", **attributes: object) -> None:
        """One element. `tip` shows on hover, and `stroke_width` names the attribute `stroke-width`."""
        pairs = "".join(
            f' {name.replace("_", "-")}="{round(float(v), 2) if isinstance(v, float) else safe(v)}"'
            for name, v in attributes.items()
            if v is not None
        )
        hover = f"<title>{safe(tip)}</title>" if tip else ""
        self._parts.append(f"<{tag}{pairs}>{hover}{safe(content)}</{tag}>")

    def text(
        self,
        x: float,
        y: float,
        text: object,
        anchor: str | None = None,
        size: float = LABEL,
        fill: str = MUTED,
        tip: object = None,
        **attributes: object,
    ) -> None:
        if text != "":
            self.add("text", tip, text, x=x, y=y, text_anchor=anchor, font_size=size, fill=fill, **attributes)

    def rule(self, x1: float, y1: float, x2: float, y2: float, stroke: str = GRID, **style: object) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **style)

    def dot(self, x: float, y: float, radius: float, fill: str, tip: object = None) -> None:
        self.add("circle", tip, cx=x, cy=y, r=radius, fill=fill, stroke="#fff", stroke_width=0.8)

    def outline(self, x: float, y: float, radius: float, corners: int, stroke: str) -> None:
        """A regular polygon on a level base, or with no corners a circle, about as large as that circle."""
        if not corners:
            self.add("circle", cx=x, cy=y, r=radius, fill="none", stroke=stroke)
            return
        angles = np.pi * (2 * np.arange(corners + 1) + 1) / corners
        reach = radius / math.cos(np.pi / corners) ** 0.7
        self.path(x + reach * np.sin(angles), y + reach * np.cos(angles), stroke=stroke)

    def fitted(self, x: float, y: float, text: str, room: float, **attributes: Any) -> None:
        """Centred text, in smaller type where it would take more than `room`."""
        size = float(np.clip(room / max(width(text, 1), 1), SMALLEST, LABEL))
        shown = shorten(text, room + 1, size)
        self.text(x, y, shown, "middle", size, INK, text if shown != text else None, **attributes)

    def path(self, x: Floats, y: Floats, **style: object) -> None:
        """A line through the points, without those that fall on the last one's half pixel."""
        points = np.round(np.column_stack([x, y])[np.isfinite(x + y)] * 2) / 2
        moved = np.any(np.diff(points, axis=0, prepend=np.nan) != 0, axis=1)
        if moved.any():
            steps = "L".join(f"{a:g} {b:g}" for a, b in points[moved].tolist())
            self.add("path", d=Markup("M" + steps), stroke_linejoin="round", **{"fill": "none", **style})

    def cloud(self, x: Floats, y: Floats, radius: float, fill: str, opacity: float | None = None) -> None:
        """Any number of dots in few bytes: each pixel once, and a column's run as one stroke."""
        rows = int(self.height) + 2
        inside = (x >= 0) & (x <= self.width) & (y >= 0) & (y < rows - 2)
        inked = np.zeros((self.width + 1) * rows, dtype=bool)
        inked[(x[inside] + 0.5).astype(np.int32) * rows + (y[inside] + 0.5).astype(np.int32)] = True
        edges = np.flatnonzero(np.diff(inked, prepend=False))
        runs = zip(edges[::2].tolist(), (edges[1::2] - edges[::2] - 1).tolist(), strict=True)
        strokes = Markup("".join(f"M{start // rows} {start % rows}v{run or '.01'}" for start, run in runs))
        if strokes:
            style = {"stroke_width": 2 * radius, "stroke_linecap": "round", "opacity": opacity}
            self.add("path", d=strokes, stroke=fill, fill="none", **style)

    def label(self, x: float, y: float, text: object, gap: float = 7) -> None:
        """Name the point at (x, y) where there is room: above, beside or below it, or not at all."""
        shown = shorten(text, LONGEST_LABEL, 11)
        half = width(shown, 11) / 2
        for dx, dy in ((0, -gap), (gap + half, 4), (-gap - half, 4), (0, gap + 10)):
            box = (x + dx - half, y + dy - 10, x + dx + half, y + dy + 2)
            fits = box[0] >= 0 and box[2] <= self.width and box[1] >= self.top - 8
            if fits and not any(_overlap(box, other) for other in self._taken):
                self._taken.append(box)
                self.text(x + dx, y + dy, shown, "middle", 11, INK, **HALO)
                return

    def reserve(self, left: float, top: float, right: float, bottom: float) -> None:
        """Keep labels out of a box."""
        self._taken.append((left, top, right, bottom))

    def finish(self, caption: str = "") -> Plot:
        size = f'viewBox="0 0 {self.width} {self.height:g}" width="{self.width}" height="{self.height:g}"'
        head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONT}" role="img"'
        paper = f' aria-label="{safe(self.title)}"><rect width="100%" height="100%" fill="#fff"/>'
        return Plot(Markup(head + paper + "".join(self._parts) + "</svg>"), self.title, caption, self.wide)


def _overlap(a: tuple[float, ...], b: tuple[float, ...]) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


class Chart(Canvas):
    """A canvas with two axes. `x` and `y` turn data into pixels."""

    def __init__(
        self,
        title: str,
        x_axis: Axis,
        y_axis: Axis,
        *,
        height: float = 350,
        wide: bool = False,
        legend: Legend = (),
        right: float = 14,
    ) -> None:
        super().__init__(title, height, wide=wide, legend=legend)
        self.x_axis, self.y_axis = x_axis, y_axis
        names = [wrap(text, 0.42 * self.width, LABEL) for _, text in y_axis.ticks]
        widest = max((width(line, LABEL) for lines in names for line in lines), default=0)
        self.left = widest + (32 if y_axis.label else 12)
        self.right, self.bottom = self.width - right, self.height - (42 if x_axis.label else 24)
        for (value, whole), lines in zip(y_axis.ticks, names, strict=True):
            y = float(self.y(value))
            if y_axis.grid:
                self.rule(self.left, y, self.right, y)
            tip, size = (None, LABEL) if lines == [whole] else (whole, LABEL - 1)
            for index, line in enumerate(lines):
                self.text(
                    self.left - 8, y + 4 + 11 * index - 5.5 * (len(lines) - 1), line, "end", size, tip=tip
                )
        self._x_ticks()
        self.rule(self.left, self.bottom, self.right, self.bottom, GREY)
        self.reserve(0, 0, self.left, self.height)
        across, down = (self.left + self.right) / 2, (self.top + self.bottom) / 2
        self.fitted(across, self.height - 6, x_axis.label, 2 * min(across, self.width - across))
        self.fitted(-down, 12, y_axis.label, 2 * (self.height - down), transform="rotate(-90)")

    def _x_ticks(self) -> None:
        free_from = 0.0
        for value, text in self.x_axis.ticks:
            x, half = float(self.x(value)), width(text, LABEL) / 2
            if self.x_axis.grid:
                self.rule(x, self.top, x, self.bottom)
            if x - half >= free_from and x + half <= self.width:
                self.text(x, self.bottom + 17, text, "middle")
                free_from = x + half + 2

    def x(self, values: ArrayLike) -> Floats:
        return self.left + self.x_axis.share(values) * (self.right - self.left)

    def y(self, values: ArrayLike) -> Floats:
        return self.bottom - self.y_axis.share(values) * (self.bottom - self.top)

    def guides(self, h_lines: Iterable[tuple[float, str]], v_lines: Iterable[tuple[float, str]] = ()) -> None:
        """Dashed reference lines, each with a name."""
        for value, name in h_lines:
            y = float(self.y(value))
            self.rule(self.left, y, self.right, y, MUTED, stroke_dasharray="4 4")
            self.text(self.right, y - 5, name, "end", 11, **HALO)
            self.reserve(self.right - width(name, 11), y - 15, self.right, y)
        for value, name in v_lines:
            x = float(self.x(value))
            self.rule(x, self.top, x, self.bottom, MUTED, stroke_dasharray="4 4")
            roomy = x + width(name, 11) + 5 < self.right
            self.text(x + (5 if roomy else -5), self.top + 10, name, None if roomy else "end", 11, **HALO)

    def diagonal(self) -> None:
        """The line y = x."""
        ends = [max(self.x_axis.low, self.y_axis.low), min(self.x_axis.high, self.y_axis.high)]
        if ends[0] < ends[1]:
            self.path(self.x(ends), self.y(ends), stroke=GREY, stroke_dasharray="4 4")
