"""Every similarity measure, declared once: how it is computed, and what a release says of it.

Settings, scoring, the quality checks, `explain` and the explorer all read MEASURES. Every command
imports this file, so it imports no heavy library.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

Feature = Literal["term", "author"]
FEATURES: tuple[Feature, ...] = ("term", "author")


class Weighting(NamedTuple):
    """A kind of vector. `weigh` takes a `FeatureBlock`, and gives the weight of each entry."""

    feature: Feature
    weigh: Callable[[Any], Any]


class Overlap(Protocol):
    """The authors of subreddits a and b: as arrays over many pairs, or as numbers for one."""

    shared_authors: Any
    authors_of_a: Any
    authors_of_b: Any
    visits: Any  # to b by a's authors, counted as relevancy_visits says
    total_visits: Any  # by a's authors, to every included subreddit
    visit_share: Any  # b's share of everybody's visits


def tf_idf(block: Any) -> Any:
    return block.tf_idf


def relative_tf(block: Any) -> Any:
    return block.relative_tf


def wang(pair: Overlap) -> Any:
    return pair.shared_authors


def jaccard(pair: Overlap) -> Any:
    return pair.shared_authors / (pair.authors_of_a + pair.authors_of_b - pair.shared_authors)


def relevancy(pair: Overlap) -> Any:
    o, v, p = pair.visits, pair.total_visits, pair.visit_share
    return (o - v * p) * (1 / v**0.5) * (1 / (p * (1 - p)) ** 0.5)


@dataclass(frozen=True)
class Measure:
    title: str
    meaning: str  # in a line, for the explorer
    sentence: str = ""  # for a release's methods paragraph; {name} is filled in from the settings

    # How it is computed: by one of these, or else it is blend.
    cosine_of: Weighting | None = None
    svd_of: Weighting | None = None  # the cosine after a truncated SVD
    formula: Callable[[Overlap], Any] | None = None  # a pair scores 0 where it divides by 0

    at_most_one: bool = True
    symmetric: bool = True
    decimals: int = 3  # to show
    floor_since: int = 1  # the first release format in which min_shared_authors applies to it

    @property
    def feature(self) -> Feature | None:
        """What it compares. None means both terms and authors."""
        vectors = self.cosine_of or self.svd_of
        return vectors.feature if vectors else "author" if self.formula else None

    def needs_shared_authors(self, release_format: float = float("inf")) -> bool:
        return self.feature == "author" and self.floor_since <= release_format


MEASURES = {
    "term": Measure(
        "Terms",
        "Cosine of TF-IDF term vectors: they talk about the same things.",
        "is the cosine of two subreddits' TF-IDF vectors of terms.",
        cosine_of=Weighting("term", tf_idf),
    ),
    "author": Measure(
        "Authors",
        "Cosine of TF-IDF author vectors: the same people comment.",
        "is the cosine of two subreddits' TF-IDF vectors of authors.",
        cosine_of=Weighting("author", tf_idf),
    ),
    "author_tf": Measure(
        "Author activity",
        "Cosine of comments per author: the same regulars.",
        "is the cosine of authors' relative frequencies, without idf.",
        cosine_of=Weighting("author", relative_tf),
    ),
    "wang": Measure(
        "Shared authors",
        "The number of authors who comment in both.",
        "is the number of distinct authors who commented in both subreddits.",
        formula=wang,
        at_most_one=False,
        decimals=0,
    ),
    "jaccard": Measure(
        "Jaccard",
        "Authors in both, as a share of the authors in either.",
        "is the number of authors in both subreddits over the number in either.",
        formula=jaccard,
    ),
    "relevancy": Measure(
        "Relevancy",
        "How far the visits by its authors exceed chance, as a z-score.",
        "is a directed binomial z-score of the visits that one subreddit's authors pay to the "
        "other, counted in {relevancy_visits}, against those expected from its size.",
        formula=relevancy,
        at_most_one=False,
        symmetric=False,
        decimals=1,
    ),
    "term_lsa": Measure(
        "Topics",
        "Cosine of term vectors after a truncated SVD.",
        "is the cosine of unit-length TF-IDF vectors of terms after a randomised truncated SVD "
        "(Halko et al. 2011) to at most {lsa_dimensions} dimensions.",
        svd_of=Weighting("term", tf_idf),
    ),
    "author_lsa": Measure(
        "Audiences",
        "Cosine of author vectors after a truncated SVD.",
        "is the cosine of unit-length TF-IDF vectors of authors after a randomised truncated SVD "
        "(Halko et al. 2011) to at most {lsa_dimensions} dimensions.",
        svd_of=Weighting("author", tf_idf),
        floor_since=2,
    ),
    "blend": Measure("Blend", "Text and authors together, leaning on whichever has evidence."),
}


def measure_named(name: str) -> Measure:
    """A release by a later version may hold a measure that this one does not know."""
    return MEASURES.get(name, Measure(name, "", symmetric=False))
