"""Pass 1: sample and tokenise each month, then learn the phrase list from all of the samples.

A month's table of every 1- to 4-gram would be larger than its comments. So a month keeps its
sample as numbered words, and longer grams are counted level by level, each only where its shorter
parts were frequent enough. The counts of the grams that reach the floor are exact.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from subsim.kernels import phrases as kernel
from subsim.kernels.keys import KeyRange, cut_evenly, keys_of, parts_for, sum_by_key
from subsim.kernels.lookup import ABSENT, build_table, find_all
from subsim.kernels.text import BREAK, tokenise
from subsim.release.layout import read_manifest, table_files
from subsim.stages.months import month_in_pieces
from subsim.stages.plan import Plan
from subsim.store.comments import Month, Piece
from subsim.store.files import part, scan, write_frame, write_table
from subsim.store.layout import fingerprint
from subsim.tasks import Runner, run_in_waves

MOST_REDUCERS = 256  # each reads from every file; past this, they fold as they go instead

SAMPLE_FILES = ("stream", "vocabulary")
Sample = tuple[Path, Path]  # its stream of word numbers, and its vocabulary


def _sample(
    month: Month, piece: Piece, excluded: list[str], share: float, paths: Sample
) -> tuple[int, int]:
    chosen = pl.col("id_key").reinterpret(signed=False).cast(pl.Float64) <= share * 2.0**64
    words = tokenise(month.speech(piece, excluded).filter(chosen).select("body").collect()["body"])
    count = np.bincount(words.stream[words.stream != BREAK], minlength=len(words.vocabulary))
    vocabulary = pl.DataFrame(
        {"key": keys_of(words.vocabulary), "word": words.vocabulary, "count": count}
    )
    write_frame(pl.DataFrame({"number": words.stream}), paths[0], 1 << 20)
    write_frame(vocabulary.with_row_index("number").sort("key"), paths[1])
    return int(count.sum()), len(vocabulary)


def sample_months(plan: Plan, run: Runner) -> dict[str, int]:
    drafts = {name: plan.store.draft() for name, held in plan.samples.items() if not held.done}
    tasks = {}
    for name, draft in drafts.items():
        month, pieces = month_in_pieces(plan, name, plan.settings.phrase_sample)
        sample = partial(_sample, month, excluded=plan.excluded_authors)
        tasks[name] = [
            partial(
                sample,
                piece,
                share=plan.settings.phrase_sample,
                paths=(part(draft, "stream", n), part(draft, "vocabulary", n)),
            )
            for n, piece in enumerate(pieces)
        ]
    for name, sizes in run_in_waves(run, "Pass 1: sampling", tasks):
        files = [part(drafts[name], kind, n) for kind in SAMPLE_FILES for n in range(len(sizes))]
        plan.samples[name].commit(drafts[name], sizes, files)
    words = sum(words for name in drafts for words, _ in plan.samples[name].summary())
    return {"months": len(drafts), "words sampled": words}


def _frequent(files: list[Path], keys: KeyRange, min_count: int, limit: int) -> pl.DataFrame:
    frames = (
        scan(f).filter(keys.holds("key")).drop("number", strict=False).collect() for f in files
    )
    return sum_by_key(frames, limit).filter(pl.col("count") >= min_count)


def _count_level(samples: Sequence[Sample], known: list[Path], path: Path) -> int:
    frequent_words, *frequent = (np.array(scan(f).select("key").collect()["key"]) for f in known)
    table = build_table(frequent_words)
    streams = []
    for stream, vocabulary in samples:
        keys = scan(vocabulary).sort("number").select("key").collect()["key"]
        # BREAK, as an index, reaches the ABSENT at the end.
        renumbered = np.append(find_all(table, np.array(keys)), np.int32(ABSENT))
        streams.append(renumbered[scan(stream).collect()["number"].to_numpy()])
    counts = kernel.count_ngrams(np.concatenate(streams), len(frequent_words), frequent)
    write_frame(counts, path)
    return len(counts)


def _learn(plan: Plan, run: Runner, folder: Path) -> tuple[pl.DataFrame, dict[str, Any]]:
    held = plan.samples.values()
    samples = [s for m in held for s in zip(*map(m.files, SAMPLE_FILES), strict=True)]
    words, distinct = np.array([sizes for month in held for sizes in month.summary()]).T
    sampled, limit = int(words.sum()), plan.sizes.entries
    min_count = plan.settings.phrase_min_count or kernel.default_min_count(sampled)
    levels: list[pl.DataFrame] = []
    known: list[Path] = []

    def add_level(files: list[Path], keys: KeyRange, rows: int) -> None:
        ranges = keys.split(min(MOST_REDUCERS, parts_for(rows, limit // 2)))
        tasks: list[Callable[[], pl.DataFrame]] = [
            partial(_frequent, files, share, min_count, limit) for share in ranges
        ]
        levels.append(pl.concat(run(f"Pass 1: summing {len(levels) + 1}-grams", tasks)).sort("key"))
        known.append(write_frame(levels[-1], part(folder, "frequent", len(levels))))

    add_level([vocabulary for _, vocabulary in samples], KeyRange(), distinct.sum())
    groups = [samples[start:stop] for start, stop in cut_evenly(words, 2 * limit)]
    for length in range(2, kernel.LONGEST + 1):
        files = [part(folder, f"{length}-grams", n) for n in range(len(groups))]
        tasks = [
            partial(_count_level, g, list(known), f) for g, f in zip(groups, files, strict=True)
        ]
        rows = sum(run(f"Pass 1: counting {length}-grams", tasks))
        add_level(files, KeyRange(0, len(levels[-1]) * len(levels[0])), rows)
    phrases = kernel.score_phrases(levels[0], levels[1:], sampled, plan.settings.phrase_min_pmi)
    facts = {"min_count": min_count, "sampled_words": sampled}
    return phrases, facts | plan.chosen("phrase_sample", "phrase_min_pmi")


def settle_phrase_list(plan: Plan, run: Runner) -> None:
    """Learn the list, or copy the one asked for from its release, unless the store has it."""
    if (partition := plan.phrase_list) and partition.done:
        return
    draft = plan.store.draft()
    if plan.lent_phrases:
        phrases = scan(table_files(plan.lent_phrases, "phrases")).collect()
        facts = read_manifest(plan.lent_phrases).provenance.phrase_list
    else:
        phrases, facts = _learn(plan, run, plan.store.draft())
        facts |= {"learned_from_comments": plan.comments_held, "sources": plan.comment_sources}
        facts = {"id": fingerprint(phrases.rows(), facts)[:24], **facts}
    plan.store.phrase_list(facts["id"]).commit(
        draft, facts, [write_table(phrases, "phrases", draft)]
    )
    if not plan.lent_phrases:
        plan.ledger.phrase_lists[plan.phrase_settings] = facts["id"]
        plan.ledger.save()
