"""What a command settles for its process before any library loads."""

import codecs
import io
import os
import sys

from snpcore.base.errors import InputError

# Address space that the libraries take as they load, and that each further thread takes in all their pools.
LIBRARY_BYTES = 700 << 20
THREAD_BYTES = 150 << 20
_M_ARENA_MAX = -8  # glibc's
_PLAIN = str.maketrans(
    {"≥": ">=", "≤": "<=", "×": "x", "±": "+/-", "²": "2", "λ": "lambda", "χ": "chi", "…": "...", "→": "->"}
    | dict.fromkeys("−–·", "-")
    | dict.fromkeys("“”", '"')
)


def print_any_text() -> None:
    """Makes the console spell out what its encoding lacks."""

    def spell_out(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        text = error.object[error.start : error.end].translate(_PLAIN)
        return text.encode("ascii", "backslashreplace").decode(), error.end

    codecs.register_error("snpcore", spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="snpcore")


def share_threads(asked: int | None) -> int | None:
    """Gives the libraries their number of threads, and returns snpcore's: `asked`, unless fewer fit."""
    cores = os.process_cpu_count() or 1
    if (most := _threads_that_fit()) is not None and most < (asked or cores):
        asked = most
    if asked is not None and asked > 0:
        os.environ |= dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"], str(min(asked, cores)))
    return asked


def _threads_that_fit() -> int | None:
    """Under `ulimit -v`, where a library that finds no room for a thread aborts the process."""
    if sys.platform != "linux":
        return None
    import resource

    if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) == resource.RLIM_INFINITY:
        return None
    if limit < LIBRARY_BYTES:
        raise InputError(
            f"the libraries alone need {LIBRARY_BYTES / 2**30:.1f}G of memory, and `ulimit -v` allows "
            f"{limit / 2**30:.1f}G; raise it"
        )
    import ctypes

    # Otherwise glibc reserves 64M for every thread that allocates.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
    return 1 + (limit - LIBRARY_BYTES) // (3 * THREAD_BYTES)  # most of the rest is left for data
