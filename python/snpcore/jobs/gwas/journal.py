"""The steps of a run: each is timed, and kept so that a killed run continues."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from snpcore import _core
from snpcore.base.checkpoints import Checkpoints
from snpcore.data.cohort import Cohort
from snpcore.results.provenance import Provenance, versions


class Journal(Checkpoints):
    """Checkpoints in `out`, under a hash of the cohort's content, the options and the versions."""

    def __init__(
        self,
        cohort: Cohort,
        options: dict[str, Any],
        out: Path | None,
        split: pl.Series | None,
        provenance: Provenance,
    ) -> None:
        super().__init__(out, lambda: fingerprint(cohort, options, split))
        self.timed = provenance.timed

    def step[T](self, name: str, kind: type[T], work: Callable[[], T]) -> T:
        with self.timed(name):
            return super().step(name, kind, work)


def fingerprint(cohort: Cohort, options: dict[str, Any], split: pl.Series | None = None) -> str:
    digest = hashlib.sha256(repr((versions(), _core.backend(), options)).encode())
    for frame in (cohort.variants, cohort.samples, cohort.covariates, pl.DataFrame(split)):
        if frame is not None and frame.width:
            digest.update(repr(frame.schema).encode() + frame.hash_rows().to_numpy().tobytes())
    for part in cohort.genotypes.map_blocks(_block_digest, label="fingerprinting"):
        digest.update(part)
    return digest.hexdigest()[:32]


def _block_digest(store: _core.Store) -> bytes:
    return hashlib.sha256(store.packed().data).digest()
