"""Self-contained HTML pages and the SVG charts in them. Users' text is escaped wherever it goes."""

from snpcore.reporting.canvas import COLOURS, GREY, Plot
from snpcore.reporting.charts import Series, bars, box_plot, dot_plot, histogram, roc, scatter
from snpcore.reporting.genomic import manhattan, qq
from snpcore.reporting.graphs import network
from snpcore.reporting.page import Page
from snpcore.reporting.text import count, number

__all__ = [
    "COLOURS",
    "GREY",
    "Page",
    "Plot",
    "Series",
    "bars",
    "box_plot",
    "count",
    "dot_plot",
    "histogram",
    "manhattan",
    "network",
    "number",
    "qq",
    "roc",
    "scatter",
]
