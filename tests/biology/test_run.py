"""`run --genes --sets`, and the same steps on its folder afterwards."""

import polars as pl
import pytest
import snpcore
from polars.testing import assert_frame_equal
from snpcore.simulation.references import simulate_biology


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    made = snpcore.simulate(600, 4000, causal=6, heritability=0.8, chromosomes=10, spacing_bp=50_000)
    made.save(folder / "cohort")
    simulate_biology(made.cohort.variants, made.truth["variant_id"]).write(folder)
    return folder


def test_a_run_gives_what_the_commands_give_on_its_folder(inputs, tmp_path, cli):
    run = ["run", inputs / "cohort.bed", "--folds", 0, "--out", tmp_path / "run"]
    genes, sets = ["--genes", inputs / "genes.tsv"], ["--sets", inputs / "sets.tsv"]
    assert cli(*run, *genes, *sets)[0] == 0
    assert cli("annotate", tmp_path / "run", *genes, "--out", tmp_path / "again")[0] == 0
    assert cli("enrich", tmp_path / "run", *genes, *sets, "--out", tmp_path / "again")[0] == 0
    for name in ("annotation.tsv", "enrichment.tsv", "pathway_nodes.tsv"):
        first, second = (pl.read_csv(tmp_path / folder / name, separator="\t") for folder in ("run", "again"))
        assert_frame_equal(first, second, rel_tol=1e-9)

    study = snpcore.Study.load(tmp_path / "run")
    assert study.loci["genes"].null_count() == 0
    assert study.biology.enrichment.significant["set_id"][0] == "SIM:PLANTED"
    assert snpcore.plots.pathway_network(study).svg in (tmp_path / "run/report.html").read_text("utf-8")

    assert cli(*run)[0] == 0
    assert not list((tmp_path / "run").glob("enrichment*"))


def test_files_on_another_build_stop_the_run_before_its_work(inputs, tmp_path, cli):
    (tmp_path / "genes_hg38.tsv").symlink_to(inputs / "genes.tsv")
    options = ["--genes", tmp_path / "genes_hg38.tsv", "--build", "hg19", "--out", tmp_path / "run"]
    status, _, error = cli("run", inputs / "cohort.bed", *options)
    assert status == 1
    assert "Kept" not in error
    assert "on GRCh38" in error
    assert not (tmp_path / "run").exists()
