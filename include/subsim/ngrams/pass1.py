"""The `ngram_pass1` stage: tokenise a sample of each month, for `phrases` to learn from."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from subsim.hashing.keys import keys_of
from subsim.ngrams.comments import MonthComments, MonthShard, countable_comments, month_in_shards
from subsim.ngrams.languages import looks_foreign
from subsim.ngrams.tokeniser import BREAK, tokenise
from subsim.runtime.tasks import Runner, run_in_waves
from subsim.store.files import part, write_frame
from subsim.store.plan import Plan


class Sample(NamedTuple):
    stream: Path  # of word numbers
    vocabulary: Path
    comments: Path  # where each ends in the stream, who wrote it, and whether it looks foreign

    @classmethod
    def of(cls, folder: Path, number: int) -> Sample:
        return cls(*(part(folder, name, number) for name in cls._fields))


def _sample(
    month: MonthComments, shard: MonthShard, excluded: list[str], share: float, paths: Sample
) -> tuple[int, int]:
    comments = countable_comments(month, shard, excluded, share)
    words = tokenise(comments["body"], excluded)
    count = np.bincount(words.stream[words.stream != BREAK], minlength=len(words.vocabulary))
    vocabulary = pl.DataFrame(
        {"key": keys_of(words.vocabulary), "word": words.vocabulary, "count": count}
    )
    write_frame(pl.DataFrame({"number": words.stream}), paths.stream, 1 << 20)
    write_frame(vocabulary.with_row_index("number").sort("key"), paths.vocabulary)
    _, foreign = looks_foreign(words)
    write_frame(comments.select("speaker", end=words.ends, foreign=foreign), paths.comments)
    return int(count.sum()), len(vocabulary)


def sample_months(plan: Plan, run: Runner) -> dict[str, int]:
    drafts = {name: plan.store.draft() for name, held in plan.samples.items() if not held.done}
    tasks, excluded, share = {}, plan.excluded_authors, plan.settings.phrase_sample
    for name, draft in drafts.items():
        month, shards = month_in_shards(plan, name, share)
        tasks[name] = [
            partial(_sample, month, shard, excluded, share, Sample.of(draft, n))
            for n, shard in enumerate(shards)
        ]
    for name, sizes in run_in_waves(run, "sampling", tasks):
        files = [file for n in range(len(sizes)) for file in Sample.of(drafts[name], n)]
        plan.samples[name].commit(drafts[name], sizes, files)
    words = sum(words for name in drafts for words, _ in plan.samples[name].summary())
    return {"months": len(drafts), "words sampled": words}
