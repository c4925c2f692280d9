import pytest
from network.network_oracles import planted
from snpcore.jobs.prioritize import read_network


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
