"""What a release says about each measure, and what the checks may assume of its scores."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    title: str
    meaning: str  # in a line, for the explorer
    sentence: str  # for the methods paragraph; {name} is filled in from the settings
    at_most_one: bool = True
    symmetric: bool = True
    floored: bool = False  # a neighbour needs min_shared_authors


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
        floored=True,
    ),
    "author_tf": Traits(
        "Author activity",
        "Cosine of comments per author: the same regulars.",
        "`author_tf` is the cosine of authors' relative frequencies, without idf.",
        floored=True,
    ),
    "wang": Traits(
        "Shared authors",
        "The number of authors who comment in both.",
        "`wang` is the number of distinct authors who commented in both subreddits.",
        at_most_one=False,
        floored=True,
    ),
    "jaccard": Traits(
        "Jaccard",
        "Authors in both, as a share of the authors in either.",
        "`jaccard` is the number of authors in both subreddits over the number in either.",
        floored=True,
    ),
    "relevancy": Traits(
        "Relevancy",
        "How far the visits by its authors exceed chance, as a z-score.",
        "`relevancy` is a directed binomial z-score of the visits that one subreddit's authors "
        "pay to the other, counted in {relevancy_visits}, against those expected from its size.",
        at_most_one=False,
        symmetric=False,
        floored=True,
    ),
    "term_lsa": Traits(
        "Topics",
        "Cosine of term vectors after a truncated SVD.",
        "`term_lsa` is the cosine of unit-length TF-IDF vectors of terms after a randomised "
        "truncated SVD to at most {lsa_dimensions} dimensions.",
    ),
    "author_lsa": Traits(
        "Audiences",
        "Cosine of author vectors after a truncated SVD.",
        "`author_lsa` is the cosine of unit-length TF-IDF vectors of authors after a randomised "
        "truncated SVD to at most {lsa_dimensions} dimensions.",
    ),
    "blend": Traits(
        "Blend",
        "Text and authors together, leaning on whichever has evidence.",
        "`blend` is a weighted sum, squashed into 0 to 1, of the cosines of deviance-weighted "
        "vectors of terms and of authors, both after a truncated SVD and standardised within each "
        "subreddit; of likeness in the subreddits' names; of the chance of a short random walk "
        "between them over nearest neighbours; and of the overlap of those that each is close to. "
        "It counts people, not uses, ignores copied comments, and weights text and authors by the "
        "evidence that each subreddit has of them.",
    ),
}


def traits(measure: str) -> Traits:
    """A release by a later version may hold a measure that this one has never heard of."""
    return MEASURES.get(measure, Traits(measure, "", "", symmetric=False))
