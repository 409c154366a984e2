"""The arithmetic of a social axis (Waller and Anderson 2021). See docs/questions.md."""

import numpy as np

LANDMARKS = 1000  # the largest subreddits, by which every one is described
DIMENSIONS = 200
NEAREST = 10  # the neighbours that a subreddit can make a pair with
PAIRS = 10  # in an axis, with the seeds
RESAMPLES = 400
ROWS_AT_ONCE = 1000

type Pair = tuple[int, int]  # the rows of its low end and its high end


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def _standardised(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean(axis=0)) / scores.std(axis=0).clip(1e-12)


def log_profiles(embeddings: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each subreddit's cosines with the landmarks, on a log scale. Rows come largest first.

    A shared topic and a shared leaning multiply in a cosine. In its logarithm they add, as in
    word2vec, so that the topic cancels from the difference of a pair.
    """
    cosines = embeddings @ embeddings[:LANDMARKS].T
    np.fill_diagonal(cosines, 0)
    np.fill_diagonal(cosines, cosines.max(axis=1))  # as near to itself as to its nearest
    usual = np.median(np.abs(cosines), axis=1, keepdims=True).clip(1e-3)
    logs = np.arcsinh(cosines / usual)  # a logarithm that allows zero and less
    logs -= logs.mean(axis=0)
    logs -= logs.mean(axis=1, keepdims=True)
    vectors = _unit(logs @ np.linalg.eigh(logs.T @ logs)[1][:, -DIMENSIONS:])
    # Size is taken out, or seeds of unequal size would put the giants at one end.
    size = _unit(np.log(sizes) - np.log(sizes).mean()).astype(np.float32)
    return _unit(vectors - np.outer(size, size @ vectors))


def _neighboring_pairs(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each subreddit with each of its nearest, both ways round, and the distance between them."""
    k, nearest, cosines = min(NEAREST + 1, len(vectors)), [], []
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        scores = vectors[start : start + ROWS_AT_ONCE] @ vectors.T
        nearest.append(np.argpartition(scores, -k)[:, -k:].copy())
        cosines.append(np.take_along_axis(scores, nearest[-1], axis=1))
    one, other = np.repeat(np.arange(len(vectors)), k), np.concatenate(nearest).ravel()
    distance = np.sqrt((2 - 2 * np.concatenate(cosines).ravel()).clip(1e-4))
    return np.append(one, other), np.append(other, one), np.tile(distance, 2)


def _differences(vectors: np.ndarray, pairs: list[Pair]) -> np.ndarray:
    low, high = np.transpose(pairs)
    return vectors[high] - vectors[low]


def augmented(vectors: np.ndarray, seeds: list[Pair]) -> list[Pair]:
    """The seeds, then the pairs of neighbours whose difference lies most nearly along theirs."""
    low, high, distance = _neighboring_pairs(vectors)
    along = vectors @ _unit(_differences(vectors, seeds).sum(axis=0))
    alignment = (along[high] - along[low]) / distance
    pairs, used = list(seeds), {row for pair in seeds for row in pair}
    for at in np.argsort(-alignment, kind="stable"):
        if len(pairs) >= PAIRS or alignment[at] <= 0:
            break
        if used.isdisjoint(pair := (int(low[at]), int(high[at]))):
            pairs.append(pair)
            used.update(pair)
    return pairs


def project(vectors: np.ndarray, pairs: list[Pair]) -> tuple[np.ndarray, np.ndarray, float]:
    """Standardised scores; their 95% bounds, by resampling the pairs; and the axis's stability.

    That is the mean correlation between the scores from two random halves of the pairs.
    """
    by_pair, n = (vectors @ _differences(vectors, pairs).T).astype(float), len(pairs)
    scores, rng = _standardised(by_pair.sum(axis=1)), np.random.default_rng(0)
    resampled = _standardised(by_pair @ rng.multinomial(n, np.full(n, 1 / n), RESAMPLES).T)
    low, high = np.percentile(resampled, [2.5, 97.5], axis=1)
    in_first = rng.permuted(np.tile(np.arange(n) < n // 2, (RESAMPLES, 1)), axis=1).T
    agreement = _standardised(by_pair @ in_first) * _standardised(by_pair @ ~in_first)
    return scores, np.array([low.clip(max=scores), high.clip(min=scores)]), float(agreement.mean())
