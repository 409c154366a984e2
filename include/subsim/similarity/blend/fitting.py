"""Fitting `blend` to a set of vectors."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from subsim.measures import FEATURES, Feature, Weighting
from subsim.runtime.tasks import Runner, TaskSizes, run_grouped
from subsim.similarity import gram
from subsim.similarity.blend import blending, name_signals
from subsim.similarity.lsa import embed
from subsim.similarity.scores import RowBlock, cosine, ratio
from subsim.similarity.spaces import multiply_ahead, prepare, row_blocks
from subsim.store.arrays import load_arrays, load_scratch, save_arrays, save_scratch
from subsim.store.files import scan
from subsim.tfidf.vectors import block_files, load_block, members_file

MODEL = "blend.model"


def load_blend(path: Path) -> blending.Blend:
    return load_arrays(path, blending.Blend)


def _count_speakers(block: Path) -> np.ndarray:
    return blending.speaker_counts(load_block(block))


def _read_names(folder: Path, scratch: Path) -> None:
    names = scan(members_file(folder)).collect()["subreddit"]
    save_scratch(name_signals.ngram_vectors(names), scratch / "name-vectors")
    save_scratch(name_signals.name_words(names), scratch / "name-words")


def _find_name_words(block_file: Path, scratch: Path) -> Path:
    block, (vectors, spaces) = load_block(block_file), load_scratch(scratch / "spaces")
    terms = vectors["term"]
    # Unfiltered, since a mention links a pair even if only one subreddit makes it.
    weights = terms.weigh.unfiltered(block) * block.by_entry(ratio(1, spaces[terms].norms))
    found = name_signals.name_terms_in(block, weights, load_scratch(scratch / "name-words"))
    return save_scratch(found, scratch / f"{block_file.name}.words")


def _shortlist(rows: np.ndarray, with_names: bool, scratch: Path) -> Path:
    (vectors, spaces), lists = load_scratch(scratch / "spaces"), {}
    for feature, weighting in vectors.items():
        lists[feature] = blending.top_z_scores(cosine(weighting, RowBlock(spaces, rows)), rows)
    if with_names:
        names = load_scratch(scratch / "name-vectors")
        lists["spelling"] = blending.shortlist((names[rows] @ names.T).toarray(), rows)
    return save_scratch(lists, scratch / f"{rows[0]}.lists")


def _write_direct(counted: dict[Feature, np.ndarray], files: list[Path], scratch: Path) -> None:
    lists, words = ([load_scratch(f) for f in files if f.suffix == s] for s in (".lists", ".words"))
    listed = {name: sparse.vstack([each[name] for each in lists], "csr") for name in lists[0]}
    views, by_name = {}, {}
    for feature in FEATURES:
        vectors = load_scratch(scratch / f"{feature}.embedding").vectors
        views[feature] = blending.FeatureView.of(
            feature, counted[feature], vectors, listed[feature]
        )
    if words:
        by_name = blending.name_weights(listed["spelling"], *name_signals.name_usage(words))
    save_scratch((views, blending.DirectSignals.of(views, by_name)), scratch / "direct")


def _links(rows: np.ndarray, scratch: Path) -> sparse.csr_array:
    return blending.links(load_scratch(scratch / "direct")[1], rows)


def _write_nearby(nearest: sparse.csr_array, scratch: Path) -> None:
    _, direct = load_scratch(scratch / "direct")
    save_scratch(blending.NearbySignals(direct, blending.walk_steps(nearest)), scratch / "nearby")


def _write_circles(rows: np.ndarray, scratch: Path) -> Path:
    found = blending.circles(load_scratch(scratch / "nearby"), rows)
    return save_scratch(found, scratch / f"{rows[0]}.circles")


def _write_model(circles: list[Path], scratch: Path, out: Path) -> None:
    views, _ = load_scratch(scratch / "direct")
    factor = gram.Factor.of(sparse.vstack(list(map(load_scratch, circles)), "csr"))
    save_arrays(blending.Blend(views, load_scratch(scratch / "nearby"), factor), out)


def fit_blend(
    folder: Path, scratch: Path, out: Path, with_names: bool, sizes: TaskSizes, run: Runner
) -> None:
    """Write the `Blend` of the vectors in `folder` into `out`."""
    scratch.mkdir(exist_ok=True)
    blocks = {feature: block_files(folder, feature) for feature in FEATURES}
    counts = {f: [partial(_count_speakers, block) for block in blocks[f]] for f in FEATURES}
    counted = {f: np.sum(parts, axis=0) for f, parts in run_grouped(run, "blend", counts).items()}
    vectors = {f: Weighting(f, blending.DevianceWeight(counted[f][0])) for f in FEATURES}
    spaces = prepare(list(vectors.values()), folder, scratch / "weighted", "blend", run)
    spaces = multiply_ahead(spaces, list(spaces), list(spaces), sizes, run)
    save_scratch((vectors, spaces), scratch / "spaces")
    by_file = {scratch / f"{feature}.embedding": spaces[vectors[feature]] for feature in FEATURES}
    embed(by_file, blending.DIMENSIONS, "blend", run)

    n = len(spaces[vectors["term"]].norms)
    cut = row_blocks(np.arange(n), n, sizes)
    tasks = [partial(_shortlist, rows, with_names, scratch) for rows in cut]
    if with_names:
        run("blend", [partial(_read_names, folder, scratch)])
        tasks += [partial(_find_name_words, block, scratch) for block in blocks["term"]]
    run("blend", [partial(_write_direct, counted, run("blend", tasks), scratch)])
    nearest = sparse.vstack(run("blend", [partial(_links, rows, scratch) for rows in cut]), "csr")
    run("blend", [partial(_write_nearby, nearest, scratch)])
    circles = run("blend", [partial(_write_circles, rows, scratch) for rows in cut])
    run("blend", [partial(_write_model, circles, scratch, out / MODEL)])
    shutil.rmtree(scratch)
