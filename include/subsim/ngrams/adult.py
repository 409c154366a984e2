"""Inferring that a subreddit is for adults, from its words, its name and its neighbours."""

import numpy as np
import polars as pl

from subsim.ngrams.tokeniser import TokenisedComments

ENOUGH_SUBMISSIONS = 3  # from here their over_18 flags decide, and nothing is inferred
NEAREST = 10
THRESHOLD = 0.35

_EXPLICIT = """
anal blowjob boobs booty butthole clit cock cocks creampie cum cumming cumshot dick dildo erection
horny hotwife kinky lick milf naughty nipples nudes orgasm panties pussy sexy slut thighs throbbing
tits titties
"""
EXPLICIT_WORDS = _EXPLICIT.split()
MOST_PER_COMMENT = 3  # so that one rant or copypasta does not mark a subreddit
ADULT_NAME = "|".join(
    [
        r"gw$|^gw_|hentai|rule34|r34|xxx|onlyfans|lewd|yiff|ecchi|doujin|fetish",
        r"^porn(?:[^f]|$)|porn(?:gif|star|vid|game)|bondage|femdom|cuck|hotwife|swinger",
        r"boob|tits|titt(?:y|ies)|nipple|busty|cleavage|pussy|labia|penis|cocks?$|booty|asses$",
        r"^cum(?:[sfc]|$)|cumsl|cumshot|creampie|blowjob|deepthroat|(?:^|_)anal(?:$|[_g])|orgasm",
        r"milf|nude|naked|slut|whore|horny|sissy|bbw|pawg|thicc|dildo|jerkoff|jerkbud|(?:^|_)fap",
        r"panties|thong|lingerie|upskirt|hotties|babes|^sexy|^dirty(?:kik|snap|pen|chat)|futanari",
        r"incest|erotic|vagina|flashing|amateur(?:porn|s?$)|fuckmy|(?:gay|trans|teen|indian|asian)porn",
    ]
)
# These say so outright, and many of them talk about sex in plain words.
CERTAIN_NAME = r"nsfw|gonewild|bdsm|r4r|afterdark$|^sex(?:over[0-9]+)?$"
# Explicit words are this share of what is said in a typical adult subreddit, or more.
ADULT_RATE = 0.01
# A prior: each subreddit starts with this many words, which are clean unless its name or a few
# submissions hint otherwise.
PRIOR_WORDS = 100
HINTED_RATE = 0.05


def count_words(words: TokenisedComments) -> tuple[np.ndarray, np.ndarray]:
    """Each comment's words, and the explicit ones among them."""
    explicit = words.count_in_comments(words.vocabulary.is_in(EXPLICIT_WORDS).to_numpy())
    every = words.count_in_comments(np.ones(len(words.vocabulary), bool))
    return every, np.minimum(explicit, MOST_PER_COMMENT)


def own_evidence() -> pl.Expr:
    """From 0 to 1. Most names are only a hint, which clean text outweighs: r/anime_titties."""
    hinted = pl.col("subreddit").str.contains(ADULT_NAME) | pl.col("nsfw").fill_null(False)
    explicit = pl.col("explicit_words") + hinted * HINTED_RATE * PRIOR_WORDS
    inferred = (explicit / (pl.col("words") + PRIOR_WORDS) / ADULT_RATE).clip(0, 1)
    is_certain = pl.col("subreddit").str.contains(CERTAIN_NAME)
    return _stated().cast(pl.Float64).fill_null(pl.when(is_certain).then(1.0).otherwise(inferred))


def _by_submissions() -> pl.Expr:
    return pl.when(pl.col("n_submissions") >= ENOUGH_SUBMISSIONS).then("nsfw")


def _stated() -> pl.Expr:
    """What Reddit itself says, if anything. Where metadata and submissions differ, it is adult."""
    return pl.max_horizontal("over18", _by_submissions())


def mark(subreddits: pl.DataFrame, nearest: pl.DataFrame) -> pl.DataFrame:
    """Add `adult` and `adult_source`. `nearest` has each subreddit's first neighbours by blend."""
    own = pl.col("adult_evidence")
    theirs = subreddits.select(neighbor="subreddit", theirs=own)
    around = nearest.join(theirs, "neighbor").group_by("subreddit").agg(around=pl.mean("theirs"))
    # A subreddit with no neighbours needs more evidence of its own.
    inferred = ((own + pl.col("around").fill_null(own / 2)) / 2).round(9) >= THRESHOLD
    adult = _stated().fill_null(inferred)
    sources = {"metadata": pl.col("over18"), "submissions": _by_submissions(), "inferred": adult}
    source = pl.coalesce(pl.when(says == adult).then(pl.lit(by)) for by, says in sources.items())
    subreddits = subreddits.join(around, "subreddit", "left", maintain_order="left")
    return subreddits.with_columns(adult=adult, adult_source=source)
