"""A stage whose output changes must get a new method version, or homes would keep its old output.

After raising a version in pipeline.py, record the new outputs:

    SUBSIM_TEST_UPDATE=1 pytest tests/pipeline/test_versions.py
"""

import json
import os
import zlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from corpus import Built, generate, write
from subsim.pipeline import STAGES, open_plan
from subsim.settings import load_settings
from subsim.similarity.blend.fitting import load_blend
from subsim.store.home import fingerprint
from subsim.store.plan import Request
from subsim.tfidf.vectors import load_block

RECORD = Path(__file__).with_name("stage_outputs.json")
SETTINGS = {"phrase_sample": 1, "phrase_min_pmi": 1, "min_speakers": 2, "min_shared_authors": 1}
ODD_TEXT = [
    "I&amp;apos;m *sure* [this](http://a.example/b) isn't C++ or r/Python, u/someone",
    "&gt; quoted\n\n    code\n\n@handle 0123456789 D&D 東京タワーに行きました",
    "Das ist nicht so einfach, aber wir können es morgen noch einmal versuchen",
    "I am a bot, and this action was performed automatically.",
]


def checksum(values):
    """One number for a column, whatever the order of its rows and the last digits of its floats."""
    values = pl.Series(values).drop_nulls()
    if values.dtype == pl.List:
        values = values.explode()
    if values.dtype.is_float():
        return float(values.cast(pl.Float64).abs().sum())
    return sum(zlib.crc32(str(value).encode()) for value in values)


def close_to(recorded):
    return pytest.approx(recorded, rel=1e-4) if isinstance(recorded, float) else recorded


def address(name, plan):
    """What decides whether a home does the stage again. It covers the stage's method version."""
    if name in ("quality_checks", "publish"):
        return plan.fingerprint[:16]
    if name == "phrases":
        return plan.phrase_settings[:16]
    return fingerprint(sorted(path.name for path in plan.store.root.glob(f"derived/{name}/*")))[:16]


def contents(file):
    if file.suffix == ".block":
        block = load_block(file)
        return {name: getattr(block, name) for name in ("keys", "tf", "speaker_counts", "tf_idf")}
    if file.suffix == ".model":
        return {"scores": load_blend(file).scores(np.arange(3)).ravel()}
    read = {".parquet": pl.read_parquet, ".feather": pl.read_ipc}.get(file.suffix)
    return read(file).to_dict() if read else {}


def checksums(files):
    sums = {}
    for file in files:
        for column, values in contents(file).items():
            name = f"{file.name.split('.')[0]}{file.suffix} {column}"
            sums[name] = sums.get(name, 0) + checksum(values)
    return dict(sorted(sums.items()))


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """What each stage writes for a fixed sample."""
    home, rows = tmp_path_factory.mktemp("home"), generate(0, 500, "2019-11-20", "2019-12-08")
    for n, row in enumerate(rows[:60]):
        row["body"] = f"{ODD_TEXT[n % len(ODD_TEXT)]} {n % 20}"
    dump = write(home / "dumps" / "all_comments.jsonl", [*rows, *rows[:9]])
    found, seen = {}, set()
    for name in STAGES:
        Built(home, dump, until=name, **SETTINGS)
        new = {path for path in home.rglob("*") if path.is_file()} - seen
        plan = open_plan(load_settings(home=home, **SETTINGS), Request())
        found[name] = {"address": address(name, plan), "output": checksums(new)}
        seen |= new
    return found


@pytest.mark.parametrize("name", STAGES)
def test_a_stages_output_changes_only_with_a_version(outputs, name):
    recorded = json.loads(RECORD.read_text())
    now, before = outputs[name], recorded.get(name, {})
    if now["address"] == before.get("address"):
        advice = f"The output of {name} has changed. Raise its method version in pipeline.py."
        assert now["output"] == {k: close_to(v) for k, v in before["output"].items()}, advice
    else:
        assert os.environ.get("SUBSIM_TEST_UPDATE"), "Record the new version: SUBSIM_TEST_UPDATE=1"
        RECORD.write_text(json.dumps(recorded | {name: now}, indent=1) + "\n")
