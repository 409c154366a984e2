"""The `quality_checks` stage, which decides whether a release may be published."""

import json
from pathlib import Path

from subsim.errors import SubsimError
from subsim.messages import SHOWN, log
from subsim.quality import preload
from subsim.quality.advice import advice
from subsim.quality.candidate import make_candidate
from subsim.quality.inspection import inspect
from subsim.release import layout
from subsim.release.candidate import Candidate, CheckedCandidate
from subsim.release.comparison import Comparison, compare
from subsim.release.layout import as_candidate
from subsim.release.publishing.documents import report
from subsim.release.publishing.staging import keep_blocked
from subsim.release.verdict import Verdict
from subsim.runtime.tasks import Runner
from subsim.store.plan import Plan


def check_release(plan: Plan, run: Runner) -> dict[str, int]:
    preload()
    draft = plan.store.draft()
    candidate = make_candidate(plan, draft)
    checked, verdict = check(candidate, plan.settings.output, plan.earlier_releases, run)
    plan.warnings += verdict.warnings
    own = []  # the tables written just now, which move with the draft
    for files in candidate.tables.values():
        if files[0].parent == draft:
            own += files
            files[:] = [plan.checked.path / file.name for file in files]
    plan.checked.commit(draft, checked.model_dump(mode="json"), own)
    passed = sum(check.passed for check in verdict.checks)
    return {"rows checked": sum(checked.rows.values()), "checks passed": passed}


def check(
    candidate: Candidate, output: Path, earlier: list[Path], run: Runner
) -> tuple[CheckedCandidate, Verdict]:
    """If a blocking check fails, keep the data for inspection and raise."""
    provenance, found = candidate.provenance, inspect(candidate, run)
    changes = _changes(earlier, candidate)
    verdict = Verdict(checks=found.checks + advice(provenance, changes))
    results = {"success": not verdict.failures, "tables": found.results}
    documents = {
        layout.QUALITY_CHECKS: verdict.model_dump_json(indent=1),
        layout.QUALITY_RESULTS: json.dumps(results, indent=1),
        layout.QUALITY_REPORT: report(provenance, verdict, found.rows, changes),
    }
    for table, suite in found.suites.items():
        documents[f"{layout.QUALITY_SUITES}/{table}.json"] = json.dumps(suite, indent=1)
    if changes:
        documents[layout.CHANGES] = changes.model_dump_json(indent=2)
    checked = CheckedCandidate(candidate=candidate, rows=found.rows, documents=documents)
    if failures := verdict.failures:
        lines = ["The release failed its checks, so nothing was published and no link moved:"]
        lines += failures[:SHOWN] + [f"and {len(failures) - SHOWN} more"] * (len(failures) > SHOWN)
        kept = (
            f"Its data is in {keep_blocked(output, checked)}; open {layout.QUALITY_REPORT} there."
        )
        raise SubsimError("\n  ".join(lines) + f"\n{kept}")
    return checked, verdict


def _changes(earlier: list[Path], candidate: Candidate) -> Comparison | None:
    try:
        return compare(as_candidate(earlier[0]), candidate) if earlier else None
    except SubsimError as error:
        # A damaged release must not keep out the one that would take its place.
        log.warning("Drift was not checked. %s", error)
        return None
