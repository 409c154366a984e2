"""From counts, which are laid out by subreddit, to slabs, which are laid out by feature."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from subsim.kernels.keys import KeyRange, bucket_ranges, parts_for, sum_by, utf8_buffers
from subsim.kernels.measures import Feature
from subsim.kernels.tfidf import Slab
from subsim.periods import Cell, by_month
from subsim.stages.plan import Plan
from subsim.store.comments import weight_by_bucket
from subsim.store.files import part, scan, write_arrays, write_frame
from subsim.tasks import Runner, Sizes, run_grouped

ENTRIES_PER_COMMENT = 4  # distinct terms that a comment adds to its subreddit, roughly


@dataclass(frozen=True)
class CountFile:
    folder: Path
    number: int
    subreddits: KeyRange
    cells: list[int]

    def read(self, feature: Feature, subreddits: KeyRange) -> pl.LazyFrame:
        def total(count: str) -> pl.Expr:
            columns = (pl.col(f"{count}{cell}").cast(pl.Int64) for cell in self.cells)
            return pl.sum_horizontal(columns).alias(count)

        counts = scan(part(self.folder, feature, self.number))
        counts = counts.filter(subreddits.holds("subreddit_key"))
        return counts.select("subreddit_key", "key", total("tf"), total("voices")).filter(
            pl.col("tf") > 0
        )


@dataclass(frozen=True)
class Scope:
    """A run of cells, and how its counts become vectors. The whole period is one; so is a week."""

    files: list[CountFile]
    min_df: int
    max_df: int | None
    sizes: Sizes
    pseudonym_key: bytes | None

    @classmethod
    def of(cls, plan: Plan, cells: list[Cell]) -> Self:
        files = [
            CountFile(plan.counts[month].path, number, KeyRange(*subreddits), indexes)
            for month, indexes in by_month(cells).items()
            for number, subreddits in enumerate(plan.counts[month].summary())
        ]
        settings = plan.settings
        return cls(files, settings.min_df, settings.max_df, plan.sizes, plan.pseudonym_key)

    def split(self, subreddits: pl.DataFrame) -> Iterator[tuple[KeyRange, Self]]:
        """A task's worth of subreddits at a time, with the files that they are in."""
        weights = weight_by_bucket(subreddits["subreddit_key"], subreddits["n_comments"])
        for keys, _ in bucket_ranges(weights * ENTRIES_PER_COMMENT, self.sizes.entries):
            yield keys, replace(self, files=[f for f in self.files if f.subreddits.meets(keys)])


def members_file(folder: Path) -> Path:
    """The included subreddits in name order. A subreddit's place here is its row everywhere."""
    return part(folder, "members")


def slab_files(folder: Path, feature: Feature) -> list[Path]:
    return sorted(folder.glob(f"{feature}.*.slab"))


def _gather(
    scope: Scope, feature: Feature, subreddits: KeyRange, members: Path, path: Path, spelt: bool
) -> tuple[int, pl.DataFrame]:
    """Sum some subreddits' counts over the scope. Return the entries, and each row's largest."""
    rows = scan(members).select("subreddit_key").with_row_index("row")
    frames = (
        file.read(feature, subreddits).join(rows, "subreddit_key").drop("subreddit_key").collect()
        for file in scope.files
    )
    entries = sum_by(frames, ["key", "row"], scope.sizes.entries).sort("key")
    write_frame(entries, path)
    if spelt:
        wanted = entries["key"].unique().to_frame().lazy()
        spellings = (
            scan(part(file.folder, f"{feature}-spellings", file.number))
            .join(wanted, "key", "semi")
            .collect()
            for file in scope.files
        )
        found = sum_by(spellings, ["key"], scope.sizes.entries)
        write_frame(found.sort("key"), path.with_suffix(".spellings"))
    return len(entries), entries.group_by("row").agg(pl.col("tf").max())


def _pseudonyms(authors: pl.Series, key: bytes) -> pl.Series:
    digests = (hashlib.blake2b(name.encode(), key=key, digest_size=12) for name in authors)
    return pl.Series([digest.hexdigest() for digest in digests], dtype=pl.String)


def _write_slab(
    scope: Scope,
    feature: Feature,
    keys: KeyRange,
    gathered: list[Path],
    largest: Path,
    path: Path,
    spelt: bool,
) -> np.ndarray:
    entries = scan(gathered).filter(keys.holds("key")).collect()
    slab = Slab.of(entries, np.load(largest), scope.min_df, scope.max_df)
    if spelt:
        found = scan([file.with_suffix(".spellings") for file in gathered]).filter(
            keys.holds("key")
        )
        spellings = found.unique("key").sort("key").collect()["spelling"]
        if feature == "author":
            assert scope.pseudonym_key is not None
            spellings = _pseudonyms(spellings, scope.pseudonym_key)
        slab = replace(slab, spellings=utf8_buffers(spellings))
    write_arrays(slab, path)
    return np.diff(slab.starts)


def build_vectors(
    scope: Scope,
    members: pl.DataFrame,
    spelt: dict[Feature, bool],
    folder: Path,
    scratch: Path,
    run: Runner,
) -> dict[Feature, np.ndarray]:
    """Write the members, and slabs for each feature in `spelt`. Return each row's entries."""
    listed = write_frame(
        members.select("subreddit", "subreddit_key", "n_comments"), members_file(folder)
    )
    shares = list(scope.split(members))
    gathered = {
        feature: [part(scratch, feature, n) for n in range(len(shares))] for feature in spelt
    }
    gathers = {
        feature: [
            partial(_gather, share, feature, keys, listed, path, spelt[feature])
            for (keys, share), path in zip(shares, paths, strict=True)
        ]
        for feature, paths in gathered.items()
    }
    writes = {}
    for feature, results in run_grouped(run, "TF-IDF: summing counts", gathers).items():
        largest = np.zeros(len(members), np.int64)
        for _, peaks in results:
            largest[peaks["row"].to_numpy()] = peaks["tf"].to_numpy()
        np.save(saved := scratch / f"{feature}-largest.npy", largest)
        write = partial(_write_slab, replace(scope, files=[]), feature, spelt=spelt[feature])
        slabs = parts_for(sum(entries for entries, _ in results), scope.sizes.entries)
        writes[feature] = [
            partial(write, keys, gathered[feature], saved, folder / f"{feature}.{n:05}.slab")
            for n, keys in enumerate(KeyRange().split(slabs))
        ]
    lengths = run_grouped(run, "TF-IDF: weighting", writes)
    return {feature: np.sum(by_slab, axis=0) for feature, by_slab in lengths.items()}
