"""Building vectors: from counts, stored by subreddit, to blocks, which are stored by feature."""

import hashlib
import json
import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from subsim.hashing.keys import KeyRange, keys_of, parts_for, utf8_buffers
from subsim.measures import FEATURES, Feature
from subsim.ngrams.function_words import function_words
from subsim.ngrams.speakers import with_enough
from subsim.runtime.tasks import Runner, run_grouped
from subsim.store.arrays import load_arrays, load_scratch, save_arrays, save_scratch
from subsim.store.files import part, scan, write_frame
from subsim.tfidf.count_matrix import CountMatrix, add_up, largest_counts
from subsim.tfidf.counts import PeriodCounts
from subsim.tfidf.weights import FeatureBlock

BLOCKS = "blocks.json"  # the names of each feature's block files


def members_file(folder: Path) -> Path:
    """The included subreddits in name order. A subreddit's place here is its row everywhere."""
    return part(folder, "members")


def block_files(folder: Path, feature: Feature) -> list[Path]:
    return [folder / name for name in json.loads((folder / BLOCKS).read_bytes()).get(feature, ())]


def load_block(path: Path) -> FeatureBlock:
    return load_arrays(path, FeatureBlock)


def vector_files(folder: Path) -> list[Path]:
    """All that `build_vectors` leaves in the folder."""
    blocks = (block for feature in FEATURES for block in block_files(folder, feature))
    return [members_file(folder), folder / BLOCKS, *blocks]


def _without_function_words(matrix: CountMatrix, languages: pl.Series) -> CountMatrix:
    unwanted = [
        (languages.eq_missing(language).to_numpy(), keys_of(pl.Series(sorted(words))))
        for language in languages.drop_nulls().unique()
        if (words := function_words(language))
    ]
    return matrix.without(unwanted) if unwanted else matrix


def _sum_counts(
    period: PeriodCounts, feature: Feature, subreddits: KeyRange, folder: Path, out: Path
) -> tuple[int, np.ndarray, np.ndarray]:
    """For some subreddits. Return the number of entries, the rows, and each row's largest count."""
    members = scan(members_file(folder)).with_row_index("row").collect()
    members = members.filter(subreddits.holds("subreddit_key"))
    matrix = period.add_up(feature, subreddits, members["subreddit_key"].to_numpy())
    if feature == "term":
        matrix = _without_function_words(matrix, members["other_language"])
    save_scratch(matrix, out)
    if feature in period.published:
        write_frame(period.vocabulary(feature, matrix.features), out.with_suffix(".vocabulary"))
    return matrix.counts.nnz, members["row"].to_numpy(), largest_counts(matrix)


def _columns_of(summed: Path, keys: KeyRange) -> CountMatrix:
    matrix = load_scratch(summed)
    start = np.searchsorted(matrix.features, keys.low)
    part = slice(start, np.searchsorted(matrix.features, keys.high, "right"))
    return CountMatrix(matrix.subreddits, np.array(matrix.features[part]), matrix.counts[:, part])


def _pseudonyms(authors: pl.Series, key: bytes) -> pl.Series:
    digests = (hashlib.blake2b(name.encode(), key=key, digest_size=12) for name in authors)
    return pl.Series([digest.hexdigest() for digest in digests], dtype=pl.String)


def _write_block(shared: Path, feature: Feature, keys: KeyRange, out: Path) -> np.ndarray:
    period, summed, subreddits, largest = load_scratch(shared)
    parts = (_columns_of(path, keys) for path in summed)
    matrix = add_up(parts, subreddits, 2 * period.sizes.entries)
    block = FeatureBlock.of(
        matrix, np.array(largest), period.min_df, period.max_df, period.reference
    )
    spoken = np.ones(len(block.keys), bool)
    if feature == "term" and period.min_speakers > 1:
        # A term of only one subreddit is in no vector, but can still be searched for.
        is_repeated = np.bincount(block.column, block.speaker_counts, len(block.keys)) > 1
        asked = block.kept | (is_repeated & (feature in period.published))
        wanted = pl.LazyFrame({"key": block.keys[asked]})
        lists = (file.in_weeks("speakers", "key", keys) for file in period.files)
        lists_wanted = (each.join(wanted, "key", "semi").collect() for each in lists)
        enough = with_enough(lists_wanted, period.min_speakers, period.sizes.entries)
        spoken = np.isin(block.keys, enough)
        block = replace(block, kept=block.kept & spoken)
    if feature in period.published:
        found = scan([file.with_suffix(".vocabulary") for file in summed]).filter(keys.holds("key"))
        vocabulary = found.unique("key").sort("key").collect()["string"]
        if feature == "author":
            vocabulary = _pseudonyms(vocabulary, period.pseudonym_key)
        block = replace(block, vocabulary=utf8_buffers(vocabulary), spoken=spoken)
    save_arrays(block, out)
    return np.diff(block.starts)


def build_vectors(
    period: PeriodCounts, members: pl.DataFrame, folder: Path, run: Runner
) -> dict[Feature, np.ndarray]:
    """Write the members and the feature blocks. Return the number of entries in each row."""
    columns = "subreddit", "subreddit_key", "n_comments", "language", "other_language"
    write_frame(members.select(columns), members_file(folder))
    scratch = Path(tempfile.mkdtemp(dir=folder))
    shares, summed, sums, blocks, writes = list(period.split(members)), {}, {}, {}, {}
    for feature in period.features:
        summed[feature] = [scratch / f"{feature}.{n}.counts" for n in range(len(shares))]
        sums[feature] = [
            partial(_sum_counts, share, feature, keys, folder, out)
            for (keys, share), out in zip(shares, summed[feature], strict=True)
        ]
    for feature, results in run_grouped(run, "summing counts", sums).items():
        largest = np.zeros(len(members), np.int64)
        for _, rows, peaks in results:
            largest[rows] = np.maximum(largest[rows], peaks)
        inputs = period, summed[feature], members["subreddit_key"].to_numpy(), largest
        write = partial(_write_block, save_scratch(inputs, scratch / f"{feature}.inputs"), feature)
        count = parts_for(sum(entries for entries, _, _ in results), period.sizes.entries)
        ranges = {f"{feature}.{n:05}.block": keys for n, keys in enumerate(KeyRange().split(count))}
        blocks[feature] = list(ranges)
        writes[feature] = [partial(write, keys, folder / name) for name, keys in ranges.items()]
    (folder / BLOCKS).write_text(json.dumps(blocks))
    lengths = run_grouped(run, "building vectors", writes)
    shutil.rmtree(scratch)
    return {feature: np.sum(by_block, axis=0) for feature, by_block in lengths.items()}
