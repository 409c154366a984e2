"""The stages, declared once. `subsim build` and the DAGs both run them through here."""

import importlib
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from subsim import quality
from subsim.dumps.discovery import Found, discover
from subsim.messages import counted
from subsim.progress import Progress, log
from subsim.publishing.publish import Published, is_published, publish
from subsim.release.candidate import Candidate, Origin
from subsim.settings import Settings, deployed_settings
from subsim.spark import Cluster
from subsim.stages import ingest
from subsim.stages.plan import Plan
from subsim.store.layout import Store
from subsim.store.ledger import Ledger
from subsim.tasks import Runner, Sizes


@dataclass(frozen=True)
class Request:
    paths: tuple[Path, ...] = ()  # files and folders to ingest
    origin: Origin = "command"
    sizes: Sizes = field(default_factory=Sizes)
    deployed: Settings | None = None  # if not given, those that are saved in the home


@dataclass(frozen=True)
class Stage:
    name: str
    title: str
    stale: Callable[[Plan], bool]


def _weeks_stale(plan: Plan) -> bool:
    from subsim.stages.weekly import weeks

    return not all(week.partition.done for week in weeks(plan))


STAGES = {
    stage.name: stage
    for stage in (
        Stage(
            "ingest",
            "Ingest and check each month",
            lambda plan: not all(m.done for kind in plan.months.values() for m in kind.values()),
        ),
        Stage(
            "pass1",
            "Pass 1: sample the words",
            lambda plan: not all(sample.done for sample in plan.samples.values()),
        ),
        Stage(
            "pass2",
            "Pass 2: learn phrases, count terms and authors",
            lambda plan: not (plan.phrase_list and plan.phrase_list.done) or bool(plan.uncounted()),
        ),
        Stage("tfidf", "Select subreddits, weigh by TF-IDF", lambda plan: not plan.tfidf.done),
        Stage(
            "similarity",
            "Score similarity, overall and weekly",
            lambda plan: not plan.similarity.done or _weeks_stale(plan),
        ),
        Stage(
            "analysis",
            "Cluster, map and test the neighbours",
            lambda plan: bool(plan.analysis and not plan.analysis.done),
        ),
        Stage("publish", "Check and publish", lambda plan: True),
    )
}


def forgotten_line(path: Path) -> str:
    return f"Skipped, as forgotten: {path}. To take it back, name it to `subsim build`."


class Summary(BaseModel):
    dumps_read: int = 0
    dumps_found: int = 0
    dumps_verified: int = 0  # of those found, against a checksum list
    passed_over: list[Path] = []
    forgotten: list[Path] = []
    done: dict[str, dict[str, int]] = {}  # by stage: what it made, and how many
    ended: dict[str, float] = {}  # by stage: when, in Unix time
    comments_held: int = 0
    months_held: int = 0
    warnings: list[str] = []
    release: Published | None = None
    seconds: float = 0

    def lines(self) -> list[str]:
        lines = [f"Passed over, as not a dump: {path}" for path in self.passed_over[:10]]
        if len(self.passed_over) > 10:
            lines.append(f"Passed over {len(self.passed_over) - 10} more files.")
        lines += map(forgotten_line, self.forgotten)
        if self.dumps_found:
            lines.append(
                f"Verified against a checksum list: {self.dumps_verified:,} of "
                f"{counted(self.dumps_found, 'dump')}."
            )
        for stage, counts in self.done.items():
            made = ", ".join(f"{what}: {count:,}" for what, count in counts.items())
            lines.append(f"{stage:<11}{made}")
        lines.append(f"Comments held: {self.comments_held:,}; months: {self.months_held:,}.")
        release = self.release
        new = release.warnings if release and release.created else []
        own = [warning for warning in self.warnings if not any(warning in each for each in new)]
        lines += [f"Warning: {warning}" for warning in (*own, *new)]
        if release:
            lines += release.notes
            did = "Published" if release.created else "Nothing new: this is still"
            lines.append(f"{did} release {release.id} ({self.seconds:.1f} s), in {release.path}")
        return lines


def _released(plan: Plan, origin: Origin) -> bool:
    """Whether the release exists already, so that nothing behind it needs to."""
    return (
        bool(plan.months["comments"])
        and not STAGES["ingest"].stale(plan)
        and plan.phrase_list is not None
        and is_published(plan.settings.output, plan.fingerprint, plan.claim(origin))
    )


def _open(settings: Settings, request: Request) -> tuple[Plan, Found]:
    store = Store(settings.home)
    deployed = request.deployed or deployed_settings(settings.home)
    return Plan(settings, store, Ledger(store), request.sizes, deployed), discover(request.paths)


def pending(settings: Settings, request: Request) -> list[str]:
    """The stages that `run` would have work in. It starts no JVM and takes no lock."""
    plan, found = _open(settings, request)
    names = list(STAGES)
    if ingest.changed(plan.ledger, found.dumps) or ingest.failures(plan.ledger):
        return names
    if not plan.months["comments"] or _released(plan, request.origin):
        return names[:1] if STAGES["ingest"].stale(plan) else []
    return names[next(n for n, stage in enumerate(STAGES.values()) if stage.stale(plan)) :]


def _warm_up(checks: bool) -> None:
    """Import what the run will need while the JVM starts and the first tasks run."""
    importlib.import_module("subsim.stages.steps")
    if checks:
        threading.Thread(target=quality.preload).start()


def run(
    settings: Settings,
    request: Request,
    until: str = "publish",
    progress: Progress | None = None,
    runner: Runner | None = None,
) -> Summary:
    """Ingest what is new in the request's paths, then do every stale stage up to `until`."""
    started, progress = time.monotonic(), progress or Progress()
    _open(settings, request)  # refuses bad lists, paths and stores before anything is written
    names = list(STAGES)[: list(STAGES).index(until) + 1]
    summary = Summary()

    cluster = Cluster(
        settings, progress, meanwhile=partial(_warm_up, until == "publish" or bool(request.paths))
    )
    runner = runner or cluster
    with Store(settings.home).lock(), closing(cluster), closing(progress):
        plan, found = _open(settings, request)
        plan.ledger.save()  # what was rebuilt or upgraded on opening
        summary.passed_over = found.passed_over
        # Airflow names each file that it finds; only a person's naming one overrides `forget`.
        asked_for = request.paths if request.origin == "command" else ()
        summary.dumps_read = ingest.ingest(plan, found.dumps, asked_for, runner)
        # A month's own run answers only for its own files. A release answers for all.
        ingest.refuse(ingest.failures(plan.ledger, found.dumps, others="pass2" in names))
        summary.forgotten = ingest.skipped_as_forgotten(plan.ledger)
        taken = [dump for dump in found.dumps if str(dump.path) not in plan.ledger.skipped]
        summary.dumps_found = len(taken)
        summary.dumps_verified = sum(bool(dump.checksums) for dump in taken)

        if "pass2" in names:
            plan.require_comments()
        for name in names[:-1] if until == "publish" else names:
            if not _released(plan, request.origin) and STAGES[name].stale(plan):
                from subsim.stages.steps import STEPS

                progress.stage(STAGES[name].title)
                summary.done[name] = STEPS[name](plan, runner)
                summary.ended[name] = time.time()
        if until == "publish":
            progress.stage(STAGES[until].title)
            summary.release = _publish(plan, request.origin, runner)
        summary.comments_held, summary.months_held = (
            plan.comments_held,
            len(plan.months["comments"]),
        )
    summary.warnings, summary.seconds = plan.warnings, round(time.monotonic() - started, 1)
    for line in summary.lines():
        log.info("%s", line)
    return summary


def _publish(plan: Plan, origin: Origin, run: Runner) -> Published:
    def candidate() -> Candidate:
        from subsim.stages.candidate import make_candidate

        return make_candidate(plan)

    release = publish(plan.settings.output, plan.fingerprint, candidate, plan.claim(origin), run)
    if release.created:
        plan.store.record_use(release.link or plan.settings.name, plan.used)
    return release
