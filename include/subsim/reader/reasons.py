"""A few words on why a subreddit is among another's neighbours."""

from collections.abc import Sequence

from subsim.messages import counted
from subsim.reader.snapshot import Row, Snapshot
from subsim.release.contracts import SIGNAL_MEANINGS
from subsim.slurs import mask_slurs

SHOWN_TERMS = 3
FEWEST_SHARED = 2  # authors, to be a reason
LEAST_LIFT = 1.5


def reasons(release: Snapshot, name: str, neighbors: Sequence[Row]) -> list[str]:
    """The top terms and the authors that they share; or else blend's main signal."""
    own, found = release.top_terms(name), []
    for row in neighbors:
        theirs = {term: rank for rank, term in enumerate(release.top_terms(row["neighbor"]))}
        shared = sorted(
            (rank + theirs[term], term) for rank, term in enumerate(own) if term in theirs
        )
        terms = ", ".join(term for _, term in shared[:SHOWN_TERMS])
        parts = [f"Both say {mask_slurs(terms)}"] if terms else []
        if (row["shared_authors"] or 0) >= FEWEST_SHARED and (row["lift"] or 0) >= LEAST_LIFT:
            parts.append(counted(row["shared_authors"], "shared author"))
        found.append("; ".join(parts))
    if all(found):
        return found
    main = _main_signals(release, name)
    return [
        reason or main.get(row["neighbor"], "")
        for reason, row in zip(found, neighbors, strict=True)
    ]


def _main_signals(release: Snapshot, name: str) -> dict[str, str]:
    if "blend_signals" not in release.tables:
        return {}
    rows = release.rows("blend_signals", subreddit=name).to_pylist()
    return {
        row["neighbor"]: SIGNAL_MEANINGS[max(SIGNAL_MEANINGS, key=row.__getitem__)] for row in rows
    }
