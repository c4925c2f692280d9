"""Resuming, other machines and Ctrl-C."""

import os
import pickle
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.base import checkpoints, compute
from snpcore.jobs.gwas import stable


def assert_same(first, second):
    assert first.metrics == second.metrics and first.model.variants.equals(second.model.variants)
    assert first.loci.equals(second.loci) and first.variants.equals(second.variants)


@pytest.fixture
def killed(simulation, monkeypatch, tmp_path):
    """The folder of a run that died in its tests."""

    def die(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "WORTH_KEEPING", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stable, "test_all", die)
        snpcore.run(simulation.cohort, out=tmp_path)
    return tmp_path


def test_a_killed_run_continues_from_its_last_step(simulation, study, killed):
    resumed = snpcore.run(simulation.cohort, out=killed)
    assert resumed.provenance["resumed"] == ["qc", "pruning", "structure", "posterior"]
    assert_same(resumed, study)
    assert not (killed / checkpoints.FOLDER).exists()


def test_a_damaged_checkpoint_is_done_again(simulation, study, killed):
    [path] = (killed / checkpoints.FOLDER).glob("pruning-*")
    path.write_bytes(path.read_bytes()[:999])
    resumed = snpcore.run(simulation.cohort, out=killed)
    assert resumed.provenance["resumed"] == ["qc", "structure", "posterior"]
    assert_same(resumed, study)


@pytest.mark.parametrize("change", ["seed", "status", "genotype", "covariate"])
def test_work_from_other_input_or_options_is_never_reused(simulation, killed, change):
    cohort, dosages = simulation.cohort, simulation.cohort.genotypes.dosages()
    dosages[300, 2000] = (dosages[300, 2000] + 1) % 3
    changed = {
        "status": {"samples": cohort.samples.with_columns(pl.col("status").reverse())},
        "genotype": {"genotypes": snpcore.Genotypes.from_dosages(dosages)},
        "covariate": {"covariates": pl.DataFrame({"age": np.arange(600.0)})},
    }
    study = snpcore.run(replace(cohort, **changed.get(change, {})), out=killed, seed=1 + (change == "seed"))
    assert study.provenance["resumed"] == []


def test_genotypes_in_a_file_travel_as_a_path(prefix):
    view = snpcore.read(prefix).genotypes.take(np.arange(5, 3000, 2), np.arange(600) % 7 > 0)
    for genotypes, most in ((view, 10_000), (view.in_memory(), 200_000)):
        sent = pickle.dumps(genotypes)
        assert len(sent) < most and np.array_equal(pickle.loads(sent).dosages(), view.dosages())


def test_dask_gives_the_local_result_though_a_worker_dies(prefix, small_blocks, monkeypatch):
    distributed = pytest.importorskip("distributed")
    small_blocks(1024)
    local, remote, passes = snpcore.run(prefix), compute._remote, []
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    )
    with cluster, distributed.Client(cluster) as client:
        workers = client.run(os.getpid)

        def with_a_death(*arguments):
            passes.append(arguments[1])
            for number, result in enumerate(remote(*arguments)):
                if len(passes) == 8 and number == 0:
                    os.kill(min(workers.values()), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
                yield result

        monkeypatch.setattr(compute, "_remote", with_a_death)
        assert_same(snpcore.run(prefix, scheduler=cluster.scheduler_address), local)
        assert len(passes) > 10 and min(workers.values()) not in client.run(os.getpid).values()


@pytest.mark.skipif(os.name == "nt", reason="signals to a child are a POSIX matter")
def test_ctrl_c_stops_work_inside_rust():
    """The kernel would run for hours, so only an interruption lets the child end."""
    script = """
import numpy as np, snpcore
from snpcore import _core
rows = np.random.default_rng(0).integers(256, size=(1, 5000), dtype=np.uint8)
store = snpcore.Genotypes.from_packed(rows, 20_000).take(np.zeros(10**7, int)).store
ones = np.ones(10**7)
print("ready", flush=True)
_core.product(_core.Product.GRAM, store.take_samples(np.arange(20_000) < 4000), ones, ones)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        child.stdout.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        try:
            assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()
