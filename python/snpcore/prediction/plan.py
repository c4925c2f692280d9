"""Who is held out from which fit."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from snpcore.base.arrays import Array, generator
from snpcore.base.errors import InputError
from snpcore.data.folds import family_folds, held_out_share
from snpcore.data.traits import Trait
from snpcore.io import read_people
from snpcore.io.tables import shown
from snpcore.options.evaluation import MAX_FOLDS, Evaluation

log = logging.getLogger("snpcore")

DEFAULT = Evaluation(folds=5)
MIN_TRAINING_GROUP = 5
TRAIN, TEST = "train", "test"
_COLUMNS = ["fold", "split", "set", "group"]
_WORDS = dict.fromkeys(["train", "training", "discovery"], TRAIN) | dict.fromkeys(
    ["test", "testing", "validation", "valid", "val", "holdout", "held-out", "heldout"], TEST
)


@dataclass(frozen=True)
class Plan:
    """Each person's `fold` by name, and the mask of each fold that is held out in its turn."""

    fold: pl.Series
    held_out: list[Array]

    @property
    def scored(self) -> Array:
        return np.any(self.held_out, axis=0)


def read_split(source: Any, samples: pl.DataFrame) -> pl.Series:
    """Each sample's fold from a table of ids and folds. People absent from it only ever train."""
    people = read_people(source, samples, _COLUMNS)
    column = people.table.find(*_COLUMNS) or (
        people.value_columns[0] if len(people.value_columns) == 1 else None
    )
    if column is None:
        raise InputError(
            f"{people.table.name}: it needs the ids and one column, `fold`, with each person's fold"
        )
    text = people.align(samples, [column]).text(column).str.to_lowercase()
    number = text.cast(pl.Float64, strict=False).cast(pl.String).str.strip_suffix(".0")
    fold = number.fill_null(text).replace(_WORDS).fill_null(TRAIN)
    if fold.n_unique() > MAX_FOLDS + 1:
        first = shown(fold.unique(maintain_order=True), 3)
        raise InputError(f"{people.table.name}: column {column} has over {MAX_FOLDS} folds ({first})")
    # A slip of the pen would otherwise be a fold of its own, whose model learns from the test people.
    stray = fold.filter(number.is_null() & ~fold.is_in([TRAIN, TEST])).unique(maintain_order=True)
    if len(stray) and (TEST in fold or number.is_not_null().any()):
        raise InputError(
            f"{people.table.name}: column {column} has {shown(stray, 3)} among its folds; "
            "write numbers, or train and test"
        )
    return fold


def make_plan(
    trait: Trait, families: Array, options: Evaluation, seed: int, split: pl.Series | None = None
) -> Plan:
    """The user's split, else one held-out share, else folds. Only the last two keep families whole.

    `split` is what `read_split` made of `options.split`, for these people.
    """
    options, rng, y = options.otherwise(DEFAULT), generator(seed), trait.upper
    holdout, folds = options.holdout, options.folds
    if split is not None:
        fold = split
        if pl.DataFrame({"family": families, "fold": fold}).n_unique() > len(np.unique(families)):
            log.warning("The split puts relatives in different folds, which flatters the scores.")
    elif holdout is not None:
        fold = pl.Series(np.where(held_out_share(y, families, holdout, rng), TEST, TRAIN))
    elif folds:
        fold = pl.Series(family_folds(y, families, int(folds), rng) + 1).cast(pl.String)
    else:
        return Plan(pl.Series("fold", [TRAIN] * len(y)), [])
    names = sorted(set(fold.unique()) - {TRAIN}, key=lambda name: (len(name), name))
    plan = Plan(fold.rename("fold"), [(fold == name).to_numpy() for name in names])
    if not names:
        raise InputError("nobody is held out: put some people in a fold or in `test`, or give --folds 0")
    if np.ptp(trait.values[plan.scored]) == 0:
        raise InputError(
            f"the held-out people must differ in {trait.name}; they are {trait.take(plan.scored).describe()}"
        )
    for name, held in zip(names, plan.held_out, strict=True):
        training = trait.take(~held)
        if min(training.counts().values()) < MIN_TRAINING_GROUP:
            least = " and ".join(f"{MIN_TRAINING_GROUP} {group}" for group in training.groups())
            raise InputError(
                f"holding out fold {name} leaves {training.describe()} to train on; "
                f"at least {least} are needed"
            )
    return plan
