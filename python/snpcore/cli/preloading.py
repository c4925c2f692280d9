"""Loads slow libraries on a thread of their own, while the first steps of a command keep Rust busy."""

import builtins
import importlib
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

# The seconds for which the loading thread may keep the interpreter's lock from the working one.
_SWITCH_INTERVAL = 0.0005


def preload(modules: Sequence[str]) -> threading.Thread:
    """Starts to import `modules`. Until that ends, threads take turns to import from their packages.

    Those packages import in circles, and two threads inside one circle would see it half made.
    """
    packages, turn = {name.partition(".")[0] for name in modules}, threading.RLock()
    plain, interval = (builtins.__import__, importlib.import_module), sys.getswitchinterval()

    def in_turn(importer: Callable[..., Any]) -> Any:
        def waiting(name: str, *arguments: Any, **keywords: Any) -> Any:
            with turn if name.partition(".")[0] in packages else nullcontext():
                return importer(name, *arguments, **keywords)

        return waiting

    def load() -> None:
        with suppress(Exception):  # the step that needs the library will say what is wrong
            for name in modules:
                importlib.import_module(name)
        builtins.__import__, importlib.import_module = plain
        sys.setswitchinterval(interval)

    builtins.__import__, importlib.import_module = in_turn(plain[0]), in_turn(plain[1])
    sys.setswitchinterval(_SWITCH_INTERVAL)
    thread = threading.Thread(target=load, name="snpcore-preloading", daemon=True)
    thread.start()
    return thread
