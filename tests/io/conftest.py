import logging

import pytest

from tests.io.oracles import study, write_bed


@pytest.fixture(autouse=True)
def _log_everything(caplog):
    """The command line gives the logger a level and a handler, which must not outlive its test."""
    caplog.set_level(logging.INFO, "snpcore")
    logging.getLogger("snpcore").handlers.clear()


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes, unchanged, to a file with this name."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def small():
    return study()


@pytest.fixture
def bed(small, tmp_path):
    return write_bed(small, tmp_path / "small")
