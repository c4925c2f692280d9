"""Threads, memory, other machines and progress: how work runs, never what it gives."""

import logging
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from snpcore import _core
from snpcore.base.errors import InputError

MAX_THREADS = 1024
# Under a limit on address space, the share of what is left that data can take. Allocators and threads' stacks
# reserve the rest without using it.
USABLE_ADDRESS_SHARE = 0.7
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class _Limits:
    threads: int | None = None
    memory: int | None = None
    client: Any = None


_limits: ContextVar[_Limits] = ContextVar("limits", default=_Limits())  # noqa: B039 (it is frozen)


def thread_count() -> int:
    """The threads that work may use here: those of the enclosing `limits`, or one for each core."""
    return _limits.get().threads or os.process_cpu_count() or 1


def memory_budget() -> int:
    """The bytes that work may use here: those of the enclosing `limits`, or all that there is."""
    return _limits.get().memory or _installed_memory()


def require_memory(need: int, subject: str, advice: str = "") -> None:
    """Refuses work that needs more bytes than the budget. `subject` is a plural that begins the message."""
    if need > (budget := memory_budget()):
        sizes = f"about {need / 2**30:.1f}G of memory, and the budget is {budget / 2**30:.1f}G"
        raise InputError(f"{subject} need {sizes}" + (f"; {advice}" if advice else ""))


@cache
def _installed_memory() -> int:
    """The least of the machine's memory, and the limits of a container, a cluster's job and `ulimit`."""
    import psutil

    sizes = [psutil.virtual_memory().total]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                sizes.append(max(1, int(USABLE_ADDRESS_SHARE * (limit - taken))))
        with suppress(OSError):
            sizes += group_limits(Path("/proc/self/cgroup").read_text(), Path("/sys/fs/cgroup"))
    return int(min(sizes))


def group_limits(membership: str, root: Path) -> Iterator[int]:
    """The memory limits of the control groups that a process is in, and of those above them."""
    for controller, group in re.findall(r"^\d+:(memory|):/(.*)$", membership, re.MULTILINE):
        for folder in (Path(group), *Path(group).parents):
            path = root / controller / folder / ("memory.limit_in_bytes" if controller else "memory.max")
            if path.exists() and (text := path.read_text().strip()).isdecimal():
                yield int(text)


def parse_memory(memory: str | int) -> int:
    """Bytes, from a number of them or from text such as `4G`, `512 MB` or `1.5GiB` (powers of 1,024)."""
    if isinstance(memory, int) and memory > 0:
        return memory
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)\s*([KMGT])I?B?", str(memory).strip().upper())
    if not found or float(found[1]) == 0:
        raise InputError(f"memory must be a size with its unit, such as 4G or 512M, not {memory!r}")
    return int(float(found[1]) * 1024 ** ("KMGT".index(found[2]) + 1))


def _connect(scheduler: Any, stack: ExitStack) -> Any:
    if not isinstance(scheduler, str):
        return scheduler
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: install snpcore with its extra, snpcore[dask]") from None
    try:
        return stack.enter_context(Client(scheduler, timeout=10, set_as_default=False))
    except (OSError, ValueError) as cause:
        raise InputError(f"{scheduler}: no Dask scheduler answers there ({cause})") from None


@contextmanager
def limits(
    threads: int | None = None, memory: str | int | None = None, scheduler: Any = None
) -> Iterator[None]:
    """Inside the block, use `threads` threads, `memory`, and a Dask `scheduler` (an address or a `Client`).

    None keeps the enclosing setting.
    """
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    outer = _limits.get()
    budget = outer.memory if memory is None else parse_memory(memory)
    with ExitStack() as stack:
        inner = _Limits(threads or outer.threads, budget, _connect(scheduler, stack) or outer.client)
        stack.callback(_core.set_threads, outer.threads or 0)
        stack.callback(_limits.reset, _limits.set(inner))
        _core.set_threads(inner.threads or 0)
        yield


@contextmanager
def locally() -> Iterator[None]:
    """Inside the block, work stays in this process, as suits many passes over genotypes that it holds."""
    token = _limits.set(replace(_limits.get(), client=None))
    try:
        yield
    finally:
        _limits.reset(token)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread inside a `with` block, as their sums change with the count."""
    outer = {name: os.environ.get(name) for name in _ONE_THREAD}
    # A library that loads inside the block, as SciPy's BLAS may, takes its threads from the environment.
    os.environ.update(_ONE_THREAD)
    before = ThreadpoolController()
    try:
        with before.limit(limits=1):
            yield
    finally:
        for name, value in outer.items():
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})
        known = {library.filepath for library in before.lib_controllers}
        usual = max((library.num_threads for library in before.lib_controllers), default=1)
        for library in ThreadpoolController().lib_controllers:
            if library.filepath not in known:
                library.set_num_threads(usual)


def progress[T](items: Iterable[T], label: str | None, total: int) -> Iterable[T]:
    """`items`, with a bar on a terminal once they have taken a moment."""
    if label is None or total < 2 or not logging.getLogger("snpcore").isEnabledFor(logging.INFO):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, leave=False, delay=0.3, disable=None)


def thread_map[T, R](
    function: Callable[[T], R], items: Sequence[T], label: str | None = None, bytes_each: int = 1
) -> list[R]:
    """`function` of each item, in order, on threads. Worth it where the function releases the GIL.

    Calls that need `bytes_each` of memory run only as many at a time as fit a third of the budget.
    """
    pool = ThreadPoolExecutor(max(1, min(thread_count(), memory_budget() // (3 * bytes_each))))
    context = copy_context()
    try:
        results = pool.map(lambda item: context.copy().run(function, item), items)
        return list(progress(results, label, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def distribute[R](
    function: Callable[..., R], tasks: Sequence[tuple[Any, ...]], label: str | None = None
) -> Iterator[R]:
    """`function(*task)` of each task, in order, here or on Dask. Every pass over genotypes uses this."""
    client = _limits.get().client
    local = client is None or len(tasks) < 2
    results = (function(*task) for task in tasks) if local else _remote(client, function, tasks)
    return iter(progress(results, label, len(tasks)))


def _remote[R](client: Any, function: Callable[..., R], tasks: Sequence[tuple[Any, ...]]) -> Iterator[R]:
    """Keeps each worker thread two tasks ahead. The scheduler runs a lost worker's tasks again."""
    ahead = 2 * max(1, sum(client.nthreads().values()))
    pending: deque[Any] = deque()
    for task in tasks:
        pending.append(client.submit(function, *task, pure=False))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
