"""The record of a run's steps: their times, and checkpoints from which a killed run continues."""

import hashlib
import logging
import os
import platform
import shutil
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np
import polars as pl

from snpcore import _core
from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.data.cohort import Cohort

log = logging.getLogger("snpcore")

T = TypeVar("T")

FOLDER = ".snpcore-resume"
# A run is worth continuing once it has worked this many seconds.
WORTH_KEEPING = 5.0


def _flatten(value: Any, name: str) -> dict[str, Array]:
    if not is_dataclass(value):
        return {name: np.asarray(value)}
    parts = (_flatten(getattr(value, field.name), f"{name}.{field.name}") for field in fields(value))
    return {key: array for part in parts for key, array in part.items()}


def _restore(kind: Any, stored: Any, name: str) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(
            **{part: _restore(hint, stored, f"{name}.{part}") for part, hint in get_type_hints(kind).items()}
        )
    return float(stored[name]) if kind is float else stored[name]


def _block_digest(store: _core.Store) -> bytes:
    return hashlib.sha256(store.packed().data).digest()


def _checksum(path: Path) -> dict[str, Any]:
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"path": str(path.absolute()), "bytes": path.stat().st_size, "sha256": digest}


class Journal:
    """Runs the steps of one run. With `out`, each finished step of a long run is kept there until the end.

    Checkpoints are filed under a hash of the cohort's content, the options and the versions, so work from
    any other run is never found.
    """

    def __init__(
        self, cohort: Cohort, options: dict[str, Any], out: Path | None, split: pl.Series | None
    ) -> None:
        self.cohort, self.options, self.split = cohort, options, split
        self.folder = None if out is None else out / FOLDER
        self.seconds: dict[str, float] = {}
        self.resumed: list[str] = []

    @cached_property
    def _key(self) -> str:
        cohort = self.cohort
        digest = hashlib.sha256(repr((_versions(), _core.backend(), self.options)).encode())
        for frame in (cohort.variants, cohort.samples, cohort.covariates, pl.DataFrame(self.split)):
            if frame is not None and frame.width:
                digest.update(repr(frame.schema).encode() + frame.hash_rows().to_numpy().tobytes())
        for part in cohort.genotypes.map_blocks(_block_digest, label="fingerprinting"):
            digest.update(part)
        return digest.hexdigest()[:32]

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - start, 3)

    def step(self, name: str, kind: type[T], work: Callable[[], T]) -> T:
        """The result of `work`, a dataclass of arrays, or its checkpoint."""
        with self.timed(name):
            if (kept := self._load(name, kind)) is not None:
                return kept
            result = work()
        if self.folder is not None and (self.resumed or sum(self.seconds.values()) >= WORTH_KEEPING):
            with self.timed("checkpoints"):
                self._keep(self.folder, name, result)
        return result

    def _load(self, name: str, kind: type[T]) -> T | None:
        if self.folder is None or not any(self.folder.glob(f"{name}-*.npz")):
            return None
        # A checkpoint that is absent or damaged is only work to be done again.
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            with np.load(self.folder / f"{name}-{self._key}.npz") as stored:
                result = _restore(kind, stored, name)
            log.info(f"Resumed: {name} comes from an earlier run with the same input and options.")
            self.resumed.append(name)
            return result
        return None

    def _keep(self, folder: Path, name: str, result: Any) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for outdated in folder.glob(f"{name}-*"):
            outdated.unlink()
        partial = folder / f"{name}-{os.getpid()}.partial"
        with open(partial, "wb") as file:
            np.savez(file, allow_pickle=False, **_flatten(result, name))
        partial.replace(folder / f"{name}-{self._key}.npz")

    def finish(self) -> None:
        if self.folder is not None:
            shutil.rmtree(self.folder, ignore_errors=True)

    def provenance(self, inputs: Iterable[Any]) -> dict[str, Any]:
        paths = [Path(item).expanduser() for item in inputs if isinstance(item, str | os.PathLike)]
        with self.timed("checksums"):
            checksums = compute.thread_map(
                _checksum, [path for path in dict.fromkeys(paths) if path.is_file()]
            )
        return {
            "versions": _versions(),
            "simd": _core.backend(),
            "threads": compute.thread_count(),
            "seed": self.options["seed"],
            "options": self.options,
            "inputs": checksums,
            "seconds": self.seconds,
            "resumed": self.resumed,
        }


def _versions() -> dict[str, str]:
    libraries = {
        name: import_module(name).__version__ for name in ("numpy", "polars", "scipy", "sklearn", "rustworkx")
    }
    return {"snpcore": _core.__version__, "python": platform.python_version(), **libraries}
