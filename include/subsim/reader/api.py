"""The Python API: an open release, as pandas objects."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import networkx as nx
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from subsim.errors import SubsimError
from subsim.names import clean_name
from subsim.reader.about import about
from subsim.reader.axis import TypedPair, axis
from subsim.reader.explain import Explanation, explain
from subsim.reader.recommend import recommend
from subsim.reader.similar import FACTS, similar
from subsim.reader.snapshot import Snapshot
from subsim.release.contracts import WEEKLY_MEASURES

Names = str | Iterable[str]


def _listed(value: Any) -> list[Any]:
    return list(value) if pd.api.types.is_list_like(value) else [value]


class Release(Snapshot):
    """One release. `id`, `path`, `manifest`, `tables`, `measures` and `matrices` describe it."""

    def table(
        self,
        name: str,
        columns: Sequence[str] | None = None,
        where: pc.Expression | None = None,
        **equal: Any,
    ) -> pd.DataFrame:
        """A table, or the part that passes the filters; the rest is not read.

        A keyword keeps the rows where that column has the value, or one of a list of values.
        `where` takes any other condition, such as `pyarrow.compute.field("rank") <= 10`.
        """
        dataset = ds.dataset(self.files(name), format="parquet")
        for column in [*(columns or ()), *equal]:
            if column not in dataset.schema.names:
                raise SubsimError(
                    f"{name} has no column {column!r}. It has {', '.join(dataset.schema.names)}."
                )
        for column, value in equal.items():
            condition = self._matches(dataset.schema.field(column), _listed(value))
            where = condition if where is None else where & condition
        found = dataset.to_table(columns=columns and list(columns), filter=where)
        return found.to_pandas(date_as_object=False)

    def _matches(self, column: pa.Field, values: list[Any]) -> pc.Expression:
        try:
            if column.name in ("subreddit", "neighbor"):
                values = [clean_name(value) for value in values]
            return pc.field(column.name).isin(pa.array(values).cast(column.type))
        except pa.ArrowException, AttributeError:
            raise SubsimError(
                f"{column.name} holds {column.type} values, so {values!r} cannot match it."
            ) from None

    def neighbors(
        self,
        subreddit: str,
        measure: str | None = None,
        k: int | None = 10,
        plus: Names = (),
        minus: Names = (),
    ) -> pd.DataFrame:
        """The k nearest subreddits, or all that are published if k is None.

        With `plus` or `minus`, those nearest to the sum and difference of embeddings.
        `.attrs` holds the `measure` used, and `why_empty` if there are no rows.
        """
        found = similar(self, subreddit, measure, k, _listed(plus), _listed(minus))
        columns = ["rank", "neighbor", "score", "shared_authors", "lift", *FACTS]
        frame = pd.DataFrame(found.neighbors, columns=columns)
        frame = frame.astype({"score": float, "lift": float, "nsfw": "boolean", "adult": bool})
        frame.attrs = {"measure": found.measure, "why_empty": found.why_empty}
        return frame

    def explain(self, a: str, b: str, k: int = 15) -> Explanation:
        """Why two subreddits are alike, with the first k shared terms."""
        return explain(self, a, b, k)

    def recommend(self, names: Names, k: int | None = 10, adult: bool = False) -> pd.DataFrame:
        """What else someone who likes these would like. It warns of absent names."""
        return recommend(self, _listed(names), k, adult).frame()

    def about(self, text: str, k: int | None = 10, adult: bool = False) -> pd.DataFrame:
        """The subreddits where a word or a phrase is most at home."""
        return about(self, text, k, adult).frame()

    def axis(self, pairs: str | Iterable[TypedPair], measure: str | None = None) -> pd.DataFrame:
        """Every subreddit's place on the axis of these pairs, each "low:high" or (low, high).

        It warns if the data is too thin. `.attrs` has the `pairs` used, and `is_stable`.
        """
        given = _listed(pairs)
        is_one_pair = len(given) == 2 and all(isinstance(n, str) and ":" not in n for n in given)
        return axis(self, [given] if is_one_pair else given, measure).frame()

    def matrix(
        self, measure: str, rows: Names | None = None, columns: Names | None = None
    ) -> pd.DataFrame:
        """A full matrix or a slice of it, in the order asked for. Only the slice is read."""
        matrix = self.mapped(measure)
        down, across = (
            matrix.names if names is None else [self.find(name) for name in _listed(names)]
            for names in (rows, columns)
        )
        index = pd.Index(down, name="subreddit")
        return pd.DataFrame(matrix.take(across, down), index=index, columns=across)

    def weekly(self, subreddit: str, neighbor: str | None = None) -> pd.DataFrame:
        """A subreddit's size and density in each week that includes it.

        With `neighbor`, also a column for each measure with their similarity. That is NaN in a
        week when the neighbour is not among the subreddit's first `top_k`.
        """
        if "weekly_subreddits" not in self.tables:
            raise SubsimError(f"Release {self.id} has no weekly series. Build one with --weekly.")
        # One week's largest subreddits need not be among the whole period's.
        for name in filter(None, (subreddit, neighbor)):
            if not self.seen(clean_name(name)):
                self.find(name)
        wanted = {"subreddit": clean_name(subreddit)}
        series = self.rows("weekly_subreddits", None, **wanted).to_pandas(date_as_object=False)
        series = series.drop(columns="subreddit").set_index("week").sort_index()
        if neighbor is None:
            return series
        wanted["neighbor"] = clean_name(neighbor)
        pairs = self.rows("weekly_neighbors", None, **wanted).to_pandas(date_as_object=False)
        scores = pairs.pivot(index="week", columns="measure", values="score")
        measures = [measure for measure in WEEKLY_MEASURES if measure in self.measures]
        return series.join(scores.reindex(columns=measures))

    def embeddings(self, measure: str | None = None) -> pd.DataFrame:
        """A unit-length row for each subreddit, so that a dot product is a cosine."""
        names, vectors = self.vectors(measure)
        return pd.DataFrame(vectors, index=pd.Index(list(names), name="subreddit"), copy=True)

    def graph(self, measure: str | None = None, k: int = 10) -> nx.DiGraph:
        """An edge from each subreddit to its k nearest, with the score as its `weight`."""
        measure = self.measure(measure)
        graph = nx.DiGraph(release=self.id, measure=measure)
        for name, facts in self.included.items():
            kept = {key: facts[key] for key in ("n_authors", "language", *FACTS)}
            # Gephi shows `label`, and igraph looks vertices up by `name`.
            graph.add_node(name, label=name, name=name, **_known(kept))
        for table in {"clusters", "map"}.intersection(self.tables):
            for row in self.rows(table).to_pylist():
                row["cluster_label"] = row.pop("label", None)
                graph.nodes[row.pop("subreddit")].update(_known(row))
        edges = self.table("neighbors", where=pc.field("rank") <= k, measure=measure)
        for row in edges.drop(columns="measure").to_dict("records"):
            row["weight"] = row.pop("score")
            graph.add_edge(row.pop("subreddit"), row.pop("neighbor"), **_known(row))
        return graph

    def write_graphml(
        self, path: str | PathLike[str], measure: str | None = None, k: int = 10
    ) -> None:
        """Write `graph(measure, k)` for Gephi or igraph."""
        nx.write_graphml(self.graph(measure, k), path, named_key_ids=True)


def _known(attributes: dict[str, Any]) -> dict[str, Any]:
    """GraphML has no null: an unknown attribute is left out."""
    return {key: value for key, value in attributes.items() if pd.notna(value)}
