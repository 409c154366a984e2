"""Fitting `blend` to a set of vectors."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from subsim.kernels import blend, gram, naming
from subsim.kernels.measures import FEATURES, Feature, Strip, Vectors, cosine, ratio
from subsim.stages.lsa import embed
from subsim.stages.spaces import multiply_ahead, prepare, strips
from subsim.stages.vectors import members_file, slab_files
from subsim.store.files import map_arrays, scan, write_arrays
from subsim.tasks import Runner, Sizes, run_grouped

MODEL = "blend.model"


def _voices(slab: Path) -> np.ndarray:
    return blend.voices(map_arrays(slab))


def _read_names(folder: Path, scratch: Path) -> None:
    names = scan(members_file(folder)).collect()["subreddit"]
    write_arrays(naming.spellings(names), scratch / "spellings")
    write_arrays(naming.name_words(names), scratch / "name-words")


def _find_words(slab_file: Path, scratch: Path, out: Path) -> None:
    slab = map_arrays(slab_file)
    terms, spaces = map_arrays(scratch / "spaces")
    # Unfiltered, since a mention tells of a pair even if only one subreddit makes it.
    weights = terms["term"].weigh.unfiltered(slab) * slab.by_entry(
        ratio(1, spaces[terms["term"]].norms)
    )
    write_arrays(naming.words_in(slab, weights, map_arrays(scratch / "name-words")), out)


def _shortlist(rows: np.ndarray, with_names: bool, scratch: Path, out: Path) -> None:
    vectors, spaces = map_arrays(scratch / "spaces")
    lists = {
        feature: blend.standouts(cosine(of, Strip(spaces, rows)), rows)
        for feature, of in vectors.items()
    }
    if with_names:
        spellings = map_arrays(scratch / "spellings")
        lists["spelling"] = blend.shortlist((spellings[rows] @ spellings.T).toarray(), rows)
    write_arrays(lists, out)


def _weigh_signals(
    counted: dict[Feature, np.ndarray],
    embeddings: dict[Feature, Path],
    shortlists: list[Path],
    words: list[Path],
    scratch: Path,
) -> None:
    lists = list(map(map_arrays, shortlists))
    listed = {name: sparse.vstack([strip[name] for strip in lists], "csr") for name in lists[0]}
    views = {
        feature: blend.View.of(
            feature, counted[feature], map_arrays(embeddings[feature]).vectors, listed[feature]
        )
        for feature in FEATURES
    }
    by_name = {}
    if words:
        by_name = blend.name_signals(
            listed["spelling"], *naming.naming(list(map(map_arrays, words)))
        )
    write_arrays((views, blend.Likeness.of(views, by_name)), scratch / "direct")


def _link(rows: np.ndarray, scratch: Path) -> sparse.csr_array:
    return blend.links(map_arrays(scratch / "direct")[1], rows)


def _write_closeness(nearest: sparse.csr_array, scratch: Path) -> None:
    _, direct = map_arrays(scratch / "direct")
    write_arrays(blend.Closeness(direct, blend.walk_steps(nearest)), scratch / "close")


def _circle(rows: np.ndarray, scratch: Path) -> Path:
    found = blend.circles(map_arrays(scratch / "close"), rows)
    return write_arrays(found, scratch / f"{rows[0]}.circles")


def _write_model(circles: list[Path], scratch: Path, out: Path) -> None:
    views, _ = map_arrays(scratch / "direct")
    factor = gram.Factor.of(sparse.vstack(list(map(map_arrays, circles)), "csr"))
    write_arrays(blend.Blend(views, map_arrays(scratch / "close"), factor), out)


def fit_blend(
    folder: Path, scratch: Path, out: Path, with_names: bool, sizes: Sizes, run: Runner
) -> None:
    """Write the `Blend` of the vectors in `folder` into `out`."""
    scratch.mkdir()
    slabs = {feature: slab_files(folder, feature) for feature in FEATURES}
    counts = {feature: [partial(_voices, slab) for slab in slabs[feature]] for feature in FEATURES}
    counted = {
        f: np.sum(by_slab, axis=0) for f, by_slab in run_grouped(run, "Blend", counts).items()
    }
    vectors = {
        feature: Vectors(feature, blend.Surprise(counted[feature][0])) for feature in FEATURES
    }
    spaces = prepare(list(vectors.values()), folder, scratch / "weighted", "Blend", run)
    spaces = multiply_ahead(spaces, list(spaces), sizes, "Blend", run)
    write_arrays((vectors, spaces), scratch / "spaces")
    embeddings = {feature: scratch / f"{feature}.embedding" for feature in FEATURES}
    embed({embeddings[f]: spaces[vectors[f]] for f in FEATURES}, blend.DIMENSIONS, "Blend", run)

    if with_names:
        run("Blend", [partial(_read_names, folder, scratch)])
    n = len(spaces[vectors["term"]].norms)
    cut = strips(np.arange(n), n, sizes)
    shortlists = [scratch / f"{rows[0]}.lists" for rows in cut]
    words = [scratch / f"{slab.name}.words" for slab in slabs["term"] if with_names]
    tasks = [
        partial(_shortlist, r, with_names, scratch, to)
        for r, to in zip(cut, shortlists, strict=True)
    ]
    tasks += [
        partial(_find_words, s, scratch, to) for s, to in zip(slabs["term"], words, strict=False)
    ]
    run("Blend", tasks)
    run("Blend", [partial(_weigh_signals, counted, embeddings, shortlists, words, scratch)])
    nearest = sparse.vstack(run("Blend", [partial(_link, r, scratch) for r in cut]), "csr")
    run("Blend", [partial(_write_closeness, nearest, scratch)])
    circles = run("Blend", [partial(_circle, rows, scratch) for rows in cut])
    run("Blend", [partial(_write_model, circles, scratch, out / MODEL)])
