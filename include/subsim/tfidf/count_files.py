"""Reading the shards that `ngram_pass2` and the running sums write."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from subsim.hashing.keys import KeyRange
from subsim.measures import Feature
from subsim.periods import WeekInMonth, by_month
from subsim.store.files import part, scan
from subsim.store.plan import Plan
from subsim.tfidf.count_matrix import CountMatrix, pack

PERSON = ["subreddit_key", "speaker_key"]


@dataclass(frozen=True)
class CountFile:
    """One shard of a month's counts, or of a running sum."""

    folder: Path
    number: int
    subreddits: KeyRange
    weeks: list[int]
    feature_keys: KeyRange = KeyRange()  # noqa: RUF009
    is_sum: bool = False

    def vocabulary(self, feature: Feature) -> pl.LazyFrame:
        return scan(part(self.folder, f"{feature}-vocabulary", self.number))

    def in_weeks(self, name: str, key: str, keys: KeyRange) -> pl.LazyFrame:
        rows = scan(part(self.folder, name, self.number))
        return rows.filter(keys.holds(key), pl.col("week_index").is_in(self.weeks))

    def read(self, feature: Feature, subreddits: KeyRange, feature_keys: KeyRange) -> CountMatrix:
        """With only the features that these subreddits used in these weeks."""

        def total(count: str) -> pl.Expr:
            return pl.sum_horizontal(f"{count}{week}" for week in self.weeks).alias(count)

        rows = scan(part(self.folder, feature, self.number))
        rows = rows.filter(subreddits.holds("subreddit_key"))
        counts = rows.select("subreddit_key", "feature", total("tf"), total("speaker_counts"))
        known = self.vocabulary(feature).select("key", wanted=feature_keys.holds("key")).collect()
        is_wanted = pl.lit(known["wanted"]).gather(pl.col("feature"))
        used = counts.collect().filter(is_wanted & (pl.col("tf") > 0))
        subreddit, number, tf, speaker_counts = (series.to_numpy() for series in used)
        keys = known["key"].to_numpy()
        is_used = np.zeros(len(keys), bool)
        is_used[number] = True
        column = (np.cumsum(is_used, dtype=np.int32) - 1)[number]
        starts = np.flatnonzero(np.append(len(tf) > 0, subreddit[1:] != subreddit[:-1]))
        entries = pack(tf, speaker_counts), column, np.append(starts, len(tf)).astype(np.int32)
        matrix = sparse.csr_array(entries, (len(starts), is_used.sum()))
        return CountMatrix(subreddit[starts], keys[is_used], matrix)


def month_files(plan: Plan, weeks: list[WeekInMonth]) -> list[CountFile]:
    return [
        CountFile(plan.counts[month].path, number, KeyRange(*subreddits), indexes)
        for month, indexes in by_month(weeks).items()
        for number, subreddits in enumerate(plan.counts[month].summary())
    ]


def _visits(file: CountFile, keys: KeyRange, subreddits: np.ndarray) -> pl.DataFrame:
    """A row for each week in which a listed person spoke."""
    # Rows come person by person, so each one's first is where any of these columns changes.
    run_key = pl.col(*PERSON, "week_index")
    rows = file.in_weeks("uses", "subreddit_key", keys)
    firsts = rows.filter(pl.any_horizontal(run_key.ne_missing(run_key.shift())))
    return firsts.filter(pl.col("subreddit_key").is_in(subreddits)).select(PERSON).collect()


def _uses(file: CountFile, keys: KeyRange, people: pl.DataFrame) -> pl.DataFrame:
    """These people's terms. A `use` is a hash of the subreddit, the speaker and the term."""
    rows = (
        file.in_weeks("uses", "subreddit_key", keys).join(people.lazy(), PERSON, "semi").collect()
    )
    terms = file.vocabulary("term").select("key").collect()["key"]
    uses = rows.select(*PERSON, key=terms.gather(rows["feature"]))
    return uses.select("subreddit_key", "key", use=uses.hash_rows())


def repeated_speakers(
    files: list[CountFile], summed: list[CountFile], keys: KeyRange, subreddits: np.ndarray
) -> pl.DataFrame:
    """By subreddit and term, how many speakers `files` count again in a later week.

    The repeats within `summed` are gone already, so only those who have spoken since matter.
    """
    visits = pl.concat(_visits(file, keys, subreddits) for file in files)
    people = (visits if summed else visits.filter(visits.is_duplicated())).unique()
    if people.is_empty():
        return pl.DataFrame(
            schema={"subreddit_key": pl.Int64, "key": pl.Int64, "repeats": pl.UInt32}
        )
    earlier = [_uses(file, keys, people)["use"] for file in summed]
    uses = pl.concat(_uses(file, keys, people) for file in files)
    is_first = pl.concat([*earlier, uses["use"]]).is_first_distinct().tail(len(uses))
    return uses.filter(~is_first).group_by("subreddit_key", "key").len("repeats")
