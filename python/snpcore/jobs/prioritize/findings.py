"""What `prioritize` found, apart from how it is shown and saved."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from snpcore.biology.network import Network
from snpcore.jobs.prioritize.seeds import Seeds
from snpcore.jobs.prioritize.validation import MEASURES, METHODS, Validation


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The fields of a `Ranking`, and the tables and measures that follow from them."""

    genes: pl.DataFrame
    network: Network
    seeds: Seeds
    validation: Validation | None
    model: dict[str, Any]
    sources: tuple[Path, ...]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Cross-validated `auc` and the other `MEASURES`, and the same for the `baselines`."""
        held = self.validation
        ours, *others = (held.summary(method) if held else dict.fromkeys(MEASURES) for method in METHODS)
        return {
            **ours,
            "baselines": dict(zip(METHODS[1:], others, strict=True)),
            "folds": int(held.fold.max()) + 1 if held else 0,
            "n_known": len(self.seeds.locus),
            "n_candidates": self.genes.height,
            "n_edges": self.network.n_edges,
            "not_in_network": self.seeds.absent,
            "model": self.model,
        }

    @cached_property
    def known_genes(self) -> pl.DataFrame:
        """Each known gene in the network, with its fold and its rank by each method when it was held out."""
        held = self.validation
        nodes = held.nodes if held else list(self.seeds.locus)
        table = pl.DataFrame({"gene": self.network.genes.gather(nodes), "degree": self.network.degree[nodes]})
        if held is None:
            return table
        names = ("held_out_rank", "walk_rank", "degree_rank")
        ranks = {name: held.methods[method].rank for name, method in zip(names, METHODS, strict=True)}
        return table.with_columns(fold=held.fold + 1, **ranks).sort("held_out_rank", "gene")
