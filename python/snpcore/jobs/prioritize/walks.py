"""Random walks, and the features of each gene that come from them.

Walks start from the known genes alone, so their cost grows with the edges and never with genes × genes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from snpcore.base import compute
from snpcore.base.arrays import Array, generator
from snpcore.biology.matrices import Sparse
from snpcore.biology.network import Network
from snpcore.jobs.prioritize.memberships import SET_FEATURES, Memberships

CLOSENESS = (
    "visits",
    "root_visits",
    "near_lift",
    "middle_lift",
    "far_lift",
    "fine_community",
    "broad_community",
)
STRUCTURE = ("degree", "independent_degree", "clustering")
RESTARTS = (0.8, 0.5, 0.1)
STEPS = 12  # after which even a walk that seldom restarts has spread over its community
HUB_DAMPING = 0.25
DIMENSIONS = (256, 64)
MOST_SUPPORT = 5

_BLOCK_SEEDS = 32
_WEDGES = 64


def random_walk(network: Network, starts: ArrayLike, restart: float = 0.5) -> Array:
    """Where a walk with restart is in the long run: p = (1 − r) A D⁻¹ p + r p₀.

    `starts` weighs the genes that it restarts from, and may have a column for each of several walks.
    A walk that starts at a gene with no neighbours goes back to p₀.
    """
    home = np.asarray(starts, np.float64)
    home = home / home.sum(axis=0)
    step, visits, current = _transitions(network.adjacency), home.copy(), home
    for _ in range(int(np.ceil(np.log(1e-10) / np.log(1 - restart)))):
        current = (1 - restart) * (step @ current)
        visits += current
    return visits / visits.sum(axis=0)


def _transitions(adjacency: Sparse) -> Sparse:
    """Each column scaled to sum to 1."""
    strength = adjacency.sum(axis=0)
    data = adjacency.data / strength[adjacency.indices]
    return scipy.sparse.csr_array((data, adjacency.indices, adjacency.indptr), shape=adjacency.shape)


def _scaled(adjacency: Sparse, factor: Array) -> Sparse:
    """Each edge times the factors of its two genes, in single precision."""
    data = adjacency.data * np.repeat(factor, np.diff(adjacency.indptr)) * factor[adjacency.indices]
    return scipy.sparse.csr_array(
        (data.astype(np.float32), adjacency.indices, adjacency.indptr), shape=adjacency.shape
    )


@dataclass(frozen=True)
class Evidence:
    """What a group of known genes says of every gene. Each leaves itself out, so none vouches for itself.

    Attributes:
        totals: kinds of closeness × genes, summed over the group.
        support, support_strength: for each gene, the group's closest members and their closeness.
    """

    nodes: Array
    totals: Array
    support: Array
    support_strength: Array


class Walker:
    """All that the model needs of a network and gene sets. It uses no label, so all folds can share it."""

    def __init__(self, network: Network, seed: int = 1, sets: Memberships | None = None) -> None:
        self.network, self.sets = network, sets
        degree = np.maximum(network.degree, 1)
        # An edge between two hubs says less than one between two genes with few partners.
        damped = _scaled(network.adjacency, degree**-HUB_DAMPING)
        self._step = _transitions(damped)
        strength = damped.sum(axis=0)
        self._by_chance = np.where(strength > 0, strength / strength.sum(), 1).astype(np.float32)
        rng = generator(seed)
        clustering = _clustering(network, rng)
        self._embeddings = [
            _embedding(network, min(d, network.n_genes * d // 1024 + 1), rng) for d in DIMENSIONS
        ]
        # Partners that also interact with each other are one complex, not many independent links.
        self._structure = np.array(
            [np.log(degree), np.log1p(network.degree * (1 - clustering) ** 2), clustering]
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The columns of `features`."""
        return (*CLOSENESS, *STRUCTURE, *(SET_FEATURES if self.sets else ()))

    @property
    def fame(self) -> Array:
        """How well studied each gene is: the log of its degree, plus the log of its number of sets."""
        return np.log1p(self.network.degree) + (np.log1p(self.sets.count) if self.sets else 0)

    def evidence(self, groups: Sequence[Array]) -> list[Evidence]:
        """The evidence of each group of known genes, which depends on no other group."""
        blocks = [
            (index, nodes[start : start + _BLOCK_SEEDS])
            for index, nodes in enumerate(groups)
            for start in range(0, len(nodes), _BLOCK_SEEDS)
        ]
        parts = compute.thread_map(self._block, [nodes for _, nodes in blocks], "walking")
        owners = [index for index, _ in blocks]
        return [
            merged([part for part, owner in zip(parts, owners, strict=True) if owner == index])
            for index in range(len(groups))
        ]

    def _block(self, nodes: Array) -> Evidence:
        own = (nodes, np.arange(len(nodes)))
        current = np.zeros((self.network.n_genes, len(nodes)), np.float32)
        current[own] = 1
        visits = np.zeros((len(RESTARTS), *current.shape), np.float32)
        for step in range(1, STEPS + 1):
            current = self._step @ current
            for total, restart in zip(visits, RESTARTS, strict=True):
                # The last step stands for all the later ones.
                total += np.float32((restart if step < STEPS else 1) * (1 - restart) ** step) * current
        # A lift is visits over those due by chance. Its log favours neither hubs nor a single known gene.
        lifts = np.log1p(visits / self._by_chance[:, None])
        kinds = [visits[0], *lifts, *(embedding @ embedding[nodes].T for embedding in self._embeddings)]
        for kind in kinds:
            kind[own] = 0
        totals = np.array([kind.sum(axis=1, dtype=np.float64) for kind in kinds])
        return Evidence(nodes, totals, *_closest(np.broadcast_to(nodes, current.shape), lifts[1]))

    def features(self, evidence: Sequence[Evidence]) -> Array:
        """Genes × `names` as z-scores, when the genes of `evidence` are the known ones."""
        known = np.zeros(self.network.n_genes, bool)
        known[np.concatenate([part.nodes for part in evidence])] = True
        means = sum(part.totals for part in evidence) / np.maximum(known.sum() - known, 1)
        rows = [np.log(means[0] * len(known) + 1e-5), np.sqrt(means[0]), *means[1:], *self._structure]
        return _z_scores(np.array([*rows, *(self.sets.features(known) if self.sets else ())]), ~known).T


def _z_scores(values: Array, reference: Array) -> Array:
    """Along the last axis, by the mean and spread of the `reference` genes. What does not vary becomes 0."""
    sample = values[..., reference]
    spread = sample.std(axis=-1, keepdims=True)
    return (values - sample.mean(axis=-1, keepdims=True)) / np.where(spread > 1e-7, spread, np.inf)


def merged(parts: Sequence[Evidence]) -> Evidence:
    if len(parts) == 1:
        return parts[0]
    support = _closest(np.hstack([p.support for p in parts]), np.hstack([p.support_strength for p in parts]))
    return Evidence(
        np.concatenate([p.nodes for p in parts]), np.sum([p.totals for p in parts], axis=0), *support
    )


def _closest(nodes: Array, strength: Array) -> tuple[Array, Array]:
    order = np.argsort(-strength, axis=1, kind="stable")[:, :MOST_SUPPORT]
    return np.take_along_axis(nodes, order, 1), np.take_along_axis(strength, order, 1)


def _clustering(network: Network, rng: np.random.Generator) -> Array:
    """The share of each gene's pairs of neighbours that are joined, from a sample, as hubs have millions."""
    adjacency, share = network.adjacency, np.zeros(network.n_genes)
    nodes = np.flatnonzero(network.degree > 1)
    if len(nodes):
        degree, first = network.degree[nodes, None], adjacency.indptr[nodes, None]
        one = (rng.random((len(nodes), _WEDGES)) * degree).astype(np.int64)
        other = (one + 1 + (rng.random(one.shape) * (degree - 1)).astype(np.int64)) % degree
        joined = adjacency[adjacency.indices[first + one].ravel(), adjacency.indices[first + other].ravel()]
        share[nodes] = (joined > 0).reshape(one.shape).mean(axis=1)
    return share


def _embedding(network: Network, dimensions: int, rng: np.random.Generator) -> Array:
    """Unit vectors, centred, from a few rounds of subspace iteration on the regularised adjacency matrix.

    Genes in one community point the same way, even where no short path joins them.
    """
    strength = network.adjacency.sum(axis=0)
    operator = _scaled(network.adjacency, (strength + strength.mean()) ** -0.5)

    def smoothed(block: Array) -> Array:
        for _ in range(2):
            block = operator @ block + np.float32(0.3) * block
        return block

    vectors = rng.standard_normal((network.n_genes, dimensions), np.float32)
    for _ in range(4):
        blocks = [vectors[:, start : start + 32] for start in range(0, dimensions, 32)]
        vectors = np.hstack(compute.thread_map(smoothed, blocks))
        sizes, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
        lengths = np.sqrt(sizes.clip(1e-6 * sizes[-1]))
        vectors = vectors @ (axes / lengths).astype(np.float32)
    vectors = operator @ vectors
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return vectors - vectors.mean(axis=0)
