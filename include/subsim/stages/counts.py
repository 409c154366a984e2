"""Pass 2: each month's terms and authors, counted by subreddit and cell."""

from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

import polars as pl

from subsim.kernels.counting import authors_as_words, count_features, in_counting_order
from subsim.kernels.keys import KeyRange
from subsim.kernels.phrases import PhraseTrie, merge_phrases
from subsim.kernels.text import tokenise
from subsim.periods import cells_of
from subsim.stages.months import month_in_pieces
from subsim.stages.phrases import settle_phrase_list
from subsim.stages.plan import Plan
from subsim.stages.selection import select_subreddits
from subsim.store.comments import Month, Piece
from subsim.store.files import part, scan, write_frame
from subsim.tasks import Runner, run_in_waves


@lru_cache(maxsize=1)
def _trie(phrase_list: Path) -> PhraseTrie:
    return PhraseTrie.of(scan(phrase_list).collect()["phrase"])


def _count(
    month: Month, piece: Piece, excluded: list[str], phrase_list: Path, folder: Path, number: int
) -> tuple[KeyRange, list[Path]]:
    columns = "subreddit_key", "cell", "voice", "echo", "author", "body"
    comments = in_counting_order(month.speech(piece, excluded).select(columns).collect())
    streams = {
        "term": merge_phrases(tokenise(comments.drop_in_place("body")), _trie(phrase_list)),
        "author": authors_as_words(comments["author"]),
    }
    files = []
    for feature, stream in streams.items():
        counts, spellings = count_features(comments, stream, len(cells_of(month.name)))
        files.append(write_frame(counts, part(folder, feature, number), 131_072))
        files.append(write_frame(spellings, part(folder, f"{feature}-spellings", number)))
    return piece.subreddits, files


def count_months(plan: Plan, run: Runner) -> dict[str, int]:
    select_subreddits(plan)  # refuses an impossible release now, not after the counting
    settle_phrase_list(plan, run)
    assert plan.phrase_list is not None
    (phrase_list,) = plan.phrase_list.files("phrases")
    drafts = {name: plan.store.draft() for name in plan.uncounted()}
    tasks = {}
    for name, draft in drafts.items():
        month, pieces = month_in_pieces(plan, name)
        tasks[name] = [
            partial(_count, month, piece, plan.excluded_authors, phrase_list, draft, n)
            for n, piece in enumerate(pieces)
        ]
    for name, results in run_in_waves(run, "Pass 2: counting", tasks):
        ranges, files = zip(*results, strict=True)
        plan.counts[name].commit(drafts[name], ranges, chain(*files))
    return {"months": len(drafts), "phrases": scan(phrase_list).select(pl.len()).collect().item()}
