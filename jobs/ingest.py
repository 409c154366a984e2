"""Read new dumps, remove repeated comments, and check each month.

Reads the dumps. Writes their comments to the store, by month.

    spark-submit jobs/ingest.py /data/reddit
"""

from pathlib import Path

from subsim.orchestration.job import job_parser, run_job

if __name__ == "__main__":
    parser = job_parser(__doc__, "dumps", "columns")
    parser.add_argument("paths", nargs="*", type=Path, help="Dumps, or folders. Default: --dumps.")
    arguments = parser.parse_args()
    run_job("ingest", arguments, arguments.paths)
