"""Options, each declared once: a field of a small frozen dataclass.

A group's fields become the keywords of a public function (`keywords`), the lines of its docstring, and the
flags of its command (`snpcore.cli.flags`). Nothing in this package imports NumPy or polars, so that
`--help` is quick.
"""

import inspect
from annotationlib import Format
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import wraps
from numbers import Real
from typing import Any, ClassVar

from snpcore.base.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Option:
    """What the command and the docs need to know of an option.

    Attributes:
        meaning: one line for `--help` and the docstring. A default other than None is added to it.
        metavar: what stands for the value in `--help`.
        kind: turns a word of the command line into the value. `bool` is a switch away from the default.
        many: the flag takes several words, and may be repeated.
        within: the least and the greatest value.
        flag: the flag, if it is not the keyword with hyphens. An empty one is for Python alone.
    """

    meaning: str
    metavar: str = "F"
    kind: Callable[[str], Any] = str
    many: bool = False
    within: tuple[float, float] | None = None
    choices: Sequence[str] | None = None
    flag: str | None = None

    def described(self, default: Any) -> str:
        shown = " ".join(map(str, default)) if isinstance(default, tuple) else default
        return self.meaning if default is None or self.kind is bool else f"{self.meaning} (default: {shown})"

    def called(self, keyword: str) -> str:
        """Its flag, or its keyword if it has none."""
        return keyword if self.flag == "" else self.flag or "--" + keyword.replace("_", "-")


def option(default: Any, meaning: str, metavar: str = "F", **details: Any) -> Any:
    """A field of an `Options` group. `details` are those of `Option`."""
    return field(default=default, metadata={Option: Option(meaning=meaning, metavar=metavar, **details)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options. `TITLE` heads it in `--help`. Ranges and choices are checked when it is made."""

    TITLE: ClassVar[str] = "options"

    @classmethod
    def declared(cls) -> list[tuple[str, Any, Option]]:
        """The keyword, default and description of each option."""
        return [(item.name, item.default, item.metadata[Option]) for item in fields(cls)]

    def changed(self, *keywords: str) -> list[str]:
        """The flags of those options, of `keywords` or of all, that are not at their default."""
        return [
            about.called(name)
            for name, default, about in self.declared()
            if (not keywords or name in keywords)
            and (value := getattr(self, name)) is not default
            and (default is None or value != default)
        ]

    def __post_init__(self) -> None:
        for name, default, about in self.declared():
            if (value := getattr(self, name)) is None and default is None:
                continue
            if about.within is not None:
                low, high = about.within
                if not isinstance(value, Real) or not low <= float(value) <= high:
                    raise InputError(f"{about.called(name)} must be from {low:,} to {high:,}, not {value}")
            if about.choices is not None and value not in about.choices:
                raise InputError(f"{about.called(name)} must be {' or '.join(about.choices)}, not {value!r}")


def keywords[R](function: Callable[..., R]) -> Callable[..., R]:
    """Lets callers give, as keywords, the fields of each parameter that is annotated with an `Options` group.

    The function receives the groups, which code inside snpcore may also pass whole.
    """
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    groups = {
        name: kind
        for name, parameter in signature.parameters.items()
        if isinstance(kind := parameter.annotation, type) and issubclass(kind, Options)
    }
    declared = [entry for group in groups.values() for entry in group.declared()]

    @wraps(function)
    def public(*arguments: Any, **given: Any) -> R:
        for name, group in groups.items():
            if not isinstance(given.get(name), group):
                own = {key: given.pop(key) for key, _, _ in group.declared() if key in given}
                given[name] = group(**own)
        return function(*arguments, **given)

    plain = [parameter for name, parameter in signature.parameters.items() if name not in groups]
    spread = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default, _ in declared
        if name not in signature.parameters  # such an option may also be given by its place
    ]
    public.__signature__ = signature.replace(parameters=plain + spread)  # type: ignore[attr-defined]
    lines = [f"    {name}: {about.described(default)}" for name, default, about in declared]
    public.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
    return public
