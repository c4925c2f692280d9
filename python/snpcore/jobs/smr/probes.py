"""The SMR test and HEIDI of every probe."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.stats import z_of_p
from snpcore.data.alleles import places
from snpcore.jobs.smr import heidi
from snpcore.jobs.smr.matching import Matched, Panel
from snpcore.jobs.smr.qtl import Qtl
from snpcore.jobs.smr.sumstats import variant_names
from snpcore.options.smr import Settings

_BLOCK_PROBES = 256
_BLOCK_CALLS = 1 << 25  # the most genotypes that a block holds, at five bytes each
_TESTED = [("probe", int), ("top", int), ("beta", float), ("se", float), ("log_p_heidi", float), ("m", int)]


class Cis(NamedTuple):
    """Usable variants around one probe, their effects on it, and which of them is the top eQTL."""

    probe: int
    variant: Array
    beta: Array
    se: Array
    top: int

    def take(self, rows: Array, top: int) -> Cis:
        return Cis(self.probe, self.variant[rows], self.beta[rows], self.se[rows], top)


@dataclass(eq=False)
class ProbeTests:
    """One GWAS against one eQTL study."""

    qtl: Qtl
    gwas: Matched
    panel: Panel | None
    settings: Settings

    def __post_init__(self) -> None:
        variants, probes = places(self.qtl.variants, self.qtl.probes)
        far = 1 << 50
        self._variant_place = np.where(self.gwas.used, variants.fill_null(-far).to_numpy(), -far)
        self._probe_place = probes.fill_null(far << 1).to_numpy()

    def cis(self, probes: Sequence[int], least_z: float = 0.0) -> Iterator[Cis]:
        """For each probe that has any, the usable variants in its window whose eQTL |z| reaches `least_z`."""
        window = self.settings.cis_wind * 1000
        for probe, (variant, beta, se) in zip(probes, self.qtl.effects(probes), strict=True):
            with np.errstate(all="ignore"):
                rows = np.flatnonzero(np.abs(beta) >= (least_z - 1e-3) * se)
            variant, beta, se = variant[rows], beta[rows].astype(np.float64), se[rows].astype(np.float64)
            near = np.abs(self._variant_place[variant] - self._probe_place[probe]) <= window
            if len(rows := np.flatnonzero(near & (se > 0) & np.isfinite(np.abs(beta) + se))):
                beta, se = beta[rows], se[rows]
                yield Cis(probe, variant[rows], beta, se, _top(np.abs(beta / se)))

    def gwas_log_p(self, variants: Array) -> Array:
        """The log of the GWAS's own p or, where it gives none, of the one that its effect and error imply."""
        given = self.gwas.log_p[variants]
        return np.where(
            np.isnan(given), heidi.log_p_of_z(self.gwas.beta[variants] / self.gwas.se[variants]), given
        )

    def heidi_variants(self, loci: Sequence[Cis]) -> Iterator[tuple[Cis, Array]]:
        """The variants that HEIDI uses, top first, and their correlations, for each locus that has enough."""
        if self.panel is None:
            return
        candidates = [locus for locus in map(self._candidates, loci) if locus is not None]
        if not candidates:
            return
        found = self.panel.found
        rows, where = np.unique(
            found.row[np.concatenate([c.variant for c in candidates])], return_inverse=True
        )
        linkage = heidi.Linkage(self.panel.genotypes.take(variants=rows).dosages().T)
        ends = np.cumsum([len(locus.variant) for locus in candidates])
        for locus, own in zip(candidates, np.split(where, ends[:-1]), strict=True):
            chosen = linkage.choose(own, np.abs(locus.beta / locus.se), locus.top, self.settings)
            if len(chosen) >= self.settings.heidi_min_m:
                locus, values = locus.take(chosen, 0), linkage.exact(own[chosen])
                values[found.swapped[locus.variant]] *= -1
                yield locus, values @ values.T

    def _candidates(self, locus: Cis) -> Cis | None:
        z = np.abs(locus.beta / locus.se)
        rows = np.flatnonzero(z**2 - z_of_p(self.settings.peqtl_heidi) ** 2 > heidi.TOLERANCE)
        if len(rows) > heidi.MOST_CANDIDATES and self.settings.heidi_mtd == 1:
            z[locus.top] = np.inf
            rows = rows[np.argsort(-z[rows], kind="stable")[: heidi.MOST_CANDIDATES]]
        top = np.flatnonzero(rows == locus.top)
        return locus.take(rows, int(top[0])) if len(top) and len(rows) >= self.settings.heidi_min_m else None

    def _heidi(self, loci: Sequence[Cis]) -> dict[int, tuple[float, int]]:
        """The log p and number of variants of each probe that HEIDI can test."""
        tested: list[Cis] = []
        totals: list[float] = []
        weights: list[Array] = []
        for batch in _batches(self.heidi_variants(loci)):
            members, correlations = zip(*batch, strict=True)
            _, variant, beta, se, _ = map(np.array, zip(*members, strict=True))
            scale = self.gwas.eqtl_scale[variant]
            effects = (beta * scale, se * scale, self.gwas.beta[variant], self.gwas.se[variant])
            total, eigenvalues = heidi.statistic(
                np.array(correlations), *effects, self.settings.smr_arithmetic
            )
            tested.extend(members)
            totals.extend(total)
            weights.extend(eigenvalues)
        log_p = heidi.log_tail(np.array(totals), weights, self.settings.smr_arithmetic)
        return {c.probe: (p, len(c.variant)) for c, p in zip(tested, log_p, strict=True) if not np.isnan(p)}

    def _block(self, probes: Sequence[int]) -> list[tuple[float, ...]]:
        """A `_TESTED` row for each probe whose top eQTL is strong enough."""
        needed = z_of_p(self.settings.peqtl_smr)
        least = min(needed, z_of_p(self.settings.peqtl_heidi)) if self.panel else needed
        loci = [c for c in self.cis(probes, least) if abs(c.beta[c.top]) >= needed * c.se[c.top]]
        outcome = self._heidi(loci)
        return [
            (c.probe, c.variant[c.top], c.beta[c.top], c.se[c.top], *outcome.get(c.probe, (np.nan, 0)))
            for c in loci
        ]

    def run(self, probes: Array) -> pl.DataFrame:
        """A row for each of `probes` that has a strong enough eQTL. P-values are given as natural logs."""
        calls = heidi.MOST_CANDIDATES * (self.panel.genotypes.n_samples if self.panel else 1)
        size = int(np.clip(_BLOCK_CALLS // calls, 1, _BLOCK_PROBES))
        blocks = [probes[start : start + size].tolist() for start in range(0, len(probes), size)]
        with compute.serial_blas():
            results = compute.thread_map(self._block, blocks, "testing probes")
        rows = np.array([row for block in results for row in block], _TESTED)
        probe, top, bx, sx, log_heidi, m = (rows[name].copy() for name, _ in _TESTED)
        bx, sx = bx * self.gwas.eqtl_scale[top], sx * self.gwas.eqtl_scale[top]
        by, sy = self.gwas.beta[top], self.gwas.se[top]
        with np.errstate(divide="ignore", invalid="ignore"):
            effect, error = by / bx, np.sqrt(sy**2 * bx**2 + sx**2 * by**2) / bx**2
        named = self.qtl.probes[probe].select(
            probeID="probe_id", ProbeChr="chrom", Gene="gene", Probe_bp="pos"
        )
        tops = self.qtl.variants[top].select(
            topSNP=variant_names(), topSNP_chr="chrom", topSNP_bp="pos", A1="a1", A2="a2"
        )
        figures = {
            "Freq": self.gwas.frequency[top],
            "b_GWAS": by,
            "se_GWAS": sy,
            "p_GWAS": self.gwas_log_p(top),
            "b_eQTL": bx,
            "se_eQTL": sx,
            "p_eQTL": heidi.log_p_of_z(bx / sx),
            "b_SMR": effect,
            "se_SMR": error,
            "p_SMR": heidi.log_p_of_z(effect / error),
            "p_HEIDI": log_heidi,
            "nsnp_HEIDI": pl.Series(m).replace(0, None),
            "probe": probe,
        }
        return named.hstack(tops).hstack(pl.DataFrame(figures).fill_nan(None))


def _top(strength: Array) -> int:
    """The strongest eQTL. As in the SMR program, a later one that ties with the best so far takes over."""
    best, top = -1.0, 0
    for index in np.flatnonzero(strength > strength.max() - 1e-3).tolist():
        if best - strength[index] < heidi.TOLERANCE:
            best, top = strength[index], index
    return top


def _batches(loci: Iterator[tuple[Cis, Array]]) -> Iterator[list[tuple[Cis, Array]]]:
    """Loci with the same number of variants, to be tested together. Large ones go alone, to spare memory."""
    by_size = defaultdict(list)
    for locus, r in loci:
        if len(r) > 64:
            yield [(locus, r)]
        else:
            by_size[len(r)].append((locus, r))
    yield from by_size.values()
