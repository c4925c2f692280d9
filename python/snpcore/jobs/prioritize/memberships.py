"""Gene sets as features of the genes of a network."""

import logging
from collections.abc import Sequence

import numpy as np
import polars as pl
import scipy

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.biology.gene_sets import GeneSets
from snpcore.biology.matrices import Sparse, incidence
from snpcore.biology.network import Network
from snpcore.io.tables import shown

log = logging.getLogger("snpcore")

SET_FEATURES = ("shared_sets", "enriched_sets", "n_sets")
SIZES = (2, 500)  # larger sets say little of any gene, and would hold most of the memberships
# A set with this Jaccard index to the known genes is their list under another name. It would give away each
# held-out gene, and offers next to no candidate.
SAME_LIST = 0.8


class Memberships:
    """`members` is 1 at (set, gene of the network), and `names` names its rows. No label is used."""

    def __init__(self, names: pl.Series, members: Sparse) -> None:
        self.names, self.members = names, members.astype(np.float64)
        self._by_gene = self.members.T.tocsr()
        self._size, self.count = np.diff(members.indptr), np.diff(self._by_gene.indptr)
        self._length = np.sqrt(np.maximum(self._by_gene @ (1 / self._size), 1e-12))

    def features(self, known: Array) -> Array:
        """`SET_FEATURES` × genes, given the mask of `known` genes. A known gene's own leave it out.

        `shared_sets` is the root of the mean cosine with the known genes, a set weighing 1 / its size.
        `enriched_sets` is log(1 + the sum of `_surprise` over the gene's sets / √(1 + their number)).
        """
        cosines = self._by_gene @ (self.members @ (known / self._length) / self._size) / self._length
        shared = (cosines - known * (self.count > 0)).round(12).clip(0) / np.maximum(known.sum() - known, 1)
        surprise = self._by_gene @ self._surprise(known)
        surprise[known] = self._by_gene[known] @ self._surprise(known, less=1)
        return np.array([np.sqrt(shared), np.log1p(surprise / np.sqrt(self.count + 1)), np.log1p(self.count)])

    def _surprise(self, known: Array, less: int = 0) -> Array:
        """Poisson's log likelihood ratio for each set's count of known genes, `less` one; 0 if not raised.

        Well-studied genes are in many sets, so the expected count goes by the known genes' memberships.
        """
        hits = self.members @ known
        expected = np.maximum(self._size * hits.sum() / self._size.sum(), 1e-12)
        hits = np.maximum(hits - less, expected)
        return hits * np.log(hits / expected) - hits + expected

    def best(self, known: Array) -> pl.Series:
        """For each gene, the name of its set that is most enriched in known genes, if any is."""
        surprise = scipy.sparse.csr_array(self._by_gene * self._surprise(known))
        return self.names.gather(surprise.argmax(axis=1)).set(pl.Series(surprise.sum(axis=1) <= 0), None)

    def without_copies_of(self, known: Array) -> Memberships:
        """Without the sets that are the list of `known` genes itself."""
        hits = self.members @ known
        copies = hits >= SAME_LIST * (self._size + known.sum() - hits)
        if not copies.any():
            return self
        names = shown(self.names.filter(copies))
        if copies.all():
            raise InputError(f"--sets has only the known genes themselves ({names}); give other sets")
        log.warning("left out, since they are the known genes themselves: %s", names)
        return Memberships(self.names.filter(~copies), self.members[~copies])


def place_sets(collections: Sequence[GeneSets], network: Network) -> Memberships:
    """The sets of all the collections, on the genes of the network."""
    names, parts = [], []
    for sets in collections:
        node = pl.Series(network.find(sets.genes), dtype=pl.Int32)
        if not node.count():
            raise InputError(
                f"{sets.name}: none of its genes ({shown(sets.genes, 3)}) is in the network "
                f"({shown(network.genes, 3)}); if they are named otherwise, give a table of both with --ids"
            )
        shape = (len(node), network.n_genes)
        members = sets.members @ incidence(node.is_not_null().arg_true(), node.drop_nulls(), shape)
        size = np.diff(members.indptr)
        sized = (size >= SIZES[0]) & (size <= SIZES[1])
        if not sized.any():
            raise InputError(f"{sets.name}: no set has {SIZES[0]} to {SIZES[1]} genes of the network")
        log.info("%s: %s sets", sets.name, f"{sized.sum():,}")
        names.append(sets.sets.filter(sized).select(pl.coalesce("name", "set_id")).to_series())
        parts.append(members[sized])
    return Memberships(pl.concat(names), scipy.sparse.vstack(parts, format="csr"))
