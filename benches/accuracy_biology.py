"""False and true findings of enrichment on real genes and variants: `python benches/accuracy_biology.py`."""

import argparse
import logging
from collections.abc import Callable

import numpy as np
import polars as pl
import snpcore
from harness import DATA
from snpcore.biology import read_gene_sets, read_genes
from snpcore.biology.intervals import holding
from snpcore.biology.variants import read_loci

PLANTED = "GO:0007601"  # visual perception


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=100)
    draws = parser.parse_args().draws
    logging.disable(logging.WARNING)
    genes = read_genes(DATA / "genes/ensembl_genes_GRCh37.tsv.gz")
    (sets,) = read_gene_sets(DATA / "genesets/go_bp_propagated_5to500.gmt.gz")
    hlc = read_loci(DATA / "cohorts/hlc.bim").table.with_columns(pl.col("pos") + 1)
    tested = snpcore.liftover(hlc, DATA / "liftover/NCBI35_to_GRCh37.chain.gz").drop_nulls("pos")
    hits = holding(tested, genes.table.filter(pl.col("gene").is_in(list(sets.as_dict()[PLANTED]))))
    in_pathway = tested[hits.variant].with_columns(gene=hits.feature)

    def random(n: int, seed: int) -> pl.DataFrame:
        return tested.sample(n, seed=seed)

    def runs(seed: int) -> pl.DataFrame:
        first = np.random.default_rng(seed).integers(tested.height - 10, size=35)
        return tested[(first[:, None] + np.arange(10)).ravel()]

    def planted(k: int, n: int, seed: int) -> pl.DataFrame:
        one_a_gene = in_pathway.sample(fraction=1, shuffle=True, seed=seed).unique(
            "gene", maintain_order=True
        )
        return pl.concat([one_a_gene.sample(k, seed=seed).drop("gene"), random(n - k, seed)])

    cases: list[tuple[str, str | None, Callable[[int], pl.DataFrame]]] = [
        ("350 random variants", None, lambda seed: random(350, seed)),
        ("20 random variants", None, lambda seed: random(20, seed)),
        ("3,000 random variants", None, lambda seed: random(3000, seed)),
        ("35 runs of 10 neighbouring variants", None, runs),
        ("20 of 350 variants in the pathway", PLANTED, lambda seed: planted(20, 350, seed)),
        ("6 of 30 variants in the pathway", PLANTED, lambda seed: planted(6, 30, seed)),
    ]
    print(f"| loci | of {draws} draws, those with q < 0.05 for | matched | plain | plain, inside genes |")
    print("|---|---|---|---|---|")
    tests = ({"tested": tested}, {"null": "plain"}, {"null": "plain", "window_kb": 0})
    for name, wanted, draw in cases:
        counts = []
        for options in tests:
            results = (snpcore.enrich(draw(seed), sets, genes=genes, **options) for seed in range(draws))
            found = [result.significant["set_id"].to_list() for result in results]
            counts.append(sum(wanted in ids if wanted else bool(ids) for ids in found))
        print(
            f"| {name} | {'the pathway' if wanted else 'any term'} |", *(f"{n} |" for n in counts), flush=True
        )


if __name__ == "__main__":
    main()
