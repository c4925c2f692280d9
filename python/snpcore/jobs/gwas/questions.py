"""One trait's part in a run: its people, its covariates, and who is held out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.data.adjustment import adjustment
from snpcore.data.covariates import Encoder
from snpcore.data.karyotype import UNKNOWN
from snpcore.data.traits import Trait
from snpcore.jobs.gwas.preparation import Prepared
from snpcore.options.evaluation import Evaluation
from snpcore.prediction.plan import Plan, make_plan
from snpcore.prediction.predictors import Setting
from snpcore.quality.fates import SampleFate
from snpcore.quality.screens import Screen
from snpcore.quality.sex import SEX_COVARIATE, with_sex_covariate

# A batch of traits shares one QC and one band of LD, so each must have this share of the batch's people.
LEAST_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Question:
    """A trait to study.

    Attributes:
        given: the trait of every input sample, and `sample_fate` what became of each.
        setting: the trait, NaN outside the study, and its fixed effects, for all whom QC kept.
        plan: the folds of the study's own people.
    """

    given: Trait
    sample_fate: Array
    setting: Setting
    encoder: Encoder
    plan: Plan

    @property
    def people(self) -> Array:
        return self.setting.trait.known

    @property
    def trainings(self) -> list[Array]:
        """The study's people, and then those without each fold."""
        masks = np.tile(self.people, (1 + len(self.plan.held_out), 1))
        for mask, held in zip(masks[1:], self.plan.held_out, strict=True):
            mask[self.people] = ~held
        return list(masks)

    def screen(self, prepared: Prepared, trainings: list[Array]) -> Screen:
        return Screen(self.setting.trait, trainings, prepared.context, prepared.probe)


def ask(
    prepared: Prepared, given: Trait, evaluation: Evaluation, split: pl.Series | None, seed: int
) -> Question:
    """It is an error if QC leaves too few people, or if the covariates give the trait away."""
    cohort, kept, components = prepared.cohort, prepared.people.kept, prepared.ancestry.components
    fate = prepared.people.fates_for(given, cohort.samples["IID"])
    trait = replace(given, values=np.where(fate == SampleFate.kept, given.values, np.nan)).take(kept)
    trait.check("QC leaves")
    table, sex = None if cohort.covariates is None else cohort.covariates.filter(kept), prepared.context.sex
    genomes = (prepared.tested.genome, prepared.genome_wide.source.genome)
    if np.any(sex != UNKNOWN) and any({"X", "Y", "XY", "PAR1", "PAR2"} & {*own.names} for own in genomes):
        table = with_sex_covariate(table, sex)
    encoder, design = adjustment(table, trait, optional=[SEX_COVARIATE])
    fixed = np.column_stack([np.ones(len(trait)), design, components])
    folds = None if split is None else split.filter(fate == SampleFate.kept)
    plan = make_plan(trait.take(trait.known), prepared.families[trait.known], evaluation, seed, folds)
    return Question(given, fate, Setting(trait, fixed, components.shape[1], prepared.families), encoder, plan)


def in_batches(traits: list[Trait]) -> list[list[Trait]]:
    """The traits in as few batches as keep each one's people a large share of its batch's."""
    batches: list[list[Trait]] = []
    for trait in sorted(traits, key=lambda trait: -trait.known.sum()):
        for batch in batches:
            if trait.known.sum() >= LEAST_SHARE * np.any([t.known for t in (*batch, trait)], axis=0).sum():
                batch.append(trait)
                break
        else:
            batches.append([trait])
    return batches
