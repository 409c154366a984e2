"""Copy the checked release to the output directory, and move its link.

This needs no Spark unless an earlier stage is stale, so plain `python` can run it too.

    spark-submit jobs/publish.py --output /shared/subsim
"""

from subsim.orchestration.job import job_parser, run_job

if __name__ == "__main__":
    parser = job_parser(__doc__, "output", "name", "take_over")
    run_job("publish", parser.parse_args())
