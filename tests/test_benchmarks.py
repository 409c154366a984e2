"""The benchmarks' odd shapes hold the comments that they were made from, and the kernels that
they time give the plain answer."""

import numpy as np
import pytest
import shapes
from pytest import approx
from scipy import sparse

import similarity
from corpus import Built, generate, write


@pytest.mark.parametrize("name", sorted(set(shapes.SHAPES) - {"200-months"}))
def test_a_shape_holds_every_comment_once(tmp_path, name):
    write(tmp_path / "RC_2019-10.zst", generate(0, 60, "2019-10-01", "2019-10-30"))
    folder = shapes.rewrite(tmp_path, shapes.SHAPES[name], tmp_path / "shaped")
    assert Built(tmp_path / "home", folder, until="ingest").summary.comments_held == 60


def test_the_timed_cosine_is_the_plain_one():
    vectors = sparse.random_array((50, 300), density=0.3, rng=0, format="csr")
    unit = vectors.toarray() / np.linalg.norm(vectors.toarray(), axis=1, keepdims=True)
    found = similarity.ours(similarity.in_blocks(vectors))
    assert found.toarray() == approx(unit @ unit.T - np.eye(50), abs=1e-8)
