"""The results of `prioritize`, and their files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from snpcore.biology.network import Network
from snpcore.charts import Page, Plot, count
from snpcore.jobs.prioritize import report
from snpcore.jobs.prioritize.seeds import Seeds
from snpcore.jobs.prioritize.validation import METHODS, TOP, Validation
from snpcore.results import Content, Format, Kind, Result


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """What `prioritize` found.

    Attributes:
        genes: the candidates, best first: `gene score rank support known_neighbours degree walk_rank`.
            `score` is a z-score among them, and `support` the closest known genes.
    """

    KIND = Kind(
        command="prioritize",
        format=Format("snpcore-prioritize"),
        files=("genes.tsv", "known_genes.tsv"),
        null="",
    )

    genes: pl.DataFrame
    network: Network
    seeds: Seeds
    validation: Validation | None
    model: dict[str, Any]
    sources: tuple[Path, ...]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Cross-validated `auc`, `auc_ci` and `recall_at_100`, and the same for the `baselines`."""
        held = self.validation
        blank = {"auc": None, "auc_ci": None, f"recall_at_{TOP}": None}
        ours, *others = (held.summary(method) if held else blank for method in METHODS)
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

    def __repr__(self) -> str:
        lines = [
            f"{count(self.genes.height, 'candidate')} ranked from "
            f"{count(len(self.seeds.locus), 'known gene')}; "
            f"the first are {', '.join(self.genes['gene'].head(8))}"
        ]
        return "\n".join([*lines, *report.verdict(self)[1], *report.cautions(self)])

    @property
    def files(self) -> dict[str, Content]:
        return {"genes.tsv": self.genes, "known_genes.tsv": self.known_genes}

    def page(self) -> Page:
        return report.page(self)

    def roc_plot(self) -> Plot | None:
        return report.roc_plot(self)

    def network_plot(self, top: int = report.NETWORK_GENES) -> Plot:
        """The best candidates with the known genes that support them."""
        return report.network_plot(self, top)
