"""Which subreddits came to talk more alike, or less, between two periods."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from subsim.errors import SubsimError
from subsim.names import clean_name
from subsim.periods import WeekInMonth, by_month, in_halves
from subsim.reader.answer import Answer
from subsim.runtime.tasks import Runner
from subsim.similarity.gram import DECIMALS
from subsim.store.plan import Plan
from subsim.studies.change_statistics import pair_changes, term_changes
from subsim.studies.counted import CountedHome
from subsim.studies.matched import matched_cosines
from subsim.tfidf.counts import PeriodCounts
from subsim.tfidf.selection import activity, choose, lasting_facts
from subsim.tfidf.vectors import block_files, build_vectors, load_block
from subsim.tfidf.weights import weighted_entries

type TypedPeriod = str | int | Sequence[str | int]

MOST_SUBREDDITS = 2000  # two million pairs
FEWEST_SUBREDDITS = 5
_END = r"(\d{4})(?:[-/.](0?[1-9]|1[0-2])|-?[Qq]([1-4]))?"
_PERIOD = re.compile(rf"{_END}(?:\s*(?::|\.\.|[-–]|to)\s*{_END})?")


def _ends(year: str, month: str | None, quarter: str | None) -> list[str]:
    months = (3 * int(quarter) - 2, 3 * int(quarter)) if quarter else (month or 1, month or 12)
    return [f"{year}-{int(each):02}" for each in months]


def months_of(typed: TypedPeriod) -> tuple[str, str]:
    """The first and the last month of 2019, 2019-10, 2019-Q4, 2013:2016 or 2019-10:2020-03."""
    text = str(typed) if isinstance(typed, str | int) else ":".join(map(str, typed))
    if not (found := _PERIOD.fullmatch(text.strip())):
        raise SubsimError(
            f"{text!r} is not a period. Write a year, a month or a range, such as 2019, 2019-10, "
            "2013:2016 or 2019-10:2020-03."
        )
    start = found.group(1, 2, 3)
    first, last = _ends(*start)[0], _ends(*(found.group(4, 5, 6) if found[4] else start))[1]
    if first > last:
        raise SubsimError(f"The period {text} ends before it starts.")
    return first, last


def change(home: CountedHome, typed: str | None, before: TypedPeriod, after: TypedPeriod) -> Answer:
    plan, name = home.plan, None if typed is None else clean_name(typed)
    periods = {"before": months_of(before), "after": months_of(after)}
    if periods["before"][1] >= periods["after"][0]:
        raise SubsimError(
            f"The earlier period ends in {periods['before'][1]}, and the later one starts in "
            f"{periods['after'][0]}. They must be in order, and must not overlap."
        )
    halves = [half for months in periods.values() for half in _halves(plan, *months)]
    members = _members(home, halves, name)
    samples, names = [PeriodCounts.of(plan, half) for half in halves], members["subreddit"]
    with TemporaryDirectory(prefix="subsim-") as scratch:
        figures = pair_changes(matched_cosines(samples, members, Path(scratch), home.run))
        if name is None:
            a, b = np.triu_indices(len(names), 1)
            table = _table([each[a, b] for each in figures], a=names.gather(a), b=names.gather(b))
        else:
            row = names.index_of(name)
            others = _table([each[row] for each in figures], kind="neighbor", name=names)
            terms = _terms(samples, members.filter(subreddit=name), Path(scratch), home.run)
            table = pl.concat([others.filter(pl.col("name") != name), terms])
    columns = {
        series.name: series.to_arrow(compat_level=pl.CompatLevel.oldest()) for series in table
    }
    question = {"command": "change", "subreddit": name, **periods}
    weeks = {"before": halves[0] + halves[1], "after": halves[2] + halves[3]}
    days = {period: (str(min(its).first), str(max(its).last)) for period, its in weeks.items()}
    return Answer(columns, question, home.source, {"n_subreddits": len(names), "days": days})


def _halves(plan: Plan, first: str, last: str) -> list[list[WeekInMonth]]:
    held = plan.active_weeks
    halves = in_halves([week for week in held if first <= week.month <= last])
    if not halves[0]:
        those = (
            "within from_date and to_date"
            if plan.settings.from_date or plan.settings.to_date
            else "held"
        )
        raise SubsimError(
            f"There are no comments from {first} to {last}. Those {those} run from "
            f"{held[0].month} to {held[-1].month}."
        )
    if not halves[1]:
        raise SubsimError(
            f"The comments from {first} to {last} are all of one week, and noise is judged between "
            "alternate weeks. Give a longer period."
        )
    return halves


def _members(home: CountedHome, halves: list[list[WeekInMonth]], name: str | None) -> pl.DataFrame:
    """The largest subreddits, by the half in which each is smallest; and the one that is named."""
    plan, n, floor = home.plan, pl.col("n_comments"), home.plan.settings.min_comments
    sizes = pl.concat(activity(plan, by_month(half)) for half in halves)
    smallest = n.min() * (pl.len() == len(halves))
    seen = sizes.group_by("subreddit", "subreddit_key").agg(smallest, most=n.max())
    seen = seen.join(lasting_facts(home.subreddits), "subreddit")
    chosen = choose(plan, seen, min(plan.settings.top_n, MOST_SUBREDDITS))
    needs = f"at least {floor} comments (min_comments) in each half of each period"
    if name is not None:
        if not (own := chosen.filter(subreddit=name).to_dicts()):
            guess = f" Did you mean r/{meant}?" if (meant := home.meant(name)) else ""
            raise SubsimError(f"r/{name} has no comments in either period.{guess}")
        if (reason := own[0]["excluded_reason"]) in ("outside_period", "too_few_comments"):
            raise SubsimError(f"r/{name} needs {needs}, and has {own[0]['n_comments']} in one.")
        if reason not in (None, "below_top_n"):
            raise SubsimError(f"r/{name} is left out by exclude_nsfw or min_authors: {reason}.")
    members = chosen.filter(pl.col("included") | pl.col("subreddit").eq_missing(name))
    if len(members) < FEWEST_SUBREDDITS:
        raise SubsimError(
            f"Judging the noise takes {FEWEST_SUBREDDITS} subreddits with {needs}, and there are "
            f"{len(members)}. "
            + ("Raise top_n." if len(members) >= plan.settings.top_n else "Give longer periods.")
        )
    return members.with_columns(n_comments="most")


def _table(figures: Sequence[np.ndarray], **labels: pl.Series | str) -> pl.DataFrame:
    """The greatest rise comes first."""
    before, after, z = figures
    numbers = pl.DataFrame({"before": before, "after": after, "change": after - before, "z": z})
    named = (pl.lit(values).alias(name) for name, values in labels.items())
    table = numbers.select(*named, pl.all().round(DECIMALS))
    return table.sort("z", descending=True, maintain_order=True)


def _terms(
    samples: list[PeriodCounts], member: pl.DataFrame, scratch: Path, run: Runner
) -> pl.DataFrame:
    """Per thousand. A term is listed only if min_speakers people used it in one of the samples."""
    entries, totals = [], []
    for number, counts in enumerate(samples):
        (folder := scratch / f"terms{number}").mkdir()
        alone = replace(counts, features=("term",), published=("term",), min_df=1, max_df=None)
        build_vectors(alone, member, folder, run)
        blocks = list(map(load_block, block_files(folder, "term")))
        totals.append(sum(block.speaker_totals[0] for block in blocks))
        for block in blocks:
            every = weighted_entries(replace(block, kept=np.ones_like(block.kept)))
            is_public = block.kept[block.column]
            entries.append(every.select("string", "speakers", sample=number, is_public=is_public))
    speakers = pl.col("speakers")
    by_sample = [speakers.filter(sample=n).sum().alias(str(n)) for n in range(len(samples))]
    is_listed = pl.col("is_public").any() & (speakers.max() > 1)
    terms = pl.concat(entries).group_by("string").agg(*by_sample, is_listed=is_listed)
    terms = terms.filter("is_listed").drop("is_listed").sort("string")
    before, after, z = term_changes(terms.drop("string").to_numpy().T, np.maximum(totals, 1))
    return _table([1000 * before, 1000 * after, z], kind="term", name=terms["string"])
