"""Fixtures for every test: real data and peer programs, each of which skips the test when absent."""

import logging
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import snpcore
from snpcore.data import genotypes

DATA = Path(os.environ.get("SNPCORE_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("no real data: set SNPCORE_DATA")
    return DATA


@pytest.fixture(scope="session")
def peer():
    """Runs a peer program, as in `peer("plink2", "--bfile", prefix)`, and returns what it printed."""

    def run(program, *arguments):
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not installed")
        command = [program, *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    return run


@pytest.fixture
def cli(capsys):
    """Runs `snpcore` in this process and returns its status, output and error text."""
    from snpcore.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    yield run
    log = logging.getLogger("snpcore")
    log.handlers = []
    log.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def simulation():
    return snpcore.simulate(600, 4000, causal=4, heritability=0.6, spacing_bp=20_000, seed=3)


@pytest.fixture(scope="session")
def study(simulation):
    return snpcore.run(simulation.cohort)


@pytest.fixture(scope="session")
def prefix(simulation, tmp_path_factory):
    path = tmp_path_factory.mktemp("cohort") / "cohort"
    simulation.save(path)
    return path


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small cohort take the many-block path of a large one."""

    def shrink(variants):
        monkeypatch.setattr(genotypes, "BLOCK_VARIANTS", variants)

    return shrink


@pytest.fixture(scope="session")
def array(data, peer, tmp_path_factory):
    """The Human Liver Cohort, filtered by plink2."""
    path = tmp_path_factory.mktemp("array") / "array"
    filters = ["--autosome", "--maf", 0.05, "--geno", 0.05, "--hwe", 1e-6]
    peer("plink2", "--bfile", data / "cohorts/hlc", "--no-psam-pheno", *filters, "--make-bed", "--out", path)
    return path
