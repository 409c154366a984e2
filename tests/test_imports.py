"""Imports point one way, as docs/architecture.md says."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "include" / "subsim"
# Each may import only those after it.
ORDER = """
cli orchestration explorer status pipeline spark worker progress stages publishing reader quality
release sample dumps store kernels contracts settings machine tasks dump_names relocation periods
names language_names slurs messages errors
""".split()  # noqa: SIM905


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}".split(".") for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name.split(".") for name in node.names)


def test_imports_point_one_way():
    wrong = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        layer = ORDER.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        wrong += [
            (path, name)
            for name in imported(path)
            if name[0] == "subsim" and name[1] in ORDER[:layer]
        ]
    assert wrong == []


def test_kernels_know_nothing_of_spark_files_or_the_rest():
    names = [name for path in PACKAGE.glob("kernels/*.py") for name in imported(path)]
    assert {name[1] for name in names if name[0] == "subsim"} == {"kernels"}
    assert not {"pyspark", "airflow", "pathlib", "os"} & {name[0] for name in names}
