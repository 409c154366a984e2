"""The panel of a cohort, as an answer."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast, get_args

import polars as pl
import pyarrow.parquet as pq

from subsim.errors import SubsimError
from subsim.messages import some
from subsim.periods import Unit
from subsim.reader.answer import Answer
from subsim.similarity.panel import write_panel
from subsim.studies.counted import CountedHome
from subsim.tfidf.selection import choose

WHY_LEFT_OUT = {
    None: "no comments are held of",
    "outside_period": "the period has no comments of",
    "nsfw": "exclude_nsfw applies to",
    "too_few_authors": "min_authors is not reached by",
}


def panel(home: CountedHome, names: list[str], by: str, density: bool) -> Answer:
    if (unit := by.strip().lower()) not in get_args(Unit):
        raise SubsimError(f"A panel cannot go by {by!r}. Choose {', '.join(get_args(Unit))}.")
    plan = home.plan
    selection = choose(plan.with_cohort(names), home.subreddits, plan.settings.top_n)
    cohort = selection.filter("included")["subreddit"].to_list()
    warnings = _left_out(home, sorted(set(names) - set(cohort)), selection)
    if len(cohort) < (fewest := 1 if density else 2):
        needs = f"This needs at least {fewest} subreddit{'s' * (fewest > 1)} with comments."
        raise SubsimError(" ".join([needs, *warnings]))

    name = "panel_density" if density else "panel"
    with TemporaryDirectory(prefix="subsim-") as scratch:
        folder = Path(scratch)
        files = write_panel(plan, selection, cast(Unit, unit), folder, folder, home.run)
        table = pq.read_table([file for file in files if file.name.startswith(f"{name}.")])
    columns = {column: table[column].combine_chunks() for column in table.column_names}
    question = {"command": "panel", "subreddits": cohort, "by": unit, "density": density}
    return Answer(columns, question, home.source, warnings=warnings)


def _left_out(home: CountedHome, names: list[str], selection: pl.DataFrame) -> list[str]:
    known = selection.filter(pl.col("subreddit").is_in(names))
    reasons = dict(known.select("subreddit", "excluded_reason").rows())

    def shown(name: str) -> str:
        meant = name not in reasons and home.meant(name)
        return f"r/{name} (r/{meant}?)" if meant else f"r/{name}"

    by_reason = {
        why: [shown(name) for name in names if reasons.get(name) == reason]
        for reason, why in WHY_LEFT_OUT.items()
    }
    return [f"Left out: {why} {some(those, 20)}." for why, those in by_reason.items() if those]
