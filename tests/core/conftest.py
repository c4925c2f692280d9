import pytest
import snpcore
from snpcore.data import genotypes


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
