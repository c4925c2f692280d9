"""`prioritize`: from known genes and a network to ranked candidates."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array, generator
from snpcore.base.errors import InputError
from snpcore.biology.network import Network, read_network
from snpcore.data.folds import family_folds
from snpcore.io import output
from snpcore.io.tables import Source
from snpcore.jobs.prioritize.model import score
from snpcore.jobs.prioritize.results import Ranking
from snpcore.jobs.prioritize.seeds import Seeds, place_seeds, read_seeds
from snpcore.jobs.prioritize.validation import cross_validate
from snpcore.jobs.prioritize.walks import FEATURES, Evidence, Walker, merged, random_walk

MAX_FOLDS = 100
LEAST_LOCI_TO_VALIDATE = 5

_BEYOND_CHANCE = np.log(2)  # the log lift of a gene that a walk visits as often as by chance


def prioritize(
    seeds: Source,
    network: Source,
    *,
    out: output.PathLike | None = None,
    folds: int = 10,
    tune: bool = False,
    restart: float = 0.5,
    min_score: float | None = None,
    protein_info: Source = None,
    ids: Source = None,
    seed: int = 1,
    threads: int | None = None,
) -> Ranking:
    """Ranks the genes of a network by how much they resemble known ones: SVM-RW, after Du et al. (2021).

    Args:
        seeds: the known genes: a list, a file, or a study or results folder whose loci have genes.
        network: STRING's links file, any table or list of edges, or what `read_network` gave.
        out: a folder to save the results in.
        folds: of the cross-validation, which keeps the genes of a locus together. 0 skips it.
        tune: lets `random_search` choose the SVM's C and its share of the score, within each fold.
        restart: the restart probability of the plain random walk that is reported beside the model.
        min_score, protein_info, ids: as for `read_network`.
    """
    if folds != 0 and not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"--folds must be from 2 to {MAX_FOLDS}, or 0 to skip cross-validation, not {folds}")
    with compute.limits(threads), compute.serial_blas():
        loci, sources = read_seeds(seeds)
        if out is not None:
            Ranking.KIND.check(out, [*sources, network])
        graph = read_network(network, protein_info=protein_info, ids=ids, min_score=min_score)
        known = place_seeds(loci, graph)
        walk = random_walk(graph, np.isin(np.arange(graph.n_genes), list(known.locus)), restart)
        walker = Walker(graph, seed)
        evidence = walker.evidence(split(known, folds or 10, seed))
        scores, weights, setting = score(walker, evidence, tune, seed)
        validation = None
        if folds and len(evidence) > 1 and len(set(known.locus.values())) >= LEAST_LOCI_TO_VALIDATE:
            validation = cross_validate(walker, evidence, known.locus, tune, restart, seed)
        model = {
            "c": setting.c,
            "svm_share": setting.svm_share,
            "tuned": tune,
            "restart": restart,
            "seed": seed,
        }
        ranking = Ranking(
            _candidates(graph, evidence, scores, walk),
            graph,
            known,
            validation,
            {**model, "weights": dict(zip(FEATURES, weights.round(6).tolist(), strict=True))},
            (*sources, *graph.sources),
        )
        if out is not None:
            ranking.save(out)
    return ranking


def split(known: Seeds, folds: int, seed: int) -> list[Array]:
    """The known genes of each fold. Neighbours at a locus are often paralogues, so they stay together."""
    nodes, loci = np.array(list(known.locus)), np.array(list(known.locus.values()))
    fold = family_folds(np.ones(len(nodes)), loci, folds, generator(seed))
    return [nodes[fold == index] for index in np.unique(fold)]


def _candidates(network: Network, evidence: Sequence[Evidence], scores: Array, walk: Array) -> pl.DataFrame:
    whole = merged(evidence)
    known = np.isin(np.arange(network.n_genes), whole.nodes)
    supporters = [
        pl.when(pl.Series(strength > _BEYOND_CHANCE)).then(network.genes.gather(nodes))
        for nodes, strength in zip(whole.support.T, whole.support_strength.T, strict=True)
    ]
    table = pl.DataFrame({"gene": network.genes, "score": scores, "walk": walk, "degree": network.degree})
    return (
        table.with_columns(
            support=pl.concat_str(supporters, separator=",", ignore_nulls=True).replace("", None),
            known_neighbours=(network.adjacency > 0) @ known.astype(np.int32),
        )
        .filter(~known)
        .sort("score", descending=True, maintain_order=True)
        .select(
            "gene",
            "score",
            pl.int_range(1, pl.len() + 1).alias("rank"),
            "support",
            "known_neighbours",
            "degree",
            walk_rank=pl.col("walk").rank("min", descending=True).cast(pl.Int64),
        )
    )
