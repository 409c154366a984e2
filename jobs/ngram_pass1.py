"""Tokenise a sample of each month's comments.

Reads the months from ingest. Writes each month's sample, as numbered words.

    spark-submit jobs/ngram_pass1.py --phrase-sample 0.05
"""

from subsim.orchestration.job import job_parser, run_job
from subsim.pipeline import STAGES

if __name__ == "__main__":
    parser = job_parser(__doc__, *STAGES["ngram_pass1"].method.settings)
    run_job("ngram_pass1", parser.parse_args())
