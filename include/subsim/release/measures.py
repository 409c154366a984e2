"""What a release says about each measure, and what the checks may assume of its scores."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    sentence: str  # for the methods paragraph; {name} is filled in from the settings
    at_most_one: bool = True
    symmetric: bool = True
    floored: bool = False  # a neighbour needs min_shared_authors


MEASURES = {
    "term": Traits("`term` is the cosine of two subreddits' TF-IDF vectors of terms."),
    "author": Traits(
        "`author` is the cosine of two subreddits' TF-IDF vectors of authors.", floored=True
    ),
    "author_tf": Traits(
        "`author_tf` is the cosine of authors' relative frequencies, without idf.", floored=True
    ),
    "wang": Traits(
        "`wang` is the number of distinct authors who commented in both subreddits.",
        at_most_one=False,
        floored=True,
    ),
    "jaccard": Traits(
        "`jaccard` is the number of authors in both subreddits over the number in either.",
        floored=True,
    ),
    "relevancy": Traits(
        "`relevancy` is a directed binomial z-score of the visits that one subreddit's authors "
        "pay to the other, counted in {relevancy_visits}, against those expected from its size.",
        at_most_one=False,
        symmetric=False,
        floored=True,
    ),
    "term_lsa": Traits(
        "`term_lsa` is the cosine of unit-length TF-IDF vectors of terms after a randomised "
        "truncated SVD to at most {lsa_dimensions} dimensions."
    ),
    "author_lsa": Traits(
        "`author_lsa` is the cosine of unit-length TF-IDF vectors of authors after a randomised "
        "truncated SVD to at most {lsa_dimensions} dimensions."
    ),
    "blend": Traits(
        "`blend` is a weighted sum, squashed into 0 to 1, of the cosines of deviance-weighted "
        "vectors of terms and of authors, both after a truncated SVD and standardised within each "
        "subreddit; of likeness in the subreddits' names; of the chance of a short random walk "
        "between them over nearest neighbours; and of the overlap of those that each is close to. "
        "It counts people, not uses, ignores copied comments, and weights text and authors by the "
        "evidence that each subreddit has of them."
    ),
}
