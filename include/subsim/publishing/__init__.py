"""Putting a checked release in place, and looking after it there."""
