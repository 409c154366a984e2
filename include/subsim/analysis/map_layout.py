"""A map of a neighbour graph: links pull, and subreddits drawn at random push.

These are UMAP's forces (McInnes, Healy and Melville) with a = b = 1. Its library takes longer to
start than this takes to finish, and scikit-learn's t-SNE longer than the rest of the analysis.
"""

import numpy as np
from scipy import sparse

from subsim.hashing.keys import compiled, mix

EPOCHS = 300
PUSHES = 5  # for each pull
LONGEST_MOVE = 4.0
START_SPREAD = 3.0
RIM = 0.95  # beyond it lie only the subreddits that have no link


@compiled
def _apply_forces(
    places: np.ndarray, heads: np.ndarray, tails: np.ndarray, chances: np.ndarray
) -> None:
    draws = 0
    for epoch in range(EPOCHS):
        rate = 1 - epoch / EPOCHS
        for link in range(len(heads)):
            if int((epoch + 1) * chances[link]) == int(epoch * chances[link]):
                continue
            head = heads[link]
            for push in range(PUSHES + 1):
                draws += 1
                other = mix(draws) % len(places) if push else tails[link]
                gap = places[head] - places[other]
                square = gap.real**2 + gap.imag**2
                force = (2 / (square + 0.001) if push else -2.0) / (1 + square)
                move = rate * gap * min(force, LONGEST_MOVE / (square**0.5 + 1e-9))
                places[head] += move
                if not push:
                    places[other] -= move


def _principal_plane(vectors: np.ndarray) -> np.ndarray:
    """As complex numbers, a little apart even where the vectors are the same."""
    rng = np.random.default_rng(0)
    centred = vectors - vectors.mean(axis=0)
    plane = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :2]
    plane *= np.sign(rng.standard_normal(len(plane)) @ plane)
    places = plane @ np.array([1, 1j])[: plane.shape[1]]
    places *= START_SPREAD / max(places.std(), 1e-3)
    # Rounded, since the forces would magnify the least difference.
    return places.round(2) + rng.normal(0, 0.01, (len(places), 2)) @ np.array([1, 1j])


def lay_out(links: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Each subreddit's place in the unit disc, as a complex number. `links` is symmetric."""
    linked = links.sum(axis=1) > 0
    places = np.zeros(len(vectors), complex)
    places[~linked] = np.exp(2j * np.pi * np.linspace(0, 1, (~linked).sum(), endpoint=False))
    if linked.any():
        edges = links[linked][:, linked].sorted_indices().tocoo()
        found = _principal_plane(vectors[linked])
        chances = (edges.data / edges.data.max()).round(3)
        _apply_forces(found, edges.row.astype(np.int64), edges.col.astype(np.int64), chances)
        found -= found.mean()
        # Isolated groups drift far out, and would squeeze the rest into a dot.
        radii = np.tanh(abs(found) / (2 * found.std()))
        places[linked] = np.exp(1j * np.angle(found)) * radii * RIM / radii.max()
    return places.round(6)
