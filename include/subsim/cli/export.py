"""The command that gives a release in other forms."""

from pathlib import Path

import typer
from typer import Option

from subsim.cli.options import Chosen, listed_names, with_settings
from subsim.cli.printing import print_lines, print_warning
from subsim.cli.read import open_chosen
from subsim.errors import SubsimError
from subsim.messages import counted
from subsim.settings import DEPOSIT, Settings

commands = typer.Typer()


@commands.command()
@with_settings("home", "output", *DEPOSIT)
def export(
    settings: Settings,
    site: Path | None = Option(
        None, metavar="DIR", file_okay=False, help="The explorer, as static files."
    ),
    archive: Path | None = Option(
        None, "--zip", metavar="FILE", dir_okay=False, help="One archive, for Zenodo or OSF."
    ),
    csv: Path | None = Option(
        None, metavar="DIR", file_okay=False, help="The tables, safe in a spreadsheet."
    ),
    tables: list[str] | None = Option(None, metavar="NAMES", help="For --csv. Default: all."),
    adult: bool = Option(False, "--adult", help="Put adult subreddits on the site too."),
    release: Chosen = "latest",
) -> None:
    """Export a release as a static site, as an archive to deposit, or as CSV."""
    from subsim.export.deposit import Deposit

    if not (site or archive or csv):
        raise SubsimError("Say what to export: --site DIR, --zip FILE or --csv DIR.")
    if archive and not archive.parent.is_dir():
        raise SubsimError(f"Cannot write {archive}: there is no folder {archive.parent}.")
    opened, deposit = open_chosen(settings, release), Deposit.of(settings)
    if "tfidf_authors" in opened.tables and (archive or csv):
        print_warning(
            "this release has author vectors, which are personal data. Its README says more."
        )
    if csv:
        from subsim.export.tables import export_csv

        n = export_csv(opened, csv, listed_names(tables))
        print_lines(f"Wrote {counted(n, 'CSV file')} of release {opened.id} in {csv}.")
    if site:
        from subsim.explorer.opened import OpenRelease
        from subsim.export.site import export_site

        n = export_site(OpenRelease(opened.path), site, adult, deposit)
        left_out = len(opened.included) - n
        print_lines(
            f"Wrote the site of release {opened.id}, with {counted(n, 'subreddit')}, in {site}."
        )
        if left_out:
            print(f"{counted(left_out, 'adult subreddit')} left out; --adult puts them in.")
    if archive:
        from subsim.export.archive import export_zip

        n = export_zip(opened, archive, deposit)
        print_lines(f"Wrote release {opened.id} to {archive}, as {counted(n, 'file')}.")
        if lacking := [
            f"--{name}" for name in ("creator", "license") if not getattr(settings, name)
        ]:
            print_warning(
                f"the archive was made with no {' or '.join(lacking)}, which a deposit should have."
            )
