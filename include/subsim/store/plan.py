"""One snapshot of a home, and the address in the store of everything that a run derives from it.

This file imports nothing heavy, because a run with nothing new gets no further.
"""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_args

from subsim import __version__
from subsim.dump_names import DumpKind
from subsim.errors import NothingToPublish, SubsimError
from subsim.names import read_names
from subsim.periods import WeekInMonth, by_month, in_halves, month_days, weeks_in_month
from subsim.release.candidate import Origin
from subsim.release.catalog import read_catalog
from subsim.release.layout import read_manifest, resolve
from subsim.release.links import LATEST, LinkClaim, earlier_releases
from subsim.runtime.tasks import TaskSizes
from subsim.settings import SHAPING, Settings
from subsim.store.home import Partition, fingerprint
from subsim.store.ledger import Ledger
from subsim.store.sources import Source

# Up to this many comments, phrases are learnt again whenever the dumps change. Above it, counting
# every month again costs too much, so a list is kept until the comments grow by this factor.
ALWAYS_RELEARN = 20_000_000
OUTGROWN = 1.25
SUM_STEP = 3  # months by which a running sum grows; each step writes all of it again
PHRASES_DIGEST = "phrases-digest"
SOURCE_DIGITS = 16
ADULT_TOP_K = 100  # whatever top_k is, so that the marks do not depend on it
ADULT_MARGIN = 1.25  # times top_n: the subreddits whose neighbours exclude_nsfw looks at


def _listed(names: list[str] | None) -> dict[str, Any] | None:
    return None if names is None else {"names": len(names), "digest": fingerprint(names)[:16]}


@dataclass(frozen=True)
class Request:
    """What a run is given besides its settings."""

    paths: tuple[Path, ...] = ()  # files and folders to ingest
    origin: Origin = "command"
    deployed: Settings | None = None  # the settings of this home's Airflow, if it has one
    for_release: bool = True  # false for a monthly run, which only takes in its month
    sizes: TaskSizes = TaskSizes()  # noqa: RUF009


class Method(NamedTuple):
    """What a stage's output depends on, besides its inputs."""

    version: int  # raise it whenever the stage would give another result
    settings: tuple[str, ...] = ()


class RunningSum(NamedTuple):
    weeks: list[WeekInMonth]
    partition: Partition


@dataclass(eq=False)
class Plan:
    settings: Settings
    request: Request
    methods: Mapping[str, Method]  # by stage
    ledger: Ledger
    warnings: list[str] = field(default_factory=list)
    used: set[Partition] = field(default_factory=set)
    readers: Callable[[], int] = lambda: 1  # how many tasks can read dumps at once, at full speed

    def __post_init__(self) -> None:
        self.store, self.sizes = self.ledger.store, self.request.sizes
        self.deployed = self.request.deployed
        # Read at once, so that a bad list is refused before any work.
        cohort = self.settings.included_subreddits
        self.cohort = read_names(cohort, "subreddit") if cohort else None
        # A run can exclude more authors than its deployment does, but never fewer.
        lists = [each.excluded_authors for each in (self.settings, self.deployed) if each]
        self.excluded_authors = sorted(
            {name for path in filter(None, lists) for name in read_names(path, "author")}
        )
        self.borrowed_phrases = None
        if self.settings.phrases_from:
            self.borrowed_phrases = resolve(self.settings.output, self.settings.phrases_from)

    def with_cohort(self, names: list[str] | None) -> Plan:
        """For choosing subreddits only: it still has this plan's addresses."""
        plan = copy.copy(self)
        plan.cohort = names
        return plan

    def method(self, stage: str) -> tuple[int, dict[str, Any]]:
        return self.methods[stage].version, self.chosen(*self.methods[stage].settings)

    def derived(self, stage: str, *inputs: Any) -> Partition:
        partition = self.store.derived(stage, self.method(stage), *inputs)
        self.used.add(partition)
        return partition

    @cached_property
    def public_settings(self) -> dict[str, Any]:
        shown = self.settings.model_dump(mode="json", include=set(SHAPING))
        authors, digest = self.excluded_authors, self.store.keyed_digest(self.excluded_authors)
        shown["included_subreddits"] = _listed(self.cohort)
        shown["excluded_authors"] = {"names": len(authors), "digest": digest} if authors else None
        shown["matrices"] = [m for m in self.settings.matrices if m in self.settings.measures]
        return shown

    @property
    def claim(self) -> LinkClaim:
        settings, store = self.settings, self.store
        claim = LinkClaim(settings.name, self.request.origin, store.home_id(), self.ledger.revision)
        output = settings.output.resolve()
        if self.deployed and self.deployed.output.resolve() == output:
            usual = Plan(self.deployed, Request(), self.methods, self.ledger).public_settings
            other = [name for name in usual if usual[name] != self.public_settings[name]]
            other += ["phrases_from"] * (settings.phrases_from != self.deployed.phrases_from)
            claim = replace(claim, deployed_link=self.deployed.name, differences=tuple(other))
        if settings.take_over or output.is_relative_to(store.home.resolve()):
            return replace(claim, takes_from="any home", even_if_older=settings.take_over)
        if store.has_published(settings.name) or store.has_published(LATEST):
            return replace(claim, takes_from="unnamed homes")
        return claim

    def chosen(self, *names: str) -> dict[str, Any]:
        return {name: self.public_settings[name] for name in names}

    @cached_property
    def sources(self) -> dict[DumpKind, dict[str, list[Source]]]:
        return {kind: self.ledger.months(kind) for kind in get_args(DumpKind)}

    @cached_property
    def months(self) -> dict[DumpKind, dict[str, Partition]]:
        """Each month with its repeats resolved and its subreddits counted."""
        months: dict[DumpKind, dict[str, Partition]] = {kind: {} for kind in self.sources}
        for kind, of_kind in self.sources.items():
            for month, sources in of_kind.items():
                inputs = [s.id for s in sources], [s.id for s in sources if s.days]
                months[kind][month] = self.derived("ingest", month, inputs)
        return months

    @cached_property
    def covered_days(self) -> set[date]:
        return self.ledger.covered_days()

    def is_complete(self, month: str) -> bool:
        return self.covered_days.issuperset(month_days(month))

    @cached_property
    def comments_held(self) -> int:
        return sum(month.summary()["facts"]["kept"] for month in self.months["comments"].values())

    @cached_property
    def samples(self) -> dict[str, Partition]:
        months = self.months["comments"].items()
        return {month: self.derived("ngram_pass1", held.id) for month, held in months}

    @cached_property
    def phrase_settings(self) -> str:
        return fingerprint(self.method("ngram_pass1"), self.method("phrases"))

    @property
    def phrase_list(self) -> Partition | None:
        """The list to count with, or None if one must be learnt first."""
        if self.borrowed_phrases:
            lending_release = read_manifest(self.borrowed_phrases).provenance
            # A list of format 1 does not name its sources.
            sources = lending_release.phrase_list.get(
                "sources", [each.sha256 for each in lending_release.inputs]
            )
            if self._has_forgotten(sources):
                raise SubsimError(
                    f"The phrase list of {self.settings.phrases_from} was learnt from a dump that "
                    "has since been forgotten. Choose another release, or leave phrases_from out."
                )
            if (
                floor := lending_release.phrase_list.get("min_speakers", 1)
            ) < self.settings.min_speakers:
                raise SubsimError(
                    f"The phrase list of {self.settings.phrases_from} was learnt with a "
                    f"min_speakers of {floor}, so it may hold one person's words. Leave "
                    f"phrases_from out, or set min_speakers to {floor}."
                )
            return self.store.phrase_list(lending_release.phrase_list["id"])
        known = self.store.phrase_list(self.ledger.phrase_lists.get(self.phrase_settings, "none"))
        if not known.done or self._has_forgotten((facts := known.summary())["sources"]):
            return None
        outgrown = self.comments_held >= OUTGROWN * facts["learned_from_comments"]
        again = self.settings.relearn_phrases or self.comments_held <= ALWAYS_RELEARN or outgrown
        return None if again and facts["sources"] != self.comment_sources else known

    @property
    def comment_sources(self) -> list[str]:
        """The start of the SHA-256 of each dump of comments that is held."""
        held = self.ledger.sources.items()
        return [sha256[:SOURCE_DIGITS] for sha256, source in held if source.kind == "comments"]

    def _has_forgotten(self, sources: list[str]) -> bool:
        forgotten = {sha256[:SOURCE_DIGITS] for sha256 in self.ledger.forgotten}
        return any(sha256[:SOURCE_DIGITS] in forgotten for sha256 in sources)

    @cached_property
    def period(self) -> list[WeekInMonth]:
        """The weeks of the months held that touch the dates asked for."""
        first, last = self.settings.from_date or date.min, self.settings.to_date or date.max
        held = [week for month in self.months["comments"] for week in weeks_in_month(month)]
        return [week for week in held if week.last >= first and week.first <= last]

    @cached_property
    def active_weeks(self) -> list[WeekInMonth]:
        """The period's weeks that hold a comment."""
        active = {m: held.summary()["active_weeks"] for m, held in self.months["comments"].items()}
        return [week for week in self.period if week.index in active[week.month]]

    def require_comments(self) -> None:
        """Refuse a release that the sources alone show to be impossible, before any counting."""
        settings, months = self.settings, list(self.months["comments"])
        if not months:
            raise NothingToPublish(
                f"No comments are held. Put dumps or extracts in {settings.dumps}, or "
                "name a folder that has some; `subsim sample DIR` writes some to try."
            )
        if not self.period:
            raise self.empty_period()

    def empty_period(self) -> NothingToPublish:
        settings, months = self.settings, list(self.months["comments"])
        return NothingToPublish(
            f"No comment lies between {settings.from_date or 'the start'} and "
            f"{settings.to_date or 'the end'}, profile pages aside. The months held run from "
            f"{months[0]} to {months[-1]}: change from_date or to_date."
        )

    @cached_property
    def counts(self) -> dict[str, Partition]:
        assert self.phrase_list is not None
        # A list that is learnt again often has the same phrases, and then nothing is recounted.
        phrases = (self.phrase_list.path / PHRASES_DIGEST).read_text()
        months = self.months["comments"].items()
        return {month: self.derived("ngram_pass2", held.id, phrases) for month, held in months}

    def uncounted(self) -> list[str]:
        """Months outside the period are counted too, so that asking for them later is quick."""
        return [month for month, counts in self.counts.items() if not counts.done]

    def running_sums(self, weeks: list[WeekInMonth]) -> list[RunningSum]:
        """The sums that these weeks could start from, longest first. None has their last month."""
        if self.comments_held <= ALWAYS_RELEARN and not self.borrowed_phrases:
            return []  # the next dump may change the phrases, and with them every count
        months = [(self.counts[month].id, indexes) for month, indexes in by_month(weeks).items()]
        return [
            RunningSum(
                weeks[: sum(len(indexes) for _, indexes in months[:length])],
                self.store.derived("running_sums", self.methods["tfidf"].version, months[:length]),
            )
            for length in reversed(range(SUM_STEP, len(months), SUM_STEP))
        ]

    def in_use(self) -> set[Partition]:
        """All that this run has looked up, and the running sums that the next would start from."""
        periods = self.period, *in_halves(self.active_weeks)
        return self.used | {s.partition for weeks in periods for s in self.running_sums(weeks)[:1]}

    @cached_property
    def pseudonym_key(self) -> bytes | None:
        return self.store.secret_key() if self.settings.publish_author_vectors else None

    @cached_property
    def with_adults(self) -> Plan | None:
        """Under exclude_nsfw, a first run with adult subreddits in, to find their neighbours."""
        if not self.settings.exclude_nsfw:
            return None
        top_n = math.ceil(ADULT_MARGIN * self.settings.top_n)
        changed = {"exclude_nsfw": False, "top_n": top_n, "top_k": ADULT_TOP_K}
        only_blend = {"measures": ["blend"], "matrices": [], "weekly": False, "analysis": False}
        return replace(self, settings=self.settings.model_copy(update=changed | only_blend))

    @cached_property
    def tfidf(self) -> Partition:
        """The choice of subreddits, and the period's term and author vectors."""
        marks = *self.months["submissions"].values(), *self.months["subreddits"].values()
        inputs = [each.id for each in (*self.counts.values(), *marks)]
        adult_marks = self.with_adults and self.with_adults.similarity.id
        return self.derived("tfidf", inputs, self.period, adult_marks, self.pseudonym_key)

    @cached_property
    def similarity(self) -> Partition:
        return self.derived("similarity", self.tfidf.id)

    @cached_property
    def analysis(self) -> Partition | None:
        return self.derived("analysis", self.similarity.id) if self.settings.analysis else None

    @cached_property
    def panel(self) -> Partition | None:
        if not (unit := self.settings.panel_by):
            return None
        return self.derived("weekly_similarity", unit, self.tfidf.id, sorted(self.covered_days))

    @cached_property
    def earlier_releases(self) -> list[Path]:
        output = self.settings.output
        return earlier_releases(output, read_catalog(output), self.claim)

    @cached_property
    def checked(self) -> Partition:
        """A release that has passed its checks, and is waiting to be published."""
        inputs = self.store.home, self.ledger.sources, self.earlier_releases
        return self.store.derived("quality_checks", self.fingerprint, inputs)

    @cached_property
    def fingerprint(self) -> str:
        """The release's fingerprint. It covers the dumps' content, but not their paths or order."""
        assert self.phrase_list is not None
        code = __version__, {stage: method.version for stage, method in self.methods.items()}
        data = [(source.id, source.kind, source.days) for source in self.ledger.sources.values()]
        return fingerprint(
            code, data, self.public_settings, self.phrase_list.id, self.pseudonym_key
        )
