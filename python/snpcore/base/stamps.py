"""Paths that remember what their file was like when it was read."""

import os
from contextlib import suppress
from pathlib import Path

type Stamp = tuple[int, int, int]


def stamp_of(path: Path) -> Stamp | None:
    """The size, time of change and identity of a regular file."""
    with suppress(OSError):
        if path.is_file():
            found = path.stat()
            return found.st_size, found.st_mtime_ns, found.st_ino
    return None


class StampedPath(Path):
    stamp: Stamp | None = None


def stamped(path: str | os.PathLike[str]) -> StampedPath:
    """`path` with its file's stamp as of now, unless it already has one."""
    if isinstance(path, StampedPath) and path.stamp:
        return path
    made = StampedPath(path).expanduser()
    made.stamp = stamp_of(made)
    return made
