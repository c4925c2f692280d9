import gzip
import hashlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore.base.metrics import auc
from snpcore.data.traits import Binary
from snpcore.jobs.smr.gwas import read_gwas

STORED = Path(__file__).parents[2] / "stored/v1/run"


def sumstats(folder):
    return pl.read_csv(folder / "sumstats.tsv.gz", separator="\t", null_values="#NA", infer_schema=False)


def texts(folder):
    files = (path for path in folder.iterdir() if not path.name.startswith("."))
    return {
        p.name: (gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes()).decode()
        for p in files
    }


def changed(study, row, **values):
    """The study with other values in one row of its tested variants."""
    here = pl.col("variant_id") == study.variants.filter(pl.col("fate") == "kept")["variant_id"][row]
    columns = (
        pl.when(here).then(pl.lit(value)).otherwise(name).alias(name) for name, value in values.items()
    )
    return replace(study, variants=study.variants.with_columns(columns))


@pytest.fixture(scope="module")
def shared(study, tmp_path_factory):
    """The export of a study with an awkward name, a variant on X, an unplaced one and an array's indel."""
    for row, values in enumerate(
        [{"chrom": "X"}, {"pos": 0}, {"effect_allele": "I"}, {"variant_id": "1:5:A:G"}]
    ):
        study = changed(study, 10 * row, **values)
    study = replace(study, metrics=study.metrics | {"trait": 'LDL: "high" = yes #1'})
    snpcore.export(study, folder := tmp_path_factory.mktemp("shared"), build="hg19")
    return folder


def test_the_gwas_catalogs_validator_accepts_the_statistics(shared, peer):
    assert "Data table is valid" in peer(
        "gwas-ssf", "validate", shared / "sumstats.tsv.gz", "--min-rows", 1000
    )
    printed = peer("gwas-ssf", "read", shared / "sumstats.tsv.gz", "-M")
    assert (
        "GRCh37" in printed and hashlib.md5((shared / "sumstats.tsv.gz").read_bytes()).hexdigest() in printed
    )


def test_the_pgs_catalogs_reader_accepts_the_score(shared, peer, tmp_path):
    peer("pgscatalog-format", "-s", shared / "score.txt.gz", "-t", "GRCh37", "-o", tmp_path)
    [formatted] = tmp_path.glob("normalised*")
    original = pl.read_csv(shared / "score.txt.gz", separator="\t", comment_prefix="#")
    assert pl.read_csv(formatted, separator="\t")["effect_weight"].equals(original["effect_weight"])


def test_smr_reads_the_studys_own_tests(study, tmp_path):
    study = changed(study, 3, p=0.0, log10p=1234.5)
    snpcore.export(study, tmp_path)
    [gwas] = read_gwas(tmp_path / "sumstats.tsv.gz", "trait")
    own = study.variants.filter(pl.col("p").is_not_null(), pl.col("fate") != "missing_by_status")
    both = gwas.variants.join(own, on=["chrom", "pos"], suffix="_own")
    assert both.height == gwas.variants.height > 0.99 * own.height and both["a1"].equals(
        both["effect_allele"]
    )
    for name in ("beta", "se", "frequency"):
        assert both[name].to_numpy() == pytest.approx(both[f"{name}_own"].to_numpy(), 1e-6)
    assert -both["log_p"].to_numpy() / np.log(10) == pytest.approx(both["log10p"].to_numpy(), 1e-5, 1e-5)


def test_the_score_is_the_panel_and_nothing_names_a_person_or_a_path(prefix, simulation, cli, tmp_path):
    people = simulation.cohort.samples.select("IID", fold=pl.int_range(pl.len()) % 2)
    people.write_csv(split := tmp_path / "private-split.csv")
    study = snpcore.run(prefix, split=split, out=tmp_path / "run")
    assert cli("export", tmp_path / "run", "--out", tmp_path / "shared")[0] == 0
    found = texts(tmp_path / "shared")
    assert sorted(found) == ["report.html", "score.txt.gz", "sumstats.tsv.gz", "sumstats.tsv.gz-meta.yaml"]
    for text in found.values():
        assert not any(secret in text for secret in (tmp_path.name, prefix.parent.name, split.name))
        assert set(re.findall(r"[\w-]+", text)).isdisjoint(people["IID"])
    exported, panel = (
        snpcore.predict(tmp_path / f, prefix, min_weight=0) for f in ("shared/score.txt.gz", "run/panel.tsv")
    )
    assert exported["score"].to_numpy() == pytest.approx(
        study.panel.slope * panel["score"].to_numpy(), abs=1e-5
    )
    assert exported["score"].std() > 0
    status, _, error = cli("export", tmp_path / "run", "--out", tmp_path / "run")
    assert status == 1 and "report.html" in error

    printed = cli("export", tmp_path / "run", "--full-weights", "--out", tmp_path / "whole")[1]
    assert all(f"{study.metrics[key]:.3f}" in printed for key in ("auc", "auc_training"))
    whole = snpcore.predict(tmp_path / "whole/score.txt.gz", prefix, min_weight=0)["score"].to_numpy()
    assert np.corrcoef(whole, study.model.predict(prefix, min_weight=0)["score"])[0, 1] > 0.999


@pytest.mark.parametrize("method", ["stable", "paper"])
def test_the_score_of_a_coin_toss_tells_nothing_of_participants(method, tmp_path):
    cohort, toss = snpcore.simulate(150, 1500, seed=5).cohort, np.random.default_rng(1).integers(2, size=150)
    snpcore.export(snpcore.run(cohort.with_trait(Binary(toss * 1.0)), method=method, folds=0), tmp_path)
    assert auc(toss, snpcore.predict(tmp_path / "score.txt.gz", cohort)["score"]) < 0.6


def test_a_very_rare_variant_is_in_no_file(study, tmp_path):
    lead = study.loci["variant_id"][0]
    rare = pl.when(pl.col("variant_id") == lead).then(1 - 3 / 1200).otherwise("frequency").alias("frequency")
    done = snpcore.export(
        replace(study, variants=study.variants.with_columns(rare)), tmp_path, full_weights=True
    )
    assert "copies of an allele are withheld" in str(done)
    assert not any(re.search(rf"\b{lead}\b", text) for text in texts(tmp_path).values())
    assert (
        str(study.loci["pos"][0])
        not in sumstats(tmp_path).filter(chromosome=study.loci["chrom"][0])["base_pair_location"]
    )


def test_another_species_keeps_its_chromosomes(study, tmp_path, caplog):
    tables = {name: getattr(study, name) for name in ("variants", "loci", "signals")}
    tables = {name: table.with_columns(chrom="LG" + pl.col("chrom")) for name, table in tables.items()}
    snpcore.export(replace(study, **tables), tmp_path)
    variants = tables["variants"]
    assert set(sumstats(tmp_path)["chromosome"]) == set(variants["chrom"]) and "only human" in caplog.text


def test_a_folder_of_format_1_exports_its_loci(tmp_path):
    assert "was not recorded" in str(snpcore.export(STORED, tmp_path / "whole", full_weights=True))
    snpcore.export(STORED, tmp_path)
    score = pl.read_csv(tmp_path / "score.txt.gz", separator="\t", comment_prefix="#")
    assert score["effect_weight"].to_list() == snpcore.Study.load(STORED).loci["beta"].to_list()
