"""Commands that work from a home's counts: panel and change."""

import sys
from contextlib import closing
from math import erfc, sqrt
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from typer import Argument, Option

from subsim.cli.answers import SaveAs, deliver, print_hidden, print_rows
from subsim.cli.options import Adult, AsJson, Count, with_settings
from subsim.cli.printing import print_lines
from subsim.messages import counted
from subsim.names import read_names
from subsim.settings import STUDYING, Settings
from subsim.slurs import mask_slurs

if TYPE_CHECKING:
    import polars as pl

    from subsim.reader.answer import Answer
    from subsim.runtime.progress import Progress

commands = typer.Typer()

SHOWN_ROWS = 40
BEYOND_NOISE = 3  # in z


def _progress() -> closing[Progress]:
    """A study of a whole month takes minutes, so a terminal gets a bar."""
    from subsim.runtime.progress import Bars, Progress

    return closing(Bars() if sys.stderr.isatty() else Progress())


def _synthetic(answer: Answer) -> str:
    return " (synthetic data)" if answer.source["synthetic"] else ""


@commands.command()
@with_settings("home", "output", *STUDYING)
def panel(
    settings: Settings,
    subreddits: Path = Option(metavar="FILE", help="The cohort, with one name on each line."),
    by: str = Option("month", metavar="UNIT", help="week, month, quarter or year."),
    density: bool = Option(False, "--density", help="A row for each subreddit, not each pair."),
    as_json: AsJson = False,
    save: SaveAs = None,
) -> None:
    """Give every pair of a cohort in every period: its overlap, lift and similarity."""
    from subsim.studies.counted import CountedHome
    from subsim.studies.panel import panel

    names = read_names(subreddits.expanduser(), "subreddit")
    with _progress() as progress:
        answer = panel(CountedHome(settings, progress), names, by, density)

    def show() -> None:
        cohort = counted(len(answer.question["subreddits"]), "subreddit")
        print(f"{cohort} by {answer.question['by']}{_synthetic(answer)}\n")
        last = answer.table().slice(max(0, len(answer) - SHOWN_ROWS))
        formats = {"double": "{:.3f}", "string": "{}", "bool": "{}"}
        print_rows(
            last.to_pylist(), **{c.name: formats.get(str(c.type), "{:,}") for c in last.schema}
        )
        if len(answer) > len(last):
            print(f"\nThese are the last {len(last)} of {len(answer):,} rows. -o FILE writes all.")

    deliver(answer, as_json, save, show)


@commands.command()
@with_settings("home", "output", *STUDYING)
def change(
    settings: Settings,
    name: str | None = Argument(None, help="A subreddit. Without one, all pairs are compared."),
    before: str = Option(metavar="PERIOD", help="Such as 2016, 2016-10 or 2013:2016."),
    after: str = Option(metavar="PERIOD", help="A later one."),
    k: Count = 10,
    adult: Adult = False,
    as_json: AsJson = False,
    save: SaveAs = None,
) -> None:
    """Show which subreddits came to talk more alike, or less, allowing for growth and noise."""
    import polars as pl

    from subsim.studies.change import change
    from subsim.studies.counted import CountedHome

    with _progress() as progress:
        home = CountedHome(settings, progress)
        answer = change(home, name, before, after)

    def show() -> None:
        table, asked = pl.DataFrame(answer.table()), answer.question
        earlier, later = (
            " to ".join(answer.details["days"][period]) for period in ("before", "after")
        )
        among = f"among {answer.details['n_subreddits']:,} subreddits at matched sizes"
        print_lines(f"{earlier} against {later}, {among}{_synthetic(answer)}")
        hidden = [] if adult or asked["subreddit"] in home.adults else list(home.adults)
        if name is None:
            is_hidden = pl.col("a").is_in(hidden) | pl.col("b").is_in(hidden)
            _show_ends(
                table, "Pairs", ("grown closer", "grown apart"), k, is_hidden, a="r/{}", b="r/{}"
            )
        else:
            neighbors, terms = table.filter(kind="neighbor"), table.filter(kind="term")
            ends = "gained", "lost"
            _show_ends(neighbors, "Neighbours", ends, k, pl.col("name").is_in(hidden), name="r/{}")
            _show_ends(terms, "Terms", ends, k, pl.lit(False), name="{}")

    deliver(answer, as_json, save, show)


def _show_ends(
    table: pl.DataFrame, what: str, ends: tuple[str, str], k: int, is_hidden: pl.Expr, **labels: str
) -> None:
    """The greatest rises and falls that are beyond noise."""
    beyond, n_hidden = table.filter(table["z"].abs() >= BEYOND_NOISE), 0
    by_chance = len(table) * erfc(BEYOND_NOISE / sqrt(2))
    print(
        f"\n{what}: {len(beyond):,} of {len(table):,} have a z beyond {BEYOND_NOISE} either way, "
        f"where chance would give {by_chance:,.1f}."
        + " So any of those may be chance."
        * (0 < len(beyond) < 2 * by_chance)
    )
    parts = beyond.filter(beyond["z"] > 0), beyond.filter(beyond["z"] < 0).reverse()
    for end, part in zip(ends, parts, strict=True):
        n_hidden += len(part.head(k).filter(is_hidden))
        if rows := part.filter(~is_hidden).head(k).to_dicts():
            print(f"\n{what} {end}")
            masked = [row | {name: mask_slurs(row[name]) for name in labels} for row in rows]
            print_rows(
                masked, **labels, before="{:.3f}", after="{:.3f}", change="{:+.3f}", z="{:+.1f}"
            )
    print_hidden(n_hidden)
