"""Where a result came from: versions, options, the checksums of its inputs, and the time of each step."""

import hashlib
import os
import platform
import re
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import polars as pl

from snpcore import _core
from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.base.stamps import StampedPath, stamp_of, stamped
from snpcore.charts.text import count

_LIBRARIES = {name: name for name in ("numpy", "polars", "scipy", "rustworkx")} | {"sklearn": "scikit-learn"}
# Large enough that the hashing thread seldom waits for the interpreter's lock.
_HASH_CHUNK = 8 << 20
_MOST_NAMED_FILES = 30


@cache
def versions() -> dict[str, str]:
    from importlib import metadata

    libraries = {name: metadata.version(package) for name, package in _LIBRARIES.items()}
    return {"snpcore": _core.__version__, "python": platform.python_version(), **libraries}


def files_among(inputs: Iterable[Any]) -> Iterator[StampedPath]:
    """The regular files among any values."""
    for item in inputs:
        if isinstance(item, list | tuple):
            yield from files_among(item)
        elif isinstance(item, str | os.PathLike) and (path := stamped(item)).stamp:
            yield path


def plain_provenance(inputs: Iterable[Any]) -> dict[str, Any]:
    """The version and the input files, for a command that reads too little of them to hash them."""
    paths = dict.fromkeys(str(path.absolute()) for path in files_among(inputs))
    return {"versions": {"snpcore": _core.__version__}, "inputs": [{"path": path} for path in paths]}


class Provenance:
    """Records one job, inside a `with` block. Its inputs are hashed on a thread of their own meanwhile."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._hashes: dict[Path, tuple[StampedPath, Future[str]]] = {}
        self._thread, self._ended = ThreadPoolExecutor(1, "snpcore-checksums"), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ended = True
        self._thread.shutdown(cancel_futures=True)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - start, 3)

    def watch(self, *inputs: Any) -> None:
        """Starts to hash the files among `inputs`, which may be anything. Call it before they are read.

        A cohort's `sources` may come later, since they remember what was read.
        """
        for path in files_among(inputs):
            if (now := stamp_of(path)) and path.absolute() not in self._hashes:
                if now != path.stamp:
                    raise _changed(path)
                self._hashes[path.absolute()] = path, self._thread.submit(self._as_read, path)

    def _as_read(self, path: StampedPath) -> str:
        digest = self._sha256(path)
        if stamp_of(path) != path.stamp:
            raise _changed(path)
        return digest

    def _sha256(self, path: Path) -> str:
        digest = hashlib.sha256()
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(_HASH_CHUNK):
                if self._ended:
                    raise CancelledError
                digest.update(chunk)
        return digest.hexdigest()

    def checksums(self) -> list[dict[str, Any]]:
        """`path bytes sha256` of each input as it was analysed. One that has changed since is an error."""
        entries = []
        for place, (path, hashed) in self._hashes.items():
            digest = hashed.result()
            if stamp_of(path) not in (path.stamp, None) and self._sha256(path) != digest:
                raise _changed(path)
            entries.append({"path": str(place), "bytes": path.stamp and path.stamp[0], "sha256": digest})
        return entries

    def record(self, options: dict[str, Any]) -> dict[str, Any]:
        """The provenance of a finished job that had these `options`."""
        with self.timed("checksums"):
            inputs = self.checksums()
        return {
            "versions": dict(versions()),
            "simd": _core.backend(),
            "threads": compute.thread_count(),
            "seed": options["seed"],
            "options": options,
            "inputs": inputs,
            "seconds": dict(self.seconds),
        }


def _changed(path: Path) -> InputError:
    return InputError(f"{path}: it changed after it was read; leave the inputs alone, and run again")


def shown_inputs(provenance: dict[str, Any], people: pl.Series) -> dict[str, str]:
    """The input files as a page may name them, each with its checksum. `people` are all the samples' ids.

    Files that are named after people, as raw genotype files are, become one count and one checksum: the
    SHA-256 of their sorted checksums, a line each.
    """
    files = [(PureWindowsPath(entry["path"]).name, entry["sha256"]) for entry in provenance["inputs"]]
    phrases = [_phrases(name) for name, _ in files]
    ids = people.cast(pl.String).str.to_lowercase().str.replace_all(r"[\W_]+", "")
    named = set(ids.filter(ids.is_in(list(set().union(*phrases)))))
    # Where several files are people's, so may be those of people who were left out.
    pool_all = len(named) > 1 or len(files) > _MOST_NAMED_FILES
    hidden = [pool_all or not named.isdisjoint(own) for own in phrases]
    shown = {name: digest for (name, digest), hide in zip(files, hidden, strict=True) if not hide}
    if pooled := sorted(f"{digest}\n" for (_, digest), hide in zip(files, hidden, strict=True) if hide):
        shown[count(len(pooled), "input file")] = hashlib.sha256("".join(pooled).encode()).hexdigest()
    return shown


def _phrases(name: str) -> set[str]:
    """Every run of the words in a file's name, in lower case and without what separates them."""
    words = re.findall(r"[^\W_]+", name.lower())
    return {"".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)}


def provenance_facts(provenance: dict[str, Any], people: pl.Series) -> dict[str, object]:
    """A page's section on provenance, for `Page.facts`. It names none of `people`, the samples' ids."""
    options = {name: v for name, v in provenance["options"].items() if isinstance(v, str | int | float)}
    facts: dict[str, object] = {
        title: ", ".join(f"{name} {value}" for name, value in values.items())
        for title, values in (("Options", options), ("Versions", provenance["versions"]))
    }
    return facts | {name: f"SHA-256 {digest}" for name, digest in shown_inputs(provenance, people).items()}
