"""What a release says about each measure, and what the checks may assume of its scores."""

from dataclasses import dataclass

from subsim.release.candidate import FORMAT_VERSION
from subsim.release.references import HALKO


@dataclass(frozen=True)
class Traits:
    title: str
    meaning: str  # in a line, for the explorer
    sentence: str  # for the methods paragraph; {name} is filled in from the settings
    at_most_one: bool = True
    symmetric: bool = True
    floored_since: int | None = None  # the format from which a neighbour needs min_shared_authors

    def floored(self, format_version: int = FORMAT_VERSION) -> bool:
        return self.floored_since is not None and self.floored_since <= format_version


MEASURES = {
    "term": Traits(
        "Terms",
        "Cosine of TF-IDF term vectors: they talk about the same things.",
        "`term` is the cosine of two subreddits' TF-IDF vectors of terms.",
    ),
    "author": Traits(
        "Authors",
        "Cosine of TF-IDF author vectors: the same people comment.",
        "`author` is the cosine of two subreddits' TF-IDF vectors of authors.",
        floored_since=1,
    ),
    "author_tf": Traits(
        "Author activity",
        "Cosine of comments per author: the same regulars.",
        "`author_tf` is the cosine of authors' relative frequencies, without idf.",
        floored_since=1,
    ),
    "wang": Traits(
        "Shared authors",
        "The number of authors who comment in both.",
        "`wang` is the number of distinct authors who commented in both subreddits.",
        at_most_one=False,
        floored_since=1,
    ),
    "jaccard": Traits(
        "Jaccard",
        "Authors in both, as a share of the authors in either.",
        "`jaccard` is the number of authors in both subreddits over the number in either.",
        floored_since=1,
    ),
    "relevancy": Traits(
        "Relevancy",
        "How far the visits by its authors exceed chance, as a z-score.",
        "`relevancy` is a directed binomial z-score of the visits that one subreddit's authors "
        "pay to the other, counted in {relevancy_visits}, against those expected from its size.",
        at_most_one=False,
        symmetric=False,
        floored_since=1,
    ),
    "term_lsa": Traits(
        "Topics",
        "Cosine of term vectors after a truncated SVD.",
        "`term_lsa` is the cosine of unit-length TF-IDF vectors of terms after a randomised "
        f"truncated SVD ({HALKO.short}) to at most {{lsa_dimensions}} dimensions.",
    ),
    "author_lsa": Traits(
        "Audiences",
        "Cosine of author vectors after a truncated SVD.",
        "`author_lsa` is the cosine of unit-length TF-IDF vectors of authors after a randomised "
        f"truncated SVD ({HALKO.short}) to at most {{lsa_dimensions}} dimensions.",
        floored_since=2,
    ),
    "blend": Traits(
        "Blend",
        "Text and authors together, leaning on whichever has evidence.",
        "",  # it depends on the release; see methods.py
    ),
}


def traits(measure: str) -> Traits:
    """A release by a later version may hold a measure that this one has never heard of."""
    return MEASURES.get(measure, Traits(measure, "", "", symmetric=False))
