"""The ``snpcore`` command.

Each command is a module here with ``EXAMPLES``, ``add_arguments(parser)`` and ``main(**options)``, which
receives the options that the user gave. Defaults therefore live in the Python functions alone.
"""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

import snpcore
from snpcore.base.errors import InputError
from snpcore.cli import process

COMMANDS = {
    "demo": "run a simulated study end to end",
    "run": "find the loci behind a trait, evaluate them and fit a model",
    "locus": "plot one region of a study, condition on variants, and write its LD",
    "predict": "score new people with a saved model or a published score",
    "export": "write what may be shared of a study: summary statistics, a score and the report",
    "convert": "write any genotype input as PLINK .bed",
    "qc": "filter samples and variants",
    "ld": "list the pairs of variants in linkage disequilibrium",
    "prune": "drop duplicate variants and LD proxies",
    "simulate": "make a cohort with LD and planted loci",
    "annotate": "find the genes and known biology at loci",
    "enrich": "test gene sets for over-representation",
    "resources": "download and cache reference files",
    "fuse": "predict from SNPs, clinical data and retinal images together",
    "prioritize": "rank candidate genes in a network",
    "smr": "test whether expression mediates a GWAS signal (SMR and HEIDI)",
}

# What a command comes to need after its first steps. A library stands after those that it imports, so that a
# step waits for no more than it uses.
_SCIPY = ("scipy.sparse", "scipy.special")
_SVM = (*_SCIPY, "scipy.optimize", "scipy.stats", "sklearn.svm")
_PRELOADED = {"demo": _SVM, "run": _SVM, "prioritize": _SVM, "enrich": _SCIPY, "smr": _SCIPY}


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    """The whole parser, with the options of the chosen command alone, so that only its module loads."""
    parser = argparse.ArgumentParser(
        prog="snpcore",
        description="Multi-locus GWAS: the loci behind a trait, how well they predict, and their biology.",
        epilog="Start with `snpcore demo`. `snpcore COMMAND --help` has examples.",
        suggest_on_error=True,
    )
    if chosen not in COMMANDS:
        parser.add_argument("--version", action="version", version=f"snpcore {snpcore.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        summary = COMMANDS[name]
        command = commands.add_parser(
            name,
            help=summary,
            description=summary[0].upper() + summary[1:] + ".",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            argument_default=argparse.SUPPRESS,
            suggest_on_error=True,
        )
        if name == chosen:
            module = import_module(f"snpcore.cli.{name}")
            module.add_arguments(command)
            command.epilog = "examples:\n" + module.EXAMPLES
            command.add_argument("--threads", type=int, metavar="N", help="threads (default: all cores)")
            command.add_argument("--quiet", action="store_true", help="print results and errors only")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    options = vars(_parser(words[0] if words else None).parse_args(words))
    import logging  # not before, since it takes a fifth of the time of --help

    name = options.pop("command")
    log = logging.getLogger("snpcore")
    log.setLevel(logging.WARNING if options.pop("quiet", False) else logging.INFO)
    log.handlers = [logging.StreamHandler()]
    try:
        if (threads := process.share_threads(options.get("threads"))) is not None:
            options["threads"] = threads
        if argv is None and name in _PRELOADED:
            from snpcore.cli.preloading import preload

            getattr(snpcore, name)  # its own imports come first, as nothing can start without them
            preload(_PRELOADED[name])
        import_module(f"snpcore.cli.{name}").main(**options)
    except InputError as error:
        return _fail(str(error))
    except BrokenPipeError:  # as under `| head`
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _fail("out of memory")
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return 0


def console() -> int:
    """`main` in a process of its own, where sweeping the libraries' objects for garbage is time lost."""
    gc.set_threshold(200_000)
    process.print_any_text()
    try:
        return main()
    finally:
        gc.freeze()


def _fail(message: str, status: int = 1) -> int:
    print(f"snpcore: error: {message}", file=sys.stderr)
    return status
