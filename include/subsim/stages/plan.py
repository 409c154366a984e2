"""One snapshot of a home, and the address of everything that a run derives from it.

Each partition is named by what it depends on, so this file is the pipeline's dependency graph.
It imports nothing heavy: a run with nothing new gets no further.
"""

import math
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

from subsim import __version__
from subsim.dump_names import Kind
from subsim.errors import NothingToPublish, SubsimError
from subsim.names import read_names
from subsim.periods import Cell, cells_of, month_days
from subsim.publishing.links import LATEST, Claim
from subsim.release.candidate import Origin
from subsim.release.layout import read_manifest, resolve
from subsim.settings import SHAPING, Settings
from subsim.store.layout import Partition, Store, fingerprint
from subsim.store.ledger import Ledger
from subsim.store.sources import Source
from subsim.tasks import Sizes

# Raise one when its stage would give another result: that stage and those after it are redone.
METHODS = {
    "months": 2,
    "text": 3,
    "phrases": 2,
    "counts": 3,
    "tfidf": 2,
    "similarity": 7,
    "analysis": 3,
}

# Up to this many comments, phrases are learnt again at every change. Past it, recounting every
# month would cost too much, so a list is kept until the comments have grown by this factor.
ALWAYS_RELEARN = 20_000_000
OUTGROWN = 1.25
PHRASES_DIGEST = "phrases-digest"
SOURCE_DIGITS = 16
ADULT_MARGIN = 1.25  # times top_n: the subreddits whose neighbours exclude_nsfw looks at

SELECTING = ("top_n", "included_subreddits", "min_comments", "min_authors", "exclude_nsfw")
SCORING = ("top_k", "min_shared_authors", "similarity_threshold")


def _listed(names: list[str] | None) -> dict[str, Any] | None:
    return None if names is None else {"names": len(names), "digest": fingerprint(names)[:16]}


@dataclass(eq=False)
class Plan:
    settings: Settings
    store: Store
    ledger: Ledger
    sizes: Sizes = field(default_factory=Sizes)
    deployed: Settings | None = None  # the settings of this home's Airflow, if it has one
    warnings: list[str] = field(default_factory=list)
    used: set[Partition] = field(default_factory=set)

    def __post_init__(self) -> None:
        # Read at once, so that a bad list is refused before any work.
        cohort = self.settings.included_subreddits
        self.cohort = read_names(cohort, "subreddit") if cohort else None
        # A run can exclude more authors than its deployment does, but never fewer.
        lists = [each.excluded_authors for each in (self.settings, self.deployed) if each]
        self.excluded_authors = sorted(
            {name for path in filter(None, lists) for name in read_names(path, "author")}
        )
        self.lent_phrases = None
        if self.settings.phrases_from:
            self.lent_phrases = resolve(self.settings.output, self.settings.phrases_from)

    def derived(self, kind: str, *inputs: Any) -> Partition:
        partition = self.store.derived(kind, *inputs)
        self.used.add(partition)
        return partition

    @cached_property
    def public_settings(self) -> dict[str, Any]:
        shown = self.settings.model_dump(mode="json", include=set(SHAPING))
        authors, digest = self.excluded_authors, self.store.keyed_digest(self.excluded_authors)
        return shown | {
            "included_subreddits": _listed(self.cohort),
            "excluded_authors": {"names": len(authors), "digest": digest} if authors else None,
            "matrices": [m for m in self.settings.matrices if m in self.settings.measures],
        }

    def claim(self, origin: Origin) -> Claim:
        settings, store = self.settings, self.store
        claim = Claim(settings.name, origin, store.home_id(), self.ledger.revision)
        output = settings.output.resolve()
        if self.deployed and self.deployed.output.resolve() == output:
            usual = Plan(self.deployed, store, self.ledger).public_settings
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
    def sources(self) -> dict[Kind, dict[str, list[Source]]]:
        return {kind: self.ledger.months(kind) for kind in ("comments", "submissions")}

    @cached_property
    def months(self) -> dict[Kind, dict[str, Partition]]:
        """Each month with its repeats resolved and its subreddits counted."""
        return {
            kind: {
                month: self.derived("months", METHODS["months"], month, [s.id for s in sources])
                for month, sources in months.items()
            }
            for kind, months in self.sources.items()
        }

    @cached_property
    def covered_days(self) -> set[date]:
        return self.ledger.covered_days()

    def is_complete(self, month: str) -> bool:
        return self.covered_days.issuperset(month_days(month))

    @cached_property
    def comments_held(self) -> int:
        return sum(month.summary()["facts"]["kept"] for month in self.months["comments"].values())

    @cached_property
    def _text(self) -> str:
        return fingerprint(METHODS["text"], self.excluded_authors)

    @cached_property
    def samples(self) -> dict[str, Partition]:
        return {
            month: self.derived("samples", held.id, self._text, self.settings.phrase_sample)
            for month, held in self.months["comments"].items()
        }

    @cached_property
    def phrase_settings(self) -> str:
        floors = self.chosen("phrase_sample", "phrase_min_pmi", "phrase_min_count", "min_speakers")
        return fingerprint(METHODS["phrases"], self._text, floors)

    @property
    def phrase_list(self) -> Partition | None:
        """The list to count with, or None if one must be learnt first."""
        if self.lent_phrases:
            lender = read_manifest(self.lent_phrases).provenance
            # A list of format 1 does not name its sources.
            sources = lender.phrase_list.get("sources", [each.sha256 for each in lender.inputs])
            if self._has_forgotten(sources):
                raise SubsimError(
                    f"The phrase list of {self.settings.phrases_from} was learnt from a dump that "
                    "has since been forgotten. Choose another release, or leave phrases_from out."
                )
            if (floor := lender.phrase_list.get("min_speakers", 1)) < self.settings.min_speakers:
                raise SubsimError(
                    f"The phrase list of {self.settings.phrases_from} was learnt with a "
                    f"min_speakers of {floor}, so it may hold one person's words. Leave "
                    f"phrases_from out, or set min_speakers to {floor}."
                )
            return self.store.phrase_list(lender.phrase_list["id"])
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
    def cells(self) -> list[Cell]:
        """The period: every cell held that touches the dates asked for."""
        first, last = self.settings.from_date or date.min, self.settings.to_date or date.max
        held = [cell for month in self.months["comments"] for cell in cells_of(month)]
        return [cell for cell in held if cell.last >= first and cell.first <= last]

    def require_comments(self) -> None:
        """Refuse a release that the sources alone show to be impossible, before any counting."""
        settings, months = self.settings, list(self.months["comments"])
        if not months:
            raise NothingToPublish(
                f"No comments are held. Put dumps such as RC_2019-10.zst in {settings.dumps}, or "
                "name a folder that has some; `subsim sample DIR` writes some to try."
            )
        if not self.cells:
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
        # Of the phrases alone: a list that is learnt again often has the same ones.
        phrases = (self.phrase_list.path / PHRASES_DIGEST).read_text()
        method = METHODS["counts"], self._text, phrases, self.settings.min_speakers
        return {
            month: self.derived("counts", self.months["comments"][month].id, method)
            for month in self.months["comments"]
        }

    def uncounted(self) -> list[str]:
        """Months outside the period count too, so that asking for them later tokenises nothing."""
        return [month for month, counts in self.counts.items() if not counts.done]

    @cached_property
    def pseudonym_key(self) -> bytes | None:
        return self.store.secret_key() if self.settings.publish_author_vectors else None

    @cached_property
    def with_adults(self) -> "Plan | None":
        """The run that marks adult subreddits by their neighbours, before they are left out."""
        if not self.settings.exclude_nsfw:
            return None
        top_n = math.ceil(ADULT_MARGIN * self.settings.top_n)
        changed = {
            "exclude_nsfw": False,
            "top_n": top_n,
            "top_k": Settings.model_fields["top_k"].default,
        }
        only_blend = {"measures": ["blend"], "matrices": [], "weekly": False, "analysis": False}
        return replace(self, settings=self.settings.model_copy(update=changed | only_blend))

    @cached_property
    def tfidf(self) -> Partition:
        """The choice of subreddits, and the period's term and author vectors."""
        return self.derived(
            "tfidf",
            METHODS["tfidf"],
            [partition.id for partition in self.counts.values()],
            [partition.id for partition in self.months["submissions"].values()],
            self.cells,
            self.chosen(*SELECTING, "min_df", "max_df"),
            self.with_adults and self.with_adults.similarity.id,
            self.pseudonym_key,
        )

    @cached_property
    def similarity(self) -> Partition:
        of_measures = "measures", "matrices", "relevancy_visits", "lsa_dimensions", "blend_names"
        chosen = self.chosen(*SCORING, *of_measures, "analysis")
        return self.derived("similarity", METHODS["similarity"], self.tfidf.id, chosen)

    @cached_property
    def analysis(self) -> Partition | None:
        """Clusters, the map, disagreement and reliability."""
        if not self.settings.analysis:
            return None
        method = METHODS["analysis"], self.settings.cluster_method
        return self.derived("analysis", method, self.similarity.id)

    @cached_property
    def fingerprint(self) -> str:
        """Of the release. It covers what the dumps hold, not where they lie or when they came."""
        assert self.phrase_list is not None
        return fingerprint(
            __version__,
            METHODS,
            [(source.id, source.kind, source.days) for source in self.ledger.sources.values()],
            self.public_settings,
            self.phrase_list.id,
            self.pseudonym_key,
        )
