"""The `ngram_pass2` stage: count each month's terms and authors, by subreddit and week."""

from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from subsim.hashing.keys import KeyRange, keys_of
from subsim.measures import Feature
from subsim.ngrams.collocations import PhraseTrie, merge_phrases
from subsim.ngrams.comments import MonthComments, MonthShard, countable_comments, month_in_shards
from subsim.ngrams.counting import authors_as_words, count_features, in_counting_order
from subsim.ngrams.speakers import first_speakers
from subsim.ngrams.text_facts import note_text_facts
from subsim.ngrams.tokeniser import TokenisedComments, tokenise
from subsim.periods import weeks_in_month
from subsim.runtime.tasks import Runner, run_in_waves
from subsim.store.files import part, scan, write_frame
from subsim.store.plan import Plan

# Where a subreddit has at most this many comments in a month, the speakers of each term are listed,
# so that a person counts once over all weeks. In busier ones, a person counts once a week.
BUSY_MONTH = 1000


@lru_cache(maxsize=1)
def _trie(phrase_list: Path) -> PhraseTrie:
    return PhraseTrie.of(scan(phrase_list).collect()["phrase"])


@dataclass(frozen=True)
class Counting:
    """What every shard of one month is counted with."""

    month: MonthComments
    busy: np.ndarray  # the keys of subreddits with over BUSY_MONTH comments in it
    excluded_authors: list[str]
    min_speakers: int
    phrase_list: Path
    folder: Path


def _count(job: Counting, shard: MonthShard, number: int) -> tuple[KeyRange, list[Path]]:
    comments = in_counting_order(countable_comments(job.month, shard, job.excluded_authors))
    words = tokenise(comments.drop_in_place("body"), job.excluded_authors)
    files = note_text_facts(comments, words, job.folder, number)
    n_weeks = len(weeks_in_month(job.month.name))

    def write(name: str, rows: pl.DataFrame, group_rows: int = 32_768) -> None:
        files.append(write_frame(rows, part(job.folder, name, number), group_rows))

    def count(feature: Feature, stream: TokenisedComments, listed: pl.Expr | bool) -> pl.DataFrame:
        counts, vocabulary, uses = count_features(comments, stream, n_weeks, listed)
        write(feature, counts, 131_072)
        write(f"{feature}-vocabulary", vocabulary)
        return uses

    terms = merge_phrases(words, _trie(job.phrase_list))
    write("uses", count("term", terms, ~pl.col("subreddit_key").is_in(job.busy)), 131_072)
    count("author", authors_as_words(comments["author"]), False)
    if job.min_speakers > 1:
        keys = keys_of(terms.vocabulary)
        speakers = first_speakers(terms.stream, terms.ends, comments, keys, job.min_speakers)
        write("speakers", speakers.sort("key"))
    return shard.subreddits, files


def _busy_subreddits(plan: Plan, month: str) -> np.ndarray:
    activity = scan(plan.months["comments"][month].files("activity"))
    sizes = activity.group_by("subreddit_key").agg(pl.col("n").sum())
    return sizes.filter(pl.col("n") > BUSY_MONTH).collect()["subreddit_key"].to_numpy()


def count_months(plan: Plan, run: Runner) -> dict[str, int]:
    assert plan.phrase_list is not None
    (phrase_list,) = plan.phrase_list.files("phrases")
    drafts = {name: plan.store.draft() for name in plan.uncounted()}
    tasks = {}
    for name, draft in drafts.items():
        month, shards = month_in_shards(plan, name)
        busy, floor = _busy_subreddits(plan, name), plan.settings.min_speakers
        job = Counting(month, busy, plan.excluded_authors, floor, phrase_list, draft)
        tasks[name] = [partial(_count, job, shard, n) for n, shard in enumerate(shards)]
    for name, results in run_in_waves(run, "counting", tasks):
        ranges, files = zip(*results, strict=True)
        plan.counts[name].commit(drafts[name], ranges, chain(*files))
    return {"months": len(drafts)}
