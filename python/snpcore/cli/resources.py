"""`snpcore resources`: download and cache the open human references."""

import argparse
from typing import Any

from snpcore.biology.downloads import RESOURCES, cache_folder, resources

EXAMPLES = """\
  snpcore resources                      # what there is, and what is cached
  snpcore resources genes go reactome    # then: snpcore run ... --genes genes --sets go reactome"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", default=[], metavar="NAME", help=f"any of {', '.join(RESOURCES)}; or all"
    )
    parser.add_argument(
        "--cache", metavar="DIR", help="where to keep them (default: $SNPCORE_CACHE, or the system's cache)"
    )
    parser.add_argument(
        "--mirror", metavar="URL", help="a folder that holds the providers' files (default: $SNPCORE_MIRROR)"
    )
    parser.add_argument("--refresh", action="store_true", help="download again")


def main(names: list[str], **options: Any) -> None:
    found = resources(*names, **options)
    if names:
        for name, files in found.items():
            print(name, *files, sep="\t")
        return
    for name, resource in RESOURCES.items():
        print(f"{name:<14}{'cached' if name in found else '-':<8}{resource.use:<11}{resource.about}")
    print(f"cache: {cache_folder(options.get('cache'))}")
