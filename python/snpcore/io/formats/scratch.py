"""The temporary folder in which other formats become a .bed."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that goes when the block ends.

    Genotypes opened in it stay readable, and the system frees their disk space with them, even after a kill.
    """
    with tempfile.TemporaryDirectory(prefix="snpcore-", ignore_cleanup_errors=True) as name:
        try:
            yield Path(name)
        except OSError as cause:
            if cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                advice = "no room for temporary files; set TMPDIR to a folder with more"
                raise OSError(cause.errno, advice, tempfile.gettempdir()) from cause
            raise


def start_bed(path: Path) -> Path:
    """Writes the three bytes that the rows of a .bed follow."""
    path.write_bytes(b"\x6c\x1b\x01")
    return path
