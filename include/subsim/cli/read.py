"""Commands that read a release: similar, explain and explore."""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from subsim.cli.answers import print_hidden
from subsim.cli.options import Adult, AsJson, Chosen, Count, listed_names, with_settings
from subsim.cli.printing import print_json, print_table, print_warning
from subsim.errors import SubsimError
from subsim.messages import counted, printable
from subsim.reader.wording import score_text
from subsim.settings import Settings
from subsim.slurs import mask_slurs

if TYPE_CHECKING:
    from subsim.reader.snapshot import Snapshot

commands = typer.Typer()

Name = Annotated[str, typer.Argument(help="A subreddit: python, r/Python or its URL.")]


def open_chosen(settings: Settings, release: str) -> Snapshot:
    from subsim.reader.snapshot import Snapshot, locate

    opened = Snapshot(locate(settings.output, release))
    if withdrawal := opened.withdrawn:
        print_warning(f"release {opened.id} was withdrawn. {withdrawal.reason}")
    return opened


def described(release: Snapshot) -> str:
    about = release.provenance
    synthetic = ", synthetic data" if about.synthetic else ""
    return f"release {release.id}, {about.first_day} to {about.last_day}{synthetic}"


@commands.command(context_settings={"allow_extra_args": True})
@with_settings("home", "output")
def similar(
    settings: Settings,
    context: typer.Context,
    name: Name,
    measure: str | None = Option(
        None, metavar="NAME", help="Default: blend, or the first that has neighbours."
    ),
    k: Count = 10,
    plus: list[str] | None = Option(
        None, metavar="NAMES", help="Add these subreddits' embeddings."
    ),
    minus: list[str] | None = Option(None, metavar="NAMES", help="Subtract these."),
    adult: Adult = False,
    release: Chosen = "latest",
    as_json: AsJson = False,
) -> None:
    """Show a subreddit's nearest neighbours, or why it has none."""
    from subsim.reader.similar import similar

    if len(names := listed_names([name, *context.args])) > 1:
        raise SubsimError(
            f"`similar` takes one subreddit. For what else someone who likes several would like, "
            f"run `subsim recommend {printable(shlex.join(names))}`; `subsim explain` compares two."
        )
    opened = open_chosen(settings, release)
    found = similar(opened, name, measure, k, listed_names(plus), listed_names(minus), adult)
    if as_json:
        return print_json(asdict(found))
    if found.why_empty:
        return print(printable(found.why_empty))

    rows = found.neighbors
    added = " + ".join(f"r/{each}" for each in (found.subreddit, *found.plus))
    subject = added + "".join(f" - r/{each}" for each in found.minus)
    print(printable(f"Nearest to {subject} by {found.measure} ({described(opened)})"), end="\n\n")
    columns = {
        "#": [str(row["rank"]) for row in rows],
        "subreddit": [f"r/{row['neighbor']}{' (adult)' if row['adult'] else ''}" for row in rows],
        "score": [score_text(found.measure, row["score"]) for row in rows],
        "comments": [f"{row['n_comments']:,}" for row in rows],
    }
    if any(row["lift"] is not None for row in rows):
        columns["shared authors"] = [f"{row['shared_authors']:,}" for row in rows]
        columns["lift"] = ["–" if row["lift"] is None else f"{row['lift']:,.1f}" for row in rows]
    if rows:
        print_table(columns, "subreddit")
    print_hidden(found.n_hidden)


@commands.command()
@with_settings("home", "output")
def explain(
    settings: Settings,
    a: Name,
    b: Name,
    k: Count = 10,
    release: Chosen = "latest",
    as_json: AsJson = False,
) -> None:
    """Show why two subreddits are alike: scores and ranks, shared authors and shared terms."""
    from subsim.reader.explain import explain
    from subsim.release.contracts import SIGNAL_MEANINGS

    opened = open_chosen(settings, release)
    found = explain(opened, a, b, k)
    if as_json:
        return print_json(asdict(found))

    a, b = printable(f"r/{found.a}"), printable(f"r/{found.b}")
    print(f"{a} and {b} ({described(opened)})", end="\n\n")
    if scores := found.measures:
        columns = {
            "measure": [each.measure for each in scores],
            "score": [score_text(each.measure, each.score) for each in scores],
            f"rank for {a}": [str(each.rank or each.why_unlisted) for each in scores],
            f"rank for {b}": [str(each.reverse_rank or each.why_unlisted) for each in scores],
        }
        print_table(columns, "measure")
    if shares := found.blend_shares:
        signals = {"signal": list(shares), "of blend": [f"{s:.0%}" for s in shares.values()]}
        print()
        print_table(signals | {"": [SIGNAL_MEANINGS[name] for name in shares]}, "signal", "")
    if found.language:
        print("\n" + found.language.in_words)
    print("\n" + printable(found.authors_in_words()))
    if not (terms := found.terms):
        return

    print(f"\nThey share {counted(terms.n_shared, 'term')}.")
    if rows := terms.characteristic:
        columns = {
            "much used in both": [mask_slurs(row["term"]) for row in rows],
            f"in {a}": [f"{row['count_a']:,}" for row in rows],
            f"in {b}": [f"{row['count_b']:,}" for row in rows],
        }
        print()
        print_table(columns, "much used in both")


@commands.command()
@with_settings("home", "output")
def explore(
    settings: Settings,
    port: int = Option(
        8050, min=0, max=65535, metavar="N", help="On loopback; 0 takes a free one."
    ),
    release: Chosen = "latest",
) -> None:
    """Serve the explorer on this machine until interrupted."""
    from subsim.explorer.server import serve

    serve(settings.output, release, port)
