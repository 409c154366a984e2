"""Compute similarity and the analysis, check every table and publish the release."""

from subsim.orchestration.job import run_job

if __name__ == "__main__":
    run_job(until="publish")
