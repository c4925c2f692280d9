"""Checksums are of the bytes that were analysed, and a page names nobody."""

import hashlib
import os

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.base.errors import InputError
from snpcore.results import Provenance, provenance_facts, shown_inputs


def test_checksums_are_of_the_content(tmp_path):
    (path := tmp_path / "big").write_bytes(content := np.random.default_rng(0).bytes(9 << 20))
    with Provenance() as provenance:
        provenance.watch([path, str(path)], None, 3, tmp_path, "absent", "x" * 5000)
        provenance.checksums()
        os.utime(path, (1, 1))
        [entry] = provenance.checksums()
    assert entry == {"path": str(path), "bytes": 9 << 20, "sha256": hashlib.sha256(content).hexdigest()}


@pytest.mark.parametrize("hashed_first", [True, False])
def test_an_input_that_changes_during_the_job_is_refused(tmp_path, hashed_first):
    (path := tmp_path / "ages.csv").write_text("1")
    with Provenance() as provenance:
        provenance.watch(path)
        first = provenance.checksums() if hashed_first else None
        path.write_text("22")
        with pytest.raises(InputError, match=r"ages\.csv: it changed after it was read"):
            assert provenance.checksums() != first


def test_a_cohort_remembers_the_files_that_it_read(simulation, tmp_path):
    simulation.save(tmp_path / "herd")
    cohort = snpcore.read(tmp_path / "herd")
    with open(tmp_path / "herd.fam", "a") as fam:
        fam.write("\n")
    with pytest.raises(InputError, match=r"herd\.fam: it changed"):
        snpcore.run(cohort)


def record(*names):
    inputs = [{"path": f"/data/{name}", "sha256": f"{at:064}"} for at, name in enumerate(names)]
    return {"inputs": inputs, "options": {"seed": 4, "keep": ["Ann_Lee"]}, "versions": {"snpcore": "1"}}


def test_files_named_after_people_become_one_checksum():
    people = pl.Series(["Ann_Lee", "Bo-Ek", "17"])
    raw = record("genome ann lee v5.txt", "Bo-Ek.zip", "Left_Out.txt")
    pooled = hashlib.sha256("".join(f"{at:064}\n" for at in range(3)).encode()).hexdigest()
    assert shown_inputs(raw, people) == {"3 input files": pooled}
    assert not any(word in str(provenance_facts(raw, people)).lower() for word in ("ann", "bo-ek", "left"))
    assert list(shown_inputs(record("chr17.bed", "Bo-Ek.tsv"), people)) == ["chr17.bed", "1 input file"]
