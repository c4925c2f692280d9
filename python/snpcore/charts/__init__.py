"""Self-contained HTML pages and the SVG charts in them. Users' text is escaped wherever it goes."""

from snpcore.charts.canvas import COLOURS, GREY, Plot
from snpcore.charts.general import Series, bars, box_plot, dot_plot, estimates, histogram, roc, scatter
from snpcore.charts.genomic import genome_rows, manhattan, qq
from snpcore.charts.graphs import network
from snpcore.charts.page import Page
from snpcore.charts.regional import regional
from snpcore.charts.text import count, number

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
    "estimates",
    "genome_rows",
    "histogram",
    "manhattan",
    "network",
    "number",
    "qq",
    "regional",
    "roc",
    "scatter",
]
