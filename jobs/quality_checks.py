"""Check every table and matrix. A failed blocking check stops the release.

Reads all that would be published, and the previous release. Writes the quality report, and a
Great Expectations suite for each table.

    spark-submit jobs/quality_checks.py --output /shared/subsim
"""

from subsim.orchestration.job import job_parser, run_job

if __name__ == "__main__":
    parser = job_parser(__doc__, "output", "name")
    run_job("quality_checks", parser.parse_args())
