"""Scratch files set a large build's peak disk, so each goes as soon as it has been used."""

from corpus import TINY, Built, generate, write
from subsim.similarity import spaces


class Watched(Built):
    """Notes the files of weighted vectors that exist as each job starts."""

    def __init__(self, *arguments, **settings):
        self.factors = {}
        super().__init__(*arguments, **settings)

    def run(self, label, tasks):
        self.factors[label] = len(list(self.settings.home.glob("store/scratch/*/exact/*.block")))
        return super().run(label, tasks)


def test_weighted_vectors_go_once_their_product_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(spaces, "PAIRS_PER_CELL", 0)  # so that every product is made ahead
    dump = write(tmp_path / "comments.zst", generate(0, 400))
    settings = {"measures": "term,author,author_tf", "until": "similarity", "sizes": TINY}
    built = Watched(tmp_path / "home", dump, **settings)
    terms, authors = (
        len(list(built.settings.home.glob(f"store/derived/tfidf/*/{feature}.*.block")))
        for feature in ("term", "author")
    )
    assert built.factors["similarity: scoring"] == authors  # one weighting stays, for lift
    assert built.jobs["similarity: preparing"] == terms + 3 * authors
    assert built.factors["similarity: writing results"] == 0
