"""The `phrases` stage: learn the phrase list from every month's sample.

A table of every 1- to 4-gram would be larger than the comments. So n-grams are counted one length
at a time, and only where both of their shorter parts were frequent enough. No phrase is missed.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from subsim.hashing.keys import KeyRange, cut_evenly, parts_for, sum_by_key
from subsim.hashing.table import ABSENT, build_table, find_all
from subsim.ngrams import collocations
from subsim.ngrams.pass1 import Sample
from subsim.ngrams.speakers import first_speakers, with_enough
from subsim.ngrams.tokeniser import BREAK
from subsim.periods import in_runs
from subsim.release.layout import read_manifest, table_files
from subsim.runtime.tasks import Runner
from subsim.store.files import part, scan, write_frame, write_table
from subsim.store.home import fingerprint
from subsim.store.plan import PHRASES_DIGEST, Plan
from subsim.text.rules import LONGEST_PHRASE

MOST_REDUCERS = 256  # each reads from every file, so more would be slower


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
    counts = collocations.count_ngrams(words, len(frequent_words), frequent)
    write_frame(counts, path)
    return len(counts)


def _find_speakers(
    known: list[Path], candidates: Path, enough: int, samples: Sequence[Sample], out: Path
) -> np.ndarray:
    """List each candidate's first speakers. Return its uses in comments that look foreign."""
    frequent_words, *frequent = _read_keys(known)
    streams = list(_renumbered(samples, frequent_words))
    comments = pl.concat(
        scan(sample.comments).with_columns(pl.col("end") + start, week_index=0).collect()
        for sample, start in zip(samples, np.cumsum([0, *map(len, streams)]).tolist(), strict=False)
    )
    phrases, ends = scan(candidates).collect(), np.array(comments["end"])
    is_foreign = np.repeat(comments["foreign"].to_numpy(), np.diff(ends, prepend=0))
    rows, speakers, foreign_uses = np.arange(len(phrases)), [], np.zeros(len(phrases), np.int64)
    for found in collocations.occurrences(
        np.concatenate(streams), len(frequent_words), frequent, phrases
    ):
        speakers.append(first_speakers(found, ends, comments, rows, enough))
        foreign_uses += np.bincount(found[is_foreign & (found != BREAK)], minlength=len(phrases))
    write_frame(pl.concat(speakers), out)
    return foreign_uses


def _filter_by_speakers(
    phrases: pl.DataFrame, groups: list[list[Sample]], known: list[Path], plan: Plan, run: Runner
) -> pl.DataFrame:
    """Drop phrases that too few people used, and those that are filler in another language."""
    folder = plan.store.draft()
    candidates = write_frame(phrases.select("key", "length"), part(folder, "candidates"))
    enough, files = plan.settings.min_speakers, [part(folder, "who", n) for n in range(len(groups))]
    find = partial(_find_speakers, known, candidates, enough)
    tasks = [partial(find, group, file) for group, file in zip(groups, files, strict=True)]
    foreign_uses = np.sum(run("finding speakers", tasks), axis=0)
    spoken = with_enough((scan(file).collect() for file in files), enough, plan.sizes.entries)
    filler = pl.col("foreign_edge") & (2 * pl.lit(foreign_uses) > pl.col("count"))
    has_speakers = pl.int_range(pl.len()).is_in(spoken) | (enough == 1)
    return phrases.filter(has_speakers & ~filler).select("phrase", "count", "pmi")


def _learn(plan: Plan, run: Runner, folder: Path) -> tuple[pl.DataFrame, dict[str, Any]]:
    held = plan.samples.values()
    samples = [Sample.of(month.path, n) for month in held for n in range(len(month.summary()))]
    words, distinct = np.array([sizes for month in held for sizes in month.summary()]).T
    sampled, limit = int(words.sum()), plan.sizes.entries
    min_count = plan.settings.phrase_min_count or collocations.default_min_count(sampled)
    levels: list[pl.DataFrame] = []
    known: list[Path] = []

    def add_level(files: list[Path], keys: KeyRange, rows: int) -> None:
        ranges = keys.split(min(MOST_REDUCERS, parts_for(rows, limit // 2)))
        tasks: list[Callable[[], pl.DataFrame]] = [
            partial(_frequent, files, share, min_count, limit) for share in ranges
        ]
        levels.append(pl.concat(run(f"summing {len(levels) + 1}-grams", tasks)).sort("key"))
        known.append(write_frame(levels[-1], part(folder, "frequent", len(levels))))

    add_level([sample.vocabulary for sample in samples], KeyRange(), distinct.sum())
    groups = [samples[start:stop] for start, stop in cut_evenly(words, 2 * limit)]
    for length in range(2, LONGEST_PHRASE + 1):
        files = [part(folder, f"{length}-grams", n) for n in range(len(groups))]
        tasks = [
            partial(_count_level, g, list(known), f) for g, f in zip(groups, files, strict=True)
        ]
        rows = sum(run(f"counting {length}-grams", tasks))
        add_level(files, KeyRange(0, len(levels[-1]) * len(levels[0])), rows)
    phrases = collocations.score_phrases(
        levels[0], levels[1:], sampled, plan.settings.phrase_min_pmi
    )
    phrases = _filter_by_speakers(phrases, groups, known, plan, run)
    facts = {"min_count": min_count, "sampled_words": sampled}
    return phrases, facts | plan.chosen("phrase_sample", "phrase_min_pmi", "min_speakers")


def learn_phrases(plan: Plan, run: Runner) -> dict[str, int]:
    """Learn the list, or copy it from the release that `phrases_from` names."""
    draft = plan.store.draft()
    if plan.borrowed_phrases:
        phrases = scan(table_files(plan.borrowed_phrases, "phrases")).collect()
        facts = read_manifest(plan.borrowed_phrases).provenance.phrase_list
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
    if not plan.borrowed_phrases:
        plan.ledger.phrase_lists[plan.phrase_settings] = facts["id"]
        plan.ledger.save()
    return {"phrases": len(phrases)}
