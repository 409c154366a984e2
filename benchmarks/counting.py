"""Counting terms by subreddit and week, from stored comments to Parquet, under subsim's rules.

Each peer cleans a distinct token only once, as subsim does. None merges phrases or counts authors
or speakers, as subsim also does. The SQL engines lack NFKC and HTML unescaping, and their word
classes differ a little, so their counts are compared and the agreement is printed.
"""

import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import duckdb
import polars as pl
from timing import in_new_process, job_seconds, report, spark_session, timed

from subsim.hashing.keys import key_of
from subsim.ngrams import tokeniser
from subsim.text import rules
from subsim.text.stop_words import STOP_WORDS

SPEAKS = """author != 'automoderator' AND author NOT LIKE '%-modteam' AND NOT official
    AND left(subreddit, 2) != 'u_'"""


def with_polars(files: list[Path], out: Path) -> None:
    tokens = (
        pl.scan_parquet(files)
        .filter(pl.sql_expr(SPEAKS))
        .select(
            "subreddit_key",
            week=(pl.col("created") - 345_600) // 604_800,
            token=pl.col("body")
            .map_batches(tokeniser.strip_markup, pl.String, is_elementwise=True)
            .str.replace_many(["\n", "\t", "\r"], [" "] * 3)
            .str.split(" "),
        )
        .explode("token")
        .group_by("subreddit_key", "week", "token")
        .len("tf")
        .collect()
    )
    distinct = tokens["token"].unique().drop_nulls()
    term = pl.col("term")
    terms = pl.LazyFrame({"token": distinct, "term": tokeniser.clean_tokens(distinct, ())}).explode(
        "term"
    )
    terms = terms.filter(
        ~tokeniser.is_stop_word(term),
        ~term.str.contains(rules.NO_WORD),
        term.str.len_chars() <= rules.LONGEST_WORD,
    )
    counts = tokens.lazy().join(terms, "token").group_by("subreddit_key", "week", "term")
    counts.agg(pl.col("tf").sum()).sink_parquet(out / "counts.parquet", compression_level=1)


def query(spark: bool) -> str:
    def quoted(value: str) -> str:
        escaped = (
            value.replace("\\", "\\\\").replace("'", "\\'") if spark else value.replace("'", "''")
        )
        return f"'{escaped}'"

    def replaced(value: str, rules: tuple[tuple[str, str], ...]) -> str:
        for pattern, replacement in rules:
            every = "" if spark else ", 'g'"
            value = f"regexp_replace({value}, {quoted(pattern)}, {quoted(replacement)}{every})"
        return value

    def has(value: str, pattern: str) -> str:
        return f"{'regexp_like' if spark else 'regexp_matches'}({value}, {quoted(pattern)})"

    # Java's engine recurses on a repeated group, and a long link would overflow its stack.
    markup = (
        (*tokeniser.BODY_MARKUP[:-1], (r"\]\([^)\n]*\)?", " ")) if spark else tokeniser.BODY_MARKUP
    )
    body = f"""CASE
        WHEN {has("body", tokeniser.MAY_BE_BOILERPLATE)}
         AND {has("body", "(?i)" + tokeniser.BOILERPLATE)}
        THEN ''
        WHEN {has("body", tokeniser.MAY_HAVE_MARKUP)}
        THEN {replaced("body", markup)} ELSE body END"""
    token = f"lower({replaced('token', ((rules.ENTITY, ' '), *rules.SPELLING))})"
    token = replaced(token, tuple((pattern, ",") for pattern in rules.ADDRESSES))
    unnest, split = ("explode", "split") if spark else ("unnest", "string_split")
    words = f"split({body}, '[ \\n]')" if spark else f"{split}(replace({body}, chr(10), ' '), ' ')"
    return f"""
        WITH tokens AS {"" if spark else "MATERIALIZED"} (
            SELECT subreddit_key, week, token, count(*) AS tf FROM (
                SELECT subreddit_key, floor((created - 345600) / 604800) AS week,
                       {unnest}({words}) AS token
                FROM comments WHERE {SPEAKS}
            ) GROUP BY ALL
        ), terms AS (
            SELECT token,
                   {unnest}(regexp_extract_all({token}, {quoted(rules.WORD_OR_BREAK)}, 0)) AS term
            FROM (SELECT DISTINCT token FROM tokens)
        )
        SELECT subreddit_key, week, term, CAST(sum(tf) AS BIGINT) AS tf
        FROM tokens JOIN (
            SELECT * FROM terms
            WHERE term NOT IN ({", ".join(map(quoted, sorted(STOP_WORDS)))})
              AND NOT {has("term", f"^(?:[0-9.,:]+$|{rules.BREAKS})|{rules.IDENTIFIER}")}
              AND length(term) <= {rules.LONGEST_WORD}
        ) USING (token) GROUP BY ALL"""


def with_duckdb(files: list[Path], out: Path) -> None:
    duckdb.read_parquet(list(map(str, files))).create_view("comments")
    duckdb.sql(query(spark=False)).write_parquet(str(out / "counts.parquet"), compression="zstd")


def spark_sql_seconds(files: list[Path], out: Path) -> float:
    with spark_session() as spark:
        comments = spark.read.parquet(*map(str, files))
        for rows in (comments.limit(20_000), comments):  # the first only warms the JVM up
            rows.createOrReplaceTempView("comments")
            seconds, _ = timed(
                spark.sql(query(spark=True)).write.mode("overwrite").parquet, str(out)
            )
    return seconds


def _our_counts(home: Path) -> pl.LazyFrame:
    frames = []
    for path in home.glob("store/derived/ngram_pass2/*/term.*.parquet"):
        keys = pl.read_parquet(path.with_name(path.name.replace("term", "term-vocabulary")))["key"]
        tf = pl.sum_horizontal(pl.col("^tf.$")).cast(pl.Int64)
        frames.append(
            pl.scan_parquet(path).select("subreddit_key", key=pl.lit(keys).gather("feature"), tf=tf)
        )
    return pl.concat(frames)


PEERS = {
    "Polars": lambda files, out: timed(with_polars, files, out)[0],
    "DuckDB": lambda files, out: timed(with_duckdb, files, out)[0],
    "Spark SQL": partial(in_new_process, spark_sql_seconds),
}


def compare(dumps: Path, scratch: Path, peers: Sequence[str] = ("Polars", "DuckDB")) -> None:
    scratch = Path(tempfile.mkdtemp(dir=scratch))
    home = scratch / "counting"
    ours = job_seconds(dumps, home, "ngram_pass2")["ngram_pass2: counting"]
    report("subsim", ours, ours)
    # The peers' answer is that of a count with no phrases.
    shutil.rmtree(home / "store/derived/ngram_pass2")
    job_seconds(dumps, home, "ngram_pass2", phrase_min_count=10**9)
    files = [
        path
        for path in home.glob("store/sources/*/20*.parquet")
        if '"comments"' in path.with_name("summary.json").read_text()
    ]
    for name in peers:
        (out := scratch / f"counts-{name}").mkdir()
        seconds = PEERS[name](files, out)
        theirs = pl.scan_parquet(list(out.glob("*.parquet")))
        theirs = theirs.select("subreddit_key", key=key_of("term"), tf=-pl.col("tf").cast(pl.Int64))
        both = pl.concat([_our_counts(home), theirs]).group_by("subreddit_key", "key").sum()
        differing = both.select(pl.col("tf").abs().sum()).collect().item()
        agreement = 1 - differing / _our_counts(home).select(pl.sum("tf")).collect().item()
        assert agreement > 0.99, f"only {agreement:.2%} of {name}'s counts agree"
        report(name, seconds, ours, f"{agreement:.2%} of the counts agree")
