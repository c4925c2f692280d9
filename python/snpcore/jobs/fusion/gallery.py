"""Which image files are whose: by their names, or by a table."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from snpcore.base.errors import InputError
from snpcore.io.people import People, read_people
from snpcore.io.tables import Source, Table, name_key, shown
from snpcore.jobs.fusion.words import Described, describe_each, unreadable

log = logging.getLogger("snpcore")

ENDINGS = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".webp", ".jp2"}
FILE_NAMES = (
    *("file", "file name", "file path", "path", "image", "images", "image file", "image path", "image name"),
    *("photo", "photograph", "fundus"),
)
EYE_NAMES = tuple(f"{side} {word}" for side in ("left", "right") for word in ("", "eye", "image", "fundus"))
_EYE = re.compile(r"(?i)[-_. ](left|right|l|r|od|os|le|re)([-_ ]?eye)?([-_ ]?\d{1,2})?(\.[a-z]{3,4})?$")


def without_eye(name: str) -> str:
    """A name without an ending such as `_left`, `-R`, `_OD` or `_right_2`."""
    return _EYE.sub("", name) or name


@dataclass(frozen=True, eq=False)
class Gallery:
    """`people` has a row for each of `paths`, which says whose image it is."""

    people: People
    paths: list[Path]

    def files_of(self, samples: pl.DataFrame) -> list[list[Path]]:
        """The images of each of `samples` (`FID IID`), in the order of their names."""
        own, other = self.people.keys(samples)
        files: dict[str, set[Path]] = {key: set() for key in own}
        strays = []
        for key, path in zip(other, self.paths, strict=True):
            files[key].add(path) if key in files else strays.append(path.name)
        name = self.people.table.name
        if len(strays) == len(self.paths):
            raise InputError(
                f"{name}: no image ({shown(strays, 3)}) belongs to a sample ({shown(samples['IID'], 3)}); "
                "name them as IID.jpg or IID_left.jpg, or list them in a table (--image-table)"
            )
        if strays:
            log.info(
                f"{name}: {len(strays):,} of {len(self.paths):,} images match no sample ({shown(strays, 3)})"
            )
        return [sorted(files[key]) for key in own]


def find_images(images: Any, table: Source = None, samples: pl.DataFrame | None = None) -> Gallery:
    """`images` is a folder, an image, a table, or a dict of IID to files. A `table` lists a folder's."""
    if isinstance(images, Mapping) and not any(
        name_key(str(key)) in map(name_key, FILE_NAMES) for key in images
    ):
        several = {key: [v] if isinstance(v, str | os.PathLike) else v for key, v in images.items()}
        pairs = [(str(key), os.fspath(path)) for key, paths in several.items() for path in paths]
        images = pl.DataFrame(pairs, {"IID": pl.String, "file": pl.String}, orient="row")
    place = Path(images).expanduser() if isinstance(images, str | os.PathLike) else None
    if table is not None:
        if images is not None and not (place and place.is_dir()):
            raise InputError("with --image-table, --images is the folder that holds the files")
        return _listed(table, place, samples)
    if place and (place.is_dir() or place.suffix.lower() in ENDINGS):
        return _named(place, samples)
    return _listed(images, None, samples)


def _named(place: Path, samples: pl.DataFrame | None) -> Gallery:
    paths = [] if place.is_dir() else [place]
    for folder, subfolders, names in os.walk(place):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        paths += [Path(folder, n) for n in names if n[0] != "." and Path(n).suffix.lower() in ENDINGS]
    if not paths:
        raise InputError(f"{place}: no images here; they end in {', '.join(sorted(ENDINGS))}")
    paths.sort()
    ids = set() if samples is None else set(samples["IID"])
    stems = [path.name if path.name in ids else path.stem for path in paths]
    # One way of naming holds for the whole folder, so that 13/1.jpg is never taken for person 1's.
    namings = [
        [stem if stem in ids else without_eye(stem) for stem in stems],
        [path.parent.name if path.parent != place else without_eye(path.stem) for path in paths],
        [stem if stem in ids else re.sub(r"(?<=.)[-_ ]\d$", "", stem) for stem in stems],
    ]

    def explained(owners: list[str]) -> int:
        return len(set(owners) & ids if ids else set(owners))

    owners = max(namings if ids else namings[:2], key=explained)
    text = [owner.encode(errors="replace").decode() for owner in owners]
    table = Table(str(place), pl.DataFrame({"IID": text}), pl.int_range(len(paths), eager=True))
    return Gallery(People(table, "IID", None), paths)


def _listed(source: Source, folder: Path | None, samples: pl.DataFrame | None) -> Gallery:
    """A table's files, which lie in `folder` or else beside the table."""
    people = read_people(source, samples, [*FILE_NAMES, *EYE_NAMES], name="images")
    table = people.table
    if folder is None:
        folder = Path(source).expanduser().parent if isinstance(source, str | os.PathLike) else Path()
    ending = "(?i)(" + "|".join(map(re.escape, ENDINGS)) + ")$"
    columns = [name for name in people.value_columns if table.frame[name].str.contains(ending).any()]
    if not columns:
        raise InputError(f"{table.name}: no column lists image files, such as 13_left.jpg, beside the ids")
    files = pl.concat([table.text(name) for name in columns])
    rows = pl.concat([table.frame] * len(columns)), pl.concat([table.lines] * len(columns))
    listed = Table(table.name, *rows).filter(files.is_not_null())
    paths = [folder / os.path.expanduser(name.replace("\\", "/")) for name in files.drop_nulls()]
    return Gallery(People(listed, people.id_column, people.family_column), paths)


def describe_files(
    files: Sequence[Sequence[Path]], detectors: Sequence[str], skip_unreadable: bool
) -> tuple[list[Described | None], list[list[int]]]:
    """Each person's descriptors, or None without a usable image; and the sets of people who share a picture.

    Every file is read once. One that cannot be used is an error, or with `skip_unreadable` a warning.
    """
    paths = sorted({path for own in files for path in own})
    found = dict(zip(paths, describe_each(paths, detectors), strict=True))
    errors = [item for item in found.values() if isinstance(item, InputError)]
    if errors and (not skip_unreadable or len(errors) == len(paths)):
        advice = "" if skip_unreadable else "; mend or remove such images, or give --skip-unreadable"
        raise unreadable(errors, advice)
    for error in errors:
        log.warning(f"skipped {error}")
    people: list[Described | None] = []
    owners: dict[int, list[int]] = {}
    for person, own in enumerate(files):
        parts = [part for path in own if not isinstance(part := found[path], InputError)]
        people.append(Described(np.vstack(parts) if parts[1:] else parts[0]) if parts else None)
        for picture in {hash(part.tobytes()) for part in parts}:
            owners.setdefault(picture, []).append(person)
    return people, [shared for shared in owners.values() if len(shared) > 1]
