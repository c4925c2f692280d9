"""The results of `prioritize`, and their files."""

from snpcore.charts import Page, Plot, count
from snpcore.jobs.prioritize import report
from snpcore.jobs.prioritize.findings import Findings
from snpcore.results import Content, Format, Kind, Result


class Ranking(Findings, Result):
    """What `prioritize` found.

    Attributes:
        genes: the candidates, best first: `gene score rank support known_neighbours degree walk_rank`.
            `score` is a z-score among them, and `support` the closest known genes. With gene sets,
            `best_set` is the gene's set that is most enriched in known genes.
    """

    KIND = Kind(
        command="prioritize",
        format=Format("snpcore-prioritize"),
        files=("genes.tsv", "known_genes.tsv"),
        null="",
    )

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
