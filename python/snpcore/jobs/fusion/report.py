"""The page that `snpcore fuse` writes."""

import polars as pl

from snpcore import charts as reporting
from snpcore.charts import Page, count, number
from snpcore.jobs.fusion.findings import Findings
from snpcore.jobs.fusion.protocol import ROC_GRID, aucs_of

ALPHA = 0.05
FEW_CASES = 30
_HEADERS = {
    "sources": "Sources",
    "auc_mean": "AUC",
    "auc_sd": "SD",
    "sensitivity": "Sensitivity",
    "balanced_accuracy": "Balanced accuracy",
    "p_value": "p (AUC > 0.5)",
    "against": "Against",
    "difference": "Difference in AUC",
    "ci_low": "95% from",
    "ci_high": "to",
    "p_holm": "p (Holm)",
    **{f"weight_{name}": f"Weight of {name}" for name in ("clinical", "genotypes", "images")},
}
_DECIMALS = {name: "{:.3f}".format for name in list(_HEADERS)[1:] if name[:2] != "p_" and name != "against"}


def page(study: Findings) -> Page:
    """The verdict, the comparison of sources, the model, and what went into it."""
    metrics, settings = study.metrics, study.settings
    people = f"{count(metrics['n_cases'], 'case')} and {count(metrics['n_controls'], 'control')}"
    report = Page("Fusion of sources", f"{metrics['sources'].replace('+', ', ')}: {people}")
    _verdict(report, study)
    report.cards(
        {
            "AUC": (
                metrics["auc"],
                f"SD {number(metrics['auc_sd'], 2)} over {2 * settings['repeats']} rounds",
            ),
            "Sensitivity": (metrics["sensitivity"], f"at specificity {settings['specificity']:g}"),
            "Balanced accuracy": metrics["balanced_accuracy"],
            "People": (
                metrics["n_cases"] + metrics["n_controls"],
                f"of {study.samples.height:,} in the input",
            ),
        }
    )
    if (fewest := min(metrics["n_cases"], metrics["n_controls"])) < FEW_CASES:
        report.note(f"The smaller class has only {fewest} people, so every figure here is rough.")
    _comparison(report, study)
    _model(report, study)
    _inputs(report, study)
    return report.section("Methods").copyable(_methods(study))


def _verdict(report: Page, study: Findings) -> None:
    metrics, gain = study.metrics, ""
    figures = f"held-out AUC {metrics['auc']:.3f} (p = {number(metrics['p_value'], 2)})"
    singles = study.comparison.filter(~pl.col("sources").str.contains("+", literal=True))
    if singles.height > 1:
        best = singles.sort("auc_mean", maintain_order=True).row(-1, named=True)
        test = study.differences.filter(sources=metrics["sources"], against=best["sources"]).row(
            0, named=True
        )
        gain = (
            f"The best single source is {best['sources']}, at {best['auc_mean']:.3f}. Fusion differs from "
            f"it by {test['difference']:+.3f} (95% interval {test['ci_low']:+.3f} to "
            f"{test['ci_high']:+.3f}), which "
            + ("is more than chance would give." if test["p"] < ALPHA else "could be chance.")
        )
    if metrics["p_value"] < ALPHA:
        report.verdict(f"The data predict the status: {figures}.", gain, tone="good")
    else:
        report.verdict(f"No evidence that the data predict the status: {figures}.", gain)


def _comparison(report: Page, study: Findings) -> None:
    rounds = 2 * study.settings["repeats"]
    report.section(
        "Sources", f"Each row is a mean over {rounds} rounds, in which every combination saw the same people."
    )
    report.table(study.comparison, headers=_HEADERS, formats=_DECIMALS)
    report.plots(
        reporting.roc(
            {name: ([0, *ROC_GRID], [0, *curve]) for name, curve in study.curves.items()},
            caption=f"Mean sensitivity of the {rounds} rounds at each specificity.",
        ),
        reporting.box_plot(
            aucs_of(study.folds),
            title="AUC in each round",
            x_label="Held-out AUC",
            v_lines=[(0.5, "chance")],
            caption="The rounds share their people, so they are not independent.",
        ),
    )
    if study.differences.height:
        report.heading("Differences between combinations")
        report.text(
            "The t-test is corrected for the overlap of rounds. Holm's p allows for the number of pairs."
        )
        report.table(study.differences, headers=_HEADERS, formats=_DECIMALS)


def _model(report: Page, study: Findings) -> None:
    report.section("Model", "Fitted on everyone. The command snpcore predict applies it to new people.")
    strongest = study.features.sort(pl.col("weight").abs(), descending=True, maintain_order=True).head(12)
    report.plots(
        reporting.bars(
            list(study.weights),
            list(study.weights.values()),
            notes=[f"{weight:.2f}" for weight in study.weights.values()],
            title="Weight of each source",
            x_label="Share of the kernel",
            x_limits=(0, 1),
            caption="A source that adds nothing to the others gets little weight, even if it predicts alone.",
        ),
        reporting.bars(
            strongest["feature"].to_list(),
            strongest["weight"],
            title="Strongest features",
            x_label="Change in the score",
            caption="From a feature's lowest training value to its highest. These are not tests.",
        )
        if strongest.height
        else None,
    )
    if study.settings["selection"]:
        report.text(
            "No known variants were given. The genotypes are one feature, the score of an SVM ensemble that "
            "selects and weighs variants within each training half. The command snpcore run names the loci."
        )


def _inputs(report: Page, study: Findings) -> None:
    if study.clinical is not None:
        report.section(
            "Clinical variables", "Cases against controls, one variable at a time: mean ± SD, or counts."
        )
        report.table(study.clinical, formats={"missing": "{:.1%}".format})
    if study.known is not None:
        report.section("Known variants").facts(_tally(study.known["fate"]))
        report.table(study.known, formats={"pos": str})
    report.section("People").facts(_tally(study.samples["fate"]))


def _tally(fates: pl.Series) -> dict[str, int]:
    return dict(sorted(fates.value_counts().rows(), key=lambda pair: (-pair[1], pair[0])))


def _methods(study: Findings) -> str:
    settings, sentences = study.settings, ["Sources were fused with snpcore, after Zhang et al. (2013)."]
    if "clinical" in study.weights:
        sentences.append(
            f"Clinical variables, and then people, with over {100 * settings['max_missing']:g}% of "
            "their values missing were dropped, and categories were coded as indicators."
        )
    if study.known is not None:
        tags = study.known.filter(fate="tagged").height
        sentences.append(
            "Variants were chosen from prior knowledge"
            + f"; {tags:,} that were not genotyped were replaced by tag SNPs (within "
            f"{settings['tag_kb']:g} kb, r² ≥ {settings['tag_r2']:g})" * (tags > 0) + "."
        )
    if settings["selection"]:
        sentences.append(
            "Within each training set, an SVM ensemble selected and weighed variants as one score."
        )
    if "images" in study.weights:
        detectors = " and ".join(f"{name.title()}-Laplace" for name in settings["detectors"])
        sentences.append(
            f"Each image's green channel was described by SIFT at {detectors} points, and counted as "
            f"{settings['words']} visual words learnt from training images alone."
        )
    penalty = "learnt with the weights" if settings["C"] == "auto" else f"C = {settings['C']:g}"
    sentences += [
        "Features were scaled to [0, 1] and divided by √(variance + 0.01). "
        "One linear kernel for each source was weighted by group-lasso "
        f"multiple kernel learning (Xu et al. 2010; p = {settings['norm']:g}, the SVM's penalty {penalty}).",
        f"Accuracy is the mean of {settings['repeats']} × 2-fold cross-validation with balanced training "
        f"sets and families kept whole (seed {settings['seed']}). Combinations were compared by the "
        "corrected resampled t-test (Nadeau and Bengio 2003).",
    ]
    return " ".join(sentences)
