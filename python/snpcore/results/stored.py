"""The JSON files that snpcore stores, and their versions."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snpcore.base.errors import InputError
from snpcore.io.output import PathLike


def results_folder(path: PathLike) -> Path:
    """The folder that a user means by `path`, which may also name a file in it."""
    place = Path(path).expanduser()
    return place.parent if place.is_file() else place


def read_json(path: Path) -> dict[str, Any]:
    """A file that snpcore stored."""
    try:
        stored = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise InputError(
            f"{path.parent}: there is no {path.name} here; give the --out folder of a run"
        ) from None
    except (ValueError, RecursionError) as cause:
        raise InputError(f"{path}: this file is damaged ({cause})") from None
    if not isinstance(stored, dict):
        raise InputError(f"{path}: snpcore did not write this file")
    return stored


def write_json(content: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Format:
    """A kind of stored content. A new version is one more migration.

    Attributes:
        migrations: the first turns the content of version 1 into that of version 2, and so on.
    """

    name: str
    migrations: tuple[Callable[[Any], Any], ...] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    @property
    def header(self) -> dict[str, Any]:
        """What a file in this format starts with."""
        return {"format": self.name, "format_version": self.version}

    def read(self, path: Path) -> dict[str, Any]:
        """The content of a file of this or any earlier version, brought up to date, without its header."""
        content = read_json(path)
        return self.upgraded(content, self.take_header(content, path), path)

    def take_header(self, content: dict[str, Any], path: Path) -> int:
        """Removes the header from `content`, and gives its version if this release can read it."""
        name, version = content.pop("format", None), content.pop("format_version", None)
        if name != self.name or not isinstance(version, int) or version < 1:
            raise InputError(f"{path}: its format is {name!r}, and {self.name!r} is needed")
        if version > self.version:
            raise InputError(f"{path}: a newer snpcore wrote this (format {version}); upgrade snpcore")
        return version

    def upgraded(self, content: Any, version: int, path: Path) -> Any:
        try:
            for migrate in self.migrations[version - 1 :]:
                content = migrate(content)
        except (LookupError, TypeError, AttributeError) as cause:
            raise InputError(f"{path}: this file is damaged ({cause!r})") from None
        return content
