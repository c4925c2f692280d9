"""The figures in docs/fusion.md: `python benches/accuracy_fusion.py [PART ...]`."""

import argparse
import tempfile
from pathlib import Path

import fusion_cohort
import numpy as np
import polars as pl
import snpcore
from harness import DATA
from scipy import stats
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from snpcore.base import compute
from snpcore.base.metrics import auc
from snpcore.jobs.fusion import FusionClassifier, GroupLassoMKL, Sources, VisualWords, protocol
from snpcore.jobs.fusion.classifier import encode, values_of


def _show(label: str, values: list[float] | np.ndarray) -> None:
    print(f"  {label}: {np.mean(values):.3f} (SD {np.std(values, ddof=1):.3f})", flush=True)


def photographs() -> None:
    """Real: pathological myopia in 400 ODIR-5K photographs. AUC over 10 × 2 folds."""
    labels = pl.read_csv(DATA / "fundus" / "odir_labels.tsv", separator="\t")
    paths, y = (
        [DATA / "fundus" / "odir" / name for name in labels["file"]],
        labels["pathological_myopia"].to_numpy() == 1,
    )

    def aucs(described: list, status: np.ndarray, repeats: int, seed: int = 1) -> np.ndarray:
        splits = protocol.draw_splits(status, None, repeats, seed)
        result = protocol.validate(Sources(images=described), status, splits, {"images": VisualWords()})
        return result.folds["auc"].to_numpy()

    for detectors in (["harris"], ["hessian"], ["harris", "hessian"]):
        described = VisualWords(detectors=detectors).describe(paths)
        _show(" + ".join(detectors), aucs(described, y, 10))
    shuffled = [
        aucs(described, np.random.default_rng(seed).permutation(y), 2, seed).mean() for seed in range(20)
    ]
    _show("20 shuffles of the labels, 2 × 2 folds each", shuffled)


def _concatenated(people: Sources, y: np.ndarray, splits: list, encoders: dict) -> dict[str, float]:
    """The AUC of one linear SVM on the same features side by side, for two scalings and several penalties."""

    def run(split: protocol.Split) -> dict[str, float]:
        features, blocks = encode(encoders, people, y, None, ~split.test)
        training = np.hstack(list(blocks.values()))
        tested, aucs = np.hstack(list(values_of(features, people[split.test]).values())), {}
        for scaling, spread in (("in [0, 1]", 1), ("standardised", training.std(axis=0) + 1e-9)):
            for C in (0.001, 0.01, 0.1, 1):
                svm = SVC(kernel="linear", C=C).fit(
                    (training / spread)[split.balanced[~split.test]], y[split.balanced]
                )
                aucs[f"concatenation, {scaling}, C = {C}"] = auc(
                    y[split.test], svm.decision_function(tested / spread)
                )
        return aucs

    with compute.serial_blas():
        return pl.DataFrame(compute.thread_map(run, splits)).mean().row(0, named=True)


def simulated(cohorts: int = 5) -> None:
    """Simulated: 2,258 people, 58 cases, drawn photographs. Mean AUC of 10 × 2 folds, over five cohorts."""
    results = []
    for seed in range(1, cohorts + 1):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            fusion_cohort.write(folder, seed=seed)
            cohort = snpcore.read(folder / "cohort.vcf", folder / "status.tsv")
            people = Sources(
                clinical=pl.read_csv(folder / "clinical.tsv", separator="\t").drop("IID"),
                genotypes=cohort.genotypes.dosages(),
                images=VisualWords().describe(sorted((folder / "photos").iterdir())),
            )
        y = cohort.samples["status"].to_numpy() == 1
        splits, encoders = protocol.draw_splits(y, None, 10, 1), FusionClassifier().encoders_for(people, 1)
        summary = protocol.summarise(protocol.validate(people, y, splits, encoders).folds, y)
        row = dict(summary.select("sources", "auc_mean").rows())
        row |= _concatenated(people, y, splits, encoders)
        print(f"  cohort {seed}:", ", ".join(f"{value:.3f}" for value in row.values()), flush=True)
        results.append(row)
    for label in results[0]:
        _show(label, [row[label] for row in results])


def noise() -> None:
    """Simulated: the weight of 100 noise features beside two sources with signal, over 50 cohorts."""
    for n in (58, 200, 1000):
        for C in ("auto", 1.0):
            weights = []
            for seed in range(50):
                rng, y = np.random.default_rng(seed), np.arange(n) % 2
                blocks = [
                    rng.normal(size=(n, k)) + shift * y[:, None]
                    for k, shift in ((6, 0.7), (20, 0.3), (100, 0))
                ]
                weights.append(GroupLassoMKL(C=C).fit(blocks, y).weights_[2])
            _show(f"{n} people, C = {C}", weights)


def errors(cohorts: int = 200) -> None:
    """Simulated: how often the tests reject at 0.05 when there is nothing to find (300 people, 58 cases)."""
    rejected = []
    for seed in range(cohorts):
        rng, y = np.random.default_rng(seed), np.arange(300) < 58
        blocks = {
            name: rng.normal(size=(300, 10)) + shift * y[:, None]
            for name, shift in zip("abn", (0.3, 0.3, 0), strict=True)
        }
        splits = protocol.draw_splits(y, None, 10, seed)
        runs = [
            protocol.validate(Sources({n: b}), y, splits, {n: FunctionTransformer()})
            for n, b in blocks.items()
        ]
        first, second = (run.folds["auc"].to_numpy() for run in runs[:2])
        p_values = [
            protocol.corrected_t_test(first - second)[0],
            stats.ttest_rel(first, second).pvalue,
            protocol.summarise(runs[2].folds, y)["p_value"].item(),
        ]
        rejected.append(np.array(p_values) < 0.05)
    labels = (
        "two equal sources, corrected test",
        "two equal sources, plain paired t-test",
        "noise against chance",
    )
    for label, share in zip(labels, np.mean(rejected, axis=0), strict=True):
        print(f"  {label}: {share:.1%} of {cohorts}")


def main() -> None:
    parts = {part.__name__: part for part in (photographs, simulated, noise, errors)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    for name in parser.parse_args().parts or parts:
        print(parts[name].__doc__)
        parts[name]()


if __name__ == "__main__":
    main()
