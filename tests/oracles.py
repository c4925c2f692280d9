"""Slow, literal versions of the methods, which share no code with the package."""

import itertools
import math

import numpy as np
import polars as pl
from sklearn.metrics import matthews_corrcoef
from sklearn.svm import SVC
from snpcore.data.cohort import Cohort
from snpcore.data.genotypes import Genotypes


def cohort_of(dosages, chrom="1", pos=None, status=None, sex=None):
    n, p = dosages.shape
    variants = pl.DataFrame(
        {
            "chrom": [chrom] * p if isinstance(chrom, str) else list(chrom),
            "pos": np.arange(1, p + 1) * 1000 if pos is None else pos,
            "variant_id": [f"v{j}" for j in range(p)],
            "a1": "A",
            "a2": "G",
        }
    )
    ids = [f"s{i}" for i in range(n)]
    codes = {
        name: pl.Series([None] * n if v is None else np.asarray(v, int), dtype=pl.Int8)
        for name, v in (("sex", sex), ("status", status))
    }
    return Cohort(Genotypes.from_dosages(dosages), variants, pl.DataFrame({"FID": ids, "IID": ids, **codes}))


def linked_dosages(rng, n, p, missing=0.0):
    """Variants that are new, or noisy, exact or swapped copies of a recent one."""
    columns = []
    for _ in range(p):
        fresh = rng.binomial(2, rng.uniform(0.02, 0.5), n)
        fresh[rng.random(n) < missing] = -1
        if columns and rng.random() < 0.85:
            source = columns[-rng.integers(1, min(len(columns), 3) + 1)]
            fresh = np.where(rng.random(n) < rng.choice([0, 0.02, 0.04, 0.08]), fresh, source)
        columns.append(np.where(fresh < 0, -1, 2 - fresh) if rng.random() < 0.2 else fresh)
    return np.column_stack(columns).astype(np.int8)


def r2(a, b):
    called = (a >= 0) & (b >= 0)
    if len(set(a[called])) < 2 or len(set(b[called])) < 2:
        return math.nan
    return np.corrcoef(a[called], b[called])[0, 1] ** 2


def ld_pairs(dosages, chrom, pos, window_bp, min_r2, among=None):
    pairs = {}
    for a, b in itertools.combinations(range(dosages.shape[1]) if among is None else among, 2):
        near = chrom[a] == chrom[b] and min(pos[a], pos[b]) > 0 and abs(pos[a] - pos[b]) <= window_bp
        if near and (value := r2(dosages[:, a], dosages[:, b])) >= min_r2 - 1e-12:
            pairs[a, b] = value
    return pairs


def first_copies(dosages):
    columns = [tuple(column) for column in dosages.T]
    swapped = [tuple(call if call < 0 else 2 - call for call in column) for column in columns]
    return [
        next(i for i in range(j + 1) if columns[i] in (columns[j], swapped[j])) for j in range(len(columns))
    ]


def algorithm_2(pairs):
    """Each dropped node's representative: one node at a time, by the exact PageRank of the whole graph."""
    tags, edges = {}, set(pairs)
    while edges:
        nodes = sorted({node for edge in edges for node in edge})
        adjacency = np.array([[(a, b) in edges or (b, a) in edges for a in nodes] for b in nodes], float)
        rank = np.linalg.solve(
            np.eye(len(nodes)) - 0.85 * adjacency / adjacency.sum(axis=0), np.ones(len(nodes))
        )
        top = int(np.argmax(rank >= rank.max() * (1 - 1e-9)))
        neighbours = {nodes[i] for i in np.flatnonzero(adjacency[top])}
        tags |= dict.fromkeys(neighbours, nodes[top])
        edges = {edge for edge in edges if not set(edge) & (neighbours | {nodes[top]})}
    return tags


def hardy_weinberg(females, males=(0, 0)):
    """The exact test, with whole numbers. With males, that of Graffelman and Weir."""
    n, copies = sum(females), females[1] + 2 * females[2] + males[1]

    def ways(het, both, carriers):
        return 2**het * math.comb(n, het) * math.comb(n - het, both) * math.comb(sum(males), carriers)

    tables = [
        ways(het, both, copies - het - 2 * both)
        for het in range(n + 1)
        for both in range(n - het + 1)
        if 0 <= copies - het - 2 * both <= sum(males)
    ]
    return sum(w for w in tables if w <= ways(females[1], females[2], males[1])) / sum(tables)


def _svc(x, y, counts, c):
    rows = counts > 0
    balance = counts.sum() / (2 * np.array([counts[y == 0].sum(), counts[y == 1].sum()]))
    return SVC(kernel="linear", C=c).fit(x[rows], y[rows], sample_weight=(counts * balance[y])[rows])


def _best_size(x, y, fold_counts, sizes, c):
    scores = []
    for size in sizes:
        truth, called = [], []
        for held in fold_counts.astype(int):
            svm = _svc(x[:, :size], y, fold_counts.sum(axis=0) - held, c)
            truth += list(np.repeat(y, held))
            called += list(np.repeat(svm.predict(x[:, :size]), held))
        scores.append(round(matthews_corrcoef(truth, called), 12))
    return sizes[int(np.argmax(scores))]


def algorithm_3(dosages, y, draws, most, c):
    """Section 2.3 of the paper, on the plain matrix and with every scan run to its end."""
    x = np.where(dosages < 0, np.nan, dosages)
    x = np.nan_to_num(x - np.nanmean(x, axis=0))
    votes, importance = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    for resamples, bootstrap in zip(draws.resamples, draws.bootstraps, strict=True):
        weights = np.array([np.abs(_svc(x, y, counts, c).coef_[0]) for counts in resamples])
        weights = np.sort(weights / np.linalg.norm(weights, axis=1, keepdims=True), axis=0)
        middle = weights[len(weights) // 4 : len(weights) - len(weights) // 4].mean(axis=0)
        ranking = np.argsort(-middle, kind="stable")
        votes[ranking[: _best_size(x[:, ranking], y, bootstrap.counts, range(10, most + 1, 10), c)]] += 1
        importance += middle
    order = [j for j in sorted(range(len(votes)), key=lambda j: (-votes[j], -importance[j])) if votes[j]][
        :most
    ]
    chosen = order[: _best_size(x[:, order], y, draws.training.counts, range(1, len(order) + 1), c)]
    return chosen, _svc(x[:, chosen], y, np.ones(len(y)), c), x


def populations(rng, n, p, groups, fst):
    """Calls without LD under Balding and Nichols's model, and each person's population."""
    share, group = rng.uniform(0.1, 0.5, p), np.arange(n) % groups
    own = rng.beta(share * (1 - fst) / fst, (1 - share) * (1 - fst) / fst, (groups, p)).astype(np.float32)
    return np.sum(rng.random((2, n, p), np.float32) < own[group], axis=0, dtype=np.int8), group
