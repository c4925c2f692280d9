"""How well `prioritize` finds held-out disease genes: `python benches/accuracy_network.py [NETWORK ...]`.

The diseases are those of Guney et al. (2016) with 30 to 150 genes in the network. A checksum of its name puts
each in the half that the model's settings were chosen on, or in the other. Random gene sets are the control.
"""

import argparse
import gzip
import zlib

import numpy as np
import polars as pl
from harness import DATA
from snpcore.base import compute
from snpcore.biology import GeneIds
from snpcore.jobs.prioritize import Network, read_network
from snpcore.jobs.prioritize.ranking import split
from snpcore.jobs.prioritize.seeds import Seeds
from snpcore.jobs.prioritize.validation import METHODS, cross_validate
from snpcore.jobs.prioritize.walks import Walker

NETWORKS = {"string": "string_v11.5_gt700_symbols.tsv.gz", "biogrid": "BioGRID_symbols.txt.gz"}
RANDOM_SETS = 60


def diseases(network: Network) -> dict[str, list[int]]:
    ids = GeneIds(DATA / "genes/gene_ids_aliases.tsv.gz")
    with gzip.open(DATA / "disease_genes/Guney2016_GenesDisease.tsv.gz", "rt") as file:
        rows = [row for line in file if len(row := line.strip("\t\n").split("\t")) > 30]
    found = {name: sorted({*network.find(ids.symbols(genes))} - {None}) for name, *genes in rows}
    return {name: nodes for name, nodes in found.items() if 30 <= len(nodes) <= 150}


def gene_sets(network: Network) -> list[tuple[str, list[int]]]:
    rng, real = np.random.default_rng(0), diseases(network)
    halves = [
        ("reported" if zlib.crc32(name.encode()) % 2 else "tuning", nodes) for name, nodes in real.items()
    ]
    sizes = rng.choice([len(nodes) for nodes in real.values()], RANDOM_SETS)
    return halves + [("random", sorted(rng.choice(network.n_genes, n, replace=False))) for n in sizes]


def measure(walker: Walker, nodes: list[int], tune: bool) -> dict[str, float]:
    """What `prioritize` reports at its defaults. The walker is built once, for all the diseases."""
    locus = {node: node for node in nodes}
    validation = cross_validate(walker, walker.evidence(split(Seeds(locus, []), 10, 1)), locus, tune, 0.5, 1)
    figures = {"above_chance": float(validation.summary("svm_rw")["auc_ci"][0] > 0.5)}
    for method in METHODS:
        summary = validation.summary(method)
        figures |= {f"auc_{method}": summary["auc"], f"top100_{method}": summary["recall_at_100"]}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help="string or biogrid (default: both)")
    parser.add_argument("--tune", action="store_true", help="as `prioritize --tune`")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth gene set")
    options = parser.parse_args()
    gain = pl.col("auc_svm_rw") - pl.col("auc_random_walk")
    for name in options.networks or NETWORKS:
        network = read_network(DATA / "network" / NETWORKS[name])
        with compute.serial_blas():
            walker, sets = Walker(network), gene_sets(network)[:: options.every]
            rows = [{"sets": half, **measure(walker, nodes, options.tune)} for half, nodes in sets]
        means = (
            pl.DataFrame(rows)
            .group_by("sets")
            .agg(pl.len(), pl.all().mean(), gain=gain.mean(), better=(gain > 0).mean())
        )
        print(name, means.sort("sets").write_csv(separator="\t", float_precision=4), sep="\n", flush=True)


if __name__ == "__main__":
    main()
