"""The main job, end to end: QC, dedup, pruning, selection, evaluation and interpretation."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from snpcore import biology
from snpcore.base import compute
from snpcore.base.arrays import generator
from snpcore.base.errors import InputError
from snpcore.base.stats import genomic_inflation
from snpcore.io import output, read
from snpcore.jobs.gwas import frames, methods
from snpcore.jobs.gwas.journal import Journal
from snpcore.jobs.gwas.memory import check_memory
from snpcore.jobs.gwas.preparation import prepare
from snpcore.jobs.gwas.study import Study
from snpcore.linkage.edges import check_settings
from snpcore.options.biology import Biology
from snpcore.options.evaluation import Evaluation
from snpcore.options.quality import DEFAULTS, Defaults, Thresholds
from snpcore.prediction.held_out import evaluate
from snpcore.prediction.plan import make_plan, read_split
from snpcore.results import Provenance

log = logging.getLogger("snpcore")

DEFAULT_FOLDS = 5
PAPER_HOLDOUT = 0.4
_REFERENCES = (
    "go",
    "ids",
    "regulatory",
    "traits",
    "vep",
    "regulomedb",
    "build",
    "chain",
    "regulates",
    "trait_window_kb",
)


def run(
    cohort: Any,
    *,
    method: str = "stable",
    fdr: float = 0.1,
    folds: int | None = None,
    holdout: float | None = None,
    split: Any = None,
    genes: Any = None,
    sets: Any = None,
    window_kb: float = 400,
    r2: float = 0.9,
    maf: float | None = None,
    geno: float | None = None,
    mind: float | None = None,
    hwe: float | None = None,
    het_sd: float | None = None,
    king_cutoff: float | None = None,
    sex_check: bool = True,
    out: output.PathLike | None = None,
    seed: int = 1,
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: Any = None,
    **more: Any,
) -> Study:
    """Find the loci behind a case-control trait, measure how well they predict, and fit a model.

    Args:
        cohort: a `Cohort`, or anything that `read` takes. `maf` to `sex_check` are as in `qc`, and `more`
            takes the keywords of `read` (`pheno`, `covar`, `keep`) and those of `annotate` and `enrich` that
            name references (`go`, `regulatory`, `traits`, `build`, `chain`).
        method: `stable` controls the false discovery rate at `fdr` and allows for covariates, ancestry and
            relatives. `paper` is Saha 2021 as published.
        folds: outer folds of the evaluation (5); 0 fits without evaluating.
        holdout: evaluate on this share of people instead (0.4 for `paper`).
        split: a table that gives each IID its fold, or `train` or `test`.
        genes: a gene annotation, to name the genes of the loci.
        sets: gene sets to test those genes against.
        window_kb: the window of LD pruning, whose threshold is `r2`.
        out: a folder to save the results in. A long run that is killed continues from there.
        memory: the budget, such as "4G". The default is all that the machine or its container has.
        scheduler: the address of a Dask scheduler, or a `Client`. Its workers must see the genotype files.
    """
    limits = Thresholds(
        min_info=more.pop("min_info", None),
        drop_relatives=more.pop("drop_relatives", False),
        maf=maf,
        geno=geno,
        mind=mind,
        hwe=hwe,
        het_sd=het_sd,
        king_cutoff=king_cutoff,
        sex_check=sex_check,
    ).over(DEFAULTS[Defaults(method=method).method])
    Evaluation(folds=folds, holdout=holdout, split=split)
    check_settings(window_kb, r2)
    generator(seed)
    if not 0 < fdr < 1:
        raise InputError(f"fdr must be a share between 0 and 1, such as 0.1, not {fdr}")
    if folds is None and holdout is None and split is None:
        folds, holdout = (DEFAULT_FOLDS, None) if method == "stable" else (None, PAPER_HOLDOUT)
    options = {
        "method": method,
        "fdr": fdr,
        "folds": folds,
        "holdout": holdout,
        "window_kb": window_kb,
        "r2": r2,
    }
    options |= {**asdict(limits), "seed": int(seed)}
    with compute.limits(threads, memory, scheduler), compute.serial_blas(), Provenance() as provenance:
        provenance.watch(cohort, split, genes, sets, *more.values())
        files = {name: more.pop(name) for name in _REFERENCES if name in more}
        cohort, references = read(cohort, **more), None
        if genes is not None or sets is not None or files:
            references = biology.References(Biology(genes=genes, sets=sets, **files))
            references.check(cohort.variants)
        inputs = [*cohort.sources, split, *(references.paths if references else ())]
        provenance.watch(*inputs)
        if out is not None:
            Study.check(out, inputs, biology=references is not None)
        given_folds = None if split is None else read_split(split, cohort.samples)
        check_memory(cohort, method, (folds or 1) if given_folds is None else given_folds.n_unique())
        folder = None if out is None else Path(out).expanduser()
        journal = Journal(cohort, options, folder, given_folds, provenance)

        prepared = prepare(cohort, limits, window_kb, r2, journal)
        problem = prepared.problem
        given_folds = None if given_folds is None else given_folds.filter(prepared.kept)
        trait = cohort.trait.take(prepared.kept)
        evaluation = Evaluation(folds=folds, holdout=holdout, split=split)
        plan = make_plan(trait, prepared.families, evaluation, seed, given_folds)
        if method == "stable":
            outcome = methods.stable(prepared, plan, fdr, seed, journal)
        else:
            outcome = methods.paper(prepared, plan, seed, journal)
        with journal.timed("evaluation"):
            measures, held_out = evaluate(
                trait,
                problem.fixed,
                problem.structure.components.shape[1],
                prepared.families,
                plan,
                outcome.scores,
                prepared.x.take(prepared.own),
                prepared.genome.chromosome[prepared.own],
                outcome.growth,
            )

        flow = frames.quality_flow(prepared, outcome)
        log.info("\n".join(flow.lines))
        with journal.timed("tables"):
            variants = frames.variant_table(prepared, outcome)
            loci = frames.locus_table(prepared, outcome, variants)
            samples = frames.sample_table(prepared, plan.fold, held_out)
            with np.errstate(invalid="ignore", divide="ignore"):
                inflation = genomic_inflation(outcome.beta / outcome.se)
        metrics = {
            "method": method,
            "trait": trait.name,
            "kind": trait.kind,
            "n_cases": int(problem.y.sum()),
            "n_controls": int(len(problem.y) - problem.y.sum()),
            "n_variants": len(prepared.rows),
            "n_representatives": len(prepared.own),
            "n_loci": loci.height,
            "n_components": problem.structure.components.shape[1],
            "covariates": prepared.encoder.names,
            "lambda_gc": inflation,
            "qc": flow.metrics,
            **measures,
            **outcome.details,
        }
        model, interpretation = outcome.model, None
        del prepared, problem, outcome
        if references is not None:
            with journal.timed("biology"):
                interpretation = biology.interpret(loci, variants, references, seed=seed)
            loci = interpretation.loci
        record = provenance.record(options) | {"resumed": journal.resumed}
        study = Study(loci, variants, samples, metrics, model, record, interpretation)
        if out is not None:
            study.save(out)
            journal.clear()
        return study
