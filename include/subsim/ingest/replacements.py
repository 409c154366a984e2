"""Comparing a file that overwrote a dump with the comments that came from that path before."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from subsim.hashing.keys import KeyRange, cut_evenly, parts_for
from subsim.ingest.comments import IDENTITY, SMALL_MONTHS, in_months, scan_comments
from subsim.runtime.tasks import Runner, TaskSizes, run_grouped
from subsim.store.files import part, scan, write_frame
from subsim.store.home import Partition, Store
from subsim.store.sources import Lacking, Source

MOST_LACKING = 0.1  # of the comments that the path has ever held
CHANCE = 0.001  # a run of missing comments less likely than this means a cut file


@dataclass(frozen=True)
class Replacement:
    old: Source
    draft: Path
    files: list[Path]  # of the comments that the new source lacks
    months: list[str]
    earlier_rows: int
    lacking: int
    lost_tail: int

    @property
    def refusal(self) -> str | None:
        """Why the new file is not taken, to follow its name in a message."""
        if self.lacking > MOST_LACKING * self.earlier_rows:
            fault = f"lacks {self.lacking:,} of the {self.earlier_rows:,} rows that came from this "
            fault += f"path, which is over {MOST_LACKING:.0%}"
        elif self.lost_tail:
            fault = f"has lost its tail: it lacks the last {self.lost_tail:,} of the rows held "
            fault += "from this path"
        else:
            return None
        return (
            f"{fault}. If it is cut short, copy it again. To keep both, give the new file another "
            "name. To delete the old rows and take the new, `subsim forget` this path. "
            "Then build again."
        )

    def record(self, store: Store, source: Source) -> Lacking | None:
        """Keep the missing ids with the new source, so that small losses add up."""
        if not self.lacking:
            return None
        kept = Partition(store.source(source.id).path / f"lacking-{self.draft.name}")
        kept.commit(self.draft, self.months, self.files)
        return Lacking(folder=kept.id, rows=self.lacking, earlier_rows=self.earlier_rows)


def _compare(
    old: list[Path],
    lacked: list[Path],
    new: list[Path],
    months: list[str],
    keys: KeyRange,
    out: Path,
) -> pl.DataFrame:
    """Write the missing rows of some months and subreddits, and return one row of figures."""

    def rows(frames: list[pl.LazyFrame]) -> pl.LazyFrame:
        none = pl.LazyFrame(schema=dict.fromkeys([*IDENTITY, "line"], pl.Int64))
        inside = keys.holds("subreddit_key") & in_months(months[0], months[-1])
        return pl.concat(
            [none, *(frame.filter(inside).select(*IDENTITY, "line") for frame in frames)]
        )

    # What the old file itself lacked has no line in it.
    earlier = [scan_comments(old)] if old else []
    earlier += [scan(lacked).with_columns(line=pl.lit(None, pl.Int64))] if lacked else []
    had = rows(earlier).group_by(IDENTITY).agg(pl.col("line").min())
    has = rows([scan_comments(new)] if new else [])
    has = has.group_by(IDENTITY).agg(new_line=pl.col("line").max())
    both = had.with_columns(earlier=True).join(has, IDENTITY, "full", coalesce=True).collect()
    missing, survives = pl.col("new_line").is_null(), pl.col("new_line").is_not_null()
    write_frame(both.filter(missing).select(*IDENTITY, "line").sort("subreddit_key"), out)
    return both.select(
        earlier_rows=pl.col("earlier").sum(),
        old_rows=pl.col("line").count(),
        lacking=missing.sum(),
        last_surviving_line=pl.col("line").filter(survives).max(),
        its_new_line=pl.col("new_line").filter(pl.col("line").is_not_null()).max(),
        last_new_line=pl.col("new_line").max(),
        last_new_time=pl.col("created").filter(survives).max(),
    )


def _lost_tail(figures: pl.DataFrame, lacking: list[Path]) -> int:
    """The old file's last rows, by time or by line, if more are missing than chance explains."""
    last = figures.max().fill_null(0).row(0, named=True)
    ends_within_old = last["its_new_line"] == last["last_new_line"]
    later = pl.col("created") > last["last_new_time"], pl.col("line") > last["last_surviving_line"]
    counts = scan(lacking).drop_nulls("line").select(pl.len(), *(each.sum() for each in later))
    missing, by_time, by_line = counts.collect(engine="streaming").row(0)
    tail = max(by_time, by_line if ends_within_old else 0)
    share_elsewhere = (missing - tail) / max(1, figures["old_rows"].sum() - tail)
    return tail if share_elsewhere**tail < CHANCE else 0


def _files(partition: Partition, months: list[str]) -> list[Path]:
    return [
        file for file in partition.files() if file.name.split(".")[0] in (*months, SMALL_MONTHS)
    ]


def compare(
    pairs: Sequence[tuple[Source, Source]], store: Store, sizes: TaskSizes, run: Runner
) -> list[Replacement]:
    """What each new source, the second of its pair, would lose by replacing the first."""
    drafts = [store.draft() for _ in pairs]
    files: list[list[Path]] = [[] for _ in pairs]
    tasks: dict[int, list[partial[pl.DataFrame]]] = {n: [] for n in range(len(pairs))}
    months = []
    for n, (old, new) in enumerate(pairs):
        before, after = store.source(old.id), store.source(new.id)
        lacked = Partition(before.path / old.lacking.folder) if old.lacking else None
        months.append(sorted({*old.rows, *new.rows, *(lacked.summary() if lacked else ())}))
        rows = np.array([old.rows.get(month, 0) + new.rows.get(month, 0) for month in months[n]])
        for start, stop in cut_evenly(rows, sizes.ids):
            some = months[n][start:stop]
            present = _files(after, some) if new.kind == old.kind else []
            inputs = _files(before, some), lacked.files() if lacked else [], present
            for keys in KeyRange().split(parts_for(rows[start:stop].sum(), sizes.ids)):
                files[n].append(part(drafts[n], "lacking", len(files[n])))
                tasks[n].append(partial(_compare, *inputs, some, keys, files[n][-1]))
    found = []
    for n, by_task in run_grouped(run, "comparing replacements", tasks).items():
        figures = pl.concat(by_task)
        counts = (
            *figures.select("earlier_rows", "lacking").sum().row(0),
            _lost_tail(figures, files[n]),
        )
        found.append(Replacement(pairs[n][0], drafts[n], files[n], months[n], *counts))
    return found
