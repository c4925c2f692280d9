"""How well `prioritize` finds held-out disease genes: `python benches/accuracy_network.py [NETWORK ...]`.

The diseases are those of Guney et al. (2016) with 30 to 150 genes in the network. A checksum of its name puts
each in the half that the model's settings were chosen on, or in the other. Random gene sets are the control.
With `--sets`, GO and Reactome are features too.
"""

import argparse
import gzip
import zlib
from collections.abc import Iterator

import numpy as np
import polars as pl
from harness import DATA
from snpcore.base import compute
from snpcore.biology import GeneIds, read_gene_sets
from snpcore.jobs.prioritize import Network, read_network
from snpcore.jobs.prioritize.job import split
from snpcore.jobs.prioritize.memberships import place_sets
from snpcore.jobs.prioritize.seeds import Seeds
from snpcore.jobs.prioritize.validation import METHODS, cross_validate
from snpcore.jobs.prioritize.walks import Walker
from snpcore.options.prioritize import Validating

NETWORKS = {"string": "string_v11.5_gt700_symbols.tsv.gz", "biogrid": "BioGRID_symbols.txt.gz"}
SETS = [
    DATA / f"genesets/{name}.gmt.gz"
    for name in (*(f"go_{part}_propagated_5to500" for part in ("bp", "mf", "cc")), "ReactomePathways")
]
RANDOM_SETS = 30


def diseases(network: Network) -> dict[str, list[int]]:
    ids = GeneIds(DATA / "genes/gene_ids_aliases.tsv.gz")
    with gzip.open(DATA / "disease_genes/Guney2016_GenesDisease.tsv.gz", "rt") as file:
        rows = [row for line in file if len(row := line.strip("\t\n").split("\t")) > 30]
    found = {name: sorted({*network.find(ids.symbols(genes))} - {None}) for name, *genes in rows}
    return {name: nodes for name, nodes in found.items() if 30 <= len(nodes) <= 150}


def gene_lists(real: dict[str, list[int]], n_genes: int) -> list[tuple[str, list[int]]]:
    rng = np.random.default_rng(0)
    halves = [
        ("reported" if zlib.crc32(name.encode()) % 2 else "tuning", nodes) for name, nodes in real.items()
    ]
    sizes = rng.choice([len(nodes) for nodes in real.values()], RANDOM_SETS)
    return halves + [("random", sorted(rng.choice(n_genes, n, replace=False))) for n in sizes]


def measure(walkers: dict[str, Walker], nodes: list[int], pool: set[int], tune: bool) -> Iterator[dict]:
    """What `prioritize --other-genes` reports. Each walker is built once, for all the diseases."""
    known = Seeds({node: node for node in nodes}, [], sorted(pool - set(nodes)))
    evidence = walkers["svm_rw"].evidence(split(known, 10, 1))
    for label, walker in walkers.items():
        validation = cross_validate(walker, evidence, known, Validating(tune=tune), 1)
        for method in METHODS if label == "svm_rw" else METHODS[:1]:
            summary = validation.summary(method)
            above_chance = summary.pop("auc_ci")[0] > 0.5
            gain = summary["auc"] - validation.summary("random_walk")["auc"]
            name = label if method == "svm_rw" else method
            yield {"method": name, **summary, "above_chance": above_chance, "beats_walk": gain > 0}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help="string or biogrid (default: both)")
    parser.add_argument("--sets", action="store_true", help="also with gene sets")
    parser.add_argument("--tune", action="store_true", help="as `prioritize --tune`")
    parser.add_argument("--lists", nargs="+", default=["reported", "random"], help="reported, tuning, random")
    options = parser.parse_args()
    for name in options.networks or NETWORKS:
        network = read_network(DATA / "network" / NETWORKS[name])
        real = diseases(network)
        pool = set().union(*real.values())
        with compute.serial_blas():
            walkers = {"svm_rw": Walker(network)}
            if options.sets:
                walkers["with sets"] = Walker(network, sets=place_sets(read_gene_sets(SETS), network))
            rows = [
                {"lists": half, **row}
                for half, nodes in gene_lists(real, network.n_genes)
                if half in options.lists
                for row in measure(walkers, nodes, pool, options.tune)
            ]
        means = (
            pl.DataFrame(rows).group_by("lists", "method", maintain_order=True).agg(pl.len(), pl.all().mean())
        )
        print(name, means.write_csv(separator="\t", float_precision=4), sep="\n", flush=True)


if __name__ == "__main__":
    main()
