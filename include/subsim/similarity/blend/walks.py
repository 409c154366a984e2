"""Short random walks over a sparse graph: some rows of a power of its matrix."""

import numpy as np
from scipy import sparse

from subsim.hashing.keys import compiled
from subsim.similarity.gram import Compressed, compressed

TOGETHER = 8  # walks that take their steps side by side, in the processor's cache


@compiled
def _walk(graph: Compressed, origins: np.ndarray, steps: int, out: np.ndarray) -> None:
    starts, ends, weights = graph
    n = len(starts) - 1
    now, then = np.zeros((n, TOGETHER)), np.zeros((n, TOGETHER))
    for first in range(0, len(origins), TOGETHER):
        walks = min(TOGETHER, len(origins) - first)
        now[:] = 0
        for walk in range(walks):
            now[origins[first + walk], walk] = 1
        for _ in range(steps):
            then[:] = 0
            for node in range(n):
                here = now[node]
                if here.any():  # the first steps reach few nodes
                    for edge in range(starts[node], starts[node + 1]):
                        there, weight = then[ends[edge]], weights[edge]
                        for walk in range(TOGETHER):
                            there[walk] += weight * here[walk]
            now, then = then, now
        for node in range(n):
            for walk in range(walks):
                out[first + walk, node] = now[node, walk]


def walk(graph: sparse.csr_array, origins: np.ndarray, steps: int) -> np.ndarray:
    """For each origin, the weight that reaches each node in exactly so many steps."""
    out = np.empty((len(origins), graph.shape[0]))
    _walk(compressed(graph), origins, steps, out)
    return out
