"""All-or-nothing writing, and the one table writer.

Files are written in a hidden folder beside their place, and moved in once all are whole. Each folder that
snpcore writes in has a ledger, `.snpcore-files`, with a fingerprint of every file that snpcore put there,
and the command that wrote it. Only a file that matches the ledger is replaced, and by that command alone.
"""

import glob
import hashlib
import os
import platform
import re
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snpcore.base.errors import InputError

if TYPE_CHECKING:
    import polars as pl

type PathLike = str | os.PathLike[str]

LEDGER = ".snpcore-files"
_STAGE = f".snpcore-tmp-{platform.node()}-"
# A container may give every run one process id, so this process marks its own folders.
_RUN = os.urandom(4).hex()
_FINGERPRINT_BYTES = 1 << 21
# The first ledgers named no commands. There, a file that only one command writes tells whose these files are.
_TELLTALES = {
    "truth.tsv": "demo",
    "run.json": "run",
    "comparison.tsv": "fuse",
    "known_genes.tsv": "prioritize",
}
_TOLD = {*_TELLTALES, "report.html", "metrics.json", "model.json", "weights.tsv", "samples.tsv"}
_TOLD |= {"loci.tsv", "variants.tsv.gz", "genes.tsv"}


def with_suffixes(prefix: PathLike, *suffixes: str) -> list[Path]:
    """`prefix` + each suffix. Dots in the prefix stay, and a suffix that the user typed is not doubled."""
    text = os.path.expanduser(prefix)
    if os.path.basename(text) in ("", ".", ".."):
        raise InputError(f"{prefix}: --out is the start of file names, such as {Path(text, 'cohort')}")
    typed = next((suffix for suffix in suffixes if text.lower().endswith(suffix)), "")
    return [Path(text[: len(text) - len(typed)] + suffix) for suffix in suffixes]


def check_folder(
    path: PathLike, names: Iterable[str] = (), *, inputs: Iterable[Any] = (), by: str = ""
) -> None:
    """Raises now what `folder` would raise after writing the files `names`. Call it before long work."""
    place = Path(path).expanduser()
    existing = _nearest(place)
    if not existing.is_dir():
        raise InputError(f"{existing}: this is a file, and --out needs a folder there")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing}: no permission to write here; choose another --out")
    _sweep(existing)
    protected = _identities(inputs)
    for target in (place / name for name in names):
        if not os.path.lexists(target):
            continue
        if _identities([target]) & protected:
            raise InputError(f"{target}: this is an input, so it is not replaced; choose another --out")
        if target.is_dir():
            raise InputError(f"{target}: this is a folder, and a file goes there; choose another --out")
        if not is_ours(target):
            raise InputError(
                f"{target}: snpcore did not write this file, or it was edited since, so it is not replaced; "
                "move it, or choose another --out"
            )
        if not _may_replace(target, by):
            raise InputError(
                f"{target}: this belongs to the results of `snpcore {owners(target)[0]}`, so it is not "
                "replaced; choose another --out"
            )


def check_files(paths: Sequence[PathLike], *, inputs: Iterable[Any] = (), by: str = "") -> None:
    """Raises now what `files` would raise. Call it before long work."""
    for path in paths:
        if os.path.basename(path) in ("", ".", ".."):
            raise InputError(f"{path}: this names a folder; --out needs a file name")
    check_folder(Path(paths[0]).parent, [Path(path).name for path in paths], inputs=inputs, by=by)


@contextmanager
def folder(
    path: PathLike, *, inputs: Iterable[Any] = (), stale: Sequence[str] = (), by: str = ""
) -> Iterator[Path]:
    """An empty folder to write in. When the block ends well, its files move into `path` together.

    Files already in `path` stay, but for those that the command `by` wrote and that have a new file's name or
    match a `stale` pattern. Several commands, with spaces between, share the files. The paths among `inputs`
    are never replaced; other values there are ignored.
    """
    place, inputs = Path(path).expanduser(), list(inputs)
    check_folder(place)
    stage = _nearest(place) / f"{_STAGE}{os.getpid()}-{_RUN}-{os.urandom(4).hex()}"
    new = stage / "new"
    try:
        new.mkdir(parents=True)
        yield new
        _publish(stage, place, inputs, stale, by)
    except OSError as cause:
        if cause.filename is not None and stage.name not in str(cause.filename):
            raise
        reason = re.sub(r" \(os error.*", "", cause.strerror or str(cause))
        raise OSError(cause.errno, f"{reason}; nothing was written or replaced", str(place)) from cause
    finally:
        _discard(stage)


@contextmanager
def files(paths: Sequence[PathLike], *, inputs: Iterable[Any] = (), by: str = "") -> Iterator[list[Path]]:
    """A stand-in for each of `paths`, which share a folder. When the block ends well, all move into place.

    An earlier output whose stand-in was not written is removed, since it belongs to the earlier run.
    """
    inputs, names = list(inputs), [Path(path).name for path in paths]
    check_files(paths, inputs=inputs, by=by)
    with folder(Path(paths[0]).parent, inputs=inputs, stale=list(map(glob.escape, names)), by=by) as new:
        yield [new / name for name in names]


def _nearest(place: Path) -> Path:
    return next(path for path in (place, *place.parents) if os.path.lexists(path))


def _identities(inputs: Iterable[Any]) -> set[tuple[int, int]]:
    """The device and inode of each file, which see through links and spellings."""
    paths = (os.path.expanduser(item) for item in inputs if isinstance(item, str | os.PathLike))
    return {(found.st_dev, found.st_ino) for found in map(os.stat, filter(os.path.isfile, paths))}


def _fingerprint(path: Path) -> str:
    """A hash of the name, the size and both ends of the content, so that it survives a copy."""
    found = path.stat()
    return _hash_ends(path, found.st_size, (found.st_ino, found.st_mtime_ns, found.st_ctime_ns))


@lru_cache
def _hash_ends(path: Path, size: int, _version: tuple[int, ...]) -> str:
    digest = hashlib.sha256(b"%b\0%d\0" % (os.fsencode(path.name), size))
    with open(path, "rb") as file:
        digest.update(file.read(_FINGERPRINT_BYTES))
        file.seek(max(file.tell(), size - _FINGERPRINT_BYTES))
        digest.update(file.read())
    return digest.hexdigest()[:32]


def _ledger(directory: Path) -> bytes:
    return (directory / LEDGER).read_bytes() if (directory / LEDGER).is_file() else b""


def is_ours(path: Path) -> bool:
    """Whether snpcore wrote this file, and it is unchanged."""
    ledger = _ledger(path.parent)
    return bool(ledger) and path.is_file() and not path.is_symlink() and _fingerprint(path).encode() in ledger


def owners(path: Path) -> list[str]:
    """The commands whose result this file is."""
    if not is_ours(path):
        return []
    entry = _ledger(path.parent).rpartition(_fingerprint(path).encode())[2].partition(b"\n")[0]
    told = (command for name, command in _TELLTALES.items() if is_ours(path.parent / name))
    return entry.decode().split() if entry or path.name not in _TOLD else list(told)[:1]


def _may_replace(path: Path, by: str) -> bool:
    return not (commands := owners(path)) or not set(commands).isdisjoint(by.split())


def _record(path: Path, directory: Path, by: str) -> None:
    """Enters a file in a folder's ledger. Appending is safe beside other runs that write there."""
    fingerprint, ledger = _fingerprint(path).encode(), _ledger(directory)
    entry = b"%b %b\n" % (fingerprint, by.encode())
    if not ledger[max(ledger.rfind(fingerprint), 0) :].startswith(entry):
        with open(directory / LEDGER, "ab") as file:
            file.write(entry)


def _files_under(directory: Path) -> list[str]:
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())


def _publish(stage: Path, place: Path, inputs: Sequence[Any], stale: Sequence[str], by: str) -> None:
    new, old = stage / "new", stage / "old"
    names = [name for name in _files_under(new) if Path(name).name != LEDGER]
    check_folder(place, names, inputs=inputs, by=by)
    if not place.exists():
        for name in names:
            _record(new / name, (new / name).parent, by)
        place.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # another run may have made the folder just now
            new.rename(place)
            return
    protected = _identities(inputs)
    outdated = [
        path.relative_to(place).as_posix()
        for pattern in stale
        for path in place.glob(pattern)
        if is_ours(path) and _may_replace(path, by) and not _identities([path]) & protected
    ]
    for name in {*names, *outdated}:
        (old / name).parent.mkdir(parents=True, exist_ok=True)
    for name in names:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        _record(new / name, (place / name).parent, by)
    if len({*names, *outdated}) == len(names) == 1:
        (new / names[0]).replace(place / names[0])
        return
    old.mkdir(exist_ok=True)
    # All the old files leave before a new one arrives, so the two sets are never mixed.
    (stage / "moving").write_bytes(
        b"\0".join(map(os.fsencode, [os.path.relpath(place, stage.parent), *names]))
    )
    with _signals_deferred():
        for name in {*names, *outdated}:
            if (place / name).exists():
                (place / name).rename(old / name)
        for name in names:
            (new / name).rename(place / name)
        (stage / "moving").unlink()


def _discard(stage: Path) -> None:
    """Removes a hidden folder. If its files were moving into place, the earlier ones are put back first."""
    if (stage / "moving").exists():
        where, *names = map(os.fsdecode, (stage / "moving").read_bytes().split(b"\0"))
        place = stage.parent / where
        for name in names:
            if not (stage / "new" / name).exists() and is_ours(place / name):
                (place / name).rename(stage / "new" / name)
        for name in _files_under(stage / "old"):
            if not os.path.lexists(place / name):
                (stage / "old" / name).rename(place / name)
    shutil.rmtree(stage, ignore_errors=True)


def _sweep(directory: Path) -> None:
    """Clears up after runs on this machine that were killed while they wrote in `directory`."""
    for stage in directory.glob(f"{_STAGE}*"):
        process, _, rest = stage.name.removeprefix(_STAGE).partition("-")
        if process.isdecimal() and not rest.startswith(_RUN) and not _is_running(int(process)):
            with suppress(OSError):
                _discard(stage)


def _is_running(process: int) -> bool:
    import psutil

    try:
        return process != os.getpid() and psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as cause:
        return not isinstance(cause, psutil.NoSuchProcess)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Holds back Ctrl-C and a scheduler's request to stop until the block ends."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)
        for received in caught:
            signal.raise_signal(received)


def write_table(
    table: pl.DataFrame | Iterable[pl.DataFrame],
    path: PathLike,
    *,
    header: bool = True,
    null: str = "",
    plink: bool = False,
    **csv_options: Any,
) -> None:
    """Writes a frame, or a stream of frames, as tab-separated text; gzip if `path` ends in .gz.

    `path` is one that `folder` or `files` gave. Text that a spreadsheet would run as a formula gets a
    leading apostrophe, which `snpcore.io.tables` removes again. With `plink`, text is written as it is, for
    PLINK to read. `csv_options`, such as `float_precision`, go to polars.
    """
    from snpcore.io.tables.writer import write_tsv

    write_tsv(table, path, header, null, plink, csv_options)


def save_table(
    table: pl.DataFrame | Iterable[pl.DataFrame],
    path: PathLike,
    *,
    inputs: Iterable[Any] = (),
    by: str = "",
    **options: Any,
) -> None:
    """`write_table` to a path that the user chose, all or nothing."""
    with files([path], inputs=inputs, by=by) as (stand_in,):
        write_table(table, stand_in, **options)
