"""`prioritize` with its 10-fold cross-validation, beside networkx.

networkx does less: it reads the network and runs the plain walk with restart for the ten folds and the final
ranking, with no features, SVM or report.
"""

import gzip
from collections.abc import Iterator
from pathlib import Path

import networkx
import numpy as np
import polars as pl
import snpcore
from accuracy_network import NETWORKS, SETS, diseases
from harness import DATA, THREADS, Result, time_call, time_snpcore
from snpcore.jobs.prioritize import read_network


def plain_walks(path: Path, genes: list[str]) -> None:
    with gzip.open(path, "rt") as file:
        next(file)
        graph = networkx.parse_edgelist(file, data=[("weight", float)])
    for fold in range(11):
        training = [gene for index, gene in enumerate(genes) if index % 10 != fold]
        networkx.pagerank(graph, 0.5, dict.fromkeys(training, 1), tol=1e-10 / len(graph))


def compare(work: Path, path: Path, genes: list[str], size: str, sets: list[Path]) -> Result:
    (work / "known.txt").write_text("\n".join(genes))
    return Result(
        "prioritize, 10 folds" + ", GO and Reactome" * bool(sets),
        f"{size}, {len(genes)} known genes",
        time_call(lambda: snpcore.prioritize(genes, path, sets=sets, threads=THREADS), repeats=2),
        time_snpcore(
            "prioritize",
            work / "known.txt",
            "--network",
            path,
            *["--sets"] * bool(sets),
            *sets,
            "--out",
            work / "prioritize_out",
        ),
        "networkx, walks only",
        time_call(lambda: plain_walks(path, genes), repeats=1),
    )


def benchmarks(work: Path) -> Iterator[Result]:
    string = DATA / "network" / NETWORKS["string"]
    if string.exists():
        network = read_network(string)
        by_size = sorted(diseases(network).values(), key=len)
        for nodes, sets in ((by_size[0], []), (by_size[-1], SETS)):
            yield compare(work, string, network.genes.gather(nodes).to_list(), "STRING, 250,000 edges", sets)
    # As large as STRING's human network at its default score of 400.
    rng, path = np.random.default_rng(0), work / "edges.tsv.gz"
    ends = (20_000 * rng.random((2, 1_000_000)) ** 2).astype(int)
    edges = pl.DataFrame(
        {"gene1": ends[0], "gene2": ends[1], "weight": rng.integers(400, 1000, ends.shape[1])}
    )
    path.write_bytes(gzip.compress(edges.write_csv(separator="\t").encode(), 1))
    yield compare(work, path, [str(gene) for gene in range(0, 20_000, 200)], "1,000,000 random edges", [])
