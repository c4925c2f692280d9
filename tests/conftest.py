"""Fixtures for every test: real data and peer programs, each of which skips the test when absent."""

import logging
import os
import shutil
import subprocess
from pathlib import Path

import pytest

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
