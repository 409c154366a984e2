"""From rows of any layout to valid rows, with a reason for each one that is not."""

from collections.abc import Mapping

import polars as pl

from subsim.hashing.keys import keys_of
from subsim.names import DELETED

REDDIT_BEGAN = 1_117_584_000  # 2005-06-01
IN_LINK = {"subreddit": r"/r/([^/]+)/", "id": r"/comments/[^/]+/[^/]*/([^/?#]+)"}
TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "0", "0.0"], False),
}


def standardise(rows: pl.DataFrame, constants: Mapping[str, str]) -> pl.DataFrame:
    """The same columns and types, whichever of them the file has. Times are left alone."""

    def given(name: str) -> pl.Expr:
        if name in rows.columns:
            return pl.col(name).cast(pl.String)
        return pl.lit(constants.get(name), pl.String)

    def bare(name: str, prefix: str = "") -> pl.Expr:
        text = given(name).str.strip_chars()
        text = text.str.strip_prefix("/").str.strip_prefix(prefix) if prefix else text
        in_link = name in IN_LINK and "link" in rows.columns
        text = pl.when(text != "").then(text)
        return text.fill_null(given("link").str.extract(IN_LINK[name])) if in_link else text

    def truth(name: str) -> pl.Expr:
        if rows.schema.get(name) == pl.Boolean:
            return pl.col(name)
        return bare(name).str.to_lowercase().replace_strict(TRUTHS, default=None)

    has_title = given("title").is_not_null() | given("selftext").is_not_null()
    is_post = given("type").str.to_lowercase().is_in(["post", "submission"]).fill_null(False)
    return rows.select(
        "line",
        id=bare("id"),
        subreddit=bare("subreddit", "r/"),
        author=bare("author", "u/"),
        body=given("body"),
        over_18=truth("over_18"),
        titled=has_title,
        is_post=bare("reply_to").is_null() if "reply_to" in rows.columns else is_post,
        distinguished=given("distinguished"),
        synthetic=truth("subsim_sample"),
        fault=given("fault"),
    )


def with_content_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each row that has no id one from its author and text. No real id starts with "~"."""
    content = rows["author"].fill_null("").str.to_lowercase() + " " + rows["body"].fill_null("")
    made = "~" + pl.Series(keys_of(content)).cast(pl.String)
    return rows.with_columns(pl.col("id").fill_null(made))


def classify_rows(rows: pl.DataFrame, kind: str, has_authors: bool, now: float) -> pl.DataFrame:
    """Add each row's `month`, as YYYYMM, and the `reason` for which it is dropped, if any."""
    created = pl.col("created")
    timely = created.is_between(REDDIT_BEGAN, now)
    instant = pl.from_epoch(pl.when(timely).then(created).cast(pl.Int64))
    name = pl.col("subreddit").str.to_lowercase()
    # No subreddit has the name that a published matrix gives to its first column.
    named = name.str.contains(r"^[a-z0-9_][a-z0-9_.:-]*$") & (name != "_subreddit")
    has_body, typed_id = pl.col("body").fill_null("") != "", pl.col("id").str.starts_with
    if kind == "submissions":
        wrong_kind = typed_id("t1_") | (has_body & ~pl.col("titled") & pl.col("over_18").is_null())
    else:
        wrong_kind = typed_id("t3_") | (pl.col("titled") & ~has_body) | pl.col("is_post")
    reasons = {
        "wrong_kind": wrong_kind,
        "no_subreddit": ~named.fill_null(False),
        "no_author": pl.col("author").is_null() & (kind == "submissions" and has_authors),
        "no_id": pl.col("id").is_null(),
        "bad_time": ~timely.fill_null(False),
    }
    reason = pl.coalesce("fault", *(pl.when(met).then(pl.lit(why)) for why, met in reasons.items()))
    return rows.with_columns(month=instant.dt.year() * 100 + instant.dt.month(), reason=reason)


def stored(valid: pl.DataFrame, source: int | None) -> pl.DataFrame:
    """Valid rows as the store keeps them."""
    subreddit, body = valid["subreddit"].str.to_lowercase(), valid["body"].fill_null("")
    return valid.select(
        subreddit_key=keys_of(subreddit),
        subreddit=subreddit,
        id="id",
        author=pl.col("author").str.to_lowercase().fill_null(DELETED),
        created=pl.col("created").cast(pl.Int64),
        body=body,
        body_key=keys_of(body),
        body_bytes=body.str.len_bytes(),
        over_18="over_18",
        official=pl.col("distinguished").is_in(["moderator", "admin"]).fill_null(False),
        source=pl.lit(source, pl.Int64),
        line="line",
    )
