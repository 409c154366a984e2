"""Why two subreddits are alike: their terms, their authors, and their place in each measure."""

from dataclasses import dataclass
from math import prod, sqrt
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from subsim.errors import SubsimError
from subsim.language_names import language_name
from subsim.measures import measure_named
from subsim.messages import counted
from subsim.reader.files import as_numpy
from subsim.reader.snapshot import Row, Snapshot, check_count
from subsim.reader.wording import why_unlisted
from subsim.release.contracts import SIGNAL_MEANINGS

BEYOND_LANGUAGE = 1.25  # times the term cosine that a shared language would give


@dataclass(frozen=True)
class MeasureScore:
    """A pair in one measure. A rank is None if the one is not among the other's neighbours."""

    measure: str
    score: float | None  # from a to b; None if the release does not hold it
    rank: int | None  # of b among a's neighbours
    reverse_rank: int | None
    why_unlisted: str  # what a rank of None means


@dataclass(frozen=True)
class Authors:
    in_a: int
    in_b: int
    shared: int | None
    expected: float | None  # if a's authors chose subreddits by size alone
    lift: float | None

    @property
    def expected_text(self) -> str:
        return format(self.expected, ",.1f" if (self.expected or 0) >= 1 else ".2g")


@dataclass(frozen=True)
class Terms:
    n_shared: int
    cosine: float
    # Each row has term, count_a, count_b, and its contribution to the cosine.
    contributing: list[Row]  # by contribution, which favours the rare
    characteristic: list[Row]  # by speakers * idf in both, which favours the much used


@dataclass(frozen=True)
class SharedLanguage:
    """Two subreddits in one language other than English share words, whatever their topics."""

    code: str
    alone: bool | None  # their terms are no closer than it makes others'; None if too few show

    @property
    def in_words(self) -> str:
        both = f"Both are written in {language_name(self.code)}"
        if self.alone is None:
            return f"{both}, so their words may be alike by language alone."
        if self.alone:
            return f"{both}, and their words are alike by language alone, as others' are."
        return f"{both}, and their words are more alike than that language alone would make them."


@dataclass(frozen=True)
class Explanation:
    release: str
    a: str
    b: str
    measures: list[MeasureScore]
    authors: Authors
    terms: Terms | None
    # Each signal's share of the blend score, largest first, if either is the other's neighbour.
    blend_shares: dict[str, float]
    language: SharedLanguage | None

    def authors_in_words(self) -> str:
        authors = self.authors
        if not authors.in_a or not authors.in_b:
            name = self.b if authors.in_a else self.a
            return f"No author of r/{name} is known, so their audiences cannot be compared."
        sizes = f"r/{self.a} has {counted(authors.in_a, 'author')} and r/{self.b} {authors.in_b:,}."
        if authors.shared is None:
            return f"{sizes} How many they share is not in this release: add wang to `--matrices`."
        shared = f"{sizes} They share {authors.shared:,}"
        if authors.expected is None:
            return f"{shared}."
        lift = f": a lift of {authors.lift:,.1f}" if authors.shared else ""
        return f"{shared}, where chance would give {authors.expected_text}{lift}."


def explain(release: Snapshot, first: str, second: str, k: int = 15) -> Explanation:
    check_count(k)
    a, b = release.find(first), release.find(second)
    if a == b:
        raise SubsimError(f"Both names are r/{a}. Give two different subreddits.")
    forward, backward = _listed(release, a, b), _listed(release, b, a)
    authors, visits = _authors(release, a, b, forward, backward)
    terms = _terms(release, a, b, k) if "tfidf_terms" in release.tables else None

    def score(measure: str) -> float | None:
        if measure in forward:
            return forward[measure]["score"]
        if measure in release.matrices:
            return release.mapped(measure).take([b], [a]).item()
        if measure in backward and measure_named(measure).symmetric:
            return backward[measure]["score"]
        if measure_named(measure).svd_of and measure in release.embedded:
            row, vectors = release.vectors(measure)
            return float(vectors[row[a]] @ vectors[row[b]]) if a in row and b in row else 0.0
        if measure == "term" and terms:
            return terms.cosine
        return _from_overlap(release, measure, authors, visits)

    def rank(listed: dict[str, Row], measure: str) -> int | None:
        return listed[measure]["rank"] if measure in listed else None

    def placed(measure: str) -> MeasureScore:
        found, ranks = score(measure), (rank(forward, measure), rank(backward, measure))
        # A directed score says nothing of the other direction.
        known = found if measure_named(measure).symmetric or not any(ranks) else None
        why = why_unlisted(measure, known, authors.shared, release.manifest)
        return MeasureScore(measure, found, *ranks, "" if all(ranks) else why)

    scores = [placed(m) for m in release.measures if m not in release.provenance.empty_measures]
    language = _shared_language(release, a, b, terms.cosine) if terms else None
    shares = _blend_shares(release, a, b)
    return Explanation(release.id, a, b, scores, authors, terms, shares, language)


def _blend_shares(release: Snapshot, a: str, b: str) -> dict[str, float]:
    for one, other in ((a, b), (b, a)) if "blend_signals" in release.tables else ():
        for row in release.rows("blend_signals", subreddit=one, neighbor=other).to_pylist():
            shares = {name: round(row[name], 4) for name in SIGNAL_MEANINGS if row[name]}
            return dict(sorted(shares.items(), key=lambda share: -share[1]))
    return {}


def _shared_language(release: Snapshot, a: str, b: str, cosine: float) -> SharedLanguage | None:
    code = release.included[a]["language"]
    if code in (None, "en") or release.included[b]["language"] != code:
        return None
    in_it = (name for name, facts in release.included.items() if facts["language"] == code)
    others = [name for name in in_it if name not in (a, b)][:2]
    if len(others) < 2 or not (between := _terms(release, others[0], others[1], 1).cosine):
        return SharedLanguage(code, None)
    # By language alone, a cosine is a product of two factors, each growing with a subreddit's
    # size. The two largest others in the language give what those factors are.
    with_others = [_terms(release, name, other, 1).cosine for name in (a, b) for other in others]
    return SharedLanguage(code, cosine <= BEYOND_LANGUAGE * sqrt(prod(with_others)) / between)


def _listed(release: Snapshot, name: str, neighbor: str) -> dict[str, Row]:
    rows = release.rows("neighbors", subreddit=name, neighbor=neighbor)
    return {row["measure"]: row for row in rows.to_pylist()}


def _authors(
    release: Snapshot, a: str, b: str, forward: dict[str, Row], backward: dict[str, Row]
) -> tuple[Authors, float | None]:
    """The overlap, and V: all visits by a's authors, if the release holds enough to tell."""
    in_a, in_b = (release.included[name]["n_authors"] for name in (a, b))
    if not in_a or not in_b:
        return Authors(in_a, in_b, 0, None, None), None
    share = in_b / release.n_authorships
    listed = [*forward.values(), *backward.values()]
    shared = listed[0]["shared_authors"] if listed else None
    visits = None
    if "wang" in release.matrices:
        matrix = release.mapped("wang")
        overlaps = matrix.take([a])[:, 0]
        shared, visits = int(overlaps[matrix.position[b]]), float(overlaps.sum(dtype=np.float64))
    elif forward and shared and release.settings["relevancy_visits"] == "authors":
        visits = shared / listed[0]["lift"] / share
    if shared is None or visits is None:
        return Authors(in_a, in_b, shared, None, None), None
    return Authors(in_a, in_b, shared, visits * share, shared / (visits * share)), visits


def _from_overlap(
    release: Snapshot, measure: str, authors: Authors, visits: float | None
) -> float | None:
    if not (formula := measure_named(measure).formula):
        return None
    known = {
        "shared_authors": authors.shared,
        "authors_of_a": authors.in_a,
        "authors_of_b": authors.in_b,
        "visits": authors.shared if release.settings["relevancy_visits"] == "authors" else None,
        "total_visits": visits,
        "visit_share": authors.in_b / max(1, release.n_authorships),
    }
    # None becomes NaN, so a formula that needs a figure which the release lacks gives NaN.
    pair: Any = SimpleNamespace(**{name: np.float64(value) for name, value in known.items()})
    with np.errstate(all="ignore"):
        return float(score) if np.isfinite(score := formula(pair)) else None


def _terms(release: Snapshot, a: str, b: str, k: int) -> Terms:
    # Top terms rank by this. A release of format 1 does not count people.
    usage = "speakers" if release.manifest.format_version > 1 else "tf"
    columns = list({"term", "tf", "idf", "tf_idf", usage})
    x, y = (release.rows("tfidf_terms", columns, subreddit=name) for name in (a, b))
    places = pc.index_in(x["term"], value_set=y["term"])
    in_x, in_y = x.filter(pc.is_valid(places)), y.take(pc.drop_null(places))
    if not len(in_x) or not as_numpy(in_x["idf"]).any():
        return Terms(len(in_x), 0.0, [], [])

    norms = np.linalg.norm(as_numpy(x["tf_idf"])) * np.linalg.norm(as_numpy(y["tf_idf"]))
    contribution = as_numpy(in_x["tf_idf"]) * as_numpy(in_y["tf_idf"]) / norms
    count_a, count_b = as_numpy(in_x["tf"]), as_numpy(in_y["tf"])
    prominence = as_numpy(in_x["idf"]) ** 2 * as_numpy(in_x[usage]) * as_numpy(in_y[usage])
    prominence *= np.minimum(count_a, count_b) > 1  # a term that one used once is not much used

    def top(weights: np.ndarray) -> list[Row]:
        least = np.partition(weights, -k)[-k] if k < len(weights) else 0
        terms = {at: in_x["term"][at].as_py() for at in np.flatnonzero(weights >= least).tolist()}
        first = sorted(terms, key=lambda at: (-weights[at], terms[at]))[:k]
        columns = {"count_a": count_a, "count_b": count_b, "contribution": contribution}
        return [
            {"term": terms[at]} | {name: values[at].item() for name, values in columns.items()}
            for at in first
            if weights[at] > 0
        ]

    return Terms(len(in_x), float(contribution.sum()), top(contribution), top(prominence))
