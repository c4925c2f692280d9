"""The charts: valid SVG, marks in the right places, and text that stays text."""

import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy import stats
from snpcore import charts as reporting
from snpcore.base.errors import InputError
from snpcore.charts import Page, Series, number, regional
from snpcore.charts.canvas import fit_axis
from snpcore.charts.genomic import _order_quantile
from snpcore.charts.text import p_value, wrap

MARKUP = '<b a="&">\x01'


def elements(plot, tag):
    return list(ElementTree.fromstring(plot.svg).iterfind(f".//{{*}}{tag}"))


def texts(plot):
    return [element.text for element in elements(plot, "text")]


def every_chart(name, values):
    n = len(values)
    names, p = [f"{name}{index}" for index in range(n)], np.abs(np.array(values, float)) / 10
    frame = pl.DataFrame({"chrom": [name] * n, "pos": range(1, n + 1), "p": p, "label": names})
    series = Series(values, values, name, line=True, y_error=(values, values), tips=names, labels=names)
    return [
        reporting.scatter(
            series, title=name, x_label=name, h_lines=[(1, name)], v_lines=[(1, name)], diagonal=True
        ),
        reporting.scatter(series, title=name, x_log=True, y_log=True),
        reporting.roc({name: (p, p)}),
        reporting.box_plot({name: values}),
        reporting.histogram({name: values}),
        reporting.bars(names, values, title=name),
        reporting.dot_plot(names, values, p, p, tips=names, title=name),
        reporting.manhattan(frame, frame, title=name),
        reporting.qq(p, p, title=name),
        *(
            reporting.network(names, [(0, n - 1, 1.0)][:n], sizes=p, groups=names, layout=layout, title=name)
            for layout in ("ring", "spring")
        ),
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[], [0], [2, 2], [None, None], [1, None, 3.5, -2], [1e-300, 9]], ids=str)
def test_any_values_and_any_text_give_valid_svg(values):
    for plot in every_chart(MARKUP, values):
        assert not elements(plot, "b")
        assert any(text.startswith(MARKUP[:-1]) for text in texts(plot))
        assert not re.search(r"nan|inf\b", plot.svg), plot.svg


def test_a_point_lies_at_its_ticks():
    plot = reporting.scatter(Series([0, 40, 100], [0, 0.6, 1], tips=["a", "b", "c"]))
    dot = elements(plot, "circle")[1]
    ticks = {element.text: element for element in elements(plot, "text")}
    assert dot.get("cx") == ticks["40"].get("x")
    assert float(dot.get("cy")) == pytest.approx(float(ticks["0.6"].get("y")) - 4)


@pytest.mark.parametrize("seed", range(30))
def test_an_axis_holds_its_values_and_has_a_few_distinct_ticks(seed):
    random = np.random.default_rng(seed)
    values = random.normal(random.normal(0, 10), 1, 5) * 10.0 ** random.integers(-6, 9)
    axis = fit_axis([values])
    assert axis.low < values.min() < values.max() < axis.high
    assert 2 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 7


def test_thinning_keeps_every_pixel_and_stays_small():
    random, n = np.random.default_rng(0), 1_000_000
    chrom = np.sort(random.integers(1, 23, n)).astype(str)
    frame = pl.DataFrame({"chrom": chrom, "pos": random.integers(1, 10**8, n), "p": random.random(n)})
    frame[123, "p"] = 1e-30
    plot = reporting.manhattan(frame, frame[123])
    (dot,) = elements(plot, "circle")
    assert f"M{round(float(dot.get('cx')))} {round(float(dot.get('cy')))}v.01" in plot.svg
    assert [text for text in texts(plot) if text.isdigit()][-22:] == [str(number) for number in range(1, 23)]
    assert len(plot.svg) + len(reporting.qq(frame["p"]).svg) < 150_000


def test_unplaced_variants_get_a_block_of_their_own():
    frame = pl.DataFrame({"chrom": ["1", "1", "0", "2", "2"], "pos": [5, 900, 0, -9, 70], "p": 0.5})
    assert "unplaced" in texts(reporting.manhattan(frame))


def test_the_qq_band_is_the_order_statistics():
    ranks = np.array([1, 2, 10, 500, 900])
    for z, level in ((1.96, 0.975), (-1.96, 0.025)):
        exact = stats.beta.ppf(level, ranks, 1001 - ranks)
        assert np.abs(np.log10(_order_quantile(ranks, 1000, z) / exact)).max() < 0.3


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<svg"), ("png", b"\x89PNG"), ("PDF", b"%PDF")])
def test_a_plot_saves(tmp_path, suffix, start):
    if suffix != "svg":
        pytest.importorskip("vl_convert")
    plot = reporting.bars(["a"], [1])
    plot.save(tmp_path / f"plot.{suffix}")
    assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(start)
    with pytest.raises(InputError, match=r"\.svg, \.png or \.pdf"):
        plot.save(tmp_path / "plot.gif")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1234567, "1,234,567"),
        (0.78149, "0.781"),
        (3.2e-14, "3.2e-14"),
        (5e-8, "5.0e-8"),
        (None, "–"),
        (np.nan, "–"),
        (True, "yes"),
    ],
)
def test_numbers_read_well(value, text):
    assert number(value) == text


def test_a_long_table_says_what_it_leaves_out():
    html = Page("t").table(pl.DataFrame({"n": range(30)}), most_rows=20).html()
    assert html.count("<td") == 20
    assert "The first 20 of 30 rows" in html


@pytest.mark.parametrize(
    ("log10p", "text"),
    [(0, "1.0"), (1.5, "0.032"), (7.30103, "5.0e-8"), (9.001, "1.0e-9"), (2000.5, "3.2e-2001")],
)
def test_a_p_value_of_any_size(log10p, text):
    assert p_value(log10p) == text


def test_a_long_label_wraps_and_loses_no_word():
    name = "positive regulation of transcription by RNA polymerase II"
    lines = wrap(name, 220, 12)
    assert len(lines) == 2 and " ".join(lines) == name


def test_genes_that_overlap_take_rows_and_the_rest_are_counted():
    points = pl.DataFrame({"pos": [500], "log10p": [3.0], "r": [1.0], "lead": [True]}).with_columns(
        set=pl.lit(1), label=pl.lit("a"), tip=pl.lit("a")
    )
    genes = pl.DataFrame({"gene": [f"G{n}" for n in range(11)], "start": 100, "end": 900, "strand": "-"})
    svg = regional(points, genes, chrom="1", span=(1, 1000)).svg
    assert svg.count("← G") == 8 and "No room for 3 more genes" in svg
