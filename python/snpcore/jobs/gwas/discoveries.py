"""One trait's fine-mapped loci, as the tables of an outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from snpcore.association.loci import Scan
from snpcore.association.signals import Mapped, Odds, inclusion_probabilities
from snpcore.base.arrays import Array
from snpcore.base.stats import two_sided_p
from snpcore.jobs.gwas.method import companions
from snpcore.jobs.gwas.variants import OrderedRows


@dataclass(frozen=True, eq=False)
class Discoveries:
    """One trait's loci, fine-mapped among all tested variants."""

    scan: Scan
    mapped: list[Mapped]
    odds: Odds

    @property
    def signal_rows(self) -> OrderedRows:
        return OrderedRows(
            np.unique([signal.variant for own in self.mapped for signal in own.signals]).astype(int)
        )

    def _span(self, own: Mapped) -> tuple[list[int] | None, int]:
        """A locus's first and last position, if its lead has one, and its number of variants."""
        layout, lead = self.scan.layout, own.locus.leads[0]
        likely = [[signal.variant, *signal.credible] for signal in own.signals]
        members = np.union1d(own.locus.members, np.concatenate(likely))
        near = members[layout.placed[members] & (layout.chromosome[members] == layout.chromosome[lead])]
        return layout.pos[near][[0, -1]].tolist() if layout.placed[lead] else None, len(members)

    def columns(self) -> dict[str, Array]:
        """`pip` and `r_lead`. Where windows overlap, a variant goes with the nearest locus."""
        layout = self.scan.layout
        r, nearest = np.full((2, len(layout)), [[np.nan], [np.inf]], np.float32)
        for own in self.mapped:
            start, end = self._span(own)[0] or (0, 0)
            pos = layout.pos[own.window]
            distance = np.maximum(np.maximum(start - pos, pos - end), 0)
            nearer = distance < nearest[own.window]
            r[own.window[nearer]], nearest[own.window[nearer]] = own.r[nearer], distance[nearer]
        return {"pip": inclusion_probabilities(self.scan, self.mapped, self.odds), "r_lead": r}

    def loci(self, tag: OrderedRows, weights: Array, stability: Array, min_r2: float) -> pl.DataFrame:
        """`weights` are the model's, for each tested variant, and `stability` is that of `signal_rows`."""
        rows, signals = [], self.signal_rows
        leads = np.array([own.locus.leads[0] for own in self.mapped], int)
        for own, lead, others in zip(self.mapped, leads, companions(tag, leads), strict=True):
            variants = [signal.variant for signal in own.signals]
            span, size = self._span(own)
            proxies = np.union1d(others, own.window[(own.r**2 >= min_r2) & (own.window != lead)])
            # A lead that was pruned has the weight of the variant that stands for it.
            weight = weights[tag[lead]] * np.sign(own.r[own.window == tag[lead]].sum())
            kept = stability[np.searchsorted(signals, variants)].max()
            p = two_sided_p(own.locus.z)
            rows.append(
                (
                    lead,
                    weight,
                    kept,
                    p,
                    own.locus.q,
                    proxies.tolist(),
                    *(span or (None, None)),
                    size,
                    len(variants),
                )
            )
        numbers = dict.fromkeys(["weight", "stability", "p", "q"], pl.Float64)
        whole = dict.fromkeys(["start", "end", "n_variants", "n_signals"], pl.Int64)
        schema: dict[str, Any] = {"variant": pl.Int64, **numbers, "proxies": pl.List(pl.Int64), **whole}
        return pl.DataFrame(rows, schema, orient="row")

    def signals(self) -> pl.DataFrame:
        rows = [
            (signal.variant, own.locus.leads[0], signal.probability, signal.credible.tolist())
            for own in self.mapped
            for signal in own.signals
        ]
        kinds: dict[str, Any] = {"probability": pl.Float64, "credible_set": pl.List(pl.Int64)}
        return pl.DataFrame(rows, {"variant": pl.Int64, "locus": pl.Int64, **kinds}, orient="row")
