"""No one person's words, no boilerplate, any language, and adult subreddits marked."""

import random

import pytest
from fastapi.testclient import TestClient
from pytest import approx
from typer.testing import CliRunner

import subsim
from corpus import Built, comment, write
from subsim.cli import app
from subsim.explorer.app import create_app
from subsim.ngrams import pass2
from subsim.slurs import mask_slurs

TOPICS = {
    "oven flour dough yeast crust butter": ["baking", "bread", "pastry"],
    "orbit comet nebula rocket crater planet": ["space", "stars", "indiana"],
    "cricket delhi monsoon rupee curry mumbai": ["india", "pakistan", "desi"],
    "gorgeous lingerie curves photos model outfit": ["gonewild", "afterhours", "quietroom"],
}
GERMAN = "und ich habe das nicht gesehen, aber die {} ist wirklich eine {} für uns"
QUICK = {"min_comments": 1, "phrase_sample": 1, "phrase_min_count": 5}


def day(number):
    return f"2019-{10 + number // 28}-{1 + number % 28:02}"


def talk(subreddit, words, crowd, n=60, form="it is the {} and a {} of the {}"):
    rng = random.Random(subreddit)
    return [
        comment(
            f"{subreddit}{k}",
            subreddit,
            form.format(*rng.choices(words.split(), k=3)) + f". {k}{subreddit}",
            f"{crowd}{rng.randrange(20)}",
            day(k % 56),
        )
        for k in range(n)
    ]


def said(prefix, subreddit, body, authors, **more):
    return [
        comment(f"{prefix}{subreddit}{n}", subreddit, body, author, day(7 * n % 84), **more)
        for n, author in enumerate(authors)
    ]


def corpus():
    rows = [
        row for words, names in TOPICS.items() for n in names for row in talk(n, words, words[:3])
    ]
    for name in ("gonewild", "afterhours"):
        rows += said("x", name, "so sexy and naughty", [f"gor{n}" for n in range(9)])
    for name in ("de", "wien"):
        rows += talk(name, "regierung bahn wetter steuer", "hans", form=GERMAN)
    rows += said("g", "pastry", "und ich habe das nicht gesehen", [f"hans{n}" for n in range(6)])
    for name, other in (("baking", "bread"), ("space", "stars")):
        rows += said("d", name, "never say die", [f"fan{n}" for n in range(6)])
        rows += said("h", name, "message hotline now please. " * 9, ["spammer"] * 12)
        rows += said("n", name, "flair your submissions", [f"{name}-ModTeam"] * 60)
        rows += said(
            "m", name, "thread locked", [f"mod{n}" for n in range(9)], distinguished="admin"
        )
        rows += said("e", other, "ask Jane_Doe", [f"fan{n}" for n in range(9)])
        rows += said("s", name, "what a faggot", [f"troll{n}" for n in range(30)])
        rows += [
            comment(
                f"b{name}{n}", name, f"card {n}\n\n[mirrorbot v{n} sourcecode](/{n})", None, day(n)
            )
            for n in range(20)
        ]
    rows += said("w", "baking", "sourdough", ["weekly"] * 12)
    rows += said("w", "bread", "sourdough", [f"fan{n}" for n in range(5)])
    return (
        rows + said("r", "baking", "rye", ["a", "b", "c"]) + said("r", "bread", "rye", ["d", "e"])
    )


def build(folder, rows, **settings):
    return Built(folder / "home", write(folder / "all_comments.jsonl", rows), **QUICK | settings)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    (folder / "excluded").write_text("jane_doe")
    return build(folder, corpus(), excluded_authors=folder / "excluded", weekly_vectors=True)


@pytest.fixture(scope="module")
def release(built):
    return subsim.open_release(built.release.path)


def run(built, *arguments):
    done = CliRunner().invoke(app, [*arguments, "--home", str(built.settings.home)])
    assert done.exit_code == 0, done.exception
    return done.output


def everything_in(built):
    return str([built.table(folder.name) for folder in built.release.path.glob("data/*")])


@pytest.mark.parametrize("word", ["hotline", "flair", "locked", "jane", "mirrorbot"])
def test_one_persons_words_and_boilerplate_are_in_no_table(built, word):
    assert word not in everything_in(built)


def test_min_speakers_1_turns_the_floor_off(tmp_path):
    built = build(tmp_path, corpus(), min_speakers=1, measures="term", analysis=False)
    assert "message hotline now please" in [row["phrase"] for row in built.table("phrases")]
    assert "flair" not in everything_in(built)


def test_shared_accounts_have_no_authorship_and_a_moderator_keeps_theirs(release):
    people = {r["author"] for r in corpus() if r["subreddit"] == "space"}
    assert release.included["space"]["n_authors"] == len(people - {"space-ModTeam", None})


def test_top_terms_count_a_person_once_however_many_weeks(release):
    terms = release.table("tfidf_terms", subreddit="baking").set_index("term")
    assert terms.loc["sourdough", ["tf", "speakers"]].tolist() == [12, 1]
    top = list(release.table("top_terms", subreddit="baking").term)
    assert "rye" in top and "sourdough" not in top


def test_in_a_busy_month_a_person_counts_once_a_week(tmp_path, monkeypatch):
    monkeypatch.setattr(pass2, "BUSY_MONTH", 10)
    built = build(tmp_path, corpus(), measures="term", analysis=False, weekly=False)
    rows = [
        r
        for r in built.table("tfidf_terms")
        if (r["subreddit"], r["term"]) == ("baking", "sourdough")
    ]
    assert [row["speakers"] for row in rows] == [12]


def test_function_words_go_only_where_they_are_the_language(built, release):
    assert [release.included[name]["language"] for name in ("de", "baking")] == ["de", "en"]
    german = set(release.table("tfidf_terms", subreddit="de").term)
    assert german >= {"regierung", "bahn"} and not german & {"die", "und", "nicht", "ich habe"}
    assert "die" in set(release.table("tfidf_terms", subreddit="baking").term)
    mixed = set(release.table("tfidf_terms", subreddit="pastry").term)
    assert (
        release.included["pastry"]["language"] == "en" and "gesehen" in mixed and "und" not in mixed
    )
    assert "ich habe" not in set(release.table("phrases").phrase)
    assert "may be alike by language alone" in run(built, "explain", "de", "wien")
    assert release.explain("baking", "bread").language is None


def test_explain_tells_a_shared_topic_from_a_shared_language(tmp_path):
    common = " ".join(f"{a}{b}ung" for a in ("bild", "lös", "wohn") for b in "abcdefg")
    rows = talk("english", "oven flour", "ann") + talk("other", "oven yeast", "ann")
    for name, own in {"a": "fußball tor", "b": "fußball tor", "c": "", "d": "", "e": ""}.items():
        extra = " ".join(f"{word}{n}" for word in own.split() for n in range(9))
        rows += talk(f"de{name}", f"{common} {extra}", "hans", 300, GERMAN)
    release = subsim.open_release(
        build(tmp_path, rows, measures="term", analysis=False).release.path
    )
    assert release.explain("dea", "deb").language.alone is False
    assert release.explain("dea", "dee").language.alone is True


def test_adult_subreddits_are_inferred_and_shown_to_whoever_asks_about_one(built, release):
    marked = release.table("subreddits").query("adult")
    assert {"gonewild", "afterhours"} <= set(marked.subreddit) <= set([*TOPICS.values()][3])
    assert set(marked.adult_source) == {"inferred"} and marked.nsfw.isna().all()
    assert "r/afterhours (adult)" in run(built, "similar", "gonewild")


def test_submissions_decide_where_there_are_enough_and_exclude_nsfw_goes_by_adult(tmp_path):
    flags = {"afterhours": [False] * 3, "space": [True, True, False], "bread": [True]}
    posts = [
        comment(f"p{name}{n}", name, None, title="A post", over_18=flag)
        for name, its in flags.items()
        for n, flag in enumerate(its)
    ]
    Built(tmp_path / "home", write(tmp_path / "RS_2019-10", posts), until="ingest")
    built = build(tmp_path, corpus(), exclude_nsfw=True, measures="term", analysis=False)
    rows = {r["subreddit"]: r for r in built.table("subreddits")}
    columns = "nsfw", "adult", "adult_source", "excluded_reason"
    assert {
        name: [rows[name][c] for c in columns] for name in ("afterhours", "space", "gonewild")
    } == {
        "afterhours": [False, False, "submissions", None],
        "space": [True, True, "submissions", "nsfw"],
        "gonewild": [None, True, "inferred", "nsfw"],
    }
    assert (rows["bread"]["nsfw"], rows["bread"]["adult_source"]) == (True, "inferred")
    assert "gonewild" not in {row["subreddit"] for row in built.table("weekly_subreddits")}


def test_pages_and_labels_mask_slurs_and_tables_keep_them(built, release):
    assert "faggot" in set(release.table("top_terms", subreddit="baking").term)
    assert "faggot" not in str(built.table("clusters"))
    client = TestClient(create_app(built.settings.output))
    pages = [client.get(page).text for page in ("/r/baking", "/r/baking/vs/space")]
    for text in (*pages, run(built, "explain", "baking", "space")):
        assert "f*****" in text and "faggot" not in text
    assert (
        mask_slurs("spice raccoon snigger pakistan fags") == "spice raccoon snigger pakistan f**s"
    )


def test_a_name_alone_makes_no_neighbour_and_explain_gives_each_share(built, release):
    assert "indiana" not in set(release.neighbors("india", k=None).neighbor)
    signals = release.table("blend_signals").set_index(["subreddit", "neighbor"])
    neighbors = release.table("neighbors", measure="blend")
    assert list(signals.index) == list(zip(neighbors.subreddit, neighbors.neighbor, strict=True))
    assert signals.sum(axis=1).to_numpy() == approx(1, abs=1e-3)
    shares = release.explain("india", "desi").blend_shares
    assert shares["text"] > 0 < shares["authors"] and sum(shares.values()) == approx(1, abs=1e-3)
    assert "The same people comment" in run(built, "explain", "india", "desi")


def test_without_names_blend_is_the_same_under_any_names(tmp_path):
    def scores(folder, suffix, **settings):
        rows = [
            row | {"subreddit": row["subreddit"] + suffix(row["subreddit"])} for row in corpus()
        ]
        built = build(
            tmp_path / folder, rows, measures="blend", weekly=False, analysis=False, **settings
        )
        return sorted(row["score"] for row in built.table("neighbors"))

    def alike(name):
        return "_ovenflour" * (name in ("baking", "bread"))

    plain = scores("a", lambda name: "", blend_names=False)
    assert scores("b", alike, blend_names=False) == approx(plain)
    assert max(scores("c", alike)) > max(plain)


def test_one_shared_author_is_no_likeness_and_min_authors_leaves_such_subreddits_out(tmp_path):
    rows = (
        corpus()
        + said("l", "lone1", "oven", ["solo"] * 9)
        + said("l", "lone2", "comet", ["solo"] * 9)
    )
    quick = {"measures": "author_lsa", "analysis": False}
    assert "lone" not in str(build(tmp_path, rows, **quick).table("neighbors"))
    built = build(tmp_path, rows, min_authors=2, **quick)
    left_out = {
        r["subreddit"]: r["excluded_reason"] for r in built.table("subreddits") if not r["included"]
    }
    assert left_out == dict.fromkeys(["lone1", "lone2"], "too_few_authors")
    # The weekly density does not wait for the analysis.
    weekly = build(tmp_path, rows, measures="author", analysis=False).table("weekly_subreddits")
    assert any(row["mean_author"] for row in weekly) and not any(row["mean_term"] for row in weekly)


def test_a_readme_is_true_of_its_release(tmp_path):
    (tmp_path / "list").write_text("baking\nbread\nspace\nstars\nindia\ngonewild\nearly\nabsent")
    rows = [row | {"author": None} for row in corpus()] + [comment("e", "early", time="2019-01-05")]
    chosen = {
        "included_subreddits": tmp_path / "list",
        "exclude_nsfw": True,
        "from_date": "2019-10-09",
    }
    built = build(tmp_path, rows, publish_author_vectors=True, blend_names=False, **chosen)
    readme = (built.release.path / "README.md").read_text()
    sizes = {r["subreddit"]: r["n_comments"] for r in built.table("subreddits")}
    own = sum(sizes[name] for name in ("baking", "bread", "space", "stars", "india"))
    for sentence in (
        "alike, by what is said in them.",
        f"5 subreddits and their {own:,} comments, out of the {sum(sizes.values()):,}",
        "were not found: absent",
        "left out: early (no comment in the period), gonewild (adult)",
        "widened from_date 2019-10-09 to 2019-10-07",
        "This release is personal data",
        "we could not count people",
        'measure == "blend"',
        "(Halko et al. 2011)",
        "- Halko, N.",
    ):
        assert sentence in readme
    assert "two names" not in readme and "Zadeh" not in readme


def test_slurs_that_are_joined_to_other_words_are_masked():
    assert mask_slurs("okbuddyretard newfags") == "okbuddyr***** newf**s"
    assert mask_slurs("retardant mustard fagin") == "retardant mustard fagin"
