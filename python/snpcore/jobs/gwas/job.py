"""The main job, end to end: QC, dedup, pruning, a method, evaluation and interpretation."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from snpcore import biology
from snpcore.base import compute
from snpcore.base.arrays import generator
from snpcore.base.errors import InputError
from snpcore.base.stats import genomic_inflation
from snpcore.data.cohort import Cohort
from snpcore.data.traits import Trait
from snpcore.io import on_same_people, output, read
from snpcore.jobs.gwas import frames
from snpcore.jobs.gwas.journal import Journal, fingerprint
from snpcore.jobs.gwas.locus_genotypes import genotype_files
from snpcore.jobs.gwas.memory import spare_memory
from snpcore.jobs.gwas.method import Method, Outcome
from snpcore.jobs.gwas.paper import Paper
from snpcore.jobs.gwas.preparation import Prepared, prepare
from snpcore.jobs.gwas.questions import Question, ask, in_batches
from snpcore.jobs.gwas.stable import Stable
from snpcore.jobs.gwas.studies import Studies
from snpcore.jobs.gwas.study import Study
from snpcore.options import keywords
from snpcore.options.biology import Biology
from snpcore.options.evaluation import Evaluation
from snpcore.options.gwas import Search
from snpcore.options.quality import Thresholds
from snpcore.options.reading import Reading
from snpcore.options.running import Scale, Seed, Threads
from snpcore.prediction.held_out import evaluate
from snpcore.prediction.plan import read_split
from snpcore.quality.fates import VariantFate
from snpcore.quality.flow import Flow
from snpcore.results import Provenance

log = logging.getLogger("snpcore")

METHODS: dict[str, type[Method]] = {"stable": Stable, "paper": Paper}


@keywords
def run(
    cohort: Any,
    *,
    out: output.PathLike | None = None,
    search: Search,
    reading: Reading,
    evaluation: Evaluation,
    limits: Thresholds,
    files: Biology,
    chance: Seed,
    cores: Threads,
    scale: Scale,
) -> Any:
    """Find the loci behind a trait, fine-map them, measure how well they predict, and fit a model.

    Args:
        cohort: a `Cohort`, or anything that `read` takes.
        out: a folder to save the results in. A long run that is killed continues from there.

    Returns:
        A `Study`, or for several traits `Studies`, which maps each one's name to its `Study`.
    """
    generator(chance.seed)
    method = METHODS[search.method](search, int(chance.seed))
    limits, evaluation = limits.over(method.thresholds), evaluation.otherwise(method.evaluation)
    options = asdict(replace(search, fit_on=search.fit_on is not None)) | asdict(limits)
    options |= {"folds": evaluation.folds, "holdout": evaluation.holdout, "seed": method.seed}
    with (
        compute.limits(cores.threads, scale.memory, scale.scheduler),
        compute.serial_blas(),
        Provenance() as provenance,
    ):
        provenance.watch(cohort, search.fit_on, evaluation.split, reading.paths)
        cohort, array = _read(cohort, reading, search)
        if (references := biology.read_references(files)) is not None:
            references.check(cohort.variants)
        cohorts = [own for own in (cohort, cohort.background, array) if own is not None]
        inputs = [*cohort.sources, *(array.sources if array else ()), evaluation.split]
        inputs += references.paths if references else ()
        provenance.watch(*inputs)
        traits, several = (
            list(cohort.traits or [cohort.trait]),
            len(cohort.traits) + len(cohort.trait_problems) > 1,
        )
        if out is not None and several:
            Studies.check(out, [trait.name for trait in traits], inputs, biology=references is not None)
        elif out is not None:
            Study.check(out, inputs, biology=references is not None)
        if search.prevalence is not None and not any(t.liability_factor(search.prevalence) for t in traits):
            raise InputError("--prevalence is a share of cases, and no trait here has any; leave it out")
        split = None if evaluation.split is None else read_split(evaluation.split, cohort.samples)
        folds = (evaluation.folds or 0) + bool(evaluation.holdout) if split is None else split.n_unique()
        spare = spare_memory(cohort, method, len(traits), folds)
        folder = None if out is None else Path(out).expanduser()
        journal = Journal(folder, lambda: fingerprint(cohorts, options, split), provenance)

        work = _Run(cohort, array, method, limits, evaluation, split, several, dict(cohort.trait_problems))
        with compute.limits(memory=spare):
            found = dict(work.studies(traits, journal))
        if not found:
            raise InputError(f"no trait could be studied; {next(iter(work.failures.values()))}")
        if references is not None:
            for name, study in found.items():
                with journal.timed("biology"):
                    meaning = biology.interpret(
                        study.loci, study.variants, references, signals=study.signals, seed=method.seed
                    )
                found[name] = replace(study, loci=meaning.loci, biology=meaning)
        record = provenance.record(options) | {
            "resumed": journal.resumed,
            "genotypes": genotype_files(str(path.absolute()) for path in cohort.sources),
        }
        found = {t.name: replace(found[t.name], provenance=dict(record)) for t in traits if t.name in found}
        result = Studies(found, failures=work.failures) if several else found[traits[0].name]
        if out is not None:
            result.save(out)
            journal.clear()
        return result


def _read(source: Any, reading: Reading, search: Search) -> tuple[Cohort, Cohort | None]:
    """The cohort to test and, with `--fit-on`, the array calls of the same people."""
    cohort = read(source, reading=reading)
    if search.fit_on is None:
        return cohort, None
    return on_same_people(cohort, read(search.fit_on, autosomes=reading.autosomes, exclude=reading.exclude))


@dataclass(frozen=True, eq=False)
class _Run:
    """A run's settings, and why each trait that failed did. Of `several` traits, one may fail alone."""

    cohort: Cohort
    array: Cohort | None
    method: Method
    limits: Thresholds
    evaluation: Evaluation
    split: pl.Series | None
    several: bool
    failures: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def _alone(self, *traits: Trait) -> Iterator[None]:
        try:
            yield
        except InputError as problem:
            if not self.several:
                raise
            for trait in traits:
                self.failures[trait.name] = str(problem)
                log.warning(f"{trait.name} is left out: {problem}")

    def studies(self, traits: list[Trait], journal: Journal) -> Iterator[tuple[str, Study]]:
        """Each trait's study, as yet without biology or provenance."""
        for trait in traits:
            with self._alone(trait):
                self.method.check(trait)
                trait.check("the cohort has")
        for number, batch in enumerate(in_batches([t for t in traits if t.name not in self.failures])):
            own = journal.part(f"batch{number + 1}" if number else "")
            wanted, questions = np.any([trait.known for trait in batch], axis=0), []
            with self._alone(*batch):
                prepared = prepare(self.cohort, self.array, wanted, self.limits, self.method.search, own)
                for trait in batch:
                    with self._alone(trait):
                        questions.append(ask(prepared, trait, self.evaluation, self.split, self.method.seed))
            outcomes = self.method.study(prepared, questions, own) if questions else ()
            for question, outcome in zip(questions, outcomes, strict=True):
                yield question.given.name, _study(prepared, question, outcome, self.method, own)


def _measures(
    prepared: Prepared, question: Question, outcome: Outcome
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The held-out measures. The baseline may use the variants that no fold's screens barred."""
    setting, people, pool = question.setting, question.people, prepared.predictive
    rows = pool.representatives
    x = pool.x.take(rows)
    x = replace(x, genotypes=x.genotypes.take(samples=people))
    trait, families = setting.trait.take(people), prepared.families[people]
    fixed, chromosome = setting.fixed[people], pool.layout.chromosome[rows]
    return evaluate(
        trait,
        fixed,
        setting.n_components,
        families,
        question.plan,
        outcome.scores,
        x,
        chromosome,
        outcome.growth,
    )


def _study(
    prepared: Prepared, question: Question, outcome: Outcome, method: Method, journal: Journal
) -> Study:
    trait, fate, tested = question.setting.trait, outcome.tested.fate, prepared.tested
    with journal.timed("evaluation"):
        measures, held_out = _measures(prepared, question, outcome)
    n_barred = int(np.sum(fate != outcome.checks.fate))
    people = prepared.context, question.sample_fate, question.given.groups()
    flow = Flow.of(
        *people, tested.genome, fate, imputed=tested.cohort.genotypes.has_dosages, n_barred=n_barred
    )
    log.info("\n".join(flow.lines))
    with journal.timed("tables"):
        variants = frames.variant_table(prepared, outcome)
        loci, samples = (
            frames.locus_table(prepared, outcome, variants),
            frames.sample_table(prepared, question, held_out),
        )
        signals = (
            None if outcome.signals is None else frames.signal_table(prepared, outcome.signals, variants)
        )
    metrics = {
        "method": method.search.method,
        "trait": trait.name,
        "kind": trait.kind,
        "rint": trait.rint,
        **trait.counts(),
        "n_variants": int(np.sum(outcome.checks.fate == VariantFate.kept)),
        "n_representatives": len(prepared.predictive.representatives),
        "n_loci": loci.height,
        "n_components": question.setting.n_components,
        "ancestry_checked": prepared.ancestry.checked,
        "covariates": question.encoder.names,
        "lambda_gc": genomic_inflation(outcome.tested.tests.z),
        "qc": flow.metrics,
        **measures,
        **outcome.metrics,
    }
    related, design = (
        prepared.people.pairs.table(prepared.cohort.samples),
        frames.design_table(prepared, question),
    )
    parts: dict[str, Any] = {"signals": signals, "panel": outcome.panel, "related": related, "design": design}
    return Study(loci, variants, samples, metrics, outcome.model, {}, **parts)
