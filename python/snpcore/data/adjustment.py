"""The covariates of one trait: their design matrix, and the checks that they leave something to find."""

import logging
from collections.abc import Collection

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.data.covariates import Encoder, is_number, levels_of
from snpcore.data.traits import Trait

log = logging.getLogger("snpcore")

# A copy in other units, rounded, reaches this r² with the trait. A second measurement does not.
COPY_R2 = 0.999
# With fewer people, or fewer outside a covariate's commonest value, a perfect match may be chance.
LEAST_PEOPLE, LEAST_GROUP = 20, 5


def adjustment(
    covariates: pl.DataFrame | None, trait: Trait, optional: Collection[str] = ()
) -> tuple[Encoder, Array]:
    """The encoder, and its people × terms with no intercept. How each covariate is used is logged.

    `covariates` has a row for each value of `trait`, and the encoder is fitted on those who have one.
    Covariates that give the trait away, alone or together, are an error. `optional` is as in `Encoder.fit`.
    """
    if covariates is None:
        return Encoder(), np.empty((len(trait), 0))
    table, known = covariates.filter(trait.known), trait.take(trait.known)
    encoder = Encoder.fit(table, optional)
    design = encoder.encode(covariates)
    spans = {term.name: term.span for term in encoder.terms if term.span}
    for column in table.select(encoder.names):
        span = spans.get(column.name)
        if _restates(column.cast(pl.Float64).clip(*span) if span else column, known.values):
            fix = (
                "leave out X and Y with --chr"
                if column.name in optional
                else "leave it out with --covar-name"
            )
            raise InputError(f"covariate {column.name} {_fault(known)}; {fix}")
    if len(encoder.terms) > 1:
        fixed = np.column_stack([np.ones(len(known)), design[trait.known]])
        weights = known.regress(fixed)
        if _determines(fixed @ weights, known.values):
            large = np.abs(weights[1:]) > 0.05 * np.abs(weights[1:]).max()
            names = dict.fromkeys(
                term.name for term, counts in zip(encoder.terms, large, strict=True) if counts
            )
            raise InputError(
                f"a sum of the covariates {', '.join(names)} {_fault(known)}; leave one out with --covar-name"
            )
    if encoder.terms:
        log.info(f"Covariates: {', '.join(map(_described, table.select(encoder.names)))}.")
    return encoder, design


def _fault(trait: Trait) -> str:
    sides = list(trait.groups())
    what = f"separates {' from '.join(sides)}" if len(sides) > 1 else f"is {trait.name} under another name"
    return f"{what}, so no variant could be found"


def _described(column: pl.Series) -> str:
    kind = "number" if is_number(column) else f"{levels_of(column).drop_nulls().n_unique()} groups"
    missing = column.null_count() + (column.is_nan().sum() if column.dtype.is_float() else 0)
    return f"{column.name} ({kind}, {f'{missing:,}' if missing else 'none'} filled in)"


def _restates(column: pl.Series, y: Array) -> bool:
    """Whether a covariate, among those who have it, is `y` rescaled, recoded, rounded or cut into groups."""
    if is_number(column):
        x = column.cast(pl.Float64).to_numpy()
    else:
        frame = pl.DataFrame({"level": levels_of(column), "y": y})
        x = (
            frame.select(pl.when(pl.col("level").is_not_null()).then(pl.mean("y").over("level")))
            .to_series()
            .to_numpy()
        )
    x, y = x[given := np.isfinite(x)], y[given]
    if len(x) < LEAST_PEOPLE or min(len(v) - np.unique_counts(v).counts.max() for v in (x, y)) < LEAST_GROUP:
        return False
    r = np.corrcoef(pl.DataFrame([x, y]).select(pl.all().rank()).to_numpy().T)[0, 1]
    return bool(r**2 > COPY_R2) or _determines(np.sign(r) * x, y) or _was_cut(y, np.sign(r) * x)


def _steps(x: Array, y: Array) -> Array | None:
    """If `y` is a function of `x` that never falls, the places in order of `x` at which it rises."""
    order = np.argsort(x)
    rise, run = np.diff(y[order]), np.diff(x[order])
    return np.flatnonzero(rise) if (rise >= 0).all() and (run[rise > 0] > 0).all() else None


def _determines(x: Array, y: Array) -> bool:
    """Whether `y` rises with `x`, and leaves next to nothing unexplained."""
    return bool(
        np.ptp(x) > 0
        and np.ptp(y) > 0
        and (_steps(x, y) is not None or np.corrcoef(x, y)[0, 1] > COPY_R2**0.5)
    )


def _was_cut(y: Array, x: Array) -> bool:
    """Whether `x` is `y` cut into bands. Real groups that do not overlap thin out where they meet."""
    if (cuts := _steps(y, x)) is None:
        return False
    y = np.sort(y)
    within = np.sqrt(sum(len(band) * band.var() for band in np.split(y, cuts + 1)) / len(y))
    edges = y[np.minimum(cuts + 3, len(y) - 1)] - y[np.maximum(cuts - 2, 0)]
    return (
        bool(np.median(edges) <= max(within / 2, np.median(np.diff(np.unique(y)))))
        or len(cuts) > LEAST_PEOPLE
    )
