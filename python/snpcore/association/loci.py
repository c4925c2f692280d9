"""From tests to loci: independent leads, the regions that they make, and their false discovery rate."""

from dataclasses import dataclass

import numpy as np

from snpcore import _core
from snpcore.association.tests import Tests
from snpcore.base import compute
from snpcore.base.arrays import Array, mask_of, spread_evenly
from snpcore.base.stats import benjamini_hochberg, two_sided_p, z_of_p
from snpcore.data.layout import UNKNOWN, Layout
from snpcore.data.products import Matrix
from snpcore.data.traits.nulls import Null

# A lead reaches as far as the significant variants that have this r² with it, up to this distance.
REACH_R2, REACH_BP = 0.25, 10_000_000
# Leads are of one locus if they have this r², or if their reaches come this near.
LINKED_R2, NEAR_BP = 0.1, 250_000
# A lead with this r² to a stronger one on another chromosome is that one, misplaced.
MISPLACED_R2 = 0.5
# A variant that the leads explain this well can show nothing but the errors of z and r.
COLLINEAR_R2 = 0.9
_COMPARED_PEOPLE = 4096


@dataclass(frozen=True, eq=False)
class Scan:
    """Tested variants: their genotypes with unit variance, places and tests, and the null model of those.

    `eligible` ones may lead, and `n_tests` is the number that the false discovery rate counts.
    """

    x: Matrix
    layout: Layout
    tests: Tests
    null: Null
    eligible: Array
    n_tests: int

    def correlations(self, x: Matrix, rows: Array, others: Matrix, other_rows: Array) -> Array:
        """Those of the scores of `x`, the variants `rows`, with the scores of `others`."""
        weighted = self.null.adjust(others) * self.null.weight.astype(np.float32)
        r = x.transposed_dot(weighted.T) / self.tests.norm[rows, None] / self.tests.norm[other_rows]
        return np.clip(r, -1, 1)


@dataclass(frozen=True, eq=False)
class Lead:
    """A variant that stands out given the stronger leads of its chromosome.

    `z` is the smaller of its own and its conditional one. `members` are the significant variants that it
    reaches, and `linked` the stronger leads that it is in LD with.
    """

    variant: int
    z: float
    members: Array
    linked: list[int]


@dataclass(frozen=True, eq=False)
class Locus:
    """A region: its `leads`, strongest first, and the significant `members` that they reach."""

    leads: Array
    members: Array
    z: float
    q: float


def _stepwise(scan: Scan, rows: Array, least_z: float) -> list[Lead]:
    """The leads among some significant variants, each chosen given those before it."""
    x, place = scan.x.take(rows).loaded(), scan.layout.take(rows)
    z, raw = np.abs(scan.tests.z[rows]).astype(float), scan.tests.raw_z[rows].astype(float)
    left, free = raw.copy(), np.ones(len(rows))
    factor, chosen, leads = np.empty((0, len(rows))), list[int](), list[Lead]()
    while True:
        given = z * np.clip(left / raw / np.sqrt(free.clip(1e-9)), 0, 1) * (free > 1 - COLLINEAR_R2)
        if not (open_ := given >= least_z).any():
            return leads
        # An unplaced variant leads only what no placed one accounts for.
        best = int(
            np.argmax(np.round(given, 3) * (open_ & place.placed if (open_ & place.placed).any() else 1))
        )
        r = scan.correlations(x, rows, x.take(slice(best, best + 1)), rows[[best]])[:, 0].astype(float)
        near = ~(place.mapped & place.mapped[best]) | (np.abs(place.pos - place.pos[best]) <= REACH_BP)
        linked = [int(rows[other]) for other in chosen if r[other] ** 2 >= LINKED_R2 and near[other]]
        leads.append(Lead(int(rows[best]), float(given[best]), rows[near & (r**2 >= REACH_R2)], linked))
        new = (r - factor[:, best] @ factor) / np.sqrt(free[best])
        left, free = left - new * left[best] / np.sqrt(free[best]), free - new**2
        factor, free[best] = np.vstack([factor, new]), 0
        chosen.append(best)


def _without_misplaced(scan: Scan, leads: list[Lead]) -> list[Lead]:
    """The leads, placed and strong ones first, but for those that repeat one of another chromosome."""
    leads = sorted(leads, key=lambda lead: (not scan.layout.placed[lead.variant], -lead.z, lead.variant))
    rows, n = np.array([lead.variant for lead in leads]), scan.x.shape[0]
    people = mask_of(spread_evenly(np.flatnonzero(scan.null.people), _COMPARED_PEOPLE), n)
    step = max(1, (1 << 22) // n)
    parts = (scan.null.adjust(scan.x.take(rows[at : at + step])) for at in range(0, len(rows), step))
    unit = np.vstack([part[:, people] for part in parts])
    unit /= np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1e-12)
    chromosome = scan.layout.chromosome[rows]
    limit = np.where(chromosome == UNKNOWN, LINKED_R2, MISPLACED_R2)[:, None]
    repeats = np.tril(((unit @ unit.T) ** 2 >= limit) & (chromosome[:, None] != chromosome)).any(axis=1)
    return [lead for lead, repeat in zip(leads, repeats, strict=True) if not repeat]


def _regions(layout: Layout, leads: list[Lead]) -> list[list[Lead]]:
    """The leads of each region, in the order of `leads`."""
    number = {lead.variant: at for at, lead in enumerate(leads)}
    edges = [(at, number[other]) for at, lead in enumerate(leads) for other in lead.linked if other in number]
    spans = []
    for at, lead in enumerate(leads):
        reach = np.array([*lead.members, lead.variant, *(other for other in lead.linked if other in number)])
        if layout.placed[lead.variant]:
            spans.append((reach[layout.placed[reach]].min(), reach[layout.placed[reach]].max(), at))
    end, before = -1, -1
    for first, last, at in sorted(spans):
        if end >= 0 and layout.chromosome[first] == layout.chromosome[end]:
            near = layout.mapped[first] and layout.pos[first] - layout.pos[end] <= NEAR_BP
            edges += [(at, before)] * bool(first <= end or near)
        end, before = max(end, last), at
    a, b = np.array(edges, np.uint32).reshape(-1, 2).T.copy()
    regions: dict[int, list[Lead]] = {}
    for lead, region in zip(leads, _core.components(len(leads), a, b).tolist(), strict=True):
        regions.setdefault(region, []).append(lead)
    return list(regions.values())


def least_z(discoveries: int, n_tests: int, fdr: float) -> float:
    """The z that Benjamini and Hochberg ask for where there are so many discoveries."""
    return z_of_p(min(fdr * discoveries / n_tests, 1))


def find_loci(scan: Scan, fdr: float) -> list[Locus]:
    """The loci, strongest first. Benjamini-Hochberg runs over all tests, and counts a region once."""
    size = np.abs(scan.tests.z)
    rows = np.flatnonzero(scan.eligible & (size >= z_of_p(fdr)))
    rows = rows[benjamini_hochberg(two_sided_p(size[rows]), scan.n_tests) <= fdr]
    if len(rows) == 0:
        return []
    chromosome, least = scan.layout.chromosome[rows], least_z(len(rows), scan.n_tests, fdr)
    parts = [rows[chromosome == name] for name in np.unique(chromosome)]
    found = compute.thread_map(lambda part: _stepwise(scan, part, least), parts, "finding loci")
    leads = [lead for part in found for lead in part]
    leads = _without_misplaced(scan, leads) if leads else []
    # Fewer discoveries ask for more of each, which may part a region in two or leave fewer still.
    while leads:
        regions = _regions(scan.layout, leads)
        z = np.array([max(lead.z for lead in region) for region in regions])
        q = benjamini_hochberg(two_sided_p(z), scan.n_tests)
        if (q <= fdr).any():
            least = min(least_z(int(np.sum(q <= fdr)), scan.n_tests, fdr), z[q <= fdr].min())
            if all(lead.z >= least for lead in leads):
                return [_locus(regions[at], z[at], q[at]) for at in np.argsort(-z, kind="stable")]
        leads = [lead for lead in leads if lead.z >= least and (q <= fdr).any()]
    return []


def _locus(leads: list[Lead], z: float, q: float) -> Locus:
    variants = np.array([lead.variant for lead in leads])
    return Locus(variants, np.unique(np.concatenate([variants, *(lead.members for lead in leads)])), z, q)
