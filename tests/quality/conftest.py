import copy

import pytest

from subsim.quality import suites

RESULTS = {}


@pytest.fixture(autouse=True)
def validate_each_table_once(monkeypatch):
    """These tests spoil one table at a time, and Great Expectations is slow on all the others."""
    validate = suites.validate

    def remembered(suite, rows):
        key = repr((suite.name, list(map(vars, suite.expectations)), rows.schema, rows.rows()))
        if key not in RESULTS:
            RESULTS[key] = validate(suite, rows)
        return copy.deepcopy(RESULTS[key])

    monkeypatch.setattr(suites, "validate", remembered)
