"""The work of each stage. Importing this is slow, so a run does it only if one is stale."""

from collections.abc import Callable

from subsim.stages.analysis import build_analysis
from subsim.stages.counts import count_months
from subsim.stages.months import resolve_months
from subsim.stages.phrases import sample_months
from subsim.stages.plan import Plan
from subsim.stages.similarity import build_similarity
from subsim.stages.tfidf import build_tfidf
from subsim.tasks import Runner


def _select_and_weigh(plan: Plan, run: Runner) -> dict[str, int]:
    if (first := plan.with_adults) and not first.similarity.done:
        if not first.tfidf.done:
            build_tfidf(first, run)
        build_similarity(first, run)
    return build_tfidf(plan, run)


# Each returns what it made, and how many.
STEPS: dict[str, Callable[[Plan, Runner], dict[str, int]]] = {
    "ingest": resolve_months,
    "pass1": sample_months,
    "pass2": count_months,
    "tfidf": _select_and_weigh,
    "similarity": build_similarity,
    "analysis": build_analysis,
}
