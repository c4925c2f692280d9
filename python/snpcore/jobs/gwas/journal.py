"""The steps of a run: each is timed, and kept so that a killed run continues."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from snpcore import _core
from snpcore.base.arrays import spread_evenly
from snpcore.base.checkpoints import Checkpoints
from snpcore.base.stamps import stamp_of
from snpcore.data.cohort import Cohort
from snpcore.results.provenance import Provenance, versions

# Decoding a file of dosages takes as long as a run, so its size, its time and so many variants tell it.
_SAMPLED_DOSAGES = 4096


class Journal(Checkpoints):
    """Checkpoints in `out`, whose steps are timed in `provenance`."""

    def __init__(self, out: Path | None, fingerprint: Callable[[], str], provenance: Provenance) -> None:
        super().__init__(out, fingerprint)
        self.timed, self._prefix = provenance.timed, ""

    def part(self, name: str) -> Self:
        """The journal of a part of the run that repeats steps of another part."""
        part = copy.copy(self)
        part._prefix += name and f"{name}."
        return part

    def step[T](self, name: str, kind: type[T], work: Callable[[], T]) -> T:
        with self.timed(name):
            return super().step(name, kind, work)

    def load[T](self, name: str, kind: type[T]) -> T | None:
        return super().load(self._prefix + name, kind)

    def keep(self, name: str, value: Any) -> None:
        super().keep(self._prefix + name, value)


def fingerprint(cohorts: Sequence[Cohort], options: dict[str, Any], split: pl.Series | None = None) -> str:
    """A hash of the cohorts' content, the options and the versions."""
    digest = hashlib.sha256(repr((versions(), _core.backend(), options)).encode())
    for cohort in cohorts:
        traits = pl.DataFrame({trait.name: trait.values for trait in cohort.traits})
        for frame in (cohort.variants, cohort.samples, cohort.covariates, traits, pl.DataFrame(split)):
            if frame is not None and frame.width:
                digest.update(repr(frame.schema).encode() + frame.hash_rows().to_numpy().tobytes())
        genotypes = cohort.genotypes
        if genotypes.has_dosages and cohort.sources:
            digest.update(repr([stamp_of(path) for path in cohort.sources]).encode())
            genotypes = genotypes.take(spread_evenly(np.arange(genotypes.n_variants), _SAMPLED_DOSAGES))
        for part in genotypes.map_blocks(_block_digest, genotypes.has_dosages, label="fingerprinting"):
            digest.update(part)
    return digest.hexdigest()[:32]


def _block_digest(store: _core.Store, dosages: bool) -> bytes:
    return hashlib.sha256((store.copies() if dosages else store.packed()).data).digest()
