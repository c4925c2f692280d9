"""A study's methods, as a paragraph to paste into a paper."""

import re
from typing import Any

from snpcore.biology.report import annotation_methods, enrichment_methods
from snpcore.charts.text import listed
from snpcore.jobs.gwas.findings import Findings
from snpcore.jobs.gwas.verdict import qc_remarks
from snpcore.jobs.gwas.wording import kind_of, method_of, trait_name

type Settings = dict[str, Any]

_REMOVED_FOR = {
    "no_status": "having no value of the trait",
    "missing": "missing calls",
    "sex_mismatch": "a sex mismatch",
    "heterozygosity": "outlying heterozygosity",
    "duplicate": "being duplicates",
    "status_conflict": "being duplicates whose traits disagree",
    "relative": "close kinship",
}


def methods_paragraph(study: Findings) -> str:
    options, metrics = study.provenance["options"], study.metrics
    biology = study.biology if study.loci.height else None
    sentences = [
        f"Genotypes were analysed with snpcore {study.provenance['versions']['snpcore']} (seed "
        f"{options['seed']}) for association with {trait_name(metrics)}"
        f"{', whose values were replaced by their normal scores' * bool(metrics.get('rint'))}.",
        _quality(study, options),
        "Quality control of people, kinship, ancestry and the whole-genome fit used a second genotype file."
        * bool(options.get("fit_on")),
        f"Duplicate variants were merged, and those with r² ≥ {options['r2']:g} within "
        f"{options['window_kb']:g} kb were pruned by PageRank, leaving {metrics['n_representatives']:,}.",
        method_of(metrics).description(),
        f"Effects are {kind_of(metrics).units}, for each copy of the effect allele.",
        _liability(study, options),
        _evaluation(study, options),
        annotation_methods(biology.annotation) if biology else "",
        enrichment_methods(biology.enrichment) if biology and biology.enrichment else "",
    ]
    return " ".join(filter(None, sentences))


def _variant_rules(options: Settings) -> list[str]:
    """The filters of a study of format 1, which did not record them in words."""
    geno, maf, hwe = options["geno"], options["maf"], options["hwe"]
    return [
        *[f"over {geno * 100:g}% missing calls"] * (geno < 1),
        f"minor allele frequency under {maf:g}" if maf else "one allele only",
        *["Hardy-Weinberg departure" if hwe is None else f"Hardy-Weinberg p < {hwe:g}"] * (hwe != 0),
    ]


def _quality(study: Findings, options: Settings) -> str:
    qc = study.metrics.get("qc")
    rules = qc["rules"] if qc else {"variants": _variant_rules(options), "people": []}
    screens = [f"{noun} with {listed(rules[noun], 'or')}" for noun in ("variants", "people") if rules[noun]]
    tally = dict(study.samples["fate"].value_counts().iter_rows())
    fates = [
        fate for fate in [*_REMOVED_FOR, *sorted(tally.keys() - {*_REMOVED_FOR, "kept"})] if fate in tally
    ]
    people = [f"{tally[fate]:,} for {_REMOVED_FOR.get(fate, fate.replace('_', ' '))}" for fate in fates]
    sentences = [
        f"We removed {'; and '.join(screens)}." * bool(screens),
        f"Of {study.samples.height:,} people, we left out {listed(people)}." * bool(people),
        f"This left {study.metrics['n_variants']:,} of {study.variants.height:,} variants, in "
        f"{kind_of(study.metrics).people}.",
        *(re.sub(r"; give .*", ".", remark) for remark in qc_remarks(study)),  # advice is not for a paper
    ]
    return " ".join(filter(None, sentences))


def _liability(study: Findings, options: Settings) -> str:
    if study.metrics.get("h2_liability") is None:
        return ""
    given = (
        f"a prevalence of {options['prevalence']:g}" if options.get("prevalence") else "the given prevalence"
    )
    return f"The heritability was put on the liability scale at {given}."


def _evaluation(study: Findings, options: Settings) -> str:
    metrics = study.metrics
    if metrics[kind_of(metrics).trait.measure] is None:
        return "Prediction was not evaluated."
    if options.get("folds"):
        plan = f"by {options['folds']}-fold cross-validation with families kept whole"
    elif options.get("holdout"):
        plan = f"on {metrics['n_held_out']:,} people held out at random, with families kept whole"
    else:
        plan = f"on {metrics['n_held_out']:,} people held out by a given split"
    return f"Prediction was evaluated {plan}; no model saw the trait of the people whom it scored."
