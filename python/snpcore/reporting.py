"""The page writer and the charts under all of snpcore's reports, for pages of your own."""

from snpcore.charts import (
    COLOURS,
    GREY,
    Page,
    Plot,
    Series,
    bars,
    box_plot,
    count,
    dot_plot,
    histogram,
    manhattan,
    network,
    number,
    qq,
    roc,
    scatter,
)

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
