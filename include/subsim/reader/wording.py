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
        + _beyond_the_dates(facts, settings),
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


def _beyond_the_dates(facts: dict[str, Any], settings: dict[str, Any]) -> str:
    """The dates that were set, and whatever else would still keep the subreddit out."""
    dates = [f"`--{name.replace('_', '-')}`" for name in ("from_date", "to_date") if settings[name]]
    steps, held = [f"Widen {' or '.join(dates)}"], facts.get("n_comments_held")
    if settings["included_subreddits"]:
        steps.append("have it on the `--included-subreddits` list")
    elif held is None:  # a release of format 1
        steps.append(f"lower `--min-comments` if it has under {settings['min_comments']:,}")
    elif held < settings["min_comments"]:
        steps.append(f"give `--min-comments {held}`")
    if settings["exclude_nsfw"] and facts["adult"]:
        steps.append("give `--no-exclude-nsfw`")
    has = f"It has {counted(held, 'comment')} at other times. " if held else ""
    return has + " and ".join(steps)


def why_unlisted(measure: str, score: float | None, shared: int | None, manifest: Manifest) -> str:
    """The floor that keeps one subreddit off another's list of neighbours."""
    settings = manifest.provenance.settings
    floor, threshold = settings["min_shared_authors"], settings["similarity_threshold"]
    is_floored = measure_named(measure).needs_shared_authors(manifest.format_version)
    too_few, not_first = (
        f"under {counted(floor, 'shared author')}",
        f"not in the first {settings['top_k']:,}",
    )
    if is_floored and shared is not None and shared < floor:
        return too_few
    if score is not None and score <= 0:
        return "no positive score"
    if measure_named(measure).cosine_of and score is not None and score < threshold:
        return f"under the threshold of {threshold:g}"
    return f"{not_first}, or {too_few}" if is_floored and floor and shared is None else not_first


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
