"""The share of each day that is held, against the true share of a month with known gaps."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from corpus import Built, seconds
from homes import Home
from subsim.ingest.completeness import comments_made, hourly_marks
from subsim.release.candidate import MonthCoverage

START, DAY, DAYS = seconds("2019-11-01"), 86_400, 30


def whole_month(per_day, first_id=36**6):
    """Busier in the evening, with times that are a little out of order, as real ones are."""
    rng = np.random.default_rng(0)
    busy = 1.5 + np.sin(np.arange(DAYS * DAY) * 2 * np.pi / DAY)
    times = np.sort(rng.choice(DAYS * DAY, per_day * DAYS, p=busy / busy.sum()))
    created = START + (times + rng.integers(-2, 3, len(times))).clip(0, DAYS * DAY - 1)
    ids = [np.base_repr(first_id + n, 36).lower() for n in range(len(times))]
    return pl.DataFrame({"id": ids, "created": created, "day": (created - START) // DAY})


MONTH = whole_month(3000)
CHANCE = pl.lit(pl.Series(np.random.default_rng(1).random(len(MONTH))))


def by_day(rows):
    return np.bincount(rows["day"], minlength=DAYS)


def estimated(rows):
    marks = hourly_marks(pl.concat(hourly_marks(rows[n::3]) for n in range(3)))
    made = comments_made(marks.rows(), range(START // DAY, START // DAY + DAYS))
    return by_day(rows) / np.array(made, float)


@pytest.mark.parametrize(
    "lost",
    [
        (pl.col("day") == 11) & (CHANCE > 0.5),
        (pl.col("day") == 0) & (CHANCE > 0.5),
        (pl.col("day") == 11) & (pl.col("created") % DAY >= DAY // 2),
        pl.col("day") == 11,
    ],
    ids=["half a day at random", "half the first day", "an afternoon", "a whole day"],
)
def test_the_estimate_is_within_half_a_point(lost):
    held = MONTH.filter(CHANCE >= 0.03, ~lost)
    assert estimated(held) == pytest.approx(by_day(held) / by_day(MONTH), abs=0.005)


@pytest.mark.parametrize(
    "ids",
    [pl.col("id").shuffle(0), pl.int_range(pl.len()).cast(pl.String), "id-" + pl.col("id")],
    ids=["shuffled", "numbered by an export", "of another form"],
)
def test_ids_that_are_not_reddits_serial_ones_give_no_figure(ids):
    assert np.isnan(estimated(MONTH.with_columns(id=ids))).all()


def test_a_day_on_which_the_ids_leap_has_no_figure():
    later = MONTH["id"].shift(-2000).fill_null(MONTH["id"])
    leapt = pl.when(pl.col("created") > START + 5.5 * DAY).then(later).otherwise("id")
    shares = estimated(MONTH.with_columns(id=leapt)[:-2000])[:20]
    assert list(np.flatnonzero(np.isnan(shares))) == [5] and np.nanmin(shares) > 0.995


def test_reddits_first_months_are_whole_but_their_ids_give_no_figure(real_data, tmp_path):
    dumps = [real_data / "raw" / name for name in ("RC_2006-02.bz2", "RC_2019-10.zst")]
    built = Built(tmp_path, *dumps, measures="term", weekly=False, analysis=False)
    assert {row["share"] for row in built.table("completeness")} == {None}
    months = [MonthCoverage(**month) for month in built.provenance["months"]]
    # The later file is named for a month, but holds only its first minutes.
    assert [month.month for month in months if month.is_whole] == ["2006-02"]


def test_a_release_publishes_it_and_marks_the_thin_week_partial(tmp_path):
    rows = whole_month(200).with_columns(
        subreddit=pl.format("sub{}", pl.int_range(pl.len()) % 3), author="id", body=pl.lit("hello")
    )
    halved = rows.filter((pl.col("day") != 12) | (pl.int_range(pl.len()) % 2 == 0))
    (home := Home(tmp_path)).dumps.mkdir()
    halved.write_parquet(home.dumps / "RC_2019-11.parquet")
    built = home.build(weekly=True)
    days = built.table("completeness")
    assert [row["n_comments"] for row in days] == list(by_day(halved))
    assert [row["share"] for row in days] == pytest.approx(by_day(halved) / by_day(rows), abs=0.02)
    whole = {row["week"] for row in built.table("weekly_subreddits") if not row["partial"]}
    assert whole == {date(2019, 11, 4), date(2019, 11, 18)}
    readme = (built.release.path / "README.md").read_text()
    assert f"we held {len(halved) / len(rows):.1%} of Reddit's comments in 2019-11" in readme
    assert "on days of 2019-11 (1 day)" in readme and "PLOS ONE" in readme
