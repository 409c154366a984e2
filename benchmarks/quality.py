"""Score every measure of a release, and its clusters, against labels.

    python benchmarks/quality.py subsim-home/published --categories C.csv --links L.csv

Each file is CSV with a header. Categories and --groups have two columns, a subreddit and its label;
links have two subreddits. docs/analysis.md defines the scores.
"""

import json
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from sklearn.metrics import adjusted_mutual_info_score

import subsim
from subsim.errors import SubsimError
from subsim.names import clean_name


def read_labels(path: Path, columns: list[str], included: set[str]) -> pd.DataFrame:
    """The rows that speak of included subreddits only."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    if len(table.columns) != 2:
        raise SubsimError(f"{path} needs two columns, {' and '.join(columns)}, under a header.")
    table.columns = columns
    for column in {"subreddit", "neighbor"}.intersection(columns):
        table[column] = table[column].map(clean_name)
        table = table[table[column].isin(included)].copy()
    if table.empty:
        raise SubsimError(f"No row of {path} is about subreddits that the release includes.")
    return table


def category_precision(neighbors: pd.DataFrame, categories: pd.Series) -> float:
    known = neighbors[neighbors["rank"] <= 100].assign(
        own=lambda rows: rows["subreddit"].map(categories),
        other=lambda rows: rows["neighbor"].map(categories),
    )
    first = known.dropna(subset=["own", "other"]).sort_values("rank").groupby("subreddit").head(5)
    return float((first["own"] == first["other"]).sum() / 5 / len(categories))


def sidebar_recall(neighbors: pd.DataFrame, links: pd.DataFrame) -> float:
    backward = links.rename(columns={"subreddit": "neighbor", "neighbor": "subreddit"})
    both = pd.concat([links, backward]).drop_duplicates().query("subreddit != neighbor")
    found = neighbors[neighbors["rank"] <= 10].merge(both)["subreddit"].value_counts()
    return float((found / both["subreddit"].value_counts().clip(upper=10)).fillna(0).mean())


def cluster_agreement(clusters: pd.DataFrame, categories: pd.Series) -> float:
    """Adjusted mutual information, among the subreddits that are in a cluster."""
    found = clusters.set_index("subreddit")["cluster"][categories.index].dropna().astype(int)
    return float(adjusted_mutual_info_score(categories[found.index], found))


def adult_marks(subreddits: pd.DataFrame, groups: pd.DataFrame) -> dict[str, float]:
    """The shares marked, in the adult group and in the groups that are not mixed."""
    marked = groups.merge(subreddits, on="subreddit")
    adult = marked["group"].str.startswith("Porn")
    others = ~adult & ~marked["group"].str.match("LGBT|Anime|General")
    return {"adult ones": marked["adult"][adult].mean(), "others": marked["adult"][others].mean()}


def scores(
    output: Path, categories: Path | None, links: Path | None, groups: Path | None
) -> pd.DataFrame:
    release = subsim.open_release(output)
    included = set(release.table("subreddits").query("included")["subreddit"])
    by_measure = {m: release.table("neighbors", measure=m) for m in release.measures}
    found = {}
    if categories:
        rows = read_labels(categories, ["subreddit", "category"], included)
        category = rows.drop_duplicates("subreddit").set_index("subreddit")["category"]
        found["category_precision"] = {
            measure: category_precision(rows, category) for measure, rows in by_measure.items()
        }
    if links:
        pairs = read_labels(links, ["subreddit", "neighbor"], included)
        found["sidebar_recall"] = {m: sidebar_recall(rows, pairs) for m, rows in by_measure.items()}
    if categories and "clusters" in release.tables:
        clusters = release.table("clusters")
        found["category_ami"] = {"clusters": cluster_agreement(clusters, category)}
        found["share"] = {"clusters": clusters["cluster"].notna().mean()}
    if groups:
        labelled = read_labels(groups, ["subreddit", "group"], included)
        found["marked_adult"] = adult_marks(release.table("subreddits"), labelled)
    return pd.DataFrame(found).round(4)


def main(
    output: Annotated[Path, typer.Argument(help="A release, or an output directory.")],
    categories: Annotated[Path | None, typer.Option(exists=True, dir_okay=False)] = None,
    links: Annotated[Path | None, typer.Option(exists=True, dir_okay=False)] = None,
    groups: Annotated[Path | None, typer.Option(exists=True, dir_okay=False)] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    if not (categories or links or groups):
        raise typer.BadParameter("Give --categories, --links or --groups.")
    try:
        table = scores(output, categories, links, groups)
    except (SubsimError, ValueError) as error:
        raise SystemExit(str(error)) from None
    rows = {name: row.dropna().to_dict() for name, row in table.iterrows()}
    print(json.dumps(rows) if as_json else table.to_string(na_rep=""))


if __name__ == "__main__":
    typer.run(main)
