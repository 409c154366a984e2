"""Folders as researchers have them: extracts, side files, metadata, and thousands of dumps."""

import json
from collections import Counter

import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from corpus import comment, generate, lines, write, write_months
from homes import ROWS, Home
from subsim.cli import app
from subsim.errors import SubsimError
from subsim.runtime.tasks import TaskSizes

FRAME = pd.DataFrame(ROWS)
ODD = FRAME.rename(columns={"body": "said"}).assign(flair="flair text")
SIDE_FILES = {
    "README.txt": "id,subreddit,author,body,created_utc",
    "_SUCCESS": "",
    "part-00002.json": "",
    "corpus.json": '{"subreddit": "alpha", "num_comments": 200}',
    "conversations.json": '{"p": {"title": "Why?", "subreddit": "alpha", "timestamp": 1570000000}}',
    "speakers.json": json.dumps({f"user{n}": {"meta": {"num_comments": n}} for n in range(50_000)}),
    "info.parsed.jsonl": '{"id": "a", "value": []}\n',
    "scrape.py": 'FIELDS = ["id", "subreddit", "author", "body", "created_utc"]\nmain()\n',
    "query.sql": "SELECT id, subreddit, author, body, created_utc\nFROM comments\n",
    "config.json": '{"subreddit": "alpha", "username": "ann", "date": "2019-10-01"}',
    "dataset_info.json": json.dumps({"features": {name: {"dtype": "string"} for name in ROWS[0]}}),
    "users.csv": "id,username,created_utc\na,ann,1570000000\n",
    "part-00003.csv": "id,subreddit,author,body,created_utc\n",
    "labels.csv": "subreddit,category\nalpha,science\n",
    "posts.csv": "id,subreddit,author,title,created_utc\np,alpha,ann,Why?,1570000000\n",
}


@pytest.fixture
def empty(tmp_path):
    home = Home(tmp_path / "home")
    home.dumps.mkdir(parents=True)
    return home


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def test_a_folder_of_layouts_gives_the_tables_of_one_dump(empty, home_elsewhere):
    FRAME[:90].to_parquet(empty.dumps / "parts", partition_cols=["subreddit"])
    FRAME[70:150].to_csv(empty.dumps / "export.dat")
    FRAME[150:].to_json(empty.dumps / "part-00000.json.gz", orient="records", lines=True)
    for name, text in SIDE_FILES.items():
        (empty.dumps / name).write_text(text)
    built, clean = empty.build(), home_elsewhere.build()
    for table in ("subreddits", "tfidf_terms", "neighbors"):
        assert built.table(table) == clean.table(table)
    assert {path.name for path in built.summary.passed_over} == set(SIDE_FILES)
    assert sum(row["dropped_duplicate"] for row in built.table("coverage")) == 20
    assert built.table("completeness") == []
    # The home's own Parquet files are not taken for extracts.
    assert empty.build(empty.path).summary.dumps_read == 0


@pytest.fixture
def home_elsewhere(tmp_path):
    return Home(tmp_path / "other").filled()


@pytest.mark.parametrize("name", ["part-1.parquet", "part-1.json.gz", "part-1.csv"])
def test_a_part_that_was_never_downloaded_blocks_the_rest(empty, name):
    FRAME.to_parquet(empty.dumps / "part-0.parquet")
    (empty.dumps / name).write_bytes(bytes(5000))
    with pytest.raises(SubsimError, match=f"{name} has a zeroed stretch"):
        empty.held()


def test_the_columns_setting_mends_a_failure_and_a_wrong_choice(empty):
    def bodies():
        files = empty.store.root.glob("sources/*/*-*.parquet")
        return set(pl.read_parquet(list(files))["body"])

    ODD.to_csv(empty.dumps / "export.csv")
    with pytest.raises(SubsimError, match=r"export.csv has no column for body.*said.*body=COLUMN"):
        empty.held()
    empty.build(columns="body=flair", until="ingest")
    assert bodies() == {"flair text"}
    right = empty.build(columns={"body": "said"})
    assert right.summary.comments_held == len(ROWS)
    assert right.provenance["inputs"][0]["columns"] == {"body": "said"}
    assert empty.build().release.id == right.release.id
    empty.command("prune", "--yes")
    assert bodies() == set(FRAME.body)


def test_a_choice_of_columns_lasts_and_a_bad_one_does_not(empty):
    file = empty.dumps / "export.csv"
    ODD.assign(text="a decoy")[:190].to_csv(file)
    empty.build(columns="body=said", until="ingest")
    with pytest.raises(SubsimError, match="bad time 'flair text'"):
        empty.build(columns="created_utc=flair", until="ingest")
    assert empty.held() == 190
    ODD.assign(text="a decoy").to_csv(file)
    built = empty.build(columns="author=typo")
    assert built.provenance["inputs"][0]["columns"] == {"body": "said"}
    assert "The `columns` setting names typo, which no file has." in built.summary.warnings


def test_reading_other_columns_keeps_count_of_what_replacements_lost(empty):
    def overwrite(every):
        FRAME.assign(who="ann")[~(FRAME.index % 14).isin(every)].to_csv(empty.dumps / "a.csv")

    for every in ([], [5]):
        overwrite(every)
        empty.held()
    empty.build(columns="author=who", until="ingest")
    overwrite([5, 6])
    with pytest.raises(SubsimError, match="lacks 28 of the 200 rows"):
        empty.held()


def test_renaming_mends_what_a_path_told(empty):
    (folder := empty.dumps / "subreddit=tae").mkdir()
    FRAME.drop(columns="subreddit").assign(title="Why?", url="").to_csv(folder / "a.csv")
    assert empty.held(folder / "a.csv") == 0
    (folder / "a.csv").rename(folder / "a_comments.csv")
    assert empty.held(folder) == len(ROWS)
    folder = folder.rename(empty.dumps / "subreddit=tea")
    assert [row["subreddit"] for row in empty.build(folder).table("subreddits")] == ["tea"]


def test_a_run_says_what_it_assumed(empty):
    when = pd.to_datetime(FRAME.created_utc, unit="s")
    FRAME.drop(columns="author").assign(created_utc=when).to_csv(empty.dumps / "a.csv")
    said = " ".join(empty.build(until="ingest", measures="term,wang,author").summary.warnings)
    assert "Times in a.csv have no zone, and were taken as UTC." in said
    assert "no author column in a.csv" in said and "these measures are empty: author, wang." in said


def test_inspect_shows_what_a_build_would_do(empty):
    ODD.assign(created_utc="2019-10-02 03:04").to_csv(empty.dumps / "a.csv")
    (empty.dumps / "labels.csv").write_text(SIDE_FILES["labels.csv"])
    refused = inspect(empty.dumps)
    assert refused.exit_code == 1 and "Refused: it has no column for body" in refused.output
    assert "labels.csv: passed over. It does not look like comments" in refused.output
    (file,) = json.loads(inspect(empty.dumps, "--columns", "body=said", "--json").output)["files"]
    assert (file["layout"], file["columns"]["body"], file["refusal"]) == ("CSV", "said", None)
    assert file["first_times"] == {"2019-10-02 03:04": "2019-10-02T03:04:00Z"}
    assert not empty.store.root.exists()


def test_subreddit_metadata_gives_the_adult_mark(home):
    flags = {"Alpha": True, "beta": False, "NaN": False, "gamma": None, "absent": True}
    about = [{"display_name": name, "over18": flag, "title": "A"} for name, flag in flags.items()]
    write(home.dumps / "subreddits_2025-01.zst", about)
    posts = [comment(f"p{n}", "nan", None, title="A", over_18=True) for n in range(3)]
    write(home.dumps / "RS_2019-10.zst", posts)
    unrated = pd.DataFrame(posts).assign(subreddit="delta").drop(columns=["over_18", "body"])
    unrated.to_csv(home.dumps / "delta_submissions.csv")
    built = home.build()
    marks = {r["subreddit"]: (r["adult"], r["adult_source"]) for r in built.table("subreddits")}
    assert marks["alpha"] == (True, "metadata") and marks["beta"] == (False, "metadata")
    assert marks["nan"] == (True, "submissions") and "absent" not in marks
    assert marks["gamma"] == marks["delta"] == (False, "inferred")
    (row,) = (row for row in built.table("coverage") if row["kind"] == "subreddits")
    assert (row["month"], row["lines_read"], row["kept"]) == (None, 5, 5)


def test_dumps_that_each_span_months_make_few_files_and_the_same_tables(empty, tmp_path):
    rows, dumps = generate(1, 600, "2019-01-01", "2019-07-01"), 30
    for n in range(dumps):
        write(empty.dumps / f"part{n}_comments.zst", [*rows[n::dumps], rows[0]])
    monthly = Home(tmp_path / "monthly")
    write_months(monthly.dumps, rows)
    # Sizes at which no month is large enough for its own file, and there are several bundles.
    built = empty.build(sizes=TaskSizes(text_bytes=200_000))
    assert built.jobs["ingest: bundling small months"] > 1
    assert len(list(empty.store.sources.glob("*/*.parquet"))) == dumps
    for table in ("subreddits", "tfidf_terms"):
        assert built.table(table) == monthly.build().table(table)
    kept = Counter()
    for row in built.table("coverage"):
        kept[row["month"]] += row["kept"]
    assert kept == Counter(f"{pd.Timestamp(row['created_utc'], unit='s'):%Y-%m}" for row in rows)


def test_forgetting_leaves_no_gathered_copy_of_the_rows(home):
    def bodies_on_disk():
        tables = map(pl.read_parquet, home.store.root.rglob("*.parquet"))
        return {body for table in tables if "body" in table for body in table["body"]}

    (home.dumps / "private.jsonl").write_bytes(lines([comment("p", body="a secret")]))
    assert home.held() == len(ROWS) + 1 and "a secret" in bodies_on_disk()
    home.forget("private.jsonl")
    assert "a secret" not in bodies_on_disk() and home.held() == len(ROWS)
