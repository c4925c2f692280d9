"""A network with a planted module, and walks as dense algebra."""

import numpy as np


def planted(n=600, communities=15, seed=0):
    """Weighted edges among genes G000..., denser within communities, with uneven degrees.

    Gene k is in community k % `communities`.
    """
    rng = np.random.default_rng(seed)
    pull, community = rng.lognormal(0, 0.5, n), np.arange(n) % communities
    chance = np.outer(pull, pull) * np.where(community[:, None] == community, 0.12, 0.005)
    pairs = np.argwhere(np.triu(rng.random((n, n)) < chance, 1))
    return [(f"G{a:03}", f"G{b:03}", round(rng.uniform(0.4, 1), 3)) for a, b in pairs]


def dense_walk(adjacency, start, restart):
    """The fixed point of a walk with restart, in which a gene with no neighbours sends the walker home."""
    strength, start = adjacency.sum(axis=0), start / start.sum()
    step = np.where(strength > 0, adjacency / np.maximum(strength, 1e-300), start[:, None])
    return restart * np.linalg.solve(np.eye(len(start)) - (1 - restart) * step, start)


def dense_closeness(adjacency, restarts, steps):
    """Kinds x genes x starting genes: visits at the first restart rate, then the log lift at each."""
    degree = np.maximum((adjacency > 0).sum(axis=0), 1)
    damped = adjacency / np.outer(degree, degree) ** 0.25
    strength = damped.sum(axis=0)
    powers = [np.linalg.matrix_power(damped / strength, k) for k in range(steps + 1)]
    visits = [
        sum(r * (1 - r) ** k * powers[k] for k in range(1, steps)) + (1 - r) ** steps * powers[steps]
        for r in restarts
    ]
    kinds = np.array([visits[0], *(np.log1p(v / (strength / strength.sum())[:, None]) for v in visits)])
    return kinds * (1 - np.eye(len(degree)))
