"""`snpcore resources`: download and cache the open human references."""

import argparse
from typing import Any

from snpcore.cli import flags
from snpcore.options.biology import Downloads

EXAMPLES = """\
  snpcore resources                      # what there is, and what is cached
  snpcore resources genes go reactome    # then: snpcore run ... --genes genes --sets go reactome"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        default=[],
        metavar="NAME",
        help="names from the list that it prints without any; or all",
    )
    flags.add(parser, Downloads)


def main(names: list[str], **options: Any) -> None:
    from snpcore.biology.downloads import RESOURCES, cache_folder, resources

    found = resources(*names, **options)
    if names:
        for name, files in found.items():
            print(name, *files, sep="\t")
        return
    for name, resource in RESOURCES.items():
        print(f"{name:<14}{'cached' if name in found else '-':<8}{resource.use:<11}{resource.about}")
    print(f"cache: {cache_folder(options.get('cache'))}")
