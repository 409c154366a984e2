"""The `quality_checks` stage, the checks on each ingested month, and the audit."""

import importlib
import threading


def preload() -> None:
    """Import Great Expectations in the background, since that takes seconds."""
    threading.Thread(target=importlib.import_module, args=["subsim.quality.suites"]).start()
