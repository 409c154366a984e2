"""Commands that look after published releases: releases, verify, diff, withdraw and prune."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from subsim.cli.options import AsJson, with_settings
from subsim.cli.printing import print_json, print_lines, print_result, print_table
from subsim.errors import SubsimError
from subsim.messages import counted
from subsim.settings import Settings

commands = typer.Typer()

Name = Annotated[str, typer.Argument(help="A release's id, or a link such as latest.")]


@commands.command()
@with_settings("home", "output")
def releases(settings: Settings, as_json: AsJson = False) -> None:
    """List the published releases, newest first."""
    from subsim.release.catalog import Entry, read_catalog

    catalog = read_catalog(settings.output)
    entries = catalog.releases[::-1]
    if as_json:
        print_json([e.model_dump(mode="json") | {"links": catalog.links_to(e.id)} for e in entries])
        return
    if not entries:
        print(f"Nothing is published in {settings.output}. `subsim build` makes a release.")
        return

    def notes(entry: Entry) -> str:
        found = catalog.links_to(entry.id)
        found += ["synthetic"] * entry.synthetic + ["pruned"] * entry.pruned
        if entry.withdrawn:
            found.append(": ".join(filter(None, ["withdrawn", entry.withdrawn.reason])))
        return ", ".join(found)

    columns = {
        "RELEASE": [e.id for e in entries],
        "PUBLISHED (UTC)": [f"{e.published_at:%Y-%m-%d %H:%M}" for e in entries],
        "PERIOD": [f"{e.first_day} to {e.last_day}" for e in entries],
        "COMMENTS": [f"{e.n_comments:,}" for e in entries],
        "SUBREDDITS": [f"{e.n_included:,}" for e in entries],
        "WARNINGS": [f"{e.n_warnings:,}" for e in entries],
        "": list(map(notes, entries)),
    }
    print_table(columns, "RELEASE", "PUBLISHED (UTC)", "PERIOD", "")


@commands.command()
@with_settings("home", "output")
def verify(
    settings: Settings,
    release: str = Argument(
        "latest", help="An id, a link, or the path of a release's folder, such as ./copy."
    ),
    every: bool = Option(False, "--all", help="Verify every release and link."),
    as_json: AsJson = False,
) -> None:
    """Check every file of a release against the SHA-256 in its manifest."""
    from subsim.release.catalog import read_catalog
    from subsim.release.layout import resolve
    from subsim.release.publishing import integrity

    found = integrity.verify_output(settings.output) if every else {}
    if not found:
        is_path = (
            release == "."
            or "/" in release
            or (release.startswith("subsim-") and Path(release).is_dir())
        )
        folder = Path(release).resolve() if is_path else resolve(settings.output, release)
        found = {folder.name: integrity.verify(folder)}
    damaged = [name for name, problems in found.items() if problems]
    if as_json:
        print_json({"ok": not damaged, "problems": found})
    else:
        withdrawn = [e.id for e in read_catalog(settings.output).releases if e.withdrawn]
        for name, problems in found.items():
            whole = "every file matches the manifest"
            whole += ", but it is withdrawn" if name in withdrawn else ""
            print_lines(*(f"{name}: {line}" for line in problems or [whole]))
    if damaged:
        raise SubsimError(
            f"{', '.join(damaged)} failed verification. Restore the files from a copy, or remove "
            "the release's folder and build it again."
        )


@commands.command()
@with_settings("home", "output")
def diff(settings: Settings, old: Name, new: Name, as_json: AsJson = False) -> None:
    """Show what changed between two releases, and whether data, settings or code did it."""
    from subsim.release.comparison import compare
    from subsim.release.layout import as_candidate, resolve

    changes = compare(*(as_candidate(resolve(settings.output, name)) for name in (old, new)))
    print_result(as_json, changes, changes.lines())


@commands.command()
@with_settings("home", "output")
def withdraw(
    settings: Settings,
    release: Name,
    reason: str = Option("", help="The reason, which readers will see."),
    as_json: AsJson = False,
) -> None:
    """Mark a release as not to be used, for good. Its links move back, and its files stay."""
    from subsim.release.publishing import upkeep

    withdrawn, notes = upkeep.withdraw(settings.output, release, reason)
    lines = [f"{withdrawn} is withdrawn.", *notes]
    print_result(as_json, {"withdrawn": withdrawn, "notes": notes}, lines)


@commands.command()
@with_settings("home", "output")
def prune(
    settings: Settings,
    keep: int | None = Option(
        None, min=0, help="Also remove unlinked releases, except the newest N."
    ),
    yes: bool = Option(False, "--yes", help="Remove them. Without it, only list them."),
    as_json: AsJson = False,
) -> None:
    """List or remove superseded data. Comments that the home holds are never removed."""
    from rich.filesize import decimal

    from subsim.release.publishing import upkeep
    from subsim.store.home import Store
    from subsim.store.ledger import Ledger

    store = Store(settings.home)
    ledger = Ledger(store)  # refuses a newer store before anything is written
    with ExitStack() as locks:
        if yes and store.root.exists():
            locks.enter_context(store.lock())
            (ledger := Ledger(store)).save()
        derived, spare = store.superseded(ledger.phrase_lists.values()), ledger.spare_folders()
        derived_size, spare_size = map(upkeep.bytes_held_only_by, (derived, spare))
        if yes:
            published, freed = upkeep.prune(settings.output, keep)
            for path in derived:
                store.discard(path)
            ledger.delete_spares()
        else:
            published = upkeep.prunable(settings.output, keep)
            freed = upkeep.bytes_held_only_by(published)

    total = derived_size + spare_size + freed
    if as_json:
        found = {"derived": derived, "spare": spare, "published": published}
        print_json({"removed": yes, **found, "bytes": total})
    elif not (derived or spare or published):
        print("Nothing to prune." + " --keep N also removes old releases." * (keep is None))
    else:
        verb = "Removed" if yes else "Would remove"
        if derived:
            print(
                f"{verb} {len(derived):,} superseded parts of the store ({decimal(derived_size)})"
            )
        if spare:
            dumps = f"{counted(len(spare), 'dump')} since replaced, refused or read again"
            print(f"{verb} the spare rows of {dumps} ({decimal(spare_size)})")
        print_lines(*(f"{verb} {path}" for path in published))
        print(f"Freed {decimal(total)}." if yes else f"Add --yes to free {decimal(total)}.")
