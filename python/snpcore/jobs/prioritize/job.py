"""`prioritize`: from known genes and a network to ranked candidates."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array, generator
from snpcore.biology.gene_sets import read_gene_sets
from snpcore.biology.network import read_network
from snpcore.biology.reference_files import paths_of
from snpcore.data.folds import family_folds
from snpcore.io import output
from snpcore.io.tables import Source
from snpcore.jobs.prioritize.memberships import place_sets
from snpcore.jobs.prioritize.model import score
from snpcore.jobs.prioritize.results import Ranking
from snpcore.jobs.prioritize.seeds import Seeds, place_seeds, read_seeds
from snpcore.jobs.prioritize.validation import cross_validate
from snpcore.jobs.prioritize.walks import Evidence, Walker, merged, random_walk
from snpcore.options import keywords
from snpcore.options.biology import SetFiles
from snpcore.options.prioritize import NetworkReading, Validating
from snpcore.options.running import Seed, Threads

LEAST_LOCI_TO_VALIDATE = 5

_BEYOND_CHANCE = np.log(2)  # the log lift of a gene that a walk visits as often as by chance


@keywords
def prioritize(
    seeds: Source,
    network: Source,
    *,
    out: output.PathLike | None = None,
    features: SetFiles,
    reading: NetworkReading,
    plan: Validating,
    chance: Seed,
    running: Threads,
) -> Ranking:
    """Ranks the genes of a network by how much they resemble known ones: SVM-RW, after Du et al. (2021).

    Args:
        seeds: the known genes: a list, a file, or a study or results folder whose loci have genes.
        network: STRING's links file, any table or list of edges, or what `read_network` gave.
        out: a folder to save the results in.
    """
    seed = chance.seed
    with compute.limits(running.threads), compute.serial_blas():
        loci, sources = read_seeds(seeds)
        sources += map(Path, paths_of(features.sets, features.go, plan.other_genes))
        if out is not None:
            Ranking.KIND.check(out, [*sources, network])
        graph = read_network(network, reading=reading)
        known = place_seeds(loci, graph, plan.other_genes)
        is_known, sets = np.isin(np.arange(graph.n_genes), list(known.locus)), None
        if collections := read_gene_sets(features.sets, features.go, regulates=features.regulates):
            sets = place_sets(collections, graph).without_copies_of(is_known)
        walker = Walker(graph, seed, sets)
        evidence = walker.evidence(split(known, plan.folds or 10, seed))
        scores, weights, setting = score(walker, evidence, plan.tune, seed)
        validation = None
        if plan.folds and len(evidence) > 1 and len(set(known.locus.values())) >= LEAST_LOCI_TO_VALIDATE:
            validation = cross_validate(walker, evidence, known, plan, seed)
        model = asdict(setting) | {
            "tuned": plan.tune,
            "restart": plan.restart,
            "seed": seed,
            "sets": [collection.name for collection in collections],
            "weights": dict(zip(walker.names, weights.round(6).tolist(), strict=True)),
        }
        candidates = _candidates(walker, evidence, scores, random_walk(graph, is_known, plan.restart))
        ranking = Ranking(candidates, graph, known, validation, model, (*sources, *graph.sources))
        if out is not None:
            ranking.save(out)
    return ranking


def split(known: Seeds, folds: int, seed: int) -> list[Array]:
    """The known genes of each fold. Neighbours at a locus are often paralogues, so they stay together."""
    nodes, loci = np.array(list(known.locus)), np.array(list(known.locus.values()))
    fold = family_folds(np.ones(len(nodes)), loci, folds, generator(seed))
    return [nodes[fold == index] for index in np.unique(fold)]


def _candidates(walker: Walker, evidence: Sequence[Evidence], scores: Array, walk: Array) -> pl.DataFrame:
    network, whole = walker.network, merged(evidence)
    known = np.isin(np.arange(network.n_genes), whole.nodes)
    supporters = [
        pl.when(pl.Series(strength > _BEYOND_CHANCE)).then(network.genes.gather(nodes))
        for nodes, strength in zip(whole.support.T, whole.support_strength.T, strict=True)
    ]
    table = pl.DataFrame({"gene": network.genes, "score": scores, "walk": walk, "degree": network.degree})
    if walker.sets:
        table = table.with_columns(best_set=walker.sets.best(known))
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
            pl.col("walk").rank("min", descending=True).cast(pl.Int64).alias("walk_rank"),
            pl.col("^best_set$"),
        )
    )
