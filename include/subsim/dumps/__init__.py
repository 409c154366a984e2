"""Dump files: finding them, and streaming their lines."""
