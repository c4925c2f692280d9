import errno
import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import snpcore
from snpcore import InputError
from snpcore.io import output
from snpcore.io.tables import read_table

from tests.io.oracles import beside, study, vcf_of

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, links or limits")


def publish(place, files, **options):
    with output.folder(place, **options) as new:
        for name, text in files.items():
            (new / name).parent.mkdir(exist_ok=True)
            (new / name).write_text(text)


def contents(place):
    paths = (path for path in place.rglob("*") if path.is_file() and path.name != output.LEDGER)
    return {path.relative_to(place).as_posix(): path.read_text("latin-1") for path in paths}


def test_reruns_replace_and_later_commands_add(tmp_path, save):
    place = tmp_path / "new" / "results"
    publish(place, {"loci.tsv": "1", "plots/a.svg": "1"})
    save("new/results/notes.txt", "mine")
    save("new/results/.snpcore-resume/step", "kept")
    publish(place, {"annotation.tsv": "1"}, inputs=[place, place / "loci.tsv", None])
    publish(place, {"loci.tsv": "2", "plots/a.svg": "2"})
    others = {"notes.txt": "mine", ".snpcore-resume/step": "kept", "plots/a.svg": "2"}
    assert contents(place) == {"loci.tsv": "2", "annotation.tsv": "1", **others}
    shutil.copytree(place, copy := tmp_path / "copy")
    publish(copy, {"loci.tsv": "3"}, stale=["*"])
    assert contents(copy) == {"loci.tsv": "3", **others}


def test_only_our_own_unedited_files_are_replaced(tmp_path, save):
    publish(tmp_path, {"a": "1", "b": "1", "c": "1"})
    save("b", "2")
    save("theirs", "2")
    before = contents(tmp_path)
    for name, inputs, cause in [
        ("theirs", [], "did not write"),
        ("b", [], "edited"),
        ("c", [tmp_path / "c"], "input"),
    ]:
        with pytest.raises(InputError, match=cause):
            output.check_folder(tmp_path, [name], inputs=inputs)
        with pytest.raises(InputError, match=cause):
            publish(tmp_path, {"a": "3", name: "3"}, inputs=inputs)
    assert contents(tmp_path) == before


@posix
def test_convert_never_replaces_its_input(bed, tmp_path):
    ours = snpcore.convert(bed, tmp_path / "ours")
    (tmp_path / "link").symlink_to(tmp_path)
    for source, out in ((bed, bed), (ours[0], tmp_path / "link" / "ours"), (snpcore.read(ours[0]), ours[0])):
        with pytest.raises(InputError, match="this is an input"):
            snpcore.convert(source, out, chr=1)
    with pytest.raises(InputError, match="did not write"):
        snpcore.convert(ours[0], bed)
    assert beside(bed, ".bed").read_bytes() == ours[0].read_bytes()


def test_a_bad_place_fails_at_once(tmp_path, save):
    with pytest.raises(InputError, match="this is a file"):
        output.check_folder(save("file", "x") / "results")
    with pytest.raises(InputError, match="this is a folder"):
        output.check_files([tmp_path])
    with pytest.raises(InputError, match="start of file names"):
        output.with_suffixes(f"{tmp_path}/out/", ".bed")


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), output.files([tmp_path / "new" / "a"]) as (path,):
        path.write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failing", range(4))
def test_a_failed_move_is_undone(tmp_path, monkeypatch, failing):
    publish(tmp_path, {"a": "1", "b": "1"})
    rename, count = Path.rename, iter(range(99))

    def faulty(path, target):
        if next(count) == failing:
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", faulty)
    with pytest.raises(OSError, match="No space left on device"):
        publish(tmp_path, {"a": "2", "b": "2"})
    assert contents(tmp_path) == {"a": "1", "b": "1"}


KILLED = """
import itertools, os, pathlib, signal, sys
from snpcore.io import output
place, step, how = sys.argv[1:]
steps = itertools.count()
def maybe_die(event=None, arguments=None):
    if event in (None, "os.rename", "os.link") and next(steps) == int(step):
        os.kill(os.getpid(), getattr(signal, how))
sys.addaudithook(maybe_die)
with output.folder(place) as new:
    (new / "a").write_text("2")
    maybe_die()
    (new / "b").write_text("2")
"""


@posix
@pytest.mark.parametrize("how", ["SIGKILL", "SIGTERM"])
@pytest.mark.parametrize("step", range(5))
def test_a_kill_at_any_step_leaves_one_whole_set(tmp_path, step, how):
    old, new = {"a": "1", "b": "1"}, {"a": "2", "b": "2"}
    publish(tmp_path, old)
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(step), how]).returncode < 0
    visible = {name: text for name, text in contents(tmp_path).items() if not name.startswith(".")}
    if how == "SIGTERM" or step == 0:
        assert visible in (old, new)
    assert len(set(visible.values())) <= 1
    output.check_folder(tmp_path)  # as the next run does
    assert contents(tmp_path) in (old, new)


@posix
@pytest.mark.parametrize("options", [[], ["--chr", "1-22"]], ids=["straight", "through a temporary file"])
def test_a_full_disk_leaves_earlier_results_whole(bed, save, tmp_path, options):
    import resource

    snpcore.convert(bed, tmp_path / "out" / "c")
    before = contents(tmp_path / "out")
    source = save("big.vcf", vcf_of(study(400, 300)))
    done = subprocess.run(
        [sys.executable, "-B", "-m", "snpcore", "convert", source, "--out", tmp_path / "out" / "c", *options],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert contents(tmp_path / "out") == before


@posix
def test_outputs_have_ordinary_permissions(tmp_path):
    publish(tmp_path / "results", {"a": "1"})
    (tmp_path / "plain").mkdir()
    assert os.stat(tmp_path / "results").st_mode == os.stat(tmp_path / "plain").st_mode


@pytest.mark.parametrize("name", ["t.tsv", "t.tsv.gz"])
def test_formulas_stay_text_and_come_back(tmp_path, name):
    formulas = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "'=quoted", '=HYPERLINK("x","a\tb")']
    ordinary = ["-", "+", "--", "-9", "-1.5e-3", "-/A", "rs1@1:5:A:G", "02003", "it's", "'a"]
    frame = pl.DataFrame({"IID": formulas + ordinary, "=x": -1})
    output.save_table(frame, tmp_path / name)
    text = (gzip.decompress if name.endswith(".gz") else bytes)((tmp_path / name).read_bytes()).decode()
    assert text.startswith("IID\t'=x\n")
    cells = [line.rsplit("\t", 1)[0].strip('"') for line in text.splitlines()[1:]]
    assert all(cell.startswith("'") for cell in cells[: len(formulas)]) and cells[len(formulas) :] == ordinary
    assert read_table(tmp_path / name).frame.equals(frame.cast(pl.String))
    output.write_table(frame[:1], tmp_path / "plink", header=False, plink=True)
    assert (tmp_path / "plink").read_text() == "=1+1\t-1\n"


def test_long_and_empty_tables(tmp_path):
    frame = pl.select(a=pl.int_range(1_300_000), b=pl.lit(None, pl.Float64))
    output.write_table(iter([frame[:0], frame]), tmp_path / "t.tsv.gz")
    assert pl.read_csv(tmp_path / "t.tsv.gz", separator="\t", schema=frame.schema).equals(frame)
    output.write_table(frame[:0], tmp_path / "t.tsv")
    assert (tmp_path / "t.tsv").read_text() == "a\tb\n"
