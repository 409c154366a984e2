"""Stable 64-bit keys for strings, and ranges of keys.

Stored comments are sorted by these keys, so changing the hash changes the store's format.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numba import njit

LOWEST, HIGHEST = -(2**63), 2**63 - 1
BUCKET_BITS = 12
BUCKETS = 1 << BUCKET_BITS


def compiled(function: Callable[..., Any]) -> Any:
    try:
        return njit(cache=True, nogil=True)(function)
    except RuntimeError:  # neither the install nor HOME can be written, so there is no cache
        return njit(nogil=True)(function)


@compiled
def mix(value: int) -> int:
    """SplitMix64's finaliser: it scatters values, and maps no two to the same result."""
    x = np.uint64(value)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(x ^ (x >> np.uint64(31)))  # type: ignore[return-value]


@compiled
def first_bytes(uint64: int, count: int) -> int:
    return uint64 if count >= 8 else uint64 & ((1 << 8 * count) - 1)


@compiled
def _hash_strings(offsets: np.ndarray, uint64s: np.ndarray) -> np.ndarray:
    """Up to 8 bytes are only scattered, never hashed together, so comment ids cannot collide."""
    keys = np.zeros(len(offsets) - 1, np.int64)
    for row in range(len(keys)):
        for at in range(offsets[row], offsets[row + 1], 8):
            keys[row] = mix(keys[row] ^ first_bytes(uint64s[at], offsets[row + 1] - at))
    return keys


def as_uint64_words(strings: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The strings' offsets, and at each offset the next 8 bytes as one little-endian number."""
    offsets, data = utf8_buffers(pl.concat([strings, pl.Series([" " * 16])], rechunk=False))
    return offsets[:-1], np.ndarray(len(data) - 7, "<i8", data, strides=(1,))


def utf8_buffers(strings: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Offsets and bytes of strings that are laid end to end."""
    array = strings.to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, data = array.buffers()
    buffers = np.frombuffer(offsets, np.int64), np.frombuffer(data or b"", np.uint8)
    for buffer in buffers:
        buffer.flags.writeable = False  # one type, so that numba compiles each kernel once
    return buffers[0][array.offset : array.offset + len(array) + 1], buffers[1]


def strings_from(offsets: np.ndarray, data: np.ndarray) -> pa.Array:
    buffers = pa.py_buffer(offsets), pa.py_buffer(data)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)


def keys_of(strings: pl.Series) -> np.ndarray:
    return _hash_strings(*as_uint64_words(strings))


def key_of(column: str) -> pl.Expr:
    return pl.col(column).map_batches(
        lambda strings: pl.Series(keys_of(strings)), pl.Int64, is_elementwise=True
    )


def uniform(keys: np.ndarray) -> np.ndarray:
    """Keys as numbers spread evenly from 0 to just under 1."""
    return (keys.view(np.uint64) >> np.uint64(11)) / 2.0**53


def bucket_of(keys: np.ndarray) -> np.ndarray:
    return (keys >> (64 - BUCKET_BITS)) + BUCKETS // 2


class KeyRange(NamedTuple):
    low: int = LOWEST
    high: int = HIGHEST

    def holds(self, column: str) -> pl.Expr:
        return pl.col(column).is_between(self.low, self.high)

    def meets(self, other: KeyRange) -> bool:
        return self.low <= other.high and other.low <= self.high

    def split(self, parts: int) -> list[KeyRange]:
        width = self.high - self.low + 1
        cuts = [self.low + width * n // parts for n in range(parts + 1)]
        return [KeyRange(cuts[n], cuts[n + 1] - 1) for n in range(parts)]


def parts_for(amount: float, limit: int) -> int:
    return max(1, int(-(-amount // limit)))


def cut_evenly(weights: np.ndarray, limit: int) -> list[tuple[int, int]]:
    """Runs of neighbouring items, alike in weight and near `limit` at most, that cover them all."""
    total = np.cumsum(weights)
    parts = parts_for(weights.sum(), limit)
    even = np.searchsorted(total, weights.sum() * np.arange(1, parts) / parts) + 1
    heavy = np.flatnonzero(weights > limit)
    cuts = np.unique(np.concatenate([[0, len(weights)], even, heavy, heavy + 1])).tolist()
    return list(zip(cuts, cuts[1:], strict=False))  # noqa: RUF007


def bucket_ranges(weights: np.ndarray, limit: int) -> list[tuple[KeyRange, float]]:
    """Ranges of subreddit keys with their weights. Only a lone bucket is far over `limit`."""
    width = 1 << (64 - BUCKET_BITS)
    return [
        (KeyRange(LOWEST + start * width, LOWEST + stop * width - 1), weight)
        for start, stop in cut_evenly(weights, limit)
        if (weight := float(weights[start:stop].sum()))
    ]


def sum_by_key(frames: Iterable[pl.DataFrame], limit: int) -> pl.DataFrame:
    """Add up the `count`s of each `key`, holding little more than the result."""

    def fold(held: list[pl.DataFrame]) -> pl.DataFrame:
        sums = pl.col("^count$").sum(), pl.exclude("key", "count").first()
        return pl.concat(held, how="diagonal").group_by("key").agg(sums)

    held: list[pl.DataFrame] = []
    for frame in frames:
        if held and sum(map(len, held[1:])) > max(limit, len(held[0])):
            held = [fold(held)]
        held.append(frame)
    return fold(held)


def weight_by_bucket(subreddit_keys: pl.Series, weights: pl.Series) -> np.ndarray:
    return np.bincount(bucket_of(subreddit_keys.to_numpy()), weights.to_numpy(), BUCKETS)
