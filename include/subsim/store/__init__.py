"""The private working store."""
