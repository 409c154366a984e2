"""What readers are told in words: a score, and why something is missing."""

from typing import Any

from subsim.measures import measure_named
from subsim.messages import counted, printable
from subsim.release.candidate import Provenance
from subsim.release.layout import Manifest


def score_text(measure: str, score: float | None) -> str:
    if score is None:
        return "–"
    return f"{score:,.{measure_named(measure).decimals}f}"


def why_absent(name: str, facts: dict[str, Any] | None, provenance: Provenance) -> str:
    """Why a subreddit has no results, and the setting that would bring it in."""
    settings = provenance.settings
    period = f"{provenance.first_day} to {provenance.last_day}"
    if not name:
        return "No subreddit was named. Give one, such as r/python."
    if facts is None:
        if name.startswith(("u_", "u/", "/u/")):
            return f"{name} is a user's profile page. Those are never included."
        return f"r/{printable(name)} has no comments in the dumps behind this release ({period})."

    size, rank = facts["n_comments"], facts["comments_rank"]
    comments = counted(size, "comment")
    # Its rank counts the excluded too, so this many is always enough.
    room = f" --top-n {rank}" if rank > settings["top_n"] else ""
    reasons = {
        "outside_period": f"none of its comments falls in the period, {period}. "
        "Widen `--from-date` or `--to-date`",
        "not_in_list": "it is not on this release's list of subreddits. "
        "Add it to the `--included-subreddits` file",
        "nsfw": "it is marked adult. Build with `--no-exclude-nsfw`",
        "too_few_comments": f"it has {comments}, and this release asks for "
        f"{settings['min_comments']:,}. Build with `--min-comments {size}{room}`",
        "too_few_authors": f"it has {counted(facts['n_authors'], 'known author')}. "
        f"Build with `--min-authors {facts['n_authors']}`",
        "below_top_n": f"it ranks {rank:,} with {comments}, and this release takes the top "
        f"{settings['top_n']:,}. Build with `--top-n {rank}`",
    }
    return f"r/{name} is left out: {reasons[facts['excluded_reason']]} to bring it in."


def why_no_neighbors(facts: dict[str, Any], measure: str, manifest: Manifest) -> str:
    """Why an included subreddit has no neighbours by a measure."""
    provenance = manifest.provenance
    name, settings = facts["subreddit"], provenance.settings
    if measure in provenance.empty_measures:
        why = provenance.empty_measures[measure].rstrip(".")
        return f"No subreddit in this release has neighbours by {measure}: {why}."
    opening = f"r/{name} has no neighbours by {measure}"
    feature = measure_named(measure).feature
    if feature == "author" and not facts["n_authors"]:
        return f"{opening}: all of its comments are by deleted or excluded authors."

    floored = measure_named(measure).needs_shared_authors(manifest.format_version)
    if floored and settings["min_shared_authors"] > 1:
        why = (
            f"no subreddit with a positive score shares {settings['min_shared_authors']} authors "
            f"with it (it has {facts['n_authors']:,}). Lower `--min-shared-authors`"
        )
    elif feature == "term":
        why = "it shares no distinguishing term with another subreddit"
        if (people := settings.get("min_speakers", 1)) > 1:
            why += f", of those that {people} people used (`--min-speakers`)"
    else:
        why = "no other subreddit has a positive score"
    if measure in provenance.dimsum_recall:
        threshold = settings["similarity_threshold"]
        why += f". Pairs under `--similarity-threshold {threshold}` are left out"
    return f"{opening}: {why}."
