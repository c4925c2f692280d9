"""Loads slow libraries on a thread of their own, while the first steps of a command keep Rust busy."""

import builtins
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

# In the order in which they depend on each other, so that a step which needs one waits for no later one.
SCIPY = ("scipy.sparse", "scipy.linalg", "scipy.special", "scipy.optimize", "scipy.stats")
SVM = (*SCIPY, "sklearn.svm")
# The seconds for which the loading thread may keep the interpreter's lock from the working one.
_SWITCH_INTERVAL = 0.0005


def preload(modules: Sequence[str]) -> threading.Thread:
    """Starts to import `modules`. Until that ends, threads take turns to import from their packages.

    Those packages import in circles, and two threads inside one circle would see it half made.
    """
    packages, turn = {name.partition(".")[0] for name in modules}, threading.RLock()
    plain_import, interval = builtins.__import__, sys.getswitchinterval()

    def import_in_turn(name: str, *arguments: Any, **keywords: Any) -> Any:
        if name.partition(".")[0] not in packages:
            return plain_import(name, *arguments, **keywords)
        with turn:
            return plain_import(name, *arguments, **keywords)

    def load() -> None:
        with suppress(Exception):  # the step that needs the library will say what is wrong
            for name in modules:
                import_in_turn(name)
        builtins.__import__ = plain_import
        sys.setswitchinterval(interval)

    builtins.__import__ = import_in_turn  # type: ignore[assignment]
    sys.setswitchinterval(_SWITCH_INTERVAL)
    thread = threading.Thread(target=load, name="snpcore-preloading", daemon=True)
    thread.start()
    return thread
