"""The tutorial's commands, as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"


def test_the_tutorial_runs_as_written(data, tmp_path):
    for name in ("bed", "bim", "fam", "traits.tsv"):
        shutil.copy(data / f"cohorts/mouse.{name}", tmp_path)
    blocks = re.findall(r"```(sh|python)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    command = 'snpcore() { "$PYTHON" -m snpcore "$@"; }\n'
    for language, code in blocks:
        words = ["sh", "-ec", command + code] if language == "sh" else [sys.executable, "-c", code]
        subprocess.run(words, cwd=tmp_path, env=os.environ | {"PYTHON": sys.executable}, check=True)
    loci, again = (
        pl.read_csv(tmp_path / name, separator="\t", null_values="NA")
        for name in ("cd8/loci.tsv", "scores.tsv.replication.tsv")
    )
    assert loci["chrom"][0] == 17 and again["same_direction"].mean() > 0.5
    assert (tmp_path / "shared/sumstats.tsv.gz").is_file() and (tmp_path / "manhattan.svg").is_file()
