"""An open release as plain rows: what the pandas API, the commands and the explorer all read."""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice, pairwise, starmap, takewhile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from subsim.errors import SubsimError
from subsim.names import clean_name
from subsim.reader.files import KeyedTable, MappedMatrix, as_numpy, reading
from subsim.reader.wording import why_absent
from subsim.release.catalog import Withdrawal, read_catalog
from subsim.release.layout import MANIFEST, matrix_file, read_manifest, resolve, table_files
from subsim.release.methods import citation

Row = dict[str, Any]

FAR_LARGER = 50  # times the comments


def locate(path: str | PathLike[str], release: str = "latest") -> Path:
    """The real folder of a release, given itself, a link to it, its output directory or home."""
    path = Path(path).expanduser()
    if (path / MANIFEST).is_file():
        if release != "latest":
            raise SubsimError(
                f"{path} is itself a release. To choose {release!r}, give its output directory."
            )
        return path.resolve()
    output = path / "published" if (path / "published").is_dir() else path
    return resolve_in(output, release)


def resolve_in(output: Path, release: str) -> Path:
    """As `resolve`, but it says so if the release was withdrawn and then pruned."""
    try:
        return resolve(output, release)
    except SubsimError:
        if not ((entry := read_catalog(output).entry(release)) and entry.withdrawn):
            raise
    raise RemovedRelease(
        f"Release {release} was withdrawn on {entry.withdrawn.at.date()}, and its files have since "
        f"been removed. {entry.withdrawn.reason}".strip()
    )


class RemovedRelease(SubsimError):
    pass


def check_count(k: int | None) -> None:
    if k is not None and k < 1:
        raise SubsimError(f"k must be at least 1, not {k}.")


class AbsentSubreddit(SubsimError):
    """The release has no results for a name. `facts` is its row of `subreddits`, if it was seen."""

    def __init__(
        self, name: str, why: str, facts: Row | None, near: list[str], adults: set[str]
    ) -> None:
        safe = [f"r/{guess}" for guess in near if guess not in adults]
        guesses = f" Did you mean {', '.join(safe)}?" if safe else ""
        super().__init__(why + guesses)
        self.name, self.why, self.facts, self.near = name, why, facts, near


def _filled(facts: Row) -> Row:
    """A release of format 1 knows no languages, and adult subreddits only by their submissions."""
    return {"adult": bool(facts["nsfw"]), "language": None} | facts


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self.path = folder
        self.manifest = read_manifest(folder)
        self.id = self.manifest.id
        self.provenance = self.manifest.provenance
        self.settings = self.provenance.settings
        self.tables = sorted(self.manifest.rows)
        self.matrices = self.manifest.matrices
        self._keyed: dict[str, KeyedTable] = {}
        self._mapped: dict[str, MappedMatrix] = {}
        self._vectors: dict[str, tuple[dict[str, int], np.ndarray]] = {}

    def __repr__(self) -> str:
        period = f"{self.provenance.first_day} to {self.provenance.last_day}"
        return f"<subsim release {self.id}, {period}>"

    @property
    def source(self) -> dict[str, Any]:
        """For the provenance of what is worked out from it."""
        told = self.provenance.model_dump(
            mode="json", include={"first_day", "last_day", "synthetic", "settings"}
        )
        return {"release": self.id, "citation": citation(self.id, self.provenance), **told}

    @property
    def withdrawn(self) -> Withdrawal | None:
        """When and why it was withdrawn, by its output directory's catalog."""
        entry = read_catalog(self.path.parent.parent).entry(self.id)
        return entry.withdrawn if entry else None

    def files(self, table: str) -> list[Path]:
        if table not in self.tables:
            raise SubsimError(
                f"Release {self.id} has no table {table!r}. It has {', '.join(self.tables)}."
            )
        paths = table_files(self.path, table)
        if not paths:
            raise SubsimError(
                f"The files of {table} are gone from release {self.id}. "
                "It may have been pruned; `subsim releases` lists those that remain."
            )
        return paths

    def rows(self, table: str, columns: list[str] | None = None, **wanted: str) -> pa.Table:
        """The rows of a table with the given subreddit, measure or other text values."""
        if table not in self._keyed:
            self._keyed[table] = KeyedTable(self.files(table))
        return self._keyed[table].rows(columns, **wanted)

    def mapped(self, measure: str) -> MappedMatrix:
        if measure not in self.matrices:
            raise SubsimError(
                f"Release {self.id} has no full matrix of {measure!r}. It has "
                f"{', '.join(self.matrices) or 'none'}; the `matrices` setting chooses them."
            )
        if measure not in self._mapped:
            self._mapped[measure] = MappedMatrix(matrix_file(self.path, measure))
        return self._mapped[measure]

    @cached_property
    def measures(self) -> list[str]:
        """Every measure computed, the one to show first at the front and empty ones last."""
        empty = self.provenance.empty_measures
        return sorted(self.settings["measures"], key=lambda name: (name in empty, name != "blend"))

    def measure(self, name: str | None) -> str:
        if name is None:
            return self.measures[0]
        if name.lower() not in self.measures:
            raise SubsimError(
                f"Release {self.id} has no measure {name!r}. It has {', '.join(self.measures)}."
            )
        return name.lower()

    @cached_property
    def included(self) -> dict[str, Row]:
        """The included subreddits, largest first. The rest can be millions, and stay on disk."""
        found: list[Row] = []
        for path in self.files("subreddits"):
            with reading(path), pq.ParquetFile(path) as parquet:
                for batch in parquet.iter_batches():
                    found += map(_filled, batch.filter(batch["included"]).to_pylist())
        return {row["subreddit"]: row for row in sorted(found, key=lambda r: r["comments_rank"])}

    @cached_property
    def adults(self) -> set[str]:
        return {name for name, facts in self.included.items() if facts["adult"]}

    def hidden(self, adult: bool, asked: Iterable[str] = ()) -> set[str]:
        """The adult subreddits, unless they are wanted or one of those asked about is adult."""
        return set() if adult or not self.adults.isdisjoint(asked) else self.adults

    @cached_property
    def phrases(self) -> dict[str, None]:
        """The commonest first."""
        rows = self.rows("phrases").sort_by([("count", "descending"), ("phrase", "ascending")])
        return dict.fromkeys(rows["phrase"].to_pylist())

    @cached_property
    def n_comments(self) -> int:
        """In the included subreddits."""
        return sum(facts["n_comments"] for facts in self.included.values())

    @cached_property
    def n_authorships(self) -> int:
        """Authors summed over the included subreddits, so counted once for each they comment in."""
        return sum(facts["n_authors"] for facts in self.included.values())

    def seen(self, name: str) -> Row | None:
        """The name's row of `subreddits`, included or not."""
        if name in self.included:
            return self.included[name]
        return next(map(_filled, self.rows("subreddits", subreddit=name).to_pylist()), None)

    def near(self, name: str, limit: int = 5) -> list[str]:
        """Included names that start so; those a few slips away; then those that contain it."""
        from rapidfuzz import distance, process

        starting = list(islice((each for each in self.included if each.startswith(name)), limit))
        holding = list(islice((each for each in self.included if name in each[1:]), limit))
        # One slip in a short name makes another word, so that is the last guess.
        slips = min(1 + len(name) // 5, 3) if len(name) > (4 if starting or holding else 2) else 0
        typos = process.extract(
            name, list(self.included), scorer=distance.OSA.distance, score_cutoff=slips, limit=limit
        )
        guesses = dict.fromkeys([*starting, *(guess for guess, _, _ in typos), *holding])
        return [guess for guess in guesses if guess != name][:limit]

    def meant(self, name: str, n_comments: int) -> list[str]:
        """Far larger subreddits of which this one's name may be a typo."""
        from rapidfuzz import distance

        larger = takewhile(
            lambda each: self.included[each]["n_comments"] >= FAR_LARGER * max(n_comments, 1),
            self.included if len(name) > 4 else (),
        )
        return [each for each in larger if distance.OSA.distance(name, each, score_cutoff=1) == 1]

    def find(self, typed: str) -> str:
        """The included subreddit that someone means, or an error that says why there is none."""
        name = clean_name(typed)
        if name in self.included:
            return name
        facts = self.seen(name)
        why = why_absent(name, facts, self.provenance)
        near = self.meant(name, facts["n_comments"]) if facts else self.near(name) if name else []
        raise AbsentSubreddit(name, why, facts, near, self.adults)

    def find_each(self, typed: Iterable[str]) -> tuple[list[str], list[AbsentSubreddit]]:
        """The names that are included, and why each of the others is not."""
        found, absent = [], []
        for name in typed:
            try:
                found.append(self.find(name))
            except AbsentSubreddit as why:
                absent.append(why)
        return found, absent

    def ranked(self, name: str, measure: str) -> list[Row]:
        """The subreddit's published neighbours, nearest first."""
        columns = ["rank", "neighbor", "score", "shared_authors", "lift"]
        rows = self.rows("neighbors", columns, measure=measure, subreddit=name)
        return rows.sort_by("rank").to_pylist()

    @cached_property
    def _top_terms(self) -> tuple[dict[str, range], pa.ChunkedArray]:
        """All of the terms, and where each subreddit's are. Its rows lie together, in order."""
        rows = self.rows("top_terms", ["subreddit", "rank", "term"])
        starts = (
            pc.indices_nonzero(pc.equal(rows["rank"], 1)) if len(rows) else pa.array([], "int64")
        )
        bounds = pairwise([*starts.to_pylist(), len(rows)])
        names = rows["subreddit"].take(starts).to_pylist()
        return dict(zip(names, starmap(range, bounds), strict=True)), rows["term"]

    def top_terms(self, name: str) -> list[str]:
        if "top_terms" not in self.tables:
            return []
        places, terms = self._top_terms
        return terms[places[name].start : places[name].stop].to_pylist() if name in places else []

    @cached_property
    def embedded(self) -> list[str]:
        """The measures that have vectors in `embeddings`."""
        if "embeddings" not in self.tables:
            return []
        held = pc.unique(self.rows("embeddings", ["measure"])["measure"]).to_pylist()
        return [measure for measure in self.measures if measure in held]

    def vectors(self, measure: str | None) -> tuple[dict[str, int], np.ndarray]:
        """The row of each name that has an embedding, and the array of them."""
        measure = self.embedding(measure)
        if measure not in self._vectors:
            rows = self.rows("embeddings", ["subreddit", "vector"], measure=measure)
            position = {name: at for at, name in enumerate(rows["subreddit"].to_pylist())}
            values = as_numpy(pc.list_flatten(rows["vector"])).reshape(len(rows), -1)
            self._vectors[measure] = position, values
        return self._vectors[measure]

    def embedding(self, measure: str | None) -> str:
        """The measure whose embeddings to use: the one asked for, or the first that has any."""
        if not self.embedded:
            raise SubsimError(
                f"Release {self.id} has no embeddings. "
                "Build one with term_lsa or author_lsa among its `measures`."
            )
        chosen = self.measure(measure) if measure else self.embedded[0]
        if chosen not in self.embedded:
            raise SubsimError(f"{chosen} has no embeddings. Use {' or '.join(self.embedded)}.")
        return chosen
