"""Made-up genes and gene sets for a simulated cohort, with one pathway planted at its causal variants."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.intervals import holding
from snpcore.io import output

PLANTED = "SIM:PLANTED"
_N_SETS = 200
_EXONS = {"exonStarts": (0, 0.3, 0.55, 0.86), "exonEnds": (0.1, 0.37, 0.62, 1)}  # as shares of a gene
_RELATIVES = ("signalling", "receptor binding", "regulation", "transport", "vesicle traffic", "secretion")


@dataclass(frozen=True)
class SimulatedBiology:
    """`genes` is a table in UCSC's form, and `sets` has `set_id name gene`; `enrich` and `run` take both."""

    genes: pl.DataFrame
    sets: pl.DataFrame

    def write(self, folder: Path) -> None:
        """Write genes.tsv and sets.tsv into a folder that `output.folder` gave."""
        output.write_table(self.genes, folder / "genes.tsv")
        output.write_table(self.sets, folder / "sets.tsv")


def simulate_biology(variants: pl.DataFrame, causal: Iterable[str], seed: int = 1) -> SimulatedBiology:
    """Genes of varied length along `variants` (`variant_id chrom pos`), and sets of them.

    The set `SIM:PLANTED` has the gene at each of the `causal` variant ids, and six related sets have about
    half of them each. The other sets are random.
    """
    random = np.random.default_rng(seed)
    placed = variants.filter(pl.col("pos") > 0)
    targets = placed.filter(pl.col("variant_id").is_in(list(causal)))
    spans = placed.group_by("chrom", maintain_order=True).agg(
        first=pl.col("pos").min(), last=pl.col("pos").max()
    )
    if spans.is_empty():
        raise InputError("genes cannot be simulated for variants that have no position")
    spacing = np.clip((spans["last"] - spans["first"]).to_numpy().sum() / 4000, 10, 150_000)
    slots = pl.concat(_slots(chrom, first, last, spacing, random) for chrom, first, last in spans.iter_rows())
    hits = holding(targets, slots)
    length = (slots["end"] - slots["start"]).to_numpy()
    start = slots["start"].to_numpy() + (length * random.uniform(0, 0.3, slots.height)).astype(np.int64)
    end = slots["end"].to_numpy() - (length * random.uniform(0, 0.3, slots.height)).astype(np.int64)
    np.minimum.at(start, hits.feature, targets["pos"].to_numpy()[hits.variant])
    np.maximum.at(end, hits.feature, targets["pos"].to_numpy()[hits.variant])
    genes = slots.select(
        symbol=pl.format("SIM{}", pl.int_range(1, pl.len() + 1)),
        chrom="chrom",
        txStart=start - 1,
        txEnd=end,
        cdsStart=start + (end - start) // 20,
        cdsEnd=end - (end - start) // 12,
        **{name: _listed(start, end, shares) for name, shares in _EXONS.items()},
        strand=random.choice(["+", "-"], slots.height),
        biotype=pl.lit("protein_coding"),
    )

    def padded(own: np.ndarray, extra: int) -> np.ndarray:
        return np.union1d(own, random.choice(genes.height, min(extra, genes.height), replace=False))

    planted = random.permutation(np.unique(hits.feature))
    sets = [(PLANTED, "Planted pathway", padded(planted, 12))]
    for index, word in enumerate(_RELATIVES):
        half = np.array_split(planted, 2)[index // 3]
        own = np.r_[half[random.random(len(half)) < 0.85], planted[random.random(len(planted)) < 0.1]]
        sets.append((f"SIM:R{index + 1}", f"Planted pathway: {word}", padded(own, 12 + 4 * index)))
    for index, size in enumerate(np.geomspace(12, 150, _N_SETS).astype(int)):
        sets.append((f"SIM:{index + 1:03}", f"Random set {index + 1}", padded(planted[:0], size)))
    rows = [(set_id, name, members.tolist()) for set_id, name, members in sets]
    table = pl.DataFrame(rows, ["set_id", "name", "gene"], orient="row").explode("gene")
    return SimulatedBiology(genes, table.with_columns(gene=genes["symbol"].gather(table["gene"])))


def _listed(start: np.ndarray, end: np.ndarray, shares: tuple[float, ...]) -> pl.Expr:
    """The places, counted from 0, at these shares of each gene, between commas."""
    places = (pl.Series(start - 1 + ((end - start + 1) * share).astype(np.int64)) for share in shares)
    return pl.concat_str(places, separator=",")


def _slots(chrom: str, first: int, last: int, spacing: float, random: np.random.Generator) -> pl.DataFrame:
    """Stretches of log-normal length that tile a chromosome, one for each gene."""
    lengths = np.cumsum(random.lognormal(0, 0.9, int((last - first) / spacing) + 1))
    edges = np.unique(
        np.r_[first, first + np.ceil(lengths / lengths[-1] * (last + 1 - first))].astype(np.int64)
    )
    return pl.DataFrame({"chrom": chrom, "start": edges[:-1], "end": edges[1:] - 1})
