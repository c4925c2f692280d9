"""The page writer: one HTML file that works offline."""

import base64
import hashlib
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

import polars as pl
from markupsafe import Markup

from snpcore import _core
from snpcore.charts.canvas import Plot
from snpcore.charts.text import number, safe

MOST_ROWS = 2000
MOST_CELL_CHARACTERS = 400


def _tag(name: str, *content: object, **attributes: object) -> Markup:
    """An element whose content and attributes are escaped, unless they are already `Markup`."""
    pairs = "".join(f' {key.strip("_").replace("_", "-")}="{safe(v)}"' for key, v in attributes.items() if v)
    return Markup(f"<{name}{pairs}>{''.join(map(safe, content))}</{name}>")


def link(text: str, *path: str) -> Markup:
    """A link to a file beneath the page's folder, by the names on its path. It can be a table's cell."""
    return _tag("a", text, href="/".join(quote(name, safe="") for name in path))


class Page:
    """A report, built from top to bottom. Every method returns the page, and takes its text as plain text."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self._sections: list[tuple[str, list[Markup]]] = [("", [])]

    def _add(self, block: Markup) -> Self:
        self._sections[-1][1].append(block)
        return self

    def section(self, title: str, lead: str = "") -> Self:
        """Start a section, which the page's menu lists."""
        self._sections.append((title, [_tag("h2", title)]))
        return self._add(_tag("p", lead, class_="lead")) if lead else self

    def heading(self, title: str) -> Self:
        return self._add(_tag("h3", title))

    def verdict(self, headline: str, *details: str, tone: Literal["good", "plain", "warn"] = "plain") -> Self:
        """The finding in plain words."""
        lines = [_tag("p", line) for line in details if line]
        return self._add(_tag("div", _tag("strong", headline), *lines, class_=f"verdict {tone}"))

    def cards(self, figures: Mapping[str, object]) -> Self:
        """Headline figures: label → value, or label → (value, a remark below it)."""
        cards = []
        for label, figure in figures.items():
            value, remark = figure if isinstance(figure, tuple) else (figure, "")
            cards.append(_tag("div", _tag("span", label), _tag("b", number(value)), _tag("small", remark)))
        return self._add(_tag("div", *cards, class_="cards"))

    def text(self, paragraph: str) -> Self:
        return self._add(_tag("p", paragraph))

    def note(self, warning: str) -> Self:
        """A caution that the reader should not miss."""
        return self._add(_tag("p", warning, class_="note"))

    def copyable(self, paragraph: str) -> Self:
        """A paragraph with a button that copies it."""
        return self._add(_tag("div", _tag("p", paragraph), _tag("button", "Copy"), class_="copyable"))

    def facts(self, facts: Mapping[str, object]) -> Self:
        """Names beside their values."""
        pairs = (_tag("dt", name) + _tag("dd", number(value)) for name, value in facts.items())
        return self._add(_tag("dl", *pairs))

    def plots(self, *plots: Plot | list[Plot] | None) -> Self:
        """Charts and captions, two to a row unless they are wide. A list is stacked; None is skipped."""
        figures = (_figure(plot) for plot in plots if plot is not None)
        return self._add(_tag("div", *figures, class_="plots"))

    def table(
        self,
        frame: pl.DataFrame,
        *,
        headers: Mapping[str, str] | None = None,
        formats: Mapping[str, Callable[[Any], str]] | None = None,
        most_rows: int = MOST_ROWS,
        empty: str = "None.",
    ) -> Self:
        """A table that sorts at a click and, when long, filters. It says so if rows are left out.

        `headers` renames columns, and `formats` writes a column's values in place of `number`.
        """
        if frame.is_empty():
            return self._add(_tag("p", empty, class_="lead"))
        heads, columns = [], []
        for column in frame.head(most_rows).iter_columns():
            name, numeric = column.name, column.dtype.is_numeric()
            head = _tag("button", (headers or {}).get(name, name))
            heads.append(_tag("th", head, scope="col", class_="n" if numeric else ""))
            write = (formats or {}).get(name, number)
            columns.append([_cell(value, write, numeric) for value in column.to_list()])
        body = Markup("".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True)))
        table = _tag("table", _tag("thead", _tag("tr", *heads)), _tag("tbody", body))
        parts = [_tag("div", table, class_="scroll")]
        if frame.height > 15:
            parts.insert(
                0, Markup('<input type="search" placeholder="Filter rows" aria-label="Filter rows">')
            )
        if frame.height > most_rows:
            parts.append(_tag("small", f"The first {most_rows:,} of {frame.height:,} rows."))
        return self._add(_tag("div", *parts, class_="table"))

    def _main(self) -> Markup:
        sections = (_tag("section", *blocks, id=f"s{i}") for i, (_, blocks) in enumerate(self._sections))
        return Markup("\n").join(sections)

    def html(self) -> str:
        """The whole page. Its content policy lets it load nothing, and run no script but its own."""
        style, script = (
            Path(__file__).with_name(f"page.{kind}").read_text("utf-8") for kind in ("css", "js")
        )
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
        links = [_tag("a", title, href=f"#s{i}") for i, (title, _) in enumerate(self._sections) if title]
        parts = [
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}"><link rel="icon" href="data:,">',
            _tag("title", self.title),
            f"<style>{style}</style></head><body>",
            _tag("nav", _tag("div", _tag("a", "snpcore", href="#", class_="brand"), *links)),
            _tag("main", _tag("header", _tag("h1", self.title), _tag("p", self.subtitle)), self._main()),
            _tag("footer", f"Made by snpcore {_core.__version__}"),
            f"<script>{script}</script></body></html>\n",
        ]
        return "\n".join(map(str, parts))

    def notebook(self, height: int = 640) -> str:
        """The page in a frame, so that its styles and the notebook's stay apart."""
        style = f"width:100%;height:{height}px;border:1px solid #dde3ec;border-radius:8px"
        return str(_tag("iframe", srcdoc=self.html(), title=self.title, sandbox="allow-scripts", style=style))

    def _repr_html_(self) -> str:
        return self.notebook()


def _figure(plot: Plot | list[Plot]) -> Markup:
    if isinstance(plot, list):
        return _tag("div", *map(_figure, plot), class_="stack")
    # On a narrow screen a wide chart shrinks to fit, and a tap enlarges it.
    wide = {"class_": "wide", "tabindex": "-1"} if plot.wide else {}
    return _tag("figure", plot.svg, _tag("figcaption", plot.caption), **wide)


def _cell(value: Any, write: Callable[[Any], str], numeric: bool) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return '<td class="n">–</td>' if numeric else "<td></td>"
    if numeric:
        key = repr(value).replace("inf", "Infinity") if isinstance(value, float) else value
        return f'<td class="n" data-v="{key}">{safe(write(value))}</td>'
    text = write(value)
    whole = isinstance(text, Markup) or len(text) <= MOST_CELL_CHARACTERS
    return f"<td>{safe(text if whole else text[:MOST_CELL_CHARACTERS] + '…')}</td>"
