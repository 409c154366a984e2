"""Counting what becomes of a file's lines, and whether too many of them are unusable."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from subsim.dump_names import kind_in_name
from subsim.ingest.decoding import COPY_AGAIN, BadDump
from subsim.ingest.layouts.layout import Layout
from subsim.ingest.rows import WRITE_TIMES_AS, Batch, Fault
from subsim.store.sources import Remark

BAD_SHARE, BAD_LINES = 0.01, 10
GIVE_UP_AFTER = 100_000  # lines, if not one of them is usable
HARMLESS = {
    "comments": ["blank", "wrong_kind"],
    "submissions": ["blank", "wrong_kind", "no_subreddit", "no_author"],  # adverts have neither
    "subreddits": ["blank", "no_subreddit"],
}
FIXES = {
    "bad_json": "Each line must be one JSON object, in UTF-8.",
    "bad_csv": "Each row needs as many cells as the header, and a cell with a quote, a separator "
    "or a line break in it must be in quotes, with its own quotes doubled.",
    "bad_time": WRITE_TIMES_AS,
}


def month_text(number: int | None) -> str:
    return f"{number // 100}-{number % 100:02}" if number else ""


@dataclass
class LineCounts:
    layout: Layout
    lines: int = 0
    bad: int = 0
    first_bad: Fault | None = None
    valid: Counter[str] = field(default_factory=Counter)  # by month
    dropped: dict[str, Counter[str]] = field(default_factory=dict)  # by month, then by reason
    synthetic: bool = False
    has_bodies: bool = False
    has_authors: bool = False
    _remarks: set[Remark] = field(default_factory=set)

    def add(self, batch: Batch) -> None:
        rows, bad = batch.rows, 0
        for month, reason, count in rows.group_by("month", "reason").len().iter_rows():
            if reason is None:
                self.valid[month_text(month)] += count
            else:
                self.dropped.setdefault(month_text(month), Counter())[reason] += count
                bad += count * (reason not in HARMLESS[self.layout.kind])
        if bad and not self.bad:
            is_bad = ~pl.col("reason").is_in(HARMLESS[self.layout.kind])
            first = rows.select(is_bad.arg_true().first()).item()
            self.first_bad = batch.fault(first)
        self.lines, self.bad = self.lines + len(rows), self.bad + bad
        self.synthetic |= rows["synthetic"].any()
        # A column of nothing but numbers is a count of comments.
        self.has_bodies = self.has_bodies or rows["body"].str.contains(r"[^\d.]|^$").any()
        self.has_authors |= rows["author"].null_count() < len(rows)
        textless = (rows["body"].is_null() & rows["reason"].is_null()).sum()
        met: dict[Remark, bool] = {
            "zoneless": batch.zoneless,
            "made_ids": batch.made_ids,
            "textless": textless > max(BAD_LINES, BAD_SHARE * len(rows)),
        }
        self._remarks |= {remark for remark in met if met[remark]}

    @property
    def is_hopeless(self) -> bool:
        """Whether to stop reading a file that begins like this."""
        return self.bad >= GIVE_UP_AFTER and not self.valid

    def include(self, other: LineCounts) -> None:
        """Add the counts of another stripe of the file."""
        self.lines, self.bad = self.lines + other.lines, self.bad + other.bad
        self.first_bad = min(filter(None, [self.first_bad, other.first_bad]), default=None)
        self.valid += other.valid
        for month, reasons in other.dropped.items():
            self.dropped.setdefault(month, Counter()).update(reasons)
        self.synthetic |= other.synthetic
        self.has_bodies |= other.has_bodies
        self.has_authors |= other.has_authors
        self._remarks |= other._remarks

    def remarks(self, name: str) -> list[Remark]:
        if self.layout.kind == "comments":
            return sorted(self._remarks if self.has_authors else self._remarks | {"authorless"})
        return ["submissions"] if self.layout.kind == "submissions" != kind_in_name(name) else []

    @property
    def has_other_kind(self) -> bool:
        return any("wrong_kind" in reasons for reasons in self.dropped.values())

    def check(self) -> None:
        reason = self.first_bad.reason if self.first_bad else ""
        fix = FIXES.get(reason, "`subsim inspect` shows the columns read.")
        if self.bad and not self.valid:
            raise BadDump(f"has no usable line ({self.first_bad}). {fix}")
        if not self.valid and not self.has_other_kind:
            raise BadDump(f"is empty. {COPY_AGAIN}")
        if self.layout.kind == "submissions" and not self.valid:
            raise BadDump("is named as submissions but holds comments. Name it name_comments.")
        if self.layout.kind == "comments" and not (self.valid and self.has_bodies):
            raise BadDump(
                "has no comment with a body. If it holds submissions, give it a name like "
                "name_submissions.zst. If it is not Reddit's rows, move it out of the folder."
            )
        if self.bad > max(BAD_LINES, BAD_SHARE * self.lines):
            raise BadDump(
                f"has {self.bad:,} unusable lines of {self.lines:,}, which is over "
                f"{BAD_SHARE:.0%}. The first is {self.first_bad}. {fix}"
            )
