"""Raw files of consumer DNA tests, one a person, merged into one cohort.

A file that is broken, cut off or on another build than most is named and left out. A variant that is not on a
person's chip is a missing call, so that QC and the association test see how the chips differ.
"""

import logging
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from os.path import commonpath
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
import polars as pl

from snpcore._core import formats
from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import GenomeMap
from snpcore.data.genotypes import Genotypes
from snpcore.io.formats import plink
from snpcore.io.formats.scratch import scratch_folder, start_bed
from snpcore.io.formats.sources import looks_raw, natural_order
from snpcore.io.people import FILE_ENDING
from snpcore.io.tables import open_bytes

log = logging.getLogger("snpcore")

# An array's file has 25 MB, and one made from a whole genome about 100.
MAX_FILE_BYTES = 1 << 28
_HEAD_BYTES = 1 << 17
_LAST_AUTOSOME = 22
_PLACE = re.compile(rb'[\r\n]"?(rs\d+)[\t,; "]+\w+[\t,; "]+([1-9]\d*)')
_BUILD = re.compile(rb"(?:build|GRCh|NCBI) ?(3[5-8])|hg(1[789]|38)", re.IGNORECASE)
_UCSC_BUILDS = {b"17": 35, b"18": 36, b"19": 37, b"38": 38}


@dataclass(frozen=True)
class _RawFile:
    """A file, or a `member` of a zip. `label` is what the person's id is made from."""

    path: Path
    label: Path
    member: str | None = None

    def __str__(self) -> str:
        return str(self.label).encode(errors="replace").decode()  # a name need not be UTF-8

    def read(self, size: int) -> bytes:
        with _opened(self.path, self.member) as file:
            return file.read(size)

    def text(self) -> bytes | InputError:
        try:
            text = self.read(MAX_FILE_BYTES + 1)
        except InputError as problem:
            return problem
        too_long = InputError(f"{self}: it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return text if len(text) <= MAX_FILE_BYTES else too_long


@dataclass
class _Build:
    """Files on one build: the one that a header states, if any does, and where they put some SNPs."""

    stated: int | None
    places: dict[bytes, bytes]
    files: list[_RawFile] = field(default_factory=list)

    def agreement(self, other: _Build) -> float:
        """The share of common SNPs that have one position. With none in common, it is one half."""
        if self.stated and other.stated and self.stated != other.stated:
            return 0
        same = [self.places[snp] == pos for snp, pos in other.places.items() if snp in self.places]
        return sum(same) / len(same) if same else 0.5


@contextmanager
def _zip_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as cause:
        if isinstance(cause, InputError):
            raise
        raise InputError(f"{path}: it cannot be read or unzipped ({cause})") from None


@contextmanager
def _opened(path: Path, member: str | None) -> Iterator[IO[bytes]]:
    with _zip_errors(path):
        if member is None:
            with open_bytes(path) as file:
                yield file
        else:
            with zipfile.ZipFile(path) as archive, archive.open(member) as file:
                yield file


def _raw_files(path: Path) -> list[_RawFile]:
    """The people in a file: one, unless it is a zip of several people's files."""
    found = [_RawFile(path, path)]
    if found[0].read(4) == b"PK\3\4":
        with _zip_errors(path), zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not PurePosixPath(name).name.startswith(".")]
        found = [_RawFile(path, Path(f"{path}/{name}"), name) for name in sorted(names, key=natural_order)]
    raw = [file for file in found if looks_raw(file.read(_HEAD_BYTES))]
    if not raw:
        raise InputError(
            f"{path}: not a raw file in the layout of 23andMe, AncestryDNA, FamilyTreeDNA or MyHeritage"
        )
    return raw if len(raw) > 1 else [_RawFile(path, path, raw[0].member)]


def _leave_out(problem: object) -> None:
    log.warning(f"left out: {problem}")


def _on_main_build(paths: Sequence[Path]) -> list[_RawFile]:
    """The raw files on the build that most are on. Many state none, so positions decide as well."""
    builds: list[_Build] = []
    for path in paths:
        try:
            heads = [(file, file.read(_HEAD_BYTES)) for file in _raw_files(path)]
        except InputError as problem:
            _leave_out(problem)
            continue
        for file, head in heads:
            remarks = b" ".join(re.findall(rb"#[^\r\n]*", head))
            told = _BUILD.search(remarks)
            stated = told and (int(told[1]) if told[1] else _UCSC_BUILDS[told[2]])
            # The last match may have been cut short with the head.
            own = _Build(
                stated, dict(_PLACE.findall(b"\n" + head)[: -1 if len(head) == _HEAD_BYTES else None])
            )
            nearest = max(builds, key=lambda build: (build.agreement(own), len(build.files)), default=None)
            if nearest is None or nearest.agreement(own) < 0.5:
                builds.append(nearest := own)
            nearest.stated, nearest.places = nearest.stated or own.stated, own.places | nearest.places
            nearest.files.append(file)
    if not builds:
        return []
    main = max(builds, key=lambda build: (len(build.files), build.stated == 37, build.stated or 0))
    others = f"the other files{f' (build {main.stated})' if main.stated else ''}"
    for build in (build for build in builds if build is not main):
        which = f"build {build.stated}" if build.stated and build.stated != main.stated else "another build"
        for file in build.files:
            _leave_out(f"{file}: it is on {which}, unlike {others}")
    return main.files


def _with_ids(files: Sequence[_RawFile]) -> dict[str, _RawFile]:
    """Each file by its name without the endings. Its folders are added if others share that name."""

    def stem(path: Path) -> str:
        name = "_".join(path.parts).encode(errors="replace").decode()
        return "_".join(re.sub(FILE_ENDING, "", name).split())

    places = Counter(name for name, _ in {(stem(Path(file.label.name)), file.label.parent) for file in files})
    root = commonpath([file.label.absolute().parent for file in files])
    by_id: dict[str, _RawFile] = {}
    for file in files:
        name = stem(Path(file.label.name))
        name = stem(file.label.absolute().relative_to(root)) if places[name] > 1 else name
        if by_id.setdefault(name, file) is not file:
            _leave_out(f"{file}: it has the same name as {by_id[name]}, so it is taken for a copy")
    return by_id


def _texts(files: Sequence[_RawFile]) -> Iterator[bytes | InputError]:
    step = min(compute.thread_count(), 8)
    for start in range(0, len(files), step):
        yield from compute.thread_map(_RawFile.text, files[start : start + step])


def read_consumer_files(paths: Sequence[Path]) -> Cohort:
    """Each person's id is the file's name. Variants are in genome order, and A1 is the rarer allele."""
    files = _on_main_build(paths)
    by_id = _with_ids(files) if files else {}
    with scratch_folder() as scratch:
        merger = formats.ConsumerMerger(scratch / "people")
        reach: dict[str, int] = {}
        spelled_out = 0
        texts = compute.progress(_texts(list(by_id.values())), "reading raw files", len(by_id))
        for (name, file), text in zip(by_id.items(), texts, strict=True):
            try:
                if isinstance(text, InputError):
                    raise text
                reach[name], indels = merger.add(str(file), text)
                spelled_out += indels
            except InputError as problem:
                _leave_out(problem)
        if not reach:
            raise InputError(f"{commonpath([path.absolute() for path in paths])}: no raw file could be read")

        if spelled_out:
            log.info(f"{spelled_out:,} calls spell out the bases of an indel, as in CCA, and are missing")

        # A file that was cut between two lines shows it only by lacking the last chromosomes.
        most_are_whole = 2 * list(reach.values()).count(_LAST_AUTOSOME) >= len(reach)
        keep = {name: last == _LAST_AUTOSOME or not most_are_whole for name, last in reach.items()}
        for name in (name for name in keep if not keep[name]):
            _leave_out(f"{by_id[name]}: it stops at chromosome {reach[name]}, so it is cut off or partial")
        ids = [name for name in keep if keep[name]]
        bed, bim = start_bed(scratch / "bed"), scratch / "bim"
        if third := merger.finish(list(keep.values()), bed, bim):
            log.warning(f"{third:,} variants have more than two alleles; calls with the rarest are missing")
        variants = plink.read_own_bim(bim)
        genotypes = Genotypes.open_bed(bed, len(ids), variants.height)

        order = np.argsort(GenomeMap(variants).coordinate(), kind="stable")
        with open(scratch / "sorted", "wb") as sorted_bed:
            genotypes.take(order).write_bed(sorted_bed)
        genotypes = Genotypes.open_bed(scratch / "sorted", *genotypes.shape)
    log.info(f"raw files read: {len(ids):,}, with {variants.height:,} variants in all")
    return Cohort(genotypes, variants[order], plink.tidy_samples(pl.DataFrame({"IID": ids})))
