"""A command in a process of its own: its console, its limits, and what it loads."""

import os
import subprocess
import sys

import pytest
from snpcore.base.compute import group_limits
from snpcore.cli import COMMANDS


def python(*arguments, before="", **environment):
    words = ["sh", "-c", f'{before} exec "$@"', "-", sys.executable, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, env=os.environ | environment, timeout=300)


@pytest.mark.parametrize(
    "encoding, shown",
    [("ascii", b"r2 >= 1 x Zo\\xeb \\u8eab"), ("cp1252", b"r\xb2 >= 1 \xd7 Zo\xeb \\u8eab")],
)
def test_any_console_shows_any_text(encoding, shown):
    script = f"import snpcore.cli as cli; cli.main = lambda: print({'r² ≥ 1 × Zoë 身'!a}); cli.console()"
    assert python("-c", script, PYTHONIOENCODING=encoding).stdout.strip() == shown


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
@pytest.mark.parametrize("kilobytes", [300_000, 760_000])
def test_a_limit_on_address_space_is_a_budget(prefix, tmp_path, kilobytes):
    command = ["-m", "snpcore", "run", prefix, "--quiet", "--out", tmp_path / "out"]
    ended = python(*command, before=f"ulimit -v {kilobytes};")
    [line] = ended.stderr.decode().splitlines()
    assert ended.returncode == 1 and "G of memory" in line and not list(tmp_path.iterdir())


def test_the_limits_of_a_clusters_job_are_found(tmp_path):
    limits = {
        "a/memory.max": 7,
        "a/b/memory.max": "max",
        "memory/c/memory.limit_in_bytes": 5,
        "d/memory.max": 1,
    }
    for name, limit in limits.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    assert list(group_limits("0::/a/b\n3:cpu:/d\n4:memory:/c\n", tmp_path)) == [7, 5]


def test_help_loads_no_library():
    script = f"""
import contextlib, sys, snpcore.cli
for name in {list(COMMANDS)}:
    with contextlib.suppress(SystemExit):
        snpcore.cli.main([name, "--help"])
sys.exit(str({{"numpy", "polars"}} & set(sys.modules)))"""
    assert python("-c", script).stderr.strip() == b"set()"


def test_a_library_is_whole_while_it_is_being_preloaded(tmp_path):
    (package := tmp_path / "circle").mkdir()
    (package / "__init__.py").touch()
    (package / "a.py").write_text("import time\nX = 1\ntime.sleep(0.5)\nY = 2\nfrom circle.b import Z")
    (package / "b.py").write_text("from circle.a import X\nZ = X + 2")
    script = f"""
import builtins, sys, time
from snpcore.cli.preloading import preload
sys.path.append({str(tmp_path)!r})
plain, thread = builtins.__import__, preload(["circle.a"])
time.sleep(0.2)
import circle.b
thread.join()
print(sys.modules["circle.a"].Z, builtins.__import__ is plain)"""
    assert python("-c", script).stdout.split() == [b"3", b"True"]


def test_blas_that_loads_late_is_serial_too():
    script = """
import numpy, threadpoolctl
from snpcore.base.compute import serial_blas
def counts(): return {library["num_threads"] for library in threadpoolctl.threadpool_info()}
before = counts()
with serial_blas():
    import scipy.linalg
    print(counts() == {1})
print(counts() == before)"""
    assert python("-c", script).stdout.split() == [b"True", b"True"]
