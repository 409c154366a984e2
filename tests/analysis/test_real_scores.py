"""What the docs claim of real comments."""

import json
import random
import zlib
from collections import defaultdict
from compression import zstd
from functools import cache

import numpy as np
import pytest

import subsim
from command import benchmark
from corpus import Built, write


def test_blend_beats_every_classic_measure_by_a_fifth_on_real_comments(real_data, real_histories):
    built, labels = real_histories, real_data / "labels"
    found = benchmark(built.release.path, labels / "categories.csv", labels / "sidebar_links.csv")
    for score, value in found["blend"].items():
        classic = ["term", "author", "author_tf", "wang", "jaccard", "relevancy"]
        assert value >= 1.2 * max(found[measure][score] for measure in classic)


@pytest.fixture(scope="module")
def real_text(real_data, tmp_path_factory):
    settings = {"top_n": 3000, "measures": "term,blend", "weekly": False, "matrices": []}
    return Built(tmp_path_factory.mktemp("text"), real_data / "text", **settings)


def test_the_published_scores_hold_on_real_text(real_data, real_text):
    built, labels = real_text, real_data / "labels"
    files = (labels / name for name in ("categories.csv", "sidebar_links.csv"))
    found = benchmark(built.release.path, *files, "--groups", labels / "groups.csv")
    for measure, category, sidebar in (("term", 0.495, 0.345), ("blend", 0.645, 0.48)):
        assert found[measure]["category_precision"] >= category
        assert found[measure]["sidebar_recall"] >= sidebar
    assert found["clusters"]["category_ami"] >= 0.58 and found["clusters"]["share"] >= 0.8
    assert found["adult ones"]["marked_adult"] >= 0.93 and found["others"]["marked_adult"] <= 0.007

    release = subsim.open_release(built.release.path)
    first_words = {
        "de": "deutschland",
        "brasil": "brasil",
        "sweden": "sverige",
        "china_irl": "中国",
    }
    for name, word in first_words.items():
        assert word in list(release.table("top_terms", subreddit=name).term[:10])


@pytest.mark.parametrize(
    ("topic", "fitting"),
    {
        "climate change": "collapse",
        "coffee": "coffee",
        "mechanical keyboards": "mechanicalkeyboards",
        "video games": "gaming",
        "weight loss": "loseit",
        "hiking": "campingandhiking",
        "job interview": "jobs",
        "cats": "cats",
        "electric cars": "electricvehicles",
        "Mortgage": "realestate",
    }.items(),
)
def test_about_finds_where_an_everyday_topic_is_at_home(real_text, topic, fitting):
    found = list(subsim.open_release(real_text.release.path).about(topic).subreddit)
    assert fitting in found[:3] and "askreddit" not in found[:5]


def test_five_interests_each_get_a_fitting_answer(real_text):
    fitting = {
        "python": {"learnpython", "learnprogramming", "programming"},
        "cooking": {"food", "askculinary", "eatcheapandhealthy"},
        "fitness": {"bodybuilding", "xxfitness", "bodyweightfitness"},
        "books": {"suggestmeabook", "fantasy", "booksuggestions"},
        "nba": {"chicagobulls", "lakers", "nfl", "collegebasketball"},
    }
    found = subsim.open_release(real_text.release.path).recommend(fitting, k=5)
    assert sorted(found.because) == sorted(fitting)
    assert all(row.subreddit in fitting[row.because] for row in found.itertuples())


def test_change_does_not_measure_growth(real_text):
    home = subsim.open_home(real_text.settings.home, top_n=3000)
    found = home.change(before="2013:2016", after="2020:2024")
    sizes = home.density({*found.a, *found.b}, "year")
    before, after = (
        sizes[sizes.period.between(*years)].groupby("subreddit").n_comments.sum()
        for years in (("2013", "2016"), ("2020", "2024"))
    )
    growth = found.a.map(np.log(after / before)) + found.b.map(np.log(after / before))
    print(f"Change correlates with growth at {growth.corr(found.change):.2f}.")
    assert abs(growth.corr(found.change)) < 0.2 and abs(growth.corr(found.z)) < 0.2


def test_recommend_finds_hidden_subreddits_twice_as_often_as_size(real_data, tmp_path):
    (dump,) = (real_data / "histories").iterdir()
    kept, held_out = [], defaultdict(set)
    with zstd.open(dump, "rt", options={zstd.DecompressionParameter.window_log_max: 31}) as lines:
        for row in map(json.loads, lines):
            if zlib.crc32(row["author"].encode()) % 5:
                kept.append(row)
            else:
                held_out[row["author"]].add(row["subreddit"].lower())
    quick = {"measures": "blend", "weekly": False, "analysis": False, "matrices": []}
    built = Built(tmp_path, write(tmp_path / "kept_comments.jsonl", kept), **quick)
    release, rng, hits = subsim.open_release(built.release.path), random.Random(0), []
    by_size = sorted(release.included, key=lambda name: -release.included[name]["n_authors"])
    giants, release.ranked = set(list(release.included)[:100]), cache(release.ranked)
    for _, subreddits in sorted(held_out.items()):
        known = sorted(subreddits & release.included.keys())
        if len(known) > 1 and (smaller := [name for name in known if name not in giants]):
            known.remove(hidden := rng.choice(smaller))
            answers = release.recommend(known, k=120, adult=True).subreddit, by_size[:200]
            left_out = giants | set(known)
            hits.append([hidden in [n for n in each if n not in left_out][:20] for each in answers])
    ours, size_alone = np.mean(hits, axis=0)
    print(f"Of {len(hits)} people, recommend finds {ours:.3f} and size alone {size_alone:.3f}.")
    assert ours >= 2 * size_alone
