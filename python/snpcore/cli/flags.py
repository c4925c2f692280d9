"""The flags of a command, made from the groups of `snpcore.options`."""

from argparse import ArgumentParser
from collections.abc import Collection
from typing import Any

from snpcore.options import Options


def add(parser: ArgumentParser, *groups: type[Options], required: Collection[str] = ()) -> None:
    """A flag for each option of the `groups`, under the group's title. Its value goes by the keyword."""
    for group in groups:
        section = parser if group.TITLE == Options.TITLE else parser.add_argument_group(group.TITLE)
        for name, default, about in group.declared():
            if about.flag == "":
                continue
            flag, details = name.replace("_", "-"), dict[str, Any]()
            if about.kind is bool:
                flag, details["action"] = (f"no-{flag}", "store_false") if default else (flag, "store_true")
            else:
                shown = None if about.choices else about.metavar
                details = {"type": about.kind, "metavar": shown, "choices": about.choices}
            if about.many:
                details |= {"nargs": "+", "action": "extend"}
            meaning = about.described(default).replace("%", "%%")
            section.add_argument(
                about.flag or f"--{flag}", dest=name, help=meaning, required=name in required, **details
            )
