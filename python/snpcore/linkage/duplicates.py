"""Algorithm 1 of Saha 2021: variants with the same genotypes in every sample."""

import numpy as np
from numpy.typing import NDArray

from snpcore import _core
from snpcore.base import compute
from snpcore.data.genotypes import Genotypes

COORDINATES = 128


def _keys(genotypes: Genotypes) -> NDArray[np.uint64]:
    return np.concatenate(list(genotypes.map_blocks(_core.bucket_keys, label="hashing variants")))


def _identical(left: Genotypes, right: Genotypes) -> NDArray[np.bool_]:
    return _core.identical(left.store, right.store)


def first_copies(genotypes: Genotypes) -> NDArray[np.uint32]:
    """For each variant, the first one with the same calls, its alleles swapped or not.

    Variants fall into buckets by their calls at random samples. Rare variants agree on almost any
    subset, so a crowded bucket is split again by all the samples, and no bucket is searched pair by
    pair. The answer is exact whichever samples are drawn.
    """
    n, p = genotypes.shape
    keys = _keys(genotypes.take(samples=np.random.default_rng(0).permutation(n) < COORDINATES))
    first = _core.first_in_bucket(keys)
    if n > COORDINATES:
        crowded = np.flatnonzero(np.bincount(first, minlength=p)[first] > 2)
        first[crowded] = crowded[_core.first_in_bucket(_keys(genotypes.take(crowded)))]
    later = np.flatnonzero(first != np.arange(p, dtype=np.uint32)).astype(np.uint32)
    left, right = genotypes.take(first[later]), genotypes.take(later)
    tasks = [(left.take(block), right.take(block)) for block in right.blocks()]
    later = later[np.concatenate(list(compute.distribute(_identical, tasks, "checking duplicates")))]
    return _core.components(p, first[later], later)
