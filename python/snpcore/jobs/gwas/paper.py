"""The method `paper`: Algorithm 3 of Saha 2021, as published."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from snpcore.association.scanning import effects
from snpcore.association.tests import Tests
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.base.stats import benjamini_hochberg, two_sided_p
from snpcore.data.covariates import Encoder
from snpcore.data.products import Standardized
from snpcore.data.traits import Trait
from snpcore.jobs.gwas.journal import Journal
from snpcore.jobs.gwas.method import Method, Outcome, companions, model_variants
from snpcore.jobs.gwas.preparation import Prepared
from snpcore.jobs.gwas.questions import Question
from snpcore.jobs.gwas.testing import test_all
from snpcore.jobs.gwas.variants import OrderedRows
from snpcore.options.evaluation import Evaluation
from snpcore.options.quality import PAPER
from snpcore.prediction.held_out import Scores
from snpcore.prediction.model import Model
from snpcore.prediction.paper import PaperFit, Settings, fit_paper
from snpcore.prediction.resampled import resampled_log_dor
from snpcore.quality.screens import barred

# The Gram matrix and its copies, for each pair of people.
_BYTES_A_PAIR = 48


def _scan(trait: Trait, covariates: Array, x: Standardized, _: Array) -> list[Tests]:
    """The logistic scan of Figure 1, as tests of one unit of `x`."""
    people = trait.known
    beta, se = effects(x.genotypes.take(samples=people), trait.take(people), covariates[people]).T
    with np.errstate(invalid="ignore", divide="ignore"):
        return [Tests(beta / se, beta / se, beta / x.scale, se / x.scale, np.ones(len(se)))]


class Paper(Method):
    """One fit for each fold. The model and the findings are those of the last fold's training people."""

    thresholds, evaluation = PAPER, Evaluation(holdout=0.4)

    def check(self, trait: Trait) -> None:
        if len(trait.groups()) != 2:
            raise InputError(f"--method paper needs cases and controls, and {trait.name} is {trait.kind}")
        if self.search.fit_on is not None:
            raise InputError("--method paper has no whole-genome model; leave out --fit-on")

    def bytes_needed(self, people: int, variants: int, fits: int, terms: int) -> int:
        return _BYTES_A_PAIR * people**2

    def study(self, prepared: Prepared, questions: Sequence[Question], journal: Journal) -> Iterator[Outcome]:
        for number, question in enumerate(questions):
            yield self._study(prepared, question, journal.part(f"trait{number + 1}" if number else ""))

    def _study(self, prepared: Prepared, question: Question, journal: Journal) -> Outcome:
        pool, settings, people, trait = (
            prepared.predictive,
            Settings(),
            question.people,
            question.setting.trait,
        )
        trainings, y = question.trainings[1:] or [people], trait.upper.astype(np.int64)
        screen, scores = question.screen(prepared, trainings), []
        fates = barred(pool.x.genotypes, pool.genome, pool.checks, [screen])[0]
        for number, (training, fate) in enumerate(zip(trainings, fates, strict=True)):
            if len(usable := np.flatnonzero(pool.tags.kept & (fate == 0))) == 0:
                raise InputError(
                    "every variant is missing more often in cases than in controls, or the reverse"
                )
            x = Standardized.centered(pool.x.genotypes.take(usable, training))
            fit = journal.step(
                f"ensemble{number + 1}", PaperFit, partial(fit_paper, x, y[training], settings, self.seed)
            )
            chosen, center = usable[fit.variants], x.center[fit.variants]
            everyone = Standardized(pool.x.genotypes.take(chosen, people), center, np.ones(len(chosen)))
            decision = everyone.dot(fit.weights[:, None])[:, 0] + fit.intercept
            origin = trait.link(y[training].mean())
            scores.append(Scores(origin + fit.slope * decision, decision))
        leads = OrderedRows(pool.rows[chosen])
        variants, _ = model_variants(pool.source, leads, fit.weights, center)
        intercept = float(origin + fit.slope * (fit.intercept - fit.weights @ center))
        model = Model("paper", variants, intercept, fit.slope, trait.take(training).summary(), Encoder(), ())
        sizes, mcc = fit.curve.T
        details: dict[str, Any] = {
            "inner_mcc": float(mcc.max()),
            "mcc_curve": {"size": sizes.astype(int).tolist(), "mcc": mcc.tolist()},
        }
        if question.plan.held_out:
            with journal.timed("evaluation"):
                held = ~training[people]
                details["log_dor"] = resampled_log_dor(
                    everyone.transposed(), y[people], held, settings, self.seed
                )
        with journal.timed("tests"):
            tester = partial(_scan, trait, question.setting.fixed[:, : 1 + len(question.encoder.terms)])
            found = test_all(prepared, [replace(screen, trainings=[training])], [fate], tester)
        (tested,) = found.traits
        p = two_sided_p(tested.tests.z)
        q = np.full(len(p), np.nan)
        q[np.isfinite(p)] = benjamini_hochberg(p[np.isfinite(p)], len(pool.rows))
        columns = {
            "variant": leads,
            "weight": fit.weights,
            "stability": fit.votes,
            "p": p[leads],
            "q": q[leads],
        }
        proxies = [rows.tolist() for rows in companions(prepared.tags[0], leads)]
        loci = pl.DataFrame(columns, nan_to_null=True).with_columns(
            proxies=pl.Series(proxies, dtype=pl.List(pl.Int64))
        )
        metrics = {"mixed_model": False, **dict.fromkeys(["h2", "h2_ci", "n_signals"]), "paper": details}
        return Outcome(
            found.checks, tested, found.scale, loci, model, scores[: len(question.plan.held_out)], metrics
        )
