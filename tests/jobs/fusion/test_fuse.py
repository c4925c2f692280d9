import json
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import snpcore
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score
from snpcore import InputError
from snpcore.data.genotypes import Genotypes
from snpcore.io import write_plink
from snpcore.jobs.fusion import FusionModel
from snpcore.jobs.fusion.gallery import find_images

from tests.jobs.fusion.oracles import retina

KNOWN = [f"rs{j}" for j in range(8)]
QUICK = {"repeats": 2, "words": 20}


def people(seed, n, prefix="p"):
    """Status, clinical data and genotypes. The first eight variants and the age tell of the status."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 3 == 0
    ids = [f"{prefix}{index:03d}" for index in range(n)]
    variants = pl.DataFrame(
        {
            "chrom": "1",
            "pos": 10**5 * np.arange(1, 21),
            "variant_id": [f"rs{j}" for j in range(20)],
            "a1": "A",
            "a2": "C",
        }
    )
    dosages = rng.binomial(2, 0.3 + 0.2 * np.outer(y, np.arange(20) < 8))
    clinical = {
        "age": (50 + 9 * (rng.normal(size=n) + y)).round(1),
        "job": rng.choice(["none", "desk", "farm"], n),
    }
    return SimpleNamespace(
        y=y,
        ids=ids,
        pheno=pl.DataFrame({"IID": ids, "myopia": np.where(y, "case", "control")}),
        clinical=pl.DataFrame({"IID": ids, **clinical}),
        cohort=snpcore.read(dosages, variants=variants, samples=ids),
    )


def draw(folder, cohort, seed):
    """A left eye for everyone, and a right one for every fifth person."""
    cv2 = pytest.importorskip("cv2")
    folder.mkdir()
    for index, (name, ill) in enumerate(zip(cohort.ids, cohort.y, strict=True)):
        for k, eye in enumerate(["left", "right"][: 1 + (index % 5 == 0)]):
            cv2.imwrite(str(folder / f"{name}_{eye}.jpg"), retina(seed + 2 * index + k, ill))
    return folder


@pytest.fixture(scope="module")
def small():
    return people(0, 150)


@pytest.fixture(scope="module")
def fused(tmp_path_factory):
    """All three sources on 36 people, and 12 new people."""
    root, old, new = tmp_path_factory.mktemp("fused"), people(1, 36), people(2, 12, "n")
    old.photos, new.photos = draw(root / "old", old, 0), draw(root / "new", new, 1000)
    options = {"clinical": old.clinical, "images": old.photos, "known": KNOWN, **QUICK}
    study = snpcore.fuse(old.pheno, old.cohort, **options, out=root / "out", threads=2)
    return SimpleNamespace(old=old, new=new, study=study, out=root / "out", options=options)


def test_three_sources_give_seven_combinations_and_a_report(fused):
    table = pl.read_csv(fused.out / "comparison.tsv", separator="\t")
    assert table.columns[:4] == ["sources", "auc_mean", "auc_sd", "sensitivity"]
    assert table["sources"].to_list() == [
        *("clinical", "genotypes", "images"),
        *("clinical+genotypes", "clinical+images", "genotypes+images", "clinical+genotypes+images"),
    ]
    assert table["auc_mean"][-1] > 0.95 and fused.study.differences.height == 21
    assert sum(fused.study.weights.values()) == pytest.approx(1) and fused.study.weights["images"] > 0.5
    assert json.loads((fused.out / "metrics.json").read_text())["n_cases"] == 12
    page = (fused.out / "report.html").read_text()
    assert all(text in page for text in ("ROC curve", "AUC in each round", "chi-square", "Known variants"))


def test_threads_and_the_order_of_rows_change_nothing(fused):
    options = fused.options | {"clinical": fused.old.clinical.reverse()}
    again = snpcore.fuse(fused.old.pheno.reverse(), fused.old.cohort, **options, threads=1)
    assert_frame_equal(again.samples, fused.study.samples, check_exact=True)
    assert again.model.to_json() == fused.study.model.to_json()


def test_each_image_is_described_once_and_codebooks_see_training_people_only(fused, monkeypatch):
    from snpcore.jobs.fusion import photographs, words

    described, trained = [], []
    describe, fit = photographs.describe, words.VisualWords.fit
    monkeypatch.setattr(
        photographs, "describe", lambda path, *rest: described.append(path) or describe(path, *rest)
    )
    monkeypatch.setattr(
        words.VisualWords, "fit", lambda self, X, y: trained.append(set(X)) or fit(self, X, y)
    )
    snpcore.fuse(fused.old.pheno, images=fused.old.photos, repeats=1, words=10, threads=1)
    assert sorted(described) == sorted(fused.old.photos.iterdir())
    assert len(trained[0]) == len(trained[1]) == 18 and not trained[0] & trained[1]


def test_the_saved_model_scores_new_people(fused):
    new, model = fused.new, FusionModel.load(fused.out)
    scores = model.predict(new.cohort, new.clinical.reverse(), new.photos)
    assert (
        scores.columns == ["FID", "IID", "score", "probability", "called"]
        and scores["IID"].to_list() == new.ids
    )
    assert roc_auc_score(new.y, scores["probability"]) == 1
    assert_frame_equal(
        scores, fused.study.model.predict(new.cohort, new.clinical, new.photos), check_exact=True
    )
    direct = {
        "clinical": new.clinical,
        "genotypes": new.cohort.genotypes.dosages()[:, :8],
        "images": [sorted(new.photos.glob(f"{name}_*")) for name in new.ids],
    }
    assert scores["score"].to_numpy() == pytest.approx(fused.study.model.classifier.decision_function(direct))


def test_a_missing_source_is_refused_and_a_person_without_one_has_no_score(fused):
    new, model = fused.new, FusionModel.load(fused.out)
    with pytest.raises(InputError, match="give --clinical and --images"):
        model.predict(new.cohort)
    scores = model.predict(
        new.cohort, new.clinical[1:], {name: new.photos / f"{name}_left.jpg" for name in new.ids[:-1]}
    )
    assert scores["probability"].is_null().arg_true().to_list() == [0, 11]


def test_the_command_line_from_fuse_to_predict(fused, cli, tmp_path):
    for name, cohort in (("old", fused.old), ("new", fused.new)):
        write_plink(cohort.cohort, tmp_path / name)
        cohort.pheno.join(cohort.clinical, on="IID").write_csv(tmp_path / f"{name}.csv")
    (tmp_path / "known.txt").write_text("\n".join(KNOWN))
    status, printed, _ = cli(
        *(
            "fuse",
            "--pheno",
            tmp_path / "old.csv",
            "--pheno-name",
            "myopia",
            "--clinical",
            tmp_path / "old.csv",
        ),
        *(
            "--genotypes",
            tmp_path / "old.bed",
            "--known",
            tmp_path / "known.txt",
            "--images",
            fused.old.photos,
        ),
        *("--repeats", 2, "--words", 20, "--out", tmp_path / "out"),
    )
    assert status == 0 and "clinical+genotypes+images" in printed
    assert (tmp_path / "out" / "model.json").read_text() == (fused.out / "model.json").read_text()
    status, _, error = cli(
        *("predict", tmp_path / "out", tmp_path / "new.bed", "--clinical", tmp_path / "new.csv"),
        *("--images", fused.new.photos, "--prevalence", 0.03, "--out", tmp_path / "risks.tsv"),
    )
    assert status == 0, error
    expected = fused.study.model.predict(fused.new.cohort, fused.new.clinical, fused.new.photos, 0.03)
    risks = pl.read_csv(tmp_path / "risks.tsv", separator="\t")
    assert risks["probability"].to_numpy() == pytest.approx(expected["probability"].to_numpy(), rel=1e-4)


@pytest.fixture(scope="module")
def tabular(small):
    return snpcore.fuse(small.pheno, small.cohort, clinical=small.clinical, known=KNOWN, repeats=2).model


def test_a_score_depends_on_nobody_else_nor_on_how_alleles_are_written(tabular):
    new = people(5, 30, "n")
    expected = tabular.predict(new.cohort, new.clinical)
    assert_frame_equal(
        tabular.predict(new.cohort.take(samples=np.arange(30) == 7), new.clinical[7]), expected[7]
    )
    turned = replace(
        new.cohort,
        genotypes=Genotypes.from_dosages(2 - new.cohort.genotypes.dosages()),
        variants=new.cohort.variants.with_columns(
            a1=pl.lit("G"), a2=pl.lit("T"), variant_id="x" + pl.col("variant_id")
        ),
    )
    assert_frame_equal(tabular.predict(turned.take(np.arange(20)[::-1]), new.clinical), expected)
    with pytest.raises(InputError, match="of the model's weight"):
        tabular.predict(new.cohort.take(np.arange(6, 20)), new.clinical)
    with pytest.raises(InputError, match="no column named 'job'"):
        tabular.predict(new.cohort, new.clinical.drop("job"))


def test_a_person_with_few_calls_has_no_score(tabular):
    new = people(5, 30, "n")
    calls = new.cohort.genotypes.dosages().copy()
    calls[3, 1:], calls[4] = -1, -1
    scores = tabular.predict(replace(new.cohort, genotypes=Genotypes.from_dosages(calls)), new.clinical)
    assert scores["probability"].is_null().arg_true().to_list() == [3, 4]
    assert scores["called"][4] == 0 < scores["called"][3] < 0.5 and scores["called"][5] == 1


@pytest.mark.parametrize(
    "change, cause",
    [({"job": pl.lit("pilot")}, "job has 'pilot'"), ({"age": pl.col("age") * 12}, "age is about .* units")],
)
def test_a_level_or_a_scale_that_the_model_never_saw_is_refused(tabular, change, cause):
    new = people(5, 30, "n")
    with pytest.raises(InputError, match=cause):
        tabular.predict(new.cohort, new.clinical.with_columns(**change))


def test_dosages_are_used_as_they_are(small):
    calls = small.cohort.genotypes.dosages()
    shrunk = np.where(calls < 0, np.nan, 1 + (calls - 1) * 100 / 127)
    exact, soft = (
        snpcore.fuse(small.pheno, cohort, known=KNOWN, repeats=2)
        for cohort in (small.cohort, replace(small.cohort, genotypes=Genotypes.from_dosages(shrunk)))
    )
    assert soft.metrics["auc"] == pytest.approx(exact.metrics["auc"], abs=0.01)
    assert soft.model.classifier.features_["genotypes"].high.max() == pytest.approx(1 + 100 / 127)
    shrunk[0, 0] = np.nan
    scores = soft.model.predict(
        replace(small.cohort, genotypes=Genotypes.from_dosages(shrunk)), min_weight=0.1
    )
    assert not scores["score"].has_nulls()
    assert np.corrcoef(scores["score"], exact.model.predict(small.cohort)["score"])[0, 1] > 0.99


@pytest.mark.parametrize("genotyped", [False, True])
def test_a_quantitative_trait_is_refused(small, genotyped):
    heights = small.pheno.select("IID", height=150 + pl.int_range(pl.len()) / 3)
    with pytest.raises(InputError, match=r"height.*--case"):
        snpcore.fuse(
            heights, small.cohort if genotyped else None, clinical=small.clinical, pheno_name="height"
        )


def test_a_cohort_on_another_build_needs_a_chain(tabular, tmp_path):
    new = people(5, 30, "n")
    moved = replace(new.cohort, variants=new.cohort.variants.with_columns(pl.col("pos") + 700))
    with pytest.raises(InputError, match="another genome build"):
        tabular.predict(moved, new.clinical)
    (tmp_path / "up.chain").write_text("chain 1 1 3000000 + 0 2500000 1 3000000 + 700 2500700 1\n2500000\n")
    lifted = tabular.predict(moved, new.clinical, chain=tmp_path / "up.chain")
    assert_frame_equal(lifted, tabular.predict(new.cohort, new.clinical))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "[]", "did not write"),
        (lambda text: text.replace('"coef": [', '"coef": [1, '), "damaged"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "newer snpcore"),
        (lambda text: text.replace("snpcore-fusion", "other"), "its format is 'other'"),
    ],
)
def test_a_damaged_model_is_refused(tabular, tmp_path, damage, message):
    (tmp_path / "model.json").write_text(damage(tabular.to_json()))
    with pytest.raises(InputError, match=message):
        FusionModel.load(tmp_path)


def test_people_and_variables_are_dropped_with_their_reasons(small, caplog):
    index = pl.int_range(pl.len())
    clinical = small.clinical.join(small.pheno, on="IID").with_columns(
        age=pl.when(index != 1).then("age"),
        iop=pl.when(index > 20).then(index % 7),
        verdict=pl.col("myopia").replace({"case": "degenerate", "control": "healthy"}),
        note="seen by " + pl.col("IID"),
        patient_id=index,
        centre=1,
    )
    pheno = small.pheno.with_columns(myopia=pl.when(index != 2).then("myopia"))
    study = snpcore.fuse(pheno, clinical=clinical[1:], repeats=1)
    assert study.samples["fate"][:4].to_list() == [
        *("no clinical data", "over 5% of their clinical data missing", "no status", "used")
    ]
    assert study.samples["score"].is_null().sum() == 3
    assert dict(study.clinical.select("variable", "fate").rows()) == {
        **{"age": "used", "job": "used", "myopia": "the status", "iop": "over 5% missing"},
        **{
            "verdict": "restates the status",
            "note": "free text",
            "patient_id": "an id",
            "centre": "constant",
        },
    }
    assert "'verdict' (restates the status)" in caplog.text and study.metrics["auc"] < 0.9
    assert snpcore.fuse(pheno, clinical=clinical, clinical_name="verdict", repeats=1).metrics["auc"] == 1


def test_the_order_of_the_status_table_changes_nothing(small):
    first, second = (
        snpcore.fuse(pheno, clinical=small.clinical, repeats=1)
        for pheno in (small.pheno, small.pheno.reverse())
    )
    assert_frame_equal(first.samples, second.samples, check_exact=True)


def test_noise_is_reported_as_nothing(small):
    shuffled = small.pheno.with_columns(pl.col("myopia").shuffle(3))
    study = snpcore.fuse(shuffled, small.cohort, clinical=small.clinical, known=KNOWN, repeats=3)
    assert study.metrics["p_value"] > 0.05 and "No evidence" in study._repr_html_()


def same_fold(study, first, second):
    folds = study.samples.select("^fold_.*$").to_numpy()
    return np.array_equal(folds[first], folds[second])


def test_families_and_eyes_with_their_own_rows_share_a_fold(small):
    eyes = pl.Series([f"{index // 2}_{'left' if index % 2 else 'right'}" for index in range(150)])
    study = snpcore.fuse(
        small.pheno.with_columns(IID=eyes), clinical=small.clinical.with_columns(IID=eyes), repeats=3
    )
    assert same_fold(study, slice(0, None, 2), slice(1, None, 2))
    study = snpcore.fuse(
        small.pheno.with_columns(FID=1 + np.arange(150) // 2), clinical=small.clinical, repeats=3
    )
    assert same_fold(study, slice(0, None, 2), slice(1, None, 2))


def test_relatives_are_found_by_their_genotypes():
    cohort = snpcore.simulate(80, 8000, family_size=2, spacing_bp=200_000).cohort
    cohort = replace(cohort, samples=cohort.samples.with_columns(FID=pl.lit("0")))
    study = snpcore.fuse(genotypes=cohort, known=cohort.variants["variant_id"][:5].to_list(), repeats=3)
    assert same_fold(study, slice(0, None, 2), slice(1, None, 2))


def test_without_knowledge_each_fold_selects_its_variants(tmp_path):
    cohort = snpcore.simulate(700, 1500, causal=3, heritability=0.7, chromosomes=3).cohort
    old, new = (cohort.take(samples=side) for side in (np.arange(700) < 500, np.arange(700) >= 500))
    study = snpcore.fuse(genotypes=old, repeats=1, out=tmp_path)
    model = FusionModel.load(tmp_path)
    scores = model.predict(new, min_weight=0.1)  # a few people lack a call at the strongest variant
    assert study.metrics["auc"] > 0.8 and roc_auc_score(new.samples["status"], scores["score"]) > 0.8
    calls, variants = new.genotypes.dosages(), new.variants.with_columns(a1="a2", a2="a1")
    turned = replace(
        new, genotypes=Genotypes.from_dosages(np.where(calls < 0, -1, 2 - calls)), variants=variants
    )
    assert_frame_equal(model.predict(turned, min_weight=0.1), scores)
    columns = [new.variants["variant_id"].index_of(name) for name in model.variants["variant_id"]]
    direct = model.classifier.decision_function({"genotypes": calls[:, columns]})
    assert scores["score"].to_numpy() == pytest.approx(direct)


def test_variants_selected_from_noise_win_no_weight(small):
    noise = snpcore.read(np.random.default_rng(0).binomial(2, 0.3, (150, 400)), samples=small.ids)
    study = snpcore.fuse(small.pheno, noise, clinical=small.clinical, repeats=1)
    alone, genotypes, both = study.comparison["auc_mean"]
    assert genotypes < 0.6 and both > alone - 0.03 and study.weights["genotypes"] < 0.25


def test_unreadable_and_repeated_images(fused, tmp_path, caplog):
    photos = shutil.copytree(fused.old.photos, tmp_path / "photos")
    for name in ("p000_left.jpg", "p001_left.jpg"):
        (photos / name).write_text("<html>Not found</html>")
    shutil.copy(photos / "p003_left.jpg", photos / "p006_left.jpg")
    with pytest.raises(InputError, match=r"p000_left\.jpg.*p001_left\.jpg.*--skip-unreadable"):
        snpcore.fuse(fused.old.pheno, images=photos, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    study = snpcore.fuse(fused.old.pheno, images=photos, skip_unreadable=True, repeats=5, words=5)
    assert (
        study.samples["fate"][:2].to_list() == ["used", "no readable image"]
        and "p001_left.jpg" in caplog.text
    )
    assert same_fold(study, 3, 6) and "p003 and p006" in caplog.text


@pytest.mark.parametrize(
    "names",
    [
        ("1.jpg", "2.JPG", "02.png", "1_2.tif"),
        ("1_left.jpg", "2-R.jpeg", "02 OD.png", "1_2_right_2.jpg"),
        ("1/2.jpg", "2/1.jpg", "02/1.jpg", "1_2/left.jpg"),
        ("1/1.jpg", "0/2.jpg", "0/02.jpg", "1/1_2.jpg"),
        ("1_1.jpg", "2_1.jpg", "02_1.jpg", "1_2_1.jpg"),
    ],
)
def test_images_are_matched_by_name(tmp_path, names):
    for name in (*names, "._1.jpg", "Thumbs.db", "12.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    samples = pl.DataFrame({"FID": "0", "IID": ["1", "2", "02", "1_2", "3"]})
    files = find_images(tmp_path, None, samples).files_of(samples)
    assert files == [*([tmp_path / name] for name in names), []]


def test_images_are_matched_by_a_table(tmp_path):
    samples, table = pl.DataFrame({"FID": "0", "IID": ["b", "a"]}), tmp_path / "images.csv"
    for text in (
        "Patient ID;eye;File\na;L;x\\1.jpg\nb;L;3.jpg\na;R;2.jpg\n",
        "ID,Left-Fundus,Right-Fundus\na,x/1.jpg,2.jpg\nb,NA,3.jpg\n",
    ):
        table.write_text(text)
        assert find_images(table, None, samples).files_of(samples) == [
            [tmp_path / "3.jpg"],
            [tmp_path / "2.jpg", tmp_path / "x" / "1.jpg"],
        ]
    (tmp_path / "elsewhere").mkdir()
    assert find_images(tmp_path / "elsewhere", table, samples).files_of(samples)[0] == [
        tmp_path / "elsewhere/3.jpg"
    ]
    (tmp_path / "elsewhere" / "IMG_1.jpg").touch()
    with pytest.raises(InputError, match=r"IMG_1\.jpg.*'b', 'a'.*--image-table"):
        find_images(tmp_path / "elsewhere", None, samples).files_of(samples)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clinical": None}, "at least one source"),
        ({"pheno": None}, "give --pheno"),
        ({"known": ["rs1"]}, "--known needs --genotypes"),
        ({"trait": "myopia"}, "--trait needs --known"),
        ({"repeats": 0}, "--repeats must be from 1"),
        ({"max_missing": 5}, "--max-missing must be from 0 to 1"),
        ({"seed": -1}, "--seed must be"),
        ({"C": -1}, "C must be"),
        ({"categorical": "jobs"}, "no column named 'jobs'"),
        ({"clinical": {"IID": ["x", "y"], "age": [1, 2]}}, "none of its ids"),
        ({"clinical": {"IID": ["p000", "p001"], "age": [1, 2]}}, "148 with no clinical data"),
        ({"images": "nowhere"}, "nowhere: no such file"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(small, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        snpcore.fuse(**{"pheno": small.pheno, "clinical": small.clinical, **options}, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_users_text_stays_text_and_an_earlier_run_leaves_nothing_behind(small, tmp_path):
    snpcore.fuse(small.pheno, small.cohort, known=KNOWN, repeats=1, out=tmp_path)
    clinical = small.clinical.rename({"age": "=cmd()<script>x</script>", "job": "job & <b>"})
    study = snpcore.fuse(small.pheno, clinical=clinical, repeats=1, out=tmp_path)
    assert study.clinical["fate"].to_list() == ["used", "used"]
    assert "<script>x" not in (tmp_path / "report.html").read_text()
    assert "\n'=cmd()" in (tmp_path / "clinical.tsv").read_text()
    assert not (tmp_path / "known.tsv").exists()


def test_the_results_of_a_run_are_not_replaced(small, study, tmp_path):
    study.save(tmp_path)
    with pytest.raises(InputError, match="results of `snpcore run`"):
        snpcore.fuse(small.pheno, clinical=small.clinical, out=tmp_path)


def test_without_opencv_only_images_are_refused(small, tmp_path):
    small.pheno.join(small.clinical, on="IID").rename({"myopia": "status"}).write_csv(tmp_path / "all.csv")
    for name in small.ids:
        (tmp_path / f"{name}.jpg").touch()
    script = """
import sys
sys.modules["cv2"] = None
from snpcore.cli import main
common = ["fuse", "--pheno", "all.csv", "--repeats", "1", "--out", "out"]
print(main([*common, "--clinical", "all.csv"]), main([*common, "--images", "."]))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.endswith("0 1\n") and "pip install opencv-python-headless" in done.stderr


def test_real_photographs_show_pathological_myopia(data):
    pytest.importorskip("cv2")
    labels = data / "fundus" / "odir_labels.tsv"
    study = snpcore.fuse(labels, pheno_name="pathological_myopia", images=data / "fundus" / "odir", repeats=2)
    assert study.metrics["auc"] > 0.97 and study.metrics["n_cases"] == 160
