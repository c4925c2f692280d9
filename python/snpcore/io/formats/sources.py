"""Turns what the user typed into genotype files: names, prefixes, globs and folders."""

import glob
import logging
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snpcore.base.errors import InputError
from snpcore.io.output import PathLike, is_ours, with_suffixes

log = logging.getLogger("snpcore")

# Each format's files: the genotypes first, then each companion with the endings that it may have.
FORMATS: dict[str, tuple[tuple[str, ...], ...]] = {
    "bed": ((".bed",), (".bim", ".bim.gz"), (".fam", ".fam.gz")),
    "pgen": ((".pgen",), (".pvar", ".pvar.zst", ".pvar.gz", ".bim"), (".psam", ".fam")),
    "bgen": ((".bgen",),),
    "ped": ((".ped", ".ped.gz"), (".map", ".map.gz")),
    "vcf": ((".vcf.gz", ".vcf.bgz", ".vcf", ".bcf", ".bcf.gz"),),
}
_SIDE_FILES = (".tbi", ".csi", ".bgi", ".pgi", ".sample", ".idx", ".log", ".nosex", ".md5")
_UNREAD = {
    ".gen": "plink2 --gen FILE ref-first --make-pgen",
    ".tped": "plink --tfile PREFIX --make-bed",
    ".vcf.zst": "zstd -d",
    ".vcf.bz2": "bunzip2",
    ".vcf.xz": "unxz",
    ".vcf.zip": "unzip",
}
_RAW_ROW = re.compile(rb'^"?(?:rs|i)\d+[\t,; "]+\w{1,5}[\t,; "]+\d+[\t,; "]+[-ACGTDI0]', re.MULTILINE)


@dataclass(frozen=True)
class Fileset:
    """One genotype input. `kind` is a key of `FORMATS`, or "consumer", whose `paths` are a person each."""

    kind: str
    paths: tuple[Path, ...]


def plink_paths(prefix: PathLike) -> list[Path]:
    """The .bed, .bim and .fam of an output prefix."""
    return with_suffixes(prefix, ".bed", ".bim", ".fam")


def names_files(source: Any) -> bool:
    """Whether `source` is a path or a list of paths, and not data."""
    items = source if isinstance(source, list | tuple) else [source]
    return all(isinstance(item, str | os.PathLike) for item in items)


def looks_raw(head: bytes) -> bool:
    """Whether text starts as a consumer raw file does."""
    return _RAW_ROW.search(head.replace(b"\r", b"\n")) is not None


def find_filesets(source: PathLike | Sequence[PathLike], sample: PathLike | None = None) -> list[Fileset]:
    """The inputs that `source` names, each once, in its order. Consumer files together are one.

    A BGEN takes `sample`, or else the .sample of its own name, or else the only one that `source` names.
    """
    typed = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not typed:
        raise InputError("no genotype file was given")
    found = [fileset for name in typed for fileset in _expand(os.path.expanduser(name), len(typed) > 1)]
    people = [path for fileset in found if fileset.kind == "consumer" for path in fileset.paths]
    if any(map(_is_raw_file, people)):
        others = [fileset.paths[0] for fileset in found if fileset.kind != "consumer"]
        return [Fileset("consumer", tuple(dict.fromkeys(people + others)))]
    if people or not found:
        raise _not_genotypes(people[0] if people else Path(typed[0]))
    listed = [Path(name) for name in map(os.path.expanduser, typed) if name.lower().endswith(".sample")]
    found = [_with_sample(fileset, sample, listed) for fileset in found]
    return list({os.path.realpath(fileset.paths[0]): fileset for fileset in found}.values())


def _with_sample(fileset: Fileset, given: PathLike | None, listed: list[Path]) -> Fileset:
    if fileset.kind != "bgen":
        return fileset
    (bgen,) = fileset.paths
    own = Path(given).expanduser() if given else _with_ending(str(bgen.with_suffix("")), [".sample"])
    return Fileset("bgen", (bgen, own) if own else (bgen, *listed) if len(listed) == 1 else (bgen,))


def natural_order(path: object) -> list[tuple[int, str]]:
    """Sorts chr2 before chr10."""
    parts = re.findall(r"\d+|\D+", str(path))
    return [(len(part), part) if part.isdecimal() else (1000, part) for part in parts]


def _expand(name: str, among_others: bool) -> list[Fileset]:
    path = Path(name)
    if path.exists() and not path.is_dir():
        return [] if among_others and name.lower().endswith(_SIDE_FILES) else [_from_file(path)]
    if name and not name.endswith(("/", os.sep)):
        by_prefix = [found for parts in FORMATS.values() if (found := _with_ending(name, parts[0]))]
        if by_prefix:
            if len(by_prefix) > 1:
                log.warning(f"{name} could be {' or '.join(map(str, by_prefix))}; reading the first")
            return [_from_file(by_prefix[0])]
    if name and path.is_dir():
        return _from_folder(path)
    matches = sorted(glob.glob(name), key=natural_order)
    matches = matches or sorted(filter(_format_of, glob.glob(f"{name}.*")), key=natural_order)
    if not matches:
        raise InputError(
            f"{name}: no such file or folder, nor a .bed, .pgen, .bgen, .ped, .vcf or .bcf with this prefix"
        )
    return [fileset for match in matches for fileset in _expand(match, True)]


def _format_of(name: str) -> tuple[str, str] | None:
    """The format that a file's ending shows, and the file's prefix."""
    for kind, parts in FORMATS.items():
        for ending in (ending for endings in parts for ending in endings):
            if name.lower().endswith(ending):
                return kind, name[: -len(ending)]
    return None


def _with_ending(prefix: str, endings: Iterable[str]) -> Path | None:
    spellings = (spelling for ending in endings for spelling in (ending, ending.upper(), ending.title()))
    return next((Path(prefix + ending) for ending in spellings if os.path.isfile(prefix + ending)), None)


def _from_file(path: Path) -> Fileset:
    if path.name.lower().endswith((".bgen.bgi", ".pgen.pgi", ".sample")):
        main = path.with_suffix(".bgen" if path.suffix.lower() == ".sample" else "")
        if not main.is_file():
            raise InputError(f"{path}: {main} must be beside it, and is missing")
        path = main
    if (named := _format_of(str(path))) is None:
        # A pipe can be read only once, and only VCF and BCF come through one.
        is_vcf = not path.is_file() or _head(path).lstrip(b"\xef\xbb\xbf").startswith(
            (b"##fileformat=VCF", b"BCF\2")
        )
        return Fileset("vcf" if is_vcf else "consumer", (path,))
    kind, prefix = named
    if kind == "bed" and not _with_ending(prefix, [".bed"]) and _with_ending(prefix, [".pgen"]):
        kind = "pgen"
    paths = []
    for endings in FORMATS[kind]:
        found = path if path.name.lower().endswith(endings) else _with_ending(prefix, endings)
        if found is None:
            raise InputError(f"{path}: {prefix}{endings[0]} must be beside it, and is missing")
        paths.append(found)
    return Fileset(kind, tuple(paths))


def _from_folder(folder: Path) -> list[Fileset]:
    """A folder of consumer files, at any depth, or else of one file a chromosome."""
    files = [
        path
        for path in sorted(folder.rglob("*"), key=natural_order)
        if path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    if any(_is_raw_file(path) for path in files if not _format_of(path.name)):
        return [Fileset("consumer", tuple(path for path in files if not is_ours(path)))]
    mains = tuple(ending for parts in FORMATS.values() for ending in parts[0])
    sets = [_from_file(path) for path in files if path.parent == folder and path.name.lower().endswith(mains)]
    if not sets:
        raise InputError(f"{folder}: this folder has no genotype files and no consumer raw files")
    if len({fileset.kind for fileset in sets}) > 1:
        names = ", ".join(fileset.paths[0].name for fileset in sets[:6])
        raise InputError(f"{folder}: this folder has genotypes in several formats ({names}); name the files")
    return sets


def _head(path: Path) -> bytes:
    import zlib

    with open(path, "rb") as file:
        start = file.read(1 << 16)
    try:
        return zlib.decompressobj(31).decompress(start, 1 << 16) if start.startswith(b"\x1f\x8b") else start
    except zlib.error:
        return b""


def _is_raw_file(path: Path) -> bool:
    head = _head(path)
    if not head.startswith(b"PK\3\4"):
        return looks_raw(head)
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.lower().endswith((".txt", ".csv", ".tsv")) for name in archive.namelist())
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        return True  # so that it is named, with what is wrong with it


def _not_genotypes(path: Path) -> InputError:
    for ending, command in _UNREAD.items():
        if path.name.lower().endswith(ending):
            return InputError(f"{path}: snpcore does not read {ending} files; convert it with `{command}`")
    return InputError(
        f"{path}: not a genotype file; snpcore reads VCF, BCF, .bed, .ped, .pgen, BGEN and consumer raw files"
    )
