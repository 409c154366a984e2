"""Checks that warn but never block: gaps, empty measures, and drift from the previous release."""

from collections.abc import Iterator
from itertools import chain

from subsim.messages import SHOWN, some
from subsim.quality.months import series_checks
from subsim.release.candidate import Provenance
from subsim.release.comparison import TOP, Comparison
from subsim.release.methods import replacement_note
from subsim.release.verdict import Check, warning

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
    checks = series_checks(provenance.months), _settings(provenance), _measures(provenance), drift
    return [_replacements(provenance), *chain(*checks)]


def _replacements(provenance: Provenance) -> Check:
    dropped = [(each.name, each.dropped_rows) for each in provenance.inputs if each.dropped_rows]
    notes = [replacement_note(*each) for each in dropped[:SHOWN]]
    notes += [f"manifest.json names all {len(dropped):,} such files."] * (len(dropped) > SHOWN)
    rows = sum(rows for _, rows in dropped)
    return warning("inputs", "rows dropped by replaced dumps", rows, " ".join(notes))


def _settings(provenance: Provenance) -> Iterator[Check]:
    """Where the release differs from what its settings ask for."""
    left_out = [f"{name} ({LEFT_OUT[why]})" for name, why in provenance.names_left_out.items()]
    for fate, names in {"left out": left_out, "not found": provenance.names_not_found}.items():
        text = f"These names in included_subreddits were {fate}: {some(names, 20)}."
        yield warning("settings", f"listed subreddits that were {fate}", len(names), text)

    first, last = str(provenance.first_day), str(provenance.last_day)
    since, until = (provenance.settings[name] for name in ("from_date", "to_date"))
    widened = [f"from_date {since} to {first}"] if since and first < str(since) else []
    widened += [f"to_date {until} to {last}"] if until and last > str(until) else []
    text = f"Counts are kept by week and month, which widened {' and '.join(widened)}."
    yield warning("settings", "dates that were widened", len(widened), text)


def _measures(provenance: Provenance) -> Iterator[Check]:
    by_reason: dict[str, list[str]] = {}
    for measure, reason in provenance.empty_measures.items():
        by_reason.setdefault(reason.rstrip("."), []).append(measure)
    text = " ".join(f"No neighbours by {', '.join(by)}: {why}." for why, by in by_reason.items())
    yield warning("measures", "measures with no neighbours", len(provenance.empty_measures), text)

    for measure, recall in provenance.dimsum_recall.items():
        text = f"DIMSUM found {recall:.1%} of a sample's exact {measure} neighbours. "
        text += "Lower similarity_threshold, or set it to 0 for exact results."
        name = f"share of {measure} neighbours that DIMSUM missed"
        yield warning("measures", name, 1 - recall, text, 1 - LEAST_RECALL)


def _drift(changes: Comparison) -> Iterator[Check]:
    since, old, new = f"Since {changes.old},", changes.n_comments.old, changes.n_comments.new
    text, lost = f"{since} comments fell from {old:,} to {new:,}.", max(0, old - new) / max(old, 1)
    yield warning("drift", "share of comments lost", lost, text, MOST_SHRINKAGE)

    left, old = changes.n_left, changes.n_included.old
    text = f"{since} {left:,} of {old:,} included subreddits have left."
    yield warning("drift", "share of subreddits that left", left / max(old, 1), text, MOST_LEAVING)

    for measure, churn in changes.churn.items():
        text = f"{since} {churn.share:.0%} of the top {TOP} neighbours by {measure} were replaced."
        name = f"share of top {TOP} {measure} neighbours replaced"
        yield warning("drift", name, churn.share, text, MOST_CHURN)
