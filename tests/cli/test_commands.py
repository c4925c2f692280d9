import shlex
import subprocess
import sys
from importlib import import_module

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.cli import COMMANDS, _parser


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_parse(command, cli, capsys):
    with pytest.raises(SystemExit):
        cli(command, "--help")
    assert "examples:" in capsys.readouterr().out
    lines = import_module(f"snpcore.cli.{command}").EXAMPLES.replace("\\\n", "").splitlines()
    for words in (
        shlex.split(line, comments=True) for line in lines if line.strip().startswith(f"snpcore {command}")
    ):
        assert _parser(command).parse_args(words[1:]).command == command


def test_importing_loads_no_heavy_library():
    script = (
        "import sys, snpcore, snpcore.cli; print({'numpy', 'polars', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_every_exported_name_exists():
    assert all(getattr(snpcore, name) is not None for name in dir(snpcore))


def test_the_demo_says_what_it_is_and_what_came_back(cli, tmp_path):
    status, printed, _ = cli("demo", "--out", tmp_path)
    found = int(printed.split("simulated. ")[1].split()[0])
    assert status == 0 and found >= 12 and "Planted pathway" in printed
    assert "This study is simulated" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_simulate_qc_and_ld_chain_together(cli, tmp_path):
    assert (
        cli("simulate", "--samples", 203, "--variants", 900, "--missing", 0.02, "--out", tmp_path / "sim")[0]
        == 0
    )
    assert cli("qc", tmp_path / "sim", "--maf", 0.2, "--out", tmp_path / "clean")[0] == 0
    assert cli("ld", tmp_path / "clean", "--r2", 0.5, "--out", tmp_path / "pairs.tsv")[0] == 0
    expected = snpcore.qc(snpcore.simulate(203, 900, missing=0.02).cohort, maf=0.2)
    assert np.array_equal(
        snpcore.read(tmp_path / "clean").genotypes.dosages(), expected.cohort.genotypes.dosages()
    )
    assert (
        pl.read_csv(tmp_path / "clean.variants.tsv", separator="\t")["fate"].to_list()
        == expected.variants["fate"].to_list()
    )
    pairs = pl.read_csv(tmp_path / "pairs.tsv", separator="\t")
    assert pairs.columns == ["chrom", "pos_a", "id_a", "pos_b", "id_b", "r2"]
    assert pairs.height == snpcore.ld_edges(expected.cohort, min_r2=0.5).height > 50


def test_the_simulator_has_what_it_was_asked_for():
    cohort = snpcore.simulate(800, 10_000, missing=0.03, populations=2, fst=0.1, case_share=0.2).cohort
    dosages = np.ma.masked_less(cohort.genotypes.dosages(), 0)
    first, second = dosages[:400].mean(axis=0) / 2, dosages[400:].mean(axis=0) / 2
    fst = np.sum((first - second) ** 2) / np.sum(first * (1 - second) + second * (1 - first))
    assert dosages.mask.mean() == pytest.approx(0.03, abs=0.002) and fst == pytest.approx(0.1, abs=0.025)
    assert cohort.samples["status"].sum() == 160
    pairs = snpcore.ld_edges(cohort.take(np.arange(2000), np.arange(800) < 400), min_r2=0)
    near, far = (
        pairs.filter((pl.col("pos_b") - pl.col("pos_a")).is_between(*span))["r2"].mean()
        for span in ((0, 10_000), (300_000, 400_000))
    )
    assert near > 0.15 and far < 0.02
