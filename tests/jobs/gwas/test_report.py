"""The study report and its plots, as text."""

import re
from dataclasses import replace
from html import unescape

import pytest
import snpcore
from polars.testing import assert_frame_equal
from snpcore import plots
from snpcore.base.errors import InputError
from snpcore.biology import Interpretation
from snpcore.charts import COLOURS
from snpcore.jobs.gwas.paragraph import methods_paragraph
from snpcore.jobs.gwas.report import study_report, study_summary

from tests.jobs.gwas import studies


def sections(html):
    return [unescape(title) for title in re.findall("<h2>(.*?)</h2>", html)]


def test_the_verdict_comes_first_and_then_every_part():
    study = studies.strong()
    html = study_report(study)
    assert html.index(study.verdict()[0]) < html.index("<svg")
    assert sections(html) == [
        "Study",
        "Quality control",
        "Association",
        "Loci",
        "Signals",
        "Regions",
        "Prediction",
        "Consequences",
        "Gene sets",
        "Pathway network",
        "Methods",
    ]
    assert f"AUC {study.metrics['auc']:.3f}" in html
    assert "led by “Planted pathway" in html
    assert html == study_report(study)


def test_the_funnel_ends_at_what_was_kept():
    study = studies.strong()
    kept = (study.variants["fate"] == "kept").sum()
    assert (
        re.findall(r">([\d,]+)(?: \(−[\d,]+\))?</text>", plots.variant_funnel(study).svg)[-1] == f"{kept:,}"
    )


def test_each_locus_is_marked_in_the_manhattan_and_qq_plots():
    study = studies.strong()
    assert re.findall(r"<title>(\w+) at", plots.manhattan(study).svg)[::-1][0] == study.loci["variant_id"][0]
    assert plots.manhattan(study).svg.count("<circle") == study.loci.height
    assert COLOURS[1] in plots.qq(study).svg
    chrom = study.loci["chrom"][0]
    assert f"Chromosome {chrom} (Mb)" in plots.manhattan(study, f"chr{chrom}").svg
    with pytest.raises(InputError, match="chromosome Z"):
        plots.manhattan(study, "Z")


def test_the_paper_method_has_its_own_figures():
    study = snpcore.run(snpcore.simulate(80, 200, causal=2, missing=0).cohort, method="paper")
    html = study_report(study)
    assert "The paper's diagnostics" in sections(html)
    assert plots.mcc_curve(study).svg in html
    assert plots.odds_ratios(study).svg in html
    assert "does not control the rate of false findings" in methods_paragraph(study)


def test_a_study_without_evaluation_or_genes():
    study = snpcore.run(snpcore.simulate(200, 500, causal=2, chromosomes=1).cohort, folds=0)
    assert sections(study_report(study)) == [
        "Study",
        "Quality control",
        "Association",
        "Loci",
        "Regions",
        "Methods",
    ]
    for plot in (
        plots.roc,
        plots.calibration,
        plots.mcc_curve,
        plots.enrichment,
        plots.pathway_network,
        plots.gene_regions,
    ):
        with pytest.raises(InputError):
            plot(study)


def test_the_methods_give_the_runs_own_settings():
    study = studies.strong()
    options = {**study.provenance["options"], "maf": 0.07, "r2": 0.8, "hwe": 1e-6, "seed": 9}
    text = methods_paragraph(replace(study, provenance={**study.provenance, "options": options}))
    for words in (
        "under 0.07",
        "r² ≥ 0.8",
        "p < 1e-06",
        "seed 9",
        "3-fold",
        "2 principal components",
        "Louvain",
    ):
        assert words in text


def test_a_million_variants_stay_under_five_megabytes():
    assert len(study_report(studies.large(1_000_000, 1000)).encode()) < 5e6


def test_the_notebook_summary_has_the_verdict_and_the_loci():
    study = studies.strong()
    shown = unescape(study_summary(study))
    assert study.verdict()[0] in shown
    assert study.loci["variant_id"][0] in shown


@pytest.mark.parametrize("make", [studies.strong, studies.empty])
def test_biology_comes_back_from_its_folder(tmp_path, make):
    study = make()
    study.biology.write(tmp_path)
    loaded = Interpretation.load(tmp_path, study.loci)
    assert_frame_equal(loaded.annotation.table, study.biology.annotation.table)
    assert study_report(replace(study, biology=loaded)) == study_report(study)
