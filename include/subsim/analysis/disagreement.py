"""Pairs on which text and authors disagree."""

import numpy as np
import polars as pl

from subsim.similarity import gram
from subsim.similarity.blend.blending import FeatureView

# In standard deviations above the two subreddits' mean cosines.
ALIKE, ORDINARY = 2.0, 1.0
UNALIKE = 0.1  # cosine of embeddings
LEAST_SPEAKERS = 50  # with fewer, two subreddits may share nothing by chance
MOST_PAIRS = 5  # for each subreddit


def only_by(alike: FeatureView, unalike: FeatureView) -> pl.DataFrame:
    """Pairs that stand out in one view and not in the other, though it has the evidence to."""
    pairs = (alike.z_scores - alike.z_scores * (unalike.z_scores > ORDINARY)).tocoo()
    known = np.minimum(alike.speaker_counts, unalike.speaker_counts) >= LEAST_SPEAKERS
    strength = pairs.data.round(gram.DECIMALS)
    best = (
        pl.DataFrame({"row": pairs.row, "column": pairs.col, "strength": strength})
        .filter(known[pairs.row] & known[pairs.col] & (strength >= ALIKE))
        .sort("row", "strength", "column", descending=[False, True, False])
        .filter(pl.int_range(pl.len()).over("row") < 2 * MOST_PAIRS)
    )
    vectors = unalike.vectors
    cosines = np.array([vectors[a] @ vectors[b] for a, b, _ in best.iter_rows()])
    return best.filter(cosines < UNALIKE).filter(pl.int_range(pl.len()).over("row") < MOST_PAIRS)
