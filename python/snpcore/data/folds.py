"""Splitting people into folds that keep families whole and cases evenly spread."""

import numpy as np

from snpcore.base.arrays import Array


def _families(y: Array, families: Array | None) -> tuple[Array, Array]:
    """Each person's family as a number, and each family's controls and cases."""
    case = np.asarray(y, bool)
    family = np.arange(len(case)) if families is None else np.unique(families, return_inverse=True)[1]
    return family, np.column_stack([np.bincount(family, side) for side in (~case, case)])


def family_folds(y: Array, families: Array | None, k: int, rng: np.random.Generator) -> Array:
    """A fold from 0 to `k` − 1 for each person. With fewer families than folds, some folds stay empty.

    Families go first, largest first, each to the fold that has the fewest of its kinds of people.
    Single people then fill each class up evenly.
    """
    family, members = _families(y, families)
    size = members.sum(axis=1)
    order = rng.permutation(len(size))
    order = order[np.argsort(-size[order], kind="stable")]
    fold_of, load = np.zeros(len(size), np.int64), np.zeros((k, 2))
    scale = 1 / np.maximum(members.sum(axis=0), 1) ** 2
    for group in order[size[order] > 1]:
        fold_of[group] = np.argmin(load @ (members[group] * scale) + 1e-12 * load.sum(axis=1))
        load[fold_of[group]] += members[group]
    for side in (1, 0):
        singles = order[(size[order] == 1) & (members[order, side] == 1)]
        # Place s of fold f is filled in the order of load[f] + s, and on a tie the emptier fold first.
        places = load[:, side, None] + np.arange(len(singles)) + load[:, 1 - side, None] / (len(y) + 1)
        fold_of[singles] = np.argsort(places, axis=None, kind="stable")[: len(singles)] // max(
            len(singles), 1
        )
        load[:, side] += np.bincount(fold_of[singles], minlength=k)
    return fold_of[family]


def held_out_share(y: Array, families: Array | None, share: float, rng: np.random.Generator) -> Array:
    """A mask of about `share` of each class, with families whole."""
    family, members = _families(y, families)
    wanted = np.clip(np.round(share * members.sum(axis=0)), 1, None)
    held = np.zeros(len(members), bool)
    order = rng.permutation(len(members))
    for group in order:
        if np.all(members[group] <= wanted):
            held[group] = True
            wanted -= members[group]
    # Where families are large, one too many can come nearer than one too few.
    for group in order[~held[order]] if wanted.any() else ():
        if np.sum((wanted - members[group]) ** 2) < np.sum(wanted**2):
            held[group] = True
            wanted -= members[group]
    return held[family]
