"""Pass 2: each month's terms and authors, counted by subreddit and cell."""

from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from subsim.kernels.counting import authors_as_words, count_features, in_counting_order
from subsim.kernels.keys import KeyRange, keys_of
from subsim.kernels.measures import Feature
from subsim.kernels.phrases import PhraseTrie, merge_phrases
from subsim.kernels.speakers import first_speakers
from subsim.kernels.text import Words, tokenise
from subsim.periods import cells_of
from subsim.stages.months import month_in_pieces
from subsim.stages.phrases import settle_phrase_list
from subsim.stages.plan import Plan
from subsim.stages.selection import refuse_impossible
from subsim.stages.text_facts import note_text_facts
from subsim.store.comments import Month, Piece
from subsim.store.files import part, scan, write_frame
from subsim.tasks import Runner, run_in_waves

# Comments. Up to here a subreddit's month lists who used each term, so that a person counts once
# over all weeks. Past it, one person's few weeks are lost among the many who speak.
BUSY_MONTH = 1000


@lru_cache(maxsize=1)
def _trie(phrase_list: Path) -> PhraseTrie:
    return PhraseTrie.of(scan(phrase_list).collect()["phrase"])


@dataclass(frozen=True)
class Counting:
    """What every piece of one month is counted with."""

    month: Month
    busy: np.ndarray  # the keys of subreddits with over BUSY_MONTH comments in it
    excluded_authors: list[str]
    min_speakers: int
    phrase_list: Path
    folder: Path


def _count(job: Counting, piece: Piece, number: int) -> tuple[KeyRange, list[Path]]:
    columns = "subreddit_key", "cell", "voice", "speaker", "echo", "id_key", "created", "author"
    speech = job.month.speech(piece, job.excluded_authors)
    comments = in_counting_order(speech.select(*columns, "body").collect())
    words = tokenise(comments.drop_in_place("body"), job.excluded_authors)
    files = note_text_facts(comments, words, job.folder, number)

    def write(name: str, rows: pl.DataFrame, group_rows: int = 32_768) -> None:
        files.append(write_frame(rows, part(job.folder, name, number), group_rows))

    def count(feature: Feature, stream: Words, listed: pl.Expr | bool) -> pl.DataFrame:
        counted = count_features(comments, stream, len(cells_of(job.month.name)), listed)
        write(feature, counted.counts, 131_072)
        write(f"{feature}-spellings", counted.spellings)
        return counted.uses

    terms = merge_phrases(words, _trie(job.phrase_list))
    write("uses", count("term", terms, ~pl.col("subreddit_key").is_in(job.busy)), 131_072)
    count("author", authors_as_words(comments["author"]), False)
    if job.min_speakers > 1:
        keys = keys_of(terms.vocabulary)
        speakers = first_speakers(terms.stream, terms.ends, comments, keys, job.min_speakers)
        write("speakers", speakers.sort("key"))
    return piece.subreddits, files


def _busy_subreddits(plan: Plan, month: str) -> np.ndarray:
    activity = scan(plan.months["comments"][month].files("activity"))
    sizes = activity.group_by("subreddit_key").agg(pl.col("n").sum())
    return sizes.filter(pl.col("n") > BUSY_MONTH).collect()["subreddit_key"].to_numpy()


def count_months(plan: Plan, run: Runner) -> dict[str, int]:
    refuse_impossible(plan)  # now, not after the counting
    settle_phrase_list(plan, run)
    assert plan.phrase_list is not None
    (phrase_list,) = plan.phrase_list.files("phrases")
    drafts = {name: plan.store.draft() for name in plan.uncounted()}
    tasks = {}
    for name, draft in drafts.items():
        month, pieces = month_in_pieces(plan, name)
        busy, floor = _busy_subreddits(plan, name), plan.settings.min_speakers
        job = Counting(month, busy, plan.excluded_authors, floor, phrase_list, draft)
        tasks[name] = [partial(_count, job, piece, n) for n, piece in enumerate(pieces)]
    for name, results in run_in_waves(run, "Pass 2: counting", tasks):
        ranges, files = zip(*results, strict=True)
        plan.counts[name].commit(drafts[name], ranges, chain(*files))
    return {"months": len(drafts), "phrases": scan(phrase_list).select(pl.len()).collect().item()}
