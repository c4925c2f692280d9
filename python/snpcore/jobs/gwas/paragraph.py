"""A study's methods, as a paragraph to paste into a paper."""

from typing import TYPE_CHECKING, Any

from snpcore.biology.report import annotation_methods, enrichment_methods
from snpcore.charts.text import count, listed

if TYPE_CHECKING:
    from snpcore.jobs.gwas.study import Study

PAPER = "Saha et al. (2021, doi 10.1101/2021.10.22.21265388)"


def methods_paragraph(study: Study) -> str:
    options, metrics, biology = (
        study.provenance["options"],
        study.metrics,
        study.biology if study.loci.height else None,
    )
    sentences = [
        f"Genotypes were analysed with snpcore {study.provenance['versions']['snpcore']} (seed "
        f"{options['seed']}).",
        _quality(study, options),
        f"Duplicate variants were merged, and those with r² ≥ {options['r2']:g} within "
        f"{options['window_kb']:g} kb were pruned by PageRank, leaving {metrics['n_representatives']:,}.",
        _paper(metrics) if metrics["method"] == "paper" else _stable(metrics),
        _evaluation(study, options),
        annotation_methods(biology.annotation) if biology else "",
        enrichment_methods(biology.enrichment) if biology and biology.enrichment else "",
    ]
    return " ".join(filter(None, sentences))


def _quality(study: Study, options: dict[str, Any]) -> str:
    hardy_weinberg = (
        "Hardy-Weinberg departure" if options["hwe"] is None else f"Hardy-Weinberg p < {options['hwe']:g}"
    )
    variants = [
        f"over {options['geno'] * 100:g}% missing calls",
        f"minor allele frequency under {options['maf']:g}",
    ]
    variants += [hardy_weinberg] * (options["hwe"] != 0)
    reasons = {
        "no_status": "no status",
        "missing": "missing calls",
        "sex_mismatch": "a sex mismatch",
        "heterozygosity": "outlying heterozygosity",
        "duplicate": "being duplicates",
        "relative": "close kinship",
    }
    tally = dict(study.samples["fate"].value_counts().iter_rows())
    people = [f"{tally[fate]:,} for {reason}" for fate, reason in reasons.items() if fate in tally]
    metrics = study.metrics
    return (
        f"Of {study.variants.height:,} variants, those with {listed(variants, 'or')} were removed"
        + (f"; of {study.samples.height:,} people, we removed {listed(people)}" if people else "")
        + f". This left {metrics['n_variants']:,} variants in {metrics['n_cases']:,} cases "
        f"and {metrics['n_controls']:,} controls."
    )


def _stable(metrics: dict[str, Any]) -> str:
    fixed = [
        *metrics["covariates"],
        *([count(metrics["n_components"], "principal component")] if metrics["n_components"] else []),
    ]
    control = metrics.get("genomic_control", 1)
    scaled = f", genomic control by a factor of {control:.3f}," if control > 1 else ""
    return (
        f"An ensemble of sparse linear support vector machines, after {PAPER}, was fitted to subsamples and "
        "blended with a dense model on out-of-bag people. Each variant was tested in a mixed model on "
        f"genome-wide kinship{f', adjusted for {listed(fixed)}' if fixed else ''}, with the ensemble's "
        f"prediction from the other chromosomes as an offset{scaled} "
        "and a saddlepoint correction. Variants were clumped at r² 0.1, each lead was conditioned on "
        "stronger ones, and loci were called at a Benjamini-Hochberg false discovery rate "
        f"of {metrics['fdr']:g}."
    )


def _paper(metrics: dict[str, Any]) -> str:
    return (
        f"Variants were ranked by bootstrapped linear support vector machines as in {PAPER}, and the "
        f"{metrics['n_loci']:,} that gave the best cross-validated Matthews correlation on the training "
        "people were kept. This selection does not control the rate of false findings."
    )


def _evaluation(study: Study, options: dict[str, Any]) -> str:
    if study.metrics["auc"] is None:
        return "Prediction was not evaluated."
    if options["folds"]:
        plan = f"by {options['folds']}-fold cross-validation with families kept whole"
    elif options["holdout"]:
        plan = f"on {study.metrics['n_held_out']:,} people held out at random, with families kept whole"
    else:
        plan = f"on {study.metrics['n_held_out']:,} people held out by a given split"
    return (
        f"Prediction was evaluated {plan}; variant selection and model fitting saw the training people only."
    )
