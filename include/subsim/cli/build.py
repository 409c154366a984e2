"""Commands that fill and inspect a home."""

from pathlib import Path
from typing import Annotated

import typer

from subsim.cli.options import AsJson, with_settings
from subsim.cli.printing import print_json, print_lines
from subsim.errors import SubsimError
from subsim.settings import Settings

commands = typer.Typer()


@commands.command()
@with_settings(*Settings.model_fields)
def build(
    settings: Settings,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Dumps, or folders of them. Default: the dumps folder."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add new dumps, redo what is stale, check and publish; in one Spark session, no Airflow."""
    from subsim.dumps.discovery import discover
    from subsim.pipeline import Request, run
    from subsim.progress import Bars
    from subsim.status import watched

    for path in paths or ():
        if not (found := discover([path])).dumps:
            others = f" Passed over: {', '.join(p.name for p in found.passed_over[:5])}."
            raise SubsimError(
                f"There is no dump in {path}. subsim looks for JSON Lines with names like "
                f"RC_2019-10.zst or name_comments.jsonl.{others if found.passed_over else ''}"
            )
    summary = run(settings, Request(tuple(paths or watched(settings))), progress=Bars())
    if as_json:
        print_json(summary.model_dump(mode="json"))
    else:
        print_lines(*summary.lines())


@commands.command()
def sample(
    folder: Annotated[Path, typer.Argument(help="Where to write the dumps.")],
    months: Annotated[int, typer.Option(min=1, max=72, help="Months, from 2019-10.")] = 3,
    comments: Annotated[int, typer.Option(min=100, help="Comments in each month.")] = 8000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: AsJson = False,
) -> None:
    """Write synthetic dumps with planted communities and phrases."""
    from subsim.sample import COMMUNITIES, write_sample

    files = write_sample(folder, months, comments, seed)
    planted = {name: community.subreddits for name, community in COMMUNITIES.items()}
    if as_json:
        print_json({"files": files, "communities": planted})
        return
    print(f"Wrote {months * comments:,} synthetic comments to {folder}. Planted communities:")
    for name, subreddits in planted.items():
        print(f"  {name:<10} {', '.join(subreddits)}")


@commands.command()
@with_settings(*Settings.model_fields)
def status(settings: Settings, as_json: AsJson = False) -> None:
    """Show the sources and months held, gaps, what is stale, and the latest release."""
    from subsim.status import status

    found = status(settings)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        print_lines(*found.lines())


@commands.command()
@with_settings("home")
def forget(
    settings: Settings,
    path: Annotated[Path, typer.Argument(help="The dump's path, or its file name.")],
    as_json: AsJson = False,
) -> None:
    """Drop a dump's rows, or a failed dump. It is not read again unless `build` names it."""
    from subsim.stages.forgetting import forget
    from subsim.store.layout import Store
    from subsim.store.ledger import Ledger

    store = Store(settings.home)
    if not store.root.exists():
        raise SubsimError(f"{settings.home} holds nothing. Check --home.")
    Ledger(store)  # refuses a newer store before anything is written
    with store.lock():
        told = forget(Ledger(store), path)
    if as_json:
        print_json({"forgotten": path, "message": told})
    else:
        print(told)
