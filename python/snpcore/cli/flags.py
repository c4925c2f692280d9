"""The flags of a command, made from the groups of `snpcore.options`."""

from argparse import ArgumentParser
from collections.abc import Collection
from typing import Any

import snpcore
from snpcore.options import Options
from snpcore.options.reading import Reading, Selections


def add(
    parser: ArgumentParser,
    *groups: type[Options],
    required: Collection[str] = (),
    without: Collection[str] = (),
) -> None:
    """A flag for each option of the `groups`, under the group's title. Its value goes by the keyword."""
    for group in groups:
        section = parser if group.TITLE == Options.TITLE else parser.add_argument_group(group.TITLE)
        for name, default, about in group.declared():
            if about.flag == "" or name in without:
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


def add_genotypes(parser: ArgumentParser, flag: str | None = None, *, optional: bool = False) -> None:
    """G... as `genotypes`, and the selections. With `flag`, such as "--genotypes", G is an option."""
    meaning = (
        "VCF, BCF, PLINK .bed, .ped or .pgen, by name or prefix; several, or a glob, for one file a "
        "chromosome; or a folder of consumer raw files"
    )
    if flag:
        parser.add_argument(flag, dest="genotypes", nargs="+", metavar="G", help=meaning)
    else:
        parser.add_argument("genotypes", nargs="*" if optional else "+", metavar="G", help=meaning)
    add(parser, Selections)


def read_cohort(given: dict[str, Any]) -> Any:
    """Takes G and the options of `read` out of those that a command was `given`, and reads the cohort."""
    reading = {name: given.pop(name) for name, _, _ in Reading.declared() if name in given}
    return snpcore.read(given.pop("genotypes"), **reading, threads=given.get("threads"))
