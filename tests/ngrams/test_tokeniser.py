import html
import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subsim.ngrams.collocations import PhraseTrie, merge_phrases
from subsim.ngrams.tokeniser import BREAK, tokenise
from subsim.text.query import query_terms


def sentences(*bodies, hidden=()):
    """Each body's words, with | wherever a phrase could not cross."""
    words = tokenise(pl.Series(bodies, dtype=pl.String), hidden)
    keep_strings = ["|" if n == BREAK else words.vocabulary[int(n)] for n in words.stream]
    said = (" ".join(keep_strings[a:b]) for a, b in zip([0, *words.ends], words.ends, strict=False))
    return [re.sub(r"\|( \|)+", "|", text).strip("| ") for text in said]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Hello, World! New line\nhere", "hello | world | new line | here"),
        ("DON’T don't don&#39;t", "don't don't don't"),
        (
            "C++ and C# on Node.js 3.5 in the U.S. at AT&amp;T",
            "c++ and c# on node.js 3.5 in the u.s | at at&t",
        ),
        ("sci-fi and/or snake_case", "sci fi and or snake_case"),
        ("**bold** _italic_ ~~gone~~ ^up `code` # title", "bold italic gone up code title"),
        ("&gt; quoted\n\nreply", "reply"),
        ("> quoted\nreply > this", "reply this"),
        ("before\n> quoted\nafter", "before | after"),
        ("  > quoted\nreply", "reply"),
        ("\tcode\nreply", "reply"),
        ("before\n\tcode\nafter", "before | after"),
        ("&gt;!a spoiler!&lt;", "a spoiler"),
        ("a&amp;#x200B; &amp;nbsp;b &amp; c\u200bd", "a b cd"),
        ("before\n```python\nx = code\n```\nafter", "before | after"),
        ("before\n\n    x = code\n\tmore()\n\nafter", "before | after"),
        ("* list\n    * nested item", "list | nested item"),
        ("see [the docs](https://a.org/x_(y)) now", "see the docs now"),
        ('[spoiler](/s "hidden words") [](#emote)', "spoiler"),
        ("[https://a.org/x](https://a.org/x) www.b.net/y youtu.be/z i.imgur.com/a.gifv", ""),
        ("go to example.co.uk or me@example.org today", "go to | or | today"),
        ("![gif](giphy|abc|downsized) ![img](emote|t5_x|1)", ""),
        ("thanks u/Some\\_Name-1, /u/other and r/u_third", "thanks | and"),
        ("[hi u/name](https://a.org) (/user/name) U/NAME", "hi"),
        ("try /r/Python or r/learn\\_rust. you/me", "try r/python or r/learn_rust | you me"),
        (
            "Привет мир ΓΕΙΑ हिन्दी مرحبا 日本語。한국어 Ünï",
            "привет мир γεια हिन्दी مرحبا 日本語 | 한국어 ünï",
        ),
        ("ｆｕｌｌ 𝐛𝐨𝐥𝐝 cafe\u0301 Brand™ 😀 ❤️", "full bold café brand"),
        ("中国政府的问题，abc是什么", "中国 政府 的 问题 | abc 是 什么"),
        ("東京に行く ฉันชอบกินข้าว", "東京 に 行く ฉัน ชอบ กิน ข้าว"),
        ("add @Some.Handle_1 (@two) or Name#1234 @ noon", "add | or | noon"),
        ("call 5551234567 or 555.123.4567, code x123456", "call | or | code"),
        ("tip 1BoatSLRHtKNngkdXEeobR76b53LETtpyT 0x52908400098527886E0F7 a1b2c3d4e5", "tip"),
        (
            "rtx3090 2b2t 1080ti h1z1 100,000 antidisestablishment",
            "rtx3090 2b2t 1080ti h1z1 100,000 antidisestablishment",
        ),
        ("a" * 61 + " nul\0byte", "nul byte"),
        ("I'm a bot laner, and I am a botanist", "i'm a bot laner | and i am a botanist"),
        ("TL;DR: fine", "tl;dr | fine"),
        ("If this post was removed, why?", "if this post was removed | why"),
        ("the post was [removed] by mods", "the post was removed by mods"),
    ],
)
def test_words(body, expected):
    assert sentences(body) == [expected]


@pytest.mark.parametrize(
    "body",
    [
        "[deleted]",
        "[removed]",
        "[ Removed by Reddit ]",
        "[ Removed by Reddit on account of violating the content policy. ]",
        "Read the rules.\n\n*I am a bot, and this action was performed automatically.*",
        "Summary here. ^^I ^^am ^^a ^^bot ^^| ^^[info](https://a.org)",
        "Mirror! ^(I'm&amp;#32;a&amp;#32;bot)",
        "Beep boop, I’m a bot.",
        "Hello! This post/comment has been removed under rule 4.",
        "Thanks for posting. Sadly it was removed for the following reason(s): off topic",
        "Flair added. *I'm a bot so tell a moderator if that is wrong*",
        "Sorry, your submission has been removed for breaking rule 2.",
        "lamp river shoe\n\n*This post was mass deleted and anonymized with [Redact](https://a.org)*",
    ],
)
def test_placeholders_and_notices_give_no_words(body):
    assert sentences("before", body, "after") == ["before", "", "after"]


def test_a_hidden_name_gives_no_word_however_it_is_typed():
    typed = "Ann, ann's **ANN** annie joann \\_bo-b\\_ bo-b bo b cy_1 cy_12"
    assert sentences(typed, hidden=["ann", "_bo-b_", "cy_1"]) == ["s | annie joann | bo b | cy_12"]


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a.",
        "[",
        "](",
        "](x(",
        "```x",
        "![img](",
        "&amp;",
        "&",
        "u/",
        "a@",
        "@",
        "a1",
        "中",
        "i ",
        "^",
        "\n>",
    ],
)
def test_huge_bodies_of_unclosed_markup(unit):
    """Under a pattern that took quadratic time, these would not finish."""
    huge = "bot > " + unit * (400_000 // len(unit))
    assert sentences(huge, "fine")[1] == "fine"
    assert sentences("bot > &" + "amp;" * 100_000 + "#65;") == ["bot a"]


PIECES = [*"ab É日 \n\t.'’&<>*[]()\\/\0", "```", "    ", "u/", "http://", "I am a bot", "](", "!"]
bodies = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@given(st.lists(bodies | st.text(max_size=12), max_size=6))
def test_a_body_reads_alike_in_any_company(bodies):
    assert sentences(*bodies) == [sentences(body)[0] for body in bodies]


@given(bodies)
def test_the_escaped_form_reads_as_the_plain_one(body):
    assert sentences(html.escape(body, quote=False)) == sentences(body)


@given(st.lists(st.text("abcé", min_size=1, max_size=20), max_size=300))
def test_plain_words_come_back_as_they_were(words):
    assert sentences(" ".join(words)) == [" ".join(words)]


PIECES = [
    "New",
    "york",
    "CITY",
    "the",
    "of",
    "c++",
    "U.S.",
    "don’t",
    "r/Python",
    "u/someone",
    "3.5",
]
PIECES += [
    "&amp;",
    "&#39;",
    "www.a.com/b",
    "a@b.org",
    "東京タワー",
    "です",
    "ÉTÉ",
    "ｆｕｌｌ",
    "1234567",
]
PIECES += [
    "हिन्दी",
    "İ",
    "ΟΔΟΣ",
    "x" * 61,
    "*",
    "\u200b",
    "\ufe0f",
    ",",
    "-",
    "_",
    " ",
    " ",
    " ",
    "\n",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES) | st.sampled_from(["new york ", " city"]), max_size=12))
def test_a_query_gives_the_terms_of_a_comment(pieces):
    text, phrases = re.sub(" +", " ", "".join(pieces)), ["new york", "new york city", "york of the"]
    terms = merge_phrases(tokenise(pl.Series([text])), PhraseTrie.of(pl.Series(phrases)))
    expected = terms.vocabulary.gather(terms.stream[terms.stream != BREAK]).to_list()
    assert query_terms(text, phrases) == expected
