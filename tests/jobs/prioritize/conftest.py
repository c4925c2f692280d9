import pytest
from snpcore.jobs.prioritize import read_network

from tests.jobs.prioritize.oracles import planted


@pytest.fixture(scope="session")
def edges():
    return planted()


@pytest.fixture(scope="session")
def graph(edges):
    return read_network(edges)


@pytest.fixture(scope="session")
def known():
    """Twenty of the forty genes of one community."""
    return [f"G{k:03}" for k in range(0, 600, 30)]
