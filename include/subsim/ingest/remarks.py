"""What a run says about how the files that it has added were read."""

from collections import Counter
from collections.abc import Iterable, Iterator

from subsim.measures import MEASURES
from subsim.messages import some
from subsim.settings import Settings
from subsim.store.sources import Remark, Source

TEXTS: dict[Remark, str] = {
    "zoneless": "Times in {files} have no zone, and were taken as UTC.",
    "made_ids": "Rows of {files} have no id, and got one from their content. If a file with ids "
    "has the same comments, they count twice.",
    "authorless": "There is no author column in {files}, so those comments count by their text "
    "alone. With no other input, these measures are empty: {by_authors}. If a column has "
    "authors, name it in the `columns` setting, as author=COLUMN.",
    "textless": "Many comments in {files} have no text. They count, but give no terms.",
    "submissions": "Submissions, which give only the adult mark, were found in {files}. If those "
    "are comments, put the word comments in the file's name.",
}


def remark_on(files: str, remark: Remark, measures: Iterable[str]) -> str:
    by_authors = [name for name in measures if MEASURES[name].feature == "author"]
    return TEXTS[remark].format(files=files, by_authors=", ".join(by_authors) or "none")


def remarks(added: list[Source], held: Iterable[Source], settings: Settings) -> Iterator[str]:
    """One line of each sort, since thousands of files can arrive at once."""

    def names(sources: Iterable[Source]) -> str:
        return some(sorted(source.name for source in sources))

    if aside := sum((source.set_aside() for source in added), Counter[str]()):
        told = ", ".join(f"{why.replace('_', ' ')}: {n:,}" for why, n in aside.items())
        yield f"Lines of {names(s for s in added if s.set_aside())} were set aside ({told})."
    for remark in TEXTS:
        if files := names(source for source in added if remark in source.remarks):
            yield remark_on(files, remark, settings.measures)
    used = {ours for source in held for ours in source.columns}
    if unused := [name for ours, name in settings.columns.items() if ours not in used]:
        yield f"The `columns` setting names {some(unused)}, which no file has."
