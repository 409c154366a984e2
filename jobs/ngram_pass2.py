"""Count each subreddit's terms and authors, with phrases in place of their words.

Reads every comment, and the phrase list. Writes each month's counts, by subreddit and week.

    spark-submit jobs/ngram_pass2.py --min-speakers 10
"""

from subsim.orchestration.job import job_parser, run_job
from subsim.pipeline import STAGES

if __name__ == "__main__":
    parser = job_parser(__doc__, *STAGES["ngram_pass2"].method.settings)
    run_job("ngram_pass2", parser.parse_args())
