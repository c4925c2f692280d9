"""Fine-mapping: each locus is fitted again with all its variants, under the whole-genome model's prior."""

from dataclasses import dataclass

import numpy as np

from snpcore import _core
from snpcore.association.loci import Locus, Scan, least_z
from snpcore.base import compute
from snpcore.base.arrays import Array, generator
from snpcore.data.products import Matrix
from snpcore.posterior.prior import Prior, spread_of

COVERAGE = 0.95
# A signal gathers the variants that have this r² with its lead.
SIGNAL_R2 = 0.25
# A locus's window reaches this far past its ends, and over so many variants or more (unmapped: the second).
MARGIN_BP, MARGIN_VARIANTS = 250_000, (25, 250)
# The refit takes the window's variants that have this r² with a lead, or this z given the leads.
REFIT_R2, REFIT_Z = 0.05, 2.5
MOST_REFITTED = 2000
# The leads of other loci that the refit is conditioned on.
NEIGHBOURS = 8
DRAWS = 400
# Beyond this share of the trait, the errors of z and of LD would be magnified into signals.
MOST_EXPLAINED = 0.5
# What is left below this z is no signal, and its variants get the probability of any other.
FAINT_Z = 3.0
_BATCH_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class Signal:
    """`probability` is that an effect lies among the `variant`'s neighbours in LD.

    `credible` are the fewest variants that hold it with probability `COVERAGE`, likeliest first; none if
    all of them together fall short.
    """

    variant: int
    probability: float
    credible: Array


@dataclass(frozen=True, eq=False)
class Mapped:
    """A locus with its `signals`. Each variant of its `window` has a `pip`, and an `r` with the lead."""

    locus: Locus
    signals: list[Signal]
    window: Array
    pip: Array
    r: Array


@dataclass(frozen=True, eq=False)
class Odds:
    """The prior in standard errors: each component's `odds`, and its `variances` for a spread of 1."""

    odds: Array
    variances: Array

    @classmethod
    def of(cls, prior: Prior, scan: Scan, variants: int) -> Odds:
        """The effects that the fit expects are shared among so many `variants`, pruned ones too."""
        odds, variances = prior.mixture(variants)
        se = scan.tests.se[:: max(1, len(scan.layout) // 4096)]
        null = scan.null
        # The se of a unit of x, on the scale of the fit's target.
        unit = np.sqrt(null.target @ null.target / null.degrees) / null.weight[null.people].mean()
        return cls(odds, variances / (np.nanmedian(se) / unit) ** 2 if np.isfinite(se).any() else variances)

    def log_odds(self, z: Array, spread: Array) -> Array:
        """The log posterior odds of an effect at each variant, from its z given all other effects."""
        half, odds = np.float32(0.5) * z.astype(np.float32) ** 2, np.float32(0)
        kept = [1 / (1 + np.float32(variance) * spread) for variance in self.variances]
        for prior, own in zip(self.odds, kept, strict=True):
            odds = odds + np.float32(prior) * np.sqrt(own) * np.exp((half * (kept[-1] - own)).clip(-60))
        return np.log(odds) + half * (1 - kept[-1])

    def alone(self, z: Array, spread: Array) -> Array:
        """The probability of an effect at each variant, were no other near."""
        return 1 / (1 + np.exp(-self.log_odds(z, spread)))


def _window(scan: Scan, locus: Locus, foreign: Array) -> Array:
    """The tested variants around a locus, but for the `foreign` ones of other loci."""
    layout, lead = scan.layout, locus.leads[0]
    inside = locus.members[layout.placed[locus.members] == layout.placed[lead]]
    if not layout.placed[lead]:
        inside = np.array([lead])
    margin = MARGIN_VARIANTS[not layout.mapped[lead]]
    low, high = max(inside[0] - margin, 0), min(inside[-1] + 1 + margin, len(layout))
    if layout.mapped[lead]:
        reach = slice(max(inside[0] - 50_000, 0), inside[-1] + 50_000)
        own = layout.take(reach)
        near = (own.pos >= layout.pos[inside[0]] - MARGIN_BP) & (
            own.pos <= layout.pos[inside[-1]] + MARGIN_BP
        )
        near = np.flatnonzero(near & own.mapped & (own.chromosome == layout.chromosome[lead])) + reach.start
        low, high = min(low, near[0]), max(high, near[-1] + 1)
    rows = np.arange(low, high)
    rows = rows[(layout.chromosome[rows] == layout.chromosome[lead]) & ~foreign[rows]]
    return np.union1d(rows[np.isfinite(scan.tests.z[rows])], locus.members)


def _correlations(scan: Scan, x: Matrix, rows: Array, columns: Array) -> Array:
    """Those of all the variants `rows`, which `x` holds, with the ones at `columns`."""
    step = max(16, _BATCH_CELLS // len(scan.null.people))
    parts = (columns[at : at + step] for at in range(0, len(columns), step))
    return np.hstack([scan.correlations(x, rows, x.take(part), rows[part]) for part in parts])


@dataclass(frozen=True, eq=False)
class _Peeled:
    """A signal's z and probability, and its `variants`, likeliest first.

    `chances` are those that each is the signal's cause, and `pip` adds the small effects that it may have.
    """

    z: float
    probability: float
    variants: Array
    chances: Array
    pip: Array

    @property
    def credible(self) -> int:
        """How many of the variants make its credible set; 0 if they all fall short."""
        placed = np.searchsorted(np.cumsum(self.chances), COVERAGE * self.chances.sum())
        count = max(placed, np.searchsorted(np.cumsum(self.pip), COVERAGE)) + 1
        return int(count) if count <= len(self.variants) else 0


def _peel(z: Array, r: Array, own: Array, spread: Array, draws: Array, prior: Odds) -> list[_Peeled]:
    """The signals of a refit among its `own` variants, strongest first.

    In each draw, a signal is the effect that gives its lead most among the lead's neighbours in LD. That one
    is lifted, and its conditional probability on each neighbour is averaged over the draws.
    """
    left, unused, every = z - draws @ r, draws * own, np.arange(len(draws))
    linked, signals = r * (r**2 > SIGNAL_R2), list[_Peeled]()
    while len(signals) < own.sum():
        strength = np.abs(unused.mean(axis=0) @ linked + left.mean(axis=0))
        lead = int(np.argmax(np.where(own, strength, -1)))
        near = np.flatnonzero((linked[lead] != 0) & own)
        gives: Array = unused[:, near] * r[lead, near]
        lifted = near[abs(gives).argmax(axis=1)]
        given = left[:, near] + unused[every, lifted, None] * r[np.ix_(lifted, near)]
        size, found = float(np.abs(given.mean(axis=0)).max()), unused[every, lifted].any()
        if signals and (size < FAINT_Z or not found):
            break
        unused[every, lifted] = 0
        log_odds = prior.log_odds(given, spread[near]).astype(np.float64)
        most = np.maximum(log_odds.max(axis=1, keepdims=True), 0)
        odds = np.exp(log_odds - most)
        each = odds / (np.exp(-most) + odds.sum(axis=1, keepdims=True))
        small = (unused[:, near] != 0) & (np.abs(unused[:, near]) < FAINT_Z)
        probability = 1 - np.mean((1 - each.sum(axis=1)) * ~small.any(axis=1))
        chances, pip = each.mean(axis=0), np.maximum(each, small).mean(axis=0)
        order = np.argsort(-np.round(chances, 6), kind="stable")
        signals.append(_Peeled(size, float(min(probability, 1)), near[order], chances[order], pip[order]))
    return signals


def _map(
    scan: Scan, locus: Locus, window: Array, others: Array, prior: Odds, least: float, seed: int
) -> Mapped:
    rows = np.concatenate([window, others])
    x, tests = scan.x.take(rows).loaded(), scan.tests
    leads = np.append(np.searchsorted(window, locus.leads), np.arange(len(window), len(rows)))
    r, raw = _correlations(scan, x, rows, leads).astype(float), tests.raw_z[rows].astype(float)
    among_leads = r[leads] + 1e-4 * np.eye(len(leads))
    slopes = np.linalg.solve(among_leads, r.T).T
    free = 1 - np.sum(slopes * r, axis=1)
    tempered = np.minimum(abs(tests.z[rows]) / abs(raw).clip(1e-9), 1)
    given = tempered * (raw - slopes @ raw[leads]) / np.sqrt(np.maximum(free, 0.1))
    spread = spread_of(x)
    pip = prior.alone(given, spread)

    nearness = np.max(r[:, : len(locus.leads)] ** 2, axis=1)
    nearness = np.where(np.abs(given) > REFIT_Z, np.maximum(nearness, SIGNAL_R2), nearness)
    nearness[leads] = 2
    ranked = np.argsort(-nearness, kind="stable")[:MOST_REFITTED]
    chosen = np.sort(ranked[nearness[ranked] >= REFIT_R2])
    part = x.take(chosen)
    among = _correlations(scan, part, rows[chosen], np.arange(len(chosen)))
    among = np.ascontiguousarray((among + among.T) / 2, np.float32)
    np.fill_diagonal(among, 1)
    # LD holds among the raw scores, so one factor serves them all: what refining did to the lead's.
    # Their errors still hold what the leads explain.
    explained = min(raw[leads] @ np.linalg.solve(among_leads, raw[leads]) / scan.null.degrees, MOST_EXPLAINED)
    z = (raw[chosen] * tempered[leads[0]] / np.sqrt(1 - explained)).astype(np.float32)
    key = int(generator(seed, int(locus.leads[0])).integers(1 << 63))
    draws = _core.sample_region(z, among, spread[chosen], (prior.odds, prior.variances), DRAWS, key)

    signals: list[Signal] = []
    for found in _peel(z, among, chosen < len(window), spread[chosen], draws, prior):
        places = chosen[found.variants]
        pip[places] = np.maximum(pip[places], found.pip)
        variants = rows[places]
        if not signals or (found.z >= least and all(variants[0] != signal.variant for signal in signals)):
            signals.append(Signal(int(variants[0]), found.probability, variants[: found.credible]))
    own = slice(len(window))
    return Mapped(locus, signals, window, pip[own], r[own, 0])


def inclusion_probabilities(scan: Scan, mapped: list[Mapped], prior: Odds) -> Array:
    """Each variant's probability of an effect: from its locus's refit, or else from its z alone."""
    pip = prior.alone(scan.tests.z, spread_of(scan.x))
    for own in mapped:
        pip[own.window] = 0
    for own in mapped:
        pip[own.window] = np.maximum(pip[own.window], own.pip)
    return pip


def fine_map(
    scan: Scan, loci: list[Locus], copies: Array, prior: Odds, fdr: float, seed: int
) -> list[Mapped]:
    """The signals of each locus. `copies` is each variant's first copy, which brings it into a window.

    A locus has its strongest signal, and each other whose z given the rest would make a locus.
    """
    if not loci:
        return []
    least, leads = least_z(len(loci), scan.n_tests, fdr), np.concatenate([locus.leads for locus in loci])
    foreign = np.zeros(len(scan.layout), bool)
    foreign[np.concatenate([locus.members for locus in loci])] = True
    later = np.flatnonzero((copies != np.arange(len(copies))) & np.isfinite(scan.tests.z))
    later = later[foreign[copies[later]]]
    foreign[later] = True

    def one(locus: Locus) -> Mapped:
        window = np.union1d(_window(scan, locus, foreign), later[np.isin(copies[later], locus.members)])
        lead = locus.leads[0]
        beside: Array = scan.layout.chromosome[leads] == scan.layout.chromosome[lead]
        others = np.setdiff1d(leads[beside], window)
        others = others[np.argsort(np.abs(others - lead), kind="stable")[:NEIGHBOURS]]
        return _map(scan, locus, window, others, prior, least, seed)

    return compute.thread_map(one, loci, "fine-mapping")
