"""Find each subreddit's nearest neighbours in each week.

Reads the counts from ngram_pass2, and the subreddits' languages from tfidf. Writes the tables
weekly_subreddits and weekly_neighbors and, with --panel-by, panel and panel_density.

    spark-submit jobs/weekly_similarity.py --weekly-top-n 500
"""

from subsim.orchestration.job import job_parser, run_job
from subsim.pipeline import STAGES

if __name__ == "__main__":
    parser = job_parser(
        __doc__, *STAGES["weekly_similarity"].method.settings, "weekly", "weekly_top_n", "panel_by"
    )
    run_job("weekly_similarity", parser.parse_args())
