"""The words that a paper needs about a release: its title, its methods and how to cite it."""

from collections.abc import Iterator
from typing import Any

from subsim.periods import missing_months
from subsim.release.candidate import Provenance
from subsim.release.measures import MEASURES


def title(provenance: Provenance) -> str:
    kind = "Synthetic sample of subreddit" if provenance.synthetic else "Subreddit"
    return f"{kind} similarity, {provenance.first_day} to {provenance.last_day}"


def citation(release: str, provenance: Provenance) -> str:
    return (
        f"{title(provenance)} [Data set]. Release {release}. "
        f"Made with subsim {provenance.code_version}."
    )


def replacement_note(name: str, dropped_rows: int) -> str:
    return (
        f"{name} replaced an earlier file at its path, and lacks {dropped_rows:,} of the rows that "
        "came from there. Those were dropped, unless another dump has them."
    )


def methods_paragraph(provenance: Provenance) -> str:
    settings = provenance.settings
    parts = (_corpus(provenance), _features(provenance), _measures(provenance), _weekly(settings))
    return " ".join(sentence for part in parts for sentence in part)


def _corpus(provenance: Provenance) -> Iterator[str]:
    settings = provenance.settings
    kind = "synthetic comments, not real ones," if provenance.synthetic else "Reddit comments"
    yield (
        f"We processed {kind} from {provenance.first_day} to {provenance.last_day} (UTC) with "
        f"subsim {provenance.code_version}, counting each comment once."
    )
    if missing := len(missing_months({m.month for m in provenance.months if m.n_comments})):
        yield f"We held no comments for {missing:,} of that period's months."
    if settings["included_subreddits"]:
        chosen = "the subreddits of a given list"
    else:
        chosen = (
            f"the largest subreddits, up to {settings['top_n']:,}, whose comment count "
            f"was at least {settings['min_comments']:,}"
        )
    adult = " and subreddits with at least half of their submissions marked over_18"
    yield (
        f"Leaving out profile pages{adult if settings['exclude_nsfw'] else ''}, "
        f"we included {chosen}."
    )
    listed = " and a given list of authors" if settings["excluded_authors"] else ""
    yield (
        f"Comments by AutoModerator{listed} gave no terms and no authorship; those of deleted "
        "accounts gave terms only."
    )


def _features(provenance: Provenance) -> Iterator[str]:
    settings = provenance.settings
    yield (
        "Text was lower-cased and stripped of URLs, Markdown, code blocks, quotations, user "
        "mentions, placeholders and bot notices."
    )
    # A list can outlive the settings of the run that learned it, so its own record comes first.
    learned = settings | provenance.phrase_list
    yield (
        "Sequences of two to four words were merged into phrases if, in a "
        f"{learned['phrase_sample'] * 100:g}% sample of the comments held when the list was "
        f"learned, they occurred at least {provenance.phrase_list['min_count']:,} times with a "
        f"pointwise mutual information of at least {learned['phrase_min_pmi']:g}; English stop "
        "words were then dropped."
    )
    yield (
        "Terms and authors were weighted by (0.5 + 0.5 tf / max tf) ln(N / df), where max tf is "
        "the subreddit's largest count, N is the number of included subreddits and df the number "
        "that have the term or author."
    )
    if settings["max_df"]:
        yield f"Vectors kept those with a df from {settings['min_df']:,} to {settings['max_df']:,}."
    elif settings["min_df"] > 1:
        yield f"Vectors kept those with a df of at least {settings['min_df']:,}."


def _measures(provenance: Provenance) -> Iterator[str]:
    settings = provenance.settings
    present = [name for name in settings["measures"] if name not in provenance.empty_measures]
    yield from (MEASURES[name].sentence.format_map(settings) for name in present)
    floored = [f"`{name}`" for name in present if MEASURES[name].floored]
    floor = ""
    if floored and settings["min_shared_authors"]:
        floor = (
            f"; a neighbour by {_either(floored)} had to share at least "
            f"{settings['min_shared_authors']:,} of its authors"
        )
    yield (
        f"For each subreddit and measure we kept up to {settings['top_k']:,} neighbours with a "
        f"positive score{floor}."
    )
    if threshold := settings["similarity_threshold"]:
        recalls = [f"{share:.1%} for `{name}`" for name, share in provenance.dimsum_recall.items()]
        yield (
            f"Pairs for the cosine measures were nominated by DIMSUM sampling (Zadeh and Carlsson) "
            f"at a threshold of {threshold:g} and then scored exactly, and pairs under the "
            "threshold were left out"
            + (f"; recall on a sample was {', '.join(recalls)}." if recalls else ".")
        )


def _weekly(settings: dict[str, Any]) -> Iterator[str]:
    if settings["weekly"]:
        own = f"its own {settings['weekly_top_n']:,} largest subreddits at most"
        yield (
            "In the weekly series each week, starting on Monday, stands alone, with "
            f"{'the listed subreddits' if settings['included_subreddits'] else own} "
            "and its own N and df."
        )


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
