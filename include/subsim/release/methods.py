"""The words that a paper needs about a release: its title, its methods and how to cite it."""

from collections.abc import Iterator
from typing import Any

from subsim.measures import MEASURES
from subsim.messages import counted, some
from subsim.periods import missing_months
from subsim.release.candidate import Provenance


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


def percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.01 else f"{share:.3%}"


def completeness_note(provenance: Provenance) -> str | None:
    shares = {m.month: m.share_held for m in provenance.months if m.share_held is not None}
    if not shares:
        return None
    low, high = min(shares, key=shares.__getitem__), max(shares, key=shares.__getitem__)
    held = f"{percent(shares[low])} of Reddit's comments in {low}"
    if percent(shares[low]) != percent(shares[high]):
        held = f"between {held} and {percent(shares[high])} in {high}"
    elif len(shares) > 1:
        held = f"{percent(shares[low])} of Reddit's comments in each month"
    if others := len(provenance.months) - len(shares):
        held += f"; {counted(others, 'month')} had no such estimate"
    return f"Going by the gaps in comments' serial ids (Gaffney and Matias 2018), we held {held}."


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
    if held := completeness_note(provenance):
        yield held
    if settings["included_subreddits"]:
        chosen = "the subreddits of a given list"
    else:
        chosen = (
            f"the largest subreddits, up to {settings['top_n']:,}, whose comment count "
            f"was at least {settings['min_comments']:,}"
        )
    if settings["min_authors"]:
        chosen += f", if they had at least {settings['min_authors']:,} known authors"
    adult = " and subreddits marked adult"
    yield (
        f"Leaving out profile pages{adult if settings['exclude_nsfw'] else ''}, "
        f"we included {chosen}."
    )
    listed = " and a given list of authors" if settings["excluded_authors"] else ""
    shared = f"{',' if listed else ' and'} moderators' shared accounts"
    yield (
        f"Comments by AutoModerator{shared}{listed} gave no terms and no "
        "authorship, and comments made as a moderator or admin gave no terms."
    )
    if provenance.has_authors:
        yield "A comment by a deleted account gave terms, and was one speaker unless it was a copy."
    else:
        yield (
            "No comment had a known author, so we could not count people: each comment stood for "
            "one speaker, unless it was a copy."
        )
    has_metadata = any(each.kind == "subreddits" for each in provenance.inputs)
    yield (
        f"A subreddit was marked adult if {'its metadata said so, if ' if has_metadata else ''}"
        "at least half of its submissions were over_18 or, with too little of such evidence, if "
        "its explicit words, its name and its neighbours' suggested so."
    )


def _features(provenance: Provenance) -> Iterator[str]:
    settings = provenance.settings
    yield (
        "Text was lower-cased and stripped of URLs, Markdown, code blocks, quotations, user "
        "mentions, identifiers, placeholders and bot notices; scripts without spaces were "
        "segmented by ICU."
    )
    # A phrase list may have been learnt with other settings, and then its own record counts.
    learned = settings | provenance.phrase_list
    months = f" of {some(learned['months'], 3)}" if "months" in learned else ""
    yield (
        "Sequences of two to four words, with no stop word at either end, were merged into phrases "
        f"if, in a {learned['phrase_sample'] * 100:g}% sample of the comments{months}, they "
        f"occurred at least {learned['min_count']:,} times with a pointwise mutual information "
        f"(Church and Hanks 1990) of at least {learned['phrase_min_pmi']:g}."
    )
    yield (
        "We then dropped English stop words everywhere, and the function words of each "
        "subreddit's own language as langid.py (Lui and Baldwin 2012) identified it."
    )
    if (speakers := settings["min_speakers"]) > 1:
        yield f"A term or phrase was kept only if at least {speakers:,} speakers used it."
    features, one = (
        ("Terms and authors", "the term or author")
        if provenance.has_authors
        else ("Terms", "the term")
    )
    yield (
        f"{features} were weighted by (0.5 + 0.5 tf / max tf) ln(N / df) (Salton and Buckley "
        "1988), where max tf is the subreddit's largest count, N is the number of included "
        f"subreddits and df the number that have {one}."
    )
    if settings["max_df"]:
        yield f"Vectors kept those with a df from {settings['min_df']:,} to {settings['max_df']:,}."
    elif settings["min_df"] > 1:
        yield f"Vectors kept those with a df of at least {settings['min_df']:,}."


def _measures(provenance: Provenance) -> Iterator[str]:
    settings = provenance.settings
    present = [name for name in settings["measures"] if name not in provenance.empty_measures]
    for name in present:
        yield (
            _blend(provenance)
            if name == "blend"
            else f"`{name}` {MEASURES[name].sentence.format_map(settings)}"
        )
    floored = [f"`{name}`" for name in present if MEASURES[name].needs_shared_authors()]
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
            "Pairs for the cosine measures were nominated, wherever that saved work, by DIMSUM "
            f"sampling (Zadeh and Carlsson 2013) at a threshold of {threshold:g} and then scored "
            "exactly, and pairs under the threshold were left out"
            + (f"; recall on a sample was {', '.join(recalls)}." if recalls else ".")
        )


def _blend(provenance: Provenance) -> str:
    vectors = "terms and of authors" if provenance.has_authors else "terms"
    signals = [
        f"the cosines of deviance-weighted vectors of {vectors}, both after a truncated SVD "
        f"(Halko et al. 2011) and standardised within each subreddit"
    ]
    if provenance.settings["blend_names"]:
        signals.append(
            "where those agree, the likeness of the two names, and how much each subreddit "
            "mentions the other or uses the words in its name"
        )
    signals.append("the chance of a short random walk between them over nearest neighbours")
    weighted = ", and weights text and authors by the evidence that each subreddit has of them"
    return (
        f"`blend` is a weighted sum, squashed into 0 to 1, of {'; '.join(signals)}; and the "
        "overlap of the subreddits that each is close to. It counts speakers, not uses, and "
        f"ignores copied comments{weighted if provenance.has_authors else ''}."
    )


def _weekly(settings: dict[str, Any]) -> Iterator[str]:
    if settings["weekly"]:
        own = f"its own {settings['weekly_top_n']:,} largest subreddits at most"
        yield (
            "In the weekly series each week, starting on Monday, stands alone, with "
            f"{'the listed subreddits' if settings['included_subreddits'] else own} "
            "and its own N and df."
        )
    if unit := settings.get("panel_by"):
        yield (
            f"In the panel each {unit} stands alone, with N, df and chance from all subreddits "
            "that it would include by size, whatever the list. Intervals for lift are by the delta "
            "method, with people as the independent units."
        )


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
