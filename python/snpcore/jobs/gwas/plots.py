"""Plots of a study, as `snpcore.run` and `Study.load` return it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from snpcore import charts as reporting
from snpcore.base.errors import InputError
from snpcore.charts import COLOURS, GREY, Plot, Series, count, number
from snpcore.charts.genomic import minus_log10

if TYPE_CHECKING:
    from snpcore.jobs.gwas.study import Study

MOST_PEOPLE = 6000
_STATUS = {"Controls": 0, "Cases": 1}
# What is left after each fate is dropped, in the order of the steps.
_VARIANT_STEPS = {
    "missing": "Called in enough samples",
    "hardy_weinberg": "In Hardy-Weinberg balance",
    "frequency": "Common enough",
    "duplicate": "Without duplicates",
    "proxy": "Without LD proxies",
    "missing_by_status": "Missing alike in cases, controls",
}
_SAMPLE_STEPS = {
    "no_status": "With a status",
    "missing": "Called at enough variants",
    "sex_mismatch": "Sex as recorded",
    "heterozygosity": "Usual heterozygosity",
    "duplicate": "Without duplicates",
    "relative": "Without close relatives",
}


def _funnel(fates: pl.Series, steps: dict[str, str], title: str) -> Plot:
    tally = dict(fates.value_counts().iter_rows())
    names, left, notes = ["Read"], [len(fates)], [f"{len(fates):,}"]
    for fate in [*steps, *sorted(set(tally) - {*steps, "kept"})]:
        if fate in tally:
            names.append(steps.get(fate, f"Without {fate}".replace("_", " ")))
            left.append(left[-1] - tally[fate])
            notes.append(f"{left[-1]:,} (−{tally[fate]:,})")
    if len(names) == 1:
        names, left, notes = [*names, "Passing every check"], left * 2, notes * 2
    colours = [GREY] * (len(names) - 1) + [COLOURS[0]]
    return reporting.bars(names, left, notes=notes, colours=colours, title=title)


def variant_funnel(study: Study) -> Plot:
    """How many variants are left after each step of QC and pruning that dropped any."""
    return _funnel(study.variants["fate"], _VARIANT_STEPS, "Variants")


def sample_funnel(study: Study) -> Plot:
    """How many people are left after each step of QC that dropped any."""
    return _funnel(study.samples["fate"], _SAMPLE_STEPS, "Samples")


def ancestry(study: Study) -> Plot:
    """Cases and controls on the first two principal components."""
    people = study.samples.drop_nulls(["PC1", "PC2"])
    shown = people.sample(min(people.height, MOST_PEOPLE), seed=0)
    groups = {name: shown.filter(status=status) for name, status in _STATUS.items()}
    used = study.metrics["n_components"]
    caption = (
        f"{count(used, 'component')} of ancestry {'stands' if used == 1 else 'stand'} out from noise."
        if used
        else "No component of ancestry stands out from noise."
    )
    return reporting.scatter(
        *(Series(group["PC1"], group["PC2"], name) for name, group in groups.items()),
        title="Ancestry",
        caption=caption
        + (f" A random {shown.height:,} people are shown." if shown.height < people.height else ""),
        x_label="Principal component 1",
        y_label="Principal component 2",
    )


def _named_loci(study: Study) -> pl.DataFrame:
    """The loci with a `label`, a `tip`, and the `p` of the lead's own test, which is what the plots show."""
    loci, variants = study.loci, study.variants
    own = (
        variants.lazy()
        .filter(pl.col("variant_id").is_in(loci["variant_id"].implode()))
        .select("variant_id", "p")
        .collect()
    )
    genes = loci["genes"] if "genes" in loci else pl.Series([None] * loci.height, dtype=pl.String)
    if study.biology is not None and "coding_genes" in study.biology.annotation.loci:
        genes = study.biology.annotation.loci["coding_genes"].fill_null(genes)
    tips = [
        f"{row['variant_id']} at "
        f"{row['chrom']}:{number(row['pos'])}{f', {listed:.80}' if listed else ''}\np = "
        f"{number(row['p'], 2)}, q = {number(row['q'], 2)}"
        for row, listed in zip(loci.iter_rows(named=True), genes, strict=True)
    ]
    named = loci.drop("p").join(own.unique("variant_id"), on="variant_id", how="left", maintain_order="left")
    return named.with_columns(
        label=pl.coalesce(genes.str.extract("^([^,]+)"), "variant_id"), tip=pl.Series(tips, dtype=pl.String)
    )


def _marks(study: Study) -> str:
    if study.loci.is_empty():
        return ""
    return (
        " Orange marks the chosen variants."
        if study.metrics["method"] == "paper"
        else " Orange marks the lead of each locus."
    )


def manhattan(study: Study, chrom: str | int | None = None) -> Plot:
    """Each variant's test along the genome, or along one chromosome, with the loci marked."""
    tested, loci = study.variants.select("chrom", "pos", "p").drop_nulls("p"), _named_loci(study)
    if chrom is not None:
        wanted = pl.col("chrom").str.to_uppercase().str.strip_prefix("CHR") == str(
            chrom
        ).upper().removeprefix("CHR")
        tested, loci = tested.filter(wanted), loci.filter(wanted)
        if tested.is_empty():
            raise InputError(f"no variant was tested on chromosome {chrom}")
    caption = f"The single-variant test of {count(tested.height, 'variant')}.{_marks(study)}"
    return reporting.manhattan(tested, loci, caption=caption)


def qq(study: Study) -> Plot:
    """The p-values against those of pure chance, with the loci marked."""
    caption = "Leaving the grey band early suggests confounding; a late rise is signal."
    return reporting.qq(study.variants["p"].drop_nulls(), _named_loci(study)["p"], caption=caption)


def p_values(study: Study) -> Plot:
    """A histogram of the variants' p-values."""
    return reporting.histogram(
        study.variants["p"].drop_nulls(),
        bins=20,
        title="P-values",
        caption="Chance alone gives bars of equal height.",
        x_label="p",
        y_label="Variants",
        x_limits=(0, 1),
    )


def stability(study: Study) -> Plot:
    """How often each locus is chosen again when the people change, against the strength of its test."""
    loci = _named_loci(study)
    paper = study.metrics["method"] == "paper"
    trials = (
        "bootstraps that chose each variant" if paper else "random halves of the people that keep each lead"
    )
    return reporting.scatter(
        Series(
            minus_log10(loci["p"]),
            loci["stability"],
            tips=loci["tip"].to_list(),
            labels=loci["label"].head(12).to_list(),
            colour=COLOURS[1],
        ),
        title="Stability",
        caption=f"The share of {trials}.",
        x_label="−log₁₀ p",
        y_label="Stability",
        y_limits=(-0.04, 1.08),
    )


def _held_out(study: Study) -> pl.DataFrame:
    if study.metrics["auc"] is None:
        raise InputError("this study held nobody out, so its prediction was not evaluated")
    return study.samples.drop_nulls("score")


def roc(study: Study) -> Plot:
    """The ROC curve of the held-out scores."""
    from snpcore.base import metrics

    people, (low, high) = _held_out(study), study.metrics["auc_ci"]
    name = f"AUC {study.metrics['auc']:.3f} ({low:.3f} to {high:.3f})"
    curve = metrics.roc(people["status"].to_numpy(), people["score"].to_numpy())[:2]
    return reporting.roc(
        {name: curve}, caption=f"{people.height:,} people, each scored by a model that never saw them."
    )


def calibration(study: Study) -> Plot:
    """The share of cases among held-out people with about the same predicted probability."""
    _held_out(study)
    found = study.metrics["calibration"]
    predicted, observed, n = (
        np.array([entry[key] for entry in found["bins"]]) for key in ("predicted", "observed", "n")
    )
    z2 = 1.96**2  # Wilson's interval
    centre, reach = (
        (n * observed + z2 / 2) / (n + z2),
        np.sqrt(z2 * n * observed * (1 - observed) + z2**2 / 4) / (n + z2),
    )
    return reporting.scatter(
        Series(
            predicted,
            observed,
            f"Slope {number(found['slope'], 2)}, Brier score {number(found['brier'])}",
            line=True,
            y_error=(centre - reach, centre + reach),
        ),
        title="Calibration",
        caption="Equal groups of held-out people, with 95% intervals. The diagonal is ideal.",
        x_label="Predicted probability",
        y_label="Share who are cases",
        x_limits=(0, 1),
        y_limits=(0, 1),
        diagonal=True,
    )


def scores(study: Study) -> Plot:
    """The held-out scores of cases and of controls."""
    people = _held_out(study)
    groups = {name: people.filter(status=status)["score"] for name, status in _STATUS.items()}
    return reporting.histogram(
        groups,
        bins=min(30, 8 + people.height // 20),
        title="Held-out scores",
        x_label="Score (log odds)",
        y_label="People",
        v_lines=[(0, "threshold")],
    )


def baselines(study: Study) -> Plot:
    """The model's held-out AUC beside that of simpler predictors."""
    _held_out(study)
    known = {
        "covariates_and_ancestry": "Covariates and ancestry",
        "clumping_thresholding": "Clumping and thresholding",
    }
    others = study.metrics["baselines"]
    aucs = [study.metrics["auc"], *(entry["auc"] for entry in others.values())]
    return reporting.bars(
        ["This model", *(known.get(name, name) for name in others)],
        aucs,
        notes=[f"{auc:.3f}" for auc in aucs],
        colours=[COLOURS[0]] + [GREY] * len(others),
        title="Beside simpler predictors",
        caption="All are scored on the same held-out people, and 0.5 is chance. Clumping is shown at its "
        "best threshold, which flatters it.",
        x_label="AUC",
        x_limits=(0, 1),
        v_lines=[(0.5, "")],
    )


def _paper(study: Study, key: str) -> dict[str, Any]:
    if key not in study.metrics.get("paper", {}):
        raise InputError(f"this study has no {key}; that needs method='paper', and people held out")
    return dict(study.metrics["paper"][key])


def mcc_curve(study: Study) -> Plot:
    """The paper's cross-validated MCC by the number of variants."""
    curve = _paper(study, "mcc_curve")
    held_out = study.metrics["mcc"]
    return reporting.scatter(
        Series(curve["size"], curve["mcc"], line=True, points=len(curve["size"]) < 40),
        title="MCC by number of variants",
        caption="Cross-validated on the people who ranked the variants, so it rises even for random labels.",
        x_label="Variants",
        y_label="Matthews correlation",
        h_lines=[] if held_out is None else [(held_out, "on held-out people")],
    )


def odds_ratios(study: Study) -> Plot:
    """Log diagnostic odds ratios over subsamples of the training people (Saha 2021, figure 2)."""
    found = _paper(study, "log_dor")
    return reporting.histogram(
        found["values"],
        bins=20,
        title="Resampled odds ratios",
        caption=f"Mean {number(found['mean'], 2)}; the paper's t-test gives p = "
        f"{number(found['t_p_value'], 2)}. Every value reuses one validation set, so that p is no evidence.",
        x_label="Log diagnostic odds ratio",
        y_label="Subsamples",
        v_lines=[(0, "no prediction")],
    )
