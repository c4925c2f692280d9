import gzip
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore import InputError
from snpcore.data.genotypes import Genotypes

from tests.oracles import cohort_of

HEADER = (
    "###PGS CATALOG SCORING FILE\n#format_version=2.0\n##SCORE\n#pgs_id=PGS999999\n#citation=A, B (2020)\n"
)


def scoring_file(path, columns, header=HEADER):
    text = (header + pl.DataFrame(columns).write_csv(separator="\t")).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


@pytest.fixture(scope="module")
def published(simulation):
    """Weights on 300 variants, half of them for the cohort's other allele."""
    rng = np.random.default_rng(0)
    chosen, turned = simulation.cohort.variants.sample(300, seed=1), pl.Series(rng.random(300) < 0.5)
    return chosen.select(
        rsID="variant_id",
        chr_name="chrom",
        chr_position="pos",
        effect_allele=pl.when(turned).then("a2").otherwise("a1"),
        other_allele=pl.when(turned).then("a1").otherwise("a2"),
        effect_weight=rng.normal(size=300),
    )


def plink_scores(peer, published, folder, *source):
    weights = scoring_file(folder / "weights.txt", published, "")
    peer("plink2", *source, "--score", weights, 1, 4, 6, "header", "cols=scoresums", "--out", folder / "peer")
    return pl.read_csv(folder / "peer.sscore", separator="\t")["SCORE1_SUM"].to_numpy()


LAYOUTS = {
    "whole": lambda t: t,
    "ids": lambda t: t.drop("chr_name", "chr_position"),
    "places": lambda t: t.drop("rsID"),
    "one allele": lambda t: t.drop("other_allele"),
    "odds ratios": lambda t: t.with_columns(OR=pl.col("effect_weight").exp()).drop("effect_weight"),
    "harmonised": lambda t: t.with_columns(
        pl.col("chr_position") + 777,
        rsID=None,
        hm_rsID=None,
        hm_chr="chr_name",
        hm_pos="chr_position",
        hm_inferOtherAllele=pl.when(pl.col("effect_weight") > 0)
        .then("other_allele")
        .otherwise(pl.lit("A/C/G")),
    ).drop("other_allele"),
    "harmonised to another build": lambda t: t.with_columns(
        hm_rsID="rsID", hm_chr="chr_name", hm_pos=pl.col("chr_position") + 777
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_plinks_scores(layout, published, prefix, peer, tmp_path):
    found = snpcore.predict(scoring_file(tmp_path / "PGS.txt.gz", LAYOUTS[layout](published)), prefix)
    assert found.columns == ["FID", "IID", "score", "called"]
    expected = plink_scores(peer, published, tmp_path, "--bfile", prefix)
    assert found["score"].to_numpy() == pytest.approx(expected, abs=2e-4)


def test_dosages_give_plinks_scores(peer, tmp_path):
    rng = np.random.default_rng(1)
    dosages = np.clip(rng.binomial(2, 0.4, (40, 70)) + rng.normal(0, 0.2, (40, 70)), 0, 2).round(3)
    cells = np.where(rng.random(dosages.shape) < 0.02, ".", dosages.astype(str))
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=DS,Number=1,Type=Float,Description="Dosage">']
    lines += [
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT ".replace(" ", "\t")
        + "\t".join(f"p{i}" for i in range(70))
    ]
    lines += ["\t".join(["3", f"{j + 1}00", f"rs{j}", *"AC...", "DS", *row]) for j, row in enumerate(cells)]
    (tmp_path / "a.vcf").write_text("\n".join(lines) + "\n")
    published = {"rsID": [f"rs{j}" for j in range(40)], "chr_name": 3, "chr_position": 100 * np.arange(1, 41)}
    published |= {"effect_allele": list("AC" * 20), "other_allele": list("CA" * 20)}
    published["effect_weight"] = rng.normal(0, 0.2, 40)
    peer("plink2", "--vcf", tmp_path / "a.vcf", "dosage=DS", "--make-pgen", "--out", tmp_path / "b")
    expected = plink_scores(peer, published, tmp_path, "--pfile", tmp_path / "b")
    # Dosages from text are held in steps of 1/127.
    for name, tolerance in (("b.pgen", 1e-3), ("a.vcf", 0.012)):
        found = snpcore.predict(scoring_file(tmp_path / "PGS.txt", published), tmp_path / name)
        assert found["score"].to_numpy() == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("shrunk", [0, 0.25])
def test_dominant_recessive_listed_and_haploid_weights(tmp_path, shrunk):
    calls = np.array([[0, 0, 0, 0], [1, 1, 1, 2], [2, 2, 2, 2]])
    cohort = cohort_of(calls, chrom=["1", "1", "1", "Y"])
    dosages = np.where(calls == 1, 1 + shrunk, calls)
    cohort = replace(cohort, genotypes=Genotypes.from_dosages(dosages))
    columns = {
        "rsID": ["v0", "v1", "v2", "v3", "v0_x_v1"],
        "chr_name": ["1", "1", "1", "Y", "1"],
        "effect_allele": ["A", "G", "A", "A", "A"],
        "effect_weight": [1.0, 10, None, 1000, 0.5],
        "is_dominant": ["TRUE", "False", None, None, None],
        "is_recessive": ["FALSE", "True", None, None, None],
        "is_interaction": [None] * 4 + ["TRUE"],
        **{f"dosage_{k}_weight": [None, None, w, None, None] for k, w in enumerate([100, 400, 300])},
    }
    found = snpcore.predict(scoring_file(tmp_path / "a.txt", columns), cohort)
    assert found["score"].to_list() == pytest.approx([110, 1401 - 100 * shrunk, 1301], abs=0.3)
    assert found["called"].max() < 1


@pytest.mark.parametrize(
    "change, header, cause",
    [
        (lambda t: t[:200], "#variants_number=300\n", "has 200 variants, and its header says 300"),
        (lambda t: t.drop("effect_allele"), "", "not a PGS Catalog scoring file"),
        (lambda t: t.drop("effect_weight"), "", "no column named 'effect_weight'"),
        (lambda t: t.drop("rsID", "chr_name"), "", "needs the column rsID"),
        (lambda t: t.with_columns(pl.col("effect_weight").shift(1)), "", "line 2: an empty cell"),
        (lambda t: t.with_columns(pl.col("chr_position") + 9), "", "another genome build"),
    ],
)
def test_a_bad_scoring_file_is_refused(published, simulation, tmp_path, change, header, cause):
    with pytest.raises(InputError, match=cause):
        snpcore.predict(scoring_file(tmp_path / "a.txt", change(published), header), simulation.cohort)
