import pytest

from tests.jobs.smr.oracles import naive_smr, simulate


@pytest.fixture(scope="session")
def study():
    return simulate()


@pytest.fixture(scope="session")
def truth(study):
    return naive_smr(study)


@pytest.fixture(scope="session")
def prefix(study, tmp_path_factory):
    """The study's .ma, BESD and PLINK files."""
    path = tmp_path_factory.mktemp("smr") / "study"
    study.write(path)
    return str(path)
