"""Data quality: tasks reduce every row to figures, and Great Expectations judges the figures."""

import importlib


def preload() -> None:
    """Import Great Expectations, which takes seconds, while something else is being waited for."""
    importlib.import_module("subsim.quality.suite")
