"""Pass 1: sample and tokenise each month, then learn the phrase list from all of the samples.

A month's table of every 1- to 4-gram would be larger than its comments. So a month keeps its
sample as numbered words, and longer grams are counted level by level, each only where its shorter
parts were frequent enough. The counts of the grams that reach the floor are exact.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from subsim.kernels import phrases as kernel
from subsim.kernels.keys import KeyRange, cut_evenly, keys_of, parts_for, sum_by_key
from subsim.kernels.languages import looks_foreign
from subsim.kernels.lookup import ABSENT, build_table, find_all
from subsim.kernels.speakers import first_speakers, with_enough
from subsim.kernels.text import BREAK, tokenise
from subsim.periods import in_runs
from subsim.release.layout import read_manifest, table_files
from subsim.stages.months import month_in_pieces
from subsim.stages.plan import PHRASES_DIGEST, Plan
from subsim.store.comments import Month, Piece
from subsim.store.files import part, scan, write_frame, write_table
from subsim.store.layout import fingerprint
from subsim.tasks import Runner, run_in_waves

MOST_REDUCERS = 256  # each reads from every file; past this, they fold as they go instead


class Sample(NamedTuple):
    stream: Path  # of word numbers
    vocabulary: Path
    comments: Path  # where each ends in the stream, who wrote it, and whether it looks foreign

    @classmethod
    def of(cls, folder: Path, number: int) -> "Sample":
        return cls(*(part(folder, name, number) for name in cls._fields))


def _sample(
    month: Month, piece: Piece, excluded: list[str], share: float, paths: Sample
) -> tuple[int, int]:
    chosen = pl.col("id_key").reinterpret(signed=False).cast(pl.Float64) <= share * 2.0**64
    comments = month.speech(piece, excluded).filter(chosen).select("speaker", "body").collect()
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
    tasks = {}
    for name, draft in drafts.items():
        month, pieces = month_in_pieces(plan, name, plan.settings.phrase_sample)
        sample = partial(_sample, month, excluded=plan.excluded_authors)
        tasks[name] = [
            partial(
                sample,
                piece,
                share=plan.settings.phrase_sample,
                paths=Sample.of(draft, n),
            )
            for n, piece in enumerate(pieces)
        ]
    for name, sizes in run_in_waves(run, "Pass 1: sampling", tasks):
        files = [file for n in range(len(sizes)) for file in Sample.of(drafts[name], n)]
        plan.samples[name].commit(drafts[name], sizes, files)
    words = sum(words for name in drafts for words, _ in plan.samples[name].summary())
    return {"months": len(drafts), "words sampled": words}


def _frequent(files: list[Path], keys: KeyRange, min_count: int, limit: int) -> pl.DataFrame:
    frames = (
        scan(f).filter(keys.holds("key")).drop("number", strict=False).collect() for f in files
    )
    return sum_by_key(frames, limit).filter(pl.col("count") >= min_count)


def _read_keys(known: list[Path]) -> list[np.ndarray]:
    return [np.array(scan(file).select("key").collect()["key"]) for file in known]


def _renumbered(samples: Sequence[Sample], frequent_words: np.ndarray) -> Iterator[np.ndarray]:
    """Each sample's stream, with its words numbered among the frequent ones."""
    table = build_table(frequent_words)
    for sample in samples:
        keys = scan(sample.vocabulary).sort("number").select("key").collect()["key"]
        # BREAK, as an index, reaches the ABSENT at the end.
        renumbered = np.append(find_all(table, np.array(keys)), np.int32(ABSENT))
        yield renumbered[scan(sample.stream).collect()["number"].to_numpy()]


def _count_level(samples: Sequence[Sample], known: list[Path], path: Path) -> int:
    frequent_words, *frequent = _read_keys(known)
    words = np.concatenate(list(_renumbered(samples, frequent_words)))
    counts = kernel.count_ngrams(words, len(frequent_words), frequent)
    write_frame(counts, path)
    return len(counts)


def _find_speakers(
    samples: Sequence[Sample], known: list[Path], candidates: Path, enough: int, out: Path
) -> np.ndarray:
    """List each candidate's first speakers. Return its uses in comments that look foreign."""
    frequent_words, *frequent = _read_keys(known)
    streams = list(_renumbered(samples, frequent_words))
    comments = pl.concat(
        scan(sample.comments).with_columns(pl.col("end") + start, cell=0).collect()
        for sample, start in zip(samples, np.cumsum([0, *map(len, streams)]).tolist(), strict=False)
    )
    phrases, ends = scan(candidates).collect(), np.array(comments["end"])
    is_foreign = np.repeat(comments["foreign"].to_numpy(), np.diff(ends, prepend=0))
    rows, speakers, foreign_uses = np.arange(len(phrases)), [], np.zeros(len(phrases), np.int64)
    for found in kernel.occurrences(
        np.concatenate(streams), len(frequent_words), frequent, phrases
    ):
        speakers.append(first_speakers(found, ends, comments, rows, enough))
        foreign_uses += np.bincount(found[is_foreign & (found != BREAK)], minlength=len(phrases))
    write_frame(pl.concat(speakers), out)
    return foreign_uses


def _really_said(
    phrases: pl.DataFrame,
    groups: list[list[Sample]],
    known: list[Path],
    plan: Plan,
    folder: Path,
    run: Runner,
) -> pl.DataFrame:
    """Without the words of a few people, and without the filler of other languages."""
    candidates = write_frame(phrases.select("key", "length"), part(folder, "candidates"))
    enough, files = plan.settings.min_speakers, [part(folder, "who", n) for n in range(len(groups))]
    tasks = [
        partial(_find_speakers, group, known, candidates, enough, file)
        for group, file in zip(groups, files, strict=True)
    ]
    foreign_uses = np.sum(run("Pass 1: finding speakers", tasks), axis=0)
    spoken = with_enough((scan(file).collect() for file in files), enough, plan.sizes.entries)
    filler = pl.col("foreign_edge") & (2 * pl.lit(foreign_uses) > pl.col("count"))
    has_speakers = pl.int_range(pl.len()).is_in(spoken) | (enough == 1)
    return phrases.filter(has_speakers & ~filler).select("phrase", "count", "pmi")


def _learn(plan: Plan, run: Runner, folder: Path) -> tuple[pl.DataFrame, dict[str, Any]]:
    held = plan.samples.values()
    samples = [Sample.of(month.path, n) for month in held for n in range(len(month.summary()))]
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

    add_level([sample.vocabulary for sample in samples], KeyRange(), distinct.sum())
    groups = [samples[start:stop] for start, stop in cut_evenly(words, 2 * limit)]
    for length in range(2, kernel.LONGEST + 1):
        files = [part(folder, f"{length}-grams", n) for n in range(len(groups))]
        tasks = [
            partial(_count_level, g, list(known), f) for g, f in zip(groups, files, strict=True)
        ]
        rows = sum(run(f"Pass 1: counting {length}-grams", tasks))
        add_level(files, KeyRange(0, len(levels[-1]) * len(levels[0])), rows)
    phrases = kernel.score_phrases(levels[0], levels[1:], sampled, plan.settings.phrase_min_pmi)
    phrases = _really_said(phrases, groups, known, plan, folder, run)
    facts = {"min_count": min_count, "sampled_words": sampled}
    return phrases, facts | plan.chosen("phrase_sample", "phrase_min_pmi", "min_speakers")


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
        facts |= {"months": in_runs(list(plan.months["comments"]))}
        facts = {"id": fingerprint(phrases.rows(), facts)[:24], **facts}
    digest = draft / PHRASES_DIGEST
    digest.write_text(fingerprint(sorted(phrases["phrase"])))
    plan.store.phrase_list(facts["id"]).commit(
        draft, facts, [write_table(phrases, "phrases", draft), digest]
    )
    if not plan.lent_phrases:
        plan.ledger.phrase_lists[plan.phrase_settings] = facts["id"]
        plan.ledger.save()
