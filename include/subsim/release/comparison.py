"""What changed between two releases, and whether data, settings or code did it."""

from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import BaseModel, computed_field

from subsim.errors import SubsimError, raise_if_transient
from subsim.messages import some
from subsim.release.candidate import RELEASE_FORMAT, Candidate
from subsim.release.layout import CHANGES, read_versioned, release_id

TOP = 10
NAMED = 10


class Change[Value](BaseModel):
    old: Value
    new: Value


class Churn(BaseModel):
    share: float  # of the old top neighbours, among subreddits in both, that are no longer so
    most_changed: list[str]


class Comparison(BaseModel):
    format_version: int = RELEASE_FORMAT
    old: str
    new: str
    inputs_added: list[str]
    inputs_removed: list[str]
    inputs_reissued: list[str]
    settings: dict[str, Change[Any]]
    phrase_list: Change[Any]
    code_version: Change[str]
    period: Change[str]
    n_comments: Change[int]
    n_included: Change[int]
    n_entered: int
    n_left: int
    entered: list[str]  # the largest few
    left: list[str]
    tables_added: list[str]
    tables_removed: list[str]
    churn: dict[str, Churn]  # by measure

    @computed_field  # type: ignore[prop-decorator]
    @property
    def causes(self) -> list[str]:
        changed = {
            "data": self.inputs_added or self.inputs_removed or self.inputs_reissued,
            "settings": self.settings,
            "phrase list": self.phrase_list.old != self.phrase_list.new,
            "code": self.code_version.old != self.code_version.new,
        }
        causes = [cause for cause, did in changed.items() if did]
        # A fingerprint covers nothing else but the code, which can change within a version.
        return causes or (["code"] if self.old != self.new else [])

    def lines(self) -> list[str]:
        if self.old == self.new:
            return [f"Both are the same release, {self.new}."]
        lines = [f"From {self.old} to {self.new}. Changed by: {', '.join(self.causes)}."]
        lines += _named("Dumps added", self.inputs_added)
        lines += _named("Dumps removed", self.inputs_removed)
        lines += _named("Dumps reissued", self.inputs_reissued)
        changes: dict[str, Change[Any]] = {
            **{f"Setting {name}": change for name, change in self.settings.items()},
            "Phrase list": self.phrase_list,
            "Code": self.code_version,
            "Period": self.period,
            "Comments": self.n_comments,
            "Included subreddits": self.n_included,
        }
        for label, change in changes.items():
            if change.old != change.new:
                lines.append(f"{label}: {_shown(change.old)} -> {_shown(change.new)}")
        lines += _named("Subreddits that entered", self.entered, self.n_entered)
        lines += _named("Subreddits that left", self.left, self.n_left)
        lines += _named("Tables added", self.tables_added)
        lines += _named("Tables removed", self.tables_removed)
        for measure, churn in self.churn.items():
            most = f", most in {', '.join(churn.most_changed[:3])}" if churn.most_changed else ""
            lines.append(f"Top {TOP} neighbours by {measure}: {churn.share:.0%} replaced{most}")
        return lines


def _named(label: str, names: list[str], count: int | None = None) -> list[str]:
    if not names:
        return [f"{label}: {count:,}"] if count else []
    more = " and others" if count and count > len(names) else ""
    return [f"{label} ({count or len(names):,}): {some(names, NAMED)}{more}"]


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    if isinstance(value, dict):
        return ", ".join(f"{key} {str(each)[:12]}" for key, each in value.items())
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return f"{value:,}" if isinstance(value, int) else str(value)


def read_changes(release: Path) -> Comparison | None:
    """How a release differs from the one before it. A first release has no such record."""
    return read_versioned(release / CHANGES, Comparison) if (release / CHANGES).exists() else None


def compare(old: Candidate, new: Candidate) -> Comparison:
    before, after = old.provenance, new.provenance
    try:
        old_comments, old_names = included_summary(old)
        new_comments, new_names = included_summary(new)
        in_old, in_new = set(old_names), set(new_names)
        unnamed = adults(old) | adults(new)  # they are counted, but not given as examples
        churn = _churn(old, new, [name for name in new_names if name in in_old], unnamed)
    except (ValueError, OSError) as error:
        raise_if_transient(error, f"the tables of {release_id(before)}")
        raise SubsimError(
            f"Cannot read the tables of {release_id(before)} or {release_id(after)}. "
            "`subsim verify` shows what is damaged."
        ) from None
    entered = [name for name in new_names if name not in in_old]
    left = [name for name in old_names if name not in in_new]

    old_digests, new_digests = ({i.sha256 for i in side.inputs} for side in (before, after))
    added = {each.name for each in after.inputs if each.sha256 not in old_digests}
    removed = {each.name for each in before.inputs if each.sha256 not in new_digests}
    # Through JSON, as a manifest holds them: a candidate's may still be dates and tuples.
    was, now = (side.model_dump(mode="json")["settings"] for side in (before, after))
    changed = [name for name in was | now if was.get(name) != now.get(name)]
    periods = [f"{side.first_day} to {side.last_day}" for side in (before, after)]
    return Comparison(
        old=release_id(before),
        new=release_id(after),
        inputs_added=sorted(added - removed),
        inputs_removed=sorted(removed - added),
        inputs_reissued=sorted(added & removed),
        settings={name: Change(old=was.get(name), new=now.get(name)) for name in changed},
        phrase_list=Change(old=before.phrase_list.get("id"), new=after.phrase_list.get("id")),
        code_version=Change(old=before.code_version, new=after.code_version),
        period=Change(old=periods[0], new=periods[1]),
        n_comments=Change(old=old_comments, new=new_comments),
        n_included=Change(old=len(old_names), new=len(new_names)),
        n_entered=len(entered),
        n_left=len(left),
        entered=[name for name in entered if name not in unnamed][:NAMED],
        left=[name for name in left if name not in unnamed][:NAMED],
        tables_added=sorted(new.tables.keys() - old.tables.keys()),
        tables_removed=sorted(old.tables.keys() - new.tables.keys()),
        churn=churn,
    )


def included_summary(release: Candidate) -> tuple[int, list[str]]:
    """The comments counted, and the included subreddits from the largest down."""
    subreddits = release.read(
        "subreddits", ["subreddit", "n_comments", "included", "comments_rank"]
    )
    included = subreddits.filter(subreddits["included"]).sort_by("comments_rank")
    return int(subreddits["n_comments"].to_numpy().sum()), included["subreddit"].to_pylist()


def adults(release: Candidate) -> set[str]:
    mark = "adult" if release.format_version > 1 else "nsfw"
    marked = release.read("subreddits", ["subreddit"], ("included", "=", True), (mark, "=", True))
    return set(marked["subreddit"].to_pylist())


def _churn(
    old: Candidate, new: Candidate, in_both: list[str], unnamed: set[str]
) -> dict[str, Churn]:
    if not in_both:
        return {}
    keys, top = (
        ["measure", "subreddit", "neighbor"],
        [("rank", "<=", TOP), ("subreddit", "in", in_both)],
    )
    before, after = (release.read("neighbors", keys, *top) for release in (old, new))
    gone = before.join(after, keys, join_type="left anti").to_pandas()
    listed = Counter(before["measure"].to_numpy())
    place = {name: number for number, name in enumerate(in_both)}
    churn = {}
    for measure in sorted(listed.keys() & after["measure"].unique().to_pylist()):
        lost = Counter(gone.subreddit[gone.measure == measure])
        most = sorted(lost.keys() - unnamed, key=lambda name: (-lost[name], place[name]))
        churn[measure] = Churn(share=lost.total() / listed[measure], most_changed=most[:NAMED])
    return churn
