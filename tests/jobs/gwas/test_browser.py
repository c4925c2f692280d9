"""The report in headless Chromium, with the network off."""

import re
import shutil
from contextlib import contextmanager

import pytest
import snpcore
from snpcore.jobs.gwas.report import study_report, study_summary
from snpcore.jobs.gwas.studies import Studies

from tests.jobs.gwas import studies

CLIPPED_TEXT = """() => [...document.querySelectorAll("svg text")].filter(text => {
  const own = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
  const across = Math.max(frame.left - own.left, own.right - frame.right);
  return Math.max(across, frame.top - own.top, own.bottom - frame.bottom) > 3;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Opens HTML from a file, and checks at the end that it asked for nothing and logged no error."""

    @contextmanager
    def visit(html, width=1200):
        path, events = tmp_path / "report.html", []
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, viewport={"width": width, "height": 900})
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.goto(path.as_uri())
        yield page
        page.close()
        assert events == [path.as_uri()]

    return visit


def loci_table(page):
    return page.locator("#" + page.locator("nav a", has_text="Loci").get_attribute("href")[1:])


def column(table, name):
    place = table.locator("th").all_inner_texts().index(name) + 1
    return table.locator(f"tbody tr:not([hidden]) td:nth-child({place})").all_text_contents()


@pytest.mark.parametrize("width", [1200, 420])
def test_a_strong_result(opened, width):
    study = studies.strong()
    with opened(study_report(study), width) as page:
        assert page.inner_text(".verdict strong") == study.verdict()[0]
        assert column(loci_table(page), "Variant") == study.loci["variant_id"].to_list()
        assert page.locator("figure svg").count() == 13 + min(study.loci.height, 5)
        assert page.evaluate(CLIPPED_TEXT) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.click(".copyable button")
        assert page.evaluate("getSelection().toString()").startswith("Genotypes were analysed with snpcore")


def test_an_empty_result(opened):
    with opened(study_report(studies.empty())) as page:
        assert page.inner_text(".verdict strong").startswith("Nothing found")
        assert "No locus was found" in loci_table(page).inner_text()
        assert page.get_by_role("img", name="Manhattan plot").is_visible()
        assert not {"None", "nan", "NaN", "null"} & set(page.inner_text("body").split())
        assert page.evaluate(CLIPPED_TEXT) == []


def test_a_thousand_loci_sort_and_filter(opened):
    study = studies.large(100_000, 1000)
    with opened(study_report(study)) as page:
        table = loci_table(page)
        assert page.evaluate(CLIPPED_TEXT) == []
        for name, key in (("Position", study.loci["pos"]), ("Chr", study.loci["chrom"].cast(int))):
            for descending in (False, True):
                table.locator("th", has_text=name).click()
                assert column(table, name) == [f"{value:,}" for value in key.sort(descending=descending)]
        table.locator("th", has_text=re.compile("^p$")).click()
        assert column(table, "Variant") == study.loci["variant_id"].to_list()
        last = study.loci.row(-1, named=True)
        table.locator("input").fill(f"{last['variant_id'].upper()} {last['pos']:,}")
        assert column(table, "Variant") == [last["variant_id"]]


def test_markup_shows_as_text(opened):
    study = studies.marked_up()
    pages = (
        study.biology.annotation.page().html(),
        study.biology.enrichment.page().html(),
        study_report(study),
    )
    for html in pages:
        with opened(html) as page:
            assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
            assert page.locator("td", has_text=studies.MARKUP).count()
    with opened(pages[-1]) as page:
        assert column(loci_table(page), "Variant") == study.loci["variant_id"].to_list()
        assert page.get_by_role("cell", name=f"Planted pathway{studies.MARKUP}", exact=True).count()
        assert page.evaluate("document.documentElement.scrollWidth") <= 1200


def test_the_notebook_summary_works_in_its_frame(opened):
    study = studies.strong()
    with opened(f'<!doctype html><meta charset="utf-8">{study_summary(study)}') as page:
        frame = page.frame_locator("iframe")
        frame.get_by_role("button", name="Position").click()
        assert frame.locator("th[aria-sort]").inner_text() == "Position"


def assert_fits(page, width):
    assert page.evaluate(CLIPPED_TEXT) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not {"None", "nan", "NaN", "null"} & set(page.inner_text("body").split())


@pytest.mark.parametrize("width", [1200, 360])
def test_long_names_fit_every_page(opened, width):
    study, cohort = studies.long_named()
    lead = study.loci["variant_id"][0]
    several = Studies({studies.LONG: study, "b": studies.strong(), "c": studies.empty()}, {"d": studies.LONG})
    pages = [study.html(), study_report(study, shared=True), several.html()]
    pages += [snpcore.locus(study, lead, cohort, condition=given).html() for given in (None, lead)]
    for html in pages:
        with opened(html, width) as page:
            assert studies.LONG in page.inner_text("main")
            assert_fits(page, width)


def test_each_trait_links_to_its_report(browser, tmp_path):
    Studies({"LDL #2 (50%)": studies.measured(), "größe": studies.empty()}).save(tmp_path)
    page = browser.new_page(offline=True, viewport={"width": 360, "height": 900})
    for name, headline in (("LDL #2 (50%)", "Found"), ("größe", "Nothing found")):
        page.goto((tmp_path / "report.html").as_uri())
        page.get_by_role("link", name=name).click()
        page.wait_for_selector("h2:text('Methods')")
        assert page.inner_text(".verdict strong").startswith(headline)
        assert_fits(page, 360)
    page.close()
