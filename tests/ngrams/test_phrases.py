import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
from subsim.hashing.keys import cut_evenly, keys_of
from subsim.ngrams.collocations import PhraseTrie, default_min_count, merge_phrases
from subsim.ngrams.counting import count_features, in_counting_order
from subsim.ngrams.speakers import NOBODY, first_speakers, with_enough
from subsim.ngrams.tokeniser import BREAK, tokenise

words = st.sampled_from(["kab", "lod", "mif", "the", "of"])
sentences = st.lists(st.lists(words, max_size=9), max_size=5)
phrase_lists = st.sets(st.lists(words, min_size=2, max_size=4).map(" ".join), max_size=12)


@given(sentences, phrase_lists)
def test_longest_phrase_wins_left_to_right_within_a_sentence(sentences, phrases):
    said = tokenise(pl.Series([". ".join(map(" ".join, sentences))]))
    merged = merge_phrases(said, PhraseTrie.of(pl.Series(sorted(phrases), dtype=pl.String)))
    terms = merged.vocabulary.gather(merged.stream[merged.stream != BREAK]).to_list()
    assert terms == [term for words in sentences for term in oracle.terms(words, phrases)]


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3, st.booleans(), st.lists(words, max_size=4))))
def test_counts_and_speakers(rows):
    schema = {
        "subreddit_key": int,
        "week_index": int,
        "speaker_key": int,
        "is_copied_text": bool,
        "body": str,
    }
    frame = pl.DataFrame([(*row[:4], " ".join(row[4])) for row in rows], schema, orient="row")
    comments = in_counting_order(frame)
    counts, vocabulary, _ = count_features(comments, tokenise(comments["body"]), 3)
    got = counts.with_columns(vocabulary["string"].gather(counts["feature"])).rows_by_key(
        ["subreddit_key", "string"], named=True
    )
    assert set(got) == {(row[0], word) for row in rows for word in row[4]}
    for (subreddit, word), (counted,) in got.items():
        for week in range(3):
            here = [row for row in rows if row[:2] == (subreddit, week)]
            assert counted[f"tf{week}"] == sum(row[4].count(word) for row in here)
            assert counted[f"speaker_counts{week}"] == len(
                {r[2] for r in here if word in r[4] and not r[3]}
            )


uses = st.tuples(st.integers(0, 2), st.integers(0, 6), st.lists(st.integers(BREAK, 3), max_size=4))


@given(st.lists(st.lists(uses, max_size=8), max_size=4), st.integers(1, 5), st.integers(0, 9))
def test_the_first_speakers_of_any_parts_tell_which_terms_have_enough(parts, enough, limit):
    def listed(comments):
        stream = np.array([term for *_, terms in comments for term in terms], np.int32)
        ends = np.cumsum([len(terms) for *_, terms in comments], dtype=np.int64)
        frame = pl.DataFrame(
            [c[:2] for c in comments], {"week_index": int, "speaker": int}, orient="row"
        )
        return first_speakers(stream, ends, frame, np.arange(4), enough).filter(
            pl.col("week_index") > 0
        )

    def people(term):
        said = (comment for comments in parts for comment in comments)
        return {speaker for week, speaker, terms in said if week and term in terms} - {NOBODY}

    found = with_enough(map(listed, parts), enough, limit)
    assert sorted(found) == [term for term in range(4) if len(people(term)) >= enough]


def test_keys_are_those_that_stored_comments_are_sorted_by():
    def splitmix(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    def key(text):
        state, data = 0, text.encode()
        for at in range(0, len(data), 8):
            state = splitmix(state ^ int.from_bytes(data[at : at + 8], "little"))
        return state

    texts = ["", "f22fgrd", "askreddit", "exactly8", "ünïcödé and rather long"]
    assert keys_of(pl.Series(texts)).view(np.uint64).tolist() == list(map(key, texts))


@given(st.lists(st.integers(0, 50), min_size=1), st.integers(1, 60))
def test_cuts_cover_everything_and_stay_near_the_limit(weights, limit):
    runs = cut_evenly(np.array(weights), limit)
    assert [n for start, stop in runs for n in range(start, stop)] == list(range(len(weights)))
    assert all(stop - start == 1 or sum(weights[start:stop]) <= 2 * limit for start, stop in runs)


@pytest.mark.parametrize(("words", "floor"), [(0, 10), (300_000, 10), (10**9, 494), (10**11, 3500)])
def test_the_count_floor_scales_with_the_sample(words, floor):
    assert default_min_count(words) == floor
