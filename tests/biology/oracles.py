"""Slow, obvious versions of what `snpcore.biology` computes, and small made-up genomes to run them on."""

import gzip

import numpy as np
import polars as pl


def naive_closest(variants, features):
    """{(variant row, feature row, distance)}, by measuring every pair."""
    found = set()
    for row, (chrom, pos) in enumerate(variants.select("chrom", "pos").iter_rows()):
        gaps = {
            index: max(start - pos, pos - end, 0)
            for index, (own, start, end) in enumerate(features.select("chrom", "start", "end").iter_rows())
            if own == chrom and pos > 0
        }
        found |= {(row, index, gap) for index, gap in gaps.items() if gap == min(gaps.values())}
    return found


def naive_propagation(parents, direct):
    """term -> genes, where each gene walks up from each of its terms."""
    sets = {}
    for term, genes in direct.items():
        seen, todo = set(), [term]
        while todo:
            if (current := todo.pop()) not in seen:
                seen.add(current)
                todo += parents.get(current, [])
        for ancestor in seen:
            sets.setdefault(ancestor, set()).update(genes)
    return sets


def read_gmt(path):
    with gzip.open(path, "rt") as file:
        return {parts[0]: set(parts[2:]) for parts in (line.rstrip("\n").split("\t") for line in file)}


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def variants_at(*places, chrom="1"):
    return pl.DataFrame({"variant_id": [f"v{pos}" for pos in places], "chrom": chrom, "pos": list(places)})


def toy_genome(seed=0, n_genes=1500, n_variants=30_000):
    """Genes end to end on ten chromosomes, one in twenty of them very long, and variants at random."""
    random = np.random.default_rng(seed)
    length = np.where(np.arange(n_genes) % 20 == 0, 2_000_000, 100_000).reshape(10, -1)
    end = np.cumsum(length, axis=1)
    genes = pl.DataFrame(
        {
            "symbol": [f"G{index}" for index in range(n_genes)],
            "chrom": np.repeat(np.arange(1, 11), n_genes // 10).astype(str),
            "start": (end - length + 1).ravel(),
            "end": end.ravel(),
        }
    )
    chrom = random.integers(10, size=n_variants)
    variants = pl.DataFrame(
        {
            "variant_id": [f"v{index}" for index in range(n_variants)],
            "chrom": (chrom + 1).astype(str),
            "pos": random.integers(1, end[chrom, -1]),
        }
    )
    return genes, variants.sort("chrom", "pos")


def inside(variants, genes, symbols):
    """One variant from the middle of each named gene."""
    chosen = genes.filter(pl.col("symbol").is_in(list(symbols)))
    pairs = variants.join(chosen, on="chrom").filter(pl.col("pos").is_between("start", "end"))
    middle = (pl.col("pos") - (pl.col("start") + pl.col("end")) / 2).abs()
    return (
        pairs.sort(middle, "variant_id")
        .unique("symbol", keep="first", maintain_order=True)
        .select(variants.columns)
    )
