"""One contract per published table. Schemas, expectations and the data dictionary come from it."""

from dataclasses import dataclass, replace

import pyarrow as pa

from subsim.measures import MEASURES


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    meaning: str
    minimum: float | None = None
    maximum: float | None = None
    nullable: bool = False
    values: tuple[str, ...] = ()
    since: int = 1  # the first format version of releases that has it


@dataclass(frozen=True)
class Contract:
    name: str
    meaning: str
    key: tuple[str, ...]
    columns: tuple[Column, ...]

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])

    def as_of(self, format_version: int) -> Contract:
        """The contract that a release of an earlier format was published under."""
        return replace(self, columns=tuple(c for c in self.columns if c.since <= format_version))


CONTRACTS: dict[str, Contract] = {}


def table(name: str, meaning: str, key: str, *columns: Column) -> None:
    """Declare a published table. `key` names the columns that identify a row, with spaces."""
    CONTRACTS[name] = Contract(name, meaning, tuple(key.split()), columns)


TEXT, COUNT, SMALL, REAL = pa.string(), pa.int64(), pa.int32(), pa.float64()
SHARE = pa.float32()

EXCLUDED_REASONS = (
    "outside_period",
    "not_in_list",
    "nsfw",
    "too_few_comments",
    "too_few_authors",
    "below_top_n",
)

SUBREDDIT = Column("subreddit", TEXT, "Lower-cased name, without r/.")
NEIGHBOR = Column("neighbor", TEXT, "The other subreddit.")
MEASURE = Column("measure", TEXT, "The similarity measure.", values=tuple(MEASURES))
WEEK = Column("week", pa.date32(), "The week's Monday, UTC.")
RANK = Column("rank", SMALL, "From 1, by descending score; ties by name.", 1)
SCORE = Column("score", REAL, "Similarity by the measure; positive.", 0)
TERM = Column("term", TEXT, "A word, or a phrase written with spaces.")
AUTHOR = Column("pseudonym", TEXT, "Keyed hash of the author's name; stable within one home.")
N_COMMENTS = Column("n_comments", COUNT, "Distinct valid comments, placeholders included.", 0)
N_AUTHORS = Column("n_authors", COUNT, "Distinct authors, without deleted and excluded ones.", 0)
SHARED_AUTHORS = Column("shared_authors", COUNT, "Distinct authors who commented in both.", 0)
SPEAKERS = Column(
    "speakers", COUNT, "Different people who used it there, copies aside.", 0, since=2
)
WEIGHTS = (
    Column("tf", COUNT, "Times it occurs in the subreddit.", 1),
    Column("relative_tf", REAL, "tf over the subreddit's largest tf, before any filter.", 0, 1),
    Column("idf", REAL, "ln(included subreddits / those that have it).", 0),
    Column("tf_idf", REAL, "(0.5 + 0.5 * relative_tf) * idf.", 0),
)
WEEKLY_MEASURES = ("term", "author", "author_tf")


table(
    "subreddits",
    "Every subreddit seen, profile pages aside, and why any is left out.",
    "subreddit",
    SUBREDDIT,
    N_COMMENTS,
    N_AUTHORS,
    Column("comments_rank", SMALL, "From 1, by n_comments; ties by name.", 1),
    Column(
        "nsfw",
        pa.bool_(),
        "At least half of its submissions are over_18. Null if none is held.",
        nullable=True,
    ),
    Column("adult", pa.bool_(), "Whether it is taken to be for adults only.", since=2),
    Column(
        "adult_source",
        TEXT,
        "What says so: its metadata, its submissions, or inference from text, name and neighbours.",
        values=("metadata", "submissions", "inferred"),
        since=2,
    ),
    Column(
        "language",
        TEXT,
        "ISO 639 code of its main language. Null if its text is too scant or mixed to tell.",
        nullable=True,
        since=2,
    ),
    Column("included", pa.bool_(), "Whether it has vectors and neighbours."),
    Column(
        "excluded_reason",
        TEXT,
        "Why it is not included. Null if it is.",
        nullable=True,
        values=EXCLUDED_REASONS,
    ),
    Column(
        "n_comments_held", COUNT, "Its comments in all the dumps, whatever the dates.", 0, since=2
    ),
)

DROPPED = (
    Column("dropped_blank", COUNT, "Empty lines, and a CSV file's header and title.", 0),
    Column("dropped_bad_json", COUNT, "Lines that are not one JSON object in UTF-8.", 0),
    Column(
        "dropped_bad_csv",
        COUNT,
        "Rows of CSV with too few or many cells, or a stray quote.",
        0,
        since=2,
    ),
    Column("dropped_no_id", COUNT, "Rows with no usable id.", 0),
    Column("dropped_no_subreddit", COUNT, "Rows with no usable subreddit.", 0),
    Column("dropped_no_author", COUNT, "Submissions with no author.", 0),
    Column("dropped_bad_time", COUNT, "Rows with no time, or one before 2005-06 or to come.", 0),
    Column("dropped_wrong_kind", COUNT, "Submissions among comments, or the reverse.", 0, since=2),
    Column("dropped_duplicate", COUNT, "Repeats of a row kept from this or another source.", 0),
)
table(
    "coverage",
    "What became of every line of every source: lines_read = kept + the dropped columns.",
    "source_sha256 month",
    Column("source", TEXT, "File name of the dump."),
    Column("source_sha256", TEXT, "SHA-256 of the file."),
    Column("kind", TEXT, "What the file holds.", values=("comments", "submissions", "subreddits")),
    Column(
        "month",
        TEXT,
        "YYYY-MM, UTC. Null for lines with no usable time, and for metadata.",
        nullable=True,
    ),
    Column("lines_read", COUNT, "Lines of the source that belong to the month.", 0),
    Column("kept", COUNT, "Distinct valid rows.", 0),
    *DROPPED,
    Column("kept_on_profiles", COUNT, "Of those kept, the rows on u_ profile pages.", 0),
    Column("kept_outside_period", COUNT, "Of the other kept rows, those outside the period.", 0),
)

table(
    "completeness",
    "The share of Reddit's comments that is held of each day of a monthly or daily dump.",
    "day",
    Column("day", pa.date32(), "UTC."),
    replace(N_COMMENTS, meaning="Distinct valid comments, profile pages included."),
    Column(
        "share",
        REAL,
        "n_comments over the ids that Reddit gave out that day. Null if the ids are not serial.",
        0,
        1,
        nullable=True,
    ),
)

table(
    "phrases",
    "The phrase list that the terms were counted with.",
    "phrase",
    Column("phrase", TEXT, "Two to four words, with spaces."),
    Column("count", COUNT, "Times it occurs in the pass 1 sample.", 1),
    Column("pmi", REAL, "Pointwise mutual information, in nats."),
)

table(
    "tfidf_terms",
    "Each included subreddit's term vector.",
    "subreddit term",
    SUBREDDIT,
    TERM,
    *WEIGHTS,
    SPEAKERS,
)
table(
    "tfidf_authors",
    "Each included subreddit's author vector.",
    "subreddit pseudonym",
    SUBREDDIT,
    AUTHOR,
    *WEIGHTS,
)

table(
    "top_terms",
    "The terms that most mark each subreddit out.",
    "subreddit term",
    SUBREDDIT,
    TERM,
    RANK,
    replace(SCORE, meaning="speakers * idf."),
    SPEAKERS,
)

table(
    "term_speakers",
    "Where each term is used by two people or more, whatever its df. It is sorted by term.",
    "term subreddit",
    TERM,
    SUBREDDIT,
    replace(SPEAKERS, minimum=2),
    Column("all_speakers", COUNT, "The term's speakers, summed over all included subreddits.", 2),
)

table(
    "neighbors",
    "Each subreddit's most similar others, by each measure, with the evidence.",
    "measure subreddit neighbor",
    MEASURE,
    SUBREDDIT,
    NEIGHBOR,
    RANK,
    SCORE,
    SHARED_AUTHORS,
    Column(
        "lift",
        REAL,
        "Visits to the neighbour over those expected. Null if either has no known author.",
        0,
        nullable=True,
    ),
)

SIGNAL_MEANINGS = {
    "text": "They use the same terms",
    "authors": "The same people comment",
    "names": "Their names are alike, or one uses the words in the other's",
    "mentions": "One mentions the other",
    "walks": "Short chains of nearest neighbours link them",
    "circles": "They are close to the same other subreddits",
}
table(
    "blend_signals",
    "Each signal's share of the score of each neighbour by blend. The shares add up to 1; "
    "that of text or authors is negative where it speaks against the pair.",
    "subreddit neighbor",
    SUBREDDIT,
    NEIGHBOR,
    *(Column(name, SHARE, f"{meaning}.") for name, meaning in SIGNAL_MEANINGS.items()),
)

table(
    "weekly_neighbors",
    "Neighbours in each week, which has its own subreddits and idf.",
    "week measure subreddit neighbor",
    WEEK,
    replace(MEASURE, values=WEEKLY_MEASURES),
    SUBREDDIT,
    NEIGHBOR,
    RANK,
    SCORE,
)

PARTIAL = Column(
    "partial",
    pa.bool_(),
    "One of its days is outside the period or the monthly and daily dumps, has no comment, or "
    "has under 75% of Reddit's comments.",
)
DENSITIES = (
    *(
        Column(
            f"density_{measure}",
            REAL,
            f"Summed {measure} similarity to the others; it grows with their number. "
            "Null if not computed, if its vector is empty, or if all the others' are.",
            0,
            nullable=True,
        )
        for measure in WEEKLY_MEASURES
    ),
    Column("n_subreddits", SMALL, "Subreddits that the period includes.", 1, since=2),
    *(
        Column(
            f"mean_{measure}",
            REAL,
            f"density_{measure} over the number of others, to compare periods by.",
            0,
            nullable=True,
            since=2,
        )
        for measure in WEEKLY_MEASURES
    ),
)
table(
    "weekly_subreddits",
    "The subreddits included in each week.",
    "week subreddit",
    WEEK,
    SUBREDDIT,
    N_COMMENTS,
    PARTIAL,
    *DENSITIES,
)

PERIOD = Column("period", TEXT, "2019-10-07 (the week's Monday), 2019-10, 2019-Q4 or 2019; UTC.")
table(
    "panel",
    "Every pair of the cohort in every period that has comments. Null means not measurable.",
    "period a b",
    PERIOD,
    Column("a", TEXT, "The subreddit whose name comes first."),
    Column("b", TEXT, "The other."),
    *(replace(c, name=f"{c.name}_{side}") for c in (N_COMMENTS, N_AUTHORS) for side in "ab"),
    SHARED_AUTHORS,
    *(
        Column(name, REAL, meaning, 0, nullable=True)
        for name, meaning in {
            "expected_authors": "Shared, if a's authors chose subreddits by size alone.",
            "lift": "shared_authors over expected_authors.",
            "lift_low": "The lower end of its 95% interval.",
            "lift_high": "The upper end.",
        }.items()
    ),
    *(
        Column(name, REAL, MEASURES[name].meaning, 0, 1, nullable=True)
        for name in ("jaccard", *WEEKLY_MEASURES)
    ),
    PARTIAL,
    Column("n_subreddits", SMALL, "Those that the period includes, which idf and chance go by.", 0),
)
table(
    "panel_density",
    "Each subreddit of the cohort in every period, against all that the period would include.",
    "period subreddit",
    PERIOD,
    SUBREDDIT,
    N_COMMENTS,
    N_AUTHORS,
    PARTIAL,
    *(replace(c, minimum=0) for c in DENSITIES),
)

for period in (CONTRACTS["tfidf_terms"], CONTRACTS["tfidf_authors"]):
    meaning = f"As {period.name}, with each week standing alone."
    table(f"weekly_{period.name}", meaning, " ".join(["week", *period.key]), WEEK, *period.columns)

table(
    "embeddings",
    "The vectors whose dot products are an LSA measure. A subreddit with none has no row.",
    "measure subreddit",
    MEASURE,
    SUBREDDIT,
    Column("vector", pa.list_(pa.float32()), "Of unit length; the leading axes come first."),
)

table(
    "clusters",
    "Each included subreddit's cluster, and its community within that.",
    "subreddit",
    SUBREDDIT,
    Column(
        "cluster",
        SMALL,
        "An id that lasts between releases while the cluster does. Null if it is in none.",
        0,
        nullable=True,
    ),
    Column("label", TEXT, "The terms that most mark the cluster out.", nullable=True),
    Column(
        "strength",
        REAL,
        "How firmly its nearest neighbours share its cluster. Under 0.5, it is in none.",
        0,
        1,
        since=2,
    ),
    Column(
        "community",
        SMALL,
        "A part of its cluster with about 5 to 40 members. The id lasts as a cluster's does.",
        0,
        nullable=True,
        since=2,
    ),
    Column("community_label", TEXT, "The terms that most mark that out.", nullable=True, since=2),
)

table(
    "cluster_selection",
    "The clusterings that were tried. The one of highest modularity is published.",
    "method value",
    Column("method", TEXT, "The cluster_method setting."),
    Column("parameter", TEXT, "The scikit-learn parameter that was varied."),
    Column("value", REAL, "Its value."),
    Column("n_clusters", COUNT, "Clusters found.", 0),
    Column(
        "n_unclustered", COUNT, "Subreddits in no cluster, before weak members are left out.", 0
    ),
    Column("modularity", REAL, "At resolution 2, among nearest neighbours by blend.", -2, 1),
    Column("silhouette", REAL, "On a sample. Null where it is not defined.", -1, 1, True),
    Column("chosen", pa.bool_(), "Whether it is the one in clusters."),
)

table(
    "density",
    "How crowded each subreddit's surroundings are, by each cosine measure.",
    "subreddit measure",
    SUBREDDIT,
    MEASURE,
    Column(
        "density",
        REAL,
        "Summed similarity to all the others, with no floor or top_k. Null if its vector is "
        "empty, or if all the others' are.",
        0,
        nullable=True,
    ),
)

table(
    "map",
    "A layout in which neighbours by blend lie close. Long distances and axes mean nothing.",
    "subreddit",
    SUBREDDIT,
    Column("x", REAL, "Across.", -1, 1),
    Column("y", REAL, "Up.", -1, 1),
)

table(
    "disagreement",
    "Pairs that talk alike but share few people, and the reverse.",
    "kind subreddit neighbor",
    Column(
        "kind",
        TEXT,
        "The one way in which the pair is alike.",
        values=("terms_only", "authors_only"),
    ),
    SUBREDDIT,
    NEIGHBOR,
    Column("term_score", REAL, "Their similarity by term.", 0, 1),
    Column("author_score", REAL, "Their similarity by author.", 0, 1),
    SHARED_AUTHORS,
    Column("strength", REAL, "Standard deviations by which they stand out in that way.", 0),
)

table(
    "reliability",
    "How well neighbours agree between alternate weeks of the period, by subreddit size.",
    "measure min_comments",
    MEASURE,
    Column("min_comments", COUNT, "The least n_comments of this band of sizes.", 1),
    Column("max_comments", COUNT, "The greatest.", 1),
    Column("n_subreddits", COUNT, "Included subreddits in the band.", 1),
    Column("n_compared", COUNT, "Those of them that were sampled.", 1),
    Column("k", SMALL, "Nearest neighbours compared: 10, or fewer in a small release.", 1),
    Column(
        "agreement",
        REAL,
        "Mean share of them that both halves have. Null if the period has one week only.",
        0,
        1,
        nullable=True,
    ),
)


def type_name(kind: pa.DataType) -> str:
    return f"list<{kind.value_type}>" if pa.types.is_list(kind) else str(kind)
