"""The study report and its plots, as text."""

import re
from dataclasses import replace
from html import unescape
from pathlib import Path

import polars as pl
import pytest
import snpcore
from polars.testing import assert_frame_equal
from snpcore import plots
from snpcore.base.errors import InputError
from snpcore.biology import Interpretation
from snpcore.charts import COLOURS, number
from snpcore.jobs.gwas.comparison import shared_regions
from snpcore.jobs.gwas.paragraph import methods_paragraph
from snpcore.jobs.gwas.plots.quality import sample_flow
from snpcore.jobs.gwas.report import study_report, study_summary
from snpcore.jobs.gwas.studies import Studies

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
        "Signals",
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
    options = {**study.provenance["options"], "r2": 0.8, "seed": 9}
    text = methods_paragraph(replace(study, provenance={**study.provenance, "options": options}))
    for words in (
        "r² ≥ 0.8",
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


def told(study, **changes):
    return " ".join(replace(study, metrics=study.metrics | changes).verdict())


def test_a_measured_trait_is_named_with_its_units_and_its_heritability():
    study = studies.measured()
    html = unescape(study_report(study)).replace("\xa0", " ")
    lead, (low, high) = study.loci.row(0, named=True), study.metrics["h2_ci"]
    assert "<h1>Genome-wide association study of HDL (mg/dL)</h1>" in html
    assert "in the units of HDL (mg/dL)" in html and "dds ratio" not in html and "AUC" not in html
    assert f"95% interval {low:.2f} to {high:.2f}" in html
    assert f"{number(lead['beta'] - 1.96 * lead['se'])} to {number(lead['beta'] + 1.96 * lead['se'])}" in html
    assert plots.predicted(study).svg in study_report(study)
    assert "normal scores of HDL" in study_report(replace(study, metrics=study.metrics | {"rint": True}))
    with pytest.raises(InputError, match="not for a quantitative trait"):
        plots.roc(study)


def test_a_region_has_its_ld_its_credible_set_and_its_genes_after_loading(tmp_path):
    study = studies.strong()
    study.save(tmp_path)
    plot = plots.regional(snpcore.Study.load(tmp_path))
    assert plot.svg in (tmp_path / "report.html").read_text("utf-8")
    assert plot.svg in unescape(study_summary(study))
    for words in ("r² ≥ 0.8", "Credible set 1", f"<title>{study.loci['genes'][0].split(',')[0]}</title>"):
        assert words in plot.svg
    with pytest.raises(InputError, match="neither the lead nor the rank"):
        plots.regional(study, 99)


def test_plots_and_tables_show_a_p_that_underflows():
    study = studies.strong()
    lead = pl.col("variant_id") == study.loci["variant_id"][0]
    tiny = pl.when(lead).then(0.0).otherwise("p").alias("p")
    variants = study.variants.with_columns(tiny, log10p=pl.when(lead).then(812.5).otherwise("log10p"))
    study = replace(study, variants=variants, loci=study.loci.with_columns(tiny))
    assert ">3.2e-813</td>" in study_report(study)
    assert all(">800</text>" in draw(study).svg for draw in (plots.manhattan, plots.qq, plots.regional))


@pytest.mark.parametrize("make", [studies.strong, studies.measured])
def test_a_shared_page_does_not_depend_on_any_one_person_or_path(make):
    study = make()
    inputs = [{"path": "/home/ann/cohort.bed", "sha256": "0"}]
    options = study.provenance["options"] | {"split": "/home/ann/folds.tsv"}
    personal = pl.col(r"^(PC\d+|score|probability|prediction)$") * 0
    other = replace(
        study,
        samples=study.samples.with_columns(personal, IID="x" + pl.col("IID")),
        provenance=study.provenance | {"inputs": inputs, "options": options},
    )
    assert study_report(other, shared=True) == study_report(study, shared=True)
    assert study_report(other) != study_report(study)


def test_the_flow_counts_cases_and_controls_apart():
    study = studies.strong()
    place = pl.int_range(pl.len()).over("status")
    fate = pl.when(place < 3 + 4 * pl.col("status")).then(pl.lit("missing")).otherwise(pl.lit("kept"))
    flow = sample_flow(replace(study, samples=study.samples.with_columns(fate=fate)))
    assert flow.rows() == [("Read", 800, 400, 400), ("Called at enough variants", 790, 397, 393)]


def test_what_qc_barred_and_noticed_is_in_the_verdict_and_the_methods():
    rules = {"people": [], "variants": ["over 3% missing calls"]}
    qc = {"n_barred": 1234, "rules": rules, "notes": ["Chromosome 7 was lost."]}
    study = replace(studies.strong(), metrics=studies.strong().metrics | {"qc": qc})
    for text in (told(study), methods_paragraph(study)):
        assert "barred 1,234 variants" in text and "Chromosome 7 was lost." in text
    assert "We removed variants with over 3% missing calls." in methods_paragraph(study)


def test_the_verdict_claims_no_more_than_was_shown():
    study = studies.strong()
    assert "The genotypes predict the trait beyond ancestry" in told(study)
    unchecked = told(study, ancestry_checked=False)
    assert "beyond" not in unchecked and "too few variants to estimate ancestry" in unchecked
    paper = {"method": "paper", "h2": None, "p_value": 0.01}
    for doubt in ({"auc": 0.55, "auc_ci": [0.47, 0.63], "auc_covariates": 0.5}, {"auc_covariates": 0.99}):
        assert "not shown to do better" in told(study, **paper, **doubt)
        assert "genotypes predict" not in told(study, **paper, **doubt)


def test_the_methods_say_how_relatives_were_allowed_for():
    study = studies.strong()
    plain, mixed = (
        methods_paragraph(replace(study, metrics=study.metrics | {"mixed_model": flag}))
        for flag in (False, True)
    )
    assert "effect of family" in mixed and "mixed model" not in plain
    assert "Gibbs" in plain and "no genomic control" in plain


def test_a_folder_of_format_1_is_described_as_it_was_made():
    study = snpcore.Study.load(Path(__file__).parents[2] / "stored/v1/run")
    html = study_report(study)
    assert "blended with a dense model" in html and "Gibbs" not in html and "h²" not in html
    assert (
        "minor allele frequency under 0.01" in html
        and "adjusted for age" in html
        and plots.regional(study).svg in html
    )


def test_traits_share_the_loci_that_lie_together():
    study = studies.strong()
    loci = study.loci.head(3).with_columns(chrom=pl.Series(["1", "1", "2"]))

    def at(*positions):
        pos = pl.Series(positions)
        return replace(study, loci=loci.with_columns(pos=pos, start=pos - 1000, end=pos + 1000))

    found = {"a": at(10**6, 5 * 10**6, 10**6), "b": at(1_200_000, 6 * 10**6, 5 * 10**6)}
    shared = shared_regions(found).filter(pl.col("n_traits") > 1)
    assert shared.select("trait", "chrom", "pos").rows() == [("a", "1", 10**6), ("b", "1", 1_200_000)]
    html = Studies(found, {"c": "it has one value"}).html()
    assert "share 1 region" in html and "it has one value" in html and 'href="b/report.html"' in html
    assert "Nothing found for 1 trait" in Studies({"a": studies.empty()}).html()
