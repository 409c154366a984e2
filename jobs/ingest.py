"""Ingest dumps, check their months and count their n-grams (pass 1)."""

from subsim.orchestration.job import run_job

if __name__ == "__main__":
    run_job(until="pass1")
