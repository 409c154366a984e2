"""Commands that put a question to a release: recommend, about and axis."""

import typer
from typer import Argument, Option

from subsim.cli.answers import SaveAs, deliver, print_hidden, print_rows
from subsim.cli.options import Adult, AsJson, Chosen, Count, listed_names, with_settings
from subsim.cli.printing import print_lines
from subsim.cli.read import described, open_chosen
from subsim.settings import Settings
from subsim.slurs import mask_slurs

commands = typer.Typer()


@commands.command()
@with_settings("home", "output")
def recommend(
    settings: Settings,
    names: list[str] = Argument(help="Subreddits that you like."),
    k: Count = 10,
    adult: Adult = False,
    release: Chosen = "latest",
    as_json: AsJson = False,
    save: SaveAs = None,
) -> None:
    """Suggest other subreddits to someone who likes these."""
    from subsim.reader.recommend import recommend

    opened = open_chosen(settings, release)
    answer = recommend(opened, listed_names(names), k, adult)

    def show() -> None:
        liked = ", ".join(f"r/{name}" for name in answer.details["interests"])
        print_lines(f"For someone who likes {liked} ({described(opened)})", "")
        print_rows(list(answer.rows()), subreddit="r/{}", score="{:.2f}", because="r/{}")
        print_hidden(answer.details["n_hidden"])

    deliver(answer, as_json, save, show)


@commands.command()
@with_settings("home", "output")
def about(
    settings: Settings,
    words: list[str] = Argument(help="A word or a phrase."),
    k: Count = 10,
    adult: Adult = False,
    release: Chosen = "latest",
    as_json: AsJson = False,
    save: SaveAs = None,
) -> None:
    """Show the subreddits where a word or a phrase is most at home."""
    from subsim.reader.about import about

    opened = open_chosen(settings, release)
    answer = about(opened, " ".join(words), k, adult)

    def show() -> None:
        if not (terms := answer.details["terms"]):
            return
        print_lines(f"About {mask_slurs(' + '.join(terms))} ({described(opened)})", "")
        rows = [row | {"terms": mask_slurs(row["terms"])} for row in answer.rows()]
        evidence = {"speakers": "{:,}", "expected": "{:,.3f}", "lift": "{:,.1f}"}
        which = {"terms": "{}"} if len(terms) > 1 else {}
        print_rows(rows, subreddit="r/{}", score="{:.1f}", **evidence, **which)
        if not opened.provenance.has_authors:
            print("\nNo author is known, so each comment that is not a copy counts as a speaker.")
        print_hidden(answer.details["n_hidden"])

    deliver(answer, as_json, save, show)


@commands.command()
@with_settings("home", "output")
def axis(
    settings: Settings,
    pairs: list[str] = Argument(
        metavar="LOW:HIGH...", help="Subreddits that are alike but for the trait to measure."
    ),
    measure: str | None = Option(None, metavar="NAME", help="author_lsa, or else term_lsa."),
    k: Count = 10,
    adult: Adult = False,
    release: Chosen = "latest",
    as_json: AsJson = False,
    save: SaveAs = None,
) -> None:
    """Place every subreddit on an axis, such as democrats:conservative, and show its two ends."""
    from subsim.reader.axis import axis

    opened = open_chosen(settings, release)
    answer = axis(opened, listed_names(pairs), measure)

    def show() -> None:
        seeds = answer.question["seeds"]
        hidden = opened.hidden(adult, (name for pair in seeds for name in pair))
        used = [f"{a}:{b}" for a, b in answer.details["pairs"] if hidden.isdisjoint((a, b))]
        print_lines(
            f"{len(answer):,} subreddits by {answer.question['measure']} ({described(opened)})",
            f"Pairs: {' '.join(used)}",
        )
        rows = list(answer.rows())
        middle, n_hidden = len(rows) // 2, 0
        for name, end in zip(seeds[0], (rows[:middle], rows[middle:][::-1]), strict=True):
            print_lines("", f"Most like r/{name}")
            shown = [row for row in end if row["subreddit"] not in hidden][:k]
            n_hidden += sum(row["subreddit"] in hidden for row in end[:k])
            print_rows(shown, subreddit="r/{}", score="{:+.2f}", low="{:+.2f}", high="{:+.2f}")
        print_hidden(n_hidden)

    deliver(answer, as_json, save, show)
