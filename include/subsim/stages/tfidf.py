"""The period's subreddits and vectors, and the tables that publish them."""

from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from subsim.kernels.adult import own_evidence
from subsim.kernels.keys import KeyRange, cut_evenly
from subsim.kernels.measures import Feature
from subsim.kernels.tfidf import top_terms, weighted_entries
from subsim.stages.plan import Plan
from subsim.stages.selection import seen_subreddits, select_subreddits, selection_file, submissions
from subsim.stages.text_facts import text_facts
from subsim.stages.vectors import Scope, build_vectors, members_file, slab_files, vector_files
from subsim.store.files import map_arrays, scan, write_frame, write_table
from subsim.tasks import Runner, Task

TOP_TERMS = 50
TOP_TERM_SPEAKERS = 2  # in the subreddit itself; a word that one person used does not describe it


def _write_rows(
    folder: Path,
    feature: Feature,
    start: int,
    stop: int,
    min_speakers: int,
    out: Path,
    week: date | None,
) -> list[Path]:
    slabs = (map_arrays(path).rows(start, stop) for path in slab_files(folder, feature))
    # Slabs are in order of an unkeyed hash of the name, which would undo the pseudonyms.
    order = ["row", "spelling"] if feature == "author" else ["row"]
    entries = pl.concat(map(weighted_entries, slabs)).sort(order, maintain_order=True)
    names = scan(members_file(folder)).slice(start, stop - start).collect()["subreddit"]
    subreddit = pl.lit(names).gather(pl.col("row"))
    spelling = "pseudonym" if feature == "author" else "term"
    table = entries.with_columns(subreddit=subreddit, week=week).rename({"spelling": spelling})
    files = [write_table(table, f"{'weekly_' if week else ''}tfidf_{feature}s", out, f"{start:07}")]
    if feature == "term" and not week:
        best = top_terms(entries, TOP_TERMS, min(min_speakers, TOP_TERM_SPEAKERS)).with_columns(
            subreddit=subreddit
        )
        files.append(write_table(best, "top_terms", out, f"{start:07}"))
    return files


def table_tasks(
    scope: Scope, folder: Path, entries: dict[Feature, np.ndarray], out: Path, week: date | None
) -> list[Task[list[Path]]]:
    return [
        partial(_write_rows, folder, feature, start, stop, scope.min_speakers, out, week)
        for feature, lengths in entries.items()
        for start, stop in cut_evenly(lengths, scope.sizes.entries // 2)
    ]


def _count_authors(scope: Scope, keys: KeyRange, subreddits: pl.Series) -> pl.DataFrame:
    rows = scope.add_up("author", keys, subreddits.to_numpy()).counts.indices
    return subreddits.to_frame().with_columns(
        n_authors=np.bincount(rows, minlength=len(subreddits))
    )


def _describe_subreddits(plan: Plan, scope: Scope, run: Runner) -> pl.DataFrame:
    """Every subreddit's size, language, and own signs of being adult."""
    seen = seen_subreddits(plan)
    counts = [
        partial(
            _count_authors, share, keys, seen.filter(keys.holds("subreddit_key"))["subreddit_key"]
        )
        for keys, share in scope.split(seen)
    ]
    seen = (
        seen.join(pl.concat(run("Counting authors", counts)), "subreddit_key", "left")
        .join(text_facts(plan, run), "subreddit_key", "left")
        .join(submissions(plan), "subreddit", "left")
        .with_columns(pl.col("n_authors", "words", "explicit_words").fill_null(0))
        .with_columns(adult_evidence=own_evidence())
    )
    if not plan.with_adults:
        return seen
    marks = scan(plan.with_adults.similarity.files("subreddits"))
    return seen.join(marks.select("subreddit", "adult", "adult_source").collect(), "subreddit")


def build_tfidf(plan: Plan, run: Runner) -> dict[str, int]:
    scope, draft = Scope.of(plan, plan.cells), plan.store.draft()
    subreddits = select_subreddits(plan, _describe_subreddits(plan, scope, run))
    listed = write_frame(subreddits, selection_file(draft))

    members = subreddits.filter("included")
    spelt: dict[Feature, bool] = {"term": True, "author": plan.settings.publish_author_vectors}
    entries = build_vectors(scope, members, spelt, draft, plan.store.draft(), run)
    published = {feature: entries[feature] for feature in spelt if spelt[feature]}
    tables = run("TF-IDF: writing tables", table_tasks(scope, draft, published, draft, None))
    left_out = subreddits.filter(pl.col("subreddit").is_in(plan.cohort or []), ~pl.col("included"))
    summary = {
        "seen": len(subreddits),
        "included": len(members),
        "entries": {feature: int(lengths.sum()) for feature, lengths in entries.items()},
        "names_not_found": sorted(set(plan.cohort or ()) - set(subreddits["subreddit"])),
        "names_left_out": dict(left_out.select("subreddit", "excluded_reason").rows()),
    }
    plan.tfidf.commit(draft, summary, chain([listed], vector_files(draft), *tables))
    counted = {f"{feature} counts": int(lengths.sum()) for feature, lengths in entries.items()}
    return {"subreddits seen": len(subreddits), "included": len(members), **counted}
