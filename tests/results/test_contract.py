"""Saving and opening results, and whose folder it is."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import snpcore
from polars.testing import assert_frame_equal
from snpcore.base.errors import InputError
from snpcore.biology.annotation import Annotation
from snpcore.biology.enrichment import Enrichment
from snpcore.charts import Page
from snpcore.io import output
from snpcore.jobs.fusion.model import FusionModel
from snpcore.jobs.fusion.study import FusionStudy
from snpcore.jobs.gwas.studies import Studies
from snpcore.jobs.prioritize.results import Ranking
from snpcore.jobs.smr.results import SmrResults
from snpcore.results import Format, Kind, Result, folder_names
from snpcore.simulation.references import simulate_biology

V1 = Path(__file__).parents[1] / "stored" / "v1"


@dataclass
class Tally(Result):
    KIND = Kind(command="tally", format=Format("snpcore-tally"), files=("rows.tsv",))

    rows: pl.DataFrame | None

    @property
    def files(self):
        return {"rows.tsv": self.rows}

    def page(self):
        return Page("Tally")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture
def old(tmp_path):
    return lambda name: Path(shutil.copytree(V1 / name, tmp_path / name))


@pytest.fixture(scope="module")
def stored():
    return snpcore.Study.load(V1 / "run-biology")


@pytest.mark.parametrize("rows", [3, 0])
def test_columns_come_back_with_their_types(tmp_path, rows):
    frame = pl.DataFrame(
        {
            "id": ["007", "NA", "#1"],
            "note": ["=1+1", None, "a\tb"],
            "small": pl.Series([1, None, 3], dtype=pl.UInt8),
            "single": pl.Series([0.1, float("inf"), None], dtype=pl.Float32),
            "tiny": [1e-300, 2.0, -3.0],
            "flag": [True, None, False],
            "fate": pl.Series(["kept", None, "kept"], dtype=pl.Enum(["kept", "lost"])),
            "nothing": pl.Series([None] * 3, dtype=pl.Int32),
        }
    ).head(rows)
    Tally(frame).save(tmp_path)
    assert_frame_equal(Tally.open(tmp_path).table("rows.tsv"), frame, check_exact=True)
    # As a spreadsheet might save it again, with a column of the user's.
    lines = (tmp_path / "rows.tsv").read_text().splitlines()
    (tmp_path / "rows.tsv").write_text(
        "".join(f"{line}\t{at or 'mine'}\r\n" for at, line in enumerate(lines))
    )
    assert_frame_equal(Tally.open(tmp_path).table("rows.tsv").drop("mine"), frame, check_exact=True)


def test_a_table_that_the_new_result_lacks_goes(tmp_path):
    Tally(pl.DataFrame({"a": [1]})).save(tmp_path)
    Tally(None).save(tmp_path)
    assert Tally.open(tmp_path).optional("rows.tsv") is None and not (tmp_path / "rows.tsv").exists()


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"format_version": 2}, "newer snpcore"),
        ({"format": "other"}, "its format is 'other'"),
        ({"tables": 3}, "damaged"),
    ],
)
def test_a_record_that_cannot_be_read_says_why(tmp_path, change, cause):
    Tally(None).save(tmp_path)
    record = tmp_path / "metrics.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        Tally.open(tmp_path)


@pytest.mark.parametrize(
    "name, command", [("run-biology", "run"), ("fuse", "fuse"), ("prioritize", "prioritize")]
)
def test_folders_of_format_1_are_kept_from_other_commands(old, name, command):
    before = contents(folder := old(name))
    with pytest.raises(InputError, match=f"results of `snpcore {command}`"):
        Tally(None).save(folder)
    assert contents(folder) == before


def test_no_other_command_replaces_a_run(stored, cli, prefix, tmp_path):
    stored.save(folder := tmp_path / "found")
    before = contents(folder)
    (tmp_path / "links.txt").write_text("a b\n")
    for command in (
        ["prioritize", folder, "--network", tmp_path / "links.txt", "--out", folder],
        ["ld", prefix, "--out", folder / "loci.tsv"],
        ["demo", "--out", folder],
    ):
        status, _, errors = cli(*command)
        assert status == 1 and "results of `snpcore run`" in errors
    assert contents(folder) == before


def test_biology_joins_its_own_run_alone(stored, tmp_path):
    genes = simulate_biology(stored.variants, stored.loci["variant_id"], 2).genes
    stored.save(own := tmp_path / "own")
    before = contents(own)
    with pytest.raises(InputError, match="results of `snpcore run`"):
        snpcore.annotate(V1 / "run-biology", genes, out=own)
    snpcore.annotate(own, genes, out=own)
    changed = {str(name) for name, text in before.items() if contents(own)[name] != text}
    assert "annotation.tsv" in changed and changed <= set(Annotation.KIND.names)

    snpcore.annotate(own, genes, out=(apart := tmp_path / "apart"))
    for folder in (own, apart):
        replace(stored, biology=None).save(folder)
    assert not list(own.glob("annotation*")) and (apart / "annotation.tsv").exists()


def test_a_run_of_format_1_opens_whole_and_saves_as_format_2(stored, old):
    folder = old("run-biology")
    metrics = json.loads((folder / "metrics.json").read_text())
    assert stored.metrics.items() >= (metrics | {"kind": "binary", "n": 120, "h2": None}).items()
    assert stored.signals is stored.panel is stored.related is None
    assert stored.biology.annotation.table.height and stored.loci.height == metrics["n_loci"] > 0
    before = contents(folder)
    stored.save(folder)
    assert json.loads((folder / "run.json").read_text())["format_version"] == 2
    for name in ("loci.tsv", "samples.tsv", "annotation.tsv"):
        assert (folder / name).read_bytes() == before[Path(name)]
    assert_frame_equal(snpcore.Study.load(folder).variants, stored.variants)


@pytest.mark.parametrize(
    "kind, place, file, column, dtype",
    [
        (FusionStudy, "fuse", "samples.tsv", "IID", pl.String),
        (Ranking, "prioritize", "genes.tsv", "rank", pl.Int64),
        (SmrResults, "smr/blood", ".smr", "p_SMR", pl.Float64),
        (Annotation, "annotate", "annotation.tsv", "chrom", pl.String),
        (Enrichment, "enrich", "enrichment.tsv", "q", pl.Float64),
    ],
)
def test_every_kind_of_format_1_opens(kind, place, file, column, dtype):
    saved = kind.open(V1 / place)
    table = saved.optional(file)
    assert table.height == len(saved.path(file).read_text().splitlines()) - 1 > 0
    assert table[column].dtype == dtype
    assert all(saved.table(name).width for name in saved.types if name.endswith(".tsv"))
    assert kind in (Annotation, Enrichment) or saved.provenance["versions"]["snpcore"] == "0.1.0"


def test_a_fused_model_of_format_1_scores():
    people = pl.DataFrame({"IID": ["young", "old"], "age": [45, 60], "smoker": ["no", "no"]})
    young, old = FusionModel.load(V1 / "fuse").predict(clinical=people)["probability"]
    assert young < 0.5 < old


def test_the_parts_of_format_2_come_back(stored, tmp_path):
    signals = stored.loci.select(
        "variant_id",
        "chrom",
        "pos",
        "beta",
        "se",
        "p",
        locus="variant_id",
        credible_set=pl.lit(None, pl.String),
        probability=0.5,
    )
    related = pl.DataFrame({"IID1": ["01"], "IID2": ["02"], "kinship": np.float32([0.25])})
    replace(stored, signals=signals, related=related, panel=stored.model).save(tmp_path)
    loaded = snpcore.Study.load(tmp_path)
    assert_frame_equal(loaded.signals, signals)
    assert_frame_equal(loaded.related, related)
    assert_frame_equal(loaded.panel.variants, stored.model.variants)
    stored.save(tmp_path)
    assert snpcore.Study.load(tmp_path).panel is None


def test_folder_names_are_safe_and_distinct():
    names = ["a/b", "a_b", "LDL", "ldl", "..", "", "NUL", "report.html", "-x", "身長", "é" * 300, "é" * 301]
    found = folder_names(names, taken=["report.html"])
    assert [found[name] for name in ("a_b", "LDL", "身長")] == ["a_b", "LDL", "身長"]
    assert len({name.casefold() for name in (*found.values(), "report.html", "nul")}) == len(names) + 2
    assert all(
        name[0] not in ".-" and "/" not in name and len(name.encode()) < 110 for name in found.values()
    )


def test_several_traits_are_saved_together(stored, tmp_path):
    stored.save(tmp_path)
    Studies({"LDL (mmol/l)": stored, "../x": stored}).save(tmp_path)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {
        *("LDL_mmol_l_", "_x", "traits.tsv", "traits.json", "report.html")
    }
    loaded = Studies.load(tmp_path)
    assert loaded.table["trait"].to_list() == ["LDL (mmol/l)", "../x"]
    assert_frame_equal(loaded["../x"].loci, stored.loci)
    with pytest.raises(InputError, match="several traits"):
        snpcore.Study.load(tmp_path)

    before, plain = contents(tmp_path), replace(stored, biology=None)
    with pytest.raises(ValueError, match="JSON"):
        Studies({"../x": plain, "y": replace(stored, metrics=stored.metrics | {"odd": np.nan})}).save(
            tmp_path
        )
    assert contents(tmp_path) == before
    Studies({"../x": plain}).save(tmp_path)
    assert not (tmp_path / "_x/annotation.tsv").exists()
    assert output.owners(tmp_path / "_x/loci.tsv") == ["run"]
