"""The stages, each declared once. `subsim build`, the Spark jobs and the DAGs all run them here."""

import pkgutil
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from subsim.ingest.intake import files_given, is_small
from subsim.ingest.stage import DumpReport, has_work, ingest
from subsim.release.publishing.stage import Published, find_release, publish_release
from subsim.runtime import checks
from subsim.runtime.machine import naming_full_disk
from subsim.runtime.progress import Progress
from subsim.runtime.spark import SparkRunner
from subsim.runtime.tasks import Runner, with_prefix
from subsim.runtime.threads import in_threads
from subsim.settings import Settings, deployed_settings
from subsim.store.home import Store
from subsim.store.ledger import Ledger
from subsim.store.plan import Method, Plan, Request

Step = Callable[[Plan, Runner], dict[str, int]]  # returns what it made, and how many


@dataclass(frozen=True)
class Stage:
    name: str  # also that of its Airflow task, of its file in jobs/, and of its Spark jobs
    title: str
    after: tuple[str, ...]
    method: Method
    is_stale: Callable[[Plan], bool]
    run: Step
    needs_spark: bool = True


def _lazily(function: str) -> Callable[..., Any]:
    """Stages are slow to import, and a run with nothing new should not wait for that."""
    return lambda *arguments: pkgutil.resolve_name(f"subsim.{function}")(*arguments)


def _after_checking_limits(function: str) -> Step:
    """Refuse a release that cannot be made before the long work on text, not after it."""

    def run(plan: Plan, runner: Runner) -> dict[str, int]:
        _lazily("tfidf.selection:refuse_impossible")(plan)
        return _lazily(function)(plan, runner)

    return run


def _build_tfidf(plan: Plan, runner: Runner) -> dict[str, int]:
    # exclude_nsfw goes partly by neighbours, so these are first found with adult subreddits in.
    if (first := plan.with_adults) and not first.similarity.done:
        for stage in (STAGES["tfidf"], STAGES["similarity"]):
            if stage.is_stale(first):
                stage.run(first, runner)
    return _lazily("tfidf.stage:build_tfidf")(plan, runner)


_SELECTION = ("top_n", "included_subreddits", "min_comments", "min_authors", "exclude_nsfw")
_FILTERS = ("min_df", "max_df")
_RANKING = ("top_k", "min_shared_authors", "similarity_threshold")
_MEASURES = ("measures", "matrices", "relevancy_visits", "lsa_dimensions", "blend_names")

_STAGES = (
    Stage(
        "ingest",
        "Read new dumps, remove repeats and check each month",
        after=(),
        method=Method(1),
        is_stale=has_work,
        run=ingest,
    ),
    Stage(
        "ngram_pass1",
        "Tokenise a sample of each month",
        after=("ingest",),
        method=Method(1, ("phrase_sample", "excluded_authors")),
        is_stale=lambda plan: not all(sample.done for sample in plan.samples.values()),
        run=_lazily("ngrams.pass1:sample_months"),
    ),
    Stage(
        "phrases",
        "Learn phrases from the samples",
        after=("ngram_pass1",),
        method=Method(1, ("phrase_min_pmi", "phrase_min_count", "min_speakers")),
        is_stale=lambda plan: not (plan.phrase_list and plan.phrase_list.done),
        run=_after_checking_limits("ngrams.phrases:learn_phrases"),
    ),
    Stage(
        "ngram_pass2",
        "Count each subreddit's terms and authors",
        after=("phrases",),
        method=Method(1, ("min_speakers", "excluded_authors")),
        is_stale=lambda plan: bool(plan.uncounted()),
        run=_after_checking_limits("ngrams.pass2:count_months"),
    ),
    Stage(
        "tfidf",
        "Select subreddits, and weigh their terms and authors by TF-IDF",
        after=("ngram_pass2",),
        method=Method(2, (*_SELECTION, *_FILTERS, "publish_author_vectors")),
        is_stale=lambda plan: not plan.tfidf.done,
        run=_build_tfidf,
    ),
    Stage(
        "similarity",
        "Find each subreddit's neighbours by every measure",
        after=("tfidf",),
        method=Method(2, (*_MEASURES, *_RANKING, "analysis")),
        is_stale=lambda plan: not plan.similarity.done,
        run=_lazily("similarity.stage:build_similarity"),
    ),
    Stage(
        "weekly_similarity",
        "Find each week's neighbours",
        after=("tfidf",),
        method=Method(2, ("weekly_vectors", *_FILTERS, *_RANKING)),
        is_stale=_lazily("similarity.years:is_stale"),
        run=_lazily("similarity.weekly:build_weeks"),
    ),
    Stage(
        "analysis",
        "Cluster and map the subreddits, and measure how reliable neighbours are",
        after=("similarity",),
        method=Method(1, ("cluster_method",)),
        is_stale=lambda plan: bool(plan.analysis and not plan.analysis.done),
        run=_lazily("analysis.stage:build_analysis"),
    ),
    Stage(
        "quality_checks",
        "Check every table and matrix; a failure blocks the release",
        after=("analysis", "weekly_similarity"),
        method=Method(1),
        is_stale=lambda plan: not plan.checked.done,
        run=_lazily("quality.stage:check_release"),
    ),
    Stage(
        "publish",
        "Copy the release to the output directory and move its link",
        after=("quality_checks",),
        method=Method(1),
        is_stale=lambda plan: not ((release := _release(plan)) and release.is_complete),
        run=publish_release,
        needs_spark=False,
    ),
)
STAGES = {stage.name: stage for stage in _STAGES}


class Summary(DumpReport, BaseModel):
    dumps_read: int = 0
    done: dict[str, dict[str, int]] = {}  # by stage: what it made, and how many
    ended: dict[str, float] = {}  # by stage: when, in Unix time
    comments_held: int = 0
    months_held: int = 0
    warnings: list[str] = []
    release: Published | None = None  # the one with these inputs and settings
    seconds: float = 0

    def lines(self) -> list[str]:
        lines = super().lines()
        for stage, counts in self.done.items():
            lines.append(f"{stage:<19}{', '.join(f'{what}: {n:,}' for what, n in counts.items())}")
        lines.append(f"Comments held: {self.comments_held:,}; months: {self.months_held:,}.")
        release = self.release
        every = [*self.warnings, *(release.warnings if release and release.created else ())]
        # A release's warning may repeat those of the run, among others of their kind.
        own = [w for w in dict.fromkeys(every) if not any(w in e and w != e for e in every)]
        lines += [f"Warning: {warning}" for warning in own]
        if not release:
            return [*lines, "No release has these inputs and settings yet."]
        did = "Published" if release.created else "Nothing new: this is still"
        link = f"linked as {release.link}" if release.link else "with no link moved"
        where = f"{did} release {release.id}, {link} ({self.seconds:.1f} s), in {release.path}"
        return [*lines, *release.notes, where]


def open_plan(settings: Settings, request: Request) -> Plan:
    """This refuses bad lists, paths and stores, and writes nothing."""
    request = replace(request, deployed=request.deployed or deployed_settings(settings.home))
    methods = {stage.name: stage.method for stage in _STAGES}
    plan = Plan(settings, request, methods, Ledger(Store(settings.home)))
    files_given(plan)
    return plan


def leading_to(last: str) -> list[Stage]:
    """A stage and all that it depends on, in order."""
    needed = {last}
    for stage in reversed(_STAGES):
        needed.update(stage.after if stage.name in needed else ())
    return [stage for stage in _STAGES if stage.name in needed]


def _release(plan: Plan) -> Published | None:
    if not plan.period or not plan.phrase_list:
        return None
    return find_release(plan.settings.output, plan.fingerprint, plan.claim)


def _is_due(stage: Stage, plan: Plan) -> bool:
    """A release that exists needs none of the data behind it, which may have been pruned."""
    is_behind_release = stage.name not in ("ingest", "publish")
    return not (is_behind_release and _release(plan)) and stage.is_stale(plan)


def pending(plan: Plan, until: str = "publish") -> list[Stage]:
    """The stages that `run` would have work in. This starts no JVM and takes no lock."""
    due: dict[str, Stage] = {}
    for stage in leading_to(until):
        if due.keys() & stage.after or _is_due(stage, plan):
            due[stage.name] = stage
        elif plan.request.for_release and not plan.period:
            break
    return list(due.values())


def run(
    settings: Settings,
    request: Request,
    until: str = "publish",
    progress: Progress | None = None,
    runner: Runner | None = None,
    spark_if_small: bool = True,
) -> Summary:
    """Run the stage `until` if it is stale, after any stale stage that it depends on."""
    started, progress = time.monotonic(), progress or Progress()
    open_plan(settings, request)
    checks.home(settings)
    store, spark, ended = Store(settings.home), SparkRunner(settings, progress), {}
    done: dict[str, dict[str, int]] = {}
    with naming_full_disk(store.root), store.lock(), closing(spark), closing(progress):
        plan = open_plan(settings, request)
        plan.ledger.save()  # what was rebuilt or upgraded on opening
        for stage in leading_to(until):
            if stage.after and request.for_release:
                plan.require_comments()
            if _is_due(stage, plan):
                if request.for_release and not done:
                    checks.output(settings)
                if not runner:
                    needs_spark = spark_if_small or not is_small(plan)
                    runner = spark if needs_spark else in_threads(progress)
                    plan.readers = spark.readers if needs_spark else plan.readers
                progress.stage(stage.name, stage.title)
                done[stage.name] = stage.run(plan, with_prefix(runner, stage.name))
                ended[stage.name] = time.time()
        if release := _release(plan):
            release.created = bool(done.get("publish", {}).get("new releases"))
        return Summary(
            **dict(DumpReport.of(plan)),
            dumps_read=done.get("ingest", {}).get("dumps read", 0),
            done=done,
            ended=ended,
            comments_held=plan.comments_held,
            months_held=len(plan.months["comments"]),
            warnings=plan.warnings,
            release=release,
            seconds=round(time.monotonic() - started, 1),
        )
