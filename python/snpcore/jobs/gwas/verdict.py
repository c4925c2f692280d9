"""A study's result in plain words."""

from snpcore.jobs.gwas.findings import Findings


def verdict(study: Findings) -> list[str]:
    """The result in plain words: what was found, then how well the model predicts."""
    metrics, found = study.metrics, study.loci.height
    people = f"{metrics['n_cases']:,} cases and {metrics['n_controls']:,} controls"
    if metrics["method"] == "paper":
        lines = [
            f"The published method chose {found:,} variants from {people}. It has no error control, "
            "and chooses some even for random labels."
        ]
    elif found:
        loci = "1 locus" if found == 1 else f"{found:,} loci"
        lines = [f"Found {loci} at a false discovery rate of {metrics['fdr']:g}, in {people}."]
    else:
        lines = [f"Nothing found: no locus passes a false discovery rate of {metrics['fdr']:g} in {people}."]
    if metrics["auc"] is None:
        return [*lines, "Prediction was not evaluated."]
    low, high = metrics["auc_ci"]
    evidence = "predict" if metrics["p_value"] < 0.05 else "are not shown to predict"
    return [
        *lines,
        f"Held-out AUC is {metrics['auc']:.3f} (95% interval {low:.3f} to {high:.3f}); "
        f"covariates and ancestry alone give {metrics['auc_covariates']:.3f}.",
        f"The genotypes {evidence} the trait beyond those (p = {metrics['p_value']:.2g}).",
    ]
