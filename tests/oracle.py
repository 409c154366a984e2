"""The methods, written the slow and obvious way. It shares only the stop words with subsim."""

import math
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

from subsim.kernels.stop_words import STOP_WORDS


def day(row):
    return datetime.fromtimestamp(row["created_utc"], UTC).date()


def week(row):
    return day(row) - timedelta(days=day(row).weekday())


def public(rows):
    return [row for row in rows if not row["subreddit"].startswith("u_")]


def speaking(rows, excluded=()):
    return [r for r in public(rows) if r["author"].lower() not in ("automoderator", *excluded)]


def sentences(row):
    return [] if row["body"] == "[removed]" else [s.split() for s in row["body"].split(". ")]


def phrases(sentences, min_count, min_pmi):
    counts = Counter(
        tuple(words[at : at + n])
        for words in sentences
        for n in range(1, 5)
        for at in range(len(words) - n + 1)
    )
    total = sum(map(len, sentences))
    found = {}
    for gram, count in counts.items():
        pmi = math.log(count / total) - sum(math.log(counts[(word,)] / total) for word in gram)
        if len(gram) > 1 and count >= min_count and pmi >= min_pmi and set(gram) - STOP_WORDS:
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
    def __init__(self, rows, names, phrases, settings, excluded=()):
        self.names, self.settings = names, settings
        self.terms, self.authors = defaultdict(Counter), defaultdict(Counter)
        for row in speaking(rows, excluded):
            name = row["subreddit"].lower()
            for words in sentences(row):
                self.terms[name].update(terms(words, phrases))
            if row["author"] != "[deleted]":
                self.authors[name][row["author"].lower()] += 1
        self.term_weights, self.author_weights = self.weigh(self.terms), self.weigh(self.authors)

    def weigh(self, counts):
        df = Counter(feature for name in self.names for feature in counts[name])
        weights = {name: {} for name in self.names}
        for name in self.names:
            for feature, tf in counts[name].items():
                if self.settings.min_df <= df[feature] <= (self.settings.max_df or math.inf):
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
