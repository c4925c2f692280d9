"""Agreement with the SMR program, version 1.4.2."""

import numpy as np
import polars as pl
import pytest
from snpcore.jobs.smr.qtl_tables import read_qtl

EXACT = [
    "probeID",
    "ProbeChr",
    "Gene",
    "Probe_bp",
    "topSNP",
    "topSNP_chr",
    "topSNP_bp",
    "A1",
    "A2",
    "nsnp_HEIDI",
]
SIMULATED = "--gwas-summary smr-reference/gwas.ma --beqtl-summary smr-reference/"
PANEL = " --bfile smr-reference/ref"
REAL = "--gwas-summary smr/mygwas.ma --beqtl-summary smr/"
OPTIONS = (
    " --maf 0.1 --cis-wind 50 --peqtl-smr 1e-5 --peqtl-heidi 1e-2 --ld-upper-limit 0.8 --ld-lower-limit 0.1"
    " --heidi-min-m 5 --heidi-max-m 10"
)
RUNS = [
    ("smr-reference/default", SIMULATED + "eqtl_sparse" + PANEL),
    ("smr-reference/default", SIMULATED + "eqtl.txt.gz" + PANEL),
    ("smr-reference/dense", SIMULATED + "eqtl_dense" + PANEL),
    ("smr-reference/dense", SIMULATED + "eqtl_dense.txt.gz" + PANEL),
    ("smr-reference/options", SIMULATED + "eqtl_sparse" + PANEL + OPTIONS),
    ("smr-reference/heidi_off", SIMULATED + "eqtl_sparse --heidi-off"),
    ("smr-reference/heidi_off", SIMULATED + "eqtl_sparse.besd --heidi-off" + PANEL),
    ("smr-reference/heidi_mtd0", SIMULATED + "eqtl_sparse --heidi-mtd 0" + PANEL),
    ("smr/expected/xQTL1.ldref_hlc", REAL + "xQTL1 --bfile smr/ldref_hlc"),
    ("smr/expected/xQTL2.ldref_hlc", REAL + "xQTL2 --bfile smr/ldref_hlc"),
    ("smr/expected/xQTL1.heidi_off", REAL + "xQTL1 --heidi-off --diff-freq-prop 0.1"),
    ("smr/expected/xQTL2.heidi_off", REAL + "xQTL2 --heidi-off"),
]


def table(path):
    return pl.read_csv(path, separator="\t", null_values="NA", infer_schema=False)


def floats(column):
    return column.cast(pl.Float64).to_numpy()


@pytest.mark.parametrize("rounding", [False, True])
@pytest.mark.parametrize(("expected", "command"), RUNS)
def test_the_programs_results_are_reproduced(data, cli, tmp_path, monkeypatch, expected, command, rounding):
    monkeypatch.chdir(data)
    status, _, error = cli("smr", *command.split(), "--out", tmp_path / "x", *["--smr-arithmetic"] * rounding)
    assert status == 0, error
    ours, theirs = table(tmp_path / "x.smr"), table(f"{expected}.smr")
    assert ours.columns == theirs.columns
    assert ours.select(EXACT).equals(theirs.select(EXACT))
    for name in set(theirs.columns) - {*EXACT, "p_HEIDI"}:
        np.testing.assert_allclose(
            floats(ours[name]), floats(theirs[name]), rtol=1e-5, atol=1e-307, err_msg=name
        )
    p, q = floats(ours["p_HEIDI"]), floats(theirs["p_HEIDI"])
    large = rounding | ~(q <= 1e-5)
    np.testing.assert_allclose(p[large], q[large], rtol=1e-5 if rounding else 1e-3)
    np.testing.assert_allclose(np.log10(p[~large]), np.log10(q[~large]), atol=0.05)


def test_the_same_variants_fail_the_frequency_check(data, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(data)
    cli("smr", *RUNS[0][1].split(), "--out", tmp_path / "x")
    ours, theirs = (
        tmp_path / "x.snp_failed_freq_ck.list",
        data / "smr-reference/default.snp_failed_freq_ck.list",
    )
    assert sorted(ours.read_text().splitlines()) == sorted(theirs.read_text().splitlines())


def test_it_stops_where_the_program_does(data, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(data)
    status, _, error = cli("smr", *(REAL + "xQTL1 --heidi-off").split(), "--out", tmp_path / "x")
    assert status == 1 and "233 of 4,108 variants (5.7%)" in error and "--diff-freq-prop" in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("prefix", "query", "least_z"),
    [
        ("smr/xQTL1", "smr/expected/xQTL1.query_all.txt.gz", 0),
        ("smr/xQTL2", "smr/expected/xQTL2.query_5e-8.txt.gz", 5.45131),
        ("smr-reference/eqtl_sparse", "smr-reference/query_5e-8.txt.gz", 5.45131),
    ],
)
def test_besd_holds_what_the_programs_query_lists(data, prefix, query, least_z):
    qtl = read_qtl(data / prefix)
    ours = pl.concat(
        qtl.variants[variant].select("a1", SNP="variant_id", Probe=pl.lit(probe), beta=beta, se=se)
        for probe, (variant, beta, se) in zip(
            qtl.probes["probe_id"], qtl.effects(range(qtl.probes.height)), strict=True
        )
    ).filter((pl.col("beta") / pl.col("se")).abs() >= least_z)
    theirs = table(data / query)
    both = ours.join(theirs, on=["SNP", "Probe"])
    assert ours.height == theirs.height == both.height and (both["a1"] == both["A1"]).all()
    np.testing.assert_allclose(
        both.select("beta", "se"), np.c_[floats(both["b"]), floats(both["SE"])], rtol=1e-5
    )
