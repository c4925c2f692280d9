"""The bytes of a user's file."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

from snpcore.base.errors import InputError


@dataclass(frozen=True)
class _Piped:
    """All that a pipe gave, under the pipe's name."""

    name: str
    data: bytes = field(repr=False)

    def __fspath__(self) -> str:
        return self.name

    __str__ = __fspath__


def rereadable(source: Any) -> Any:
    """`source`, fit to be read twice even if it is a pipe, such as the shell's `<(cut -f2 x.bim)`."""
    if isinstance(source, str | Path) and Path(source).is_fifo():
        return _Piped(str(source), read_bytes(source))
    return source


def _opened(path: str | os.PathLike[str]) -> io.BufferedReader:
    if isinstance(path, _Piped):
        return io.BufferedReader(cast(io.RawIOBase, io.BytesIO(path.data)))
    return open(Path(path).expanduser(), "rb")


@contextmanager
def open_bytes(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file for reading, unpacked if it is gzip. One that is absent or damaged is an `InputError`."""
    try:
        with _opened(path) as file:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as cause:
        raise InputError(f"{path}: the gzip data is cut off or damaged ({cause}); copy it again") from None
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder, and a file is needed") from None


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """All of a file, unpacked if it is gzip."""
    with open_bytes(path) as file:
        return file.read()
