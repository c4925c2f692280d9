"""The two methods, each from a prepared cohort to its findings, model and held-out scores."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy.special import logit

from snpcore.association.scanning import logistic_scan
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.base.stats import benjamini_hochberg, two_sided_p
from snpcore.data.covariates import Encoder
from snpcore.data.products import Standardized
from snpcore.jobs.gwas.journal import Journal
from snpcore.jobs.gwas.preparation import Prepared
from snpcore.prediction import loci
from snpcore.prediction.ensemble import StableFit, fit_stable
from snpcore.prediction.held_out import Scores
from snpcore.prediction.model import Model
from snpcore.prediction.paper import PaperFit, Settings, fit_paper
from snpcore.prediction.plan import Plan


@dataclass(frozen=True)
class Outcome:
    """What a method gives. Variants are numbered as those that passed QC.

    `findings` has `variant weight stability p q`, and perhaps more. `beta` and `se` are per allele.
    """

    findings: pl.DataFrame
    beta: Array
    se: Array
    barred: Array
    model: Model
    scores: list[Scores]
    growth: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)


def _model_variants(prepared: Prepared, variants: Array, weights: Array) -> tuple[pl.DataFrame, float]:
    """The model's table for `weights` per allele, and the mean score of the study's people."""
    frame = prepared.cohort.variants.select("variant_id", "chrom", "pos", "a1", "a2")[prepared.rows[variants]]
    weights, mean = weights.astype(np.float32), prepared.x.center[variants]
    return frame.with_columns(weight=weights, frequency=mean / np.float32(2)), float(
        weights.astype(float) @ mean
    )


def stable(prepared: Prepared, plan: Plan, fdr: float, seed: int, journal: Journal) -> Outcome:
    problem, own, genome, x = prepared.problem, prepared.own, prepared.genome, prepared.x
    final = journal.step("ensemble", StableFit, lambda: fit_stable(problem, plan.held_out, seed))
    with journal.timed("tests"):
        uneven = prepared.barred(np.ones(len(problem.y), bool))
    # A duplicate is tested as its first copy is, wherever it lies.
    chromosome = genome.chromosome[prepared.tags.first_copy]
    eligible = uneven == 0
    findings = journal.step(
        "tests",
        loci.Findings,
        lambda: loci.find(problem, final.strict, x, own, chromosome, genome.placed, eligible, fdr, seed),
    )
    weights, found = final.weights * problem.x.scale, findings.loci
    variants, mean_score = _model_variants(prepared, own[weights != 0], weights[weights != 0])
    intercept, *others = final.covariate_weights.tolist()
    model = Model(
        "stable",
        variants,
        intercept - mean_score,
        1.0,
        prepared.cohort.trait.take(prepared.kept).summary(),
        prepared.encoder,
        tuple(others),
    )
    beta = findings.tests.effect * x.scale
    table = pl.DataFrame(
        {
            "variant": own[found.leads],
            "weight": weights[found.leads],
            "stability": found.stability,
            "p": found.p,
            "q": found.q,
        }
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        se = np.abs(beta / findings.tests.z)
    return Outcome(
        table.hstack(_extents(prepared, found)),
        beta,
        np.where(np.isfinite(se), se, np.nan),
        uneven,
        model,
        [Scores(*columns) for columns in zip(final.log_odds.T, final.genetic.T, strict=True)],
        final.growth,
        {"fdr": fdr, "dense_share": final.dense_share, "genomic_control": findings.tests.control},
    )


def _extents(prepared: Prepared, found: loci.Loci) -> pl.DataFrame:
    """`start end n_variants` of each clump with its proxies. The span is on the lead's chromosome."""
    genome, locus = prepared.genome, np.full(len(prepared.rows), -1)
    locus[prepared.own[found.members]] = found.locus
    locus = locus[prepared.tags.tag]
    members = np.flatnonzero(locus >= 0)
    near = genome.placed[members] & (
        genome.chromosome[members] == genome.chromosome[prepared.own[found.leads]][locus[members]]
    )
    frame = pl.DataFrame({"locus": locus[members], "pos": genome.pos[members], "near": near})
    pos = pl.col("pos").filter("near")
    return (
        frame.group_by("locus")
        .agg(start=pos.min(), end=pos.max(), n_variants=pl.len())
        .sort("locus")
        .drop("locus")
    )


def paper(prepared: Prepared, plan: Plan, seed: int, journal: Journal) -> Outcome:
    """One fit for each fold. The model and the findings are those of the last fold's training people."""
    problem, own, settings, y = prepared.problem, prepared.own, Settings(), prepared.problem.y
    trainings = [~held for held in plan.held_out] or [np.ones(len(y), bool)]
    scores = []
    for number, training in enumerate(trainings):
        uneven = prepared.barred(training)
        usable = own[uneven[own] == 0]
        if len(usable) == 0:
            raise InputError("every variant is missing more often in cases than in controls, or the reverse")
        x = Standardized.centered(prepared.x.genotypes.take(usable, training))
        work = partial(fit_paper, x, y[training], settings, seed)
        fit = journal.step(f"ensemble{number + 1}", PaperFit, work)
        chosen, center = usable[fit.variants], x.center[fit.variants]
        everyone = Standardized(prepared.x.genotypes.take(chosen), center, np.ones(len(chosen)))
        decision = everyone.dot(fit.weights[:, None])[:, 0] + fit.intercept
        scores.append(Scores(logit(y[training].mean()) + fit.slope * decision, decision))
    variants, _ = _model_variants(prepared, chosen, fit.weights)
    variants = variants.with_columns(frequency=(center / 2).astype(np.float32))
    share = float(y[training].mean())
    intercept = float(logit(share) + fit.slope * (fit.intercept - fit.weights @ center))
    trait = prepared.cohort.trait.take(prepared.kept).take(training).summary()
    model = Model("paper", variants, intercept, fit.slope, trait, Encoder(), ())
    sizes, mcc = fit.curve.T
    details: dict[str, Any] = {
        "inner_mcc": float(mcc.max()),
        "mcc_curve": {"size": sizes.astype(int).tolist(), "mcc": mcc.tolist()},
    }
    if plan.held_out:
        from snpcore.prediction.resampled import resampled_log_dor

        with journal.timed("evaluation"):
            details["log_dor"] = resampled_log_dor(everyone.transposed(), y, ~training, settings, seed)
    with journal.timed("tests"):
        covariates = problem.fixed[:, : 1 + len(prepared.encoder.terms)]
        beta, se = logistic_scan(prepared.x.genotypes, y, covariates).T
    p = two_sided_p(beta / se)
    q = np.where(np.isnan(p), np.nan, benjamini_hochberg(np.nan_to_num(p, nan=1)))
    table = pl.DataFrame(
        {"variant": chosen, "weight": fit.weights, "stability": fit.votes, "p": p[chosen], "q": q[chosen]}
    )
    return Outcome(
        table.fill_nan(None),
        beta,
        se,
        uneven,
        model,
        scores[: len(plan.held_out)],
        details={"paper": details},
    )
