import json

import polars as pl
import pytest
import snpcore
from snpcore.base.errors import InputError

from tests.jobs.smr.oracles import assert_same


@pytest.fixture
def run(cli, prefix, tmp_path):
    def go(*extra, gwas=(f"{prefix}.ma",)):
        files = ("--bfile", prefix, "--beqtl-summary", prefix, "--out", tmp_path / "x")
        return cli("smr", *files, "--gwas-summary", *gwas, *extra)

    return go


def written(path):
    return pl.read_csv(path, separator="\t", null_values="NA")


def test_it_writes_the_results_a_summary_and_a_report(run, truth, tmp_path):
    status, out, _ = run("--thread-num", 2)
    assert status == 0 and out.startswith("study: 24 probes tested")
    assert sorted(path.name for path in tmp_path.glob("x*")) == ["x.report.html", "x.smr", "x.summary.json"]
    assert_same(written(tmp_path / "x.smr"), truth, rtol=1e-5)
    summary = json.loads((tmp_path / "x.summary.json").read_text())
    significant = truth.filter(pl.col("p_SMR") < 0.05 / 24)
    assert summary["format_version"] == 1 and summary["traits"]["study"]["variants"]["used"] == 1200
    probes = summary["traits"]["study"]["probes"]
    assert probes["significant"] == significant.height
    assert probes["significant_and_pass_heidi"] == (significant["p_HEIDI"] >= 0.05).sum()
    page = (tmp_path / "x.report.html").read_text()
    assert all(title in page for title in ("SMR test of each probe", "GWAS around", "eQTLs of", "Effects at"))


def test_each_of_several_gwas_gives_what_it_gives_alone(run, study, prefix, tmp_path):
    (tmp_path / "other").mkdir()
    second = tmp_path / "other/study.ma"
    study.ma().sample(fraction=0.7, seed=1).with_columns(-pl.col("b")).write_csv(second, separator="\t")
    assert run(gwas=[f"{prefix}.ma", second])[0] == 0
    for name, source in {"study": f"{prefix}.ma", "study_2": second}.items():
        run(gwas=[source])
        assert (tmp_path / f"x.{name}.smr").read_text() == (tmp_path / "x.smr").read_text()


def test_frames_named_traits_and_a_cohort(study, prefix, truth):
    given = {"a/b": study.ma(), "run": study.ma().to_dict()}
    results = snpcore.smr(given, study.query(), snpcore.read(prefix))
    assert list(results.traits) == ["a_b", "run"]
    assert_same(results.table.filter(trait="run"), truth)
    assert (
        "GENE3" in results.effect_plot("GENE3", "run").svg and len(results.locus_plots("probe3", "run")) == 2
    )
    with pytest.raises(InputError, match="name the trait"):
        results.manhattan_plot()


def test_the_results_of_run_are_a_gwas(tmp_path):
    simulation = snpcore.simulate(600, 1500, causal=1, heritability=0.2, chromosomes=2)
    study, cause = snpcore.run(simulation.cohort, folds=0), simulation.truth.row(0, named=True)
    study.save(tmp_path / "results")
    eqtl = simulation.truth.select(
        "variant_id", "chrom", "pos", "effect_allele", "other_allele", Gene=pl.lit("X"), b=1.0, se=0.05
    )
    table = snpcore.smr({"saved": tmp_path / "results", "live": study}, eqtl, simulation.cohort).table
    assert table["significant"].all() and (table["b_SMR"] * cause["effect"] > 0).all()
    assert table["b_SMR"][0] == pytest.approx(table["b_SMR"][1], rel=1e-4)


def test_subsets(run, truth, tmp_path):
    assert run("--gene", "GENE2", "probe5")[0] == 0
    assert written(tmp_path / "x.smr")["probeID"].to_list() == ["probe2", "probe5"]
    (tmp_path / "snps").write_text("\n".join(truth["topSNP"]))
    (tmp_path / "probes").write_text("GENE0\n")
    assert run("--exclude-snp", tmp_path / "snps", "--exclude-probe", tmp_path / "probes")[0] == 0
    table = written(tmp_path / "x.smr")
    assert not {*table["topSNP"]} & {*truth["topSNP"]} and "probe0" not in table["probeID"]


def test_nothing_to_test_is_a_result(run, tmp_path):
    status, out, _ = run("--cis-wind", 0, "--peqtl-smr", 1e-307, "--gene", "GENE1")
    assert status == 0 and "0 probes tested" in out
    assert written(tmp_path / "x.smr").shape == (0, 21)
    assert "No probe could be tested" in (tmp_path / "x.report.html").read_text()


def test_frequencies_of_the_wrong_allele_stop_the_run_unless_allowed(run, study, tmp_path):
    study.ma().with_columns(freq=1 - pl.col("freq")).write_csv(tmp_path / "g.ma", separator=" ")
    status, _, error = run(gwas=[tmp_path / "g.ma"])
    assert status == 1 and "effect allele's frequency" in error and not list(tmp_path.glob("x*"))
    assert run("--diff-freq-prop", 1, gwas=[tmp_path / "g.ma"])[0] == 0
    assert written(tmp_path / "x.snp_failed_freq_ck.list").height > 500
    assert run("--disable-freq-ck", gwas=[tmp_path / "g.ma"])[0] == 0
    assert not (tmp_path / "x.snp_failed_freq_ck.list").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--peqtl-smr 0", "--peqtl-smr must be"),
        ("--cis-wind nan", "wind must be"),
        ("--ld-lower-limit 0.95", "under --ld-upper-limit"),
        ("--heidi-max-m 2", "at least --heidi-min-m"),
        ("--gene NOPE", "names none"),
        ("--beqtl-summary nowhere", "no nowhere.besd"),
        ("--gwas-summary nowhere.ma", "no such file"),
    ],
)
def test_bad_options(run, options, message):
    status, _, error = run(*options.split())
    assert status == 1 and message in error


def test_heidi_needs_a_panel(prefix):
    with pytest.raises(InputError, match="--heidi-off"):
        snpcore.smr(f"{prefix}.ma", prefix)


def test_names_stay_text_and_significant_genes_are_drawn_in_the_network(study, prefix, tmp_path):
    query = study.query().with_columns(pl.col("Gene").replace({"GENE0": "<script>x", "GENE1": "=1+1"}))
    edges = [(f"gene{k}", f"gene{k + 1}") for k in range(30)]
    results = snpcore.smr(study.ma(), query, prefix, network=edges, out=tmp_path / "x")
    page = (tmp_path / "x.report.html").read_text()
    drawn = results.table.filter("significant", pl.col("Gene").str.starts_with("GENE")).height
    assert "<script>x" not in page and f"{drawn} genes and" in page
    assert "\t'=1+1\t" in (tmp_path / "x.smr").read_text()
