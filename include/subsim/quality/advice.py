"""Checks that warn but never block: gaps, empty measures, and drift from the previous release."""

from subsim.messages import SHOWN, some
from subsim.quality.months import series_checks
from subsim.release.candidate import Provenance
from subsim.release.comparison import TOP, Comparison
from subsim.release.methods import replacement_note
from subsim.release.verdict import Check, none_of

MOST_SHRINKAGE = 0.1
MOST_LEAVING = 0.25
MOST_CHURN = 0.5
LEAST_RECALL = 0.95
LEFT_OUT = {
    "outside_period": "no comment in the period",
    "nsfw": "adult",
    "too_few_authors": "too few authors",
}


def advice(provenance: Provenance, changes: Comparison | None) -> list[Check]:
    # Under other settings a release is meant to differ, so the difference is not drift.
    drift = _drift(changes) if changes and not changes.settings else []
    return [
        *series_checks(provenance.months),
        _replacements(provenance),
        *_requests(provenance),
        *_measures(provenance),
        *drift,
    ]


def _replacements(provenance: Provenance) -> Check:
    dropped = [(each.name, each.dropped_rows) for each in provenance.inputs if each.dropped_rows]
    notes = [replacement_note(*each) for each in dropped[:SHOWN]]
    notes += [f"manifest.json names all {len(dropped):,} such files."] * (len(dropped) > SHOWN)
    name, rows = "rows dropped by replaced dumps", sum(rows for _, rows in dropped)
    return none_of("inputs", name, rows, " ".join(notes), blocking=False)


def _requests(provenance: Provenance) -> list[Check]:
    """Where the release differs from what its settings ask for."""
    left_out = [f"{name} ({LEFT_OUT[why]})" for name, why in provenance.names_left_out.items()]
    first, last = str(provenance.first_day), str(provenance.last_day)
    since, until = (provenance.settings[name] for name in ("from_date", "to_date"))
    widened = [f"from_date {since} to {first}"] if since and first < str(since) else []
    widened += [f"to_date {until} to {last}"] if until and last > str(until) else []
    return [
        none_of(
            "settings",
            "names in included_subreddits that were left out",
            len(left_out),
            f"These names in included_subreddits were left out: {some(left_out, 20)}.",
            blocking=False,
        ),
        none_of(
            "settings",
            "dates that were widened",
            len(widened),
            f"Counts are kept by week and month, which widened {' and '.join(widened)}.",
            blocking=False,
        ),
    ]


def _measures(provenance: Provenance) -> list[Check]:
    by_reason: dict[str, list[str]] = {}
    for measure, reason in provenance.empty_measures.items():
        by_reason.setdefault(reason.rstrip("."), []).append(measure)
    absent = provenance.names_not_found
    return [
        none_of(
            "measures",
            "measures with no neighbours",
            len(provenance.empty_measures),
            " ".join(f"No neighbours by {', '.join(by)}: {why}." for why, by in by_reason.items()),
            blocking=False,
        ),
        none_of(
            "measures",
            "names in included_subreddits that have no comments",
            len(absent),
            f"These names in included_subreddits were not found: {some(absent, 20)}.",
            blocking=False,
        ),
        *(
            Check(
                subject="measures",
                name=f"DIMSUM recall of {measure}",
                observed=recall,
                minimum=LEAST_RECALL,
                blocking=False,
                detail=f"DIMSUM found {recall:.1%} of a sample's exact {measure} neighbours. "
                "Lower similarity_threshold, or set it to 0 for exact results.",
            )
            for measure, recall in provenance.dimsum_recall.items()
        ),
    ]


def _drift(changes: Comparison) -> list[Check]:
    def share(name: str, observed: float, most: float, warning: str) -> Check:
        return Check(
            subject="drift",
            name=name,
            observed=observed,
            maximum=most,
            blocking=False,
            detail=f"Since {changes.old}, {warning}.",
        )

    comments, included = changes.n_comments, changes.n_included
    return [
        share(
            "share of comments lost",
            max(0, comments.old - comments.new) / max(comments.old, 1),
            MOST_SHRINKAGE,
            f"comments fell from {comments.old:,} to {comments.new:,}",
        ),
        share(
            "share of included subreddits that left",
            changes.n_left / max(included.old, 1),
            MOST_LEAVING,
            f"{changes.n_left:,} of {included.old:,} included subreddits have left",
        ),
        *(
            share(
                f"share of top {TOP} {measure} neighbours replaced",
                churn.share,
                MOST_CHURN,
                f"{churn.share:.0%} of the top {TOP} neighbours by {measure} were replaced",
            )
            for measure, churn in changes.churn.items()
        ),
    ]
