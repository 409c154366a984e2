"""Judge checks as one Great Expectations suite. This is the only module that imports it."""

from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.metadata_types import FailureSeverity

from subsim.release.verdict import Check, Verdict


def judge(name: str, checks: list[Check]) -> tuple[Verdict, dict[str, Any]]:
    """The verdict, and the library's own result as JSON.

    The batch is one row, with a column for each figure, so the cost does not grow with the data.
    """
    figures = {f"{check.subject}: {check.name}": check for check in checks}
    suite = gx.ExpectationSuite(
        name=name,
        expectations=[
            gx.expectations.ExpectColumnMaxToBeBetween(
                column=column,
                min_value=check.minimum,
                max_value=check.maximum,
                severity=FailureSeverity.CRITICAL if check.blocking else FailureSeverity.WARNING,
            )
            for column, check in figures.items()
        ],
    )
    batch = pd.DataFrame([{column: check.observed for column, check in figures.items()}])
    result = _context().data_sources.add_pandas("figures").read_dataframe(batch).validate(suite)

    document: dict[str, Any] = result.to_json_dict()
    # The load time would make two builds of one release differ.
    document["meta"].pop("batch_markers", None)
    document["results"].sort(key=_column)
    passed = {_column(each) for each in document["results"] if each["success"]}
    judged = [
        check.model_copy(
            update={"passed": True, "detail": ""} if at in passed else {"passed": False}
        )
        for at, check in figures.items()
    ]
    return Verdict(checks=judged), document


def _column(result: dict[str, Any]) -> str:
    return result["expectation_config"]["kwargs"]["column"]


def _context() -> Any:
    config = DataContextConfig(
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
    )
    return gx.get_context(mode="ephemeral", project_config=config)
