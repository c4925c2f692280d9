"""Covariates: groups, far values, those that give the trait away, and new people coded otherwise."""

import numpy as np
import polars as pl
import pytest
import snpcore
from snpcore import InputError
from snpcore.data.adjustment import adjustment
from snpcore.data.codes import far_values
from snpcore.data.covariates import Encoder, Term
from snpcore.data.traits import Binary, Quantitative

N = 600
IDS = [f"m{at}" for at in range(N)]
RANDOM = np.random.default_rng(11)
CALLS = RANDOM.binomial(2, 0.3, (N, 30))
WAIST = RANDOM.normal(90, 12, N).round()
NOISE = RANDOM.normal(size=N)
LEVEL = 0.08 * (WAIST - 90) + 0.7 * CALLS[:, 0] + NOISE
ILL = LEVEL > 0.8
STATUS, MEASURE = Binary(ILL * 1.0), Quantitative(LEVEL, "insulin")


def cohort_with(columns, **options):
    return snpcore.read(CALLS, ILL, {"IID": IDS, **columns}, samples=IDS, **options)


def scan_z(**columns):
    tests = snpcore.scan(cohort_with(columns))
    return (tests["beta"] / tests["se"]).to_numpy()


def test_numbers_are_groups_by_name_or_by_option(caplog):
    caplog.set_level("INFO", "snpcore")
    codes = np.arange(N) % 5 + 1
    groups = ["Plate", "genotyping_batch", "StudyCentre", "site no", "ward"]
    numbers = ["platelets", "n_sites", "distance to centre", "visits"]
    table = dict.fromkeys(groups + numbers, codes) | {"chip": codes / 4}
    covariates = cohort_with(table, covar_groups="ward").covariates
    assert covariates.select(pl.col(pl.String)).columns == groups
    assert "ward (groups), platelets (number)" in caplog.text
    assert scan_z(plate=codes) == pytest.approx(scan_z(plate=[f"p{code}" for code in codes]))
    with pytest.raises(InputError, match="no column named 'wart'"):
        cohort_with(table, covar_groups="wart")


def test_how_each_is_used_is_printed(caplog):
    caplog.set_level("INFO", "snpcore")
    sex = ["M", "male", "F", None] * (N // 4)
    adjustment(cohort_with({"waist": [-99] * 9 + list(WAIST[9:]), "sex": sex}).covariates, STATUS)
    assert "-99 (9)" in caplog.text
    assert "waist (number, 9 filled in), sex (2 groups, 150 filled in)" in caplog.text


@pytest.mark.parametrize(
    "slips", [[880], [-4000], [1e9], [1e300], [700, 5500, 1e9], [4444] * 12, 7 * 10.0 ** np.arange(2, 10)]
)
def test_far_values_leave_the_adjustment_whole(slips):
    typed = WAIST.copy()
    typed[np.flatnonzero(~ILL)[: len(slips)]] = slips
    clean, found = scan_z(waist=WAIST), scan_z(waist=typed)
    assert np.abs(found - clean).max() < 0.5 and np.abs(scan_z(unrelated=NOISE[::-1]) - clean).max() > 1


def test_skewed_columns_keep_their_largest_values():
    random = np.random.default_rng(0)
    draws = [
        lambda: random.lognormal(0, 1.5, 1000),
        lambda: random.pareto(1.5, 300),
        lambda: random.exponential(20, 500) * (random.random(500) < 0.1),
        lambda: random.poisson(0.4, 800),
        lambda: random.standard_t(3, 200),
    ]
    assert sum(far_values(draw(), 4).any() for draw in draws for _ in range(200)) <= 10


@pytest.mark.parametrize("sides", [(1, 1), (-1, -1), (-1, 1)])
def test_a_far_group_is_still_adjusted_for(sides):
    x = NOISE + np.append(np.repeat(sides, 15), np.zeros(N - 30)) * 80
    design = np.column_stack([np.ones(N), adjustment(pl.DataFrame({"x": x}), MEASURE)[1]])
    assert design @ np.linalg.lstsq(design, x)[0] == pytest.approx(x)


def test_a_scan_with_skewed_covariates_is_plinks(peer, tmp_path):
    random = np.random.default_rng(3)
    component = np.append([0.7, -0.6], random.normal(0, 0.01, N - 2))
    table = pl.DataFrame({"IID": IDS, "waist": WAIST, "crp": random.lognormal(0, 1.5, N), "PC1": component})
    table.write_csv(tmp_path / "c.tsv", separator="\t")
    variants = {"chrom": ["1"] * 30, "pos": np.arange(1, 31)}
    snpcore.convert(snpcore.read(CALLS, ILL, samples=IDS, variants=variants), prefix := tmp_path / "c")
    glm = ["--glm", "hide-covar", "omit-ref", "no-firth", "--covar-variance-standardize"]
    peer("plink2", "--bfile", prefix, "--covar", tmp_path / "c.tsv", *glm, "--out", prefix)
    theirs = pl.read_csv(f"{prefix}.PHENO1.glm.logistic", separator="\t")["Z_STAT"].to_numpy()
    assert scan_z(**table.drop("IID").to_dict()) == pytest.approx(theirs, abs=2e-3)


@pytest.mark.parametrize(
    ("trait", "columns", "message"),
    [
        (STATUS, {"array": np.where(ILL, "v2", "v1")}, "array separates cases from controls"),
        (STATUS, {"healthy": 1.0 - ILL}, "healthy separates"),
        (STATUS, {"insulin": LEVEL}, "insulin separates"),
        (STATUS, {"dx": np.where(np.arange(N) % 3, ILL, np.nan)}, "dx separates"),
        (STATUS, {"ward": np.where(ILL, "a", "b") + (np.arange(N) % 3).astype(str)}, "ward separates"),
        (STATUS, {"a": LEVEL + WAIST, "b": WAIST}, "covariates a, b separates"),
        (MEASURE, {"pmol": (6.9 * LEVEL + 40).round(1)}, "pmol is insulin under another name"),
        (MEASURE, {"inverse": np.exp(-LEVEL)}, "inverse is insulin"),
        (MEASURE, {"whole": LEVEL.round()}, "whole is insulin"),
        (MEASURE, {"band": np.array(["low", "mid", "high"])[np.digitize(LEVEL, [0, 1])]}, "band is insulin"),
        (MEASURE, {"a": LEVEL + WAIST, "b": WAIST}, "covariates a, b is insulin"),
    ],
)
def test_the_trait_under_another_name_is_refused(trait, columns, message):
    with pytest.raises(InputError, match=message):
        adjustment(pl.DataFrame({"other": NOISE[::-1].copy(), **columns}), trait)


def test_strong_covariates_that_leave_something_are_used():
    shifted = Quantitative(NOISE + 12 * (WAIST > 90))
    for trait, column in [
        (STATUS, 4.0 * ILL + NOISE[::-1]),
        (STATUS, np.where(ILL & (WAIST > 85), "late", "early")),
        (MEASURE, LEVEL + 0.15 * NOISE[::-1]),
        (MEASURE, LEVEL.max() == LEVEL),
        (shifted, np.where(WAIST > 90, "ram", "ewe")),
    ]:
        assert adjustment(pl.DataFrame({"x": column}), trait)[1].shape == (N, 1)


def test_where_some_are_separated_the_rest_give_the_answer():
    late = ILL & (np.arange(N) % 2 == 0)
    cohort = cohort_with({"array": np.where(late, "v2", "v1")})
    whole, rest = snpcore.scan(cohort), snpcore.scan(cohort.take(samples=~late))
    for column in ("beta", "se"):
        assert whole[column].to_numpy() == pytest.approx(rest[column].to_numpy(), abs=2e-3)


TRAINING = pl.DataFrame(
    {
        "waist": WAIST,
        "crp": RANDOM.lognormal(5, 0.6, N),
        "sex": np.where(NOISE > 0, "Female", "Male"),
        "smoker": np.arange(N) % 2 + 1.0,
        "school": np.arange(N) // 7 % 4 + 1.0,
        "city": np.resize(["Oslo", "Oslo", "Bodø", "Alta", "Vik"], N),
        "north": np.resize(["n", "n", "y", "y", "n"], N),
    }
).select("north", pl.exclude("north"))
ENCODER = Encoder.fit(TRAINING)
FORMAT_1 = Encoder(tuple(Term(term.name, term.level, term.mean, term.sd) for term in ENCODER.terms))


@pytest.mark.parametrize("encoder", [ENCODER, FORMAT_1])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.col("smoker") - 1, "smoker has '0', where the model knows '1', '2'"),
        (pl.col("city").replace("Vik", "Moss").fill_null("x").str.replace("Oslo", "Ås"), "city has.*'moss'"),
        (pl.col("north").replace({"y": "1", "n": "0"}), "north has '0', '1'"),
        (pl.col("waist") / 100, "waist is 0.* a scale that the model never saw"),
        (pl.col("waist") * 2.54, "waist is .* a scale"),
        (pl.col("crp") * 10, "crp is .* a scale"),
    ],
)
def test_a_coding_that_the_model_never_saw_is_named(encoder, change, message):
    with pytest.raises(InputError, match=message):
        encoder.transform(TRAINING.with_columns(change))


@pytest.mark.parametrize("encoder", [ENCODER, FORMAT_1])
def test_people_like_those_of_training_are_scored_alone_or_together(encoder):
    design = ENCODER.encode(TRAINING)
    assert encoder.transform(TRAINING.with_columns(pl.col("sex").str.head(1))) == pytest.approx(design)
    for rows in (slice(3, 4), slice(0, 3), slice(100, 130)):
        assert encoder.transform(TRAINING[rows]) == pytest.approx(design[rows])
    assert encoder.usable(TRAINING.with_columns(pl.col("waist") + 15)).all()


def test_a_new_persons_code_is_missing_and_a_slip_is_not_scored():
    new = TRAINING[:9].with_columns(waist=pl.Series([-999, 5500, *WAIST[2:9]], dtype=pl.Float64))
    assert ENCODER.usable(new).tolist() == [True, False] + [True] * 7
    assert ENCODER.transform(new[:1])[0, ENCODER.names.index("waist")] == 0
    with pytest.raises(InputError, match="school has '0'"):
        ENCODER.transform(TRAINING.with_columns(pl.col("school") - 1))
    with pytest.raises(InputError, match="crp is"):
        ENCODER.transform(TRAINING.with_columns(pl.col("crp") / 88))
    with pytest.raises(InputError, match="'moss'"):
        ENCODER.transform(TRAINING[:1].with_columns(city=pl.lit("Moss")))
