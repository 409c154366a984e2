"""From counts, which are laid out by subreddit, to slabs, which are laid out by feature."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from subsim.kernels.function_words import function_words
from subsim.kernels.keys import (
    KeyRange,
    bucket_ranges,
    keys_of,
    parts_for,
    sum_by_key,
    utf8_buffers,
)
from subsim.kernels.measures import FEATURES, Feature
from subsim.kernels.speakers import with_enough
from subsim.kernels.tallies import Tally, add_up, pack, unpack
from subsim.kernels.tfidf import Slab
from subsim.periods import Cell, by_month
from subsim.stages.plan import Plan
from subsim.store.comments import weight_by_bucket
from subsim.store.files import map_arrays, part, scan, write_arrays, write_frame
from subsim.tasks import Runner, Sizes, Task, run_grouped

ENTRIES_PER_COMMENT = 4  # distinct terms that a comment adds to its subreddit, roughly


@dataclass(frozen=True)
class CountFile:
    folder: Path
    number: int
    subreddits: KeyRange
    cells: list[int]

    def spellings(self, feature: Feature) -> pl.LazyFrame:
        return scan(part(self.folder, f"{feature}-spellings", self.number))

    def in_cells(self, name: str, key: str, keys: KeyRange) -> pl.LazyFrame:
        rows = scan(part(self.folder, name, self.number))
        return rows.filter(keys.holds(key), pl.col("cell").is_in(self.cells))

    def read(self, feature: Feature, subreddits: KeyRange) -> Tally:
        def total(count: str) -> pl.Expr:
            return pl.sum_horizontal(f"{count}{cell}" for cell in self.cells).alias(count)

        counts = (
            scan(part(self.folder, feature, self.number))
            .filter(subreddits.holds("subreddit_key"))
            .select("subreddit_key", "feature", total("tf"), total("voices"))
        )
        frames = pl.collect_all([counts, self.spellings(feature).select("key")])
        subreddit, column, tf, voices = (series.to_numpy() for series in frames[0])
        starts = np.flatnonzero(np.append(len(tf) > 0, subreddit[1:] != subreddit[:-1]))
        entries = pack(tf, voices), column, np.append(starts, len(tf)).astype(np.int32)
        matrix = sparse.csr_array(entries, (len(starts), len(frames[1])))
        return Tally(subreddit[starts], frames[1]["key"].to_numpy(), matrix)


@dataclass(frozen=True)
class Scope:
    """A run of cells, and how its counts become vectors. The whole period is one; so is a week."""

    files: list[CountFile]
    min_df: int
    max_df: int | None
    min_speakers: int
    sizes: Sizes
    pseudonym_key: bytes | None
    needs_voices: bool = True

    @classmethod
    def of(cls, plan: Plan, cells: list[Cell]) -> Self:
        files = [
            CountFile(plan.counts[month].path, number, KeyRange(*subreddits), indexes)
            for month, indexes in by_month(cells).items()
            for number, subreddits in enumerate(plan.counts[month].summary())
        ]
        settings = plan.settings
        floors = settings.min_df, settings.max_df, settings.min_speakers
        return cls(files, *floors, plan.sizes, plan.pseudonym_key)

    def split(self, subreddits: pl.DataFrame) -> Iterator[tuple[KeyRange, Self]]:
        """A task's worth of subreddits at a time, with the files that they are in."""
        weights = weight_by_bucket(subreddits["subreddit_key"], subreddits["n_comments"])
        for keys, _ in bucket_ranges(weights * ENTRIES_PER_COMMENT, self.sizes.entries):
            yield keys, replace(self, files=[f for f in self.files if f.subreddits.meets(keys)])

    def add_up(self, feature: Feature, keys: KeyRange, subreddits: np.ndarray) -> Tally:
        tallies = (file.read(feature, keys) for file in self.files)
        return add_up(tallies, subreddits, self.sizes.entries)

    def repeated_voices(self, keys: KeyRange, subreddits: np.ndarray) -> pl.DataFrame:
        """By subreddit and term, the voices that are one person's again in a later cell."""
        person, wanted = ["subreddit_key", "voice"], pl.col("subreddit_key").is_in(subreddits)
        uses = [file.in_cells("uses", "subreddit_key", keys) for file in self.files]
        # Rows come person by person, so each one's first is where either column changes.
        starts = pl.any_horizontal(
            pl.col(*person, "cell").ne_missing(pl.col(*person, "cell").shift())
        )
        visits = pl.concat(
            each.filter(starts).filter(wanted).select(person).collect() for each in uses
        )
        returning = visits.filter(visits.is_duplicated()).unique()
        repeated = [pl.DataFrame(schema=dict.fromkeys([*person, "key"], pl.Int64))]
        for file, each in zip(self.files, uses, strict=True) if len(returning) else ():
            theirs = each.join(returning.lazy(), person, "semi").collect()
            terms = file.spellings("term").select("key").collect()["key"]
            repeated.append(theirs.select(*person, key=terms.gather(theirs["feature"])))
        by_term = pl.concat(repeated).group_by("subreddit_key", "key")
        return by_term.agg(repeats=pl.len() - pl.col("voice").n_unique()).filter(
            pl.col("repeats") > 0
        )


def members_file(folder: Path) -> Path:
    """The included subreddits in name order. A subreddit's place here is its row everywhere."""
    return part(folder, "members")


def slab_files(folder: Path, feature: Feature) -> list[Path]:
    return _slab_names(folder, feature, int(_slab_count_file(folder, feature).read_text()))


def _slab_names(folder: Path, feature: Feature, count: int) -> list[Path]:
    return [folder / f"{feature}.{n:05}.slab" for n in range(count)]


def _slab_count_file(folder: Path, feature: Feature) -> Path:
    return folder / f"{feature}.slabs"


def vector_files(folder: Path) -> list[Path]:
    """All that `build_vectors` leaves in the folder."""
    counts = [_slab_count_file(folder, feature) for feature in FEATURES]
    return [members_file(folder), *counts, *(s for f in FEATURES for s in slab_files(folder, f))]


def _subreddit_keys(members: Path) -> np.ndarray:
    return scan(members).select("subreddit_key").collect().to_series().to_numpy()


def _without_function_words(tally: Tally, languages: pl.Series) -> Tally:
    unwanted = [
        (languages.eq_missing(language).to_numpy(), keys_of(pl.Series(sorted(words))))
        for language in languages.drop_nulls().unique()
        if (words := function_words(language))
    ]
    return tally.without(unwanted) if unwanted else tally


def _gather(
    scope: Scope, feature: Feature, subreddits: KeyRange, members: Path, path: Path, spelt: bool
) -> tuple[int, np.ndarray, np.ndarray]:
    """Sum some subreddits' counts. Return the entries, the rows, and each row's largest count."""
    keys = _subreddit_keys(members)
    (rows,) = np.nonzero((keys >= subreddits.low) & (keys <= subreddits.high))
    tally = scope.add_up(feature, subreddits, keys[rows])
    if feature == "term":
        if scope.needs_voices:
            tally = tally.with_fewer_voices(scope.repeated_voices(subreddits, keys[rows]))
        tally = _without_function_words(
            tally, scan(members).collect()["other_language"].gather(rows)
        )
    write_arrays(tally, path)
    if spelt:
        wanted = pl.LazyFrame({"key": tally.features})
        spellings = (
            f.spellings(feature).join(wanted, "key", "semi").collect() for f in scope.files
        )
        found = sum_by_key(spellings, scope.sizes.entries)
        write_frame(found.sort("key"), path.with_suffix(".spellings"))
    largest = np.zeros(len(rows), np.uint32)
    np.maximum.at(largest, tally.counts.indices, unpack(tally.counts.data)[0])
    return tally.counts.nnz, rows, largest


def _share(gathered: Path, keys: KeyRange) -> Tally:
    tally = map_arrays(gathered)
    start = np.searchsorted(tally.features, keys.low)
    stop = np.searchsorted(tally.features, keys.high, "right")
    return Tally(
        tally.subreddits, np.array(tally.features[start:stop]), tally.counts[:, start:stop]
    )


def _pseudonyms(authors: pl.Series, key: bytes) -> pl.Series:
    digests = (hashlib.blake2b(name.encode(), key=key, digest_size=12) for name in authors)
    return pl.Series([digest.hexdigest() for digest in digests], dtype=pl.String)


def _write_slab(
    scope: Scope,
    feature: Feature,
    keys: KeyRange,
    gathered: list[Path],
    rows: Path,
    path: Path,
    spelt: bool,
) -> np.ndarray:
    subreddits, largest, count_files = map_arrays(rows)
    tally = add_up((_share(path, keys) for path in gathered), subreddits, 2 * scope.sizes.entries)
    slab = Slab.of(tally, np.array(largest), scope.min_df, scope.max_df)
    if feature == "term" and scope.min_speakers > 1:
        wanted = pl.LazyFrame({"key": slab.keys[slab.kept]})
        lists = (f.in_cells("speakers", "key", keys) for f in count_files)
        lists_wanted = (each.join(wanted, "key", "semi").collect() for each in lists)
        spoken = with_enough(lists_wanted, scope.min_speakers, scope.sizes.entries)
        slab = replace(slab, kept=slab.kept & np.isin(slab.keys, spoken))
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
        members.select("subreddit", "subreddit_key", "n_comments", "language", "other_language"),
        members_file(folder),
    )
    shares = list(scope.split(members))
    gathered = {
        feature: [scratch / f"{feature}.{n}.tally" for n in range(len(shares))] for feature in spelt
    }
    gathers = {
        feature: [
            partial(_gather, share, feature, keys, listed, path, spelt[feature])
            for (keys, share), path in zip(shares, paths, strict=True)
        ]
        for feature, paths in gathered.items()
    }
    writes: dict[Feature, list[Task[np.ndarray]]] = {}
    for feature, results in run_grouped(run, "TF-IDF: summing counts", gathers).items():
        largest = np.zeros(len(members), np.int64)
        for _, rows, peaks in results:
            largest[rows] = peaks
        saved = write_arrays(
            (_subreddit_keys(listed), largest, scope.files), scratch / f"{feature}.rows"
        )
        write = partial(_write_slab, replace(scope, files=[]), feature, spelt=spelt[feature])
        slabs = parts_for(sum(entries for entries, _, _ in results), scope.sizes.entries)
        paths = _slab_names(folder, feature, slabs)
        writes[feature] = [
            partial(write, keys, gathered[feature], saved, path)
            for keys, path in zip(KeyRange().split(slabs), paths, strict=True)
        ]
    for feature in FEATURES:
        _slab_count_file(folder, feature).write_text(str(len(writes.get(feature, ()))))
    lengths = run_grouped(run, "TF-IDF: weighting", writes)
    return {feature: np.sum(by_slab, axis=0) for feature, by_slab in lengths.items()}
