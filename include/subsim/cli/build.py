"""Commands that fill and inspect a home."""

from pathlib import Path

import typer
from typer import Argument, Option

from subsim.cli.options import AsJson, with_settings
from subsim.cli.printing import print_result
from subsim.errors import SubsimError
from subsim.settings import DEPOSIT, Settings

commands = typer.Typer()

BUILDING = [name for name in Settings.model_fields if name not in DEPOSIT]


@commands.command()
@with_settings(*BUILDING)
def build(
    settings: Settings,
    paths: list[Path] | None = Argument(
        None, help="Dumps, or folders of them. Default: the dumps folder."
    ),
    as_json: AsJson = False,
) -> None:
    """Ingest new dumps and run every stale stage, to a release. Airflow is not needed."""
    from subsim.ingest.discovery import discover
    from subsim.pipeline import run
    from subsim.runtime.progress import Bars
    from subsim.settings import watched_folder
    from subsim.store.plan import Request

    for path in paths or ():
        if not (found := discover([path], settings.columns)).dumps:
            others = f" Passed over: {', '.join(p.name for p in found.passed_over[:5])}."
            others += f" `subsim inspect {path}` says why."
            raise SubsimError(f"There is no dump in {path}.{others if found.passed_over else ''}")
    request = Request(tuple(paths or watched_folder(settings)))
    asks_for_spark = "master" in settings.model_fields_set or settings.spark_ui
    try:
        summary = run(settings, request, progress=Bars(), spark_if_small=asks_for_spark)
    except KeyboardInterrupt:
        typer.echo("subsim: Stopped. Finished work is kept, and the next run resumes.", err=True)
        raise
    print_result(as_json, summary, summary.lines())


@commands.command()
@with_settings("columns")
def inspect(
    settings: Settings,
    paths: list[Path] = Argument(help="Files, or folders of them."),
    every: bool = Option(False, "--all", help="Show every file, not only the first 20 dumps."),
    as_json: AsJson = False,
) -> None:
    """Show how each file would be read, from its first rows. Nothing is written."""
    from subsim.ingest.preview import preview

    found = preview(paths, settings.columns, limit=None if every or as_json else 20)
    print_result(as_json, found, found.lines())
    if any(file.refusal for file in found.files):
        raise typer.Exit(1)


@commands.command()
def sample(
    folder: Path = Argument(help="Where to write the dumps."),
    months: int = Option(3, min=1, max=72, help="Months, from 2019-10."),
    comments: int = Option(8000, min=100, help="Comments in each month."),
    seed: int = Option(0, min=0),
    as_json: AsJson = False,
) -> None:
    """Write synthetic dumps with planted communities and phrases."""
    from subsim.sample import COMMUNITIES, write_sample

    files = write_sample(folder, months, comments, seed)
    planted = {name: community.subreddits for name, community in COMMUNITIES.items()}
    lines = [f"Wrote {months * comments:,} synthetic comments to {folder}. Planted communities:"]
    lines += [f"  {name:<10} {', '.join(subreddits)}" for name, subreddits in planted.items()]
    print_result(as_json, {"files": files, "communities": planted}, lines)


@commands.command()
@with_settings(*BUILDING)
def status(settings: Settings, as_json: AsJson = False) -> None:
    """Show the sources and months held, gaps, what is stale, and the latest release."""
    from subsim.status import status

    found = status(settings)
    print_result(as_json, found, found.lines())


@commands.command()
@with_settings("home")
def forget(
    settings: Settings,
    path: Path = Argument(help="The dump's path, or its file name."),
    as_json: AsJson = False,
) -> None:
    """Drop a dump's rows, or a failed dump. It is not read again unless `build` names it."""
    from subsim.ingest.forgetting import forget
    from subsim.store.home import Store
    from subsim.store.ledger import Ledger

    store = Store(settings.home)
    if not store.root.exists():
        raise SubsimError(f"{settings.home} holds nothing. Check --home.")
    Ledger(store)  # refuses a newer store before anything is written
    with store.lock():
        told = forget(Ledger(store), path)
    print_result(as_json, {"forgotten": path, "message": told}, [told])
