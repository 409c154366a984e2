"""Each subreddit's language, and how explicit its text is.

`ngram_pass2` saves a few counts and sample comments for each subreddit. They are summed over every
month held, so the answer is the same for every period and week.
"""

from functools import partial
from pathlib import Path

import polars as pl

from subsim.hashing.keys import KeyRange, parts_for
from subsim.ngrams import adult, languages
from subsim.ngrams.tokeniser import TokenisedComments
from subsim.runtime.tasks import Runner
from subsim.store.files import part, scan, write_frame
from subsim.store.plan import Plan

SAMPLE_COMMENTS = 20
SAMPLE_WORDS = 40  # of each
FIGURES, SAMPLES = "text-figures", "foreign-samples"


def _first_by_id(samples: pl.LazyFrame) -> pl.LazyFrame:
    """Ids are hashed, so this is a random sample, and the same however the work is cut up."""
    in_order = samples.sort("subreddit_key", "id_key", "created")
    return in_order.filter(pl.int_range(pl.len()).over("subreddit_key") < SAMPLE_COMMENTS)


def note_text_facts(
    comments: pl.DataFrame, words: TokenisedComments, folder: Path, number: int
) -> list[Path]:
    judged, foreign = languages.looks_foreign(words)
    every, explicit = adult.count_words(words)
    counts = {"judged": judged, "foreign": foreign, "words": every, "explicit_words": explicit}
    rows = comments.select("subreddit_key", "id_key", "created", "is_copied_text", **counts)
    rows = rows.with_row_index("comment").filter(~pl.col("is_copied_text"))
    figures = rows.group_by("subreddit_key").agg(pl.col(*counts).cast(pl.Int64).sum())
    samples = _first_by_id(rows.lazy().filter("foreign")).collect()
    texts = words.texts(samples["comment"].to_numpy(), SAMPLE_WORDS)
    samples = samples.select("subreddit_key", "id_key", "created", text=texts)
    return [
        write_frame(figures.sort("subreddit_key"), part(folder, FIGURES, number)),
        write_frame(samples, part(folder, SAMPLES, number)),
    ]


def _sum_facts(shards: list[tuple[Path, int]], keys: KeyRange) -> pl.DataFrame:
    def rows(name: str) -> pl.LazyFrame:
        files = [part(folder, name, number) for folder, number in shards]
        return scan(files).filter(keys.holds("subreddit_key"))

    figures = rows(FIGURES).group_by("subreddit_key").sum().collect(engine="streaming")
    judged, foreign = pl.col("judged"), pl.col("foreign")
    is_main = (foreign > 0) & (foreign >= languages.MAIN_SHARE * judged)
    minority = pl.max_horizontal(languages.MINORITY_SHARE * judged, languages.SMALLEST_MINORITY)
    asked = figures.filter(is_main | (foreign >= minority)).lazy()
    samples = _first_by_id(rows(SAMPLES).join(asked, "subreddit_key", "semi"))
    texts = samples.group_by("subreddit_key").agg(pl.col("text").str.join(" ")).collect()
    found = pl.Series([languages.identify(text) for text in texts["text"]], dtype=pl.String)
    main = pl.when(is_main).then("other_language")
    english = pl.when(judged > 2 * foreign).then(pl.lit(languages.ENGLISH))
    return (
        figures.join(texts.select("subreddit_key", other_language=found), "subreddit_key", "left")
        .with_columns(language=main.fill_null(english))
        .with_columns(pl.col("other_language").replace(languages.ENGLISH, None))
        .drop("judged", "foreign")
    )


def text_facts(plan: Plan, run: Runner) -> pl.DataFrame:
    """Of each subreddit with text: `language`, `words`, `explicit_words`, and `other_language`,
    which is any but English that enough of its comments are in."""
    ranges = {counts.path: counts.summary() for counts in plan.counts.values()}
    shards = [(path, n, KeyRange(*ends)) for path in ranges for n, ends in enumerate(ranges[path])]
    tasks = [
        partial(_sum_facts, meeting, keys)
        for keys in KeyRange().split(parts_for(plan.comments_held, 4 * plan.sizes.entries))
        if (meeting := [(folder, n) for folder, n, subreddits in shards if subreddits.meets(keys)])
    ]
    return pl.concat(run("finding languages", tasks))
