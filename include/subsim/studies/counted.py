"""A home's counts, opened for a study. Nothing is written there, so no study waits for a build."""

from functools import cached_property
from typing import Any

import polars as pl

from subsim.errors import SubsimError
from subsim.ngrams import adult
from subsim.pipeline import STAGES, open_plan
from subsim.reader.snapshot import Snapshot
from subsim.release.catalog import read_catalog
from subsim.release.layout import release_folder
from subsim.runtime.progress import Progress
from subsim.runtime.tasks import with_prefix
from subsim.runtime.threads import in_threads
from subsim.settings import INHERITED, STUDYING, Settings
from subsim.store.files import scan
from subsim.store.plan import Request
from subsim.tfidf.counts import PeriodCounts
from subsim.tfidf.selection import selection_file
from subsim.tfidf.stage import describe_subreddits


def _last_release(settings: Settings) -> Snapshot | None:
    """The one that the link names, or else the newest."""
    catalog = read_catalog(settings.output)
    linked = [link.id for name, link in catalog.links.items() if name == settings.name]
    ids = [*linked, *(entry.id for entry in reversed(catalog.releases))]
    folders = (release_folder(settings.output, release) for release in ids)
    return next((Snapshot(folder) for folder in folders if folder.is_dir()), None)


class CountedHome:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self.run = with_prefix(in_threads(progress), "study")
        self.release = _last_release(settings)
        built = self.release.settings if self.release else {}
        kept = (set(INHERITED) & built.keys()) - settings.model_fields_set
        uncohorted = {"included_subreddits": None, "panel_by": None}
        settings = settings.model_copy(update={name: built[name] for name in kept} | uncohorted)
        self.plan = plan = open_plan(settings, Request())
        if not plan.months["comments"]:
            raise SubsimError(f"{settings.home} holds no comments. Check home, or `subsim build`.")
        excluded = built.get("excluded_authors")
        if excluded and excluded != plan.public_settings["excluded_authors"]:
            raise SubsimError(
                "This home's last release left some authors out. Give the same excluded_authors "
                "file here, so that they stay out."
            )
        if any(STAGES[name].is_stale(plan) for name in ("ingest", "phrases", "ngram_pass2")):
            raise SubsimError(
                f"The comments in {settings.home} have not all been counted with these settings. "
                "Run `subsim build` with them first or, if one is running, let it finish."
            )
        plan.require_comments()

    @cached_property
    def subreddits(self) -> pl.DataFrame:
        """Every one seen, with its size and language. Its adult mark is the release's, if any."""
        unfiltered = self.plan.settings.model_copy(update={"exclude_nsfw": False})
        plan = open_plan(unfiltered, Request())
        if plan.tfidf.done:
            seen = scan(selection_file(plan.tfidf.path)).drop("comments_rank").collect()
        else:
            seen = describe_subreddits(plan, PeriodCounts.of(plan, plan.period), self.run)
        seen = adult.mark(seen, pl.DataFrame(schema={"subreddit": str, "neighbor": str}))
        if not (self.release and self.release.manifest.format_version > 1):
            return seen
        marks = scan(self.release.files("subreddits")).select("subreddit", released="adult")
        seen = seen.join(marks.collect(), "subreddit", "left")
        return seen.with_columns(adult=pl.coalesce("released", "adult"))

    @cached_property
    def adults(self) -> set[str]:
        return set(self.subreddits.filter("adult")["subreddit"])

    def meant(self, name: str) -> str | None:
        """The subreddit of which a name that has no comments may be a typo."""
        near = self.release.near(name) if self.release else []
        return next((guess for guess in near if guess not in self.adults), None)

    @property
    def source(self) -> dict[str, Any]:
        """For the provenance of a study. Like a release's, it holds no path, author or key."""
        plan, weeks = self.plan, self.plan.active_weeks
        assert plan.phrase_list is not None
        sources = sorted(plan.ledger.sources.values(), key=lambda source: source.name)
        shown = plan.public_settings
        return {
            "first_day": str(weeks[0].first),
            "last_day": str(weeks[-1].last),
            "synthetic": any(source.synthetic for source in sources),
            "settings": {name: shown[name] for name in STUDYING if name in shown},
            "phrase_list": plan.phrase_list.id,
            "inputs": [{"name": source.name, "sha256": source.sha256} for source in sources],
        }
