"""Threads and progress: how work runs, never what it gives."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from snpcore import _core
from snpcore.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 1024

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The threads that work may use here: those of the enclosing `limits`, or one for each core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _threads.get() or cores or 1


@contextmanager
def limits(threads: int | None = None) -> Iterator[None]:
    """Use `threads` threads inside the block. None keeps the enclosing setting."""
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    token = _threads.set(threads or _threads.get())
    _core.set_threads(_threads.get() or 0)
    try:
        yield
    finally:
        _threads.reset(token)
        _core.set_threads(_threads.get() or 0)


def serial_blas() -> threadpool_limits:
    """Hold BLAS and OpenMP to one thread inside a `with` block, as their sums change with the count."""
    return threadpool_limits(1)


def progress(items: Iterable[T], label: str | None, total: int) -> Iterable[T]:
    """`items`, with a bar on a terminal once they have taken a moment."""
    if label is None or total < 2 or not logging.getLogger("snpcore").isEnabledFor(logging.INFO):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, leave=False, delay=0.3, disable=None)


def thread_map(function: Callable[[T], R], items: Sequence[T], label: str | None = None) -> list[R]:
    """`function` of each item, in order, on threads. Worth it where the function releases the GIL."""
    pool = ThreadPoolExecutor(thread_count())
    try:
        return list(progress(pool.map(function, items), label, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def distribute(
    function: Callable[..., R], tasks: Sequence[tuple[Any, ...]], label: str | None = None
) -> Iterator[R]:
    """`function(*task)` of each task, in order. Every pass over genotypes goes through here."""
    return iter(progress((function(*task) for task in tasks), label, len(tasks)))
