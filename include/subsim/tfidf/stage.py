"""The `tfidf` stage: select the subreddits, build their vectors, and write their tables."""

from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from subsim.hashing.keys import KeyRange, cut_evenly
from subsim.measures import FEATURES, Feature
from subsim.ngrams.adult import own_evidence
from subsim.ngrams.text_facts import text_facts
from subsim.runtime.tasks import Runner, Task
from subsim.store.files import file_number, scan, write_frame, write_table
from subsim.store.plan import Plan
from subsim.tfidf.counts import PeriodCounts
from subsim.tfidf.running_sums import summed_period
from subsim.tfidf.selection import (
    seen_subreddits,
    select_subreddits,
    selection_file,
    with_reddits_marks,
)
from subsim.tfidf.vectors import block_files, build_vectors, load_block, members_file, vector_files
from subsim.tfidf.weights import speakers_by_term, top_terms, weighted_entries

TOP_TERMS = 50
TOP_TERM_SPEAKERS = 2  # in the subreddit itself; a word that one person used does not describe it


def _write_rows(
    period: PeriodCounts, folder: Path, feature: Feature, start: int, stop: int, out: Path
) -> list[Path]:
    blocks = (load_block(path).rows(start, stop) for path in block_files(folder, feature))
    # Blocks are ordered by an unkeyed hash of the author's name, which would undo the pseudonyms.
    order = ["row", "string"] if feature == "author" else ["row"]
    entries = pl.concat(map(weighted_entries, blocks)).sort(order, maintain_order=True)
    names = scan(members_file(folder)).slice(start, stop - start).collect()["subreddit"]
    subreddit, week = pl.lit(names).gather(pl.col("row")), period.week
    string = "pseudonym" if feature == "author" else "term"
    table = entries.with_columns(subreddit=subreddit, week=week).rename({"string": string})
    name, number = f"{'weekly_' if week else ''}tfidf_{feature}s", file_number(start, week)
    files = [write_table(table, name, out, number)]
    if feature == "term" and not week:
        best = top_terms(entries, TOP_TERMS, min(period.min_speakers, TOP_TERM_SPEAKERS))
        files.append(write_table(best.with_columns(subreddit=subreddit), "top_terms", out, number))
    return files


def _write_term_speakers(folder: Path, block: Path, number: int) -> list[Path]:
    entries = speakers_by_term(load_block(block), TOP_TERM_SPEAKERS)
    names = scan(members_file(folder)).collect()["subreddit"]
    table = entries.with_columns(subreddit=names.gather(entries["row"]))
    return [write_table(table, "term_speakers", folder, number, sort_by="term")]


def table_tasks(
    period: PeriodCounts, folder: Path, entries: dict[Feature, np.ndarray], out: Path
) -> list[Task[list[Path]]]:
    return [
        partial(
            _write_rows, replace(period, files=[], summed=[]), folder, feature, start, stop, out
        )
        for feature in period.published
        for start, stop in cut_evenly(entries[feature], period.sizes.entries // 2)
    ]


def _count_authors(period: PeriodCounts, keys: KeyRange, subreddits: pl.DataFrame) -> pl.DataFrame:
    rows = period.add_up("author", keys, subreddits["subreddit_key"].to_numpy()).counts.indices
    return subreddits.with_columns(n_authors=np.bincount(rows, minlength=len(subreddits)))


def describe_subreddits(plan: Plan, period: PeriodCounts, run: Runner) -> pl.DataFrame:
    """Every subreddit's size, language, and own signs of being adult."""
    seen = seen_subreddits(plan)
    keys = seen.select("subreddit_key")
    counts = [
        partial(_count_authors, share, inside, keys.filter(inside.holds("subreddit_key")))
        for inside, share in period.split(seen)
    ]
    authors = pl.concat(run("counting authors", counts)).group_by("subreddit_key").sum()
    seen = (
        with_reddits_marks(plan, seen)
        .join(authors, "subreddit_key", "left")
        .join(text_facts(plan, run), "subreddit_key", "left")
        .with_columns(pl.col("n_authors", "words", "explicit_words").fill_null(0))
        .with_columns(adult_evidence=own_evidence())
    )
    if not plan.with_adults:
        return seen
    marks = scan(plan.with_adults.similarity.files("subreddits"))
    return seen.join(marks.select("subreddit", "adult", "adult_source").collect(), "subreddit")


def build_tfidf(plan: Plan, run: Runner) -> dict[str, int]:
    published = FEATURES if plan.settings.publish_author_vectors else ("term",)
    period = replace(summed_period(plan, plan.period, run), published=published)
    draft = plan.store.draft()
    subreddits = select_subreddits(plan, describe_subreddits(plan, period, run))
    listed = write_frame(subreddits, selection_file(draft))

    members = subreddits.filter("included")
    entries = build_vectors(period, members, draft, run)
    blocks = enumerate(block_files(draft, "term"))
    writes = table_tasks(period, draft, entries, draft)
    writes += [partial(_write_term_speakers, draft, block, number) for number, block in blocks]
    tables = run("writing tables", writes)
    left_out = subreddits.filter(pl.col("subreddit").is_in(plan.cohort or []), ~pl.col("included"))
    counts = {"subreddits seen": len(subreddits), "included": len(members)}
    counts |= {f"{feature} counts": int(lengths.sum()) for feature, lengths in entries.items()}
    provenance = {
        "has_authors": counts["author counts"] > 0,
        "names_not_found": sorted(set(plan.cohort or ()) - set(subreddits["subreddit"])),
        "names_left_out": dict(left_out.select("subreddit", "excluded_reason").rows()),
    }
    files = chain([listed], vector_files(draft), *tables)
    plan.tfidf.commit(draft, counts | {"provenance": provenance}, files)
    return counts
