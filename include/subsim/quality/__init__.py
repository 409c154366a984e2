"""The `quality_checks` stage, the checks on each ingested month, and the audit."""

import importlib
import logging
import threading

# It logs hundreds of lines as it is imported, and its results are read from what it returns.
logging.getLogger("great_expectations").setLevel(logging.ERROR)


def preload() -> None:
    """Import Great Expectations in the background, since that takes seconds."""
    threading.Thread(target=importlib.import_module, args=["subsim.quality.suites"]).start()
