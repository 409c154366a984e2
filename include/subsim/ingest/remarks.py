"""What a run says about how the files that it has added were read."""

from collections import Counter
from collections.abc import Iterable, Iterator

from subsim.measures import MEASURES
from subsim.messages import some
from subsim.store.sources import Source

NO_ZONE = "Times in {} have no zone, and were taken as UTC."


def without_authors(files: str, measures: Iterable[str]) -> str:
    by_authors = [name for name in measures if MEASURES[name].feature == "author"]
    empty = f" With no other input, these are empty: {', '.join(by_authors)}." if by_authors else ""
    return (
        f"There is no author column in {files}, so those comments count by their text alone."
        f"{empty} If a column has authors, name it in the `columns` setting, as author=COLUMN."
    )


def remarks(added: list[Source], measures: Iterable[str]) -> Iterator[str]:
    """One line of each sort, since thousands of files can arrive at once."""

    def names(sources: Iterable[Source]) -> str:
        return some(sorted(source.name for source in sources))

    if aside := sum((source.set_aside() for source in added), Counter[str]()):
        told = ", ".join(f"{why.replace('_', ' ')}: {n:,}" for why, n in aside.items())
        yield f"Lines of {names(s for s in added if s.set_aside())} were set aside ({told})."
    if zoneless := names(source for source in added if source.zoneless):
        yield NO_ZONE.format(zoneless)
    if authorless := names(s for s in added if s.kind == "comments" and not s.has_authors):
        yield without_authors(authorless, measures)
