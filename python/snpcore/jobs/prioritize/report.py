"""The report of `prioritize`: how well held-out genes are recovered, and the best candidates."""

from typing import Literal

import numpy as np
import polars as pl

from snpcore import charts as reporting
from snpcore.charts import Page, Plot, count
from snpcore.jobs.prioritize.findings import Findings
from snpcore.jobs.prioritize.model import LEAST_FOR_SVM
from snpcore.jobs.prioritize.validation import METHODS, TOP

NETWORK_GENES = 30

_NAMES = dict(zip(METHODS, ("SVM-RW", "Random walk", "Degree"), strict=True))
_HEADERS = {
    "gene": "Gene",
    "score": "Score",
    "rank": "Rank",
    "support": "Closest known genes",
    "known_neighbours": "Known neighbours",
    "degree": "Neighbours",
    "fold": "Fold",
    "held_out_rank": "Rank when held out",
    "walk_rank": "Rank by random walk",
    "degree_rank": "Rank by degree",
    "best_set": "Most enriched set",
    "auc": "AUC",
    "auc_ci": "95% interval",
    f"recall_at_{TOP}": f"Share in the top {TOP}",
    "auc_matched": "AUC among genes as well studied",
    "auc_other_genes": "AUC against other diseases' genes",
}


def verdict(ranking: Findings) -> tuple[Literal["good", "plain", "warn"], list[str]]:
    """Whether the ranking is to be believed, in a headline and its figures."""
    metrics = ranking.metrics
    if ranking.validation is None:
        return "plain", [
            "The ranking was not cross-validated, which needs --folds and known genes at 5 loci."
        ]
    low, high = metrics["auc_ci"]
    walk, degree = (baseline["auc"] for baseline in metrics["baselines"].values())
    figures = (
        f"Held-out AUC {metrics['auc']:.3f} (95% interval {low:.3f} to {high:.3f}); random walk {walk:.3f}, "
        f"degree alone {degree:.3f}. Among genes that are as well studied it is {metrics['auc_matched']:.3f}."
    )
    if (others := metrics["auc_other_genes"]) is not None:
        figures += f" Against other diseases' genes it is {others:.3f}."
    if low <= 0.5:
        return "warn", [
            "Hidden known genes are found no better than by chance, so do not trust the ranking.",
            figures,
        ]
    if not ranking.validation.beats("degree"):
        return "plain", [
            "Hidden known genes are found again, but not clearly better than by their degree alone.",
            figures,
        ]
    return "good", ["Hidden known genes are found again, and better than by their degree alone.", figures]


def cautions(ranking: Findings) -> list[str]:
    """A warning if the network seems to have been grown around the known genes, which no fold can undo."""
    known = len(ranking.seeds.locus)
    if ranking.validation is None or ranking.network.n_genes > 2000 or known < 0.05 * ranking.network.n_genes:
        return []
    return [
        f"{known:,} of this network's {ranking.network.n_genes:,} genes are known ones. If it was built "
        "around them, the held-out genes helped to choose it and the AUC is biased; use the whole network."
    ]


def page(ranking: Findings) -> Page:
    metrics, network = ranking.metrics, ranking.network
    made = Page(
        "Candidate genes",
        f"{network.name}: {count(network.n_genes, 'gene')}, {count(network.n_edges, 'edge')}",
    )
    tone, lines = verdict(ranking)
    made.verdict(*lines, tone=tone)
    for caution in cautions(ranking):
        made.note(caution)
    recall = metrics[f"recall_at_{TOP}"]
    made.cards(
        {
            "Known genes": (metrics["n_known"], f"{len(ranking.seeds.absent):,} more are not in the network"),
            "Candidates": metrics["n_candidates"],
            "Held-out AUC": metrics["auc"],
            f"Found in the top {TOP}": (recall if recall is None else f"{recall:.0%}", "of held-out genes"),
        }
    )
    made.section(
        "Candidates", "A score is in standard deviations above the mean candidate. It is not a probability."
    )
    made.plots(network_plot(ranking, NETWORK_GENES)).table(ranking.genes, headers=_HEADERS, most_rows=500)
    made.section("Known genes")
    if ranking.validation:
        figures = [{"Method": name, **ranking.validation.summary(method)} for method, name in _NAMES.items()]
        intervals = pl.Series("auc_ci", ["{:.3f} to {:.3f}".format(*f["auc_ci"]) for f in figures])
        table = pl.DataFrame(figures).with_columns(intervals)
        made.plots(roc_plot(ranking)).table(table.select(c for c in table if c.count()), headers=_HEADERS)
    ranks = dict.fromkeys(("held_out_rank", "walk_rank", "degree_rank"), "{:,.0f}".format)
    made.table(ranking.known_genes, headers=_HEADERS, formats=ranks, most_rows=500)
    if ranking.seeds.absent:
        made.text(f"Not in the network: {', '.join(ranking.seeds.absent[:500])}.")
    return made.section("Methods").copyable(_methods(ranking))


def roc_plot(ranking: Findings) -> Plot | None:
    if (held := ranking.validation) is None:
        return None
    curves = {f"{_NAMES[name]} ({m.share_beaten.mean():.3f})": m.roc() for name, m in held.methods.items()}
    return reporting.roc(
        curves, caption="Each known gene against all candidates, in the fold that held it out."
    )


def network_plot(ranking: Findings, top: int) -> Plot:
    best, network = ranking.genes.head(top), ranking.network
    supporters = (
        best["support"].drop_nulls().str.split(",").list.head(3).explode().unique(maintain_order=True)
    )
    known = [node for node in network.find(supporters.drop_nulls().head(top)) if node is not None]
    nodes = np.array([*network.find(best["gene"]), *known])
    names = network.genes.gather(nodes).to_list()
    return reporting.network(
        names,
        network.edges_among(nodes),
        groups=["candidate"] * best.height + ["known"] * len(known),
        tips=[f"{name}: rank {rank}" for name, rank in best.select("gene", "rank").iter_rows()]
        + names[best.height :],
        title=f"The top {count(best.height, 'candidate')}",
        caption="The best candidates, the known genes closest to them, and the edges among them all.",
    )


def _methods(ranking: Findings) -> str:
    metrics = ranking.metrics
    text = (
        f"We ranked {count(metrics['n_candidates'], 'gene')} by their likeness to "
        f"{count(metrics['n_known'], 'known gene')} in a network of {count(metrics['n_edges'], 'edge')}, "
        "with snpcore's version of SVM-RW (Du et al. 2021). Each gene was described by random walks from the "
        "known genes at three restart rates, by two spectral embeddings, and by its degree and clustering. "
    )
    if sets := metrics["model"].get("sets"):
        text += (
            f"Gene sets ({', '.join(sets)}) added how many it shares with the known genes, how enriched in "
            "them its sets are, and how many it has. "
        )
    if metrics["n_known"] < LEAST_FOR_SVM:
        return text + "The known genes were too few for an SVM, so the z-scores of these had fixed weights."
    text += (
        "A linear SVM on the z-scores of these, against other genes at large, was blended with a fixed score."
    )
    if ranking.validation is None:
        return text
    return (
        f"{text} In {metrics['folds']}-fold cross-validation, where held-out genes seeded no walk and "
        f"trained no model, the AUC against all other genes was {metrics['auc']:.3f}; a plain random walk "
        f"with restart {metrics['model']['restart']:g} gave {metrics['baselines']['random_walk']['auc']:.3f}."
    )
