"""The `ingest` stage: finding and reading dumps, removing repeats, and checking each month."""
