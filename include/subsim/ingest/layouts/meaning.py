"""What a file's columns mean: which are which of ours, and what kind of rows they make."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from subsim.column_names import SUBREDDIT_METADATA, chosen_columns, match_columns, plain
from subsim.dump_names import DumpKind, kind_in_name
from subsim.ingest.layouts.layout import Contents, Layout

# For a table with a title and a text, which may be of a post or of a comment on one.
OF_POSTS = {"numcomments", "commsnum", "upvoteratio", "url"}
OF_COMMENTS = {"parentid", "linkid", "postid", "submissionid", "selftext", "type"}


def layout_of(path: Path, contents: Contents, setting: Mapping[str, str]) -> Layout:
    found = contents.found
    chosen = chosen_columns(found, setting)
    columns = match_columns(found, chosen)
    if "body" not in columns and len(metadata := chosen_columns(found, SUBREDDIT_METADATA)) == 2:
        return Layout(contents, "subreddits", metadata, {}, {})
    if "title" in columns and _is_comments(columns, "body") and not _is_comments(columns, "id"):
        columns = {ours: name for ours, name in columns.items() if ours != "id"} | chosen
    if {"id", "subreddit"} <= columns.keys():
        columns.pop("link", None)
    if plain(columns.get("created_utc", "")) == "date":
        columns |= chosen_columns(found, {"time_of_day": "time"})
    if {"conversation_id", "root"} & set(found):  # ConvoKit, where a submission replies to nothing
        columns |= chosen_columns(found, {"reply_to": "reply-to"})
    from_path = {o: value for o, value in _from_folders(path, setting).items() if o not in columns}
    kind = _kind(kind_in_name(path.name), columns, found)
    if kind != _kind(None, columns, found):
        from_path["kind"] = kind
    return Layout(contents, kind, columns, chosen, from_path)


def _is_comments(columns: Mapping[str, str], ours: str) -> bool:
    """Whether a column's name says that it is the comment's, and not its post's."""
    return plain(columns.get(ours, "")).startswith("comment")


def _from_folders(path: Path, setting: Mapping[str, str]) -> dict[str, str]:
    """Spark and pandas move a column that they partition by into folders such as subreddit=name."""
    pairs = [folder.partition("=") for folder in path.parent.parts if "=" in folder]
    values = {name: unquote(value) for name, _, value in pairs}
    columns = match_columns(values, chosen_columns(values, setting))
    return {
        ours: "" if values[name] == "__HIVE_DEFAULT_PARTITION__" else values[name]
        for ours, name in columns.items()
        if ours in ("subreddit", "author")
    }


def _kind(named: DumpKind | None, columns: Mapping[str, str], found: list[str]) -> DumpKind:
    titled, names = "title" in columns or "selftext" in columns, set(map(plain, found))
    if "body" not in columns:
        return named or ("submissions" if titled else "comments")
    if not (titled or "over_18" in columns) or _is_comments(columns, "body"):
        return "comments"
    like_posts = titled and names & OF_POSTS and not names & OF_COMMENTS
    return named or ("submissions" if like_posts else "comments")
