"""Work kept on disk, from which a killed job continues."""

import json
import logging
import os
import shutil
import sys
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from snpcore.base.arrays import Array

log = logging.getLogger("snpcore")

FOLDER = ".snpcore-resume"
# A job is worth continuing once it has worked this many seconds.
WORTH_KEEPING = 5.0
# A step in progress is kept this often at most, and so that writing takes at most this share of the time.
LEAST_INTERVAL = 20.0
MOST_SHARE = 0.02


class Checkpoints:
    """The checkpoints of one job, in a hidden folder of `out`. Without `out`, nothing is kept.

    A value is a dataclass of arrays, numbers, text, None, random generators, and tuples, lists, dicts and
    dataclasses of these. It is filed under `fingerprint()`, which must cover all that the work depends on,
    so that no other job's work is ever found. That is called once at most, and only if needed.
    """

    def __init__(self, out: Path | None = None, fingerprint: Callable[[], str] = str) -> None:
        self.folder = None if out is None else out / FOLDER
        self.resumed: list[str] = []
        self._fingerprint = cache(fingerprint)
        self._started = time.monotonic()
        self._next = self._started + LEAST_INTERVAL

    def step[T](self, name: str, kind: type[T], work: Callable[[], T]) -> T:
        """The result of `work`, or its checkpoint."""
        if (result := self.load(name, kind)) is None:
            result = work()
            if self.resumed or time.monotonic() - self._started >= WORTH_KEEPING:
                self.keep(name, result)
        return result

    def progress(self, name: str, state: Any) -> None:
        """Keeps the `state` of a step in progress, if that is due. Call it after every pass."""
        if time.monotonic() >= self._next:
            self.keep(name, state)

    def load[T](self, name: str, kind: type[T]) -> T | None:
        """What was last kept under `name`, or None."""
        if self.folder is None or not any(self.folder.glob(f"{name}-*.npz")):
            return None
        # A checkpoint that is absent or damaged is only work to be done again.
        with suppress(
            OSError, ValueError, LookupError, TypeError, AttributeError, EOFError, zipfile.BadZipFile
        ):
            with np.load(self.folder / f"{name}-{self._fingerprint()}.npz") as stored:
                value = _restored(json.loads(stored["outline"].item()), stored, kind.__module__)
            if isinstance(value, kind):
                log.info(f"Resumed: {name} comes from an earlier run with the same input and options.")
                self.resumed.append(name)
                return value
        return None

    def keep(self, name: str, value: Any) -> None:
        if self.folder is None:
            return
        target, start = self.folder / f"{name}-{self._fingerprint()}.npz", time.monotonic()
        arrays: list[Array] = []
        outline = json.dumps(_outline(value, arrays))
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self.folder / f"{name}-{os.getpid()}.partial"
        with open(partial, "wb") as file:
            np.savez(file, *arrays, outline=outline, allow_pickle=False)
        partial.replace(target)
        for outdated in set(self.folder.glob(f"{name}-{'?' * len(self._fingerprint())}.npz")) - {target}:
            outdated.unlink(missing_ok=True)
        now = time.monotonic()
        self._next = now + max(LEAST_INTERVAL, (now - start) / MOST_SHARE)

    def clear(self) -> None:
        """Call it once the job's results are saved."""
        if self.folder is not None:
            shutil.rmtree(self.folder, ignore_errors=True)


def _outline(value: Any, arrays: list[Array]) -> Any:
    """`value` as JSON, with `[kind, content]` for all but plain values. Its arrays go into `arrays`."""
    match value:
        case np.ndarray() | np.generic():
            arrays.append(np.asarray(value))
            return ["array" if isinstance(value, np.ndarray) else "scalar", f"arr_{len(arrays) - 1}"]
        case np.random.Generator():
            return ["generator", value.bit_generator.state]
        case tuple() | list():
            return [
                "list" if isinstance(value, list) else "tuple",
                [_outline(item, arrays) for item in value],
            ]
        case dict():
            return ["dict", [_outline(pair, arrays) for pair in value.items()]]
    if is_dataclass(value):
        parts = {
            part.name: _outline(getattr(value, part.name), arrays) for part in fields(value) if part.init
        }
        return [f"{type(value).__module__}:{type(value).__qualname__}", parts]
    return value


def _restored(outline: Any, stored: Any, home: str) -> Any:
    """Undoes `_outline`. Only dataclasses from the package of the module `home` are built."""
    if not isinstance(outline, list):
        return outline
    kind, content = outline
    match kind:
        case "array" | "scalar":
            return stored[content] if kind == "array" else stored[content][()]
        case "generator":
            generator = np.random.default_rng()
            generator.bit_generator.state = content
            return generator
        case "list" | "tuple" | "dict":
            container: Any = {"list": list, "tuple": tuple, "dict": dict}[kind]
            return container(_restored(item, stored, home) for item in content)
    module, name = kind.split(":")
    found = attrgetter(name)(sys.modules[module])
    if not (isinstance(found, type) and is_dataclass(found) and module.split(".")[0] == home.split(".")[0]):
        raise TypeError(kind)
    return found(**{part: _restored(item, stored, home) for part, item in content.items()})
