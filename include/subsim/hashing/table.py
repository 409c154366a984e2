"""A hash table from 64-bit keys to their positions, for use inside compiled loops."""

import numpy as np

from subsim.hashing.keys import compiled, mix

ABSENT = -1


@compiled
def _slot(table: np.ndarray, key: int) -> int:
    slot = mix(key) & (len(table) - 1)
    while table[slot, 1] != ABSENT and table[slot, 0] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@compiled
def _fill(table: np.ndarray, keys: np.ndarray) -> None:
    for position in range(len(keys)):
        slot = _slot(table, keys[position])
        table[slot, 0], table[slot, 1] = keys[position], position


def build_table(keys: np.ndarray) -> np.ndarray:
    table = np.full((2 << len(keys).bit_length(), 2), ABSENT, np.int64)
    _fill(table, np.array(keys))
    return table


@compiled
def find(table: np.ndarray, key: int) -> int:
    return table[_slot(table, key), 1]


@compiled
def find_all(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    positions = np.empty(len(keys), np.int32)
    for n in range(len(keys)):
        positions[n] = find(table, keys[n])
    return positions
