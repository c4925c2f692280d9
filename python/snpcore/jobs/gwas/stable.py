"""The method `stable`: one whole-genome fit gives the tests, the signals, the heritability and the model."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from snpcore.association.loci import Scan, find_loci
from snpcore.association.responses import Responses, among_relatives, among_strangers
from snpcore.association.signals import Odds, fine_map
from snpcore.association.tests import Tests, test_variants
from snpcore.base import compute
from snpcore.data.products import Matrix, Standardized
from snpcore.data.traits import Trait
from snpcore.jobs.gwas.discoveries import Discoveries
from snpcore.jobs.gwas.fitting import MOST_VARIANTS, Fit, Fitted, fit_pool
from snpcore.jobs.gwas.journal import Journal
from snpcore.jobs.gwas.method import Method, Outcome, model_variants
from snpcore.jobs.gwas.preparation import Prepared
from snpcore.jobs.gwas.questions import Question
from snpcore.jobs.gwas.testing import Pass, Tested, test_all
from snpcore.jobs.gwas.variants import Ordered, OrderedRows
from snpcore.options.evaluation import Evaluation
from snpcore.options.quality import STABLE
from snpcore.prediction.ensemble import Ensemble
from snpcore.prediction.held_out import Scores
from snpcore.prediction.model import Model
from snpcore.prediction.predictors import Predictor, panel_predictor, whole_genome_predictor
from snpcore.quality.fates import VariantFate

log = logging.getLogger("snpcore")

# What the sampler holds for a variant whatever the fits (the band), and for each fit's variants and people.
_BAND_BYTES, _FIT_BYTES_A_VARIANT, _FIT_BYTES_A_PERSON = 700, 70, 700


def _model(question: Question, source: Ordered, rows: OrderedRows, x: Matrix, predictor: Predictor) -> Model:
    """The predictor for people of the study's average ancestry, as weights an allele."""
    used, terms = np.flatnonzero(predictor.weights), len(question.encoder.terms)
    weights = predictor.weights[used] * x.scale[used]
    variants, mean = model_variants(source, OrderedRows(rows[used]), weights, x.center[used])
    intercept, *covariates = predictor.coefficients[: 1 + terms].tolist()
    summary = question.setting.trait.summary()
    return Model("stable", variants, intercept - mean, 1.0, summary, question.encoder, tuple(covariates))


def _growth(question: Question, final: Predictor, folds: list[Predictor]) -> float:
    """The variance that the saved model explains over a fold's. It grows no faster than the people."""
    if not folds:
        return 1.0
    everyone, *fewer = (training.sum() for training in question.trainings)
    reach = max(float(np.mean([fold.reach for fold in folds])), 1e-300)
    return float(np.clip(final.reach / reach, 1, everyone / np.mean(fewer)))


class Stable(Method):
    thresholds, evaluation = STABLE, Evaluation(folds=5)

    def check(self, trait: Trait) -> None:
        """Every kind of trait will do."""

    def bytes_needed(self, people: int, variants: int, fits: int, terms: int) -> int:
        fitted = min(variants, MOST_VARIANTS) * (_BAND_BYTES + fits * _FIT_BYTES_A_VARIANT)
        return fitted + people * fits * (_FIT_BYTES_A_PERSON + 32 * terms)

    def study(self, prepared: Prepared, questions: Sequence[Question], journal: Journal) -> Iterator[Outcome]:
        ancestry, alike = prepared.ancestry, prepared.predictive is prepared.genome_wide
        relatives = (
            f", and {len(np.unique(prepared.families)):,} families in a mixed model" * ancestry.related
        )
        log.info(f"Allowing for {ancestry.components.shape[1]} components of ancestry{relatives}.")
        background = fitted = fit_pool(prepared, prepared.genome_wide, questions, alike, self.seed, journal)
        if not alike:
            fitted = fit_pool(
                prepared, prepared.predictive, questions, True, self.seed, journal.part("selection")
            )

        def test() -> Pass:
            responses = [self._responses(prepared, background, fits[0]) for fits in background.fits]
            screens = [question.screen(prepared, [question.people]) for question in questions]
            tester = partial(test_variants, responses=responses)
            return test_all(prepared, screens, [fits[0].fate for fits in fitted.fits], tester)

        found = journal.step("tests", Pass, test)
        with journal.timed("evaluation"), compute.locally():
            fold_tests = self._fold_tests(fitted)
        for number, question in enumerate(questions):
            setting, people, tested = question.setting, question.people, found.traits[number]
            whole, (final, *rest) = background.fits[number][0], fitted.fits[number]
            with journal.timed("signals"), compute.locally():
                own = self._find(prepared, found, tested, whole)
            with journal.timed("ensemble"), compute.locally():
                folds = [
                    self._fold(question, fitted, *pair) for pair in zip(rest, fold_tests[number], strict=True)
                ]
                ensemble = Ensemble.of(
                    own.scan.x.take(own.signal_rows), whole.null, setting.families, self.seed
                )
                stability, panel = ensemble.stability(), panel_predictor(setting, ensemble)
            predictor = whole_genome_predictor(setting, final.null, final.posterior)
            rows, weights = OrderedRows(fitted.pool.rows[fitted.rows]), np.zeros(len(prepared.tested))
            if prepared.pruned is not None:
                weights[rows] = predictor.weights * fitted.x.scale
            metrics = {
                "fdr": self.search.fdr,
                "mixed_model": ancestry.related,
                "n_signals": sum(len(locus.signals) for locus in own.mapped),
                **self._heritability(setting.trait, whole),
                f"{setting.trait.measure}_training": setting.trait.take(people).accuracy(
                    predictor.linear[people]
                ),
            }
            yield Outcome(
                checks=found.checks,
                tested=tested,
                scale=found.scale,
                loci=own.loci(prepared.tags[0], weights, stability, self.search.r2),
                model=_model(question, fitted.pool.source, rows, fitted.x, predictor),
                scores=[
                    Scores(m.linear[people], m.genetic[people], small.linear[people]) for m, small in folds
                ],
                metrics=metrics,
                signals=own.signals(),
                panel=_model(question, prepared.tested, own.signal_rows, ensemble.x, panel),
                columns=own.columns(),
                growth=_growth(question, predictor, [model for model, _ in folds]),
            )

    def _responses(self, prepared: Prepared, fitted: Fitted, fit: Fit) -> Responses:
        if not prepared.ancestry.related:
            return among_strangers(fit.null, fit.posterior)
        tested = np.unique(prepared.tested.layout.group)
        with compute.locally():
            return among_relatives(
                fit.null, fit.posterior, fitted.x, fitted.layout.group, prepared.families, tested
            )

    def _fold_tests(self, fitted: Fitted) -> list[list[Tests]]:
        """Each fold's own tests of the fitted variants, from which it chooses its panel."""
        responses = [among_strangers(fit.null, fit.posterior) for fits in fitted.fits for fit in fits[1:]]
        tests = iter(test_variants(fitted.x, fitted.layout.group, responses) if responses else ())
        return [[next(tests) for _ in fits[1:]] for fits in fitted.fits]

    def _fold(
        self, question: Question, fitted: Fitted, fit: Fit, tests: Tests
    ) -> tuple[Predictor, Predictor]:
        """A fold's model and its panel."""
        setting, usable = question.setting, fit.fate == VariantFate.kept
        scan = Scan(fitted.x, fitted.layout, tests, fit.null, usable[fitted.rows], max(int(usable.sum()), 1))
        x = fitted.x.take(
            np.unique([lead for own in find_loci(scan, self.search.fdr) for lead in own.leads]).astype(int)
        )
        panel = panel_predictor(setting, Ensemble.of(x, fit.null, setting.families, self.seed))
        return whole_genome_predictor(setting, fit.null, fit.posterior), panel

    def _find(self, prepared: Prepared, found: Pass, tested: Tested, fit: Fit) -> Discoveries:
        x = Standardized(prepared.tested.genotypes(prepared.people.kept), found.center, found.scale)
        first, finite = prepared.tags[1], np.isfinite(tested.tests.z)
        eligible = finite & ((first == np.arange(len(first))) | ~finite[first])
        scan = Scan(x, prepared.tested.layout, tested.tests, fit.null, eligible, max(int(finite.sum()), 1))
        odds = Odds.of(fit.posterior.prior, scan, max(scan.n_tests, len(prepared.genome_wide.rows)))
        loci = find_loci(scan, self.search.fdr)
        return Discoveries(scan, fine_map(scan, loci, first, odds, self.search.fdr, self.seed), odds)

    def _heritability(self, trait: Trait, fit: Fit) -> dict[str, Any]:
        h2, interval = fit.posterior.h2, list(fit.posterior.h2_interval)
        metrics = {"h2": h2, "h2_ci": interval}
        if factor := trait.liability_factor(self.search.prevalence):
            metrics["h2_liability"] = min(factor * h2, 1.0)
            metrics["h2_liability_ci"] = [min(factor * end, 1.0) for end in interval]
        return metrics
