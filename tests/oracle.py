"""The methods, written the slow and obvious way. It shares only lists of words with subsim."""

import math
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

from subsim.ngrams.function_words import all_function_words, function_words
from subsim.text.stop_words import LIGHT_WORDS, STOP_WORDS


def day(row):
    return datetime.fromtimestamp(row["created_utc"], UTC).date()


def week(row):
    return day(row) - timedelta(days=day(row).weekday())


def public(rows):
    return [row for row in rows if not row["subreddit"].startswith("u_")]


def speaking(rows, excluded=()):
    silent = ("automoderator", *excluded)
    return [
        row
        for row in public(rows)
        if row["author"].lower() not in silent and not row["author"].endswith("-ModTeam")
    ]


def sentences(row):
    if row["body"] == "[removed]" or row.get("distinguished"):
        return []
    return [sentence.split() for sentence in row["body"].split(". ")]


def copies(rows):
    """The ids of comments that repeat an earlier body of their month, of 40 bytes or more."""
    first, found = {}, set()
    for row in sorted(rows, key=lambda row: row["created_utc"]):
        original = first.setdefault((f"{day(row):%Y-%m}", row["body"]), row["id"])
        if original != row["id"] and len(row["body"].encode()) >= 40:
            found.add(row["id"])
    return found


def person(row):
    return row["body"] if row["author"] == "[deleted]" else row["author"].lower()


def is_someone(row, copied):
    return row["author"] != "[deleted]" or row["id"] not in copied


def looks_foreign(row):
    words = [word for sentence in sentences(row) for word in sentence]
    return len(words) >= 4 and sum(word in STOP_WORDS for word in words) < len(words) / 4


def phrases(rows, min_count, min_pmi, min_speakers):
    counts, foreign, people, copied = Counter(), Counter(), defaultdict(set), copies(rows)
    for row in speaking(rows):
        for words in sentences(row):
            for gram in (
                tuple(words[a : a + n]) for n in range(1, 5) for a in range(len(words) - n + 1)
            ):
                counts[gram] += 1
                foreign[gram] += looks_foreign(row)
                people[gram] |= {person(row)} if is_someone(row, copied) else set()
    total = sum(count for gram, count in counts.items() if len(gram) == 1)
    found, foreign_words = {}, set(all_function_words())
    for gram, count in counts.items():
        pmi = math.log(count / total) - sum(math.log(counts[(word,)] / total) for word in gram)
        edges = {gram[0], gram[-1]}
        filler = edges & (STOP_WORDS | LIGHT_WORDS) or (
            edges & foreign_words and foreign[gram] > count / 2
        )
        spoken = min_speakers == 1 or len(people[gram]) >= min_speakers
        if len(set(gram)) > 1 and count >= min_count and pmi >= min_pmi and spoken and not filler:
            found[" ".join(gram)] = (count, pmi)
    return found


def terms(words, phrases):
    while words:
        n = max(n for n in range(1, 5) if n == 1 or " ".join(words[:n]) in phrases)
        term, words = " ".join(words[:n]), words[n:]
        if term not in STOP_WORDS:
            yield term


def top(rows, top_n, min_comments):
    sizes = Counter(row["subreddit"].lower() for row in public(rows))
    ranked = sorted(sizes, key=lambda name: (-sizes[name], name))
    return sorted([name for name in ranked if sizes[name] >= min_comments][:top_n])


def dot(x, y):
    return sum(x[key] * y[key] for key in x if key in y)


def cosine(x, y):
    norms = math.sqrt(dot(x, x) * dot(y, y))
    return dot(x, y) / norms if norms else 0


class Oracle:
    def __init__(self, rows, names, phrases, built, excluded=(), held=None, also=()):
        """`rows` are the period's, of those `held`. Languages are as the release gives them.

        Those in `also` get vectors, but have no part in idf.
        """
        self.names, self.also, self.settings = names, also, built.settings
        languages = {row["subreddit"]: row["language"] or "en" for row in built.table("subreddits")}
        self.terms, self.authors = defaultdict(Counter), defaultdict(Counter)
        everywhere, self.speakers, copied = defaultdict(set), defaultdict(set), copies(held or rows)
        for row in speaking(rows, excluded):
            name = row["subreddit"].lower()
            for term in (term for words in sentences(row) for term in terms(words, phrases)):
                everywhere[term] |= {person(row)} if is_someone(row, copied) else set()
                if term not in function_words(languages[name]):
                    self.terms[name][term] += 1
                    self.speakers[name, term] |= set() if row["id"] in copied else {person(row)}
            if row["author"] != "[deleted]":
                self.authors[name][row["author"].lower()] += 1
        floor = self.settings.min_speakers
        self.private = {term for term, people in everywhere.items() if floor > max(1, len(people))}
        self.term_weights = self.weigh(self.terms, self.private)
        self.author_weights = self.weigh(self.authors, ())

    def weigh(self, counts, private):
        df = Counter(feature for name in self.names for feature in counts[name])
        weights = {name: {} for name in (*self.names, *self.also)}
        for name in weights:
            for feature, tf in counts[name].items():
                common = self.settings.min_df <= df[feature] <= (self.settings.max_df or math.inf)
                if common and feature not in private:
                    relative = tf / max(counts[name].values())
                    idf = math.log(len(self.names) / df[feature])
                    weights[name][feature] = (tf, relative, idf, (0.5 + 0.5 * relative) * idf)
        return weights

    def shared(self, a, b):
        return len(set(self.authors[a]) & set(self.authors[b]))

    def visits(self, a, b):
        if self.settings.relevancy_visits == "authors":
            return self.shared(a, b)
        return sum(self.authors[b][author] for author in self.authors[a])

    def expectation(self, a, b):
        everyone = sum(self.visits(c, c) for c in self.names)
        return sum(self.visits(a, c) for c in self.names), self.visits(b, b) / (everyone or 1)

    def lift(self, a, b):
        v, p = self.expectation(a, b)
        return self.visits(a, b) / (v * p) if v * p else None

    def score(self, measure, a, b):
        if measure in ("term", "author", "author_tf"):
            weights = self.term_weights if measure == "term" else self.author_weights
            which = 1 if measure == "author_tf" else 3
            return cosine(*({f: w[which] for f, w in weights[name].items()} for name in (a, b)))
        o = self.shared(a, b)
        if measure == "wang":
            return o
        if measure == "jaccard":
            return o and o / (self.shared(a, a) + self.shared(b, b) - o)
        v, p = self.expectation(a, b)
        return v * p * (1 - p) and (self.visits(a, b) - v * p) / math.sqrt(v * p * (1 - p))

    def neighbors(self, measure):
        """{(subreddit, rank): (neighbour, score)}"""
        floor = 0 if measure == "term" else self.settings.min_shared_authors
        sampled = measure in ("term", "author", "author_tf")
        least = self.settings.similarity_threshold if sampled else 0
        found = {}
        for a in self.names:
            others = [b for b in self.names if b != a and self.shared(a, b) >= floor]
            scores = {b: round(self.score(measure, a, b), 9) for b in others}
            ranked = sorted((-s, b) for b, s in scores.items() if s > 0 and s >= least)
            for rank, (score, b) in enumerate(ranked[: self.settings.top_k], 1):
                found[a, rank] = (b, -score)
        return found
