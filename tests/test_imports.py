"""Imports point one way, and computation is kept apart from I/O, as docs/architecture.md says."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "include" / "subsim"
# Each may import only those after it. A module belongs to the longest name that fits it.
LAYERS = """
cli deploy orchestration status studies pipeline quality.stage
quality.candidate quality.coverage quality.audit analysis similarity tfidf ngrams ingest quality
export release.publishing
runtime.spark runtime.checks runtime.spark_setup runtime.spark_submit
runtime.threads store runtime.progress
runtime.tasks runtime.worker explorer reader release sample text spreadsheets
hashing settings measures
runtime.machine runtime.garbage runtime.cgroups dump_names column_names relocation periods
names language_names slurs messages errors
""".split()  # noqa: SIM905
PURE = """
ingest.validation ingest.times ingest.completeness ingest.layouts.json_rows
text.rules text.stop_words text.query ngrams.tokeniser ngrams.function_words ngrams.languages
ngrams.speakers ngrams.counting ngrams.collocations ngrams.adult tfidf.count_matrix tfidf.weights
similarity.gram similarity.dimsum similarity.svd similarity.scores similarity.blend.blending
similarity.blend.name_signals analysis.clustering analysis.map_layout analysis.disagreement
similarity.blend.walks similarity.lift studies.change_statistics reader.axis_geometry
tfidf.transposing hashing.keys hashing.table measures
""".split()  # noqa: SIM905


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}" for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)


def among(names, module):
    return max((n for n in names if f"{module}.".startswith(f"subsim.{n}.")), key=len, default=None)


def test_imports_point_one_way():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        if module not in ("subsim.__init__", "subsim.runtime.__init__"):
            above = LAYERS[: LAYERS.index(among(LAYERS, module))]
            wrong += [(module, name) for name in imported(path) if among(LAYERS, name) in above]
    assert wrong == []


@pytest.mark.parametrize("module", PURE)
def test_pure_computation_knows_nothing_of_spark_or_files(module):
    path = PACKAGE / f"{module.replace('.', '/')}.py"
    for name in imported(path):
        assert name.partition(".")[0] not in ("pyspark", "airflow", "pathlib", "os"), name
        assert not name.startswith("subsim.") or among([*PURE, "names.DELETED"], name), name
    assert not any(call in path.read_text() for call in ("open(", "_parquet(", "read_text("))
